//! Finds the values that an update sends though no plan shows them.
//!
//! The provider reads a flag that the live object lacks as false. If `ignore_changes` covers it, the
//! state keeps that false, and an update of anything near it sends it.

use kubetf_hcl::evaluation::TraversalStep;
use kubetf_kubernetes::{FieldPath, Json};

use super::resource_of;
use super::schema::{BlockSchema, FieldFlag, FieldSchema};
use crate::desired::DesiredObject;
use crate::planned_change::PlannedChange;

/// An entry of `ignore_changes` for a field that the live object lacks, and that has a default.
pub struct IgnoredDefault {
    /// The entry's position in the list.
    pub index: usize,
    pub path: FieldPath,
    /// The update sends false, where no value means true.
    pub is_switched_off: bool,
}

/// Lists the ignored defaults that this update sends.
pub(crate) fn ignored_defaults(
    desired: &DesiredObject,
    planned: &PlannedChange,
    live: &Json,
) -> Vec<IgnoredDefault> {
    let Some((resource, sent)) = resource_of(&desired.instance).zip(sent_as_a_whole(desired))
    else {
        return Vec::new();
    };
    if planned.request.is_none() || !planned.diffs.iter().any(|diff| diff.path.starts_with(&sent)) {
        return Vec::new();
    }

    let mut found = Vec::new();
    for (index, steps) in desired.instance.lifecycle.ignore_changes.iter().enumerate() {
        if let Some((field, path)) = resolve(resource.block(), steps)
            && field.default.is_some()
            && !field.has(FieldFlag::AbsentIsDefault)
            && !field.has(FieldFlag::Replaces)
            && path.starts_with(&sent)
            && live.at(&path).is_none()
            && path.parent().is_some_and(|parent| live.at(&parent).is_some())
        {
            let is_switched_off = field.default == Some(Json::Bool(true));
            found.push(IgnoredDefault { index, path, is_switched_off });
        }
    }
    found
}

/// The field that an update sends whole if anything in it changes. Mirrors the `Update` function of
/// each of these resources in the provider's `kubernetes` folder.
fn sent_as_a_whole(desired: &DesiredObject) -> Option<FieldPath> {
    match desired.gvk.as_ref().ok()?.kind.as_str() {
        "CronJob" => Some(FieldPath::default()),
        "DaemonSet" | "Deployment" => Some(FieldPath::from_dotted("spec")),
        "StatefulSet" => Some(FieldPath::from_dotted("spec.template")),
        _ => None,
    }
}

/// Follows a path in the resource's body to an argument, and gives its path in the object.
fn resolve(
    root: &'static BlockSchema,
    steps: &[TraversalStep],
) -> Option<(&'static FieldSchema, FieldPath)> {
    let mut last: Option<&'static FieldSchema> = None;
    let mut path = FieldPath::default();
    for step in steps {
        match step {
            TraversalStep::Attribute(name) | TraversalStep::Key(name) => {
                let field = last.map_or(Some(root), FieldSchema::nested)?.field(name)?;
                path = path.key(field.api?);
                last = Some(field);
            }
            TraversalStep::Index(index) if last?.has(FieldFlag::ApiList) => {
                path = path.index(*index)
            }
            TraversalStep::Index(_) => {}
        }
    }
    Some((last?, path))
}
