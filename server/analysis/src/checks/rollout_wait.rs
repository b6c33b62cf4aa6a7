//! Reports `wait-field` where apply waits for a rollout that cannot end, even if no wait is written.

use kubetf_finding::Code;
use kubetf_kubernetes::Field;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(gvk) = object.gvk().filter(|gvk| gvk.group == "apps") else { return };
    if !object.desired.follows_rollout() || !object.may_be_written() {
        return;
    }

    let spec = Field::root(&object.prepared.object).key("spec");
    let strategy = spec.get("updateStrategy.type");
    let has_pods = spec.key("replicas").is_null() || spec.key("replicas").int() > Some(0);
    let (field, outcome) = if strategy.is("OnDelete") {
        (strategy, "one with \"OnDelete\" has none: apply fails")
    } else if spec.key("paused").is_true() && has_pods && object.is_created() {
        (spec.key("paused"), "a paused one starts no pod: apply waits until it times out")
    } else {
        return;
    };

    let message = format!("apply waits for the {}'s rollout, and {outcome}", gvk.kind);
    let finding = object.finding_at(Code::WaitField, &field.path(), message);
    let fix = object.desired.wait_switch().map(|name| object.switch_off_fix(name));
    cx.report(finding.with_fixes(fix));
}
