//! Secrets that the configuration has dropped, and that the state and the cluster still have.

use kubetf_testkit::run;

use super::*;

/// `VALUE` stands for an expression that is sensitive when it is applied, and is then replaced.
const REPLACED: &str = r#"variable "namespace" {}
variable "password" { sensitive = true }

resource "kubectl_manifest" "settings" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "kubectl", namespace = var.namespace }
    data       = { url = VALUE }
  })
}

resource "kubectl_manifest" "ignored" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "ignored", namespace = var.namespace }
    data       = { url = VALUE, other = VALUE }
  })
  lifecycle { ignore_changes = [yaml_body] }
}

resource "kubectl_manifest" "listed" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: { name: listed, namespace: ${var.namespace} }
    data:
      key: PLANTEDSECRET-listed
  YAML
  sensitive_fields = ["data.key"]
}

resource "kubectl_manifest" "pod" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "pod", namespace = var.namespace }
    spec       = { containers = [{ name = "web", image = "web:1", env = [{ name = "URL", value = VALUE }] }, { name = "side", image = VALUE }] }
  })
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = var.namespace
  }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata {
        labels      = { app = "web" }
        annotations = { url = VALUE }
      }
      spec {
        container {
          name  = "web"
          image = "typed-web:1"
        }
        init_container {
          name  = "side"
          image = "${VALUE}:1"
        }
      }
    }
  }
}

resource "kubernetes_manifest" "template" {
  manifest = {
    apiVersion = "v1"
    kind       = "PodTemplate"
    metadata   = { name = "template", namespace = var.namespace }
    template   = { spec = { containers = [{ name = "side", image = "${VALUE}:2" }] } }
  }
}

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "manifest", namespace = var.namespace }
    data       = { url = VALUE }
  }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "typed"
    namespace = var.namespace
  }
  data = { url = VALUE }
  lifecycle { ignore_changes = [data] }
}

resource "kubernetes_config_map_v1_data" "part" {
  metadata {
    name      = kubernetes_config_map_v1.settings.metadata[0].name
    namespace = var.namespace
  }
  data = { added = upper(VALUE) }
}
"#;

#[test]
fn no_output_holds_the_old_value_of_a_field_that_was_sensitive() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in ["terraform", "tofu"] {
        let namespace = plane.namespace("replaced");
        let project = Project::on(plane);
        project.write("main.tf", REPLACED.replace("VALUE", "var.password"));
        project.write(
            "terraform.tfvars",
            format!("namespace = \"{namespace}\"\npassword = \"{SECRET_MARKER}-old\"\n"),
        );
        run(project.command(program).arg("init")).ok();
        run(project.command(program).args(["apply", "-auto-approve"])).ok();

        // A second owner makes the edit a conflict, whose fix would take the live value.
        let metadata = json!({ "name": "manifest", "namespace": namespace });
        let data = json!({ "url": format!("{SECRET_MARKER}-old") });
        let copy =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
        plane.apply("operator", &copy.to_string());
        plane
            .kubectl(&[
                "patch",
                "-n",
                &namespace,
                "configmap",
                "ignored",
                "-p",
                r#"{"data":{"other":null}}"#,
            ])
            .ok();
        let edited = REPLACED.replace("VALUE", "\"public\"").replace("web:1", "web:2");
        let edited = edited
            .replace("PLANTEDSECRET-listed", "public")
            .replace("sensitive_fields", "# sensitive_fields");
        project
            .write("main.tf", edited)
            .write("terraform.tfvars", format!("namespace = \"{namespace}\"\npassword = 1\n"));

        assert_contains(
            &project.kubetf(&["diff", "--trust"]).stdout,
            &["-   web:1", "-   typed-web:1", "+   public"],
        );
        let mut outputs = Outputs::new(plane);
        outputs.add_commands(&project);
        let offline = project.kubetf(&["check", "--offline"]);
        outputs.add_output(&offline);
        let mut client = outputs.add_editor(&project, "ssa-conflict");
        outputs.seen.push(("the plan".into(), document(&plan(&mut client))));
        outputs.assert_no_secret();
    }
}
