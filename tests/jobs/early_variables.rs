//! Variables that Terraform and OpenTofu need before they plan: for a module's source, and for the
//! state's encryption.

use kubetf_testkit::{ControlPlane, Editor, Project};
use serde_json::json;

use crate::{apply, config_map, open_with, plan, run_job};

const ENCRYPTION: &str = r#"
variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "own" { passphrase = var.passphrase }
    method "aes_gcm" "own" { keys = key_provider.pbkdf2.own }
    state { method = method.aes_gcm.own }
    plan { method = method.aes_gcm.own }
  }
}
"#;

const COMPUTED_CALL: &str = r#"
variable "flavour" {
  type  = string
  const = true
}
module "app" { source = "./modules/${var.flavour}" }
"#;

/// Initialises, plans and applies from an editor, and then reads the state from the command line.
fn assert_whole_loop_works(project: &Project) {
    let mut client = open_with(project, Editor::Neovim, json!({ "varFiles": ["env/prod.tfvars"] }));
    run_job(&mut client, "kubetf.init", json!({})).unwrap();
    client.answer_prompts("Apply");
    let planned = plan(&mut client);
    apply(&mut client, &planned).unwrap();

    let report = project.check(&["--trust", "--var-file", "env/prod.tfvars"]).json();
    assert_eq!((&report["findings"], &report["skipped"]), (&json!([]), &json!([])));
    assert_eq!(report["checked"], 1);
}

#[test]
fn opentofu_gets_the_passphrase_of_its_state_from_a_variable_file() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.write("main.tf", config_map(&plane.namespace("encrypted"), "a", "\"calm\""));
    project.write("encryption.tofu", ENCRYPTION);
    project.write("env/prod.tfvars", "passphrase = \"correct horse battery staple\"\n");
    assert_whole_loop_works(&project);
    assert!(project.read("terraform.tfstate").contains("encrypted_data"));
}

#[test]
fn terraform_gets_a_modules_source_from_a_variable_file() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.write("main.tf", COMPUTED_CALL);
    project.write("modules/web/main.tf", config_map(&plane.namespace("computed"), "a", "\"calm\""));
    project.write("env/prod.tfvars", "flavour = \"web\"\n");
    assert_whole_loop_works(&project);
}
