//! Changes that reach an object through `replace_triggered_by`, or through a value that is known
//! only after apply.

use kubetf_testkit::{Editor, LspClient, eventually};
use serde_json::json;

use crate::scenario::{Scenario, claim, config_map};

const STANDARD: &str = r#""standard""#;

fn triggered(name: &str, trigger: &str) -> String {
    claim(name, STANDARD, &format!("lifecycle {{ replace_triggered_by = [{trigger}] }}"))
}

#[test]
fn a_change_is_followed_through_logical_resources() {
    let Some(scenario) = Scenario::new() else { return };
    let resources = r#"
variable "release" { default = "1" }
resource "terraform_data" "release" { input = var.release }
resource "null_resource" "release" { triggers = { release = var.release } }
resource "random_id" "keeper" {
  byte_length = 2
  keepers     = { release = var.release, unset = null }
}
resource "random_id" "chain" {
  byte_length = 2
  lifecycle { replace_triggered_by = [terraform_data.release] }
}
resource "random_pet" "second" { keepers = { first = random_id.chain.hex } }
resource "random_string" "default" {
  length  = 4
  special = false
  upper   = false
  numeric = var.release == "1" ? false : null
}
resource "random_id" "ignoring" {
  byte_length = 2
  keepers     = { release = var.release }
  lifecycle { ignore_changes = [keepers] }
}
resource "random_id" "steady" { byte_length = 2 }
"#;
    let claims = [
        claim("named", STANDARD, "").replace(
            r#""named"
"#,
            r#""named-${random_id.keeper.hex}"
"#,
        ),
        claim("chain", r#""c${random_id.chain.hex}""#, ""),
        claim("second", "lower(random_pet.second.id)", ""),
        claim("default", "random_string.default.result", ""),
        claim("output", r#""c${terraform_data.release.output}""#, ""),
        triggered("by_null", "null_resource.release"),
        triggered("by_result", "random_id.keeper.hex"),
        claim("ignoring", r#""c${random_id.ignoring.hex}""#, ""),
        claim("steady", r#""c${random_id.steady.hex}""#, ""),
        claim("same_id", r#""c${terraform_data.release.id}""#, ""),
        claim(
            "ignored",
            r#""c${random_id.chain.hex}""#,
            "lifecycle { ignore_changes = [spec[0].storage_class_name] }",
        ),
        triggered("by_length", "random_id.keeper.byte_length"),
    ];
    scenario.write("main.tf", &(resources.to_owned() + &claims.concat()));
    scenario.write("late.tf", &claim("by_new", STANDARD, ""));
    scenario.apply_in_sync();

    scenario.write(
        "late.tf",
        &(triggered("by_new", "terraform_data.late") + r#"resource "terraform_data" "late" {}"#),
    );
    scenario.write("terraform.tfvars", r#"release = "2""#);
    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "named chain second default output by_null by_result");
    report.assert_skipped("");
    assert_eq!(scenario.project.check(&[]).status, Some(1));
    scenario
        .check(&["--offline"])
        .assert_found("data-loss", "named chain second default output by_null by_result");
}

#[test]
fn a_logical_resource_keeps_its_value_only_if_it_is_moved() {
    let Some(scenario) = Scenario::new() else { return };
    let text = |suffix: &str| {
        let pair = |name: &str| {
            format!("resource \"random_id\" \"{name}{suffix}\" {{ byte_length = 2 }}")
                + &claim(name, &format!("\"c${{random_id.{name}{suffix}.hex}}\""), "")
        };
        pair("moved") + &pair("renamed")
    };
    scenario.write("main.tf", &text(""));
    scenario.apply_in_sync();

    scenario.write(
        "main.tf",
        &(text("_2") + "moved {\n  from = random_id.moved\n  to = random_id.moved_2\n}\n"),
    );
    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "renamed");
    report.assert_skipped("");
}

#[test]
fn an_edit_or_drift_in_a_kubernetes_object_fires_its_triggers() {
    let Some(scenario) = Scenario::new() else { return };
    let text = [
        "variable \"release\" { default = \"1\" }\n".to_owned(),
        config_map("edited", "{ release = var.release }", ""),
        config_map("drifted", r#"{ level = "info" }"#, ""),
        config_map("deleted", "{}", ""),
        config_map("steady", "{}", ""),
        config_map(
            "follower",
            "{}",
            "lifecycle { replace_triggered_by = [kubernetes_config_map_v1.drifted] }",
        ),
        claim("setting", STANDARD, "").replace("= false", r#"= var.release != "1""#),
        r#"resource "kubectl_manifest" "commented" {
  yaml_body = <<-YAML
    # Release ${var.release}
    {apiVersion: v1, kind: ConfigMap, metadata: {name: commented, namespace: NAMESPACE}}
  YAML
}"#
        .to_owned(),
        triggered("by_edit", "kubernetes_config_map_v1.edited"),
        triggered("by_data", r#"kubernetes_config_map_v1.edited.data["release"]"#),
        triggered("by_drift", "kubernetes_config_map_v1.drifted"),
        triggered("by_follower", "kubernetes_config_map_v1.follower.id"),
        triggered("by_setting", "kubernetes_persistent_volume_claim_v1.setting"),
        triggered("by_comment", "kubectl_manifest.commented"),
        triggered("by_drifted_data", "kubernetes_config_map_v1.drifted.data"),
        triggered("by_version", "kubernetes_config_map_v1.edited.metadata[0].resource_version"),
        triggered("by_deleted", "kubernetes_config_map_v1.deleted"),
        triggered("by_steady", "kubernetes_config_map_v1.steady"),
    ];
    scenario.write("main.tf", &text.concat());
    scenario.apply_in_sync();

    scenario.write("terraform.tfvars", r#"release = "2""#);
    scenario.kubectl(&[
        "patch",
        "configmap",
        "drifted",
        "--patch",
        r#"{"data": {"level": "debug"}}"#,
    ]);
    scenario.kubectl(&["delete", "configmap", "deleted"]);
    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "by_edit by_data by_drift by_follower by_setting by_comment");
    report.assert_skipped("by_drifted_data");
}

#[test]
fn a_value_that_is_new_on_each_run_or_unknown_is_never_in_sync() {
    let Some(mut scenario) = Scenario::new() else { return };
    let text = [
        "variable \"class\" {}\n".to_owned(),
        config_map("stamp", "{ at = timestamp() }", ""),
        config_map("hash", r#"{ hash = bcrypt("a", 4) }"#, ""),
        config_map("planned", "{ at = plantimestamp() }", ""),
        config_map(
            "ignored",
            "{ at = timestamp() }",
            r#"lifecycle { ignore_changes = [data["at"]] }"#,
        ),
        config_map("generated", "{}", "")
            .replace(r#"name      = "generated""#, r#"generate_name = "generated-""#),
        r#"resource "kubernetes_manifest" "manifest" {
  manifest = {
    apiVersion = "v1", kind = "ConfigMap", data = { id = uuid() }
    metadata   = { name = "manifest", namespace = "NAMESPACE" }
  }
}
resource "kubectl_manifest" "yaml" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: yaml, namespace: NAMESPACE}
    data:
      id: "${uuid()}"
  YAML
}"#
        .to_owned(),
        r#"
resource "kubernetes_manifest" "renamed" {
  manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "NAMESPACE-${uuid()}" } }
}"#
        .to_owned(),
        claim("random", r#""c${uuid()}""#, ""),
        claim("unknown", "var.class", ""),
        claim("counted", STANDARD, "count = length(var.class) > 0 ? 1 : 0"),
    ];
    scenario.write("main.tf", &text.concat());
    scenario.init();
    scenario.project.terraform(&["apply", "-auto-approve", "-var=class=standard"]).ok();
    scenario.plan_flags.push("-var=class=ssd");

    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "random renamed");
    report.assert_found("pending-change", "stamp hash manifest yaml");
    report.assert_skipped("planned unknown counted[0]");
    let text = scenario.project.kubetf(&["check"]).stdout;
    assert!(
        text.contains("cannot tell whether apply replaces it, and deletes the data on its volume"),
        "{text}"
    );
    assert!(text.contains("2 objects checked only in part; 1 object skipped"), "{text}");

    let mut editor = LspClient::start(&scenario.project, Editor::VsCode, json!({}));
    editor.open("main.tf");
    let uri = editor.uri("main.tf");
    let in_sync = eventually("the objects are compared", || {
        let listing = editor.request("kubetf/objects", json!({ "uri": uri }));
        let objects =
            listing["objects"].as_array()?.iter().filter(|object| object["state"] == "in-sync");
        let addresses: Vec<_> = objects.map(|object| object["address"].clone()).collect();
        let is_compared = addresses.contains(&json!("kubernetes_config_map_v1.generated"));
        if is_compared { Some(addresses) } else { None }
    });
    assert_eq!(in_sync, ["kubernetes_config_map_v1.ignored", "kubernetes_config_map_v1.generated"]);
    let lenses = editor
        .request("textDocument/codeLens", json!({ "textDocument": { "uri": uri } }))
        .to_string();
    assert_eq!(lenses.matches("in sync").count(), 2, "{lenses}");
    assert!(
        lenses.contains("to be replaced") && lenses.contains("not compared in full"),
        "{lenses}"
    );
}

#[test]
fn server_assigned_values_are_unknown_once_their_object_is_recreated() {
    let Some(scenario) = Scenario::new() else { return };
    let uid = |name: &str| format!("kubernetes_config_map_v1.{name}.metadata[0].uid");
    let reader = |name: &str, value: &str| config_map(name, &format!("{{ read = {value} }}"), "");
    let text = [
        r#"resource "kubectl_manifest" "yaml" {
  yaml_body = "{apiVersion: v1, kind: ConfigMap, metadata: {name: yaml, namespace: NAMESPACE}}"
}"#
        .to_owned(),
        config_map("deleted", "{}", ""),
        config_map("hand", "{}", ""),
        config_map("steady", "{}", ""),
        claim("drifted", STANDARD, ""),
        claim("of_deleted", &uid("deleted"), ""),
        claim("of_name", "kubernetes_config_map_v1.deleted.metadata[0].name", ""),
        claim("of_steady", &uid("steady"), ""),
        reader("of_id", "kubernetes_config_map_v1.deleted.id"),
        reader("of_yaml", "kubectl_manifest.yaml.uid"),
        reader("of_drifted", "kubernetes_persistent_volume_claim_v1.drifted.metadata[0].uid"),
        reader("of_reader", "kubernetes_persistent_volume_claim_v1.of_deleted.metadata[0].uid"),
        reader("of_hand", &uid("hand")),
        config_map("touched", "{}", ""),
        reader("of_version", "kubernetes_config_map_v1.touched.metadata[0].resource_version"),
        r#"resource "kubernetes_service_v1" "balanced" {
  wait_for_load_balancer = false
  metadata {
    name      = "balanced"
    namespace = "NAMESPACE"
  }
  spec {
    type = "LoadBalancer"
    port { port = 80 }
  }
}"#
        .to_owned(),
        reader(
            "of_status",
            "length(kubernetes_service_v1.balanced.status[0].load_balancer[0].ingress)",
        ),
    ];
    scenario.write("main.tf", &text.concat());
    scenario.apply_in_sync();

    scenario.kubectl(&["delete", "configmap", "deleted", "hand", "yaml"]);
    scenario.kubectl(&["create", "configmap", "hand"]);
    scenario.kubectl(&["annotate", "configmap", "touched", "kubernetes.io/description=touched"]);
    let status = r#"{"status": {"loadBalancer": {"ingress": [{"hostname": "balancer.test"}]}}}"#;
    scenario.kubectl(&["patch", "service", "balanced", "--subresource=status", "--patch", status]);
    scenario.kubectl(&[
        "patch",
        "pvc",
        "drifted",
        "--patch",
        r#"{"metadata": {"finalizers": null}}"#,
    ]);
    scenario.kubectl(&["delete", "pvc", "drifted"]);
    crate::first_apply::create_claim_of_class(&scenario, "drifted", "ssd");
    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "drifted of_deleted");
    report.assert_found("pending-change", "of_id of_yaml of_drifted of_reader");
    report.assert_skipped("of_hand of_version of_status");
}
