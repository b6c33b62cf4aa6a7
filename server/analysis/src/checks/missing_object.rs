//! Reports `missing-object` where the state or an `import` block names an object that the cluster
//! does not have.

use kubetf_finding::{Code, Finding, ProposedFix, Severity};
use kubetf_kubernetes::Live;

use crate::check::CheckContext;
use crate::object::Object;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if object.is_deleted_outside_terraform() {
        let message = format!(
            "{} is in the state, but gone from the cluster: it was deleted outside Terraform, and \
             apply would create it again",
            object.label()
        );
        cx.report(object.finding(Code::MissingObject, message).with_fix(ProposedFix::plan()));
    }

    if is_deleted_from_release(object) {
        let message = format!(
            "{} is in the release, but gone from the cluster: plan does not show it, and the next \
             upgrade would create it again",
            object.label()
        );
        cx.report(object.finding(Code::MissingObject, message).with_fix(ProposedFix::plan()));
    }

    if object.state_match == StateMatch::Imported
        && let Some(absent) = &object.import.absent_object
    {
        let message = format!(
            "its `import` block names {absent}, which is not in the cluster, so plan fails"
        );
        let finding = object.finding(Code::MissingObject, message);
        cx.report(Finding { severity: Severity::Error, ..finding });
    }
}

fn is_deleted_from_release(object: &Object) -> bool {
    // The cluster deletes such a Job by itself.
    let expires = object.prepared.object.at_dotted("spec.ttlSecondsAfterFinished").is_some();
    object.state_match == StateMatch::InRelease
        && object.live == Live::Absent
        && !expires
        && object
            .desired
            .rendered()
            .is_some_and(|rendered| rendered.is_owned() && rendered.shows_drift)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{namespace_block, namespaces};

    #[test]
    fn an_object_that_was_deleted_is_created_again() {
        let text = namespace_block("a", "shop", "", "")
            + &namespaces(&[], &[("kubernetes_manifest.a", "shop")]);
        insta::assert_snapshot!(describe(&text), @r"
        main.tf:1 missing-object Namespace shop is in the state, but gone from the cluster: it was deleted outside Terraform, and apply would create it again
          unsafe fix: Plan
        ");
    }
}
