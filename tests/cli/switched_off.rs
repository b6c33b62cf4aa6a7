//! Code that the variables switch off.

use kubetf_testkit::{ControlPlane, Project, config_map, shelf, shelf_crd};
use serde_json::json;

use crate::{TYPO, errors_and_warnings};

const VARIABLES: &str = r#"
variable "enabled" { default = false }
variable "public" { default = true }
variable "tls" { default = true }
variable "mode" { default = "" }
variable "ports" { default = [] }
variable "options" { default = {} }
"#;

/// Asserts that the errors and warnings are on exactly the lines with `# here`.
#[track_caller]
fn assert_marked(text: &str) {
    let project = Project::with(&[("main.tf", text), ("variables.tf", VARIABLES)]);
    let check = project.check(&["--offline"]);
    let mut found: Vec<_> = check
        .errors_and_warnings()
        .iter()
        .map(|finding| finding["line"].as_u64().unwrap())
        .collect();
    found.sort();
    let marked = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with("# here"));
    assert_eq!(found, Vec::from_iter(marked.map(|(number, _)| number)), "{}", check.stdout);
}

#[test]
fn every_branch_that_some_variables_reach_is_checked() {
    assert_marked(
        r#"
resource "kubernetes_service_v1" "web" {
  count = var.enabled ? 1 : 0
  metadata { name = "web" }
  spec {
    type = var.public ? "LoadBalancer" : "ClusterIp" # here
    session_affinity = var.mode == "sticky" ? "ClientIp" : "None" # here
    external_traffic_policy = var.enabled ? "Local" : "this is never reached"
    dynamic "port" {
      for_each = var.ports
      content {
        prot = port.value # here
        port = 80
      }
    }
  }
}

locals {
  options = merge({ enabled = false, internal = true }, var.options)
}

resource "kubernetes_manifest" "api" {
  count = local.options["enabled"] ? 1 : 0
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "api", namespace = "shop" }
    spec = merge(
      { ports = [for port in var.ports : { port = port, protocl = "TCP" }] }, # here
      var.public && !var.tls ? { typ = "NodePort" } : {}, # here
      local.options["internal"] ? {} : { externalIP = "10.0.0.1" }, # here
    )
  }
}
"#,
    );
}

#[test]
fn what_depends_on_a_mix_of_variables_or_on_the_release_is_no_fault() {
    assert_marked(
        r#"
resource "kubectl_manifest" "workload" {
  count = var.enabled ? 1 : 0
  yaml_body = yamlencode({
    apiVersion = "apps/v1"
    kind       = var.public ? "Deployment" : "StatefulSet"
    metadata   = { name = var.mode }
    spec = merge(var.tls ? {} : { serviceName = "web" }, {
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [{ name = "web", image = var.enabled ? "web" : "" }] }
      }
    })
  })
}

resource "kubectl_manifest" "budget" {
  count = var.mode == "old" ? 1 : 0
  yaml_body = yamlencode({
    apiVersion = "policy/v1beta1"
    kind       = "PodDisruptionBudget"
    metadata   = { name = "web" }
    spec       = { minAvailable = 1 }
  })
}

resource "kubernetes_config_map_v1" "ignored" {
  count = 0
  metadata { name = "ignored" }
  imutable = true # kubetf:ignore unknown-field
}
"#,
    );
}

#[test]
fn a_module_that_is_off_is_checked_and_counted_with_the_modules_that_it_calls() {
    let project = Project::with(&[
        ("main.tf", "module \"outer\" {\n  source = \"./outer\"\n  count  = 0\n}\n"),
        ("outer/main.tf", "module \"inner\" {\n  source = \"../inner\"\n}\n"),
        ("inner/main.tf", &(config_map("a", TYPO) + &shelf("b", "width = 1"))),
    ]);
    let check = project.check(&["--offline"]);
    assert_eq!(errors_and_warnings(&check), ["inner/main.tf:6 unknown-field"]);
    let report = check.json();
    assert_eq!(report["findings"][0]["address"], "module.outer.module.inner.kubernetes_manifest.a");
    assert_eq!(
        report["blocks"],
        json!({ "checked": 1, "partlyChecked": 1, "skipped": 0, "switchedOff": 2 })
    );

    project.kubetf(&["check", "--offline", "--write-baseline", "baseline.json"]).ok();
    project.kubetf(&["check", "--offline", "--baseline", "baseline.json"]).ok();
}

#[test]
fn the_report_quotes_no_value_from_a_secret_that_is_off() {
    let secret = r#"
resource "kubernetes_manifest" "login" {
  count = 0
  manifest = { apiVersion = "v1", kind = "Secret", metadata = local.metadata, stringDat = { a = "hunter2" } }
}
locals { metadata = { name = "login", namespace = "shop" } }
"#;
    let call = "module \"login\" {\n  source = \"./login\"\n  count  = 0\n}\n";
    let project = Project::with(&[("main.tf", call), ("login/main.tf", secret)]);
    let text = project.kubetf(&["check", "--offline"]).stdout;
    assert!(text.contains("`stringDat`") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_bound_cluster_gives_the_schema_of_a_block_that_is_off() {
    let Some(plane) = ControlPlane::private() else { return };
    let project = Project::on(&plane);
    let off = shelf("a", "widht = 1").replace("  manifest = {", "  count = 0\n  manifest = {");
    project.write("main.tf", off + &config_map("beside-a-shelf", ""));
    // A hidden folder is not searched for CRDs.
    project.write(".crds/shelf.yaml", shelf_crd().replace(", \"additionalProperties\": false", ""));
    project.kubectl(&["apply", "-f", ".crds/shelf.yaml"]).ok();
    project.kubectl(&["wait", "--for=condition=Established", "-f", ".crds/shelf.yaml"]).ok();
    assert_eq!(errors_and_warnings(&project.check(&[])), ["main.tf:8 unknown-field"]);
}
