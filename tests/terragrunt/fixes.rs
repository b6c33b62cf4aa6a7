//! Fixes in Terragrunt's files.

use super::*;

fn fix_titles(client: &mut LspClient, file: &str, needle: &str) -> Vec<String> {
    let actions = client.code_actions(file, needle);
    let edits = actions.iter().filter(|action| action["edit"].is_object());
    edits.map(|action| action["title"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_misspelt_key_is_fixed_in_the_inputs() {
    let project = offline_shop();
    edit(&project, PROD, "image = ", "workingDirr = \"/srv\"\n    image = ");
    let mut client = open(&project, PROD, json!({ "offline": true }));
    client.wait_for_finding(PROD, "unknown-field");

    client.take_action(PROD, "workingDirr", "workingDir");
    assert_contains(client.text(PROD), &["workingDir "]);
    client.wait_for_no_finding(PROD, "unknown-field");
}

#[test]
fn a_live_value_goes_into_the_units_own_inputs_and_converges() {
    let Some((project, namespace)) = applied_shop() else { return };
    project.kubectl(&["scale", "-n", &namespace, "deployment/web", "--replicas=7"]).ok();
    let module = "modules/web/main.tf";
    let mut client = open(&project, module, json!({}));
    client.open(PROD);
    client.wait_for_finding(module, "ssa-conflict");

    client.take_action(module, "replicas = var", "7");
    assert_eq!(client.text(module), WEB);
    assert_contains(client.text(PROD), &["replicas = 7"]);
    client.save(PROD);
    project.terragrunt("live/prod", &["apply", "-auto-approve"]).ok();
    for unit in ["live/prod", "live/staging"] {
        project.terragrunt(unit, &["plan", "-detailed-exitcode"]).ok();
    }
}

#[test]
fn a_fix_in_an_included_file_names_the_other_units() {
    let project = offline_shop();
    project.write("live/root.hcl", format!("{ROOT}inputs = {{\n  container = {{ image = \"a\", imagePullPolicy = \"always\" }}\n}}\n"));
    for (file, namespace) in [(STAGING, "staging"), (PROD, "prod")] {
        project.write(file, unit("web", &format!("inputs = {{ namespace = \"{namespace}\" }}\n")));
    }
    let mut client = open(&project, "live/root.hcl", json!({ "offline": true }));
    client.wait_for_finding("live/root.hcl", "invalid-value");
    assert_contains(
        &fix_titles(&mut client, "live/root.hcl", "always")[0],
        &["Always", "also changes live/"],
    );
}

#[test]
fn no_fix_changes_a_value_that_also_names_the_state_or_feeds_another_provider() {
    let policy = "locals {\n  policy = \"always\"\n}\n\
                  inputs = {\n  namespace = \"prod\"\n  container = { image = \"a\", imagePullPolicy = local.policy }\n";
    let state = "remote_state {\n  backend = \"local\"\n  config  = { path = \"${local.policy}.tfstate\" }\n}\n";
    for (rest, may_edit_local) in [
        ("}\n", true),
        ("  database = upper(local.policy) == local.policy ? 1 : local.policy\n}\n", false),
        (&format!("}}\n{state}"), false),
    ] {
        let project = offline_shop();
        let database = "variable \"database\" { default = \"\" }\nresource \"terraform_data\" \"db\" {\n  input = var.database\n}\n";
        project.write("modules/web/database.tf", database);
        project.write(PROD, unit("web", &format!("{policy}{rest}")));

        let mut client = open(&project, PROD, json!({ "offline": true }));
        let finding = client.wait_for_finding(PROD, "invalid-value");
        let needle = client.text_in(PROD, &finding["range"]).to_owned();
        client.take_action(PROD, &needle, "Always");
        assert_eq!(
            client.text(PROD).contains("  policy = \"Always\""),
            may_edit_local,
            "{}",
            client.text(PROD)
        );
    }
}
