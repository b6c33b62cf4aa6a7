//! Data sources whose values in the state are out of date, or that are read only during apply.

use crate::scenario::{Scenario, claim, config_map};

/// A data source, and a claim that takes its class from it. `source` is an expression for the
/// ConfigMap's name.
fn reader(name: &str, source: &str, extra_lines: &str) -> String {
    let data = format!(
        r#"
data "kubernetes_config_map_v1" "{name}" {{
  metadata {{
    name      = {source}
    namespace = "NAMESPACE"
  }}
  {extra_lines}
}}"#
    );
    data + &claim(name, &format!("data.kubernetes_config_map_v1.{name}.data.class"), "")
}

fn call(name: &str, arguments: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"./{name}\"\n  {arguments}\n}}\n")
}

#[test]
fn a_kubernetes_data_source_is_read_again() {
    let Some(scenario) = Scenario::new() else { return };
    for name in ["changed", "relabelled"] {
        scenario.kubectl(&["create", "configmap", name, "--from-literal=class=standard"]);
    }
    scenario.kubectl(&["create", "secret", "generic", "changed", "--from-literal=class=standard"]);
    let any_kind = r#"
data "kubernetes_resource" "any" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "changed"
    namespace = "NAMESPACE"
  }
}"#;
    let text = [
        reader("changed", r#""changed""#, ""),
        reader("relabelled", r#""relabelled""#, ""),
        reader("secret", r#""changed""#, "").replace("config_map", "secret"),
        any_kind.to_owned() + &claim("any", "data.kubernetes_resource.any.object.data.class", ""),
    ];
    scenario.write("main.tf", &text.concat());
    scenario.apply_in_sync();

    scenario.kubectl(&[
        "patch",
        "configmap",
        "changed",
        "--patch",
        r#"{"data": {"class": "ssd"}}"#,
    ]);
    scenario.kubectl(&[
        "patch",
        "secret",
        "changed",
        "--patch",
        r#"{"stringData": {"class": "hidden-class"}}"#,
    ]);
    scenario.kubectl(&["label", "configmap", "relabelled", "team=shop"]);
    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "changed secret any");
    report.assert_skipped("");
    let shown = report.json.to_string() + &scenario.project.kubetf(&["diff"]).ok();
    assert!(!shown.contains("hidden-class"), "{shown}");
    scenario.check(&["--offline"]).assert_skipped("changed relabelled secret any");
}

#[test]
fn a_data_source_waits_for_the_changes_that_it_depends_on() {
    let Some(scenario) = Scenario::new() else { return };
    scenario.kubectl(&["create", "configmap", "stable", "--from-literal=class=standard"]);
    let stable = r#""stable""#;
    let text = [
        "variable \"release\" { default = \"1\" }\n".to_owned(),
        config_map("edited", r#"{ class = "standard", release = var.release }"#, ""),
        config_map("steady", "{}", ""),
        "locals { edited = kubernetes_config_map_v1.edited.metadata[0].name }\n".to_owned(),
        reader("explicit", stable, "depends_on = [kubernetes_config_map_v1.edited]"),
        reader("implicit", "kubernetes_config_map_v1.edited.metadata[0].name", ""),
        reader("prefixed", "resource.kubernetes_config_map_v1.edited.metadata[0].name", ""),
        reader("through_local", r#"replace(local.edited, "edited", "stable")"#, ""),
        reader("after_steady", stable, "depends_on = [kubernetes_config_map_v1.steady]"),
        call("base", "release = var.release"),
        call("middle", "depends_on = [module.base]"),
        call("top", "depends_on = [module.middle]"),
        call("shrinking", r#"count = var.release == "1" ? 1 : 0"#),
        reader("after_shrinking", stable, "depends_on = [module.shrinking]"),
        call("fed", "name = local.edited"),
        reader("after_fed", stable, "depends_on = [module.fed]"),
    ];
    scenario.write("main.tf", &text.concat());
    let base = "variable \"release\" {}\n".to_owned()
        + &config_map("base", "{ release = var.release }", "");
    scenario.write("base/main.tf", &base);
    scenario.write("middle/main.tf", &config_map("middle", "{}", ""));
    scenario.write("shrinking/main.tf", &config_map("shrinking", "{}", ""));
    scenario.write("top/main.tf", &reader("in_module", stable, ""));
    scenario.write(
        "fed/main.tf",
        &("variable \"name\" {}\n".to_owned() + &config_map("fed", "{ a = var.name }", "")),
    );
    scenario.apply_in_sync();

    scenario.write("terraform.tfvars", r#"release = "2""#);
    let report = scenario.check_against_plan();
    report.assert_found("data-loss", "explicit implicit prefixed in_module");
    report.assert_skipped("after_fed after_shrinking");
}

#[test]
fn an_object_that_reads_another_providers_data_source_is_not_in_sync() {
    let Some(scenario) = Scenario::new() else { return };
    let platform = |class: &str| {
        let outputs = format!(r#"{{"class": {{"value": "{class}", "type": "string"}}}}"#);
        scenario.write(
            "platform.json",
            &format!(r#"{{"version": 4, "serial": 1, "outputs": {outputs}}}"#),
        );
    };
    let text = [
        r#"data "terraform_remote_state" "platform" {
  backend = "local"
  config  = { path = "platform.json" }
}
locals { class = data.terraform_remote_state.platform.outputs.class }
resource "random_id" "kept" {
  byte_length = 2
  keepers     = { class = local.class }
}"#
        .to_owned(),
        claim("direct", "local.class", ""),
        claim("kept", r#""c${random_id.kept.hex}""#, ""),
        config_map("copy", "{ class = local.class }", ""),
        config_map("unrelated", "{ of = kubernetes_config_map_v1.copy.metadata[0].name }", ""),
    ];
    scenario.write("main.tf", &text.concat());
    platform("standard");
    scenario.project.init_and_apply();

    platform("ssd");
    let report = scenario.check_against_plan();
    report.assert_skipped("direct kept copy");
    assert_eq!(
        report.json.to_string().matches("deletes the data on its volume").count(),
        2,
        "{:#}",
        report.json
    );
}
