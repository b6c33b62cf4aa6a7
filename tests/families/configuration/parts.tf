resource "kubernetes_labels" "part" {
  api_version   = "v1"
  kind          = "ConfigMap"
  field_manager = "labeller"
  metadata { name = "installed" }
  labels = { team = "shop" }
}

resource "kubernetes_config_map_v1_data" "part" {
  metadata { name = "installed" }
  data = { ours = "added" }
}

resource "kubernetes_secret_v1_data" "part" {
  metadata { name = "installed" }
  data = { ours = "added" }
}

resource "kubernetes_annotations" "part" {
  api_version   = "apps/v1"
  kind          = "Deployment"
  field_manager = "annotator"
  metadata { name = "installed" }
  annotations          = { owner = "shop" }
  template_annotations = { checksum = sha256(kubernetes_config_map_v1.settings.data.level) }
}

resource "kubernetes_env" "part" {
  api_version = "apps/v1"
  kind        = "Deployment"
  container   = "main"
  metadata { name = "installed" }
  env {
    name  = "STORE"
    value = module.service["cart"].address
  }
}

resource "kubernetes_node_taint" "part" {
  force = true
  metadata { name = "installed" }
  taint {
    key    = "dedicated"
    value  = "shop"
    effect = "NoSchedule"
  }
}

resource "kubernetes_default_service_account_v1" "part" {
  automount_service_account_token = false
  metadata {}
}
