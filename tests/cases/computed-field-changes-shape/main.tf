# An operator has added a key to the free-form config. Listing the field in computed_fields does not help:
# plan fails with "Failed to update proposed state from prior state".
resource "kubernetes_manifest" "orders" {
  manifest = {
    apiVersion = "shape-stores.example.com/v1"
    kind       = "Store"
    metadata   = { name = "orders", namespace = "shape-stores" }
    spec = {
      size   = 3
      config = { cache = "on" } # expect: perpetual-diff
    }
  }
  computed_fields = ["metadata.annotations", "metadata.labels", "spec.config"]
}
