//! Terragrunt's files over LSP.

use kubetf_testkit::eventually;

use super::*;

fn offline(project: &Project, file: &str) -> LspClient {
    open(project, file, json!({ "offline": true }))
}

/// Waits until exactly these units are loaded.
fn wait_for_units(client: &LspClient, project: &Project, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|unit| project.path(unit)).collect();
    client.wait_for("kubetf/statusChanged", |status| {
        let roots = status["roots"].as_array().unwrap().iter();
        roots.map(|root| LspClient::path_of(&root["root"])).eq(expected.iter().cloned())
    });
}

#[test]
fn a_file_loads_only_the_units_that_use_it() {
    let project = offline_shop();
    project.write("live/other/terragrunt.hcl", unit("other", ""));
    project.write("modules/other/main.tf", "");
    edit(
        &project,
        PROD,
        "inputs",
        "dependency \"staging\" {\n  config_path = \"../staging\"\n}\ninputs",
    );

    for (file, units) in [
        (PROD, &["live/prod"][..]),
        (STAGING, &["live/staging"]),
        ("modules/web/main.tf", &["live/prod", "live/staging"]),
        ("live/root.hcl", &["live/other", "live/prod", "live/staging"]),
    ] {
        wait_for_units(&offline(&project, file), &project, units);
    }
}

#[test]
fn completion_and_hover_follow_an_input_into_its_object() {
    let project = offline_shop();
    let mut client = offline(&project, PROD);
    let hover = client.request_after("textDocument/hover", PROD, "    ima");
    assert_contains(hover["contents"]["value"].as_str().unwrap(), &["containers", "image"]);

    let line = "image = \"shop/web:1\"";
    let mut complete = |typed: &str| {
        client.replace(PROD, line, typed);
        let list = client.request_after("textDocument/completion", PROD, typed);
        client.replace(PROD, typed, line);
        let items = list["items"].as_array().cloned().unwrap_or_default();
        items.iter().map(|item| item["label"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_contains(&complete("workingD"), &["workingDir"]);
    assert_contains(&complete("resources = { lim"), &["limits"]);
    assert_eq!(complete("imagePullPolicy = \"A"), "Always IfNotPresent Never");
}

#[test]
fn findings_follow_edits_to_the_inputs_the_parent_and_the_source() {
    let project = offline_shop();
    project.write("modules/job/main.tf", WEB.replace("replicas = var", "replikas = var"));
    let mut client = offline(&project, PROD);

    client.replace(PROD, "\"prod\"", "\"Prod\"");
    let finding = client.wait_for_finding(PROD, "invalid-value");
    client.replace(PROD, "inputs", "# A comment moves the finding down.\ninputs");
    client.wait_for_diagnostics(PROD, |diagnostics| {
        let line = |diagnostic: &Value| diagnostic["range"]["start"]["line"].as_u64().unwrap();
        diagnostics.iter().map(line).eq([line(&finding) + 1])
    });
    client.replace(PROD, "\"Prod\"", "\"prod\"");
    client.wait_for_no_finding(PROD, "invalid-value");

    project.write("live/root.hcl", format!("{ROOT}inputs = {{ replicas = -1 }}\n"));
    client.wait_for_finding("live/root.hcl", "invalid-value");
    project.write("live/root.hcl", ROOT);
    client.wait_for_no_finding("live/root.hcl", "invalid-value");

    client.replace(PROD, "//web", "//job");
    client.wait_for_finding("modules/job/main.tf", "unknown-field");
}

#[test]
fn an_output_counts_as_soon_as_its_dependency_is_applied() {
    let Some(_) = tools::terragrunt() else { return };
    let project = offline_shop();
    project.write("live/base/terragrunt.hcl", INCLUDE);
    project.write("live/base/main.tf", "output \"namespace\" {\n  value = \"from-base\"\n}\n");
    let dependency = "dependency \"base\" {\n  config_path  = \"../base\"\n  mock_outputs = { namespace = \"MOCK\" }\n}\n";
    edit(&project, PROD, "inputs", &format!("{dependency}inputs"));
    edit(&project, PROD, "\"prod\"", "dependency.base.outputs.namespace");

    let mut client = offline(&project, PROD);
    let mut desired = || {
        let object = json!({ "uri": client.uri(PROD), "address": "kubernetes_manifest.web" });
        client.request("kubetf/objectYaml", object)["desired"].to_string()
    };
    assert!(!desired().contains("MOCK"));
    project.terragrunt("live/base", &["apply", "-auto-approve"]).ok();
    eventually("the output", || desired().contains("from-base").then_some(()));
}
