//! Reports `namespace` where apply would create an object in a namespace that is neither live nor
//! created by the configuration. It is only a note if another unit creates the namespace.

use kubetf_finding::{Action, Code, ProposedFix, Skip};
use kubetf_kubernetes::Json;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Live};

use super::dangling_reference::with_suggestion;
use crate::check::CheckContext;
use crate::neighbours::Topic;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let is_pending = object.live == Live::Unobserved(Unobserved::Pending);
    if !object.instance().existence_known || !object.is_whole() || is_pending {
        return;
    }
    check_created_twice(cx, object);
    let Some(namespace) = object.required_namespace() else { return };
    // The release's own finding covers its objects.
    if object
        .desired
        .rendered()
        .is_some_and(|rendered| rendered.release.namespace.as_ref() == Some(&namespace.name))
    {
        return;
    }
    // Helm stores a release before it creates the chart's objects, a Namespace among them.
    let comes_in_time =
        |creator: &Object| !object.is_release() || creator.address() != object.address();
    if cx.live(&object.instance().provider, &namespace) != Live::Absent
        || cx.creator_of(&namespace, object).is_some_and(comes_in_time)
        || cx.is_created_for_a_release(&namespace.name)
        || cx.may_be_created(&namespace)
    {
        return;
    }

    let path = FieldPath::from_dotted("metadata.namespace");
    let name = object.show(&path, &namespace.name.as_str().into());
    if let Some(creator) = cx.neighbour(&object.instance().provider, Topic::creator(&namespace)) {
        let message = format!("the namespace {name} is not in the cluster yet");
        cx.report(creator.must_be_applied_first(object.finding_at(
            Code::Namespace,
            &path,
            message,
        )));
        return;
    }
    let installer = if object.is_release() {
        installer_besides(cx, object)
    } else {
        cx.opaque_installer().map(String::from)
    };
    if let Some(installer) = installer {
        let reason = format!("the namespace {name} is not live, and may come with {installer}");
        cx.skip(Skip::of_checks(reason));
        return;
    }
    let message = format!(
        "the namespace {name} is neither in the cluster nor created here, so apply would fail"
    );
    let nearest =
        if object.desired.is_sensitive(&path) { None } else { cx.nearest_name(&namespace) };
    let mut finding = with_suggestion(object, Code::Namespace, &path, message, nearest.as_deref());
    if object.is_release() {
        finding.span = object.header();
        finding.fixes.push(create_namespace_fix());
    }
    cx.report(finding);
}

/// Helm creates the release's namespace after it has looked for the chart's objects.
fn check_created_twice(cx: &CheckContext<'_>, object: &Object) {
    let Some(rendered) = object.desired.rendered().filter(|own| own.is_owned()) else { return };
    let is_own_namespace = object.object_ref.as_ref().is_some_and(|own| {
        own.gvk.is("", "Namespace") && rendered.release.namespace.as_ref() == Some(&own.name)
    });
    if is_own_namespace
        && object.live == Live::Absent
        && let Some(release) = cx.release(object.address())
        && release.flag("create_namespace") == Some(true)
    {
        let message = format!(
            "both the chart and `create_namespace` create {}, so apply would fail: create it in \
             only one place, before the release",
            object.label()
        );
        cx.report(object.finding(Code::DuplicateObject, message));
    }
}

/// A release cannot bring its own namespace, whatever its chart has.
fn installer_besides(cx: &CheckContext<'_>, release: &Object) -> Option<String> {
    if cx.has_non_helm_installer() {
        return cx.opaque_installer().map(String::from);
    }
    let mut others = cx.objects().iter().filter(|other| other.address() != release.address());
    let other = others.find(|other| {
        other.release.as_ref().is_some_and(|other| other.may_bring_more() && !other.is_invalid())
    })?;
    Some(format!("`{}`", other.address()))
}

fn create_namespace_fix() -> ProposedFix {
    let action = Action::set_field(FieldPath::from_dotted("create_namespace"), Json::Bool(true));
    ProposedFix::new("Set `create_namespace = true`", action)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::check;
    use crate::fixture::samples::namespace_block;

    #[test]
    fn a_misspelt_namespace_gets_the_nearest_name() {
        insta::assert_snapshot!(describe(&(namespace_block("shop", "shops", "", "") + r#"
resource "kubernetes_manifest" "a" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "a", namespace = "shop" }
    data       = { a = "b" }
  }
}
#- live"#)), @r#"
        main.tf:10 namespace the namespace "shop" is neither in the cluster nor created here, so apply would fail; did you mean "shops"?
          unsafe fix: Change to "shops"
            -|    metadata   = { name = "a", namespace = "shop" }
            +|    metadata   = { name = "a", namespace = "shops" }
        skipped: not checked against the state: there is none
        "#);
    }

    #[test]
    fn moving_an_applied_object_to_an_absent_namespace_is_an_error() {
        check(
            r#"
resource "kubernetes_manifest" "a" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "a", namespace = "lab" } # expect: namespace, pending-replace
    data       = { a = "b" }
  }
}
#- live
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {a: b}}
#- state
kubernetes_manifest.a:
  manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {a: b}}"#,
        );
    }
}
