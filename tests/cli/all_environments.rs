//! `check --all-envs`, with no cluster.

use kubetf_testkit::{CommandOutput, Project, config_map};
use serde_json::{Value, json};

use crate::{TYPO, assert_refused};

const CONFIG: &str = r#"
[environments.staging]
var-files = ["env/staging.tfvars"]
workspace = "staging"

[environments.prod]
var-files = ["env/prod.tfvars"]
workspace = "prod"
"#;

/// Has a typo in every environment, and a wrong type where `flag` is no boolean.
fn root() -> String {
    config_map("a", TYPO) + &config_map("b", "immutable = var.flag") + "variable \"flag\" {}\n"
}

/// `shop` has two environments, and `dns` has none.
fn configured() -> Project {
    Project::with(&[
        ("kubetf.toml", CONFIG),
        ("shop/main.tf", &root()),
        ("shop/env/staging.tfvars", "flag = true\n"),
        ("shop/env/prod.tfvars", "flag = []\n"),
        ("dns/main.tf", &config_map("dns", TYPO)),
    ])
}

fn check_all(project: &Project, flags: &[&str]) -> CommandOutput {
    project.check(&[&["--offline", "--all-envs"], flags].concat())
}

/// Each finding as `ROOT CODE ENVIRONMENTS`.
fn listing(output: &CommandOutput) -> Vec<String> {
    let describe = |finding: &Value| {
        assert_eq!(finding["environment"], finding["environments"][0]);
        let [root, code] = ["root", "code"].map(|key| finding[key].as_str().unwrap());
        format!("{root} {code} {}", finding["environments"].to_string().replace('"', ""))
    };
    output.findings().iter().map(describe).collect()
}

/// A state in which `kubernetes_namespace_v1.this` has this name.
fn state_with_namespace(name: &str) -> String {
    let resource = json!({
        "mode": "managed",
        "type": "kubernetes_namespace_v1",
        "name": "this",
        "provider": "provider[\"registry.terraform.io/hashicorp/kubernetes\"]",
        "instances": [{ "attributes": { "id": name, "metadata": [{ "name": name }] } }],
    });
    json!({ "version": 4, "serial": 1, "lineage": name, "resources": [resource] }).to_string()
}

fn with_a_namespace_for_each_file() -> Project {
    let main = "variable \"name\" {}\n\
        resource \"kubernetes_namespace_v1\" \"this\" {\n  metadata { name = var.name }\n}\n";
    Project::with(&[
        ("main.tf", main),
        ("dev.tfvars", "name = \"dev\"\n"),
        ("prod.tfvars", "name = \"prod\"\n"),
    ])
}

#[test]
fn a_shared_finding_is_shown_once_and_a_root_with_no_environment_is_checked_once() {
    let output = check_all(&configured(), &[]);
    assert_eq!(
        listing(&output),
        ["dns unknown-field []", "shop unknown-field [prod,staging]", "shop wrong-type [prod]"]
    );
    assert_eq!((output.status, &output.json()["checked"]), (Some(1), &json!(5)));
}

#[test]
fn one_environment_is_named_too() {
    let output = configured().check(&["--offline", "--env", "staging"]);
    assert_eq!(listing(&output), ["dns unknown-field []", "shop unknown-field [staging]"]);
}

#[test]
fn every_format_names_the_environments() {
    let project = configured();
    let report = |format| project.kubetf(&["check", "--offline", "--all-envs", "--format", format]);
    for format in ["text", "github", "junit"] {
        insta::assert_snapshot!(format, report(format).stdout);
    }
    let result = report("sarif").json()["runs"][0]["results"][1].take();
    assert_eq!(result["properties"]["environments"], json!(["prod", "staging"]));
    assert!(result["message"]["text"].as_str().unwrap().ends_with("(in prod, staging)"));
}

