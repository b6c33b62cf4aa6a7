# All of this fits the schemas. A policy refuses the unlabelled ConfigMap and Pod Security the privileged Pod; the
# server adds labels to a Job's template, so its result is "inconsistent"; and one namespace does not exist.
resource "kubernetes_config_map_v1" "unowned" { # expect: rejected
  metadata {
    name      = "unowned"
    namespace = "guarded"
  }
}

resource "kubectl_manifest" "owned" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "owned", namespace = "guarded", labels = { owner = "platform" } }
  })
}

resource "kubernetes_manifest" "debug" { # expect: rejected
  manifest = {
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "debug", namespace = "guarded" }
    spec       = { containers = [{ name = "shell", image = "busybox:1.37", securityContext = { privileged = true } }] }
  }
}

resource "kubernetes_manifest" "migrate" {
  manifest = {
    apiVersion = "batch/v1"
    kind       = "Job"
    metadata   = { name = "migrate", namespace = "guarded-batch" }
    spec = {
      template = {
        metadata = {
          labels = { app = "migrate" } # expect: perpetual-diff
        }
        spec = { restartPolicy = "Never", containers = [{ name = "migrate", image = "shop/migrate:3" }] }
      }
    }
  }
}

resource "kubernetes_service_account_v1" "stray" {
  metadata {
    name      = "stray"
    namespace = "guarded-jobs" # expect: namespace
  }
}
