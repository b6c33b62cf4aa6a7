# The import names another claim than the resource does. Apply imports it, deletes it and creates an empty one.
import {
  to = kubernetes_persistent_volume_claim_v1.data
  id = "misnamed/data-postgres-0"
}

resource "kubernetes_persistent_volume_claim_v1" "data" {
  wait_until_bound = false
  metadata {
    name      = "postgres-data" # expect: data-loss
    namespace = "misnamed"
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "1Gi" }
    }
  }
}
