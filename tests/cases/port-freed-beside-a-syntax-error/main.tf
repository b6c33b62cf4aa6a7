# The Service that holds this port has left the configuration, so apply frees it. A half-typed block changes nothing in that.
provider "kubernetes" {}

resource "kubernetes_service_v1" "entry" {
  metadata {
    name      = "entry"
    namespace = "freed"
  }
  spec {
    type = "NodePort"
    port {
      port      = 80
      node_port = 30063
    }
  }
}
