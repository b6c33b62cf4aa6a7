locals { bots = ["build", "deploy"] } # expect: data-loss

# Only one of the two accounts was moved to its new key, so apply deletes the other. The red team's module was
# moved; the blue one's call is gone, and its namespace with it. The kept namespace is forgotten, not destroyed.
resource "kubernetes_service_account_v1" "bot" { # expect: renamed
  for_each = toset(local.bots)
  metadata {
    name      = each.key
    namespace = "keyed-teams"
  }
}

moved {
  from = kubernetes_service_account_v1.bot[0]
  to   = kubernetes_service_account_v1.bot["build"]
}

module "team" {
  source   = "./team"
  for_each = toset(["red"])
  name     = each.key
}

moved {
  from = module.red
  to   = module.team["red"]
}

removed {
  from = kubectl_manifest.kept
  lifecycle {
    destroy = false
  }
}
