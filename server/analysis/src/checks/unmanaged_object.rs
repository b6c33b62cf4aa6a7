//! Reports `unmanaged-object` where apply would create an object that exists already.

use kubetf_chart::manifest;
use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_generation::{Exclusion, exclusion_of};
use kubetf_kubernetes::Json;
use kubetf_provider::helm::Rendered;

use crate::check::CheckContext;
use crate::object::Object;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(live) = object.live_object() else { return };
    if let Some(rendered) = object.desired.rendered() {
        if object.state_match == StateMatch::NotInState && !rendered.can_take(&live.body) {
            cx.report(foreign_to_release(object, rendered, &live.body));
        }
        return;
    }
    // `replace` reuses the name of a release that has failed or is uninstalled.
    let is_reused = object.release.as_ref().is_some_and(|release| {
        release.inputs.installed.latest().is_some_and(|latest| !latest.is_deployed())
            && release.blocker().is_none()
    });
    if is_reused || object.desired.adopts_existing_object() {
        return;
    }
    let fix = match (&object.state_match, object.match_by_identity.as_deref()) {
        (StateMatch::NotInState, _) => Some(ProposedFix::add_import()),
        // The address holds another object, so Terraform would ignore an `import` block.
        (_, Some(StateMatch::NotInState | StateMatch::Imported))
            if object.changed_identity().is_some() =>
        {
            None
        }
        _ => return,
    };
    if let Some(owner) = deployment_tool(object, &live.body) {
        let message = format!(
            "{} exists, so apply would fail to create it; {owner}, so remove it there first, or use another name",
            object.label()
        );
        return cx.report(object.finding(Code::UnmanagedObject, message));
    }
    let message = format!(
        "{} exists but is not in the state, so apply would fail to create it; import it",
        object.label()
    );
    cx.report(object.finding(Code::UnmanagedObject, message).with_fixes(fix));
}

/// After an import, Terraform and that tool would undo each other's changes, and either could delete
/// the object.
fn deployment_tool(object: &Object, live: &Json) -> Option<Exclusion> {
    let owner = exclusion_of(object.gvk().filter(|_| !object.is_release())?, live)?;
    matches!(owner, Exclusion::Helm(_) | Exclusion::Tool(_)).then_some(owner)
}

fn foreign_to_release(object: &Object, rendered: &Rendered, live: &Json) -> Finding {
    let own = (rendered.release.namespace.as_deref().unwrap_or_default(), &*rendered.release.name);
    let why = match manifest::owner_of(live) {
        _ if !rendered.is_owned() => "exists, and its hook does not delete it first".to_owned(),
        Some(owner) if owner == own => "lacks the label `app.kubernetes.io/managed-by`".to_owned(),
        Some((namespace, name)) => format!("belongs to the release {namespace}/{name}"),
        None => "exists, and is not part of this release".to_owned(),
    };
    let mut message = format!("{} {why}, so apply would fail: delete it", object.label());
    if rendered.is_owned() {
        message += ", or take it over with `take_ownership = true`";
    }
    object.finding(Code::UnmanagedObject, message)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::check;
    use crate::fixture::samples::{namespace_block, namespace_object, namespaces};

    #[test]
    fn an_object_on_one_side_only() {
        check(
            &(namespace_block("a", "shop", "# expect: missing-object", "")
                + &namespaces(&[], &[("kubernetes_manifest.a", "shop")])),
        );
        check(
            &(namespace_block("a", "shop", "# expect: unmanaged-object", "")
                + &namespaces(&["shop"], &[])),
        );
        check(&(namespace_block("a", "shop", "", "") + "\n#- live\n" + &namespace_object("shop")));
        check(
            &(namespace_block("a", "shop", "", "")
                + &namespace_block("b", "shop", "# expect: duplicate-object", "")),
        );
        check(
            &(namespace_block("a", "shop", "", "")
                + &namespace_block("b", "shop", "", "provider = kubernetes.other")),
        );
    }

    #[test]
    fn an_object_that_exists_can_be_imported() {
        let text = namespace_block("a", "shop", "", "") + &namespaces(&["shop"], &[]);
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:1 unmanaged-object Namespace shop exists but is not in the state, so apply would fail to create it; import it
          unsafe fix: Add an `import` block
            +|
            +|import {
            +|  to = kubernetes_manifest.a
            +|  id = "apiVersion=v1,kind=Namespace,name=shop"
            +|}
        "#);
    }
}
