//! Reports `perpetual-diff` for a value that the provider accepts but never reads back as it is
//! written. The quirks are in `kubetf-provider`.

use kubetf_finding::Code;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    for finding in object.provider_findings() {
        if finding.code == Code::PerpetualDiff {
            cx.report(object.finding_from_provider(finding));
        }
    }
    if object.is_created()
        && let Some(kind) = &object.api_resource
    {
        for finding in object.desired.findings_on_create(&object.prepared, kind) {
            cx.report(object.finding_from_provider(&finding));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;
    use crate::fixture::samples::typed_pod;

    #[test]
    fn what_the_server_rewrites_never_converges_unless_it_is_computed() {
        check(
            r#"
resource "kubernetes_manifest" "a" {
  computed_fields = ["metadata.labels", "metadata.annotations", "spec.containers[1].resources"]
  manifest = {
    apiVersion = "v1"
    kind       = "Pod"
    metadata = {
      name        = "a"
      namespace   = "shop"
      labels      = { unset = null }
      annotations = null # expect: perpetual-diff

      resourceVersion = "12" # expect: perpetual-diff
    }
    spec = {
      affinity    = null
      hostNetwork = false # expect: perpetual-diff
      containers = [
        { name = "a", image = "a", resources = { limits = { cpu = "0.5" } } }, # expect: perpetual-diff
        { name = "b", image = "b", resources = { limits = { cpu = "0.5" } } },
      ]
    }
    status = {} # expect: unknown-field
  }
}"#,
        );
    }

    #[test]
    fn what_the_server_always_adds_to_needs_no_dry_run() {
        let manifest = |api: &str, kind: &str, metadata: &str, spec: &str, extra: &str| {
            check(&format!(
                "resource \"kubernetes_manifest\" \"a\" {{\n{extra}\nmanifest = {{ apiVersion = \"{api}\", kind = \"{kind}\"\n\
             metadata = {{ name = \"a\", namespace = \"shop\"\n{metadata}\n}}\nspec = {{\n{spec}\n}} }}\n}}"
            ));
        };
        let (mark, containers) =
            ("# expect: perpetual-diff", r#"containers = [{ name = "a", image = "a" }]"#);
        let job = |mark| {
            format!(
                r#"template = {{ metadata = {{ labels = {{ a = "b" }} }}, spec = {{ restartPolicy = "Never", {containers} }} }} {mark}"#
            )
        };
        manifest("batch/v1", "Job", "", &job(mark), "");
        manifest(
            "batch/v1",
            "Job",
            "",
            &job(""),
            r#"computed_fields = ["spec.template.metadata.labels"]"#,
        );
        manifest(
            "batch/v1",
            "Job",
            "",
            &(job("") + "\nmanualSelector = true\nselector = { matchLabels = { a = \"b\" } }"),
            "",
        );
        manifest(
            "v1",
            "Pod",
            "",
            &format!(
                "{containers}\ntolerations = [{{ key = \"a\", operator = \"Exists\" }}] {mark}"
            ),
            "",
        );
        manifest(
            "v1",
            "Pod",
            "",
            &format!("{containers}\ntolerations = [{{ operator = \"Exists\" }}]"),
            "",
        );
        let claim =
            r#"accessModes = ["ReadWriteOnce"], resources = { requests = { storage = "1Gi" } }"#;
        manifest(
            "v1",
            "PersistentVolumeClaim",
            &format!("finalizers = [\"example.com/a\"] {mark}"),
            claim,
            "",
        );
        manifest(
            "v1",
            "PersistentVolumeClaim",
            r#"finalizers = ["kubernetes.io/pvc-protection"]"#,
            claim,
            "",
        );
    }

    const RELEASE: &str = r#"
resource "kubectl_manifest" "definition" {
  yaml_body = <<-YAML
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: releases.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {kind: Release, plural: releases}
      versions:
        - name: v1
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties: {values: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  YAML
}"#;

    #[test]
    fn a_null_in_a_free_form_value_never_converges() {
        check(&format!(
            r#"resource "kubernetes_manifest" "a" {{
  manifest = {{
    apiVersion = "example.com/v1"
    kind       = "Release"
    metadata   = {{ name = "a" }}
    values = {{
      empty = {{ map = {{}}, list = [], text = "" }}
      unset = null # expect: perpetual-diff
      hosts = [{{ name = "a", tls = null }}] # expect: perpetual-diff
    }}
  }}
}}{RELEASE}"#
        ));
    }

    #[test]
    fn a_map_key_in_computed_fields_is_lost_only_on_create() {
        let annotated = |entries: &str, mark: &str, state: &str| {
            check(&format!(
                r#"resource "kubernetes_manifest" "a" {{
  computed_fields = [{entries}]
  manifest = {{
    apiVersion = "v1"
    kind       = "Namespace"
    metadata   = {{ name = "a", annotations = {{ owner = "shop" }} }} {mark}
  }}
}}
#- state
{{{state}}}"#
            ));
        };
        let owner = r#""metadata.annotations[\"owner\"]""#;
        annotated(owner, "# expect: perpetual-diff", "");
        annotated(
            owner,
            "",
            "kubernetes_manifest.a: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: a}}}",
        );
        annotated(&format!(r#"{owner}, "metadata.annotations""#), "", "");
        annotated(r#""metadata.annotations[\"other\"]""#, "", "");
    }

    #[test]
    fn what_the_server_fills_in_is_known_without_a_dry_run() {
        let probe = |path: &str, mark: &str| {
            format!("liveness_probe {{\n http_get {{ {mark}\n port = 80\n {path}\n }}\n }}")
        };
        check(&typed_pod(&probe("", "# expect: perpetual-diff"), ""));
        check(&typed_pod(&probe("path = \"/\"", ""), ""));
        let limits = |mark: &str, defaults: &str, lifecycle: &str| {
            check(&format!(
                "resource \"kubernetes_limit_range_v1\" \"a\" {{\n metadata {{ name = \"a\" }}\n spec {{\n limit {{ {mark}\n \
             type = \"Container\"\n max = {{ cpu = 2, memory = \"1Gi\" }}\n {defaults}\n }}\n }}\n {lifecycle}\n}}"
            ));
        };
        let both = "default = { cpu = 1, memory = \"1Gi\" }";
        limits("# expect: perpetual-diff", "", "");
        limits("", "", "lifecycle { ignore_changes = [spec[0].limit[0].default] }");
        limits("", both, "");
        limits(
            "",
            &format!("{both}\n default_request = {{ cpu = 1 }} # expect: perpetual-diff"),
            "",
        );
    }
}
