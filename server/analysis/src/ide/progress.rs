//! How an object stands with its cluster, in a few words.

use kubetf_hcl::Value;
use kubetf_kubernetes::snapshot::{Reach, Unobserved};
use kubetf_kubernetes::{FieldPath, Live, health};
use kubetf_provider::convert::members;
use kubetf_provider::forecast::Cause;
use kubetf_provider::refresh::Change;

use super::{Cluster, View};
use crate::ledger::Standing;
use crate::object::Object;

/// Never "in sync" or "missing" for what was not seen.
pub(super) fn sync(view: View, object: &Object) -> &'static str {
    let Some(cluster) = Cluster::of(view.analysis, &object.instance().provider) else {
        return "not compared: no cluster";
    };
    match (&object.live, &object.standing) {
        _ if object.change == Change::Replace => "to be replaced",
        (Live::Unobserved(_), _) if matches!(cluster.snapshot.reach, Reach::Failed(_)) => {
            "not compared: cluster unreachable"
        }
        (Live::Unobserved(_), _) if object.target.is_none() || !object.instance().certain => {
            "not compared: identity unknown"
        }
        (Live::Unobserved(Unobserved::Refused(_)), _) => "not compared: cannot be read",
        (Live::Unobserved(Unobserved::Pending), _) => "reading the cluster",
        (Live::Unobserved(Unobserved::Offline), _) => "not compared",
        (Live::Absent, Standing::Held(held))
            if object.target.as_ref().is_some_and(|target| held.0.is(target)) =>
        {
            "missing from the cluster"
        }
        (Live::Absent, _) => "not created yet",
        (Live::Present(_), Standing::Renamed { .. } | Standing::Taken) => {
            "in the state under another address"
        }
        (Live::Present(_), Standing::New) if object.is_whole() => "live, but not in the state",
        (Live::Present(_), _) => comparison(object),
    }
}

fn comparison(object: &Object) -> &'static str {
    let Some(forecast) = &object.forecast else { return "live" };
    let has = |cause| forecast.differences.iter().any(|difference| difference.cause == cause);
    match forecast.differences.len() {
        0 if object.standing == Standing::Imported => "to be imported",
        0 if object.standing == Standing::Unknown => "matches the cluster, state unknown",
        0 if object.change == Change::None => "in sync",
        0 if object.change == Change::Unknown => "not compared in full",
        0 => "changed, not applied yet",
        _ if has(Cause::Drifted) => "drifted",
        _ if has(Cause::Edited) => "changed, not applied yet",
        _ => "differs from the cluster",
    }
}

/// As in `1/3 ready`.
pub(super) fn readiness(object: &Object) -> Option<String> {
    Some(without_secrets(object, &health::of(object.gvk()?, &object.present()?.body)?.summary))
}

/// For text that a controller wrote, which may quote the object.
pub(super) fn without_secrets(object: &Object, text: &str) -> String {
    fn hide(object: &Object, value: &Value, path: &FieldPath, text: &mut String) {
        if !object.desired.is_sensitive(path) {
            return;
        }
        if let Some(secret) = value.as_str().filter(|secret| !secret.is_empty()) {
            *text = text.replace(secret, "(sensitive)");
        }
        members(value).for_each(|(step, member)| hide(object, member, &path.with(step), text));
    }
    let mut text = object.secrets().scrub(text);
    hide(object, &object.desired.written, &FieldPath::default(), &mut text);
    text
}
