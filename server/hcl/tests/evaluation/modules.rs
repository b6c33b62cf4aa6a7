//! Module calls, their outputs and their providers.

use std::path::{Path, PathBuf};

use crate::fixture::{Fixture, ROOT, evaluate, instances, place};

const ECHO: &str = r#"
#- ../echo/main.tf
variable "a" { default = "a" }
variable "b" { default = "b" }
output "a" { value = var.a }
output "b" { value = var.b }
output "here" {
  value     = path.module
  sensitive = true
}"#;

#[test]
fn an_output_depends_only_on_the_arguments_that_it_reads() {
    let calls = r#"
module "one" {
  source = "../echo"
  b      = module.many["k"].a
}
module "many" {
  source   = "../echo"
  for_each = toset(["k"])
  a        = "${each.key}${module.one.a}"
  b        = module.counted[*].a
}
module "counted" {
  source = "../echo"
  count  = 2
  a      = count.index
  b      = module.many["k"].b
}"#;
    Fixture::new(&format!("{calls}{ECHO}")).check(
        r#"
        module.one ==> {a = "a", b = "ka", here = !"../echo"}
        [module.one["b"], module.counted[1].b, try(module.one.c, 1)] ==> ["ka", [0, 1], 1]
    "#,
    );
}

#[test]
fn what_a_syntax_error_may_hide_is_unknown() {
    let call = "module \"m\" {\n  source = \"../echo\"\n  a = 1\n  oops\n}";
    Fixture::new(&format!("{call}{ECHO}\noops"))
        .check("[module.m.a, module.m.b, try(module.m.c, 1)] ==> [1, ?, ?]");
}

#[test]
fn an_unknown_count_checks_the_module_once_and_zero_not_at_all() {
    let evaluation = evaluate(
        r#"
variable "u" {}
module "maybe" {
  source = "./m"
  count  = var.u
}
module "off" {
  source = "./m"
  count  = 0
}
#- m/main.tf
resource "kube_x" "a" {}"#,
    );
    assert_eq!(instances(&evaluation), ["module.maybe.kube_x.a? {}"]);
    assert_eq!(evaluation.calls[1].folder, Ok(Path::new(ROOT).join("m")));
}

#[test]
fn downloaded_modules_are_found_through_the_manifest() {
    let mut fixture = Fixture::new(
        r#"module "remote" { source = "acme/thing/kubernetes" }
module "absent" { source = "acme/other/kubernetes" }
#- .terraform/modules/modules.json
{ "Modules": [{ "Key": "", "Dir": "." }, { "Key": "remote", "Dir": ".terraform/modules/remote" }] }
#- .terraform/modules/remote/main.tf
module "inner" { source = "./inner" }
#- .terraform/modules/remote/inner/main.tf
resource "kube_x" "a" { at = path.module }"#,
    );
    let evaluation = fixture.evaluate();
    assert_eq!(
        instances(&evaluation),
        [r#"module.remote.module.inner.kube_x.a {at = ".terraform/modules/remote/inner"}"#]
    );
    assert_eq!(place(&evaluation, evaluation.instances[0].remote_call.unwrap()), "main.tf:1");
    assert!(evaluation.calls[2].folder.as_ref().unwrap_err().contains("terraform init"));
    fixture.check("try(module.absent.x, 1) ==> ?");
}

#[test]
fn providers_are_inherited_passed_and_renamed() {
    let evaluation = evaluate(
        r#"
terraform {
  required_providers {
    k = { source = "acme/kube" }
  }
}
provider "k" { host = "default" }
provider "k" { alias = "east" }
provider "aws" {}
module "inherits" { source = "./m" }
module "passed" {
  source    = "./m"
  providers = { kube = k.east, kube.extra = k }
}
module "own" { source = "./own" }
#- m/main.tf
terraform {
  required_providers {
    kube = { source = "example.com/Acme/kube", configuration_aliases = [kube.extra] }
  }
}
provider "kube" {}
resource "kube_x" "plain" {}
resource "kube_x" "extra" { provider = kube.extra }
#- own/main.tf
provider "kube" { host = "own" }
module "below" { source = "./below" }
#- own/below/main.tf
resource "kube_x" "plain" {}"#,
    );
    let used: Vec<_> =
        evaluation.instances.iter().map(|instance| instance.provider.to_string()).collect();
    assert_eq!(used, ["k", "k.extra", "k.east", "k", "module.own.kube"]);
    let configured: Vec<_> =
        evaluation.providers.iter().map(|provider| provider.address.to_string()).collect();
    assert_eq!(configured, ["k", "k.east", "module.own.kube"]);
}

#[test]
fn called_folders_are_the_local_sources_after_overrides() {
    let fixture = Fixture::new(
        r#"
module "a" {
  source = "../a/"
  count  = 0
}
module "b" { source = "./b" }
module "remote" { source = "acme/thing/kubernetes" }
#- override.tf.json
{ "module": { "b": { "source": "./c" } } }"#,
    );
    assert_eq!(
        kubetf_hcl::called_folders(Path::new(ROOT), &fixture.host),
        ["/repo/a", "/repo/root/c"].map(PathBuf::from)
    );
}
