# Nobody changed these fields, yet apply meets a conflict on each: with the manager's former name, with the creator
# of an imported object, and with whoever set a label first. A manifest's label edited in the cluster is left alone.
variable "manager" { default = "platform" }
variable "mode" { default = "new" }

resource "kubernetes_manifest" "renamed" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "renamed", namespace = "handover" }
    data       = { mode = var.mode } # expect: ssa-conflict
  }
  field_manager {
    name = var.manager
  }
}

import {
  to = kubernetes_manifest.imported
  id = "apiVersion=v1,kind=ConfigMap,namespace=handover,name=imported"
}

resource "kubernetes_manifest" "imported" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "imported", namespace = "handover" }
    data       = { mode = var.mode } # expect: ssa-conflict
  }
}

resource "kubernetes_labels" "tier" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "labelled"
    namespace = "handover"
  }
  labels = {
    owner = "platform"
    tier  = "silver" # expect: ssa-conflict
  }
}

resource "kubernetes_manifest" "relabelled" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "relabelled", namespace = "handover", labels = { team = "platform" } }
  }
}
