variable "namespace" {
  type = string
}

variable "queue" {
  type = string
}

variable "replicas" {
  type = number
}

variable "image" {
  type = string
}

locals {
  labels = { "app.kubernetes.io/name" = "worker", "app.kubernetes.io/instance" = var.queue }
}

resource "kubernetes_deployment_v1" "worker" {
  wait_for_rollout = false

  metadata {
    name      = "worker-${var.queue}"
    namespace = var.namespace
  }
  spec {
    replicas = var.replicas
    selector {
      match_labels = local.labels
    }
    template {
      metadata {
        labels = local.labels
      }
      spec {
        container {
          name  = "worker"
          image = var.image
          args  = ["--queue", var.queue]
        }
      }
    }
  }
}
