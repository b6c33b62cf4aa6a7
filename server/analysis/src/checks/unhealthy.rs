//! Reports `unhealthy` where the live object's rollout has failed, or its wait is not met.

use kubetf_finding::Code;
use kubetf_kubernetes::health::{self, HealthStatus};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(comparison) = object.comparison() else { return };
    if !object.is_whole() {
        return;
    }
    if let Some((span, unmet)) = object.desired.unmet_wait(comparison.live) {
        let message = format!("{} does not meet its wait now: {unmet}", object.label());
        cx.report(object.finding_on(Code::Unhealthy, span, message));
        return;
    }

    let Some(health) = health::assess(&comparison.kind.gvk, comparison.live) else { return };
    let is_awaited = health.status == HealthStatus::Progressing && object.desired.awaits_rollout();
    if health.status == HealthStatus::Failed || is_awaited {
        let why = health::why_no_pods(comparison.live).map(|why| format!(": {why}"));
        let summary = object.secrets().redact(&(health.summary + &why.unwrap_or_default()));
        let message = format!("{} is not ready: {summary}", object.label());
        cx.report(object.finding(Code::Unhealthy, message));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{APPLIED_LEVEL, LIVE_LEVEL, level_config_map};

    #[test]
    fn a_wait_that_the_live_object_does_not_meet() {
        let wait = r#"
  wait {
    fields = { "data[\"ready\"]" = "yes" }
  }"#;
        let text = level_config_map(r#""info""#, wait) + LIVE_LEVEL + APPLIED_LEVEL;
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:9 unhealthy ConfigMap shop/a does not meet its wait now: `data["ready"]` does not match
        "#);
    }
}
