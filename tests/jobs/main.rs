//! Plan, apply and the other jobs, with the real binary, API server, Terraform and OpenTofu.

mod consent;
mod planning;
mod remote_state;
mod repair;
mod secrets;
mod shims;
mod survival;

use std::path::PathBuf;

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, files_under};
use serde_json::{Value, json};

/// A root that needs no cluster, provider or `init`.
const OFFLINE: &str = "resource \"terraform_data\" \"note\" {\n  input = \"first\"\n}\n";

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
fn offline(main: &str) -> Option<Project> {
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
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_refused(result: Result<Value, String>, parts: &[&str]) {
    assert_holds(&result.expect_err("it should be refused"), parts);
}

fn saved_plans(project: &Project) -> Vec<PathBuf> {
    files_under(project.home()).into_iter().filter(|path| path.extension().is_some_and(|it| it == "tfplan")).collect()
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
