//! Fixes that keep an object whose address has changed or gone, or that undo an edit which would
//! replace an object.

use super::Root;

const MAIN: &str = r#"
resource "kubernetes_config_map_v1" "old" {
  for_each = toset(["renamed-a", "renamed-b"])
  metadata {
    name      = each.key
    namespace = "NS"
  }
}

resource "kubernetes_config_map_v1" "rekeyed" {
  count = 2
  metadata {
    name      = "rekeyed-${count.index}"
    namespace = "NS"
  }
}

resource "kubernetes_config_map_v1" "shrinking" {
  for_each = toset(["stays", "leaves"])
  metadata {
    name      = each.key
    namespace = "NS"
  }
}

resource "kubernetes_config_map_v1" "growing" {
  metadata {
    name      = "single"
    namespace = "NS"
  }
}

resource "kubernetes_persistent_volume_claim_v1" "replaced" {
  wait_until_bound = false
  metadata {
    name      = "replaced"
    namespace = "NS"
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "slow"
    resources {
      requests = { storage = "1Gi" }
    }
  }
}

module "tenant" {
  source   = "./tenant"
  for_each = toset(["x", "y"])
  name     = each.key
}
"#;

const TENANT: &str = r#"
variable "name" {}

resource "kubernetes_config_map" "retyped" {
  metadata {
    name      = "retyped-${var.name}"
    namespace = "NS"
  }
}

resource "kubernetes_secret_v1" "old" {
  metadata {
    name      = "renamed-${var.name}"
    namespace = "NS"
  }
}
"#;

const ADDED: &str = r#"
provider "kubernetes" {
  alias = "other"
}

variable "stage" {
  default = "made"
}

resource "kubernetes_config_map_v1" "by_hand" {
  provider = kubernetes.other
  metadata {
    name      = "hand-${var.stage}"
    namespace = "NS"
  }
}

resource "kubernetes_manifest" "heir" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "leaves", namespace = "NS" }
  }
}
"#;

#[test]
fn objects_outlive_changes_to_their_addresses() {
    let Some(mut root) = Root::new("addresses") else { return };
    root.write("main.tf", MAIN);
    root.write("tenant/main.tf", TENANT);
    root.write(
        "gone.tf",
        "resource \"kubernetes_config_map_v1\" \"gone\" {\n  metadata {\n    \
         name      = \"gone\"\n    namespace = \"NS\"\n  }\n}\n",
    );
    root.project.init_and_apply();
    root.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: hand-made, namespace: NS}}");
    root.write("gone.tf", ADDED);
    root.replace("main.tf", "\"old\"", "\"new\"");
    root.replace("main.tf", "count = 2", "for_each = toset([\"0\", \"1\"])");
    root.replace("main.tf", "count.index", "each.key");
    root.replace("main.tf", ", \"leaves\"", "");
    root.replace(
        "main.tf",
        "\"growing\" {",
        "\"growing\" {\n  for_each = toset([\"one-of-many\"])",
    );
    root.replace("main.tf", "\"single\"", "each.key");
    root.replace("main.tf", "slow", "fast");
    root.replace("tenant/main.tf", "\"kubernetes_config_map\"", "\"kubernetes_config_map_v1\"");
    root.replace("tenant/main.tf", "\"old\"", "\"new\"");

    for (file, needle, title) in [
        ("main.tf", "\"new\"", "`moved`"),
        ("main.tf", "\"rekeyed\"", "`moved`"),
        ("main.tf", "one-of-many", "without destroy"),
        ("main.tf", "fast", "Take the live value"),
        ("tenant/main.tf", "\"retyped\"", "`removed` and `import`"),
        ("tenant/main.tf", "\"new\"", "`moved`"),
        ("gone.tf", "\"by_hand\"", "`import`"),
        ("gone.tf", "\"heir\"", "`removed` and `import`"),
        ("gone.tf", "provider \"kubernetes\"", "without destroy"),
    ] {
        root.take_action(file, needle, title);
    }
    root.assert_converges();

    assert!(!root.project.terraform(&["state", "list"]).stdout.contains("gone"));
}
