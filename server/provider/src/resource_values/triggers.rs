//! Tells whether the change to a Kubernetes resource reaches the attribute that
//! `replace_triggered_by` names.

use kubetf_conversion::descendant;
use kubetf_hcl::Instance;
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::logical;
use crate::refresh::PlanAction;
use crate::state::InstanceState;

/// `action` is an update or a replacement. Returns `None` if the answer cannot be told.
pub(super) fn changes(
    instance: &Instance,
    state: &InstanceState,
    action: PlanAction,
    attribute: &FieldPath,
) -> Option<bool> {
    let keys: Vec<_> = attribute.0.iter().filter_map(Step::as_key).collect();
    match keys.as_slice() {
        // The plan of an update keeps the old values of these, even if apply then changes them.
        ["id" | "uid"] | ["metadata", "uid" | "resource_version" | "generation"] => {
            return Some(action == PlanAction::Replace);
        }
        ["metadata", "name" | "namespace"] if action == PlanAction::Update => return Some(false),
        _ => {}
    }
    // The state may spell a quantity in another way, or keep an ignored value.
    if keys.contains(&"resources") || !instance.lifecycle.ignore_changes.is_empty() {
        return None;
    }

    // A block cannot be compared, since the state also has the arguments that it leaves out.
    let configured = descendant(&instance.body, attribute)?;
    let is_blocks = configured.is_block_list();
    if is_blocks || matches!(attribute.0.last(), Some(Step::Index(_))) {
        return None;
    }

    let in_state = state.attributes.at(attribute).unwrap_or(&Json::Null);
    let differs = logical::value_differs(configured, in_state)?;
    // A refresh leaves these two as they were applied. Any other attribute may have drifted.
    let may_have_drifted = !matches!(keys.first(), Some(&"manifest" | &"yaml_body"));
    if !differs && may_have_drifted { None } else { Some(differs) }
}
