//! Changes to Helm releases, with the real `helm`.

use kubetf_testkit::{ControlPlane, Project};

use crate::{codes, edit, object};

const RELEASE: &str = r#"resource "helm_release" "shop" {
  name      = "shop"
  namespace = "default"
  chart     = "./shop"
  values = [yamlencode({
    image    = { tag = "1.0.0" }
    database = { login = sensitive("old-login") }
    uploads  = { enabled = true }
  })]
}
"#;

const USER: &str = "{apiVersion: v1, kind: Pod, metadata: {name: backup}, spec: {\
    containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: shop-uploads}}]}}";

/// The control plane's tools include `helm`.
fn shop() -> Option<Project> {
    let project = Project::on(ControlPlane::shared()?);
    project.copy_from("tests/helm/charts").write("main.tf", RELEASE);
    project.write("user.tf", object("backup", USER)).commit();
    Some(project)
}

fn diff(project: &Project) -> String {
    project.kubetf(&["diff", "--base", "HEAD", "--trust"]).ok()
}

fn check(project: &Project) -> Vec<String> {
    codes(&project.check(&["--base", "HEAD", "--trust"]))
}

#[test]
fn a_value_shows_every_object_that_it_reaches() {
    let Some(project) = shop() else { return };
    assert_eq!(diff(&project), "Objects against `HEAD`: 5 unchanged.\n");
    assert_eq!(check(&project), [""; 0]);

    edit(&project, "main.tf", "1.0.0", "1.1.0");
    edit(&project, "main.tf", "old-login", "new-login");
    edit(&project, "main.tf", "true", "false");
    insta::assert_snapshot!(diff(&project));
    assert_eq!(
        check(&project),
        ["data-loss helm_release.shop", "broken-reference kubectl_manifest.backup"]
    );
}

#[test]
fn an_edit_to_a_local_chart_shows_and_needs_a_new_version() {
    let Some(project) = shop() else { return };
    edit(&project, "shop/values.yaml", "logLevel: info", "logLevel: debug");
    let output = diff(&project);
    assert!(output.contains("env[0].value\n-   info\n+   debug"), "{output}");
    assert_eq!(check(&project), ["perpetual-diff helm_release.shop"]);
    edit(&project, "shop/Chart.yaml", "version: ", "version: 1");
    assert_eq!(check(&project), [""; 0]);
}

#[test]
fn a_release_that_is_removed_or_renamed_loses_its_claim() {
    let Some(project) = shop() else { return };
    let expected = ["data-loss helm_release.shop", "broken-reference kubectl_manifest.backup"];
    edit(&project, "main.tf", "= \"shop\"", "= \"store\"");
    assert_eq!(check(&project), expected);
    project.write("main.tf", "");
    std::fs::remove_dir_all(project.path("shop")).unwrap();
    assert_eq!(check(&project), expected);
    assert!(diff(&project).contains("PersistentVolumeClaim default/shop-uploads is deleted, and"));
}

#[test]
fn without_trust_the_values_are_compared_and_the_objects_are_not() {
    let Some(project) = shop() else { return };
    edit(&project, "main.tf", "1.0.0", "1.1.0");
    let output = project.kubetf(&["diff", "--base", "HEAD"]).ok();
    assert!(
        output.contains("+   \"1.1.0\"") && output.contains("its chart are not compared"),
        "{output}"
    );
}