#[test]
fn the_name_of_an_environment_stays_text() {
    let config = "[environments.\"<a&b>\\n::error::%0A##[x]\"]\n";
    let project = Project::with(&[("kubetf.toml", config), ("main.tf", &config_map("a", TYPO))]);
    let report = |format| project.kubetf(&["check", "--offline", "--all-envs", "--format", format]);
    let github = report("github");
    assert!(github.stdout.contains("(in <a&b>%0A::error::%250A"), "{github:?}");
    assert_eq!(github.stdout.lines().filter(|line| line.starts_with("::")).count(), 1);
    let junit = report("junit").stdout;
    assert!(junit.contains("&lt;a&amp;b&gt;") && !junit.contains("<a&b>"), "{junit}");
}

#[test]
fn it_cannot_be_used_with_env() {
    let project = configured();
    assert_refused(&check_all(&project, &["--env", "prod"]), &["--all-envs", "--env"]);
    assert_refused(&project.kubetf(&["--env", "prod", "check", "--all-envs"]), &["--all-envs"]);
}

#[test]
fn variable_files_are_environments_where_none_is_configured() {
    let project = Project::with(&[
        ("main.tf", &root()),
        ("env/common.tfvars", "flag = []\n"),
        ("env/dev.tfvars", "flag = true\n"),
        ("env/prod.tfvars", ""),
        ("env/prod.backend.tfvars", "bucket = \"states\"\n"),
    ]);
    assert_eq!(
        listing(&check_all(&project, &[])),
        [". unknown-field [env/dev.tfvars,env/prod.tfvars]", ". wrong-type [env/prod.tfvars]"]
    );

    // A file on the command line goes to every environment, and is none itself.
    project.write("local.tfvars", "flag = false\n");
    assert_eq!(
        listing(&check_all(&project, &["--var-file", "local.tfvars"])),
        [". unknown-field [env/dev.tfvars,env/prod.tfvars]"]
    );
}

#[test]
fn the_defaults_are_an_environment_beside_a_single_file() {
    let main = root().replace("\"flag\" {}", "\"flag\" { default = [] }");
    let project = Project::with(&[("main.tf", &main), ("prod.tfvars", "flag = true\n")]);
    assert_eq!(
        listing(&check_all(&project, &[])),
        [". unknown-field [prod.tfvars,default]", ". wrong-type [default]"]
    );
}

#[test]
fn each_variable_file_meets_the_state_of_its_own_workspace() {
    let project = with_a_namespace_for_each_file();
    for (workspace, name) in [("dev", "dev"), ("prod", "production"), ("demo", "demo")] {
        let file = format!("terraform.tfstate.d/{workspace}/terraform.tfstate");
        project.write(file, state_with_namespace(name));
    }
    project.write(".terraform/environment", "prod");
    let output = check_all(&project, &[]);
    assert_eq!(listing(&output), [". data-loss [prod.tfvars]"]);

    // No file goes with the third workspace, so its variables are unknown.
    let skipped = output.json()["skipped"].take();
    let mut skips = skipped.as_array().unwrap().iter();
    let unknown = skips.find(|skip| skip["reason"].as_str().unwrap().contains("are unknown"));
    assert_eq!(unknown.unwrap()["environments"], json!(["demo"]));
}

#[test]
fn a_state_that_may_be_any_environments_is_compared_with_none() {
    let project = with_a_namespace_for_each_file();
    project.write("terraform.tfstate", state_with_namespace("dev"));
    let mistaken = project.check(&["--offline", "--var-file", "prod.tfvars"]);
    assert_eq!(listing(&mistaken), [". data-loss []"]);

    let config = "environments.dev.var-files = [\"dev.tfvars\"]\n\
        environments.prod.var-files = [\"prod.tfvars\"]\n";
    for config in ["", config] {
        let output = check_all(project.write("kubetf.toml", config), &[]);
        assert_eq!(listing(&output), [""; 0]);
        assert!(
            output.stdout.contains("cannot tell which environment it belongs to"),
            "{output:?}"
        );
    }
}

