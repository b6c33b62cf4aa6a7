//! Reports `pending-change` for an object that apply would create.

use kubetf_finding::{Code, ProposedFix};
use kubetf_kubernetes::Live;

use crate::check::CheckContext;
use crate::object::Object;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let is_new = matches!(object.state_match, StateMatch::NotInState | StateMatch::Renamed { .. });
    if is_new && object.is_whole() && object.live == Live::Absent {
        let message = format!("{} is not applied yet: apply would create it", object.label());
        cx.report(object.finding(Code::PendingChange, message).with_fix(ProposedFix::plan()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{namespace_block, namespaces};

    #[test]
    fn a_new_object_is_not_applied_yet() {
        let text = namespace_block("a", "shop", "", "") + &namespaces(&[], &[]);
        insta::assert_snapshot!(describe(&text), @r"
        main.tf:1 pending-change Namespace shop is not applied yet: apply would create it
          unsafe fix: Plan
        ");
    }
}
