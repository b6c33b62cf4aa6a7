//! `unhealthy`: the live object is as configured, but its rollout failed or its wait is not met.

use kubetf_kubernetes::health::{self, HealthStatus};
use kubetf_provider::{Family, manifest};

use crate::finding::{Code, Finding};
use crate::object::Object;

pub(super) fn check(object: &Object) -> Option<Finding> {
    let (live, label) = (&object.live_object()?.body, || object.label());
    object.planned_change.as_ref().filter(|_| object.is_whole())?;
    let waiter = (object.desired.family == Family::Manifest).then(|| object.instance());
    if let Some((span, unmet)) = waiter.and_then(|waiter| manifest::unmet_wait(waiter, live)) {
        return Some(object.finding_on(
            Code::Unhealthy,
            span,
            format!("{} does not meet its wait now: {unmet}", label()),
        ));
    }
    let health = health::assess(object.gvk()?, live)?;

    let is_unmet = health.status == HealthStatus::Failed
        || health.status == HealthStatus::Progressing
            && waiter.is_some_and(manifest::awaits_rollout);
    if !is_unmet {
        return None;
    }
    let summary = object.secrets().redact(&health.summary);
    Some(object.finding(Code::Unhealthy, format!("{} is not ready: {summary}", label())))
}
