//! Reports `unknown-kind`, `removed-api` and `crd-order`: the cluster cannot take the object's
//! kind.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::{FieldPath, Gvk, deprecation};

use super::deprecated::{change_version_fix, migrate_fix};
use crate::check::CheckContext;
use crate::object::Object;
use crate::schema_lookup::SchemaError;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let (Some(gvk), Some(error)) = (object.gvk(), object.schema.error.as_deref()) else { return };
    match error {
        SchemaError::Unavailable(_) => {}
        SchemaError::UnknownKind { nearest_kind, other_api_version } => {
            cx.report(unknown_kind(
                object,
                gvk,
                nearest_kind.as_deref(),
                other_api_version.as_deref(),
            ));
        }
        SchemaError::UnservedVersion { served } => {
            cx.report(removed_api(object, gvk, served.first().map(|version| version.as_str())));
        }
        SchemaError::TooNew { first } => {
            let message = format!(
                "{} {} is not served in Kubernetes 1.{}: it came with 1.{first}",
                gvk.api_version(),
                gvk.kind,
                object.schema.minor_version
            );
            let path = FieldPath::from_dotted("apiVersion");
            cx.report(object.finding_at(Code::UnknownKind, &path, message));
        }
        SchemaError::CrdInAnotherUnit(definer) => {
            let message = format!("the CRD of {} is not in the cluster yet", gvk.kind);
            let finding =
                object.finding_at(Code::CrdOrder, &FieldPath::from_dotted("kind"), message);
            cx.report(definer.must_be_applied_first(finding));
        }
        SchemaError::CrdNotApplied(_) if object.desired.rendered().is_some() => {
            let message = format!(
                "apply fails: Helm needs the CRD of {} to be live before it reads `templates/`, so \
                 move that to `crds/`, or to a release of its own",
                gvk.kind
            );
            cx.report(object.finding_at(Code::CrdOrder, &FieldPath::from_dotted("kind"), message));
        }
        SchemaError::CrdNotApplied(definer) => {
            let message = format!(
                "plan fails: {} needs the CRD of {} to be live already, and `depends_on` does not \
                 help; apply `{definer}` first with -target, or use kubectl_manifest",
                object.address().resource_type,
                gvk.kind
            );
            cx.report(object.finding_at(Code::CrdOrder, &FieldPath::from_dotted("kind"), message));
        }
    }
}

fn unknown_kind(
    object: &Object,
    gvk: &Gvk,
    nearest_kind: Option<&str>,
    other_api_version: Option<&str>,
) -> Finding {
    let mut fix = None;
    let advice = if let Some(api_version) = other_api_version {
        fix = Some(change_fix("apiVersion", api_version));
        format!("it is in {api_version}")
    } else if let Some(kind) = nearest_kind {
        fix = Some(change_fix("kind", kind));
        format!("did you mean {kind}?")
    } else if gvk.kind.ends_with("List") {
        "a resource holds one object, so use `for_each` over the items".to_owned()
    } else {
        "is its CRD installed?".to_owned()
    };
    let message = format!("{} has no kind {}; {advice}", gvk.api_version(), gvk.kind);
    object.finding_at(Code::UnknownKind, &FieldPath::from_dotted("kind"), message).with_fixes(fix)
}

fn change_fix(field: &str, value: &str) -> ProposedFix {
    let action = Action::set_field(FieldPath::from_dotted(field), value);
    ProposedFix::new(format!("Change `{field}` to \"{value}\""), action)
}

fn removed_api(object: &Object, gvk: &Gvk, served_version: Option<&str>) -> Finding {
    let deprecation = deprecation::lookup(gvk);
    let api_version = gvk.api_version();
    let mut message = match deprecation.and_then(|deprecation| deprecation.removed_in) {
        Some(minor) => {
            format!("{api_version} {} is not served since Kubernetes 1.{minor}", gvk.kind)
        }
        None => format!("{} is not served as {api_version}", gvk.kind),
    };

    let has_fixed_version = object.desired.has_fixed_api_version();
    let replacement =
        if has_fixed_version { object.desired.successor_type() } else { served_version };
    if let Some(replacement) = replacement {
        message += &format!("; use {replacement}");
    }
    if let Some(note) = deprecation.and_then(|deprecation| deprecation.note) {
        message += &format!(" ({note})");
    }

    if has_fixed_version {
        let message = format!("{} fails at apply: {message}", object.address().resource_type);
        return object.finding(Code::RemovedApi, message).with_fixes(replacement.map(migrate_fix));
    }
    object
        .finding_at(Code::RemovedApi, &FieldPath::from_dotted("apiVersion"), message)
        .with_fixes(replacement.map(|version| change_version_fix(object, version)))
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn kinds_without_a_cluster_are_judged_only_where_that_is_safe() {
        let object = |api_version: &str, kind: &str, more: &str| {
            format!(
                "resource \"kubernetes_manifest\" \"a\" {{\n manifest = {{ apiVersion = \"{api_version}\", kind = \"{kind}\", \
             metadata = {{ name = \"a\", namespace = \"b\" }} }} {more}\n}}\nvariable \"on\" {{}}"
            )
        };
        check(&object("apps/v1", "Deploymnt", "# expect: unknown-kind"));
        check(&object("v1", "Deployment", "# expect: unknown-kind"));
        check(&object("policy/v1beta1", "PodDisruptionBudget", "# expect: removed-api"));
        for unseen in [
            object("example.com/v1", "Widget", ""),
            object("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", ""),
            object("policy/v1beta1", "PodDisruptionBudget", "\n count = var.on ? 1 : 0"),
        ] {
            let analysis = check(&unseen);
            assert_eq!(
                (
                    analysis.checked,
                    analysis.skipped.iter().filter(|skip| skip.address.is_some()).count()
                ),
                (0, 1)
            );
        }
    }

    #[test]
    fn a_release_not_yet_applied_may_bring_the_kind_and_the_namespace() {
        let objects = |marks: [&str; 2]| {
            format!(
                r#"resource "kubernetes_manifest" "a" {{
  manifest = {{ apiVersion = "example.com/v1", kind = "Widget", metadata = {{ name = "a" }} }} {}
}}
resource "kubernetes_manifest" "b" {{
  manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "b", namespace = "later" }} }} {}
}}
resource "helm_release" "operator" {{
  name             = "operator"
  chart            = "oci://example.com/operator"
  create_namespace = true
}}
#- live
"#,
                marks[0], marks[1]
            )
        };
        check(&objects(["", ""]));
        check(
            &(objects(["# expect: unknown-kind", "# expect: namespace"])
                + "{kind: Release, name: operator}\n#- state\nhelm_release.operator: {name: operator}"),
        );
    }

    #[test]
    fn yaml_that_does_not_parse_may_bring_only_a_kind_that_it_names() {
        let root = |broken: &str, marks: [&str; 2]| {
            check(&format!(
                r#"resource "kubectl_manifest" "broken" {{
  yaml_body = "kind: {broken}\na: b: c" # expect: syntax
}}
resource "kubernetes_manifest" "a" {{
  manifest = {{ apiVersion = "example.com/v1", kind = "Widget", metadata = {{ name = "a" }} }} {}
}}
resource "kubernetes_manifest" "b" {{
  manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "b", namespace = "later" }} }} {}
}}
#- live
"#,
                marks[0], marks[1]
            ));
        };
        root("Service", ["# expect: unknown-kind", "# expect: namespace"]);
        root("Namespace", ["# expect: unknown-kind", ""]);
        root("CustomResourceDefinition", ["", ""]);
    }
}
