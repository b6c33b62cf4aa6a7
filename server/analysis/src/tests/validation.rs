//! Schemas, server rules and dry-run answers, as findings.

use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunResponse};

use crate::checks::verdict::{self, Answer};
use crate::fixture::{check, listing};
use crate::{Analysis, Code};

fn fixes(analysis: &Analysis) -> Vec<String> {
    let remedies = analysis.findings.iter().flat_map(|finding| &finding.fixes);
    remedies
        .map(|remedy| format!("{}{}", remedy.title, if remedy.safe { " (safe)" } else { "" }))
        .collect()
}

fn deployment(spec: &str, container: &str) -> String {
    format!(
        r#"
resource "kubernetes_manifest" "web" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "web", namespace = "default" }}
    spec = {{
      {spec}
      selector = {{ matchLabels = {{ app = "web" }} }}
      template = {{
        metadata = {{ labels = {{ app = "web" }} }}
        spec = {{ containers = [{{
          name = "web"
          {container}
        }}] }}
      }}
    }}
  }}
}}"#
    )
}

#[test]
fn a_misspelt_required_key_is_one_finding() {
    let analysis = check(&deployment("", r#"imagee = "web:1" # expect: unknown-field"#));
    let message =
        "`imagee` is not a field of Container; did you mean `image`? (apply drops it silently)";
    assert_eq!(listing(&analysis), [format!("main.tf:13 unknown-field {message}")]);
    assert_eq!(
        fixes(&analysis),
        ["Change to `image`", "Remove `spec.template.spec.containers[0].imagee`"]
    );
}

#[test]
fn a_misplaced_key_is_shown_its_place() {
    let spec = r#"serviceAccountName = "web" # expect: unknown-field"#;
    let analysis =
        check(&deployment(spec, "image = \"web:1\"\nlimits = { cpu = 1 } # expect: unknown-field"));
    let moves: Vec<_> =
        fixes(&analysis).into_iter().filter(|title| title.starts_with("Move")).collect();
    let places = ["serviceAccountName", "containers[0].resources.limits"];
    assert_eq!(moves, places.map(|place| format!("Move to `spec.template.spec.{place}`")));
}

#[test]
fn only_a_change_of_case_is_safe() {
    let spec = r#"strategy = { type = "Recreated" } # expect: invalid-value"#;
    let analysis = check(&deployment(
        spec,
        "image = \"web:1\"\nimagePullPolicy = \"always\" # expect: invalid-value",
    ));
    assert_eq!(fixes(&analysis), [r#"Change to "Recreate""#, r#"Change to "Always" (safe)"#]);
}

#[test]
fn a_sensitive_value_is_neither_quoted_nor_hinted_at() {
    let container =
        "image = \"web:1\"\nimagePullPolicy = sensitive(\"alwayz\") # expect: invalid-value";
    let analysis = check(&deployment("", container));
    assert!(
        !analysis.findings[0].message.contains("alwayz")
            && !analysis.findings[0].message.contains("did you mean")
    );
    assert!(fixes(&analysis).is_empty());
}

#[test]
fn only_server_side_apply_refuses_a_repeated_variable() {
    let env = r#"env = [{ name = "A", value = "1" }, { name = "A", value = "2" }]"#;
    let manifest = deployment("", &format!("image = \"web:1\"\n{env}"));
    check(&manifest.replace(env, &format!("{env} # expect: invalid-value")));
    let kubectl = manifest
        .replace("kubernetes_manifest", "kubectl_manifest")
        .replace("manifest = {", "yaml_body = yamlencode({");
    check(&kubectl.replace("\n  }\n}", "\n  })\n}"));
}

#[test]
fn an_edit_that_a_live_default_spoils_is_marked() {
    let manifest = deployment(
        r#"strategy = { type = "Recreate" } # expect: invalid-value"#,
        r#"image = "web:1""#,
    );
    let object = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {STRATEGY \
        selector: {matchLabels: {app: web}}, \
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:1'}]}}}}";
    let live = object
        .replace("STRATEGY", "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}},");
    let applied = object.replace("STRATEGY", "");
    let state = format!("kubernetes_manifest.web: {{manifest: {applied}, object: {live}}}");
    let analysis = check(&format!("{manifest}\n#- live\n{live}\n#- state\n{state}"));
    assert!(analysis.findings[0].message.contains("the provider sends the live values"));
}

#[test]
fn a_part_of_an_object_lacks_nothing() {
    check(
        r#"
resource "kubernetes_annotations" "web" {
  api_version = "apps/v1"
  kind        = "Deployment"
  metadata {
    name = "web"
  }
  template_annotations = { note = "a" }
  annotations          = { "a b" = "c" } # expect: invalid-value
}"#,
    );
}

#[test]
fn an_empty_argument_that_the_provider_leaves_out_is_no_fault() {
    check(
        r#"
resource "kubernetes_service_v1" "web" {
  metadata {
    name = "web"
  }
  spec {
    load_balancer_class = ""
    port {
      port         = 80
      app_protocol = ""
    }
  }
}
resource "kubernetes_ingress_v1" "web" {
  metadata {
    name = "web"
  }
  spec {
    ingress_class_name = ""
    default_backend {
      service {
        name = "web"
        port {
          number = 80
        }
      }
    }
  }
}"#,
    );
}

const LOGIN: &str = r#"
resource "kubernetes_manifest" "login" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "login", namespace = "default", labels = { tier = "gold" } }
    data       = { password = base64encode("hunter2hunter2") }
  }
}"#;

fn answer(code: u16, status: serde_json::Value, warnings: &[&str]) -> Answer {
    let outcome = DryRunOutcome::Rejected(code, serde_json::from_value(status).unwrap());
    let warnings = warnings.iter().map(|text| (*text).to_owned()).collect();
    verdict::read(&check(LOGIN).objects[0], &DryRunResponse { outcome, warnings }, None)
}

#[test]
fn a_denial_is_rejected_and_quotes_no_secret() {
    let message = "admission webhook \"a.example.com\" denied the request: hunter2hunter2 is weak";
    let answer =
        answer(400, serde_json::json!({ "message": message }), &["aHVudGVyMmh1bnRlcjI= is old"]);
    let found: Vec<_> = answer
        .obstacle
        .iter()
        .flat_map(|it| &it.findings)
        .chain(&answer.findings)
        .map(|finding| (finding.code, finding.message.rsplit(": ").next()))
        .collect();
    let expected =
        [(Code::Rejected, "(sensitive) is weak"), (Code::ServerWarning, "(sensitive) is old")];
    assert_eq!(found, expected.map(|(code, words)| (code, Some(words))));
}

#[test]
fn a_cause_goes_on_the_member_that_it_quotes_and_rights_are_a_skip() {
    let cause =
        serde_json::json!({ "field": "metadata.labels", "message": "Invalid value: \"gold\": no" });
    let invalid = answer(422, serde_json::json!({ "details": { "causes": [cause, cause] } }), &[]);
    let messages: Vec<_> =
        invalid.obstacle.unwrap().findings.into_iter().map(|finding| finding.message).collect();
    assert_eq!(messages, ["the API server refuses `metadata.labels.tier`: no"]);

    let forbidden = answer(
        403,
        serde_json::json!({ "message": "User \"a\" cannot patch resource \"secrets\"" }),
        &[],
    );
    assert!(
        forbidden.findings.is_empty() && forbidden.obstacle.is_none() && forbidden.skip.is_some()
    );
}

#[test]
fn a_dropped_field_is_left_to_the_dry_run_where_managers_use_two_versions() {
    let emptied = |version: &str, mark: &str| {
        check(&format!(
            r#"resource "kubectl_manifest" "a" {{
  server_side_apply = true
  yaml_body = "{{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {{name: a, namespace: shop, labels: {{a: b}}}}, spec: {{maxReplicas: 4}}}}" {mark}
}}
#- live
{{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {{maxReplicas: 4, scaleTargetRef: {{kind: Deployment, name: a}}}},
  metadata: {{name: a, namespace: shop, managedFields: [
    {{manager: kubectl, operation: Apply, apiVersion: autoscaling/v1, fieldsV1: {{"f:spec": {{"f:scaleTargetRef": {{}}}}}}}},
    {{manager: controller, operation: Update, apiVersion: autoscaling/{version}, fieldsV1: {{"f:status": {{}}}}}}]}}}}
#- state
{{}}"#
        ))
    };
    emptied("v1", "# expect: missing-field");
    emptied("v2", "");
}
