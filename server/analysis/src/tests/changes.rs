use crate::fixture::{Fixture, check, listing};

const POD: &str = "selector: {matchLabels: {app: web}}, \
                   template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}";

/// Applied with two replicas, then scaled to five.
fn scaled(replicas: &str, extra: &str, has_state: bool) -> String {
    let head = "apiVersion: apps/v1, kind: Deployment";
    let state = format!(
        "\n#- state\nkubernetes_manifest.web:\n  manifest: {{{head}, metadata: {{name: web, namespace: shop}}, spec: {{replicas: 2, {POD}}}}}"
    );
    format!(
        r#"resource "kubernetes_manifest" "web" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "web", namespace = "shop" }}
    spec = {{
      {replicas}
      selector = {{ matchLabels = {{ app = "web" }} }}
      template = {{ metadata = {{ labels = {{ app = "web" }} }}, spec = {{ containers = [{{ name = "web", image = "web" }}] }} }}
    }}
  }}
  {extra}
}}
#- live
{{{head}, spec: {{replicas: 5, revisionHistoryLimit: 10, {POD}}},
  metadata: {{name: web, namespace: shop, managedFields: [
    {{manager: Terraform, operation: Apply, fieldsV1: {{"f:spec": {{"f:selector": {{}}}}}}}},
    {{manager: autoscaler, operation: Update, subresource: scale, fieldsV1: {{"f:spec": {{"f:replicas": {{}}}}}}}}]}}}}{}"#,
        if has_state { &state } else { "" }
    )
}

#[test]
fn a_conflict_names_the_manager_and_the_live_value_and_has_four_fixes() {
    for has_state in [true, false] {
        let analysis = check(&scaled("replicas = 2 # expect: ssa-conflict", "", has_state));
        let conflict = &analysis.findings[0];
        assert!(
            conflict.message.contains("is 5 in the cluster, set by autoscaler"),
            "{}",
            conflict.message
        );
        assert_eq!(conflict.fixes.len(), 4);
    }
}

#[test]
fn what_ends_a_conflict_and_what_does_not() {
    check(&scaled("replicas = 5 # expect: pending-change", "", true));
    check(&scaled("", "", true));
    check(&scaled("replicas = 2", r#"computed_fields = ["spec.replicas"]"#, true));
    check(&scaled(
        "replicas = 2 # expect: drift",
        "field_manager { force_conflicts = true }",
        true,
    ));
    check(&scaled(
        "replicas = 2 # expect: ssa-conflict",
        r#"computed_fields = ["spec[\"replicas\"]"]"#,
        true,
    ));
    check(&scaled(
        "replicas = 2 # expect: ssa-conflict",
        "lifecycle { ignore_changes = [manifest.spec.replicas] }",
        true,
    ));
}

#[test]
fn an_update_sends_the_live_value_of_what_is_unset() {
    let analysis = check(&scaled("replicas = 5", "", true));
    let request = analysis.objects[0].planned_change.as_ref().unwrap().request.as_ref().unwrap();
    assert_eq!(request.body.at_dotted("spec.revisionHistoryLimit").unwrap().to_string(), "10");
    assert_eq!(request.body.at_dotted("metadata.managedFields"), None);
}

fn config_map(kind: &str, data: &str, live: &str) -> String {
    let head = format!("apiVersion: v1, kind: {kind}");
    format!(
        r#"resource "kubernetes_manifest" "a" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "{kind}"
    metadata   = {{ name = "a", namespace = "shop" }}
    {data}
  }}
  field_manager {{ force_conflicts = true }}
}}
#- live
{{{head}, data: {live}, metadata: {{name: a, namespace: shop, managedFields: [
  {{manager: someone, operation: Update, fieldsV1: {{"f:data": {{"f:a": {{}}, "f:extra": {{}}}}}}}}]}}}}
#- state
kubernetes_manifest.a:
  manifest: {{{head}, metadata: {{name: a, namespace: shop}}, data: {{a: b2xk}}}}"#
    )
}

