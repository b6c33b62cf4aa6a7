//! Reports `renamed` for a `moved` block between two resource types, which the provider refuses.

use kubetf_finding::{Action, Code, Finding, ProposedFix, Skip};
use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, InstanceKey, Span};

use crate::check::CheckContext;

pub(super) fn check(cx: &CheckContext<'_>) {
    let version = cx.options().provider_version;
    for moved in &cx.evaluation().moves {
        if let (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to)) = (&moved.from, &moved.to)
            && kubetf_provider::refuses_move(&from.resource_type, &to.resource_type, version)
        {
            check_move(cx, moved.header, from, to);
        }
    }
}

fn check_move(cx: &CheckContext<'_>, header: Span, from: &Address, to: &Address) {
    // Terraform asks the provider only when the state has something to move.
    let Ok(state) = cx.state() else {
        cx.skip(Skip::of_checks(format!(
            "the `moved` block to `{to}` changes the type, so plan fails if the state holds \
             `{from}`"
        )));
        return;
    };
    let is_whole_block = from.key == InstanceKey::None && to.key == InstanceKey::None;
    let mut moved = state.type_changes();
    if !moved.any(|address| address == to || is_whole_block && address.without_key() == *to) {
        return;
    }

    let message = format!(
        "the provider cannot move `{from}` to another type, so plan fails: in place of this block, \
         add `removed` without destroy for it, and `import` for `{to}`"
    );
    let mut finding = Finding::new(Code::Renamed, header, message);
    finding.address = Some(to.clone());
    if is_whole_block {
        finding.fixes.push(ProposedFix::new(
            "Keep the object: replace this block with `removed` and `import` blocks",
            Action::ReplaceMove { header, from: from.clone() },
        ));
    }
    cx.report(finding);
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn a_move_to_another_type_is_replaced_by_an_import() {
        insta::assert_snapshot!(describe(r#"
resource "kubernetes_namespace_v1" "a" {
  metadata { name = "shop" }
}

moved {
  from = kubernetes_namespace.a
  to   = kubernetes_namespace_v1.a
}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
#- state
kubernetes_namespace.a: {id: shop, metadata: [{name: shop}]}"#), @r#"
        main.tf:5 renamed the provider cannot move `kubernetes_namespace.a` to another type, so plan fails: in place of this block, add `removed` without destroy for it, and `import` for `kubernetes_namespace_v1.a`
          unsafe fix: Keep the object: replace this block with `removed` and `import` blocks
            -|moved {
            +|removed {
            -|  to   = kubernetes_namespace_v1.a
            +|
            +|  lifecycle {
            +|    destroy = false
            +|  }
            +|}
            +|
            +|import {
            +|  to = kubernetes_namespace_v1.a
            +|  id = "shop"
        "#);
    }
}
