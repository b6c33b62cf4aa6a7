# Applied at step 0, and checked at step 1. The resources named fine_* then apply without an error.
variable "step" { default = 1 }

locals {
  container = { name = "web", image = "web:${var.step}" }
  selector  = { matchLabels = { app = "edited" } }
  labelled  = { labels = { app = "edited" } }
}

resource "kubernetes_manifest" "new_probe" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "new-probe", namespace = "default" }
    spec = {
      selector = local.selector
      template = { metadata = local.labelled, spec = { containers = [merge(local.container, [{}, { readinessProbe = { tcpSocket = { port = 80 } } }][var.step])] } }
    }
  }
}

resource "kubernetes_manifest" "fine_new_port" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "fine-new-port", namespace = "default" }
    spec = {
      selector = local.selector
      template = { metadata = local.labelled, spec = { containers = [merge(local.container, [{}, { ports = [{ containerPort = 80 }] }][var.step])] } }
    }
  }
}

resource "kubernetes_manifest" "new_generation" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "DaemonSet"
    metadata   = { name = "new-generation", namespace = "default" }
    spec = {
      selector = local.selector
      template = { metadata = local.labelled, spec = { containers = [local.container] } }
    }
  }
}

resource "kubernetes_manifest" "fine_new_generation" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "DaemonSet"
    metadata   = { name = "fine-new-generation", namespace = "default", annotations = { step = var.step } }
    spec = {
      selector = local.selector
      template = { metadata = local.labelled, spec = { containers = [local.container] } }
    }
  }
}

resource "kubernetes_manifest" "gains_node_port" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "gains-node-port", namespace = "default" }
    spec       = { type = ["ClusterIP", "NodePort"][var.step], ports = [{ port = 80 }] }
  }
}

resource "kubernetes_manifest" "loses_node_port" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "loses-node-port", namespace = "default" }
    spec       = { type = ["NodePort", "ClusterIP"][var.step], ports = [{ port = 80 }] }
  }
}

resource "kubernetes_service_v1" "fine_loses_node_port" {
  metadata { name = "fine-loses-node-port" }
  spec {
    type = ["NodePort", "ClusterIP"][var.step]
    port { port = 80 }
  }
}

resource "kubernetes_deployment_v1" "fine_recreate" {
  wait_for_rollout = false
  metadata { name = "fine-recreate" }
  spec {
    selector { match_labels = local.labelled.labels }
    strategy { type = ["RollingUpdate", "Recreate"][var.step] }
    template {
      metadata { labels = local.labelled.labels }
      spec {
        container {
          name  = local.container.name
          image = local.container.image
        }
      }
    }
  }
}

resource "kubernetes_role_binding_v1" "moved_subject" {
  metadata {
    name = "moved-subject"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  dynamic "subject" {
    for_each = slice(["Group", "ServiceAccount"], var.step, 2)
    content {
      kind = subject.value
      name = "reader"
    }
  }
}

resource "kubernetes_cluster_role_v1" "first_rule" {
  metadata {
    name = "first-rule"
  }
  dynamic "rule" {
    for_each = range(var.step)
    content {
      non_resource_urls = ["/healthz"]
      verbs             = ["get"]
    }
  }
}

resource "kubernetes_service_v1" "fine_new_name" {
  metadata {
    name = "fine-name-${var.step}"
  }
  spec {
    type = "NodePort"
    port {
      port      = 80
      node_port = 30060
    }
  }
}

resource "kubectl_manifest" "outgrown" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "outgrown" }
    data       = { for line in range(var.step * 1000) : "line-${line}" => format("%0300d", line) }
  })
}

resource "kubernetes_config_map_v1" "name_taken" {
  metadata {
    name = "name-taken"
  }
  immutable = true
  data      = { step = var.step }
  lifecycle {
    create_before_destroy = true
  }
}

resource "kubernetes_config_map_v1" "fine_generated_name" {
  metadata {
    generate_name = "fine-generated-"
  }
  immutable = true
  data      = { step = var.step }
  lifecycle {
    create_before_destroy = true
  }
}
