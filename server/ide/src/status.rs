//! How an object stands with its cluster, in a few words.

use kubetf_hcl::Value;
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{FieldPath, Live, health};
use kubetf_provider::convert::children;
use kubetf_provider::planned_change::DiffCause;
use kubetf_provider::refresh::PlanAction;

use super::{BoundCluster, IdeContext};
use kubetf_analysis::CheckedObject;
use kubetf_analysis::StateMatch;

/// Never "in sync" or "missing" for what was not seen.
pub(super) fn sync_status(view: IdeContext, object: &CheckedObject) -> &'static str {
    let Some(cluster) = BoundCluster::of(view.analysis, &object.instance().provider) else {
        return "not compared: no cluster";
    };
    match (&object.live, &object.state_match) {
        _ if object.change == PlanAction::Replace => "to be replaced",
        (Live::Unobserved(_), _)
            if matches!(cluster.snapshot.connection, ConnectionStatus::Failed(_)) =>
        {
            "not compared: cluster unreachable"
        }
        (Live::Unobserved(_), _)
            if object.object_ref.is_none() || !object.instance().existence_known =>
        {
            "not compared: identity unknown"
        }
        (Live::Unobserved(Unobserved::Refused(_)), _) => "not compared: cannot be read",
        (Live::Unobserved(Unobserved::Pending), _) => "reading the cluster",
        (Live::Unobserved(Unobserved::Offline), _) => "not compared",
        (Live::Absent, StateMatch::InState(held))
            if object.object_ref.as_ref().is_some_and(|target| held.0.is(target)) =>
        {
            "missing from the cluster"
        }
        (Live::Absent, _) => "not created yet",
        (Live::Present(_), StateMatch::Renamed { .. } | StateMatch::ManagedElsewhere) => {
            "in the state under another address"
        }
        (Live::Present(_), StateMatch::NotInState) if object.is_whole() => {
            "live, but not in the state"
        }
        (Live::Present(_), _) => comparison(object),
    }
}

fn comparison(object: &CheckedObject) -> &'static str {
    let Some(forecast) = &object.planned_change else { return "live" };
    let has = |cause| forecast.diffs.iter().any(|difference| difference.cause == cause);
    match forecast.diffs.len() {
        0 if object.state_match == StateMatch::Imported => "to be imported",
        0 if object.state_match == StateMatch::Unknown => "matches the cluster, state unknown",
        0 if object.change == PlanAction::NoOp => "in sync",
        0 if object.change == PlanAction::Unknown => "not compared in full",
        0 => "changed, not applied yet",
        _ if has(DiffCause::Drifted) => "drifted",
        _ if has(DiffCause::Edited) => "changed, not applied yet",
        _ => "differs from the cluster",
    }
}

/// As in `1/3 ready`.
pub(super) fn readiness(object: &CheckedObject) -> Option<String> {
    Some(without_secrets(
        object,
        &health::assess(object.gvk()?, &object.live_object()?.body)?.summary,
    ))
}

/// For text that a controller wrote, which may quote the object.
pub(super) fn without_secrets(object: &CheckedObject, text: &str) -> String {
    fn hide(object: &CheckedObject, value: &Value, path: &FieldPath, text: &mut String) {
        if !object.desired.is_sensitive(path) {
            return;
        }
        if let Some(secret) = value.as_str().filter(|secret| !secret.is_empty()) {
            *text = text.replace(secret, "(sensitive)");
        }
        children(value).for_each(|(step, member)| hide(object, member, &path.child(step), text));
    }
    let mut text = object.secrets().redact(text);
    hide(object, &object.desired.written, &FieldPath::default(), &mut text);
    text
}
