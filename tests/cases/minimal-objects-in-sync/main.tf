# Every object leaves out all that it can, so the server and the provider fill in the rest.

resource "kubernetes_deployment_v1" "a" {
  wait_for_rollout = false
  metadata {
    name      = "a"
    namespace = "minimal"
  }
  spec {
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
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_deployment_v1" "b" {
  wait_for_rollout = false
  metadata {
    name      = "b"
    namespace = "minimal"
  }
  spec {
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
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_deployment_v1" "c" {
  wait_for_rollout = false
  metadata {
    name      = "c"
    namespace = "minimal"
  }
  spec {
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
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_deployment_v1" "recreate" {
  wait_for_rollout = false
  metadata {
    name      = "recreate"
    namespace = "minimal"
  }
  spec {
    selector {
      match_labels = { app = "web" }
    }
    strategy {
      type = "Recreate"
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "web"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_deployment_v1" "surge" {
  wait_for_rollout = false
  metadata {
    name      = "surge"
    namespace = "minimal"
  }
  spec {
    selector {
      match_labels = { app = "web" }
    }
    strategy {
      type = "RollingUpdate"
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "web"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_daemon_set_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = "minimal"
  }
  spec {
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
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = "minimal"
  }
  spec {
    service_name = "headless"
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
          image = "nginx"
        }
      }
    }
    volume_claim_template {
      metadata {
        name = "data"
      }
      spec {
        access_modes = ["ReadWriteOnce"]
        resources {
          requests = { storage = "1Gi" }
        }
      }
    }
  }
}

resource "kubernetes_job_v1" "once" {
  wait_for_completion = false
  metadata {
    name      = "once"
    namespace = "minimal"
  }
  spec {
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "web"
          image = "nginx"
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "nightly" {
  metadata {
    name      = "nightly"
    namespace = "minimal"
  }
  spec {
    schedule = "0 1 * * *"
    job_template {
      metadata {}
      spec {
        template {
          metadata {
            labels = { app = "web" }
          }
          spec {
            container {
              name  = "web"
              image = "nginx"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "single" {
  target_state = ["Pending"]
  metadata {
    name      = "single"
    namespace = "minimal"
  }
  spec {
    container {
      name  = "web"
      image = "nginx:1"
      resources {
        limits = { cpu = "1" }
      }
    }
  }
}

resource "kubernetes_service_v1" "plain" {
  metadata {
    name      = "plain"
    namespace = "minimal"
  }
  spec {
    selector = { app = "web" }
    port {
      port = 80
    }
  }
}

resource "kubernetes_service_v1" "headless" {
  metadata {
    name      = "headless"
    namespace = "minimal"
  }
  spec {
    selector   = { app = "web" }
    cluster_ip = "None"
    port {
      port = 80
    }
  }
}

resource "kubernetes_service_v1" "node" {
  metadata {
    name      = "node"
    namespace = "minimal"
  }
  spec {
    type             = "NodePort"
    session_affinity = "ClientIP"
    selector         = { app = "web" }
    port {
      port = 80
    }
  }
}

resource "kubernetes_service_v1" "balanced" {
  wait_for_load_balancer = false
  metadata {
    name      = "balanced"
    namespace = "minimal"
  }
  spec {
    type     = "LoadBalancer"
    selector = { app = "web" }
    port {
      port = 80
    }
  }
}

resource "kubernetes_service_v1" "alias" {
  metadata {
    name      = "alias"
    namespace = "minimal"
  }
  spec {
    type          = "ExternalName"
    external_name = "example.com"
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v1" "a" {
  metadata {
    name      = "a"
    namespace = "minimal"
  }
  spec {
    max_replicas = 2
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "a"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "b" {
  metadata {
    name      = "b"
    namespace = "minimal"
  }
  spec {
    max_replicas = 2
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "b"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "c" {
  metadata {
    name      = "c"
    namespace = "minimal"
  }
  spec {
    max_replicas = 2
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "c"
    }
    behavior {
      scale_up {
        select_policy = "Max"
        policy {
          type           = "Pods"
          value          = 1
          period_seconds = 60
        }
      }
    }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "data" {
  wait_until_bound = false
  metadata {
    name      = "data"
    namespace = "minimal"
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "1Gi" }
    }
  }
}

resource "kubernetes_limit_range_v1" "limits" {
  metadata {
    name      = "limits"
    namespace = "minimal"
  }
  spec {
    limit {
      type    = "Container"
      default = { cpu = "1" }
    }
  }
}

resource "kubernetes_secret_v1" "empty" {
  metadata {
    name      = "empty"
    namespace = "minimal"
  }
}

resource "kubernetes_service_account_v1" "web" {
  metadata {
    name      = "web"
    namespace = "minimal"
  }
}

resource "kubernetes_config_map_v1" "empty" {
  metadata {
    name      = "empty"
    namespace = "minimal"
  }
}

resource "kubernetes_cluster_role_v1" "all" {
  metadata {
    name = "minimal-all"
  }
  aggregation_rule {
    cluster_role_selectors {
      match_labels = { "rbac.authorization.k8s.io/aggregate-to-view" = "true" }
    }
  }
}

resource "kubernetes_role_binding_v1" "view" {
  metadata {
    name      = "view"
    namespace = "minimal"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  subject {
    kind = "ServiceAccount"
    name = "web"
  }
}
