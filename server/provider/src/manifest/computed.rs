//! `computed_fields`: the fields whose value the provider leaves to the cluster.
//!
//! Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`.

use std::borrow::Cow;
use std::sync::LazyLock;

use kubetf_conversion::to_field_path;
use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, JsonMap, Schema, Step};
use smol_str::SmolStr;

use super::shape::{Shape, is_schemaless};
use super::traversal::{self, format_path};
use crate::arguments;
use crate::desired::{DesiredObject, PreparedObject};

/// Setting `computed_fields` replaces these.
pub const DEFAULT_COMPUTED_FIELDS: [&str; 2] = ["metadata.annotations", "metadata.labels"];

static DEFAULT_PATHS: LazyLock<[FieldPath; 2]> =
    LazyLock::new(|| DEFAULT_COMPUTED_FIELDS.map(FieldPath::from_dotted));

pub(super) struct ComputedFields(Cow<'static, [FieldPath]>);

impl ComputedFields {
    pub(super) fn new(instance: &Instance, schema: Option<&Schema>) -> ComputedFields {
        let Some(list) = arguments::non_null(&instance.body, "computed_fields") else {
            return ComputedFields(Cow::Borrowed(&*DEFAULT_PATHS));
        };
        let Some(entries) = arguments::strings(list) else {
            // An unknown list may name any field.
            return ComputedFields(vec![FieldPath::default()].into());
        };

        let mut paths = Vec::new();
        for steps in entries.into_iter().filter_map(traversal::parse) {
            let path = to_field_path(&steps);
            // An entry with a dot in place of brackets, or the reverse, matches nothing.
            if schema.is_none() || traversal::steps_to(&path, schema) == steps {
                paths.push(path);
            }
        }
        ComputedFields(paths.into())
    }

    pub(super) fn paths(&self) -> &[FieldPath] {
        &self.0
    }

    /// Whether an entry names exactly this field.
    pub(super) fn contains(&self, path: &FieldPath) -> bool {
        self.0.contains(path)
    }

    /// Whether an entry names this field, or one around it.
    pub(super) fn covers(&self, path: &FieldPath) -> bool {
        self.0.iter().any(|computed| path.starts_with(computed))
    }
}

/// Returns the entry that leaves a field to the cluster.
pub(super) fn computed_fields_entry(path: &FieldPath, kind: &ApiResource) -> String {
    format_path(&nearest_property(path, kind), Some(kind))
}

/// Proposes to leave a field to the cluster, unless plan would then fail against this live object.
pub(crate) fn add_computed_field_fix(
    path: &FieldPath,
    object: &Json,
    live: &Json,
    kind: &ApiResource,
) -> Option<ProposedFix> {
    if shape_mismatch(&nearest_property(path, kind), object, live, kind).is_some() {
        return None;
    }
    Some(ProposedFix::add_computed_field(computed_fields_entry(path, kind)))
}

/// Returns the innermost declared property at or around the field. An entry that named one key of a
/// map would drop its value from the request.
fn nearest_property(path: &FieldPath, kind: &ApiResource) -> FieldPath {
    for depth in (0..path.0.len()).rev() {
        let parent = kind.schema.at(&path.prefix(depth));
        if matches!(Shape::of(parent), Shape::Struct(_)) {
            return path.prefix(depth + 1);
        }
    }
    path.clone()
}

/// Finds the first place in a free-form value, at or below `field`, where the live object has other
/// keys, another number of items or another type than is configured. Plan fails on that if
/// `computed_fields` names the field.
pub(super) fn shape_mismatch(
    field: &FieldPath,
    object: &Json,
    live: &Json,
    kind: &ApiResource,
) -> Option<FieldPath> {
    // The provider has its own type for the metadata of a custom resource. Mirrors
    // `TFTypeFromOpenAPI` in the provider's `manifest/provider/resource.go`.
    if is_schemaless(kind) || field.starts_with(&FieldPath::from_dotted("metadata")) {
        return None;
    }
    let shape = field.0.iter().try_fold(Shape::of(Some(&kind.schema)), child_shape)?;
    first_mismatch(shape, object.at(field)?, live.at(field)?, field.clone())
}

/// Returns `None` for a key that the schema does not declare.
fn child_shape<'a>(shape: Shape<'a>, step: &Step) -> Option<Shape<'a>> {
    match shape {
        Shape::FreeForm => Some(Shape::FreeForm),
        _ => Some(Shape::of(Some(shape.child(step)?))),
    }
}

