//! What kubetf cannot know stays unknown, and costs no more than it must.

use serde_json::json;

use super::*;

fn evaluate(files: &[(&str, &str)]) -> Unit {
    let project = Project::with(files);
    Machine { is_trusted: false, ..Machine::of(&project) }.evaluate("unit")
}

fn unit(text: &str) -> Unit {
    evaluate(&[("unit/terragrunt.hcl", text), ("base/terragrunt.hcl", "")])
}

#[test]
fn commands_mocks_and_the_environment_are_unknown() {
    let unit = unit(
        r#"
dependency "base" {
  config_path  = "../base"
  mock_outputs = { name = "mock" }
}
inputs = {
  command = run_cmd("touch", "ran")
  secret  = yamldecode(sops_decrypt_file("secrets.yaml")).password
  account = "arn:${get_aws_account_id()}"
  home    = get_env("HOME", "default")
  output  = try(dependency.base.outputs.name, "fallback")
  plain   = 1
}
"#,
    );
    assert_eq!(
        json(&unit.overlay.inputs),
        json!({ "command": "?", "secret": "?", "account": "?", "home": "?", "output": "?", "plain": 1 })
    );
    assert_eq!(unit.overlay.errors, []);
}

#[test]
fn an_unknown_part_of_a_merge_hides_what_it_could_replace() {
    let merged = |strategy: &str, parent: &str, own: &str| {
        let own = format!(
            "include {{\n path = \"../root.hcl\"\n merge_strategy = \"{strategy}\"\n}}\ninputs = {own}"
        );
        let unit =
            evaluate(&[("root.hcl", &format!("inputs = {parent}")), ("unit/terragrunt.hcl", &own)]);
        json(&unit.overlay.inputs)
    };
    let unknown = r#"jsondecode(run_cmd("a"))"#;
    let known = "{ a = 1, list = [1], map = { b = 2 } }";
    assert_eq!(merged("shallow", known, unknown), "?");
    assert_eq!(
        merged("shallow", unknown, known),
        json!({ "a": 1, "list": [1], "map": { "b": 2 }, "?": "?" })
    );
    assert_eq!(
        merged("deep", unknown, known),
        json!({ "a": 1, "list": "?", "map": { "b": 2, "?": "?" }, "?": "?" })
    );
    assert_eq!(
        merged("shallow", "{ a = 1 }", &format!("merge({unknown}, {{ b = 2 }})")),
        json!({ "a": "?", "b": 2, "?": "?" })
    );
}

#[test]
fn an_unknown_flag_hides_only_the_variables_that_it_could_set() {
    let flags = |arguments: &str| {
        let block = format!(
            "terraform {{\n extra_arguments \"a\" {{\n commands = [\"plan\"]\n {arguments}\n }}\n}}\n"
        );
        json(&unit(&block).overlay.unknown_flags)
    };
    assert_eq!(flags(r#"arguments = ["-lock-timeout=${run_cmd("a")}"]"#), json!({}));
    assert_eq!(
        flags(r#"arguments = ["-var", "a=${run_cmd("a")}", "-var=b=${run_cmd("a")}"]"#),
        json!({ "a": "?", "b": "?" })
    );
    assert_eq!(flags(r#"env_vars = { TF_VAR_c = run_cmd("a") }"#), json!({ "c": "?" }));
    assert_eq!(flags(r#"arguments = [run_cmd("a")]"#), "?");
    assert_eq!(flags(r#"required_var_files = ["written-by-a-hook.tfvars"]"#), "?");
}

#[test]
fn variables_that_only_apply_gets_make_the_unit_incomplete() {
    let unit = unit(
        "terraform {\n extra_arguments \"a\" {\n commands = [\"apply\"]\n arguments = [\"-var=a=1\"]\n }\n}\n",
    );
    assert_eq!(json(&unit.overlay.unknown_flags), "?");
    assert!(unit.why_incomplete.is_some());
}

#[test]
fn so_does_a_variable_in_the_environment_of_apply_alone() {
    let unit = unit(
        "terraform {\n extra_arguments \"a\" {\n commands = [\"apply\"]\n env_vars = { TF_VAR_a = 1 }\n }\n}\n",
    );
    assert!(unit.why_incomplete.is_some());
}

#[test]
fn a_hole_in_a_generated_file_hides_blocks_only_where_one_could_stand() {
    let hides_blocks = |contents: &str| {
        let block = format!(
            "generate \"a\" {{\n path = \"a.tf\"\n if_exists = \"overwrite\"\n contents = <<EOT\n{contents}\nEOT\n}}\n"
        );
        unit(&block).why_blocks_are_hidden.is_some()
    };
    assert!(!hides_blocks(
        "provider \"kubernetes\" {\n  host = \"https://${run_cmd(\"a\")}\"\n  insecure = ${run_cmd(\"a\")}\n}"
    ));
    assert!(hides_blocks("${run_cmd(\"a\")}"));
    assert!(hides_blocks("%{ if run_cmd(\"a\") == \"\" }\nprovider \"kubernetes\" {}\n%{ endif }"));
}
