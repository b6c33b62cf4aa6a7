# Applied, then edited. The CRD's rules refuse a new engine, a smaller disk and a minimum above the default maximum;
# a larger disk is fine. An operator added a key to the free-form tuning, which the provider cannot live with.
variable "edited" { default = true }

locals {
  head = { apiVersion = "rules-db.example.com/v1", kind = "Database" }
}

resource "kubernetes_manifest" "switched" {
  manifest = merge(local.head, {
    metadata = { name = "switched", namespace = "rules-db" }
    spec = {
      engine = var.edited ? "mysql" : "postgres" # expect: immutable-field
      disk   = var.edited ? 20 : 10
    }
  })
}

resource "kubectl_manifest" "shrunk" {
  yaml_body = yamlencode(merge(local.head, {
    metadata = { name = "shrunk", namespace = "rules-db" }
    spec = {
      disk = var.edited ? 5 : 10 # expect: immutable-field
    }
  }))
}

resource "kubernetes_manifest" "widened" {
  manifest = merge(local.head, {
    metadata = { name = "widened", namespace = "rules-db" }
    spec = {
      min = var.edited ? 4 : 2 # expect: invalid-value
    }
  })
}

resource "kubernetes_manifest" "tuned" {
  manifest = merge(local.head, {
    metadata = { name = "tuned", namespace = "rules-db" }
    spec = {
      tuning = { workers = 4 } # expect: perpetual-diff
    }
  })
}
