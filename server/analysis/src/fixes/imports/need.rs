//! Decides whether one object needs an import in one unit.

use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, Evaluation};
use kubetf_kubernetes::Live;

use crate::fixes::harm::state_holds_another_object;
use crate::state_index::{StateMatch, may_match};
use crate::{Action, Analysis, CheckedObject, Code};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::fixes) enum ImportReason {
    /// The fix changes the resource's type, in every unit.
    Migration,
    /// The user has changed the resource's type, in every unit.
    NewType,
    /// Someone has created the object in the current unit's cluster.
    Unmanaged,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ImportNeed {
    Required,
    /// The state holds the object, so Terraform ignores an import.
    Ignored,
    /// An import fails the plan if the object does not exist, and kubetf cannot see whether it
    /// does.
    Undesirable,
    Forbidden,
}

impl ImportNeed {
    /// Returns `None` if the object could not be kept, with or without an import.
    pub fn of(
        analysis: &Analysis,
        object: &CheckedObject,
        reason: ImportReason,
        is_current_unit: bool,
    ) -> Option<ImportNeed> {
        // An `import` that is there already follows the resource to its new type, and Terraform
        // rejects a second one.
        if is_imported(&analysis.input.evaluation, object.address())
            || (is_served(object) && object.live == Live::Absent)
        {
            return Some(ImportNeed::Forbidden);
        }
        if would_be_lost(analysis, object, reason) {
            return None;
        }

        let is_required = match &object.state_match {
            StateMatch::InState(_) if changes_type(analysis, object, reason) => true,
            StateMatch::InState(_) => return Some(ImportNeed::Ignored),
            StateMatch::Unknown => return Some(need_without_state(analysis, object, reason)),
            StateMatch::Renamed { from, is_forgotten, .. } => {
                *is_forgotten
                    || reason == ImportReason::NewType
                        && from.resource_type != object.address().resource_type
            }
            StateMatch::NotInState => {
                reason != ImportReason::Migration && is_current_unit && is_importable(object)
            }
            StateMatch::Imported | StateMatch::InRelease | StateMatch::ManagedElsewhere => false,
        };
        Some(if is_required { ImportNeed::Required } else { ImportNeed::Forbidden })
    }
}

/// Whether apply would delete the old address's object, or leave the one with the old name behind.
fn would_be_lost(analysis: &Analysis, object: &CheckedObject, reason: ImportReason) -> bool {
    let is_migration = reason == ImportReason::Migration;
    match object.state_match {
        StateMatch::Renamed { .. } => is_migration,
        StateMatch::InState(_) => {
            state_holds_another_object(object) && changes_type(analysis, object, reason)
                || is_migration && may_be_replaced_on_import(object)
        }
        StateMatch::Unknown => is_migration && may_be_replaced_on_import(object),
        StateMatch::NotInState
        | StateMatch::Imported
        | StateMatch::InRelease
        | StateMatch::ManagedElsewhere => false,
    }
}

/// Whether the state will hold the object under another type than the configuration's after the
/// fix.
fn changes_type(analysis: &Analysis, object: &CheckedObject, reason: ImportReason) -> bool {
    match reason {
        ImportReason::Migration => true,
        // A `moved` block brings the object from another type, and the fix takes that block out.
        ImportReason::NewType => is_moved_from_another_type(analysis, object.address()),
        ImportReason::Unmanaged => false,
    }
}

fn need_without_state(
    analysis: &Analysis,
    object: &CheckedObject,
    reason: ImportReason,
) -> ImportNeed {
    if analysis.input.state.as_ref().is_ok_and(|state| state.instances.is_empty()) {
        ImportNeed::Forbidden
    } else if reason == ImportReason::Unmanaged {
        ImportNeed::Undesirable
    } else if is_served(object) || analysis.input.evaluation.backend.is_some() {
        ImportNeed::Required
    } else {
        // With no backend there is no state file, and a type whose API is gone cannot have been
        // applied since.
        ImportNeed::Forbidden
    }
}

fn is_moved_from_another_type(analysis: &Analysis, address: &Address) -> bool {
    let Ok(state) = &analysis.input.state else { return false };
    if state.instances.contains_key(address) {
        return false;
    }
    analysis.input.evaluation.moves.iter().any(|moved| match (&moved.from, &moved.to) {
        (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to)) => {
            *to == address.without_key() && from.resource_type != to.resource_type
        }
        _ => false,
    })
}

pub(super) fn is_imported(evaluation: &Evaluation, address: &Address) -> bool {
    evaluation.imports.iter().any(|import| may_match(&import.to, address))
}

/// An import reads back only what the cluster has, so an argument that is never sent may then force
/// a replacement.
pub(in crate::fixes) fn may_be_replaced_on_import(object: &CheckedObject) -> bool {
    has_finding(object, Code::PerpetualDiff) || has_finding(object, Code::DataLoss)
}

/// Whether the object is unmanaged, and no other tool claims it.
pub(crate) fn is_importable(object: &CheckedObject) -> bool {
    let unmanaged = object.findings.iter().filter(|finding| finding.code == Code::UnmanagedObject);
    unmanaged.flat_map(|finding| &finding.fixes).any(|fix| fix.action == Action::AddImport)
}

fn is_served(object: &CheckedObject) -> bool {
    !has_finding(object, Code::RemovedApi)
}

fn has_finding(object: &CheckedObject, code: Code) -> bool {
    object.findings.iter().any(|finding| finding.code == code)
}
