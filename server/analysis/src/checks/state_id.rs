//! Reports `state-id` where the provider cannot read the resource's entry in the state.

use kubetf_finding::{Action, Code, Command, ProposedFix};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if let Some(state) = &object.state
        && let Some(message) = object.desired.state_error(state)
    {
        let fix = ProposedFix::new(
            "Repair the state, keeping the live object",
            Action::Run(Command::RepairState),
        );
        cx.report(object.finding(Code::StateId, message).with_fix(fix));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn an_id_with_a_slash_needs_a_repair() {
        insta::assert_snapshot!(describe(r#"
resource "kubernetes_namespace_v1" "a" {
  metadata { name = "shop" }
}
#- state
kubernetes_namespace_v1.a: {id: /shop, metadata: [{name: shop}]}"#), @r#"
        main.tf:1 state-id the state holds the ID "/shop", which an old provider release wrote for "shop", and every plan fails on the slash
          unsafe fix: Repair the state, keeping the live object
        skipped: not checked against the cluster: kubetf is offline
        "#);
    }
}
