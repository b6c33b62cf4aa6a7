//! Plan, apply and the other jobs, with the real binary, API server, Terraform and OpenTofu.

mod clusters;
mod early_variables;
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

/// Creates a project with no cluster. Returns `None` if Terraform cannot be installed.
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

/// A second shared cluster. Each test must keep to its own namespace here too.
fn second_plane() -> Option<&'static ControlPlane> {
    static SECOND: OnceLock<Option<ControlPlane>> = OnceLock::new();
    SECOND.get_or_init(ControlPlane::private).as_ref()
}

/// Writes a chart with one template to the folder `chart`.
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

/// Starts an editor that trusts the folder, and opens `main.tf`.
fn open(project: &Project, editor: Editor) -> LspClient {
    open_with(project, editor, json!({}))
}

fn open_with(project: &Project, editor: Editor, mut settings: Value) -> LspClient {
    settings["trusted"] = json!(true);
    let mut client = LspClient::start(project, editor, settings);
    client.open("main.tf");
    client
}

/// Runs a command to its end, and returns its result or its error's message.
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
        .filter(|path| path.extension().is_some_and(|extension| extension == "tfplan"))
        .collect()
}

/// The titles of the job commands among the code actions at `needle`, in order.
fn job_actions(client: &mut LspClient, needle: &str) -> Vec<String> {
    let job_commands = ["kubetf.plan", "kubetf.apply", "kubetf.cancel", "kubetf.init"];
    let mut titles = Vec::new();
    for action in client.code_actions("main.tf", needle) {
        if job_commands.iter().any(|command| action["command"]["command"] == *command) {
            titles.push(action["title"].as_str().unwrap().to_owned());
        }
    }
    titles
}
