//! Which roots are checked with which variables, and the commands other than `check`.

use kubetf_testkit::{Project, config_map, run, run_with_input, tools};
use serde_json::json;

use crate::{TYPO, errors_and_warnings};

const CALL: &str = "module \"app\" {\n  source = \"../modules/app\"\n}\n";

fn rendered_data(project: &Project, arguments: &[&str]) -> serde_json::Value {
    let output = project.kubetf(&[&["render", "--format", "json"], arguments].concat());
    output.json()[0]["object"]["data"].take()
}

#[test]
fn the_demo_shows_findings_with_no_cluster() {
    let project = Project::new();
    let mut kubetf = project.command("kubetf");
    let arguments = ["check", "examples/demo", "--fail-on", "never"];
    insta::assert_snapshot!(run(kubetf.current_dir(tools::repository()).args(arguments)).ok());
}

#[test]
fn passing_a_file_checks_every_root_that_uses_it() {
    let typo = config_map("a", TYPO);
    let other = config_map("other", TYPO);
    let project = Project::with(&[
        ("a/m.tf", CALL),
        ("b/m.tf", CALL),
        ("c/m.tf", &other),
        ("modules/app/m.tf", &typo),
    ]);
    let roots = |paths: &[&str]| {
        let findings = project.check(&[paths, &["--offline"]].concat()).findings();
        findings
            .iter()
            .map(|finding| finding["root"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(roots(&["modules/app/m.tf"]), ["a", "b"]);
    assert_eq!(roots(&["a/m.tf", "a", "c/m.tf"]), ["a", "c"]);
    assert_eq!(roots(&["modules/app"]), ["modules/app"]);
    assert_eq!(roots(&[]), ["a", "b", "c"]);
}

#[test]
fn kubetf_toml_excludes_folders_and_sets_severities() {
    let typo = config_map("a", TYPO);
    let settings = "exclude = [\"examples/**\", \"modules\"]\n\
         severity = { unknown-field = \"info\", cluster = \"off\" }";
    let project =
        Project::with(&[("examples/x/m.tf", &typo), ("a/m.tf", CALL), ("modules/app/m.tf", &typo)]);
    project.write("b/m.tf", &typo).write("kubetf.toml", settings);
    let found = |paths: &[&str]| {
        let report = serde_json::from_str::<serde_json::Value>(&project.check(paths).ok()).unwrap();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| json!([finding["file"], finding["severity"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(found(&[]), [json!(["b/m.tf", "info"])]);
    assert_eq!(found(&["examples/x"]), [json!(["examples/x/m.tf", "info"])]);
    assert!(found(&["examples/x/m.tf"]).is_empty());
    assert_eq!(project.check(&["--fail-on", "info"]).status, Some(1));
}

#[test]
fn variables_follow_terraforms_order() {
    let main = "variable \"v\" {\n  default = \"default\"\n}\n".to_owned()
        + &config_map("a", "data = { v = var.v }");
    let mut project = Project::with(&[("main.tf", &main)]);
    project.set_env("TF_VAR_v", "environment");
    assert_eq!(rendered_data(&project, &[]), json!({ "v": "environment" }));

    project.write("env/prod.tfvars", "v = \"file\"");
    assert_eq!(rendered_data(&project, &[]), json!({}));
    assert!(project.check(&[]).json()["skipped"].to_string().contains("env/prod.tfvars"));
    assert_eq!(
        rendered_data(&project, &["--var", "v=flag", "--var-file", "env/prod.tfvars"]),
        json!({ "v": "file" })
    );
    assert_eq!(
        rendered_data(&project, &["--var-file", "env/prod.tfvars", "--var", "v=flag"]),
        json!({ "v": "flag" })
    );

    project.write("kubetf.toml", "[environments.prod]\nvar-files = [\"env/prod.tfvars\"]");
    assert_eq!(rendered_data(&project, &["--env", "prod"]), json!({ "v": "file" }));
}

#[test]
fn a_variable_that_no_root_declares_is_named_without_its_value() {
    let project = Project::with(&[
        ("a/main.tf", "variable \"region\" {}"),
        ("b/main.tf", &config_map("b", "")),
    ]);
    assert_eq!(project.check(&["--offline", "--var", "region=eu"]).stderr, "");
    let misspelt = project.check(&["--offline", "--var", "regoin=private"]);
    assert_eq!(
        misspelt.stderr,
        "--var was ignored: unknown variable `regoin`: the nearest is `region`\n"
    );
    assert_eq!(misspelt.status, Some(0));
}

fn root_with_a_default() -> String {
    "variable \"v\" { default = \"default\" }\n".to_owned()
        + &config_map("a", "data = { v = var.v }")
}

#[test]
fn a_root_under_a_wrapper_has_unknown_variables() {
    let main = root_with_a_default();
    for (file, tool) in [("terragrunt.hcl.json", "Terragrunt"), ("stack.tm.hcl", "Terramate")] {
        let project = Project::with(&[("main.tf", &main), (file, "")]);
        assert_eq!(rendered_data(&project, &[]), json!({}));
        assert!(project.check(&[]).json()["skipped"].to_string().contains(tool));
    }
}

#[test]
fn a_wrapper_of_a_whole_project_drives_only_the_folders_of_its_stacks() {
    let main = root_with_a_default();
    let moved = "\u{feff}base_path: infra\r\ncomponents: {terraform: {base_path: ./parts}}\r\n";
    for (file, text, driven, tool) in [
        ("atmos.yaml", "", "components/terraform/eks/shop", "Atmos"),
        ("atmos.yaml", moved, "infra/parts/shop", "Atmos"),
        ("rootfs/usr/local/etc/atmos/atmos.yaml", "a: b: c", "components/terraform/shop", "Atmos"),
        ("config/app.rb", "", "app/stacks/shop", "Terraspace"),
    ] {
        let project = Project::with(&[(file, text), ("plain/main.tf", &main)]);
        project.write(format!("{driven}/main.tf"), &main);
        assert_eq!(rendered_data(&project, &[driven]), json!({}), "{file}: {text}");
        assert!(project.check(&[driven]).json()["skipped"].to_string().contains(tool));
        assert_eq!(rendered_data(&project, &["plain"]), json!({ "v": "default" }));
    }
}

#[test]
fn in_hcp_terraform_only_a_variable_that_the_run_passes_is_known() {
    let main = root_with_a_default();
    for backend in ["cloud {}", "backend \"remote\" {}"] {
        let mut project = Project::with(&[("main.tf", &main)]);
        project.write("backend.tf", format!("terraform {{\n  {backend}\n}}\n"));
        assert_eq!(rendered_data(&project, &[]), json!({}));
        assert_eq!(rendered_data(&project, &["--var", "v=flag"]), json!({ "v": "flag" }));
        project.set_env("TF_VAR_v", "environment");
        assert_eq!(rendered_data(&project, &[]), json!({ "v": "environment" }));

        project.unset_env("TF_VAR_v");
        project.write("a.auto.tfvars", "v = \"file\"");
        assert_eq!(rendered_data(&project, &[]), json!({}));
    }
}

#[test]
fn variables_are_read_from_tf_cli_args_and_a_flag_overrides_them() {
    let main = root_with_a_default();
    for name in ["TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"] {
        let mut project = Project::with(&[("main.tf", &main), ("env/a.tfvars", "v = \"file\"")]);
        project.set_env(name, "-lock=false -var 'v=two words'");
        assert_eq!(rendered_data(&project, &[]), json!({ "v": "two words" }));
        project.set_env(name, "-var-file=env/a.tfvars");
        assert_eq!(rendered_data(&project, &[]), json!({ "v": "file" }));
        assert_eq!(rendered_data(&project, &["--var", "v=flag"]), json!({ "v": "flag" }));

        let outside = project.home().join("outside.tfvars");
        project.write(&outside, "v = \"outside\"");
        project.set_env(name, format!("-var-file {}", outside.display()));
        assert_eq!(rendered_data(&project, &[]), json!({ "v": "outside" }));
    }
}

#[test]
fn a_file_outside_the_repository_is_not_read_without_trust() {
    let project =
        Project::with(&[("main.tf", &config_map("a", "data = { v = file(\"../home/key\") }"))]);
    project.write("../home/key", "private");
    assert_eq!(rendered_data(&project, &[]), json!({}));
    assert_eq!(rendered_data(&project, &["--trust"]), json!({ "v": "private" }));
    project.kubetf(&["trust"]).ok();
    assert_eq!(rendered_data(&project, &[]), json!({ "v": "private" }));
    assert_eq!(project.kubetf(&["trust", "--list"]).ok().trim(), project.root().to_str().unwrap());
    project.kubetf(&["trust", "--revoke"]).ok();
    assert_eq!(rendered_data(&project, &[]), json!({}));
}

#[test]
fn a_folder_outside_the_repository_is_not_listed_without_trust() {
    let names = "data = { v = join(\",\", fileset(\"../home\", \"k*\")) }";
    let project = Project::with(&[("main.tf", &config_map("a", names)), ("../home/key", "")]);
    assert_eq!(rendered_data(&project, &[]), json!({}));
    assert_eq!(rendered_data(&project, &["--trust"]), json!({ "v": "key" }));
}

#[test]
fn the_workspace_name_is_not_read_through_an_outside_symlink_without_trust() {
    let main = config_map("a", "data = { v = terraform.workspace }");
    let mut project = Project::with(&[("main.tf", &main), ("../home/environment", "private")]);
    std::os::unix::fs::symlink(project.home(), project.path(".terraform")).unwrap();
    for command in ["check", "status", "render"] {
        assert!(!project.kubetf(&[command]).ok().contains("private"), "{command}");
    }
    assert!(project.check(&[]).json()["skipped"].to_string().contains("kubetf trust"));
    assert_eq!(rendered_data(&project, &["--trust"]), json!({ "v": "private" }));
    project.set_env("TF_DATA_DIR", "../home");
    assert_eq!(rendered_data(&project, &[]), json!({ "v": "private" }));
}

#[test]
fn render_masks_secrets_and_lists_what_is_unknown() {
    let secret = config_map("a", "data = { key = \"aHVudGVyMg==\", other = var.v }")
        .replace("ConfigMap", "Secret");
    let project = Project::with(&[("main.tf", &format!("variable \"v\" {{}}\n{secret}"))]);
    assert_eq!(
        project.kubetf(&["render", "--format", "json"]).json()[0]["unknown"],
        json!(["data.other"])
    );
    assert!(!project.kubetf(&["render"]).ok().contains("aHVudGVyMg"));
    assert!(project.kubetf(&["render", "--show-secrets"]).ok().contains("key: aHVudGVyMg=="));
}

#[test]
fn converted_yaml_checks_clean_and_renders_the_same() {
    let project = Project::new();
    let yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\n\
         data: {script: 'echo ${HOME}'}\n";
    project.write("main.tf", run_with_input(project.command("kubetf").arg("convert"), yaml).ok());
    assert_eq!(errors_and_warnings(&project.check(&[])), [""; 0]);
    assert_eq!(rendered_data(&project, &[]), json!({ "script": "echo ${HOME}" }));
}

#[test]
fn status_says_what_is_missing() {
    let mut project = Project::with(&[("main.tf", &config_map("a", ""))]);
    project.write(
        ".terraform.lock.hcl",
        "provider \"providers.test/hashicorp/kubernetes\" {\n  version = \"2.38.0\"\n}\n",
    );
    project.set_env("PATH", tools::kubetf().parent().unwrap());
    project.set_env("TF_WORKSPACE", "blue");
    insta::assert_snapshot!(project.kubetf(&["status"]).ok());
}

#[test]
fn explain_has_a_page_for_every_code_that_it_lists() {
    let project = Project::new();
    let listing = project.kubetf(&["explain"]).ok();
    assert!(listing.lines().count() >= 32);
    for code in listing.lines().filter_map(|line| line.split(' ').next()) {
        assert!(project.kubetf(&["explain", code]).ok().lines().next().unwrap().contains(code));
    }
}
