//! What differs between clients: encodings, edits, refreshes and the way that settings arrive.

use kubetf_testkit::{Editor, LspClient, Project, config_map};
use serde_json::json;

use crate::{correct, misspelt, open_editor, wait_for_codes, wait_for_status};

#[test]
fn each_editor_gets_positions_and_fixes_in_its_own_encoding() {
    let project = Project::with(&[(
        "main.tf",
        &config_map("a", "/* é😀 */ immutable = true").replace('\n', "\r\n"),
    )]);
    for (editor, encoding) in Editor::ALL.into_iter().zip(["utf-16", "utf-8", "utf-8"]) {
        let mut client = LspClient::start(&project, editor, json!({ "offline": true }));
        assert_eq!(client.initialized["capabilities"]["positionEncoding"], encoding);
        client.open("main.tf");
        client.replace("main.tf", "immutable", "imutable");
        let found = wait_for_codes(&client, "main.tf", &["unknown-field"]);
        assert_eq!(client.text_in("main.tf", &found[0]["range"]), "imutable");

        let fix = client.code_actions("main.tf", "/* é").remove(0);
        assert_eq!(json!([fix["kind"], fix["diagnostics"]]), json!(["quickfix", found]));
        client.apply_edit(&fix["edit"]);
        assert!(client.text("main.tf").contains("\r\n    /* é😀 */ immutable = true\r\n"));
        wait_for_codes(&client, "main.tf", &[]);
    }
}

#[test]
fn a_client_with_no_capabilities_gets_plain_edits_and_no_requests() {
    let project = Project::with(&[("main.tf", &misspelt("a"))]);
    let mut client =
        LspClient::spawn(project.command("kubetf").arg("lsp"), project.root(), Editor::Helix);
    client.initialize(json!({ "rootUri": client.uri(""), "capabilities": {} }));
    client.open("main.tf");
    let fixes = client.code_actions("main.tf", "imutable");
    assert!(fixes[0]["edit"]["changes"][client.uri("main.tf")].is_array(), "{fixes:?}");
    client.apply_edit(&fixes[0]["edit"]);
    wait_for_codes(&client, "main.tf", &["cluster"]);
    assert_eq!(client.shutdown(), Some(0));
    assert!(!client.transcript().contains("\"workspace/"), "{}", client.transcript());
}

#[test]
fn hints_are_refreshed_twice_after_opening_and_after_an_outside_change() {
    let project = Project::with(&[("main.tf", &correct("a"))]);
    let clients = [Editor::Neovim, Editor::Helix].map(|editor| {
        let mut client = LspClient::start(&project, editor, json!({ "offline": true }));
        client.open("main.tf");
        wait_for_codes(&client, "main.tf", &[]);
        client
    });
    let wait_for_refreshes = |total: usize| {
        for method in ["workspace/inlayHint/refresh", "workspace/codeLens/refresh"] {
            clients[0].wait(method, |received| {
                received
                    .iter()
                    .filter(|message| message["method"] == method)
                    .nth(total - 1)
                    .map(drop)
            });
        }
    };
    wait_for_refreshes(2);
    project.write("other.tf", misspelt("b"));
    wait_for_refreshes(4);
    wait_for_codes(&clients[1], "other.tf", &["unknown-field"]);
    assert!(!clients[1].transcript().contains("/refresh"));
}

#[test]
fn settings_take_effect_without_a_restart() {
    let main = "variable \"v\" {\n  default = true\n}\n".to_owned()
        + &config_map("a", "immutable = var.v");
    let project = Project::with(&[("main.tf", &main), ("env/bad.tfvars", "v = []")]);
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &[]);

    client.configure(json!({ "offline": true, "varFiles": ["env/bad.tfvars"] }));
    let found = wait_for_codes(&client, "main.tf", &["wrong-type"]);
    assert_eq!(found[0]["relatedInformation"][0]["location"]["uri"], client.uri("env/bad.tfvars"));

    // Helix sends the settings without the `kubetf` section around them.
    client.notify(
        "workspace/didChangeConfiguration",
        json!({ "settings": { "offline": false, "trusted": "yes" } }),
    );
    wait_for_codes(&client, "main.tf", &["cluster"]);
    client.wait_for_message("`trusted`");
    wait_for_status(&client, |roots| roots[0]["trusted"] == false);
}

#[test]
fn an_empty_setting_overrides_the_one_that_the_server_started_with() {
    let main = "variable \"v\" {\n  default = true\n}\n".to_owned()
        + &config_map("a", "immutable = var.v");
    let config = "version = 1\n[environments.prod]\nvar-files = [\"prod.tfvars\"]\n";
    let files = [("main.tf", main.as_str()), ("prod.tfvars", "v = true"), ("kubetf.toml", config)];
    let project = Project::with(&files);
    let settings = json!({ "offline": true, "environment": "prod" });
    let mut client = LspClient::start(&project, Editor::Neovim, settings);
    client.open("main.tf");
    wait_for_status(&client, |roots| roots[0]["environment"] == "prod");

    client.configure(json!({ "offline": true, "environment": "" }));
    wait_for_status(&client, |roots| roots[0]["environment"].is_null());
}

#[test]
fn fix_all_is_offered_only_when_asked_for() {
    let quota = config_map("a", "spec = { hard = { cpu = \"0.5\", memory = \"1024Mi\" } }")
        .replace("ConfigMap", "ResourceQuota");
    let project = Project::with(&[("main.tf", &quota)]);
    let mut client = open_editor(&project, "main.tf");
    assert!(
        client.code_actions("main.tf", "cpu").iter().all(|action| action["kind"] == "quickfix")
    );
    let document = json!({ "uri": client.uri("main.tf") });
    let range = client.range_of("main.tf", "resource");
    let context = json!({ "diagnostics": [], "only": ["source.fixAll"] });
    let actions = client.request(
        "textDocument/codeAction",
        json!({ "textDocument": document, "range": range, "context": context }),
    );
    client.apply_edit(&actions[0]["edit"]);
    assert!(
        client.text("main.tf").contains(r#"{ cpu = "500m", memory = "1Gi" }"#),
        "{}",
        client.text("main.tf")
    );
}
