//! Which roots are loaded, and what is published for them.

use kubetf_testkit::{Editor, LspClient, Project};
use serde_json::json;

use crate::{correct, misspelt, open_editor, wait_for_codes, wait_for_status};

const CALL: &str = "module \"app\" {\n  source = \"../modules/app\"\n}\n";

fn repository() -> Project {
    let typo = misspelt("a");
    Project::with(&[
        ("a/main.tf", CALL),
        ("b/main.tf", CALL),
        ("c/main.tf", &typo),
        ("modules/app/main.tf", &typo),
    ])
}

#[track_caller]
fn wait_for_roots(client: &LspClient, folders: &[&str]) {
    let uris: Vec<_> = folders.iter().map(|folder| client.uri(folder)).collect();
    wait_for_status(client, |roots| roots.iter().map(|root| &root["root"]).eq(&uris));
}

#[test]
fn opening_a_file_loads_only_the_roots_that_use_it() {
    let project = repository();
    let mut client = open_editor(&project, "a/main.tf");
    wait_for_roots(&client, &["a"]);
    client.open("modules/app/main.tf");
    wait_for_roots(&client, &["a", "b"]);
    wait_for_codes(&client, "modules/app/main.tf", &["unknown-field"]);
    assert!(!client.transcript().contains("c/main.tf"));

    client.close("a/main.tf");
    client.close("modules/app/main.tf");
    wait_for_roots(&client, &[]);
    wait_for_codes(&client, "modules/app/main.tf", &[]);
}

#[test]
fn a_module_becomes_a_root_while_nothing_calls_it() {
    let project = Project::with(&[("a/main.tf", CALL), ("modules/app/main.tf", "")]);
    let mut client = open_editor(&project, "a/main.tf");
    client.open("modules/app/main.tf");
    wait_for_roots(&client, &["a"]);
    client.replace("a/main.tf", "modules/app", "modules/other");
    wait_for_roots(&client, &["a", "modules/app"]);
    client.replace("a/main.tf", "modules/other", "modules/app");
    wait_for_roots(&client, &["a"]);
}

#[test]
fn a_module_call_in_an_unsaved_buffer_counts_once_the_buffer_opens() {
    let project = Project::with(&[("a/main.tf", ""), ("modules/app/main.tf", "")]);
    let mut client = open_editor(&project, "modules/app/main.tf");
    wait_for_roots(&client, &["modules/app"]);
    client.open_with("a/main.tf", CALL);
    wait_for_roots(&client, &["a"]);
}

#[test]
fn a_command_in_a_shared_module_does_not_guess_the_root() {
    let project = repository();
    let mut client = open_editor(&project, "modules/app/main.tf");
    let forget = json!({ "context": "" });
    let refusal = client.execute("kubetf.selectContext", forget.clone()).unwrap_err();
    assert!(refusal["message"].as_str().unwrap().contains("a, b"), "{refusal}");

    client.open("b/main.tf");
    client.replace("modules/app/main.tf", "imutable", "immutable");
    assert_eq!(client.request("kubetf/status", json!({}))["root"], client.uri("b"));
    client.execute("kubetf.selectContext", forget).unwrap();
    assert_eq!(
        client.request("kubetf/status", json!({ "uri": client.uri("c") }))["counts"]["errors"],
        1
    );
}

#[test]
fn with_no_workspace_folder_the_git_repository_is_searched() {
    let project = repository();
    let start = || {
        let mut client = LspClient::spawn(
            project.command("kubetf").arg("lsp").current_dir("/"),
            project.root(),
            Editor::Neovim,
        );
        client.initialize(json!({ "rootUri": null, "capabilities": {} }));
        client.open("modules/app/main.tf");
        client.wait_for_finding("modules/app/main.tf", "unknown-field");
        client
    };
    wait_for_roots(&start(), &["modules/app"]);
    project.write(".git/HEAD", "");
    wait_for_roots(&start(), &["a", "b"]);
}

#[test]
fn an_edit_republishes_its_own_file_and_no_other() {
    let project = Project::with(&[("main.tf", &correct("a")), ("other.tf", &misspelt("b"))]);
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "other.tf", &["unknown-field"]);
    client.clear_received();
    client.replace("main.tf", "true", "false");
    client.request("kubetf/status", json!({}));
    wait_for_codes(&client, "main.tf", &[]);
    let published = client.received("textDocument/publishDiagnostics");
    assert_eq!(
        published,
        [json!({ "uri": client.uri("main.tf"), "version": 2, "diagnostics": [] })]
    );
}

#[test]
fn the_editor_and_check_agree() {
    let project = Project::new();
    project.copy_from("examples/demo");
    let mut client = LspClient::start(&project, Editor::VsCode, json!({}));
    client.open("variables.tf");
    let findings = project.check(&[]).findings();
    assert!(findings.len() > 3);
    for file in ["main.tf", "versions.tf", "manifests/ingress.yaml"] {
        let of_check = findings.iter().filter(|finding| finding["file"] == file);
        let expected: Vec<_> = of_check
            .map(|finding| {
                json!([finding["line"].as_u64().unwrap() - 1, finding["code"], finding["message"]])
            })
            .collect();
        client.wait_for_diagnostics(file, |findings| {
            findings
                .iter()
                .map(|shown| {
                    json!([shown["range"]["start"]["line"], shown["code"], shown["message"]])
                })
                .eq(expected.clone())
        });
    }
}
