//! Whether the change to a Kubernetes resource reaches the attribute that `replace_triggered_by`
//! names.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Instance};
use kubetf_kubernetes::{FieldPath, Json, Step};

use crate::convert::child;
use crate::logical;
use crate::refresh::PlanAction;
use crate::state::InstanceState;

/// `change` is an update or a replacement. `None` where it cannot be told.
pub(crate) fn changes(
    instance: &Instance,
    recorded: &InstanceState,
    change: PlanAction,
    attribute: &FieldPath,
) -> Option<bool> {
    let keys: Vec<_> = attribute.0.iter().filter_map(Step::as_key).collect();
    match (keys.as_slice(), change) {
        // The plan of an update keeps the old values, even of those that apply then changes.
        (["id" | "uid"] | ["metadata", "uid" | "resource_version" | "generation"], _) => {
            return Some(change == PlanAction::Replace);
        }
        (["metadata", "name" | "namespace"], PlanAction::Update) => return Some(false),
        // The state may spell a quantity in another way.
        _ if keys.contains(&"resources") || !instance.lifecycle.ignore_changes.is_empty() => {
            return None;
        }
        _ => {}
    }
    let now = attribute.0.iter().try_fold(&instance.body, child)?;
    // The state also has the arguments that a block leaves out.
    let is_blocks = matches!(&now.data, Data::List(list) if matches!(list.kind, ListKind::Blocks | ListKind::OpenBlocks));
    if is_blocks || matches!(attribute.0.last(), Some(Step::Index(_))) {
        return None;
    }
    let differs = logical::differs(now, recorded.attributes.at(attribute).unwrap_or(&Json::Null))?;
    // A refresh leaves these two as they were applied. Any other attribute may have drifted.
    let is_refreshed = !matches!(keys.first(), Some(&"manifest" | &"yaml_body"));
    if !differs && is_refreshed { None } else { Some(differs) }
}
