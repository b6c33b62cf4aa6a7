# The cluster refuses a dry run of every new object here. For all but the last, the same apply first removes the
# reason: it frees a place in the quota (given a controller that counts), gives pods a default limit, and relaxes
# the policy.
variable "applied" { default = false }

locals {
  new = var.applied ? 0 : 1
}

resource "kubernetes_config_map_v1" "renamed" {
  metadata {
    name      = var.applied ? "settings" : "options"
    namespace = "room"
  }
}

resource "kubernetes_limit_range_v1" "defaults" {
  count = local.new
  metadata {
    name      = "defaults"
    namespace = "room"
  }
  spec {
    limit {
      type            = "Container"
      default         = { memory = "64Mi" }
      default_request = { memory = "64Mi" }
    }
  }
}

resource "kubectl_manifest" "shell" {
  count      = local.new
  depends_on = [kubernetes_limit_range_v1.defaults]
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "shell", namespace = "room" }
    spec       = { containers = [{ name = "shell", image = "busybox" }] }
  })
}

resource "kubectl_manifest" "policy" {
  yaml_body = <<-YAML
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: room-accounts}
    spec:
      matchConstraints:
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: room}}
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}]
      validations:
        - expression: object.metadata.name in [${var.applied ? "'default'" : "'default', 'deployer'"}]
  YAML
}

resource "kubectl_manifest" "binding" {
  yaml_body = <<-YAML
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: room-accounts}
    spec: {policyName: room-accounts, validationActions: [Deny]}
  YAML
}

resource "kubectl_manifest" "deployer" {
  count      = local.new
  depends_on = [kubectl_manifest.policy]
  yaml_body  = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, namespace: room}}"
}

resource "kubernetes_secret_v1" "token" { # expect: rejected
  count = local.new
  metadata {
    name      = "token"
    namespace = "room"
  }
}