#[test]
fn a_key_that_another_manager_adds_to_a_map_stays() {
    check(&config_map(
        "ConfigMap",
        r#"data = { a = "b2xk" } # expect: perpetual-diff"#,
        "{a: b2xk, extra: x}",
    ));
    check(&config_map("ConfigMap", r#"data = { a = "b2xk" } # expect: drift"#, "{}"));
}

#[test]
fn no_secret_value_is_shown_or_offered() {
    let analysis =
        check(&config_map("Secret", r#"data = { a = "b2xk" } # expect: drift"#, "{a: bmV3}"));
    let shown = format!(
        "{:?} {:?} {} {:?} {:?}",
        listing(&analysis),
        analysis.findings[0].fixes,
        crate::diff::against_live(&analysis).text,
        crate::diff::live_and_desired_yaml(&analysis.objects[0]),
        crate::render::objects(&analysis, false)
    );
    assert!(!shown.contains("b2xk") && !shown.contains("bmV3"), "{shown}");
    assert!(crate::render::objects(&analysis, true)[0].to_yaml().contains("b2xk"));
}

#[test]
fn kubectl_ignores_what_it_is_told_to_and_what_admission_rewrote() {
    let text = |mark: &str, extra: &str, manager: &str| {
        format!(
            r#"resource "kubectl_manifest" "a" {{
  yaml_body = "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: old}}}}" {mark}
  {extra}
}}
#- live
{{apiVersion: v1, kind: ConfigMap, data: {{a: new, extra: x}}, metadata: {{name: a, namespace: default, managedFields: [
  {{manager: {manager}, operation: Update, fieldsV1: {{"f:data": {{"f:a": {{}}}}}}}}]}}}}
#- state
kubectl_manifest.a:
  {{api_version: v1, kind: ConfigMap, name: a, yaml_body: "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: old}}}}"}}"#
        )
    };
    check(&text("# expect: drift", "", "someone"));
    check(&text("", r#"ignore_fields = ["data"]"#, "someone"));
    check(&text("", "lifecycle { ignore_changes = all }", "someone"));
    check(&text("", "", "HashiCorp"));
}

#[test]
fn with_no_state_an_edit_that_took_every_field_is_still_seen() {
    let edited = |manager: &str, mark: &str| {
        check(&format!(
            r#"resource "kubernetes_manifest" "a" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = {{ name = "a", namespace = "shop" }}
    data       = {{ level = "info" }} {mark}
  }}
}}
#- live
{{apiVersion: v1, kind: ConfigMap, data: {{level: debug}}, metadata: {{name: a, namespace: shop, managedFields: [
  {{manager: {manager}, operation: Update, fieldsV1: {{"f:data": {{"f:level": {{}}}}}}}}]}}}}"#
        ));
    };
    edited("kubectl-edit", "# expect: ssa-conflict");
    edited("kubectl-create", "");
}

#[test]
fn with_no_state_force_new_may_replace_what_cannot_change() {
    let retyped = |force_new: bool, mark: &str| {
        check(&format!(
            r#"resource "kubectl_manifest" "a" {{
  force_new = {force_new}
  yaml_body = "{{apiVersion: v1, kind: Secret, metadata: {{name: a, namespace: shop}}, type: example.com/a}}" {mark}
}}
#- live
{{apiVersion: v1, kind: Secret, type: Opaque, metadata: {{name: a, namespace: shop}}}}"#
        ))
    };
    retyped(false, "# expect: immutable-field");
    retyped(true, "");
}

#[test]
fn the_offer_to_replace_a_stateful_set_names_the_claims_that_go_with_it() {
    for (policy, ending) in
        [("Delete", ", and the data in its claims"), ("Retain", "StatefulSet shop/db")]
    {
        let object = |service: &str| {
            format!(
                "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db, namespace: shop}}, spec: {{{POD}, \
                 serviceName: {service}, persistentVolumeClaimRetentionPolicy: {{whenDeleted: {policy}}}, \
                 volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{accessModes: [ReadWriteOnce], \
                 resources: {{requests: {{storage: 1Gi}}}}}}}}]}}}}"
            )
        };
        let (old, new) = (object("old"), object("new"));
        let text = format!(
            "resource \"kubernetes_manifest\" \"db\" {{\n  manifest = yamldecode(\"{new}\")\n}}\n\
             #- live\n{old}\n#- state\nkubernetes_manifest.db: {{manifest: {old}}}"
        );
        let analysis = Fixture::new(&text).analyse();
        let mut titles =
            analysis.findings.iter().flat_map(|finding| &finding.fixes).map(|remedy| &remedy.title);
        let title = titles.find(|title| title.starts_with("Plan a replacement")).unwrap();
        assert!(title.ends_with(ending), "{title}");
    }
}
