# Both edits are valid, and kubectl would apply them. The provider also sends what the server filled in before:
# the rolling update's defaults, and for the new first port the node port of the old first one. Apply fails twice.
variable "strategy" { default = "Recreate" }
variable "ports" {
  type    = list(string)
  default = ["chat", "play"]
}

locals {
  metadata = { name = "lobby", namespace = "stale-games" }
  numbers  = { chat = 7000, play = 7777 }
}

resource "kubernetes_manifest" "lobby" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = local.metadata
    spec = {
      strategy = { type = var.strategy } # expect: invalid-value
      selector = { matchLabels = { app = "lobby" } }
      template = {
        metadata = { labels = { app = "lobby" } }
        spec     = { containers = [{ name = "lobby", image = "games/lobby:2" }] }
      }
    }
  }
}

resource "kubernetes_manifest" "entry" { # expect: rejected
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = local.metadata
    spec = {
      type  = "NodePort"
      ports = [for name in var.ports : { name = name, port = local.numbers[name] }]
    }
  }
}
