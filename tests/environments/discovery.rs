//! Tests which other environments kubetf finds when it verifies a fix. The fix's title names each
//! environment that it changes.

use kubetf_testkit::{CommandOutput, Project};

const ENV: &str = "variable \"env\" {}\n";
const PROTOCOL: &str = "variable \"protocol\" {}\n";
const PARTIAL_BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";
const MISSPELT: &str = "protocol = \"tcp\"\n";

fn service(namespace: &str, protocol: &str) -> String {
    format!(
        "resource \"kubernetes_service_v1\" \"a\" {{\n  metadata {{\n    name      = \"a\"\n    \
         namespace = {namespace}\n  }}\n  spec {{\n    port {{\n      port     = 80\n      \
         protocol = {protocol}\n    }}\n  }}\n}}\n"
    )
}

/// Runs an offline check that must offer one fix, and returns the text after "also changes" in that
/// fix's title.
#[track_caller]
fn also_changed(project: &Project, arguments: &[&str]) -> String {
    also_changed_in(&project.kubetf(&[&["check", "--offline"], arguments].concat()))
}

#[track_caller]
fn also_changed_in(output: &CommandOutput) -> String {
    let fixes: Vec<_> =
        output.stdout.lines().filter(|line| line.trim_start().starts_with("= fix")).collect();
    let [fix] = fixes[..] else { panic!("not one fix: {output:?}") };
    let names = fix.split_once("(also changes ").and_then(|(_, rest)| rest.split_once(')'));
    names.map_or("", |(names, _)| names).to_owned()
}

fn with_variables() -> String {
    format!("{ENV}{PROTOCOL}{}", service("var.env", "var.protocol"))
}

#[test]
fn a_shared_variable_file_may_be_loaded_last() {
    let project = Project::with(&[
        ("main.tf", &with_variables()),
        ("env/staging.tfvars", "env = \"staging\"\n"),
        ("env/prod.tfvars", "env = \"prod\"\n"),
        ("network.tfvars", MISSPELT),
    ]);
    for [first, last] in
        [["env/staging.tfvars", "network.tfvars"], ["network.tfvars", "env/staging.tfvars"]]
    {
        assert_eq!(
            also_changed(&project, &["--var-file", first, "--var-file", last]),
            "env/prod.tfvars"
        );
    }
}

#[test]
fn an_environment_may_have_several_variable_files_of_its_own() {
    let project = Project::with(&[
        ("main.tf", &with_variables()),
        ("env/staging/name.tfvars", "env = \"staging\"\n"),
        ("env/staging/network.tfvars", MISSPELT),
        ("env/prod/name.tfvars", "env = \"prod\"\n"),
        ("env/prod/network.tfvars", "protocol = \"TCP\"\n"),
    ]);
    let files =
        ["--var-file", "env/staging/network.tfvars", "--var-file", "env/staging/name.tfvars"];
    assert_eq!(also_changed(&project, &files), "");
}

#[test]
fn a_variable_file_outside_the_root_also_applies_to_sibling_roots() {
    let project = Project::with(&[
        ("web/main.tf", &with_variables()),
        ("db/main.tf", &with_variables()),
        ("env/staging.tfvars", &format!("env = \"staging\"\n{MISSPELT}")),
    ]);
    assert_eq!(
        also_changed(&project, &["web", "--var-file", "../env/staging.tfvars"]),
        "../env/staging.tfvars in db"
    );
}

#[test]
fn a_remote_backend_has_the_workspaces_that_the_configuration_mentions() {
    let mut project = Project::new();
    project.set_env("TF_WORKSPACE", "staging");
    for (protocol, expected) in [
        ("contains([\"prod\", \"staging\"], local.env) ? \"tcp\" : \"UDP\"", "the workspace prod"),
        ("{ staging = local.protocol, prod = local.protocol }[local.env]", "the workspace prod"),
        ("{ staging = local.protocol, prod = \"TCP\" }[local.env]", ""),
    ] {
        let locals = format!("locals {{\n  env = terraform.workspace\n  {MISSPELT}}}\n");
        project.write(
            "main.tf",
            format!("{PARTIAL_BACKEND}{locals}{}", service("local.env", protocol)),
        );
        assert_eq!(also_changed(&project, &[]), expected, "{protocol}");
    }
}

#[test]
fn a_pipeline_may_choose_the_environment_with_a_variable_and_a_backend_setting() {
    let one_state = PARTIAL_BACKEND.replace("{}", "{\n    key = \"shop\"\n  }");
    for (backend, protocol, expected) in [
        (PARTIAL_BACKEND, "\"tcp\"", "other values of `env`"),
        (
            PARTIAL_BACKEND,
            "contains([\"prod\", \"staging\"], var.env) ? \"tcp\" : \"UDP\"",
            "env=prod",
        ),
        (&one_state, "\"tcp\"", ""),
    ] {
        let project = Project::with(&[(
            "main.tf",
            &format!("{backend}{ENV}{}", service("var.env", protocol)),
        )]);
        assert_eq!(
            also_changed(&project, &["--var", "env=staging"]),
            expected,
            "{backend}{protocol}"
        );
    }
}

#[test]
fn an_excluded_folder_counts_if_it_has_a_backend() {
    let call = "module \"app\" {\n  source = \"../app\"\n}\n";
    let project = Project::with(&[
        ("kubetf.toml", "exclude = [\"prod\", \"example\"]\n"),
        ("app/main.tf", &service("\"shop\"", "\"tcp\"")),
        ("staging/main.tf", call),
        ("example/main.tf", call),
        ("prod/main.tf", &format!("{PARTIAL_BACKEND}{call}")),
    ]);
    assert_eq!(also_changed(&project, &["staging"]), "prod");
}

#[cfg(unix)]
#[test]
fn without_git_a_sibling_root_that_symlinks_the_file_counts() {
    let project =
        Project::with(&[("staging/main.tf", &service("\"shop\"", "\"tcp\"")), ("prod/own.tf", "")]);
    std::os::unix::fs::symlink("../staging/main.tf", project.path("prod/main.tf")).unwrap();
    let mut check = project.command("kubetf");
    check.args(["check", "--offline"]).current_dir(project.path("staging"));
    assert_eq!(also_changed_in(&kubetf_testkit::run(&mut check)), "../prod");
}

#[test]
fn a_report_lists_fewer_fixes_where_each_is_judged_in_many_units() {
    let faulty = service("\"shop\"", "\"tcp\"");
    let services: String =
        (0..8).map(|index| faulty.replace("\"a\"", &format!("\"a{index}\""))).collect();
    let project = Project::with(&[("app/main.tf", &services)]);
    for index in 0..21 {
        project.write(
            format!("envs/{index}/main.tf"),
            "module \"app\" {\n  source = \"../../app\"\n}\n",
        );
    }
    let output = project.kubetf(&["check", "--offline"]);
    assert_eq!(output.stdout.matches("and 15 more)").count(), 5, "{output:?}");
}
