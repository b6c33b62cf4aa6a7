//! Tests of refactorings, written like those of fixes.

use crate::fixes::Fix;
use crate::fixes::tests::{assert_same_files, edited, refactorings, sides};
use crate::fixture::Fixture;

/// The refactorings that are offered with the cursor at the first `needle` in `main.tf`.
fn offered(fixture: &Fixture, needle: &str) -> Vec<Fix> {
    let cursor = fixture.files["main.tf"].find(needle).unwrap();
    refactorings(fixture, "main.tf", cursor)
}

#[track_caller]
fn check(needle: &str, title: &str, diff: &str) {
    let (before, after) = sides(diff);
    let fixes = offered(&before, needle);
    let Some(fix) = fixes.iter().find(|fix| fix.title.contains(title)) else {
        panic!("no {title:?} in {fixes:#?}")
    };
    assert_same_files(&edited(&before, &fix.edits), &after);
}

fn removed(from: &str) -> String {
    format!(
        "+|\n+|removed {{\n+|  from = {from}\n+|\n+|  lifecycle {{\n+|    destroy = false\n+|  }}\n\
         +|}}"
    )
}

fn import(to: &str, id: &str) -> String {
    format!("+|\n+|import {{\n+|  to = {to}\n+|  id = \"{id}\"\n+|}}")
}

const EMPTY_STATE: &str = "\n#- state\n{}";

