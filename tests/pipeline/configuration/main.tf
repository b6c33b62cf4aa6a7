# One object of each kind in the drift role, and one more to delete.
terraform {
  backend "kubernetes" {
    secret_suffix = "shop"
    namespace     = "terraform"
  }
}

locals {
  namespace = kubernetes_namespace_v1.shop.metadata[0].name
}

resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name   = "shop"
    labels = { tier = "web" }
  }
}

resource "kubernetes_config_map_v1" "shop" {
  for_each = toset(["shop", "deleted"])
  metadata {
    name      = each.key
    namespace = local.namespace
    labels    = { tier = "web" }
  }
}

resource "kubernetes_service_account_v1" "shop" {
  metadata {
    name      = "shop"
    namespace = local.namespace
    labels    = { tier = "web" }
  }
}

resource "kubernetes_deployment_v1" "shop" {
  wait_for_rollout = false
  metadata {
    name      = "shop"
    namespace = local.namespace
    labels    = { tier = "web" }
  }
  spec {
    selector {
      match_labels = { tier = "web" }
    }
    template {
      metadata {
        labels = { tier = "web" }
      }
      spec {
        container {
          name  = "shop"
          image = "shop:1"
          # The role may not read it, which must raise no alarm.
          env_from {
            secret_ref {
              name = "credentials"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "shop" {
  metadata {
    name      = "shop"
    namespace = local.namespace
    labels    = { tier = "web" }
  }
  spec {
    selector = { tier = "web" }
    port {
      port = 80
    }
  }
}

resource "kubernetes_ingress_v1" "shop" {
  metadata {
    name      = "shop"
    namespace = local.namespace
    labels    = { tier = "web" }
  }
  spec {
    default_backend {
      service {
        name = "shop"
        port {
          number = 80
        }
      }
    }
  }
}
