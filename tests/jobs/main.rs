//! Plan, apply and the other jobs, with the real binary, API server, Terraform and OpenTofu.

mod clusters;
mod gateway;
mod helm_values;
mod plan_validity;
mod planning;
mod remote_state;
mod repair;
mod running_apply;
mod secrets;
mod shims;
mod warnings;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, files_under};
use serde_json::{Value, json};

/// A root that needs no cluster, provider or `init`.
const LOCAL_ROOT: &str = "resource \"terraform_data\" \"note\" {\n  input = \"first\"\n}\n";

fn config_map(namespace: &str, name: &str, value: &str) -> String {
    format!(
        r#"resource "kubernetes_config_map_v1" "{name}" {{
  metadata {{
    name      = "{name}"
    namespace = "{namespace}"
  }}
  data = {{ mode = {value} }}
}}
"#
    )
}

/// `None` if Terraform cannot be had.
fn local_project(main: &str) -> Option<Project> {
    kubetf_testkit::tools::cluster()?;
    let project = Project::new();
    project.write("main.tf", main);
    Some(project)
}

fn initialised(plane: &ControlPlane, main: &str) -> Project {
    let project = Project::on(plane);
    project.write("main.tf", main);
    project.terraform(&["init"]).ok();
    project
}

/// Another cluster than the shared one. Its tests also keep to namespaces of their own.
fn second_plane() -> Option<&'static ControlPlane> {
    static SECOND: OnceLock<Option<ControlPlane>> = OnceLock::new();
    SECOND.get_or_init(ControlPlane::private).as_ref()
}

/// A chart with one template, in `chart`.
fn write_chart(project: &Project, template: &str) {
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: db\nversion: 0.1.0\n");
    project.write("chart/templates/main.yaml", template);
}

/// Replaces the usual providers with version 2 of Helm's, and with `local`, which has an action.
fn use_other_providers(project: &mut Project) {
    let packages = ["terraform-provider-helm=2.17.0", "terraform-provider-local=2.9.0"];
    let folder = kubetf_testkit::tools::install("extra-providers", &packages).unwrap();
    use_mirror(project, &folder.join("plugins"));
}

fn use_mirror(project: &mut Project, mirror: &Path) {
    let settings = project.home().join("terraformrc");
    project.write(
        &settings,
        format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n"),
    );
    project.set_env("TF_CLI_CONFIG_FILE", settings);
}

/// A trusting editor with `main.tf` open.
fn open(project: &Project, editor: Editor) -> LspClient {
    open_with(project, editor, json!({}))
}

fn open_with(project: &Project, editor: Editor, mut settings: Value) -> LspClient {
    settings["trusted"] = json!(true);
    let mut client = LspClient::start(project, editor, settings);
    client.open("main.tf");
    client
}

/// Runs a command to its end, and gives its result or its error's message.
#[track_caller]
fn run_job(client: &mut LspClient, command: &str, mut argument: Value) -> Result<Value, String> {
    argument["wait"] = json!(true);
    client.execute(command, argument).map_err(|error| error["message"].as_str().unwrap().to_owned())
}

#[track_caller]
fn plan(client: &mut LspClient) -> Value {
    run_job(client, "kubetf.plan", json!({})).unwrap()
}

#[track_caller]
fn apply(client: &mut LspClient, plan: &Value) -> Result<Value, String> {
    run_job(client, "kubetf.apply", json!({ "plan": plan["plan"] }))
}

fn document(result: &Value) -> String {
    std::fs::read_to_string(LspClient::path_of(&result["document"])).unwrap()
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_refused(result: Result<Value, String>, parts: &[&str]) {
    assert_contains(&result.expect_err("it should be refused"), parts);
}

fn saved_plans(project: &Project) -> Vec<PathBuf> {
    files_under(project.home())
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == "tfplan"))
        .collect()
}

/// The titles of the job commands among the code actions at `needle`, in order.
fn job_actions(client: &mut LspClient, needle: &str) -> Vec<String> {
    let is_job = |action: &Value| {
        ["kubetf.plan", "kubetf.apply", "kubetf.cancel", "kubetf.init"]
            .iter()
            .any(|it| action["command"]["command"] == *it)
    };
    let actions = client.code_actions("main.tf", needle).into_iter().filter(is_job);
    actions.map(|action| action["title"].as_str().unwrap().to_owned()).collect()
}
