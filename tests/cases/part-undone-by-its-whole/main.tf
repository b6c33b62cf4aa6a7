# The typed resource removes what the partial one adds, on every other apply.
resource "kubernetes_namespace_v1" "team" {
  metadata { name = "undone-team" }
}

resource "kubernetes_labels" "team" {
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = kubernetes_namespace_v1.team.metadata[0].name }
  labels = { team = "a" } # expect: perpetual-diff
}

# These converge: the provider hides the first key, and the second is ignored.
resource "kubernetes_namespace_v1" "shared" {
  metadata { name = "undone-shared" }
  lifecycle {
    ignore_changes = [metadata[0].annotations]
  }
}

resource "kubernetes_labels" "security" {
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = kubernetes_namespace_v1.shared.metadata[0].name }
  labels = { "pod-security.kubernetes.io/warn" = "baseline" }
}

resource "kubernetes_annotations" "owner" {
  api_version   = "v1"
  kind          = "Namespace"
  field_manager = "owner"
  metadata { name = kubernetes_namespace_v1.shared.metadata[0].name }
  annotations = { owner = "shop" }
}
