# It is excluded, so its unknown kind goes unreported.
resource "kubernetes_manifest" "sketch" {
  manifest = {
    apiVersion = "v1"
    kind       = "Sketch"
    metadata   = { name = "sketch", namespace = "default" }
  }
}