fn first_mismatch(
    shape: Shape<'_>,
    configured: &Json,
    live: &Json,
    path: FieldPath,
) -> Option<FieldPath> {
    let is_free_form = matches!(shape, Shape::FreeForm);
    let steps: Vec<_> = match (configured, live) {
        (Json::Unknown | Json::Null, _) | (_, Json::Null) => return None,
        (Json::Map(configured), Json::Map(live)) => {
            if is_free_form && let Some(key) = unshared_key(configured, live) {
                return Some(path.key(key.clone()));
            }
            configured.entries().iter().map(|(key, _)| Step::Key(key.clone())).collect()
        }
        (Json::List(configured), Json::List(live))
            if !is_free_form || configured.len() == live.len() =>
        {
            (0..configured.len()).map(Step::Index).collect()
        }
        (Json::String(_), Json::String(_))
        | (Json::Bool(_), Json::Bool(_))
        | (Json::Int(_) | Json::Float(_), Json::Int(_) | Json::Float(_)) => return None,
        _ if is_free_form => return Some(path),
        _ => return None,
    };
    steps.into_iter().find_map(|step| {
        let shape = child_shape(shape, &step)?;
        first_mismatch(shape, configured.child(&step)?, live.child(&step)?, path.child(step))
    })
}

/// Returns a key that only one of the two maps has.
fn unshared_key<'a>(configured: &'a JsonMap, live: &'a JsonMap) -> Option<&'a SmolStr> {
    if !configured.open
        && let Some((key, _)) = live.entries().iter().find(|(key, _)| configured.get(key).is_none())
    {
        return Some(key);
    }
    let mut members = configured.entries().iter();
    let (key, _) = members.find(|(key, value)| !value.is_null() && live.get(key).is_none())?;
    Some(key)
}

/// Reports the entries that the provider cannot parse.
pub(super) fn check_syntax(instance: &Instance) -> Vec<Finding> {
    let entries = instance.body.get("computed_fields").and_then(Value::as_items);
    let mut findings = Vec::new();
    for entry in entries.unwrap_or_default() {
        if entry.as_str().is_some_and(|text| traversal::parse(text).is_none()) {
            let message = "plan fails on this path: write `.name` for a field, `[0]` for an item \
                           and `[\"key\"]` for a map key; there are no wildcards";
            let span = entry.origin.or(instance.block.header);
            findings.push(Finding::new(Code::InvalidValue, span, message));
        }
    }
    findings
}

/// Reports the configured values that an entry names through a map's key. The provider leaves them
/// out of a new object, because it cannot follow such a path through an object in the manifest.
///
/// Mirrors `ApplyResourceChange` in the provider's `manifest/provider/apply.go`.
pub(crate) fn check_lost_on_create(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: &ApiResource,
) -> Vec<Finding> {
    let computed = ComputedFields::new(&desired.instance, Some(&kind.schema));
    let mut findings = Vec::new();
    for path in computed.paths() {
        let Some(map) = outermost_map(path, &kind.schema) else { continue };
        let is_set = !matches!(prepared.object.at(path), None | Some(Json::Null | Json::Unknown));
        if !is_set || computed.covers(&map) {
            continue;
        }

        let entry = format_path(&map, Some(kind));
        let message = format!(
            "`computed_fields` names `{path}` by a map's key, so the provider creates the object \
             without it: name `{entry}` instead"
        );
        let fix = ProposedFix::add_computed_field(entry);
        findings.push(desired.finding_at(Code::PerpetualDiff, path, message).with_fix(fix));
    }
    findings
}

/// Returns the outermost map that has the field inside it.
fn outermost_map(path: &FieldPath, schema: &Schema) -> Option<FieldPath> {
    (0..path.0.len())
        .map(|depth| path.prefix(depth))
        .find(|ancestor| matches!(Shape::of(schema.at(ancestor)), Shape::Map(_)))
}
