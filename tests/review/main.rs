//! `check --base` and `diff --base`, on real Git repositories.

mod changes;
mod git;
mod markdown;
mod pull_request;
mod releases;

use kubetf_testkit::{CommandOutput, Project};

/// Makes a repository with one commit.
fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.commit();
    project
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{old} in {text}");
    project.write(file, text.replace(old, new));
}

fn diff(project: &Project) -> String {
    project.kubetf(&["diff", "--base", "HEAD"]).ok()
}

fn check(project: &Project) -> CommandOutput {
    project.check(&["--base", "HEAD"])
}

/// Each finding as `CODE ADDRESS`.
fn codes(output: &CommandOutput) -> Vec<String> {
    let describe = |finding: &serde_json::Value| {
        let address = finding["address"].as_str().unwrap_or_default();
        format!("{} {address}", finding["code"].as_str().unwrap())
    };
    output.findings().iter().map(describe).collect()
}

/// A `kubectl_manifest` with YAML on one line.
fn object(name: &str, yaml: &str) -> String {
    format!("resource \"kubectl_manifest\" \"{name}\" {{\n  yaml_body = \"{yaml}\"\n}}\n")
}
