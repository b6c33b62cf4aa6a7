//! States in the `kubernetes` backend, which creates a state that is missing when it is read.

use super::*;

fn remote_shop(plane: &ControlPlane, namespace: &str) -> Project {
    let mut project = Project::on(plane);
    // A unit with no provider has no lock file that would tell Terraform from OpenTofu.
    project.set_env("TG_TF_PATH", "terraform");
    write_shop(&project, "unused", namespace);
    std::fs::remove_dir_all(project.path("live/staging")).unwrap();
    let root = format!(
        r#"remote_state {{
  backend  = "kubernetes"
  generate = {{ path = "backend.tf", if_exists = "overwrite_terragrunt" }}
  config   = {{ namespace = "{namespace}", secret_suffix = path_relative_to_include() }}
}}
terraform {{
  before_hook "noise" {{
    commands = ["state"]
    execute  = ["sh", "-c", "echo '{{}}'; touch ${{get_terragrunt_dir()}}/pulled"]
  }}
}}
"#
    );
    project.write("live/root.hcl", root);
    project
}

fn writes(plane: &ControlPlane, namespace: &str) -> usize {
    let events = plane.audit();
    events
        .iter()
        .filter(|event| event.is_write() && event.uri.contains(&format!("/{namespace}/")))
        .count()
}

#[test]
fn a_state_is_pulled_through_terragrunt_in_a_trusted_folder() {
    let Some(plane) = tools::terragrunt().and(ControlPlane::shared()) else { return };
    let namespace = plane.namespace("pulled");
    let project = remote_shop(plane, &namespace);
    assert_contains(&skips(&project, &["--trust"]), &["run `terragrunt init`"]);
    assert!(!project.path("live/prod/.terragrunt-cache").exists());

    project.terragrunt("live/prod", &["apply", "-auto-approve"]).ok();
    project.kubectl(&["delete", "-n", &namespace, "deployment/web"]).ok();
    let before = writes(plane, &namespace);
    assert_contains(&skips(&project, &[]), &["not trusted"]);
    assert!(!project.path("live/prod/pulled").exists());

    assert_eq!(
        findings(&project, &["--trust"]),
        ["live/prod modules/web/main.tf:8 missing-object"]
    );
    assert!(project.path("live/prod/pulled").exists());
    assert_eq!(writes(plane, &namespace), before);
}

#[test]
fn outputs_come_from_a_remote_state_and_a_missing_one_is_not_created() {
    let Some(plane) = tools::terragrunt().and(ControlPlane::shared()) else { return };
    let namespace = plane.namespace("outputs");
    let project = remote_shop(plane, &namespace);
    project.write("live/base/terragrunt.hcl", INCLUDE);
    project.write(
        "live/base/main.tf",
        format!("output \"namespace\" {{\n  value = \"{namespace}\"\n}}\n"),
    );
    edit(&project, PROD, "inputs", "dependency \"base\" {\n  config_path = \"../base\"\n}\ninputs");
    edit(&project, PROD, &format!("\"{namespace}\""), "dependency.base.outputs.namespace");
    for unit in ["live/base", "live/prod"] {
        project.terragrunt(unit, &["apply", "-auto-approve"]).ok();
    }

    project.kubectl(&["scale", "-n", &namespace, "deployment/web", "--replicas=3"]).ok();
    let found = findings(&project, &["--trust", "live/prod"]);
    assert_eq!(
        found,
        ["live/prod modules/web/main.tf:14 ssa-conflict"],
        "{}",
        skips(&project, &["--trust"])
    );
    let mut client = open(&project, PROD, trusted());
    client.wait_for_finding("modules/web/main.tf", "ssa-conflict");
    client.shutdown();

    project.kubectl(&["delete", "-n", &namespace, "secret/tfstate-default-base"]).ok();
    let before = writes(plane, &namespace);
    assert_contains(&skips(&project, &["--trust", "live/prod"]), &["`dependency.base`"]);
    assert_eq!(writes(plane, &namespace), before);
}
