# One apply lets the class expand volumes and then grows the claim. It succeeds and converges.
variable "grown" { default = true }

resource "kubernetes_storage_class_v1" "disk" {
  metadata { name = "growing" }
  storage_provisioner    = "example.com/disk"
  allow_volume_expansion = var.grown
}

resource "kubernetes_persistent_volume_claim_v1" "data" {
  wait_until_bound = false
  metadata {
    name      = "data"
    namespace = "growth"
  }
  spec {
    storage_class_name = kubernetes_storage_class_v1.disk.metadata[0].name
    access_modes       = ["ReadWriteOnce"]
    resources {
      requests = { storage = var.grown ? "2Gi" : "1Gi" }
    }
  }
}
