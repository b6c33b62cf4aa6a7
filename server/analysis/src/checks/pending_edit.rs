//! Reports a field that differs from the state, as `pending-change`. Where it replaces the object,
//! the code is `pending-replace` or `data-loss`. An edit is pending even if the cluster cannot be
//! seen, or has the new value already.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_provider::planned_change::FieldDiff;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    for edit in object.replacing_edits() {
        cx.report(replacing(object, edit).with_fix(ProposedFix::plan()));
    }
    if object.stays_in_place() {
        for edit in &object.edits {
            cx.report(pending(object, edit).with_fix(ProposedFix::plan()));
        }
    }
}

fn pending(object: &Object, edit: &FieldDiff) -> Finding {
    object.finding_at(Code::PendingChange, &edit.path, object.describe_change(edit))
}

fn replacing(object: &Object, edit: &FieldDiff) -> Finding {
    if object.lost_on_replacement().is_some() {
        let cause = format!("`{}` differs from the state and cannot change in place", edit.path);
        return object.replacement_finding(Some(&edit.path), &cause);
    }
    let message = format!("{}, by replacing the object", object.describe_change(edit));
    object.finding_at(Code::PendingReplace, &edit.path, message)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{APPLIED_LEVEL, level_config_map};

    #[test]
    fn the_state_shows_an_edit_with_no_cluster() {
        let text = level_config_map(r#""debug""#, "") + APPLIED_LEVEL;
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:6 pending-change apply would change `data.level` from "info" to "debug"
          unsafe fix: Plan
        skipped: not checked against the cluster: kubetf is offline
        "#);
    }
}
