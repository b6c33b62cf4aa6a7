//! Says in a few words how an object stands with its cluster.

use kubetf_analysis::{CheckedObject, StateMatch};
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{Live, Snapshot, health};
use kubetf_provider::planned_change::DiffCause;
use kubetf_provider::refresh::PlanAction;

use crate::context::IdeContext;
use crate::redaction::without_secrets;

/// An object that was not observed is never called "in sync" or "missing".
pub(crate) fn sync_status(ide: IdeContext, object: &CheckedObject) -> &'static str {
    let Some(cluster) = ide.cluster(&object.instance().provider) else {
        return "not compared: no cluster";
    };
    if object.change == PlanAction::Replace {
        return "to be replaced";
    }
    match &object.live {
        Live::Unobserved(reason) => unobserved_status(cluster.snapshot, object, reason),
        Live::Absent if was_applied(object) => "missing from the cluster",
        Live::Absent => "not created yet",
        Live::Present(_) => present_status(object),
    }
}

fn unobserved_status(
    snapshot: &Snapshot,
    object: &CheckedObject,
    reason: &Unobserved,
) -> &'static str {
    if matches!(snapshot.connection, ConnectionStatus::Failed(_)) {
        return "not compared: cluster unreachable";
    }
    if object.object_ref.is_none() || !object.instance().existence_known {
        return "not compared: identity unknown";
    }
    match reason {
        Unobserved::Refused(_) => "not compared: cannot be read",
        Unobserved::Pending => "reading the cluster",
        Unobserved::Offline => "not compared",
    }
}

/// Whether the state holds this very object at its address.
fn was_applied(object: &CheckedObject) -> bool {
    match (&object.state_match, &object.object_ref) {
        (StateMatch::InState(in_state), Some(object_ref)) => in_state.is(object_ref),
        _ => false,
    }
}

fn present_status(object: &CheckedObject) -> &'static str {
    match object.state_match {
        StateMatch::Renamed { .. } | StateMatch::ManagedElsewhere => {
            return "in the state under another address";
        }
        StateMatch::NotInState if object.is_whole() => return "live, but not in the state",
        _ => {}
    }

    let Some(planned) = &object.planned_change else { return "live" };
    if planned.diffs.is_empty() {
        status_without_diffs(object)
    } else if planned.diffs.iter().any(|diff| diff.cause == DiffCause::Drifted) {
        "drifted"
    } else if planned.diffs.iter().any(|diff| diff.cause == DiffCause::Edited) {
        "changed, not applied yet"
    } else {
        "differs from the cluster"
    }
}

fn status_without_diffs(object: &CheckedObject) -> &'static str {
    match (&object.state_match, object.change) {
        (StateMatch::Imported, _) => "to be imported",
        (StateMatch::Unknown, _) => "matches the cluster, state unknown",
        (_, PlanAction::NoOp) => "in sync",
        (_, PlanAction::Unknown) => "not compared in full",
        (_, PlanAction::Create | PlanAction::Update | PlanAction::Replace) => {
            "changed, not applied yet"
        }
    }
}

/// The health of the live object, as in `1/3 ready`.
pub(crate) fn readiness(object: &CheckedObject) -> Option<String> {
    let health = health::assess(object.gvk()?, &object.live_object()?.body)?;
    Some(without_secrets(object, &health.summary))
}
