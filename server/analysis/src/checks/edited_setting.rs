//! Reports an edit to one of the resource's own arguments, such as a timeout. It is worth a finding
//! only where it is all that changes, or where it replaces the object.

use kubetf_finding::{Code, Finding, ProposedFix};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(setting) = object.edited_setting else { return };
    if !object.stays_in_place() {
        return;
    }
    let finding = if setting.replaces {
        let cause = format!("the text of `{}` changed, and `force_new` is set", setting.name);
        object.replacement_finding(None, &cause)
    } else if object.edits.is_empty() {
        let message = format!("apply would update the resource, as `{}` changed", setting.name);
        object.finding(Code::PendingChange, message)
    } else {
        return;
    };
    cx.report(Finding { span: setting.span, ..finding }.with_fix(ProposedFix::plan()));
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{APPLIED_LEVEL, level_config_map};

    #[test]
    fn an_edited_setting_is_pending() {
        let text = level_config_map(r#""info""#, "\n  computed_fields = [\"data\"]")
            + APPLIED_LEVEL
            + "\n  computed_fields: [metadata.labels]";
        insta::assert_snapshot!(describe(&text), @r"
        main.tf:8 pending-change apply would update the resource, as `computed_fields` changed
          unsafe fix: Plan
        skipped: not checked against the cluster: kubetf is offline
        ");
    }
}