#[test]
fn workspaces_are_environments() {
    let main = "resource \"kubernetes_namespace_v1\" \"this\" {\n  \
        metadata { name = terraform.workspace }\n}\n";
    let project = Project::with(&[
        ("main.tf", main),
        ("terraform.tfstate", &state_with_namespace("old")),
        ("terraform.tfstate.d/dev/terraform.tfstate", &state_with_namespace("dev")),
        ("terraform.tfstate.d/prod/terraform.tfstate", &state_with_namespace("old")),
    ]);
    assert_eq!(listing(&check_all(&project, &[])), [". data-loss [prod,default]"]);
}

#[test]
fn a_baseline_silences_a_finding_only_in_the_environments_that_had_it() {
    let project = configured();
    check_all(&project, &["--write-baseline", "baseline.json"]).ok();
    let output = check_all(&project, &["--baseline", "baseline.json"]);
    assert_eq!((output.status, &output.json()["inBaseline"]), (Some(0), &json!(3)));
    project.check(&["--offline", "--env", "prod", "--baseline", "baseline.json"]).ok();

    project.write("shop/env/staging.tfvars", "flag = []\n");
    let output = check_all(&project, &["--baseline", "baseline.json"]);
    assert_eq!(listing(&output), ["shop wrong-type [staging]"]);
}

#[test]
fn a_baseline_with_no_environments_holds_in_each() {
    let project = configured();
    project.check(&["--offline", "--env", "prod", "--write-baseline", "baseline.json"]).ok();
    assert!(!project.read("baseline.json").contains("environments"));
    project.write("shop/env/staging.tfvars", "flag = {}\n");
    check_all(&project, &["--baseline", "baseline.json"]).ok();
}

#[test]
fn fix_mends_each_environment_and_shared_text_once() {
    let quota = |name, cpu| {
        config_map(name, &format!("spec       = {{ hard = {{ cpu = {cpu} }} }}"))
            .replace("ConfigMap", "ResourceQuota")
    };
    let main = quota("a", "\"0.5\"") + &quota("b", "var.cpu") + "variable \"cpu\" {}\n";
    let project = configured();
    project.write("shop/main.tf", &main);
    project.write("shop/env/staging.tfvars", "cpu = \"0.1\"\n");
    project.write("shop/env/prod.tfvars", "cpu = \"0.2\"\n");

    let output = check_all(&project, &["--fix", "shop"]);
    assert_eq!((output.status, &output.json()["fixed"]), (Some(0), &json!(3)), "{output:?}");
    assert_eq!(project.read("shop/main.tf"), main.replace("0.5", "500m"));
    assert_eq!(project.read("shop/env/staging.tfvars"), "cpu = \"100m\"\n");
    assert_eq!(project.read("shop/env/prod.tfvars"), "cpu = \"200m\"\n");
}

#[test]
fn the_one_new_finding_among_many_units_has_its_fixes_listed() {
    let project = Project::new();
    for number in 0..45 {
        project.write(format!("r{number:02}/main.tf"), config_map("a", TYPO));
    }
    check_all(&project, &["--write-baseline", "baseline.json"]).ok();
    project.write("z/main.tf", config_map("a", TYPO));
    let report =
        project.kubetf(&["check", "--offline", "--all-envs", "--baseline", "baseline.json"]);
    assert_eq!(report.stdout.matches("fix: Change to `immutable`").count(), 1, "{report:?}");
}

#[test]
fn require_cluster_names_each_environment_that_has_none() {
    let output = configured().check(&["--all-envs", "--require-cluster", "shop"]);
    let failures = output.json()["failures"].take();
    let subject = |failure: &Value| failure.as_str().unwrap().split(':').next().map(String::from);
    let subjects: Vec<_> = failures.as_array().unwrap().iter().filter_map(subject).collect();
    assert_eq!(subjects, ["root module shop in prod", "root module shop in staging"]);
    assert_eq!(output.status, Some(2));
}

#[test]
fn environments_past_the_limit_make_the_check_incomplete() {
    let project = Project::with(&[("main.tf", &config_map("a", ""))]);
    for number in 0..101 {
        project.write(format!("env/e{number}.tfvars"), "");
    }
    let output = check_all(&project, &[]);
    assert_refused(&output, &["only the first 100 of its environments"]);
    assert_eq!(output.json()["checked"], 100);
}
