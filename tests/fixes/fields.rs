//! Fixes to fields and to the provider's arguments.

use super::Root;

fn deployment(name: &str, replicas: &str) -> String {
    format!(
        r#"
resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "{name}", namespace = "NS" }}
    spec = {{
      replicas = {replicas} # {name}
      selector = {{ matchLabels = {{ app = "a" }} }}
      template = {{
        metadata = {{ labels = {{ app = "a" }} }}
        spec     = {{ containers = [{{ name = "a", image = "a" }}] }}
      }}
    }}
  }}
}}
"#
    )
}

const DRIFTING: &str = r#"
variable "replicas" {
  type = number
}

resource "kubernetes_deployment_v1" "typed" {
  wait_for_rollout = false
  metadata {
    name      = "typed"
    namespace = "NS"
  }
  spec {
    replicas = 1 # typed
    selector {
      match_labels = { app = "a" }
    }
    template {
      metadata { # pod
        labels = { app = "a" }
      }
      spec {
        container {
          name  = "a"
          image = "a"
          env {
            name  = "A"
            value = "1"
          }
        }
      }
    }
  }
}

resource "kubernetes_config_map_v1" "ignoring" {
  metadata {
    name      = "ignoring"
    namespace = "NS"
  }
  data = { ignored = "old" }
}

resource "kubernetes_config_map_v1_data" "part" {
  metadata {
    name      = "shared"
    namespace = "NS"
  }
  data = { contested = "old" }
}

resource "kubectl_manifest" "template" {
  yaml_body = templatefile("settings.yaml", { namespace = "NS" })
}
"#;

const SETTINGS: &str = "
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: ${namespace}
data:
  taken: old # kept
  skipped: old
";

#[test]
fn fixes_for_drift_and_conflicts_converge() {
    let Some(mut root) = Root::new("drift") else { return };
    let scaled = [("take", "var.replicas"), ("drop", "2"), ("leave", "2"), ("force", "2")];
    root.write("scaled.tf", &scaled.map(|(name, replicas)| deployment(name, replicas)).concat());
    root.write("main.tf", DRIFTING);
    root.write("settings.yaml", SETTINGS);
    root.write("terraform.tfvars", "replicas = 2\n");
    root.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: NS}}");
    root.project.init_and_apply();
    for (name, _) in scaled {
        root.patch_live(&format!("deployment/{name}"), r#"{"spec": {"replicas": 5}}"#);
    }
    let pod = r#"{"metadata": {"annotations": {"a/b": "${c}"}}, "spec": {"containers": [{"name": "a",
        "$setElementOrder/env": [{"name": "A"}, {"name": "B"}], "env": [{"name": "B", "value": "2"}]}]}}"#;
    root.patch_live(
        "deployment/typed",
        &format!(r#"{{"spec": {{"replicas": 3, "template": {pod}}}}}"#),
    );
    root.patch_live("configmap/ignoring", r#"{"data": {"ignored": "new"}}"#);
    root.patch_live("configmap/shared", r#"{"data": {"contested": "new"}}"#);
    root.patch_live("configmap/settings", r#"{"data": {"taken": "${yes}: no", "skipped": "new"}}"#);

    root.take_action("scaled.tf", "# take", "Take the live value 5");
    root.take_action("scaled.tf", "# drop", "Drop");
    root.take_action("scaled.tf", "# leave", "computed_fields");
    root.take_action("scaled.tf", "# force", "Force");
    root.take_action("main.tf", "# typed", "Take the live value 3");
    root.take_action("main.tf", "# pod", "Take the live value");
    root.take_action("main.tf", "env {", "Take the live value");
    root.take_action("main.tf", "ignored =", "Ignore changes");
    root.take_action("main.tf", "contested =", "Force");
    root.take_action("settings.yaml", "taken:", "Take the live value");
    root.take_action("settings.yaml", "skipped:", "Ignore changes");
    root.assert_converges();

    let replicas = ["take", "leave", "force", "typed"]
        .map(|name| root.live(&format!("deployment/{name}"))["spec"]["replicas"].clone());
    assert_eq!(replicas, [5, 5, 2, 3]);
    assert_eq!(root.project.read("terraform.tfvars"), "replicas = 5\n");
    assert_eq!(root.live("configmap/settings")["data"]["taken"], "${yes}: no");
    assert_eq!(root.live("configmap/ignoring")["data"]["ignored"], "new");
}

const VALID: &str = r#"
locals {
  container = {
    name            = "a"
    image           = "a"
    imagePullPolicy = "Always"
    resources       = { limits = { cpu = "1" } }
  }
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = "NS" }
    spec = {
      selector = { matchLabels = { app = "a" } }
      template = {
        metadata = { labels = { app = "a" } }
        spec = {
          containers = [local.container]
        }
      }
    }
  }
}

resource "kubernetes_manifest" "waiting" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "waiting", namespace = "NS" }
  }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  spec {
    port {
      port = 80
    }
  }
}
"#;

