# The kind is served, and its schema is published only a second later. No dry run would show this fault.
resource "kubernetes_manifest" "north" {
  manifest = {
    apiVersion = "moment.example.com/v1"
    kind       = "Beacon"
    metadata   = { name = "north" }
  }
  wait {
    fields = { "status.phaes" = "Lit" } # expect: wait-field
  }
}
