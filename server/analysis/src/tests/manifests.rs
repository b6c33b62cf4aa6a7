use crate::fixture::{check, listing};

fn service(extra: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "web" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "Service"
    metadata   = {{ name = "web", namespace = "shop" }}
    spec       = {{ ports = [{{ port = "80", targetPort = "8080" }}] }}
  }}
  {extra}
}}"#
    )
}

#[test]
fn scalars_are_converted_as_the_provider_converts_them() {
    let analysis = check(
        r#"
resource "kubernetes_manifest" "a" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "a", namespace = "shop" }
    immutable  = "true"
    data       = { small = 1.5, on = true, large = 123456789012 }
  }
}"#,
    );
    let object = &analysis.objects[0].prepared.object;
    assert_eq!(
        object.get("data").unwrap().to_string(),
        r#"{"large":"1.23456789e+11","on":"true","small":"1.5"}"#
    );
    assert_eq!(object.get("immutable").unwrap().to_string(), "true");
    let ports =
        check(&service("")).objects[0].prepared.object.at_dotted("spec.ports").unwrap().to_string();
    assert_eq!(ports, r#"[{"port":80,"targetPort":8080}]"#);
}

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
fn a_wait_that_cannot_match_offers_the_path_that_does() {
    for (written, meant) in [
        ("status.loadbalancer.ingress[0].ip", "status.loadBalancer.ingress[0].ip"),
        ("status.loadBalancer.ingress.ip", "status.loadBalancer.ingress[0].ip"),
        ("status.loadBalancer.ingress.0.ip", "status.loadBalancer.ingress[0].ip"),
        ("metadata.annotations.ready", r#"metadata.annotations["ready"]"#),
        ("metadata.annotations.example.com/ready", r#"metadata.annotations["example.com/ready"]"#),
        (r#"spec[\"clusterIP\"]"#, "spec.clusterIP"),
    ] {
        let wait = |path: &str, mark| {
            service(&format!("wait {{\n fields = {{ \"{path}\" = \"*\" }} {mark}\n}}"))
        };
        let analysis = check(&wait(written, "# expect: wait-field"));
        assert_eq!(
            analysis.findings[0].fixes[0].title,
            format!("Change to `{meant}`"),
            "{written}"
        );
        check(&wait(&meant.replace('"', "\\\""), ""));
    }
}

#[test]
fn other_waits_that_are_never_met() {
    check(&service("wait {\n rollout = true # expect: wait-field\n}"));
    check(&service(
        "wait {\n fields = { \"status.loadBalancer\" = \"*\" } # expect: wait-field\n}",
    ));
    check(&service("wait {\n fields = { \"spec.type\" = \"(\" } # expect: wait-field\n}"));
    check(&service(
        "wait {\n fields = { \"spec.type\" = \"*\" }\n rollout = false # expect: wait-field\n}",
    ));
    check(&service(
        "wait {\n condition {\n type = \"Ready\"\n status = true # expect: wait-field\n}\n}",
    ));
    check(&service("timeouts {\n create = \"1d\" # expect: invalid-value\n update = \"1h30m\"\n}"));
}

#[test]
fn a_wait_for_a_value_or_condition_that_the_kind_never_has() {
    let waiting = |api_version: &str, kind: &str, wait: &str| {
        format!(
            "resource \"kubernetes_manifest\" \"a\" {{\n manifest = merge({{ apiVersion = \"{api_version}\" }}, var.rest, \
             {{ apiVersion = \"{api_version}\", kind = \"{kind}\" }})\n wait {{\n {wait}\n }}\n}}\nvariable \"rest\" {{}}"
        )
    };
    let condition = |name: &str, mark: &str| {
        format!("condition {{\n type = \"{name}\" {mark}\n status = \"True\"\n }}")
    };
    check(&waiting("apps/v1", "Deployment", &condition("Ready", "# expect: wait-field")));
    check(&waiting("apps/v1", "Deployment", &condition("Available", "")));
    check(&waiting("batch/v1", "Job", &condition("Completed", "# expect: wait-field")));
    check(&waiting("v1", "Pod", &condition("example.com/gate", "")));
    check(&waiting("v1", "Pod", r#"fields = { "status.phase" = "running" } # expect: wait-field"#));
    check(&waiting("v1", "Pod", r#"fields = { "status.phase" = "^(Running|Succeeded)$" }"#));
}

#[test]
fn kubectl_waits_by_its_own_path_syntax() {
    let waiting = |key: &str, mark: &str| {
        format!(
            "resource \"kubectl_manifest\" \"a\" {{\n \
             yaml_body = \"{{apiVersion: v1, kind: Service, metadata: {{name: a}}, spec: {{ports: [{{port: 80}}]}}}}\"\n \
             wait_for {{\n field {{\n key = \"{key}\" {mark}\n value = \"a\"\n }}\n }}\n}}"
        )
    };
    let meant = "status.loadBalancer.ingress.[0].ip";
    check(&waiting(meant, ""));
    for written in [
        "status.loadBalancer.ingress[0].ip",
        "status.loadbalancer.ingress.[0].ip",
        "status.loadBalancer.ingress.ip",
    ] {
        let analysis = check(&waiting(written, "# expect: wait-field"));
        assert_eq!(analysis.findings[0].fixes[0].title, format!("Change to \"{meant}\""));
    }
}

#[test]
fn parts_of_one_object_need_a_manager_each() {
    let part = |name: &str, mark: &str, manager: &str| {
        format!(
            "resource \"kubernetes_{name}\" \"a\" {{\n api_version = \"v1\"\n kind = \"Namespace\"\n \
             metadata {{ name = \"shop\" }}\n {name} = {{ a = \"b\" }} {mark}\n {manager}\n}}\n"
        )
    };
    check(&(part("annotations", "", "") + &part("labels", "# expect: perpetual-diff", "")));
    check(&(part("annotations", "", "") + &part("labels", "", "field_manager = \"labels\"")));
}

#[test]
fn reading_a_key_that_nothing_promises() {
    let output = |read: &str| format!("\noutput \"a\" {{\n value = {read}\n}}");
    let read = r#"kubernetes_manifest.web.object.metadata.annotations["ready"]"#;
    check(&(service("") + &output(&format!("{read} # expect: unawaited"))));
    let quiet = [
        service("") + &output(&format!("try({read}, null)")),
        service("") + &output("kubernetes_manifest.web.object.spec.clusterIP"),
        service("wait {\n fields = { \"metadata.annotations[\\\"ready\\\"]\" = \"*\" }\n}")
            + &output(read),
    ];
    for text in quiet {
        assert_eq!(listing(&check(&text)), [""; 0]);
    }
}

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
resource "helm_release" "operator" {{}}
#- live
"#,
            marks[0], marks[1]
        )
    };
    check(&objects(["", ""]));
    check(
        &(objects(["# expect: unknown-kind", "# expect: namespace"])
            + "\n#- state\nhelm_release.operator: {}"),
    );
}

#[test]
fn documents_keep_their_lines_through_the_data_sources() {
    let analysis = check(
        r#"
data "kubectl_path_documents" "all" {
  pattern = "${path.module}/objects/*.yaml"
  vars    = { version = "policy/v1beta1" }
}
resource "kubectl_manifest" "each" {
  for_each  = data.kubectl_path_documents.all.manifests
  yaml_body = each.value
}
resource "kubectl_manifest" "both" {
  yaml_body = <<-YAML
    {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: b}} # expect: invalid-value
  YAML
}
#- objects/two.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
---
apiVersion: ${version} # expect: removed-api
kind: PodDisruptionBudget
metadata: {name: web}
"#,
    );
    let addresses: Vec<_> =
        analysis.objects.iter().map(|object| object.address().to_string()).collect();
    assert!(addresses.contains(
        &r#"kubectl_manifest.each["/api/v1/namespaces/shop/serviceaccounts/web"]"#.to_owned()
    ));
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
        &format!("{containers}\ntolerations = [{{ key = \"a\", operator = \"Exists\" }}] {mark}"),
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
fn a_client_side_apply_has_no_room_for_a_large_object() {
    let large = |argument: &str, mark: &str| {
        format!(
            "resource \"kubectl_manifest\" \"a\" {{ {mark}\n {argument}\n \
             yaml_body = \"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}\"\n}}",
            "x".repeat(300_000)
        )
    };
    check(&large("", "# expect: invalid-value"));
    check(&large("server_side_apply = true", ""));
}

#[test]
fn what_kubectl_cannot_apply_is_one_finding() {
    for (object, code) in [
        ("kind: ConfigMap, metadata: {generateName: a}", "missing-field"),
        ("kind: List, items: []", "unknown-kind"),
    ] {
        check(&format!(
            "resource \"kubectl_manifest\" \"a\" {{\n yaml_body = \"{{apiVersion: v1, {object}}}\" # expect: {code}\n}}"
        ));
    }
}
