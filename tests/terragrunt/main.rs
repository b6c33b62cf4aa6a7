//! Terragrunt units, with the real binary, Terragrunt, Terraform and API server.

mod checks;
mod editor;
mod fixes;
mod jobs;
mod remote_state;
mod variables;

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, tools};
use serde_json::{Value, json};

const ROOT: &str = r#"remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config   = { path = "${get_parent_terragrunt_dir()}/.state/${path_relative_to_include()}/terraform.tfstate" }
}
"#;

const INCLUDE: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";

const WEB: &str = r#"variable "namespace" { type = string }
variable "container" { type = any }
variable "replicas" {
  type    = number
  default = 2
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = var.namespace }
    spec = {
      replicas = var.replicas
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [merge({ name = "web" }, var.container)] }
      }
    }
  }
}
"#;

const STAGING: &str = "live/staging/terragrunt.hcl";
const PROD: &str = "live/prod/terragrunt.hcl";

/// Writes a unit that includes `root.hcl` and takes a folder of `modules` as its source.
fn unit(module: &str, rest: &str) -> String {
    format!("{INCLUDE}\nterraform {{\n  source = \"../../modules//{module}\"\n}}\n\n{rest}")
}

fn web_unit(namespace: &str) -> String {
    let container = "container = {\n    image = \"shop/web:1\"\n  }";
    unit("web", &format!("inputs = {{\n  namespace = \"{namespace}\"\n  {container}\n}}\n"))
}

/// Writes the units `live/staging` and `live/prod`, which share `modules/web`.
fn write_shop(project: &Project, staging: &str, prod: &str) {
    project.write("live/root.hcl", ROOT).write("modules/web/main.tf", WEB);
    project.write(STAGING, web_unit(staging)).write(PROD, web_unit(prod));
}

fn offline_shop() -> Project {
    let project = Project::new();
    write_shop(&project, "staging", "prod");
    project
}

/// The shop with both units applied. It also returns prod's namespace.
fn applied_shop() -> Option<(Project, String)> {
    let plane = tools::terragrunt().and(ControlPlane::shared())?;
    let project = Project::on(plane);
    let prod = plane.namespace("prod");
    write_shop(&project, &plane.namespace("staging"), &prod);
    for unit in ["live/staging", "live/prod"] {
        project.terragrunt(unit, &["apply", "-auto-approve"]).ok();
    }
    Some((project, prod))
}

#[track_caller]
fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{old:?} is not in:\n{text}");
    project.write(file, text.replacen(old, new, 1));
}

/// Lists the errors and warnings of a check as `UNIT FILE:LINE CODE`.
fn findings(project: &Project, arguments: &[&str]) -> Vec<String> {
    let describe = |finding: &Value| {
        let [root, file, code] = ["root", "file", "code"].map(|key| finding[key].as_str().unwrap());
        format!("{root} {file}:{} {code}", finding["line"])
    };
    project.check(arguments).errors_and_warnings().iter().map(describe).collect()
}

fn skips(project: &Project, arguments: &[&str]) -> String {
    project.check(arguments).json()["skipped"].to_string()
}

fn open(project: &Project, file: &str, settings: Value) -> LspClient {
    let mut client = LspClient::start(project, Editor::Helix, settings);
    client.open(file);
    client
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

fn trusted() -> Value {
    json!({ "trusted": true, "terraform": "terraform" })
}
