# The provider is written for objects and tuples. Typed variables, conditionals and functions give maps, lists and sets.
variable "hosts" {
  type    = list(string)
  default = ["a", "b"]
}
variable "labels" {
  type    = map(string)
  default = { app = "web" }
}
variable "more" {
  type    = map(any)
  default = {}
}
variable "limits" {
  type    = map(map(string))
  default = { limits = { cpu = "1" } }
}

locals {
  specs = {
    list        = { values = { hosts = var.hosts } }              # expect: perpetual-diff
    map         = { values = var.labels }                         # expect: perpetual-diff
    conditional = { values = { args = true ? ["-v"] : [] } }      # expect: perpetual-diff
    set         = { values = { zones = toset(var.hosts) } }       # expect: wrong-type
    mixed       = { config = { level = "info", workers = 2 } }    # expect: wrong-type
    hollow      = { pools = { default = {} } }                    # expect: perpetual-diff
    nulled      = { pools = tomap({ default = { tls = null } }) } # expect: missing-field

    rebuilt  = { values = { hosts = [for host in var.hosts : host], labels = jsondecode(jsonencode(var.labels)) } }
    merged   = { values = merge(var.labels, var.more) }
    joined   = { values = { all = concat(true ? [{ a = 1 }] : [], false ? [{ b = [] }] : []) } }
    anything = { extra = { level = "info", workers = 2, more = {} } }
    alike    = { config = { level = "info", format = "json" } }
    unseen   = { pools = { default = { zone = "a", tls = null } } }
    embedded = { child = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a" }, data = { a = "b" } } }
  }
}

resource "kubernetes_manifest" "app" {
  for_each = local.specs
  manifest = {
    apiVersion = "collections.example.com/v1"
    kind       = "App"
    metadata   = { name = each.key, namespace = "collections", labels = var.labels }
    spec       = each.value
  }
}

resource "kubernetes_manifest" "schemaless" {
  manifest = {
    apiVersion = "collections.example.com/v1"
    kind       = "Note"
    metadata   = { name = "note", namespace = "collections" }
    spec       = { lines = ["a"] }
  }
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "web", namespace = "collections" }
    spec = {
      volumes = tolist([for host in var.hosts : { name = host, emptyDir = {} }]) # expect: wrong-type
      containers = [{
        name      = "web"
        image     = "web:1"
        args      = var.hosts
        resources = var.limits # expect: wrong-type
      }]
    }
  }
}
