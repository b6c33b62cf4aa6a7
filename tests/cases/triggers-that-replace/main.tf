# A new release replaces all three. The Job is healthy, the claim is deleted, and the ConfigMap cannot be created.
variable "release" { default = "2" }

resource "terraform_data" "release" {
  input = var.release
}

resource "kubernetes_manifest" "migrate" {
  manifest = {
    apiVersion = "batch/v1"
    kind       = "Job"
    metadata   = { name = "migrate", namespace = "triggered" }
    spec = { template = { spec = {
      restartPolicy = "Never"
      containers    = [{ name = "c", image = "migrate:${var.release}" }]
    } } }
  }
  computed_fields = ["metadata.labels", "metadata.annotations", "spec.template.metadata.labels"]
  lifecycle {
    replace_triggered_by = [terraform_data.release]
  }
}

resource "kubernetes_persistent_volume_claim_v1" "data" {
  wait_until_bound = false
  metadata {
    name      = "data"
    namespace = "triggered"
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "1Gi" }
    }
  }
  lifecycle {
    replace_triggered_by = [terraform_data.release] # expect: data-loss
  }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = "triggered"
  }
  lifecycle {
    create_before_destroy = true
    replace_triggered_by  = [terraform_data.release] # expect: immutable-field
  }
}

# These triggers do not fire: they are as they were, ignore the edit, or keep their ID through an update.
resource "terraform_data" "zones" {
  for_each         = toset(["cache"])
  input            = { zones = toset(["b", "a"]), size = 2, tags = {} }
  triggers_replace = ["fixed"]
}

resource "terraform_data" "awkward" {
  for_each = { long = join("", [for n in range(1000) : sha512(n)]), third = 1 / 3, text = "x${1 / 3}" }
  input    = each.value
}

resource "terraform_data" "first_release" {
  input = var.release
  lifecycle {
    ignore_changes = [input]
  }
}

resource "terraform_data" "follows_the_first" {
  input = terraform_data.first_release.input
}

resource "kubernetes_persistent_volume_claim_v1" "cache" {
  for_each         = toset(["cache"])
  wait_until_bound = false
  metadata {
    name      = each.key
    namespace = "triggered"
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "class-${terraform_data.first_release.input}"
    resources {
      requests = { storage = "1Gi" }
    }
  }
  lifecycle {
    replace_triggered_by = [
      terraform_data.zones[each.key],
      terraform_data.release.id,
      terraform_data.awkward,
      terraform_data.first_release,
      terraform_data.follows_the_first,
    ]
  }
}

resource "kubernetes_manifest" "untriggered" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "frozen", namespace = "triggered" }
    immutable  = true
    data       = { release = var.release } # expect: immutable-field
  }
  lifecycle {
    replace_triggered_by = [terraform_data.zones]
  }
}

# The Job is replaced, so this one is too, and its new data is no fault.
resource "kubernetes_manifest" "follower" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "follower", namespace = "triggered" }
    immutable  = true
    data       = { release = var.release }
  }
  lifecycle {
    replace_triggered_by = [kubernetes_manifest.migrate]
  }
}
