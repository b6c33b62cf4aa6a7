# Each resource has dropped a value that another manager has set too. Server-side apply keeps such a value, and removes
# only the parts that no one else has set. kubernetes_manifest then fails if the value is in a map or a list that it sends.
variable "before" {
  type    = bool
  default = false
}

locals {
  both = { a = "1", b = "2" }
  keys = var.before ? local.both : { a = "1" }
  data = { for key, value in { data = local.both } : key => value if var.before }

  replicas = { for key, value in { replicas = 3 } : key => value if var.before }
  selector = { matchLabels = { app = "web" } }
  template = { metadata = { labels = { app = "web" } }, spec = { containers = [{ name = "web", image = "web:1" }] } }
  ports    = slice([{ name = "a", port = 80, protocol = "TCP" }, { name = "b", port = 81, protocol = "TCP" }], 0, var.before ? 2 : 1)
}

resource "kubernetes_manifest" "property" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "property", namespace = "two-managers" }
    spec       = merge({ selector = local.selector, template = local.template }, local.replicas)
  }
}

resource "kubernetes_manifest" "label" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "label", namespace = "two-managers", labels = local.keys }
  }
}

resource "kubernetes_manifest" "map" {
  manifest = merge({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "map", namespace = "two-managers" } }, local.data)
}

resource "kubernetes_manifest" "key" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "key", namespace = "two-managers" }
    data       = local.keys # expect: perpetual-diff
  }
}

resource "kubernetes_manifest" "item" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "item", namespace = "two-managers" }
    spec       = { ports = local.ports } # expect: perpetual-diff
  }
}

resource "kubectl_manifest" "item" {
  server_side_apply = true
  field_manager     = "platform"
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "kubectl-item", namespace = "two-managers" }
    spec       = { ports = local.ports }
  })
}

resource "kubernetes_config_map_v1_data" "partial" {
  metadata {
    name      = "partial"
    namespace = "two-managers"
  }
  data = local.keys
}

# The other manager has only edited the value of the item, so the item goes.
resource "kubernetes_manifest" "edited" {
  manifest = {
    apiVersion = "v1"
    kind       = "PodTemplate"
    metadata   = { name = "edited", namespace = "two-managers" }
    template = {
      spec = { containers = [{ name = "web", image = "web:1", env = [for name, value in local.keys : { name = name, value = value }] }] }
    }
  }
}

# The provider takes over the fields of its own client-side apply, so the pods and their claims go.
resource "kubectl_manifest" "switched" {
  server_side_apply = !var.before
  force_conflicts   = true
  wait_for_rollout  = false
  yaml_body = yamlencode({
    apiVersion = "apps/v1"
    kind       = "StatefulSet"
    metadata   = { name = "switched", namespace = "two-managers" }
    spec = merge(local.replicas, { # expect: data-loss
      selector                             = local.selector
      template                             = local.template
      persistentVolumeClaimRetentionPolicy = { whenScaled = "Delete", whenDeleted = "Retain" }
      volumeClaimTemplates = [{
        metadata = { name = "data" }
        spec     = { accessModes = ["ReadWriteOnce"], resources = { requests = { storage = "1Gi" } } }
      }]
    })
  })
}
