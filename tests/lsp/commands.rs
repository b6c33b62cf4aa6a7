//! The commands that need no cluster.

use kubetf_testkit::{Editor, LspClient, Project, config_map};
use serde_json::{Value, json};

use crate::{open_editor, wait_for_codes, wait_for_status};

fn with_variable_files() -> Project {
    let main = "variable \"v\" {}\n".to_owned() + &config_map("a", "immutable = var.v");
    Project::with(&[
        ("main.tf", &main),
        ("env/bad.tfvars", "v = []"),
        ("env/good.tfvars", "v = true"),
    ])
}

#[test]
fn every_command_answers_with_no_argument_and_no_document() {
    let project = Project::new();
    let mut client = LspClient::start(&project, Editor::Helix, json!({}));
    let commands = client.initialized["capabilities"]["executeCommandProvider"]["commands"].clone();
    for command in
        commands.as_array().unwrap().iter().filter_map(Value::as_str).chain(["kubetf.nonsense"])
    {
        client.clear_received();
        _ = client.execute(command, Value::Null);
        client.wait_for_message("kubetf");
    }
    assert_eq!(client.request("kubetf/status", json!({})), Value::Null);
    assert_eq!(client.stderr(), "");
}

#[test]
fn variable_files_are_offered_and_the_choice_is_remembered() {
    let project = with_variable_files();
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &[]);
    assert_eq!(
        client.request("kubetf/status", json!({}))["environments"],
        json!(["env/bad.tfvars", "env/good.tfvars"])
    );
    client.take_action("main.tf", "resource", "env/bad.tfvars");
    wait_for_codes(&client, "main.tf", &["wrong-type"]);
    client.shutdown();

    assert_eq!(project.kubetf(&["check", "--offline"]).status, Some(1));
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &["wrong-type"]);
    client.answer_prompts("env/good");
    client.execute("kubetf.selectEnvironment", Value::Null).unwrap();
    wait_for_codes(&client, "main.tf", &[]);
}

#[test]
fn a_client_that_cannot_prompt_is_told_the_choices() {
    let project = with_variable_files();
    project.write(
        "kubetf.toml",
        "[environments.prod]\nworkspace = \"live\"\nvar-files = [\"env/bad.tfvars\"]\n\
         [environments.test]",
    );
    let mut client = LspClient::start(&project, Editor::Helix, json!({ "offline": true }));
    client.open("main.tf");
    client.execute("kubetf.selectEnvironment", Value::Null).unwrap();
    client.wait_for_message("prod, test");
    assert!(
        client
            .execute("kubetf.selectEnvironment", json!("prd"))
            .unwrap_err()
            .to_string()
            .contains("`prod`")
    );
    client.execute("kubetf.selectEnvironment", json!("prod")).unwrap();
    wait_for_codes(&client, "main.tf", &["wrong-type"]);
    client.execute("kubetf.status", Value::Null).unwrap();
    client.wait_for_message("workspace live; environment prod");
}

#[test]
fn trust_is_granted_by_an_action_and_withdrawn_from_outside() {
    let project = Project::with(&[(
        "site/main.tf",
        &config_map("a", "immutable = yamldecode(file(\"../../home/value\"))"),
    )]);
    project.write("../home/value", "[]");
    let mut client = open_editor(&project, "site/main.tf");
    wait_for_codes(&client, "site/main.tf", &[]);
    client.take_action("site/main.tf", "resource", "Trust");
    wait_for_codes(&client, "site/main.tf", &["wrong-type"]);
    project.kubetf(&["trust", "--revoke"]).ok();
    wait_for_status(&client, |roots| roots[0]["trusted"] == false);
    wait_for_codes(&client, "site/main.tf", &[]);
}
