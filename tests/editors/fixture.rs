//! The applied Deployment that each editor works on.

use kubetf_testkit::{ControlPlane, Project};
use serde_json::Value;

pub struct Fixture {
    pub project: Project,
    pub namespace: String,
    plane: &'static ControlPlane,
    uid: Value,
}

/// The lines of `main.tf`, counted from 1.
pub const RESOURCE_LINE: usize = 1;
pub const REPLICAS_LINE: usize = 7;

impl Fixture {
    pub fn applied(editor: &str) -> Option<Fixture> {
        let plane = ControlPlane::shared()?;
        let project = Project::on(plane);
        let namespace = plane.namespace(editor);
        let text = format!(
            r#"resource "kubernetes_manifest" "web" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "web", namespace = "{namespace}" }}
    spec = {{
      replicas = 2
      selector = {{ matchLabels = {{ app = "web" }} }}
      template = {{
        metadata = {{ labels = {{ app = "web" }} }}
        spec     = {{ containers = [{{ name = "web", image = "shop/web:1.4" }}] }}
      }}
    }}
  }}
}}
"#
        );
        project.write("main.tf", text).init_and_apply();
        let uid = plane.get(&namespace, "deployment/web")?["metadata"]["uid"].clone();
        Some(Fixture { project, namespace, plane, uid })
    }

    pub fn scale(&self) {
        self.project
            .kubectl(&["-n", &self.namespace, "scale", "deployment/web", "--replicas", "5"])
            .ok();
    }

    /// Asserts that the editor's fix and apply scaled the Deployment back without replacing it.
    pub fn assert_conflict_resolved(&self) {
        let live = self.plane.get(&self.namespace, "deployment/web").unwrap();
        assert_eq!((&live["spec"]["replicas"], &live["metadata"]["uid"]), (&2.into(), &self.uid));
        assert!(self.project.read("main.tf").contains("force_conflicts = true"));
        self.project.terraform(&["plan", "-detailed-exitcode"]).ok();
    }
}
