# The provider sends a null object as {}. The policy then admits every namespace, and the Deployments are refused.
variable "probes" { default = false }

resource "kubernetes_manifest" "probe" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "probe", namespace = "nulls" }
    spec = {
      selector = { matchLabels = { app = "x" } }
      template = {
        metadata = { labels = { app = "x" } }
        spec = {
          containers = [{
            name          = "c"
            image         = "nginx:1"
            livenessProbe = var.probes ? { tcpSocket = { port = 80 } } : null # expect: missing-field
          }]
        }
      }
    }
  }
}

resource "kubernetes_manifest" "recreate" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "recreate", namespace = "nulls" }
    spec = {
      strategy = { type = "Recreate", rollingUpdate = null } # expect: invalid-value
      selector = { matchLabels = { app = "x" } }
      template = {
        metadata = { labels = { app = "x" } }
        spec = {
          containers = [{
            name  = "c"
            image = "nginx:1"
          }]
        }
      }
    }
  }
}

resource "kubernetes_manifest" "policy" {
  manifest = {
    apiVersion = "networking.k8s.io/v1"
    kind       = "NetworkPolicy"
    metadata   = { name = "policy", namespace = "nulls" }
    spec = {
      podSelector = {}
      ingress     = [{ from = [{ podSelector = { matchLabels = { app = "x" } }, namespaceSelector = null }] }]
    }
  }
}

resource "kubernetes_manifest" "claim" {
  manifest = {
    apiVersion = "v1"
    kind       = "PersistentVolumeClaim"
    metadata   = { name = "claim", namespace = "nulls" }
    spec       = { accessModes = ["ReadWriteOnce"], resources = { requests = { storage = "1Gi" } }, dataSource = null }
  }
}
