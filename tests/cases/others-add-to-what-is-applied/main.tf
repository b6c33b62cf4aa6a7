# Each Deployment was labelled, given a variable and restarted with kubectl. The typed resource undoes all three.
# The manifest keeps them, as it sets none of those fields, but conflicts on its arguments. kubectl's merge keeps all.
locals {
  deployment = { for name in ["manifest", "kubectl"] : name => {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = name, namespace = "additions", labels = { app = name } }
    spec = {
      selector = { matchLabels = { app = name } }
      template = {
        metadata = { labels = { app = name } }
        spec = {
          containers = [{
            name  = "web"
            image = "web:1"
            args  = ["--quiet"] # expect: ssa-conflict
          }]
        }
      }
    }
  } }
}

resource "kubernetes_manifest" "web" {
  manifest = local.deployment.manifest
}

resource "kubectl_manifest" "web" {
  wait_for_rollout = false
  yaml_body        = yamlencode(local.deployment.kubectl)
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "typed"
    namespace = "additions"
    labels    = { app = "typed" } # expect: drift
  }
  spec {
    selector {
      match_labels = { app = "typed" }
    }
    template {
      metadata { # expect: drift
        labels = { app = "typed" }
      }
      spec {
        container { # expect: drift
          name  = "web"
          image = "web:1"
        }
      }
    }
  }
}
