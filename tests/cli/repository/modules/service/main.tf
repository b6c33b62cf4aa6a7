variable "name" {
  type = string
}

variable "log_level" {
  type = string
}

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }
  data = {
    log_level = var.log_level
  }
}
