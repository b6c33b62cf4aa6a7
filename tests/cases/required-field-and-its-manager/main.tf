# Server-side apply removes a field that the resource has set, and keeps one that another manager has set too.
variable "schedule" {
  type    = map(string)
  default = {}
}

locals {
  job = { spec = { template = { spec = { restartPolicy = "Never", containers = [{ name = "job", image = "job:1" }] } } } }
}

resource "kubectl_manifest" "alone" {
  server_side_apply = true
  field_manager     = "platform"
  yaml_body = yamlencode({
    apiVersion = "batch/v1"
    kind       = "CronJob"
    metadata   = { name = "alone", namespace = "managers" }
    spec       = merge({ jobTemplate = local.job }, var.schedule) # expect: missing-field
  })
}

resource "kubectl_manifest" "shared" {
  server_side_apply = true
  field_manager     = "platform"
  yaml_body = yamlencode({
    apiVersion = "batch/v1"
    kind       = "CronJob"
    metadata   = { name = "shared", namespace = "managers" }
    spec       = merge({ jobTemplate = local.job }, var.schedule)
  })
}
