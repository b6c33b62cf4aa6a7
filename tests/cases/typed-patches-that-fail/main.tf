# Plan shows three plain updates. The first fails because someone removed every subject, so there is no list to add to.
# The second fails because the account moves up and takes on the `api_group` of the group that was there. The third
# succeeds: the default `rollingUpdate` that the new block lacks is nobody's change.
variable "applied" { default = false }

resource "kubernetes_role_binding_v1" "revoked" {
  metadata {
    name      = "revoked"
    namespace = "patches"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  subject { # expect: perpetual-diff
    kind = "Group"
    name = "auditors"
  }
  subject {
    kind = "Group"
    name = "support"
  }
}

resource "kubernetes_role_binding_v1" "shifted" {
  metadata {
    name      = "shifted"
    namespace = "patches"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  dynamic "subject" { # expect: invalid-value
    for_each = var.applied ? ["Group", "ServiceAccount"] : ["ServiceAccount"]
    content {
      kind = subject.value
      name = "reader"
    }
  }
}

resource "kubernetes_stateful_set_v1" "queue" {
  wait_for_rollout = false
  metadata {
    name      = "queue"
    namespace = "patches"
  }
  spec {
    service_name = "queue"
    dynamic "update_strategy" {
      for_each = var.applied ? [] : ["RollingUpdate"]
      content {
        type = update_strategy.value
      }
    }
    selector {
      match_labels = { app = "queue" }
    }
    template {
      metadata {
        labels = { app = "queue" }
      }
      spec {
        container {
          name  = "queue"
          image = "queue:1"
        }
      }
    }
  }
}
