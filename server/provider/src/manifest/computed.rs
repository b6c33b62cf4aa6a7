//! `computed_fields`: the fields whose value the provider leaves to the cluster.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::Instance;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step};

use super::shape::Shape;
use super::{format_path, is_schemaless, traversal};
use crate::arguments;
use crate::desired::{DesiredObject, PreparedObject};

pub const DEFAULT_COMPUTED_FIELDS: [&str; 2] = ["metadata.annotations", "metadata.labels"];

pub(super) struct ComputedFields(Vec<FieldPath>);

impl ComputedFields {
    /// Where the list is unknown, so is every field's value.
    pub(super) fn of(instance: &Instance, schema: Option<&Schema>) -> ComputedFields {
        let Some(list) = arguments::non_null(&instance.body, "computed_fields") else {
            return ComputedFields(DEFAULT_COMPUTED_FIELDS.map(FieldPath::from_dotted).into());
        };
        let Some(entries) = arguments::strings(list) else {
            return ComputedFields(vec![FieldPath::default()]);
        };
        let matching = entries.into_iter().filter_map(traversal::parse).filter_map(|steps| {
            let path = traversal::field_path(&steps);
            (schema.is_none() || traversal::steps_to(&path, schema) == steps).then_some(path)
        });
        ComputedFields(matching.collect())
    }

    pub(super) fn paths(&self) -> &[FieldPath] {
        &self.0
    }

    pub(super) fn names(&self, path: &FieldPath) -> bool {
        self.0.contains(path)
    }

    pub(super) fn covers(&self, path: &FieldPath) -> bool {
        self.0.iter().any(|computed| path.starts_with(computed))
    }
}

/// The first place in a free-form value, at or below `field`, where the live object has other keys,
/// another number of items or another type than is configured. Plan fails on that if
/// `computed_fields` names the field.
pub(super) fn shape_mismatch(
    field: &FieldPath,
    object: &Json,
    live: &Json,
    kind: Option<&ApiResource>,
) -> Option<FieldPath> {
    let schema = &kind.filter(|kind| !is_schemaless(kind))?.schema;
    // The provider has its own type for the metadata of a custom resource.
    if field.starts_with(&FieldPath::from_dotted("metadata")) {
        return None;
    }
    let mut shape = Shape::of(Some(schema));
    for step in &field.0 {
        shape = shape_below(shape, step)?;
    }
    first_mismatch(shape, object.at(field)?, live.at(field)?, field.clone())
}

/// `None` for a key that the schema does not declare.
fn shape_below<'a>(shape: Shape<'a>, step: &Step) -> Option<Shape<'a>> {
    match shape {
        Shape::FreeForm => Some(Shape::FreeForm),
        _ => Some(Shape::of(Some(shape.below(step)?))),
    }
}

fn first_mismatch(
    shape: Shape<'_>,
    configured: &Json,
    live: &Json,
    path: FieldPath,
) -> Option<FieldPath> {
    let is_free = matches!(shape, Shape::FreeForm);
    let steps: Vec<_> = match (configured, live) {
        (Json::Unknown | Json::Null, _) | (_, Json::Null) => return None,
        (Json::Map(ours), Json::Map(theirs)) => {
            let extra =
                theirs.entries().iter().find(|(key, _)| !ours.open && ours.get(key).is_none());
            let missing = ours
                .entries()
                .iter()
                .find(|(key, value)| *value != Json::Null && theirs.get(key).is_none());
            if is_free && let Some((key, _)) = extra.or(missing) {
                return Some(path.key(key.clone()));
            }
            ours.entries().iter().map(|(key, _)| Step::Key(key.clone())).collect()
        }
        (Json::List(ours), Json::List(theirs)) if !is_free || ours.len() == theirs.len() => {
            (0..ours.len()).map(Step::Index).collect()
        }
        (Json::String(_), Json::String(_))
        | (Json::Bool(_), Json::Bool(_))
        | (Json::Int(_) | Json::Float(_), Json::Int(_) | Json::Float(_)) => return None,
        _ => return is_free.then_some(path),
    };
    steps.into_iter().find_map(|step| {
        first_mismatch(
            shape_below(shape, &step)?,
            configured.child(&step)?,
            live.child(&step)?,
            path.child(step),
        )
    })
}

/// Whether naming the field, as [`super::computed_entry`] would, makes plan fail against this live
/// object.
pub fn cannot_be_computed(
    path: &FieldPath,
    object: &Json,
    live: &Json,
    kind: &ApiResource,
) -> bool {
    shape_mismatch(&super::computed_field(path, Some(kind)), object, live, Some(kind)).is_some()
}

pub(super) fn faults(instance: &Instance) -> impl Iterator<Item = Finding> {
    let entries =
        instance.body.get("computed_fields").and_then(|list| list.as_items()).unwrap_or_default();
    let bad = entries
        .iter()
        .filter(|entry| entry.as_str().is_some_and(|text| traversal::parse(text).is_none()));
    bad.map(|entry| {
        let message = "plan fails on this path: write `.name` for a field, `[0]` for an item and `[\"key\"]` for a map key; \
                       there are no wildcards";
        Finding::new(Code::InvalidValue, entry.origin.or(instance.block.header), message)
    })
}

/// The configured values that an entry names through a map's key. The provider leaves them out of a
/// new object.
pub fn lost_on_create(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: &ApiResource,
) -> Vec<Finding> {
    let computed = ComputedFields::of(&desired.instance, Some(&kind.schema));
    let fault = |path: &FieldPath| {
        let mut above = (0..path.0.len()).map(|depth| path.prefix(depth));
        let map = above.find(|above| matches!(Shape::of(kind.schema.at(above)), Shape::Map(_)))?;
        let is_set = prepared
            .object
            .at(path)
            .is_some_and(|value| !matches!(value, Json::Null | Json::Unknown));
        (is_set && !computed.covers(&map)).then(|| {
            let whole = format_path(&map, Some(kind));
            let message = format!(
                "`computed_fields` names `{path}` by a map's key, so the provider creates the object without it: \
                 name `{whole}` instead"
            );
            desired.finding_at(Code::PerpetualDiff, path, message).with_fixes([ProposedFix::add_computed_field(whole)])
        })
    };
    computed.0.iter().filter_map(fault).collect()
}
