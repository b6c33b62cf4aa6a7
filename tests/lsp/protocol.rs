//! The ways in which a server on tower-lsp is known to hang, crash or lose edits.

use kubetf_testkit::{Editor, LspClient, Project};
use serde_json::{Value, json};

use crate::{correct, misspelt, open_editor, wait_for_codes};

/// Starts an editor whose user leaves a prompt open. Also returns the id of the request that waits
/// for the answer.
fn editor_with_open_prompt() -> (Project, LspClient, u64) {
    let project = Project::with(&[("main.tf", &correct("a")), ("blue.tfvars", "")]);
    let mut client = open_editor(&project, "main.tf");
    client.hold("window/showMessageRequest");
    let id = select_environment(&mut client);
    client.wait_for("window/showMessageRequest", |_| true);
    (project, client, id)
}

fn select_environment(client: &mut LspClient) -> u64 {
    let command = json!({ "command": "kubetf.selectEnvironment", "arguments": [{ "wait": true }] });
    client.send_request("workspace/executeCommand", command)
}

#[test]
fn a_burst_of_edits_is_applied_in_order_while_many_requests_wait() {
    let (_project, mut client, _) = editor_with_open_prompt();
    for _ in 0..300 {
        select_environment(&mut client);
    }
    for (index, letter) in
        "# é😀 ".chars().chain("abcdefghij".chars().cycle().take(600)).enumerate()
    {
        let end = client.text("main.tf").find("resource").unwrap() - usize::from(index > 0);
        let text = if index == 0 { format!("{letter}\n") } else { letter.to_string() };
        client.edit("main.tf", end..end, &text);
    }
    client.replace("main.tf", "immutable", "imutable");
    let found = wait_for_codes(&client, "main.tf", &["unknown-field"]);
    assert_eq!(client.text_in("main.tf", &found[0]["range"]), "imutable");
}

#[test]
fn a_reply_to_a_prompt_whose_request_was_cancelled_does_no_harm() {
    let (_project, mut client, id) = editor_with_open_prompt();
    client.notify("$/cancelRequest", json!({ "id": id }));
    assert_eq!(client.response(id).unwrap_err()["code"], -32800);
    client.reply("window/showMessageRequest", json!({ "title": "blue.tfvars" }));
    client.wait_for_message("using the environment blue.tfvars");
    assert_eq!((client.shutdown(), client.stderr()), (Some(0), String::new()));
}

#[test]
fn the_end_of_the_input_ends_the_server_though_a_prompt_is_open() {
    let (_project, mut client, _) = editor_with_open_prompt();
    client.close_input();
    assert_eq!(client.wait_for_exit(), Some(1));
}

#[test]
fn a_late_answer_does_not_undo_the_settings_that_came_after_its_request() {
    let project = Project::with(&[("main.tf", &correct("a"))]);
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &[]);

    client.hold("workspace/configuration");
    client.clear_received();
    client.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
    client.wait_for("workspace/configuration", |_| true);
    let newer = json!({ "settings": { "kubetf": { "offline": false } } });
    client.notify("workspace/didChangeConfiguration", newer);
    wait_for_codes(&client, "main.tf", &["cluster"]);

    client.reply("workspace/configuration", json!([{ "offline": true }]));
    for _ in 0..3 {
        client.replace("main.tf", "immutable", "imutable");
        client.wait_for_finding("main.tf", "unknown-field");
        client.replace("main.tf", "imutable", "immutable");
        client.wait_for_no_finding("main.tf", "unknown-field");
    }
    wait_for_codes(&client, "main.tf", &["cluster"]);
}

#[test]
fn an_undecodable_message_is_answered_and_the_server_goes_on() {
    let project = Project::with(&[("main.tf", &correct("a"))]);
    let mut client = open_editor(&project, "main.tf");
    for body in [&b"{oops"[..], b"[]", b"\xff", br#"{"jsonrpc": "2.0", "id": 77, "result": null}"#]
    {
        client.send_raw(body);
    }
    client.wait("a parse error", |received| {
        received.iter().find(|message| message["error"]["code"] == -32700).cloned()
    });
    let id = client.send_request("textDocument/codeAction", json!({ "nonsense": 1 }));
    assert_eq!(client.response(id).unwrap_err()["code"], -32602);
    client.replace("main.tf", "immutable", "imutable");
    wait_for_codes(&client, "main.tf", &["unknown-field"]);
}

#[test]
fn half_a_surrogate_pair_keeps_the_document_in_step() {
    let project = Project::with(&[("main.tf", &correct("a"))]);
    let mut client = LspClient::start(&project, Editor::VsCode, json!({ "offline": true }));
    client.open("main.tf");
    let change = json!({ "text": misspelt("a").replace("imutable", "/* HALF */ imutable") });
    let params = json!({
        "textDocument": { "uri": client.uri("main.tf"), "version": 2 },
        "contentChanges": [change],
    });
    let message = json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": params });
    client.send_raw(message.to_string().replace("HALF", "\\ud83d").as_bytes());
    let found = wait_for_codes(&client, "main.tf", &["unknown-field"]);
    assert_eq!(found[0]["range"]["start"], json!({ "line": 5, "character": 12 }));
}

#[test]
fn a_uri_comes_back_as_the_client_spelt_it() {
    let project = Project::with(&[("a@b c/main.tf", "")]);
    let client = LspClient::start(&project, Editor::VsCode, json!({ "offline": true }));
    let uri = client.uri("a@b c/main.tf").replace('@', "%40");
    for uri in ["untitled:Untitled-1", &uri] {
        let document =
            json!({ "uri": uri, "languageId": "plaintext", "version": 1, "text": misspelt("a") });
        client.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }
    let published = client
        .wait_for("textDocument/publishDiagnostics", |params| params["diagnostics"] != json!([]));
    assert_eq!(published["uri"], Value::from(uri));
}

#[cfg(target_os = "linux")]
#[test]
fn child_processes_cannot_reach_the_protocols_streams() {
    let project = Project::with(&[("main.tf", "")]);
    let client = open_editor(&project, "main.tf");
    let descriptor =
        |number| std::fs::read_link(format!("/proc/{}/fd/{number}", client.pid())).unwrap();
    assert_eq!([descriptor(0), descriptor(1)], ["/dev/null".into(), descriptor(2)]);
}

#[test]
fn half_typed_text_leaves_the_findings_of_other_blocks() {
    let project = Project::with(&[("main.tf", &misspelt("first"))]);
    let mut client = open_editor(&project, "main.tf");
    for letter in correct("second").chars() {
        let end = client.text("main.tf").len();
        client.edit("main.tf", end..end, &letter.to_string());
        client.wait_for_diagnostics("main.tf", |findings| {
            findings.first().is_some_and(|finding| finding["code"] == "unknown-field")
        });
    }
    wait_for_codes(&client, "main.tf", &["unknown-field"]);
    assert_eq!(client.stderr(), "");
}