const INVALID: &str = r#"
resource "kubernetes_manifest" "secret" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "secret", namespace = "NS" }
    stringData = {
      text = <<-EOT
        words
      EOT
    }
  }
}

resource "kubernetes_manifest" "awaited" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "awaited", namespace = "NS" }
    spec = {
      ports = [{ name = "lacks-a-port" }]
    }
    status = {}
  }
}

output "note" {
  value = kubernetes_manifest.waiting.object.metadata.annotations["note"]
}

resource "kubectl_manifest" "heredoc" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Service
    metadata:
      name: heredoc
      namespace: NS
      labels:
        release: 2
    type: NodePort
    spec:
      ports:
        port: 80
  YAML
}
"#;

#[test]
fn fixes_for_invalid_configuration_converge() {
    let Some(mut root) = Root::new("faults") else { return };
    root.write("main.tf", VALID);
    root.project.init_and_apply();
    root.patch_live("configmap/waiting", r#"{"metadata": {"annotations": {"note": "set"}}}"#);
    root.write("new.tf", INVALID);
    root.replace("main.tf", "imagePullPolicy = \"Always\"", "imagePullPolcy  = \"Always\"");
    root.replace("main.tf", "cpu = \"1\"", "cpu = \"0.5\"");
    root.replace(
        "main.tf",
        "containers = [local.container]",
        "containers = [local.container]\n          \
         volumes = { name = \"v\", emptyDir = {} }\n          tolerations = []",
    );
    root.replace("main.tf", "      selector =", "      hostname = \"h\"\n      selector =");
    root.replace(
        "main.tf",
        "    port {",
        "    sesion_affinity = \"None\"\n    type = \"Nodeport\"\n    port {",
    );
    root.project.terraform(&["fmt"]).ok();

    for (file, needle, title) in [
        ("main.tf", "imagePullPolcy", "Change to `imagePullPolicy`"),
        ("main.tf", "cpu =", "\"500m\""),
        ("main.tf", "volumes ", "Wrap in a list"),
        ("main.tf", "tolerations", "Remove"),
        ("main.tf", "hostname", "Move to"),
        ("main.tf", "sesion_affinity", "Change to `session_affinity`"),
        ("main.tf", "Nodeport", "\"NodePort\""),
        ("new.tf", "stringData", "base64encode"),
        ("new.tf", "status", "Remove"),
        ("new.tf", "lacks-a-port", "Add `spec.ports[0].port`"),
        ("new.tf", "[\"note\"]", "Wait for"),
        ("new.tf", "release:", "\"2\""),
        ("new.tf", "ports:", "Wrap in a list"),
        ("new.tf", "type:", "Move to"),
    ] {
        root.take_action(file, needle, title);
    }
    root.assert_converges();

    assert_eq!(root.live("secret/secret")["data"]["text"], "d29yZHMK");
    assert_eq!(root.live("service/heredoc")["spec"]["type"], "NodePort");
    assert_eq!(root.live("deployment/web")["spec"]["template"]["spec"]["hostname"], "h");
}
