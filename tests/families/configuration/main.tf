locals {
  namespace = kubernetes_namespace_v1.shop.metadata[0].name
  services  = { cart = 8080, search = 9200 }
}

resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name   = "shop"
    labels = { team = "shop" }
  }
}

module "service" {
  source    = "./modules/service"
  for_each  = local.services
  name      = each.key
  port      = each.value
  namespace = kubernetes_namespace_v1.shop.id
  settings  = kubernetes_config_map_v1.settings.metadata[0].name
  secret    = kubernetes_secret_v1.login.metadata[0].name
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = local.namespace
  }
  data        = { level = "info", workers = 4, empty = "", unset = null }
  binary_data = { logo = base64encode("logo") }
}

resource "kubernetes_secret_v1" "login" {
  metadata {
    name      = "login"
    namespace = local.namespace
  }
  data        = { user = "shöp" }
  binary_data = { seed = "AAEC/w==" }
}

resource "kubernetes_manifest" "worker" {
  manifest = yamldecode(templatefile("${path.module}/templates/worker.yaml.tftpl", {
    name      = "worker"
    namespace = local.namespace
    env       = { for name, service in module.service : upper(name) => service.address }
  }))
}

resource "kubectl_manifest" "mailer" {
  wait_for_rollout = false
  yaml_body = templatefile("${path.module}/templates/worker.yaml.tftpl", {
    name      = "mailer"
    namespace = local.namespace
    env       = { CART_IP = module.service["cart"].ip }
  })
}

data "kubectl_file_documents" "accounts" {
  content = file("${path.module}/templates/accounts.yaml")
}

resource "kubectl_manifest" "accounts" {
  for_each           = data.kubectl_file_documents.accounts.manifests
  override_namespace = local.namespace
  yaml_body          = each.value
}
