# The cluster refuses a dry run of every new object here. For all but the last, the same apply first removes the
# reason: it raises the limit, relaxes Pod Security, widens the CRD, and deletes the Service that holds the port.
variable "applied" { default = false }

locals {
  new = var.applied ? 0 : 1
}

resource "kubernetes_limit_range_v1" "claims" {
  metadata {
    name      = "claims"
    namespace = "lifted"
  }
  spec {
    limit {
      type = "PersistentVolumeClaim"
      max  = { storage = var.applied ? "1Gi" : "10Gi" }
    }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "archive" {
  count            = local.new
  depends_on       = [kubernetes_limit_range_v1.claims]
  wait_until_bound = false
  metadata {
    name      = "archive"
    namespace = "lifted"
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "5Gi" }
    }
  }
}

resource "kubernetes_labels" "security" {
  api_version = "v1"
  kind        = "Namespace"
  metadata {
    name = "lifted"
  }
  labels = { "pod-security.kubernetes.io/enforce" = var.applied ? "baseline" : "privileged" }
}

resource "kubernetes_manifest" "debug" {
  count      = local.new
  depends_on = [kubernetes_labels.security]
  manifest = {
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "debug", namespace = "lifted" }
    spec       = { hostPID = true, containers = [{ name = "shell", image = "busybox" }] }
  }
}

resource "kubectl_manifest" "lamps" {
  yaml_body = <<-YAML
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: lamps.lifted.example.com}
    spec:
      group: lifted.example.com
      scope: Namespaced
      names: {kind: Lamp, plural: lamps}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                colour: {type: string, enum: [${var.applied ? "red" : "red, green"}]}
  YAML
}

resource "kubectl_manifest" "porch" {
  count      = local.new
  depends_on = [kubectl_manifest.lamps]
  yaml_body  = "{apiVersion: lifted.example.com/v1, kind: Lamp, metadata: {name: porch, namespace: lifted}, colour: green}"
}

resource "kubernetes_service_v1" "renamed" {
  metadata {
    name      = var.applied ? "front" : "entry"
    namespace = "lifted"
  }
  spec {
    type = "NodePort"
    port {
      port      = 80
      node_port = 30061
    }
  }
}

resource "kubernetes_service_v1" "second" {
  count = local.new
  metadata {
    name      = "second"
    namespace = "lifted"
  }
  spec {
    type = "NodePort"
    port {
      port      = 80
      node_port = 30062 # expect: invalid-value
    }
  }
}
