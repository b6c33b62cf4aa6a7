variable "name" { type = string }
variable "port" { type = number }
variable "namespace" { type = string }
variable "settings" { type = string }
variable "secret" { type = string }

locals {
  labels = { "app.kubernetes.io/name" = var.name }
}

output "address" { value = "${kubernetes_service_v1.this.metadata[0].name}:${kubernetes_service_v1.this.spec[0].port[0].port}" }
output "ip" { value = kubernetes_service_v1.this.spec[0].cluster_ip }

resource "kubernetes_service_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
  }
  spec {
    selector     = local.labels
    external_ips = ["192.0.2.7", "192.0.2.1"]
    dynamic "port" {
      for_each = { http = var.port, metrics = 9090 }
      content {
        name        = port.key
        port        = port.value
        target_port = port.key == "http" ? "http" : port.value
      }
    }
  }
}

resource "kubernetes_deployment_v1" "this" {
  wait_for_rollout = false
  metadata {
    name      = var.name
    namespace = var.namespace
  }
  spec {
    replicas = 0
    selector { match_labels = local.labels }
    strategy {
      rolling_update { max_unavailable = 0 }
    }
    template {
      metadata { labels = local.labels }
      spec {
        host_network                     = false
        termination_grace_period_seconds = 0
        security_context {
          fs_group            = 0
          supplemental_groups = [20, 10]
          seccomp_profile { type = "RuntimeDefault" }
        }
        dns_config {
          option { name = "ndots" }
        }
        toleration {
          key                = "node.kubernetes.io/not-ready"
          operator           = "Exists"
          effect             = "NoExecute"
          toleration_seconds = 0
        }
        topology_spread_constraint {
          topology_key = "zone"
          label_selector { match_labels = local.labels }
        }
        affinity {
          pod_anti_affinity {
            required_during_scheduling_ignored_during_execution {
              topology_key = "host"
              label_selector {
                match_expressions {
                  key      = "tier"
                  operator = "In"
                  values   = ["front", "back"]
                }
              }
            }
          }
        }
        container {
          name  = var.name
          image = "shop/${var.name}:1"
          args  = ["--name", ""]
          port {
            name           = "http"
            container_port = var.port
          }
          env_from {
            config_map_ref { name = var.settings }
          }
          env {
            name = "LIMIT"
            value_from {
              resource_field_ref { resource = "limits.memory" }
            }
          }
          resources { limits = { memory = "1Gi", cpu = 2 } }
          security_context { run_as_user = 1000 }
          liveness_probe {
            tcp_socket { port = var.port }
          }
          lifecycle {
            pre_stop {
              exec { command = ["sleep", "5"] }
            }
          }
          volume_mount {
            name       = "all"
            mount_path = "/etc/shop"
          }
        }
        volume {
          name = "scratch"
          empty_dir {}
        }
        volume {
          name = "all"
          projected {
            default_mode = "0440"
            sources {
              secret { name = var.secret }
            }
            sources {
              service_account_token { path = "token" }
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
  }
  spec {
    max_replicas = 5
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = kubernetes_deployment_v1.this.metadata[0].name
    }
    behavior {
      scale_down {
        select_policy = "Min"
        policy {
          type           = "Pods"
          value          = 1
          period_seconds = 60
        }
      }
    }
  }
}

resource "kubernetes_pod_disruption_budget_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
  }
  spec {
    max_unavailable = 1
    selector { match_labels = local.labels }
  }
}
