# A small web shop with mistakes in it, of the kinds that `terraform validate` lets through.

locals {
  labels = { "app.kubernetes.io/name" = "web", "app.kubernetes.io/part-of" = "shop" }

  readiness = {
    httpGet      = { path = "/healthz", port = "http" }
    periodSecond = 5
  }
}

resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name = var.namespace
  }
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata = {
      name      = "web"
      namespace = kubernetes_namespace_v1.shop.metadata[0].name
      labels    = local.labels
    }
    spec = {
      replicas = 2
      selector = { matchLabels = local.labels }
      template = {
        metadata = { labels = local.labels }
        spec = {
          containers = [{
            name           = "web"
            image          = "registry.example.com/shop/web:${var.release}"
            ports          = [{ name = "http", containerPort = 8080, protocol = "TCP" }]
            readinessProbe = local.readiness
            resources = {
              requests = { cpu = "0.5", memory = "256Mi" }
            }
          }]
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = kubernetes_namespace_v1.shop.metadata[0].name
  }
  spec {
    selector = local.labels
    port {
      name        = "http"
      port        = 80
      target_port = "http"
    }
  }
}

resource "kubernetes_manifest" "ingress" {
  manifest = yamldecode(templatefile("${path.module}/manifests/ingress.yaml", {
    namespace = kubernetes_namespace_v1.shop.metadata[0].name
    service   = kubernetes_service_v1.web.metadata[0].name
  }))
}

resource "kubernetes_manifest" "budget" {
  manifest = {
    apiVersion = "policy/v1beta1"
    kind       = "PodDisruptionBudget"
    metadata   = { name = "web", namespace = kubernetes_namespace_v1.shop.metadata[0].name }
    spec       = { minAvailable = 1, selector = { matchLabels = local.labels } }
  }
}

module "worker" {
  source   = "./modules/worker"
  for_each = var.queues

  namespace = kubernetes_namespace_v1.shop.metadata[0].name
  queue     = each.key
  replicas  = each.value
  image     = "registry.example.com/shop/worker:${var.release}"
}
