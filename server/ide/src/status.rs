//! Says in a few words how an object stands with its cluster.

use std::collections::BTreeMap;

use kubetf_analysis::{CheckedObject, StateMatch};
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{Live, Snapshot, health};
use kubetf_provider::planned_change::DiffCause;
use kubetf_provider::refresh::PlanAction;

use crate::context::IdeContext;
use crate::redaction::without_secrets;

pub(crate) const IN_SYNC: &str = "in sync";
const DRIFTED: &str = "drifted";
const MISSING: &str = "missing from the cluster";

/// An object that was not observed is never called "in sync" or "missing".
pub(crate) fn sync_status(ide: IdeContext, object: &CheckedObject) -> &'static str {
    let Some(cluster) = ide.cluster(&object.instance().provider) else {
        return "not compared: no cluster";
    };
    if object.change == PlanAction::Replace {
        return "to be replaced";
    }
    if let Some(status) = release_status(ide, object) {
        return status;
    }
    match &object.live {
        Live::Unobserved(reason) => unobserved_status(cluster.snapshot, object, reason),
        Live::Absent if object.was_applied() => MISSING,
        Live::Absent => "not created yet",
        Live::Present(_) => present_status(object),
    }
}

/// A plan may be empty while a release or its objects are not as Terraform has left them.
fn release_status(ide: IdeContext, object: &CheckedObject) -> Option<&'static str> {
    let release = object.release.as_ref()?;
    if release.blocker().is_some() {
        return Some("blocks apply");
    }
    if release.change_by_hand().is_some() {
        return Some("changed outside Terraform");
    }
    if object.live_object().is_none() || present_status(object) != IN_SYNC {
        return None;
    }
    let objects = ide.analysis.rendered_objects(object.address()).iter();
    let statuses: Vec<_> = objects.map(|object| sync_status(ide, object)).collect();
    if statuses.iter().any(|status| [DRIFTED, MISSING].contains(status)) {
        Some(DRIFTED)
    } else if statuses.iter().any(|status| *status != IN_SYNC) {
        Some("not compared in full")
    } else {
        None
    }
}

/// Gives `1 drifted, 2 in sync`, or with `shows_counts` off only the statuses.
pub(crate) fn tally(
    statuses: impl Iterator<Item = &'static str>,
    shows_counts: bool,
) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for status in statuses {
        *counts.entry(status).or_default() += 1;
    }
    if counts.is_empty() {
        return None;
    }

    let mut parts = Vec::new();
    for (status, count) in counts {
        parts.push(if shows_counts { format!("{count} {status}") } else { status.to_owned() });
    }
    Some(parts.join(", "))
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
    } else if planned.diffs.iter().any(|diff| object.is_drift(diff)) {
        DRIFTED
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
        (_, PlanAction::NoOp) => IN_SYNC,
        (_, PlanAction::Unknown) => "not compared in full",
        (_, PlanAction::Create | PlanAction::Update | PlanAction::Replace) => {
            "changed, not applied yet"
        }
    }
}

/// The health of the live object, as in `1/3 ready`.
pub(crate) fn readiness(object: &CheckedObject) -> Option<String> {
    if let Some(release) = &object.release {
        let latest = release.inputs.installed.latest()?;
        return Some(format!("revision {} {}", latest.revision, latest.status));
    }
    let health = health::assess(object.gvk()?, &object.live_object()?.body)?;
    Some(without_secrets(object, &health.summary))
}
