//! A repository whose roots `shop` and `blog` share a module, each on a control plane of its own.
//! It also has the Terragrunt unit `live/web`, with a misspelt key in its inputs.

use std::sync::OnceLock;

use kubetf_testkit::{ControlPlane, Project};

pub const SHOP: &str = "shop/shop.tf";
pub const BLOG: &str = "blog/blog.tf";
pub const MODULE: &str = "modules/app/app.tf";
pub const TERRAGRUNT: &str = "live/web/terragrunt.hcl";

/// The line of [`TERRAGRUNT`] with the misspelt key, counted from 1.
pub const TYPO_LINE: usize = 7;

const UNIT: &str = r#"terraform {
  source = "../../modules//web"
}
inputs = {
  container = {
    image       = "shop/web:1"
    workingDirr = "/srv"
  }
}
"#;

const WEB: &str = r#"variable "container" { type = any }

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "web", namespace = "default" }
    spec       = { containers = [merge({ name = "web" }, var.container)] }
  }
}
"#;

pub struct Units {
    pub project: Project,
    namespace: String,
    of_shop: &'static ControlPlane,
    of_blog: &'static ControlPlane,
}

impl Units {
    /// Both roots are initialised, and neither is applied.
    pub fn initialised(editor: &str) -> Option<Units> {
        static SECOND: OnceLock<Option<ControlPlane>> = OnceLock::new();
        let of_shop = ControlPlane::shared()?;
        let of_blog = SECOND.get_or_init(ControlPlane::private).as_ref()?;
        let namespace = of_shop.namespace(editor);
        of_blog.kubectl(&["create", "namespace", &namespace]).ok();

        let project = Project::on(of_shop);
        project.add_context("prod", of_blog);
        project.write(".git/HEAD", "").write(MODULE, module(&namespace));
        project.write(SHOP, root("admin")).write(BLOG, root("prod"));
        for name in ["blue", "green"] {
            project.write(format!("shop/{name}.tfvars"), format!("name = \"{name}\"\n"));
        }
        project.write(TERRAGRUNT, UNIT).write("modules/web/main.tf", WEB);
        for folder in ["-chdir=shop", "-chdir=blog"] {
            project.terraform(&[folder, "init"]).ok();
        }
        Some(Units { project, namespace, of_shop, of_blog })
    }

    /// Asserts that shop's blue environment was applied to its own cluster, and nothing else was.
    pub fn assert_only_shop_is_applied(&self) {
        let arguments = ["get", "-n", &self.namespace, "configmaps", "-o", "name"];
        assert_eq!(self.of_shop.kubectl(&arguments).ok(), "configmap/blue\n");
        assert_eq!(self.of_blog.kubectl(&arguments).ok(), "");
    }
}

fn root(context: &str) -> String {
    format!(
        r#"provider "kubernetes" {{
  config_context = "{context}"
}}

variable "name" {{ default = "plain" }}

module "app" {{
  source = "../modules/app"
  name   = var.name
}}
"#
    )
}

fn module(namespace: &str) -> String {
    format!(
        r#"resource "kubernetes_config_map_v1" "app" {{
  metadata {{
    name      = var.name
    namespace = "{namespace}"
  }}
}}

variable "name" {{}}
"#
    )
}
