//! Files that Terragrunt refuses give an error on their line.

use kubetf_testkit::tools;

use super::*;

/// Returns each error of `unit` as `FILE:LINE: MESSAGE`.
fn errors(project: &Project) -> Vec<String> {
    let overlay = Machine::of(project).evaluate("unit").overlay;
    let mut described = Vec::new();
    for error in &overlay.errors {
        let location = overlay.sources.locate(error.span).unwrap();
        let file = location.file.path.strip_prefix(project.root()).unwrap().display();
        let line = location.file.text[..location.range.start].matches('\n').count() + 1;
        described.push(format!("{file}:{line}: {}", error.message));
    }
    described
}

#[track_caller]
fn assert_refused(files: &[(&str, &str)], expected: &[&str]) {
    let project = Project::with(files);
    assert_eq!(errors(&project), expected);
    if tools::terragrunt().is_some() {
        project.write("unit/main.tf", "");
        assert_ne!(project.terragrunt("unit", &["plan"]).status, Some(0));
    }
}

fn include(path: &str) -> String {
    format!("include \"root\" {{\n  path = {path}\n}}\n")
}

fn dependency(path: &str) -> String {
    format!("dependency \"other\" {{\n  config_path = \"{path}\"\n  mock_outputs = {{}}\n}}\n")
}

#[test]
fn a_missing_parent() {
    assert_refused(
        &[("unit/terragrunt.hcl", &include("find_in_parent_folders(\"absent-root.hcl\")"))],
        &["unit/terragrunt.hcl:2: no folder above `unit` has `absent-root.hcl`"],
    );
    assert_refused(
        &[("unit/terragrunt.hcl", &include("\"../root.hcl\""))],
        &["unit/terragrunt.hcl:2: `../root.hcl` cannot be read: it does not exist"],
    );
    assert_refused(
        &[("unit/terragrunt.hcl", "locals {\n  unused = read_terragrunt_config(\"env.hcl\")\n}\n")],
        &["unit/terragrunt.hcl:2: `env.hcl` cannot be read: it does not exist"],
    );
}

#[test]
fn an_include_cycle() {
    assert_refused(
        &[("unit/terragrunt.hcl", &include("\"terragrunt.hcl\""))],
        &["unit/terragrunt.hcl:2: this file includes itself"],
    );
    assert_refused(
        &[
            ("unit/terragrunt.hcl", &include("\"../root.hcl\"")),
            ("root.hcl", &include("\"unit/terragrunt.hcl\"")),
        ],
        &[
            "unit/terragrunt.hcl:2: `../root.hcl` has an `include` of its own, and Terragrunt allows only one level",
            "root.hcl:2: this file is included itself, and Terragrunt allows only one level",
        ],
    );
}

#[test]
fn a_dependency_cycle() {
    assert_refused(
        &[
            ("unit/terragrunt.hcl", &dependency("../a")),
            ("a/terragrunt.hcl", &dependency("../b")),
            ("b/terragrunt.hcl", &dependency("../unit")),
        ],
        &[
            "unit/terragrunt.hcl:2: the dependencies form a cycle: this unit needs ../a, which needs ../b, which needs this unit",
        ],
    );
}

#[test]
fn a_dependency_that_is_not_there() {
    assert_refused(
        &[("unit/terragrunt.hcl", &dependency("../gone"))],
        &["unit/terragrunt.hcl:2: there is no unit at `../gone`"],
    );
}

#[test]
fn locals_that_refer_to_each_other() {
    assert_refused(
        &[("unit/terragrunt.hcl", "locals {\n  a = local.b\n  b = local.a\n}\n")],
        &["unit/terragrunt.hcl:2: this value depends on itself"],
    );
}

/// Terragrunt itself never ends on this one, so it is not run.
#[test]
fn a_file_that_reads_itself() {
    let reads = "locals {\n  a = read_terragrunt_config(\"a.hcl\")\n}\n";
    let project = Project::with(&[("unit/terragrunt.hcl", reads), ("unit/a.hcl", reads)]);
    assert_eq!(errors(&project), ["unit/a.hcl:2: reading `a.hcl` leads back to this line"]);
}

#[test]
fn a_unit_past_a_limit_is_refused() {
    let chain: String =
        (0..300).map(|index| format!("  a{index} = local.a{}\n", index + 1)).collect();
    let project =
        Project::with(&[("unit/terragrunt.hcl", &format!("locals {{\n{chain}  a300 = 1\n}}\n"))]);
    assert!(errors(&project)[0].ends_with("more than 200 deep"));

    project.write(
        "unit/terragrunt.hcl",
        "inputs = { for n in range(101) : n => read_terragrunt_config(\"${n}.hcl\") }",
    );
    for index in 0..101 {
        project.write(format!("unit/{index}.hcl"), "");
    }
    assert_eq!(
        errors(&project),
        ["unit/terragrunt.hcl:1: the unit reads more than 100 configuration files"]
    );
}
