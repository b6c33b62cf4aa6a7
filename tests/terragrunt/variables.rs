//! What kubetf says that Terraform is given, held against what an apply through Terragrunt writes.

use super::*;

const MODULE: &str = r#"
variable "namespace" { type = string }
variable "untyped_map" {}
variable "untyped_number" {}
variable "any_map" { type = any }
variable "typed_json" { type = map(string) }
variable "typed_set" { type = set(string) }
variable "interpolation" { type = list(string) }
variable "nulled" { default = "default" }
variable "not_nullable" {
  default  = "default"
  nullable = false
}
variable "null_over_tfvars" { default = "default" }
variable "unset" { default = "default" }
variable "from_process" {}
variable "from_env_vars" {}
variable "from_unit_tfvars" {}
variable "from_generated_tfvars" {}
variable "from_var_file" {}
variable "from_flag" {}

resource "kubernetes_config_map_v1" "all" {
  metadata {
    name      = "all"
    namespace = var.namespace
  }
  data = { for name, value in {
    untyped_map           = var.untyped_map
    untyped_number        = var.untyped_number
    any_map               = var.any_map
    typed_json            = var.typed_json
    typed_set             = var.typed_set
    interpolation         = var.interpolation
    nulled                = var.nulled
    not_nullable          = var.not_nullable
    null_over_tfvars      = var.null_over_tfvars
    unset                 = var.unset
    from_process          = var.from_process
    from_env_vars         = var.from_env_vars
    from_unit_tfvars      = var.from_unit_tfvars
    from_generated_tfvars = var.from_generated_tfvars
    from_var_file         = var.from_var_file
    from_flag             = var.from_flag
    replaced_file         = file("${path.module}/note.txt")
    module_file           = file(abspath("${path.module}/../shared.txt"))
    generated_file        = file("generated.yaml")
    files                 = fileset(path.module, "*.txt")
    cwd                   = path.cwd
    generated_local       = local.generated
    own_local             = local.own
    overridden_local      = local.overridden
  } : name => jsonencode(value) }
}

locals {
  overridden = "module"
}
"#;

const UNIT: &str = r#"
terraform {
  source = "../../modules//all"
  extra_arguments "all" {
    commands           = get_terraform_commands_that_need_vars()
    arguments          = ["-var", "from_flag=flag", "-var=from_var_file=flag"]
    required_var_files = ["extra.tfvars"]
    env_vars           = { TF_VAR_from_env_vars = "env_vars" }
  }
}

generate "locals" {
  path      = "generated.tf"
  if_exists = "overwrite"
  contents  = "locals {\n  generated = \"${basename(get_terragrunt_dir())}\"\n}\n"
}
generate "override" {
  path      = "a_override.tf"
  if_exists = "overwrite"
  contents  = "locals {\n  overridden = \"override\"\n}\n"
}
generate "skipped" {
  path      = "own.tf"
  if_exists = "skip"
  contents  = "locals {\n  own = \"generated\"\n}\n"
}
generate "removed" {
  path        = "removed.txt"
  if_exists   = "overwrite"
  disable     = true
  if_disabled = "remove"
  contents    = ""
}
generate "variables" {
  path      = "generated.auto.tfvars"
  if_exists = "overwrite"
  contents  = "from_generated_tfvars = \"generated\"\n"
}
generate "data" {
  path      = "generated.yaml"
  if_exists = "overwrite"
  contents  = "a: 1\n"
}

inputs = {
  namespace             = "NAMESPACE"
  untyped_map           = { b = [1, true], a = "<x>" }
  untyped_number        = 1.5
  any_map               = { set = toset(["b", "a"]), none = null }
  typed_json            = jsonencode({ a = 1 })
  typed_set             = ["b", "a", "b"]
  interpolation         = ["$${kept}"]
  nulled                = null
  not_nullable          = null
  null_over_tfvars      = null
  undeclared            = "ignored"
  from_process          = "input"
  from_env_vars         = "input"
  from_unit_tfvars      = "input"
  from_generated_tfvars = "input"
  from_var_file         = "input"
  from_flag             = "input"
}
"#;

#[test]
fn every_variable_and_file_is_what_apply_gets() {
    let Some(plane) = tools::terragrunt().and(ControlPlane::shared()) else { return };
    let namespace = plane.namespace("variables");
    let mut project = Project::on(plane);
    project.set_env("TF_VAR_from_process", "process");
    project.set_env("TF_VAR_from_env_vars", "process");
    for (file, text) in [
        ("live/root.hcl", ROOT),
        ("live/all/terragrunt.hcl", &(INCLUDE.to_owned() + &UNIT.replace("NAMESPACE", &namespace))),
        ("live/all/terraform.tfvars", "from_unit_tfvars = \"unit\"\nnull_over_tfvars = \"unit\"\n"),
        ("live/all/extra.tfvars", "from_var_file = \"file\"\n"),
        ("live/all/note.txt", "the unit's"),
        ("live/all/own.txt", ""),
        ("live/all/own.tf", "locals {\n  own = \"unit\"\n}\n"),
        ("modules/all/main.tf", MODULE),
        ("modules/all/terraform.tfvars", "unset = \"replaced by the unit's file\"\n"),
        ("modules/all/note.txt", "the module's"),
        ("modules/all/removed.txt", ""),
        ("modules/shared.txt", "beside the module"),
    ] {
        project.write(file, text);
    }
    let predicted = project.kubetf(&["render", "--format", "json"]).json();

    project.terragrunt("live/all", &["apply", "-auto-approve"]).ok();
    let applied = plane.get(&namespace, "configmap/all").unwrap();
    for (name, value) in applied["data"].as_object().unwrap() {
        assert_eq!(predicted[0]["object"]["data"][name], *value, "{name}");
    }
    assert_eq!(project.check(&[]).findings(), [] as [Value; 0]);
    assert_eq!(skips(&project, &[]), "[]");
}
