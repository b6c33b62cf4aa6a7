//! Reports `pending-change` for a value that is known only after apply, which Terraform takes for a
//! new one.

use kubetf_finding::{Code, ProposedFix};
use kubetf_provider::UncomparedField;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    for UncomparedField { path, reason, .. } in &object.uncompared {
        if !reason.is_after_apply || !object.stays_in_place() {
            continue;
        }
        let finding = if path.0.is_empty() {
            object.finding(Code::PendingChange, format!("apply would update it: {reason}"))
        } else {
            let message = format!("apply would update `{path}`: {reason}");
            object.finding_at(Code::PendingChange, path, message)
        };
        cx.report(finding.with_fix(ProposedFix::plan()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{APPLIED_LEVEL, level_config_map};

    #[test]
    fn a_value_that_is_new_in_every_plan_is_pending() {
        let text = level_config_map("uuid()", "") + APPLIED_LEVEL;
        insta::assert_snapshot!(describe(&text), @r"
        main.tf:6 pending-change apply would update `data.level`: `uuid` gives another value on each run
          unsafe fix: Plan
        skipped: not checked against the cluster: kubetf is offline
        ");
    }
}
