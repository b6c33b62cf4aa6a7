//! A root module of applied Deployments, fifty to a file.
//!
//! Terraform applies the first one. The others are copies of it, written to the cluster and the
//! state directly.

use std::io::{BufWriter, Write};

use kubetf_testkit::{ControlPlane, Project};
use serde_json::{Value, json};

use crate::api;

pub const FILE: &str = "apps-0.tf";
pub const TYPO: (&str, &str) = ("replicas = 2", "replcas = 2");
const FIRST: &str = "app-00000";

pub struct Shop {
    pub project: Project,
    pub namespace: String,
}

impl Shop {
    pub fn applied(plane: &ControlPlane, count: usize) -> Shop {
        let project = Project::on(plane);
        let namespace = plane.namespace("shop");
        project
            .write("locals.tf", locals(&namespace))
            .write(FILE, deployment(FIRST))
            .init_and_apply();
        let names: Vec<_> = (0..count).map(|index| format!("app-{index:05}")).collect();
        for (index, names) in names.chunks(50).enumerate() {
            project.write(
                format!("apps-{index}.tf"),
                names.iter().map(|name| deployment(name)).collect::<String>(),
            );
        }

        let mut state: Value = serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
        let first = std::mem::replace(&mut state["resources"][0], json!("COPIES"));
        let manifest = first["instances"][0]["attributes"]["manifest"]["value"].to_string();
        let shop = Shop { project, namespace };
        let copies = names[1..]
            .iter()
            .map(|name| (shop.path_of(name), manifest.replace(FIRST, name).parse().unwrap()));
        api::apply_all(plane, copies);
        shop.write_state(&state, &first, &names);
        shop
    }

    pub fn collection(&self) -> String {
        format!("/apis/apps/v1/namespaces/{}/deployments", self.namespace)
    }

    pub fn path_of(&self, name: &str) -> String {
        format!("{}/{name}", self.collection())
    }

    /// Writes the state with Terraform's indentation, because white space is most of a state's
    /// size.
    fn write_state(&self, state: &Value, first: &Value, names: &[String]) {
        let frame = serde_json::to_string_pretty(state).unwrap();
        let (head, tail) = frame.split_once("\"COPIES\"").unwrap();
        // The resource is copied as text, because Terraform writes a dynamic value before its type
        // and `serde_json` would sort the two keys.
        let original = self.project.read("terraform.tfstate");
        let list_start = original.find("\"resources\": [").unwrap();
        let start = list_start + original[list_start..].find('{').unwrap();
        let resource = &original[start..original.rfind("\n  ]").unwrap()];
        assert_eq!(resource.parse::<Value>().unwrap(), *first);

        let mut file =
            BufWriter::new(std::fs::File::create(self.project.path("terraform.tfstate")).unwrap());
        for (index, name) in names.iter().enumerate() {
            let separator = if index == 0 { head } else { ",\n    " };
            write!(file, "{separator}{}", resource.replace(FIRST, name)).unwrap();
        }
        file.write_all(tail.as_bytes()).unwrap();
    }
}

pub fn locals(namespace: &str) -> String {
    format!(
        "provider \"kubernetes\" {{}}\n\nlocals {{\n  namespace = \"{namespace}\"\n  \
         pull      = \"IfNotPresent\"\n}}\n"
    )
}

pub fn deployment(name: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata = {{
      name      = "{name}"
      namespace = local.namespace
      labels    = {{ app = "{name}", team = "shop" }}
    }}
    spec = {{
      replicas = 2
      selector = {{ matchLabels = {{ app = "{name}" }} }}
      template = {{
        metadata = {{ labels = {{ app = "{name}" }} }}
        spec = {{
          containers = [{{
            name            = "app"
            image           = "shop/{name}:1.4"
            imagePullPolicy = local.pull
            ports           = [{{ name = "http", containerPort = 8080 }}]
            env             = [{{ name = "MODE", value = "live" }}]
            resources = {{
              limits = {{ cpu = "500m", memory = "256Mi" }}
            }}
          }}]
        }}
      }}
    }}
  }}
}}

"#
    )
}

/// A module with one Deployment.
pub fn module() -> String {
    let declarations =
        "variable \"name\" {}\nvariable \"pull\" {}\nlocals { namespace = \"shop\" }\n";
    let body = deployment("${var.name}").replacen("${var.name}", "this", 1);
    format!("{declarations}{}", body.replace("local.pull", "var.pull"))
}

pub fn module_call(name: &str, source: &str) -> String {
    format!(
        "module \"{name}\" {{\n  source = \"{source}\"\n  name   = \"{name}\"\n  \
         pull   = \"Always\"\n}}\n\n"
    )
}
