//! A team's repository: two stacks share a module, in two environments on two control planes, with
//! remote state.

use kubetf_testkit::{ControlPlane, Project};
use serde_json::json;

use crate::errors_and_warnings;

fn apply(project: &Project, stack: &str, environment: &str) {
    let chdir = format!("-chdir=stacks/{stack}");
    let terraform =
        |arguments: &[&str]| project.terraform(&[&[chdir.as_str()], arguments].concat()).ok();
    terraform(&["init"]);
    terraform(&["workspace", "new", environment]);
    terraform(&["apply", "-auto-approve", &format!("-var-file=env/{environment}.tfvars")]);
}

#[test]
fn each_environment_is_checked_against_its_own_cluster_and_state() {
    let (Some(staging), Some(prod)) = (ControlPlane::shared(), ControlPlane::private()) else {
        return;
    };
    let project = Project::on(staging);
    project.copy_from("tests/cli/repository");
    project.add_context("staging", staging);
    project.add_context("prod", &prod);

    let first_run = project.check(&[]);
    assert_eq!(
        (first_run.status, errors_and_warnings(&first_run)),
        (Some(0), vec![]),
        "{first_run:?}"
    );

    apply(&project, "shop", "prod");
    apply(&project, "shop", "staging");
    apply(&project, "blog", "staging");
    let states = || staging.kubectl(&["get", "secrets,leases", "-n", "default", "-o", "json"]).ok();
    let before = states();
    assert!(
        project.check(&["--env", "staging"]).json()["skipped"].to_string().contains("kubetf trust")
    );
    project.kubetf(&["trust"]).ok();

    let clean = project.kubetf(&["check", "--env", "staging", "--require-cluster"]).ok();
    assert_eq!(
        clean,
        "Checked 4 objects in 2 root modules against cluster staging: no findings; nothing \
         skipped. Blocks: 2 checked, 0 partly checked, 0 skipped.\n"
    );

    let patch = r#"{"data": {"log_level": "trace"}}"#;
    prod.kubectl(&["patch", "-n", "shop", "configmap/settings", "-p", patch]).ok();
    staging.kubectl(&["delete", "-n", "blog", "configmap/settings"]).ok();
    let in_staging = project.check(&["--env", "staging"]);
    let in_prod = project.check(&["--env", "prod"]);
    assert_eq!(errors_and_warnings(&in_staging), ["modules/service/main.tf:15 missing-object"]);
    assert_eq!(in_staging.json()["findings"][0]["root"], "stacks/blog");
    assert_eq!(errors_and_warnings(&in_prod), ["modules/service/main.tf:21 drift"]);
    assert!(
        in_prod.json()["skipped"].to_string().contains("no state for the workspace `prod`"),
        "{in_prod:?}"
    );

    let in_all = project.check(&["--all-envs", "--require-cluster"]);
    let found = in_all.errors_and_warnings().into_iter();
    let found: Vec<_> =
        found.map(|one| json!([one["root"], one["environments"], one["code"]])).collect();
    assert_eq!(
        found,
        [
            json!(["stacks/blog", ["staging"], "missing-object"]),
            json!(["stacks/shop", ["prod"], "drift"])
        ],
        "{in_all:?}"
    );

    let diff = project.kubetf(&["diff", "stacks/shop", "--env", "prod", "--exit-code"]);
    assert!(diff.status == Some(1) && diff.stdout.contains("-   trace\n+   info\n"), "{diff:?}");
    let status = project.kubetf(&["status", "stacks/shop", "--env", "prod"]).ok();
    assert!(
        [&prod.server(), "kubetf.toml", "state pull"].iter().all(|part| status.contains(part)),
        "{status}"
    );

    assert_eq!(states(), before, "reading must neither create nor lock a state");
    let events = staging.audit().into_iter().chain(prod.audit());
    assert_eq!(events.filter(|event| event.is_from_kubetf() && event.is_write()).count(), 0);
}