#[test]
fn migrates_a_module_with_its_references() {
    let diff = format!(
        r#"
-|resource "kubernetes_namespace" "a" {{
+|resource "kubernetes_namespace_v1" "a" {{
  metadata {{
    name = "shop"
  }}
}}
{}
{}

-|resource "kubernetes_config_map" "b" {{
+|resource "kubernetes_config_map_v1" "b" {{
  count = 2
  metadata {{
    name      = "b${{count.index}}"
-|    namespace = kubernetes_namespace.a.metadata[0].name
+|    namespace = kubernetes_namespace_v1.a.metadata[0].name
  }}
}}
{}
{}
{}
#- other.tf
output "names" {{
-|  value = ["${{kubernetes_namespace.a.id}}!", kubernetes_config_map.b[*].id, data.kubernetes_namespace.a.id]
+|  value = ["${{kubernetes_namespace_v1.a.id}}!", kubernetes_config_map_v1.b[*].id, data.kubernetes_namespace.a.id]
}}
output "prefixed" {{
-|  value = resource.kubernetes_namespace.a.id
+|  value = resource.kubernetes_namespace_v1.a.id
}}
moved {{
  from = kubernetes_namespace.older
  to   = kubernetes_namespace.a
}}"#,
        removed("kubernetes_namespace.a"),
        import("kubernetes_namespace_v1.a", "shop"),
        removed("kubernetes_config_map.b"),
        import("kubernetes_config_map_v1.b[0]", "shop/b0"),
        import("kubernetes_config_map_v1.b[1]", "shop/b1"),
    );
    check("resource", "Migrate 2 deprecated", &diff);
}

const NAMESPACE: &str = "-|resource \"kubernetes_namespace\" \"a\" {\n\
    +|resource \"kubernetes_namespace_v1\" \"a\" {\n  \
    metadata {\n    name = \"shop\"\n  }\n}";

#[test]
fn imports_nothing_that_is_not_applied_or_is_imported_already() {
    let removal = removed("kubernetes_namespace.a");
    check("name =", "Migrate to", &format!("{NAMESPACE}\n{removal}{EMPTY_STATE}"));
    let existing = "import {\n-|  to = kubernetes_namespace.a\n\
        +|  to = kubernetes_namespace_v1.a\n  id = \"shop\"\n}";
    check("name =", "Migrate to", &format!("{NAMESPACE}\n{removal}\n{existing}"));
}

#[test]
fn a_type_whose_api_is_gone_is_imported_only_where_a_state_may_hold_it() {
    let block = NAMESPACE.replace("namespace", "cron_job");
    let (removal, import) =
        (removed("kubernetes_cron_job.a"), import("kubernetes_cron_job_v1.a", "default/shop"));
    check("name =", "Migrate to", &format!("{block}\n{removal}"));
    check(
        "name =",
        "Migrate to",
        &format!("{block}\n{removal}\n{import}\nterraform {{\n  backend \"s3\" {{}}\n}}"),
    );
}

#[test]
fn does_not_migrate_what_it_cannot_keep_whole() {
    let block = sides(NAMESPACE).0.files["main.tf"].clone();
    for text in [
        block.replace("\"shop\"", "timestamp()"),
        block
            .replace("namespace", "secret")
            .replace("  metadata", "  immutable = true\n  binary_data = {}\n  metadata"),
        block
            .replace("namespace", "secret")
            .replace("  metadata", "  data_wo = {}\n  data_wo_revision = 1\n  metadata"),
        block.replace("  metadata", "  count = length(timestamp())\n  metadata"),
        format!("{block}resource \"kubernetes_namespace_v1\" \"a\" {{}}"),
        format!(
            "{block}resource \"x\" \"b\" {{\n  lifecycle {{\n    \
             replace_triggered_by = [kubernetes_namespace.a]\n  }}\n}}"
        ),
        format!("{block}locals {{\n  half =\n}}"),
        format!("{block}\n#- override.tf\n{block}"),
        format!(
            "{block}\n#- b.tf.json\n{{\"output\": {{\"b\": {{\"value\": 1, \
             \"depends_on\": [\"kubernetes_namespace.a\"]}}}}}}"
        ),
        format!(
            "{block}\n#- state\nkubernetes_namespace.old: {{id: shop, metadata: [{{name: shop}}]}}"
        ),
    ] {
        assert_eq!(offered(&Fixture::new(&text), "resource"), [], "{text}");
    }
}

#[test]
fn an_autoscaler_goes_to_the_version_that_has_its_arguments() {
    for (target, version) in
        [("target_cpu_utilization_percentage = 50", "_v1,"), ("behavior {}", "_v2,")]
    {
        let text = format!(
            "resource \"kubernetes_horizontal_pod_autoscaler\" \"a\" {{\n  \
             metadata {{ name = \"a\" }}\n  \
             spec {{\n    {target}\n  }}\n}}"
        );
        let titles: Vec<_> =
            offered(&Fixture::new(&text), "resource").into_iter().map(|fix| fix.title).collect();
        assert!(matches!(&titles[..], [only] if only.contains(version)), "{target}: {titles:?}");
    }
}

#[test]
fn rewrites_the_backends_of_an_ingress() {
    let diff = format!(
        r#"
-|resource "kubernetes_ingress" "a" {{
+|resource "kubernetes_ingress_v1" "a" {{
  metadata {{
    name = "a"
  }}
  spec {{
-|    backend {{
-|      service_name = "web"
-|      service_port = 80
+|    default_backend {{
+|      service {{
+|        name = "web"
+|        port {{
+|          number = 80
+|        }}
+|      }}
    }}
  }}
}}
{}{EMPTY_STATE}"#,
        removed("kubernetes_ingress.a")
    );
    check("resource", "Migrate to kubernetes_ingress_v1", &diff);
}

fn kubectl(inside: &str, after: &str) -> String {
    format!(
        "-|resource \"kubectl_manifest\" \"a\" {{\n+|resource \"kubernetes_manifest\" \"a\" {{\n\
         {inside}\n\
         +|\n+|  field_manager {{\n+|    force_conflicts = true\n+|  }}\n}}\n{}\n{}{after}",
        removed("kubectl_manifest.a"),
        import("kubernetes_manifest.a", "apiVersion=v1,kind=ConfigMap,namespace=default,name=a")
    )
}

const OBJECT: &str = r#"{ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a", namespace = "default" } }"#;

#[test]
fn makes_a_manifest_of_each_form_of_yaml_body() {
    let title = "Migrate to kubernetes_manifest";
    let literal = r#"-|  yaml_body = <<-YAML
-|    apiVersion: v1
-|    kind: ConfigMap
-|    metadata: {name: a}
-|  YAML
-|
-|  validate_schema = false
+|  manifest = {
+|    apiVersion = "v1"
+|    kind       = "ConfigMap"
+|    metadata = {
+|      name      = "a"
+|      namespace = "default"
+|    }
+|  }"#;
    let reader = "\noutput \"a\" {\n-|  value = kubectl_manifest.a.name\n\
        +|  value = kubernetes_manifest.a.manifest.metadata.name\n}";
    check("resource", title, &kubectl(literal, reader));
    check(
        "resource",
        title,
        &kubectl(&format!("-|  yaml_body = yamlencode({OBJECT})\n+|  manifest = {OBJECT}"), ""),
    );
    let file =
        "\n#- a.yaml\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}";
    check(
        "resource",
        title,
        &kubectl(
            "-|  yaml_body = file(\"a.yaml\")\n+|  manifest = yamldecode(file(\"a.yaml\"))",
            file,
        ),
    );
}

#[test]
fn a_deployment_is_still_waited_for() {
    let deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: a}, \
        spec: {selector: \
        {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, \
        spec: {containers: [{name: a, image: a}]}}}}";
    for (setting, waits) in
        [("", true), ("wait_for_rollout = \"true\"", true), ("wait_for_rollout = false", false)]
    {
        let block = format!(
            "resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = file(\"a.yaml\")\n  {setting}\n\
             }}"
        );
        let fixture = Fixture::new(&format!("{block}\n#- a.yaml\n{deployment}"));
        let after = edited(&fixture, &offered(&fixture, "resource")[0].edits);
        assert_eq!(
            after.files["main.tf"].contains("  wait {\n    rollout = true\n  }"),
            waits,
            "{setting}"
        );
    }
}

#[test]
fn leaves_a_kubectl_manifest_that_would_behave_otherwise() {
    let block = |inside: &str| {
        format!("resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = {inside}\n}}\n")
    };
    let encoded = format!("yamlencode({OBJECT})");
    let octal = "#- a.yaml\n{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: a}, \
        spec: {containers: [{name: a, image: a}], volumes: [{name: a, secret: {secretName: a, \
        defaultMode: 0400}}]}}";
    assert_eq!(offered(&Fixture::new(&block(&encoded)), "resource").len(), 1);
    for text in [
        block(&format!("{encoded}\n  apply_only = true")),
        block(&format!("{encoded}\n  provider = kubectl.other")),
        block(&encoded.replace("ConfigMap", "Secret")),
        block(&encoded.replace(", namespace = \"default\"", "")),
        block(&encoded.replace("\"v1\"", "\"example.com/v1\"")),
        block(&encoded) + "output \"a\" {\n  value = kubectl_manifest.a.uid\n}",
        block("file(\"a.yaml\")") + octal,
    ] {
        assert_eq!(offered(&Fixture::new(&text), "resource"), [], "{text}");
    }
}

#[test]
fn converts_yaml_pasted_between_blocks() {
    let diff = r#"
resource "kubernetes_manifest" "config_map_a" {}

# Kept.
-|apiVersion: v1
-|kind: ConfigMap
-|metadata:
-|  name: a
-|data:
-|  b: ${c}
+|resource "kubernetes_manifest" "config_map_default_a" {
+|  manifest = {
+|    apiVersion = "v1"
+|    kind       = "ConfigMap"
+|    metadata = {
+|      name      = "a"
+|      namespace = "default"
+|    }
+|    data = {
+|      b = "$${c}"
+|    }
+|  }
+|}

locals {}"#;
    check("name: a", "Convert the YAML", diff);
    assert_eq!(offered(&sides(&diff.replace("ConfigMap", "Secret")).0, "name: a"), []);
}
