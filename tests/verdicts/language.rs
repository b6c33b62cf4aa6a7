//! What current releases of Terraform and OpenTofu add to the language.

use kubetf_testkit::Project;

use crate::scenario::{Scenario, claim};

const NAMESPACE: &str = r#"
variable "name" { default = "Not A Name" }
resource "kubernetes_namespace_v1" "a" {
  metadata { name = var.name }
}
"#;

#[test]
fn a_module_with_a_computed_source_is_checked_through_its_caller_alone() {
    let call = |name: &str| {
        format!(
            "locals {{ modules = \"./modules\" }}\n\
             module \"a\" {{\n  source = \"${{local.modules}}/base\"\n  name = \"{name}\"\n}}\n"
        )
    };
    let project = Project::with(&[("main.tf", &call("shop")), ("modules/base/main.tf", NAMESPACE)]);
    let check = project.check(&["--offline"]);
    assert_eq!((check.findings().len(), &check.json()["checked"]), (0, &1.into()));

    project.write("main.tf", call("Shop"));
    assert_eq!(project.check(&["--offline"]).findings()[0]["file"], "modules/base/main.tf");
}

#[test]
fn instances_of_a_module_that_get_their_own_provider_are_no_duplicates() {
    let root = |provider: &str| {
        format!(
            r#"
provider "kubernetes" {{
  alias          = "by_cluster"
  for_each       = toset(["eu", "us"])
  config_context = each.key
}}
provider "kubernetes" {{ config_context = "eu" }}
module "base" {{
  source    = "./base"
  for_each  = toset(["eu", "us"])
  name      = "monitoring"
  providers = {{ kubernetes = {provider} }}
}}
"#
        )
    };
    for (provider, duplicates) in [("kubernetes.by_cluster[each.key]", 0), ("kubernetes", 1)] {
        let project = Project::with(&[("main.tofu", &root(provider)), ("base/main.tf", NAMESPACE)]);
        assert_eq!(project.check(&["--offline"]).errors_and_warnings().len(), duplicates);
    }
}

#[test]
fn an_instance_that_is_forgotten_loses_no_data() {
    let Some(scenario) = Scenario::new() else { return };
    scenario.write("main.tf", &claim("data", "\"slow\"", "count = 1"));
    scenario.apply_in_sync();
    for (lines, lost) in [("count = 0", 1), ("count = 0\nlifecycle { destroy = false }", 0)] {
        scenario.write("main.tf", &claim("data", "\"slow\"", lines));
        assert_eq!(scenario.check(&[]).addresses("data-loss").len(), lost, "{lines}");
    }
}

#[test]
fn a_bare_removed_block_forgets_in_opentofu_and_destroys_in_terraform() {
    for (program, action, lost) in [("tofu", "forget", 0), ("terraform", "delete", 1)] {
        let Some(scenario) = Scenario::new() else { return };
        let run = |arguments: &[&str]| {
            kubetf_testkit::run(scenario.project.command(program).args(arguments)).ok()
        };
        scenario.write("main.tf", &claim("data", "\"slow\"", ""));
        run(&["init"]);
        run(&["apply", "-auto-approve"]);

        scenario.write(
            "main.tf",
            "removed {\n  from = kubernetes_persistent_volume_claim_v1.data\n}\n",
        );
        run(&["plan", "-out=saved"]);
        let plan: serde_json::Value = run(&["show", "-json", "saved"]).parse().unwrap();
        assert_eq!(plan["resource_changes"][0]["change"]["actions"][0], action);
        assert_eq!(scenario.check(&[]).addresses("data-loss").len(), lost, "{program}");
    }
}
