//! Files that users have stored must stay readable. `samples/` holds each format as it was
//! released.

use kubetf_testkit::{ControlPlane, Project, config_map, wait_until};
use serde_json::json;

use crate::{TYPO, assert_refused, errors_and_warnings};

const STATE_FOLDER: &str = "../home/.local/state/kubetf";

fn misspelt_widget() -> String {
    config_map("a", "spec = { sise = 1 }")
        .replace("\"v1\"", "\"example.com/v1\"")
        .replace("ConfigMap", "Widget")
}

fn for_project(sample: &str, project: &Project) -> String {
    sample.replace("/srv/shop", project.root().to_str().unwrap())
}

#[test]
fn version_1_of_kubetf_toml_and_saved_schemas_is_read() {
    let project = Project::with(&[
        ("kubetf.toml", include_str!("samples/kubetf.v1.toml")),
        ("schemas.json", include_str!("samples/schemas.v1.json")),
        ("env/prod.tfvars", ""),
        ("examples/a/main.tf", "broken {"),
        ("main.tf", &misspelt_widget()),
    ]);
    let output = project.check(&["--env", "prod"]);
    assert_eq!(errors_and_warnings(&output), ["main.tf:1 cluster", "main.tf:6 unknown-field"]);
    assert!(output.stdout.contains("prod-eu"));

    project.write(
        "schemas.json",
        include_str!("samples/schemas.v1.json").replacen("\"version\": 1", "\"version\": 2", 1),
    );
    assert_refused(&project.check(&[]), &["kubetf.toml:3:", "schemas.json", "2"]);
}

#[test]
fn version_1_of_the_baseline_is_written_and_read() {
    let project = Project::with(&[("main.tf", &config_map("a", TYPO))]);
    project.check(&["--offline", "--write-baseline", "written.json"]).ok();
    assert_eq!(project.read("written.json"), include_str!("samples/baseline.v1.json"));
    project.check(&["--baseline", "written.json"]).ok();
}

#[test]
fn version_1_of_the_baseline_with_environments_is_written_and_read() {
    let line = "imutable = true\n    data = var.data";
    let project = Project::with(&[
        ("main.tf", &(config_map("a", line) + "variable \"data\" {}")),
        ("dev.tfvars", "data = { a = \"b\" }"),
        ("prod.tfvars", "data = []"),
    ]);
    project.check(&["--offline", "--all-envs", "--write-baseline", "written.json"]).ok();
    assert_eq!(project.read("written.json"), include_str!("samples/baseline-environments.v1.json"));
    project.check(&["--all-envs", "--baseline", "written.json"]).ok();
}

#[test]
fn version_1_of_trust_and_choices_is_read() {
    let project = Project::with(&[("main.tf", &config_map("a", "")), ("blue.tfvars", "")]);
    project.kubetf(&["trust"]).ok();
    assert_eq!(
        project.read(format!("{STATE_FOLDER}/trust.json")),
        for_project(include_str!("samples/trust.v1.json"), &project)
    );
    project.write(
        format!("{STATE_FOLDER}/choices.json"),
        for_project(include_str!("samples/choices.v1.json"), &project),
    );
    let status = project.kubetf(&["status", "--format", "json"]).json()[0].take();
    assert_eq!(json!([status["trusted"], status["environment"]]), json!([true, "blue.tfvars"]));
    assert!(
        status["clusters"][0]["problem"].as_str().unwrap().contains("saved-context"),
        "{status}"
    );
}

#[test]
fn trust_from_a_newer_version_grants_nothing_and_is_kept() {
    let project = Project::with(&[("main.tf", &config_map("a", ""))]);
    let newer = for_project(include_str!("samples/trust.v1.json"), &project).replace(": 1", ": 2");
    project.write(format!("{STATE_FOLDER}/trust.json"), &newer);
    let status = project.kubetf(&["status"]).ok();
    assert!(status.contains("not trusted") && status.contains("trust.json:2"), "{status}");
    assert_refused(&project.kubetf(&["trust"]), &["trust.json", "upgrade"]);
    assert_eq!(project.read(format!("{STATE_FOLDER}/trust.json")), newer);
}

#[test]
fn crd_files_supply_schemas_without_a_cluster() {
    let project = Project::with(&[
        ("main.tf", &misspelt_widget()),
        // A hidden folder is not searched for CRDs.
        (".crds/a.yaml", include_str!("samples/widgets.yaml")),
    ]);
    assert_eq!(project.check(&[]).json()["checked"], 0);
    assert_eq!(
        errors_and_warnings(&project.write("kubetf.toml", "schemas = [\".crds\"]").check(&[])),
        ["main.tf:6 unknown-field"]
    );
    assert_refused(
        &project.write("kubetf.toml", "schemas = [\"absent.yaml\"]").check(&[]),
        &["kubetf.toml:1:", "absent.yaml"],
    );
}

#[test]
fn schemas_saved_by_a_user_with_no_rights_check_custom_resources_offline() {
    let Some(plane) = ControlPlane::shared() else { return };
    plane.apply("test", include_str!("samples/widgets.yaml"));
    plane.kubectl(&["wait", "--for=condition=Established", "crd/widgets.example.com"]).ok();
    let project = Project::on(plane);
    project.write("main.tf", misspelt_widget());
    wait_until("the server to publish the schema", || {
        project.kubetf(&["schemas", "--context", "nobody"]).stderr.contains("Saved 1 kind ")
    });
    project.write("kubetf.toml", "schemas = [\"kubetf.schemas.json\"]");
    assert_eq!(errors_and_warnings(&project.check(&["--offline"])), ["main.tf:6 unknown-field"]);
}
