//! Roots with no state file, `import` blocks, and `moved` blocks that the provider refuses.

use crate::scenario::{Scenario, claim, config_map};

fn create_claim(scenario: &Scenario, name: &str) {
    create_claim_of_class(scenario, name, "standard");
}

pub fn create_claim_of_class(scenario: &Scenario, name: &str, class: &str) {
    let manifest = format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}, namespace: \
         {}}}, spec: {{accessModes: [ReadWriteOnce], storageClassName: {class}, resources: \
         {{requests: {{storage: 1Gi}}}}}}}}",
        scenario.namespace
    );
    scenario.plane.apply("someone", &manifest);
}

fn import(name: &str, id: &str) -> String {
    format!(
        "import {{\n  to = kubernetes_persistent_volume_claim_v1.{name}\n  \
         id = \"NAMESPACE/{id}\"\n}}\n"
    )
}

#[test]
fn an_import_that_replaces_a_claim_is_data_loss_with_or_without_a_state() {
    let Some(scenario) = Scenario::new() else { return };
    for name in ["class", "old", "same"] {
        create_claim(&scenario, name);
    }
    let text = [
        import("class", "class") + &claim("class", r#""ssd""#, ""),
        import("renamed", "old") + &claim("renamed", r#""standard""#, ""),
        import("same", "same") + &claim("same", r#""standard""#, ""),
    ];
    scenario.write("main.tf", &text.concat());
    let report = scenario.check(&[]);
    assert!(
        report.json["skipped"].to_string().contains("there is no state file"),
        "{:#}",
        report.json
    );
    report.assert_found("data-loss", "class renamed");

    scenario.init();
    scenario.check_against_plan().assert_found("data-loss", "class renamed");
}

#[test]
fn an_initialised_root_with_no_state_file_has_an_empty_state() {
    let Some(scenario) = Scenario::new() else { return };
    scenario.kubectl(&["create", "configmap", "settings"]);
    scenario.write("main.tf", &config_map("settings", "{}", ""));
    scenario.check(&[]).assert_found("unmanaged-object", "");
    let diff = scenario.project.kubetf(&["diff"]).ok();
    assert!(diff.contains("not compared with the state") && diff.contains("0 in sync"), "{diff}");

    scenario.init();
    scenario.check(&[]).assert_found("unmanaged-object", "settings");
    assert!(
        scenario.project.terraform(&["apply", "-auto-approve"]).stderr.contains("already exists")
    );
    std::fs::remove_file(scenario.project.path("terraform.tfstate")).unwrap();

    scenario.project.terraform(&["workspace", "new", "staging"]).ok();
    scenario.check(&[]).assert_found("unmanaged-object", "settings");
    // A root that has other workspaces and has selected none has an unknown state.
    std::fs::remove_file(scenario.project.path(".terraform/environment")).unwrap();
    scenario.check(&[]).assert_found("unmanaged-object", "");
}

fn moved(name: &str) -> String {
    format!(
        "moved {{\n  from = kubernetes_config_map.{name}\n  \
         to = kubernetes_config_map_v1.{name}\n}}\n"
    )
}

#[test]
fn a_moved_block_across_types_is_an_error_where_the_state_holds_its_source() {
    let Some(scenario) = Scenario::new() else { return };
    let old = config_map("old", "{}", "");
    let new = config_map("new", "{}", "") + &moved("new");
    scenario.write("main.tf", &(old.replace("_v1", "") + &new));
    scenario.project.init_and_apply();
    scenario.check(&[]).assert_found("renamed", "");

    scenario.write("main.tf", &(old + &moved("old") + &new));
    assert_eq!(scenario.project.terraform(&["plan"]).status, Some(1));
    scenario.check(&[]).assert_found("renamed", "old");
}

#[test]
fn a_kubectl_manifest_replaces_what_it_imports_under_another_name() {
    let Some(scenario) = Scenario::new() else { return };
    create_claim(&scenario, "old");
    let text = r#"
import {
  to = kubectl_manifest.data
  id = "v1//PersistentVolumeClaim//old//NAMESPACE"
}
resource "kubectl_manifest" "data" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: new, namespace: NAMESPACE}
    spec: {accessModes: [ReadWriteOnce], storageClassName: standard, resources: {requests: {storage: 1Gi}}}
  YAML
}"#;
    scenario.write("main.tf", text);
    scenario.init();
    assert_eq!(scenario.plan()["kubectl_manifest.data"], "replace");
    scenario.check(&[]).assert_found("data-loss", "data");
}

#[test]
fn an_import_of_an_absent_object_is_an_error() {
    let Some(scenario) = Scenario::new() else { return };
    create_claim(&scenario, "present");
    let untyped = r#"
import {
  to = kubectl_manifest.yaml
  id = "v1//ConfigMap//yaml//NAMESPACE"
}
resource "kubectl_manifest" "yaml" {
  yaml_body = "{apiVersion: v1, kind: ConfigMap, metadata: {name: yaml, namespace: NAMESPACE}}"
}
import {
  to = kubernetes_manifest.manifest
  id = "apiVersion=v1,kind=ConfigMap,name=manifest,namespace=NAMESPACE"
}
resource "kubernetes_manifest" "manifest" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "manifest", namespace = "NAMESPACE" } }
}
"#;
    let typed = [("present", "present"), ("absent", "absent"), ("misspelt", "presnet")];
    let typed = typed.map(|(name, id)| import(name, id) + &claim(name, r#""standard""#, ""));
    scenario.write("main.tf", &(typed.concat() + untyped));
    scenario.init();
    let plan = scenario.project.terraform(&["plan", "-no-color"]);
    assert_eq!(plan.stderr.matches("Error: ").count(), 4, "{}", plan.stderr);
    scenario.check(&[]).assert_found("missing-object", "absent misspelt yaml manifest");
    assert_eq!(scenario.project.check(&[]).status, Some(1));
}
