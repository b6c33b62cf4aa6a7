//! Findings that cross root modules, held against what Terraform then does.

use kubetf_testkit::{CommandOutput, ControlPlane, Project, config_map, wait_until};

fn terraform(project: &Project, root: &str, arguments: &[&str]) -> CommandOutput {
    project.terraform(&[&[&*format!("-chdir={root}")], arguments, &["-no-color"]].concat())
}

fn init(project: &Project, roots: [&str; 2]) {
    for root in roots {
        terraform(project, root, &["init"]).ok();
    }
}

fn apply(project: &Project, root: &str) -> CommandOutput {
    terraform(project, root, &["apply", "-auto-approve"])
}

fn settings(resource: &str, namespace: &str) -> String {
    format!(
        r#"resource "kubernetes_config_map_v1" "{resource}" {{
  metadata {{
    name      = "settings"
    namespace = "{namespace}"
  }}
}}
"#
    )
}

/// Each finding as `ROOT SEVERITY CODE`, with the file of each related note. What apply merely
/// creates or changes is left out.
fn findings(project: &Project, flags: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in project.check(flags).findings() {
        let [root, severity, code] =
            ["root", "severity", "code"].map(|key| finding[key].as_str().unwrap());
        let mut line = format!("{root} {severity} {code}");
        for related in finding["related"].as_array().unwrap() {
            line += &format!(" {}", related["file"].as_str().unwrap());
        }
        if code != "pending-change" {
            lines.push(line);
        }
    }
    lines
}

#[test]
fn the_second_root_to_create_an_object_fails_whatever_its_credentials() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("twice");
    let project = Project::on(plane);
    project.add_context("other", plane);
    let provider = "provider \"kubernetes\" { config_context = \"other\" }\n";
    project.write("a/main.tf", settings("one", &namespace) + provider);
    project.write("b/main.tf", settings("two", &namespace));
    assert_eq!(findings(&project, &[]), ["b error duplicate-object a/main.tf"]);

    init(&project, ["a", "b"]);
    apply(&project, "b").ok();
    assert_eq!(findings(&project, &[]), ["a error duplicate-object b/main.tf"]);
    assert!(apply(&project, "a").stderr.contains("already exists"));
}

#[test]
fn a_root_deletes_what_another_has_imported_unless_it_forgets_it() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("move");
    let project = Project::on(plane);
    let import = format!(
        "import {{\n  to = kubernetes_config_map_v1.new\n  id = \"{namespace}/settings\"\n}}\n"
    );
    project.write("old/main.tf", settings("old", &namespace));
    project.write("new/main.tf", settings("new", &namespace) + &import);
    init(&project, ["old", "new"]);
    apply(&project, "old").ok();

    let removed =
        "removed {\n  from = kubernetes_config_map_v1.old\n  lifecycle { destroy = false }\n}\n";
    assert_eq!(findings(project.write("old/main.tf", removed), &[]), [""; 0]);

    project.write("old/main.tf", "provider \"kubernetes\" {}\n");
    let expected = ["old warning pending-destroy new/main.tf"];
    assert_eq!(findings(&project, &[]), expected);
    apply(&project, "new").ok();
    assert_eq!(findings(&project, &[]), expected);
    apply(&project, "old").ok();
    assert_eq!(plane.get(&namespace, "configmap/settings"), None);
}

#[test]
fn what_another_root_provides_is_a_note_until_that_is_applied() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.write("base/widgets.yaml", include_str!("../cli/samples/widgets.yaml"));
    project.write(
        "base/main.tf",
        r#"resource "kubernetes_manifest" "crd" {
  manifest = yamldecode(file("widgets.yaml"))
}
resource "kubernetes_namespace_v1" "provided" {
  metadata { name = "provided" }
}
resource "kubernetes_secret_v1" "registry" {
  metadata {
    name      = "registry"
    namespace = kubernetes_namespace_v1.provided.id
  }
}"#,
    );
    let account = config_map("web", "imagePullSecrets = [{ name = \"registry\" }]")
        .replace("ConfigMap", "ServiceAccount")
        .replace("default", "provided");
    let widget = config_map("w", "spec = { size = 1 }")
        .replace("\"v1\"", "\"example.com/v1\"")
        .replace("ConfigMap", "Widget");
    project.write("app/main.tf", account + &widget);
    init(&project, ["app", "base"]);

    assert_eq!(
        findings(&project, &["app"]),
        ["app error namespace", "app info dangling-reference", "app error unknown-kind"]
    );
    assert_eq!(
        findings(&project, &[]),
        ["namespace", "dangling-reference", "crd-order"]
            .map(|code| format!("app info {code} base/main.tf"))
    );

    apply(&project, "base").ok();
    wait_until("the server to publish the kind", || findings(&project, &[]).is_empty());
    wait_until("the provider to find the kind", || apply(&project, "app").status == Some(0));
}

#[test]
fn a_charts_objects_count_in_both_directions() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("chart");
    let project = Project::on(plane);
    let release = format!(
        "resource \"helm_release\" \"app\" {{\n  name = \"app\"\n  namespace = \"{namespace}\"\n  \
         chart = \"./chart\"\n  values = [\"enabled: true\"]\n}}\n"
    );
    project.write("helm/main.tf", &release);
    project.write("helm/chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    project.write(
        "helm/chart/templates/settings.yaml",
        "{{- if .Values.enabled }}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n{{- end }}\n",
    );
    project.write("a/main.tf", settings("plain", &namespace));
    init(&project, ["a", "helm"]);
    assert_eq!(findings(&project, &["--trust"]), ["helm error duplicate-object a/main.tf"]);

    apply(&project, "helm").ok();
    assert_eq!(findings(&project, &["--trust"]), ["a error duplicate-object helm/main.tf"]);

    let import = format!(
        "import {{\n  to = kubernetes_config_map_v1.plain\n  id = \"{namespace}/settings\"\n}}\n"
    );
    project.write("a/import.tf", import);
    project.write("helm/main.tf", release.replace("true", "false"));
    assert_eq!(findings(&project, &["--trust"]), ["helm warning pending-destroy a/main.tf"]);
    apply(&project, "helm").ok();
    assert_eq!(plane.get(&namespace, "configmap/settings"), None);
}

#[test]
fn dev_and_prod_on_two_control_planes_share_nothing() {
    let (Some(dev), Some(prod)) = (ControlPlane::shared(), ControlPlane::private()) else { return };
    let namespace = dev.namespace("apart");
    prod.kubectl(&["create", "namespace", &namespace]).ok();
    let project = Project::on(dev);
    project.add_context("dev", dev);
    project.add_context("prod", &prod);
    for root in ["dev", "prod"] {
        project.write(format!("{root}/main.tf"), settings("settings", &namespace));
        let provider = format!("provider \"kubernetes\" {{ config_context = \"{root}\" }}\n");
        project.write(format!("{root}/provider.tf"), provider);
    }
    init(&project, ["dev", "prod"]);
    assert_eq!(findings(&project, &[]), [""; 0]);
    assert_eq!(findings(&project, &["--context", "dev"]), [""; 0]);

    // From here on both follow the current context, and only their states tell them apart.
    for root in ["dev", "prod"] {
        project.write(format!("{root}/provider.tf"), "");
        project.kubectl(&["config", "use-context", root]).ok();
        apply(&project, root).ok();
    }
    assert_eq!(findings(&project, &[]), [""; 0]);
    project.write("dev/main.tf", "provider \"kubernetes\" {}\n");
    assert_eq!(findings(&project, &[]), ["dev info pending-destroy"]);
}
