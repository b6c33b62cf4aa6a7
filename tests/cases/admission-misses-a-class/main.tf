# Admission refuses a dry run of both Pods, since neither class is live. This apply creates one of the two.
resource "kubernetes_pod_v1" "report" {
  metadata {
    name      = "report"
    namespace = "classless"
  }
  spec {
    priority_class_name = kubernetes_priority_class_v1.low.metadata[0].name
    container {
      name  = "report"
      image = "shop/report:1"
    }
  }
}

resource "kubernetes_pod_v1" "export" { # expect: rejected
  metadata {
    name      = "export"
    namespace = "classless"
  }
  spec {
    priority_class_name = "classless-high"
    container {
      name  = "export"
      image = "shop/export:1"
    }
  }
}

resource "kubernetes_priority_class_v1" "low" {
  metadata {
    name = "classless-low"
  }
  value = 10
}
