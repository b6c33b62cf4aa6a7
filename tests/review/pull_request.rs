//! One pull request in the example repository, as the manual tells it.

use kubetf_testkit::{ControlPlane, Project, tools};
use serde_json::Value;

use crate::edit;

const MODULE: &str = "modules/service/app.tf";

fn open_pull_request(project: &Project) {
    edit(project, MODULE, "web:1.4", "web:1.5");
    edit(project, MODULE, "name      = \"db\"", "name      = \"database\"");
    edit(project, MODULE, "\"standard\"", "var.log_level == \"debug\" ? \"standard\" : \"fast\"");
}

fn with_main_branch(project: Project) -> Project {
    project.copy_from("tests/cli/repository");
    project.write(MODULE, include_str!("story/app.tf")).commit();
    project.git(&["switch", "--create", "faster-disks"]);
    project
}

#[track_caller]
fn assert_in_manual(output: &str) {
    let page =
        std::fs::read_to_string(tools::repository().join("docs/guides/review-a-pull-request.md"))
            .unwrap();
    assert!(page.contains(output), "the guide lacks:\n{output}");
}

#[test]
fn the_reviewer_sees_what_breaks_and_the_author_mends_it() {
    let project = with_main_branch(Project::new());
    open_pull_request(&project);
    project.commit();

    assert_in_manual(&project.kubetf(&["diff", "--base", "main", "stacks/shop"]).ok());
    let arguments = ["check", "--base", "main", "--all-envs", "stacks/shop"];
    let check = project.kubetf(&arguments);
    assert_eq!(check.status, Some(1));
    assert_in_manual(&check.stdout);
    let comment = project.kubetf(&[&arguments[..], &["--format", "markdown"]].concat());
    assert_in_manual(comment.stdout.split("\n<details>").next().unwrap());
    insta::assert_snapshot!(comment.stdout);

    edit(&project, MODULE, "name = \"db\"", "name = \"database\"");
    edit(&project, MODULE, "var.log_level == \"debug\" ? \"standard\" : \"fast\"", "\"standard\"");
    project.kubetf(&["check", "--base", "main", "--all-envs"]).ok();

    project.write(
        "kubetf.toml",
        "severity = { pending-replace = \"warning\" }\n".to_owned() + &project.read("kubetf.toml"),
    );
    assert_eq!(project.kubetf(&["check", "--base", "main", "--all-envs"]).status, Some(1));
}

#[test]
fn the_base_predicts_what_terraform_plans_and_what_the_state_shows() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    let variables = format!(
        "variable \"name\" {{ default = \"{}\" }}\nvariable \"log_level\" {{ default = \"info\" }}\n",
        plane.namespace("review")
    );
    let root = |project: &Project| {
        project.write("main.tf", variables.clone() + &project.read(MODULE)).commit()
    };
    project
        .write(MODULE, include_str!("story/app.tf"))
        .write("kubetf.toml", "exclude = [\"modules/**\"]");
    root(&project);
    project.init_and_apply();
    open_pull_request(&project);
    root(&project);

    let serious = |arguments: &[&str]| -> Vec<(Value, Value)> {
        let findings = project.check(arguments).findings().into_iter();
        // Only the cluster can tell that it has no such storage class.
        let others = ["pending-change", "dangling-reference"];
        let findings =
            findings.filter(|finding| others.iter().all(|code| finding["code"] != *code));
        findings.map(|finding| (finding["code"].clone(), finding["line"].clone())).collect()
    };
    assert_eq!(serious(&["--base", "HEAD^"]).len(), 3);
    assert_eq!(serious(&["--base", "HEAD^"]), serious(&[]));

    let plan = project.terraform(&["plan", "-no-color"]).ok();
    assert!(plan.contains("Plan: 2 to add, 1 to change, 2 to destroy."), "{plan}");
    let diff = project.kubetf(&["diff", "--base", "HEAD^"]).ok();
    assert!(diff.contains("1 losing data, 1 replaced, 1 changed, 0 unchanged"), "{diff}");
}
