//! Which unit a command acts on, and how it is named.

use kubetf_testkit::{Editor, LspClient, Project, config_map};
use serde_json::{Value, json};

use crate::{open_editor, wait_for_status};

const SHOP: &str = "shop/main.tf";
const BLOG: &str = "blog/main.tf";
const MODULE: &str = "modules/app/main.tf";

/// The module has a finding only with shop's argument.
fn repository() -> Project {
    let root = |flag: &str| {
        format!("module \"app\" {{\n  source = \"../modules/app\"\n  flag   = {flag}\n}}\n")
    };
    let module = "variable \"flag\" {}\n".to_owned() + &config_map("a", "immutable = var.flag");
    Project::with(&[
        (SHOP, &root("yamldecode(file(\"../values/shop.yaml\"))")),
        (BLOG, &root("true")),
        (MODULE, &module),
        ("values/shop.yaml", "[]"),
        ("README.md", ""),
    ])
}

fn focus(client: &LspClient, file: &str) {
    client.notify("kubetf/didFocus", json!({ "uri": client.uri(file) }));
}

fn current(client: &mut LspClient) -> Value {
    client.request("kubetf/status", json!({}))["name"].clone()
}

fn first_lens(client: &mut LspClient) -> Value {
    client.request_all("textDocument/codeLens", MODULE)[0]["command"].clone()
}

#[test]
fn the_unit_last_viewed_stays_through_shared_and_unrelated_files() {
    let project = repository();
    let mut client = open_editor(&project, SHOP);
    client.open(BLOG);
    focus(&client, SHOP);
    assert_eq!(current(&mut client), "shop");

    for file in [MODULE, "README.md"] {
        focus(&client, file);
        client.open(file);
        assert_eq!(current(&mut client), "shop", "{file}");
    }
    assert_eq!(first_lens(&mut client)["title"], "shop, one of 2 units");

    focus(&client, BLOG);
    client.wait_for("kubetf/statusChanged", |status| status["current"] == client.uri("blog"));
    assert_eq!(first_lens(&mut client)["title"], "blog, one of 2 units");
    focus(&client, "values/shop.yaml");
    assert_eq!(current(&mut client), "shop");
}

#[test]
fn what_an_editor_does_in_the_background_changes_nothing() {
    let project = repository();
    let mut client = open_editor(&project, SHOP);
    focus(&client, SHOP);
    client.open(BLOG);
    client.replace(BLOG, "true", "false");
    client.code_actions(BLOG, "module");
    assert_eq!(current(&mut client), "shop");

    // VS Code closes a preview tab when the plan opens in its place.
    client.close(SHOP);
    wait_for_status(&client, |roots| roots.len() == 1);
    assert_eq!(current(&mut client), "shop");
}

#[test]
fn without_reports_of_the_focus_requests_and_commands_show_the_unit() {
    let project = repository();
    let mut client = LspClient::start(&project, Editor::Helix, json!({ "offline": true }));
    for file in [SHOP, BLOG, MODULE] {
        client.open(file);
    }
    assert_eq!(current(&mut client), "blog");
    client.code_actions(SHOP, "module");
    assert_eq!(current(&mut client), "shop");
    client.take_action(MODULE, "resource", "Use the unit blog");
    client.wait_for_message("using the unit blog");
    assert_eq!(current(&mut client), "blog");

    let plan = json!({ "uri": client.uri(SHOP), "wait": true });
    client.execute("kubetf.plan", plan).unwrap_err();
    assert_eq!(current(&mut client), "shop");
    client.close(MODULE);
    client.close(SHOP);
    assert_eq!(current(&mut client), "blog");
}

#[test]
fn a_shared_module_asks_for_the_unit_and_marks_the_current_one() {
    let project = repository();
    let mut client = open_editor(&project, MODULE);
    let status = client.request("kubetf/status", json!({}));
    assert_eq!((&status["chosen"], &status["units"]), (&json!(false), &json!(["blog", "shop"])));

    client.answer_prompts("shop");
    client.execute("kubetf.selectContext", json!({ "context": "" })).unwrap();
    client.wait_for_message("context of shop");
    assert_eq!(client.request("kubetf/status", json!({}))["chosen"], true);

    client.answer_prompts("blog");
    let lens = first_lens(&mut client);
    client.execute("kubetf.selectUnit", lens["arguments"][0].clone()).unwrap();
    client.wait_for_message("using the unit blog");
    let prompt = client.received("window/showMessageRequest").pop().unwrap();
    assert_eq!(prompt["actions"], json!([{ "title": "blog" }, { "title": "shop (current)" }]));
    assert_eq!(current(&mut client), "blog");

    let refusal = client.execute("kubetf.selectUnit", json!("shob")).unwrap_err();
    assert!(refusal["message"].as_str().unwrap().contains("`shop`"), "{refusal}");
}

#[test]
fn a_closed_root_is_not_mistaken_for_one_below_it() {
    let project =
        Project::with(&[("site/main.tf", &config_map("a", "")), ("site/dns/main.tf", "")]);
    let mut client = open_editor(&project, "site/dns/main.tf");
    assert_eq!(
        client.request("kubetf/status", json!({ "uri": client.uri("site") }))["name"],
        "site"
    );
}

#[test]
fn a_finding_of_only_some_units_names_them() {
    let project = repository();
    let client = open_editor(&project, MODULE);
    let finding = client.wait_for_finding(MODULE, "wrong-type");
    assert!(finding["message"].as_str().unwrap().ends_with(" (in shop)"), "{finding}");
}

#[test]
fn a_removed_setting_does_not_get_its_first_value_back() {
    let project = Project::with(&[
        ("main.tf", &config_map("a", "")),
        ("kubetf.toml", "[environments.prod]\n[environments.test]\n"),
    ]);
    let settings = json!({ "offline": true, "environment": "prod" });
    let mut client = LspClient::start(&project, Editor::Neovim, settings);
    client.open("main.tf");
    wait_for_status(&client, |roots| roots.iter().any(|root| root["environment"] == "prod"));
    client.configure(json!({ "offline": true, "environment": "test" }));
    wait_for_status(&client, |roots| roots[0]["environment"] == "test");
    client.configure(json!({ "offline": true }));
    wait_for_status(&client, |roots| roots[0]["environment"].is_null());
}
