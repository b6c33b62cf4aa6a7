variable "name" { type = string }

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name = "keyed-${var.name}"
  }
}
