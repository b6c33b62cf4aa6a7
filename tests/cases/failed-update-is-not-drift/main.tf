# A failed update leaves the refused value in the state. Nobody changed the cluster.
variable "kind" { default = "ServiceAccount" }

resource "kubernetes_role_binding_v1" "view" {
  metadata {
    name      = "view"
    namespace = "refused"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  subject { # expect: invalid-value
    kind = var.kind
    name = "x"
  }
}

# Someone did swap these ports, which leaves no mark among the field managers either.
resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = "refused"
  }
  spec {
    port {
      name = "http" # expect: drift
      port = 80     # expect: drift
    }
    port {
      name = "https" # expect: drift
      port = 443     # expect: drift
    }
  }
}

# The state has an empty identity for this one, and every plan works.
resource "kubernetes_secret_v1" "token" {
  metadata {
    name      = "token"
    namespace = "refused"
  }
  data_wo          = { token = "hunter2" }
  data_wo_revision = 1
}
