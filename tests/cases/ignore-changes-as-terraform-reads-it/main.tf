# A last ["key"] that is not a map's stands for the whole block. An index that the configuration lacks protects
# nothing, and neither does yaml_body.
resource "kubernetes_config_map_v1" "by_key" {
  metadata {
    name      = "by-key"
    namespace = "ignoring"
  }
  lifecycle {
    ignore_changes = [metadata["annotations"]]
  }
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = "ignoring"
  }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container { # expect: drift
          name  = "web"
          image = "web:1"
        }
      }
    }
  }
  lifecycle {
    ignore_changes = [spec[0].template[0].spec[0].container[1]]
  }
}

resource "kubectl_manifest" "body" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "body", namespace = "ignoring" }
    data       = { level = "info" } # expect: drift
  })
  lifecycle {
    ignore_changes = [yaml_body]
  }
}

# A value that would never converge does no harm where it is not planned.
variable "cpu" { default = "0.5" }

resource "kubernetes_manifest" "quota" {
  manifest = {
    apiVersion = "v1"
    kind       = "ResourceQuota"
    metadata   = { name = "quota", namespace = "ignoring" }
    spec       = { hard = { cpu = var.cpu } }
  }
  lifecycle {
    ignore_changes = [manifest.spec.hard]
  }
}
