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
