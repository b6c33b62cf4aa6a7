//! `computed_fields`: the fields whose value the provider leaves to the cluster.

use kubetf_hcl::Instance;
use kubetf_kubernetes::{FieldPath, Kind, Node, Schema};

use super::shape::Shape;
use super::{spell_path, traversal};
use crate::arguments;
use crate::desired::{Desired, Fault, FaultKind, Mend, Prepared};

const DEFAULT: [&str; 2] = ["metadata.annotations", "metadata.labels"];

pub(super) struct Computed(Vec<FieldPath>);

impl Computed {
    /// Where the list is unknown, so is every field's value.
    pub(super) fn of(instance: &Instance, schema: Option<&Schema>) -> Computed {
        let Some(list) = arguments::set(&instance.body, "computed_fields") else {
            return Computed(DEFAULT.map(FieldPath::dotted).into());
        };
        let Some(entries) = arguments::strings(list) else { return Computed(vec![FieldPath::default()]) };
        let matching = entries.into_iter().filter_map(traversal::parse).filter_map(|steps| {
            let path = traversal::field_path(&steps);
            (schema.is_none() || traversal::steps_to(&path, schema) == steps).then_some(path)
        });
        Computed(matching.collect())
    }

    pub(super) fn names(&self, path: &FieldPath) -> bool {
        self.0.contains(path)
    }

    pub(super) fn covers(&self, path: &FieldPath) -> bool {
        self.0.iter().any(|computed| path.starts_with(computed))
    }
}

pub(super) fn faults(instance: &Instance) -> impl Iterator<Item = Fault> {
    let entries = instance.body.get("computed_fields").and_then(|list| list.as_items()).unwrap_or_default();
    let bad = entries.iter().filter(|entry| entry.as_str().is_some_and(|text| traversal::parse(text).is_none()));
    bad.map(|entry| {
        let message = "plan fails on this path: write `.name` for a field, `[0]` for an item and `[\"key\"]` for a map key; \
                       there are no wildcards";
        Fault::new(FaultKind::InvalidValue, entry.origin.or(instance.block.header), message)
    })
}

/// The configured values that an entry names through a map's key. The provider leaves them out of a new object.
pub fn lost_on_create(desired: &Desired, prepared: &Prepared, kind: &Kind) -> Vec<Fault> {
    let computed = Computed::of(&desired.instance, Some(&kind.schema));
    let fault = |path: &FieldPath| {
        let mut above = (0..path.0.len()).map(|depth| path.prefix(depth));
        let map = above.find(|above| matches!(Shape::of(kind.schema.at(above)), Shape::Map(_)))?;
        let is_set = prepared.object.at(path).is_some_and(|value| !matches!(value, Node::Null | Node::Unknown));
        (is_set && !computed.covers(&map)).then(|| {
            let whole = spell_path(&map, Some(kind));
            let message = format!(
                "`computed_fields` names `{path}` by a map's key, so the provider creates the object without it: \
                 name `{whole}` instead"
            );
            Fault::at(desired, path, FaultKind::PerpetualDiff, message).mended([Mend::Compute(whole)])
        })
    };
    computed.0.iter().filter_map(fault).collect()
}
