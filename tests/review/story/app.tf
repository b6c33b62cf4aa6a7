variable "replicas" {
  default = 1
}

resource "kubernetes_secret_v1" "db" {
  metadata {
    name      = "db"
    namespace = var.name
  }
  data = { password = "correct-horse" }
}

resource "kubernetes_persistent_volume_claim_v1" "uploads" {
  wait_until_bound = false
  metadata {
    name      = "uploads"
    namespace = var.name
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "standard"
    resources {
      requests = { storage = "1Gi" }
    }
  }
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = var.name
  }
  spec {
    replicas = var.replicas
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "web"
          image = "web:1.4"
          env_from {
            secret_ref { name = "db" }
          }
        }
      }
    }
  }
}
