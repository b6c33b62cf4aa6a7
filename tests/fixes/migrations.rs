//! Refactorings to another resource type.

use super::Root;

const POD: &str = r#"metadata {
        labels = { app = "a" }
      }
      spec {
        container {
          name  = "a"
          image = "a"
        }
      }"#;

const DEPRECATED: &str = r#"
import {
  to = kubernetes_namespace.own
  id = "NS"
}

resource "kubernetes_namespace" "own" {
  metadata {
    name = "NS"
  }
}

locals {
  namespace = kubernetes_namespace.own.metadata[0].name
}

resource "kubernetes_secret" "keys" {
  for_each = toset(["a", "b"])
  metadata {
    name      = each.key
    namespace = local.namespace
  }
  data        = { text = "words" }
  binary_data = { bytes = "AAEC/w==" }
}

resource "kubernetes_persistent_volume_claim" "data" {
  wait_until_bound = false
  metadata {
    name      = "data"
    namespace = kubernetes_namespace.own.id
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "1Gi" }
    }
  }
}

resource "kubernetes_deployment" "web" {
  wait_for_rollout = false
  depends_on       = [kubernetes_secret.keys]
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    selector {
      match_labels = { app = "a" }
    }
    template {
      POD
    }
  }
}

resource "kubernetes_job" "once" {
  wait_for_completion = false
  metadata {
    name      = "once"
    namespace = local.namespace
  }
  spec {
    template {
      POD
    }
  }
}

module "inner" {
  source    = "./inner"
  count     = 2
  name      = "inner-${count.index}"
  namespace = local.namespace
}
"#;

const INNER: &str = r#"
variable "name" {}
variable "namespace" {}

resource "kubernetes_service" "own" {
  metadata {
    name      = var.name
    namespace = var.namespace
  }
  spec {
    port {
      port = 80
    }
  }
}

output "address" {
  value = kubernetes_service.own.spec[0].cluster_ip
}
"#;

const REMOVED_API: &str = r#"
resource "kubernetes_ingress" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  spec {
    rule {
      http {
        path {
          path = "/"
          backend {
            service_name = "inner-0"
            service_port = 40 * 2
          }
        }
      }
    }
  }
}
"#;

#[test]
fn deprecated_types_are_migrated_to_their_successors() {
    let Some(mut root) = Root::new("successors") else { return };
    root.write("main.tf", &DEPRECATED.replace("POD", POD));
    root.write("inner/main.tf", INNER);
    root.project.init_and_apply();
    root.write("ingress.tf", REMOVED_API);

    root.take_action("ingress.tf", "resource", "Migrate to kubernetes_ingress_v1");
    root.take_action("inner/main.tf", "resource", "Migrate to kubernetes_service_v1");
    root.take_action("main.tf", "resource", "Migrate 5 deprecated resources");
    root.assert_converges();

    assert_eq!(
        root.live("secret/a")["data"],
        serde_json::json!({ "text": "d29yZHM=", "bytes": "AAEC/w==" })
    );
    let addresses = root.project.terraform(&["state", "list"]).stdout;
    assert_eq!(
        addresses.lines().filter(|address| address.contains("_v1.")).count(),
        9,
        "{addresses}"
    );
    assert_eq!(addresses.lines().count(), 9, "{addresses}");
}

const KUBECTL: &str = r#"
resource "kubectl_manifest" "literal" {
  wait_for_rollout = false
  yaml_body        = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: literal, namespace: NS}
    spec:
      replicas: 1
      selector: {matchLabels: {app: a}}
      template:
        metadata: {labels: {app: a}}
        spec:
          containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]
  YAML
}

resource "kubectl_manifest" "encoded" {
  for_each          = toset(["a", "b"])
  server_side_apply = true
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = each.key, namespace = kubectl_manifest.literal.namespace }
    data       = { version = "first" }
  })
}

resource "kubectl_manifest" "template" {
  depends_on = [kubectl_manifest.encoded]
  yaml_body  = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: for-${kubectl_manifest.encoded["a"].name}
      namespace: NS
    data:
      version: first
  YAML
}
"#;

#[test]
fn kubectl_manifests_become_kubernetes_manifests_that_can_be_edited() {
    let Some(mut root) = Root::new("manifests") else { return };
    root.write("main.tf", KUBECTL);
    root.project.init_and_apply();

    root.take_action("main.tf", "resource", "Migrate 3 kubectl_manifest resources");
    root.assert_converges();
    assert!(!root.project.terraform(&["state", "list"]).stdout.contains("kubectl"));

    root.replace("main.tf", "first", "second");
    root.project.terraform(&["apply", "-auto-approve"]).ok();
    assert_eq!(
        ["a", "for-a"]
            .map(|name| root.live(&format!("configmap/{name}"))["data"]["version"].clone()),
        ["second"; 2]
    );
}
