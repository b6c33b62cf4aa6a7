//! Fixes in object literals and typed blocks.

use super::{
    assert_same_files, changed_config_map, check_fix, check_no_fix, config_map, edited, offered,
    pod, sides,
};

#[test]
fn renames_a_key_and_realigns_its_neighbours() {
    let spec = r#"
-|      hostname     = "a" # one
-|      restartPolcy = "Never"
-|      containers   = [{ name = "a", image = "a" }]
+|      hostname      = "a" # one
+|      restartPolicy = "Never"
+|      containers    = [{ name = "a", image = "a" }]"#;
    check_fix("Change to `restartPolicy`", &pod("a", spec));
}

#[test]
fn moves_a_key_to_its_depth_with_its_expression() {
    let spec = r#"
-|      imagePullPolicy = lower("A") == "a" ? "Always" : "Never"
      containers = [{
-|        name  = "a"
-|        image = "a"
+|        name            = "a"
+|        image           = "a"
+|        imagePullPolicy = lower("A") == "a" ? "Always" : "Never"
      }]"#;
    check_fix("Move to", &pod("a", spec));
}

#[test]
fn makes_an_object_of_a_map_in_the_resource_and_not_where_it_is_shared() {
    let spec = r#"
-|      containers = local.containers
+|      containers = jsondecode(jsonencode(local.containers))"#;
    let locals = "locals {\n  containers = [{ name = \"a\", image = \"a\", \
        resources = tomap({ limits = { cpu = 1 } }) }]\n}";
    check_fix("Pass it through", &format!("{}\n{locals}", pod("a", spec)));
}

#[test]
fn wraps_a_value_in_a_list() {
    let spec = r#"
-|      containers = {
+|      containers = [{
        name  = "a" # kept
        image = "a"
-|      }
+|      }]"#;
    check_fix("Wrap in a list", &pod("a", spec));
}

#[test]
fn adds_a_missing_field() {
    let spec = r#"
-|      containers = [{ image = "a" }]
+|      containers = [{ image = "a", name = "change-me" }]"#;
    check_fix("Add `spec.containers[0].name`", &pod("a", spec));
}

#[test]
fn removes_a_map_whose_only_member_goes() {
    let spec = r#"
-|      nodeSelector = { a = null }
-|      containers   = [{ name = "a", image = "a" }]
+|      containers = [{ name = "a", image = "a" }]"#;
    assert!(check_fix("Remove `spec.nodeSelector", &pod("a", spec)).safe);
}

#[test]
fn removes_an_item_of_a_list() {
    let spec = r#"
-|      containers = [{ name = "a", image = "a", args = ["x", null, "y"] }]
+|      containers = [{ name = "a", image = "a", args = ["x", "y"] }]"#;
    check_fix("Remove `spec.containers[0].args[1]`", &pod("a", spec));
}

#[test]
fn encodes_string_data_without_repeating_it() {
    let secret = |data: &str| {
        format!(
            "locals {{\n  plain = {{ a = \"hunter2\" }}\n}}\n\
             resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {{\n    \
             apiVersion = \"v1\"\n    kind       = \"Secret\"\n    \
             metadata   = {{ name = \"a\", namespace = \"shop\" }}\n\
             {data}\n  }}\n}}"
        )
    };
    for data in [
        "-|    stringData = { a = \"hunter2\" }\n+|    data       = { a = \
         base64encode(\"hunter2\") }",
        "-|    stringData = local.plain\n+|    data       = { for key, \
         value in local.plain : key => base64encode(value) }",
    ] {
        assert!(!format!("{:?}", check_fix("base64encode", &secret(data))).contains("hunter2"));
    }
}

#[test]
fn fixes_arguments_and_blocks_of_a_typed_resource() {
    let service = |spec: &str| {
        format!(
            "resource \"kubernetes_service_v1\" \"a\" {{\n  metadata {{\n    name = \"a\"\n  }}\n  \
             spec {{{spec}\n  }}\n}}"
        )
    };
    check_fix(
        "Change to `port`",
        &service(
            "\n-|    ports {\n+|    port {\n      \
        port = 80\n    }",
        ),
    );
    check_fix(
        "Remove it",
        &service("\n    port {\n      port = 80\n    }\n-|\n-|    nonsense {\n-|    }"),
    );
    check_fix(
        "\"NodePort\"",
        &service(
            "\n-|    type = \"Nodeport\"\n+|    type = \"NodePort\"\n    port {\n      \
             port = 80\n    }",
        ),
    );
    let job = r#"resource "kubernetes_job_v1" "a" {
  metadata { name = "a" }
  spec {
    template {
      spec {
        container {
          name  = "a"
          image = "a"
        }
      }
+|
+|      metadata {}
    }
  }
}"#;
    check_fix("Add a `metadata` block", job);
}

#[test]
fn takes_or_ignores_a_live_value_in_a_typed_resource() {
    let live = |data| format!("#- live\n{}", changed_config_map("a", data));
    let take = config_map("a", "-|  data = { size = 1 }\n+|  data = { size = 2 }");
    check_fix("Take the live value", &format!("{take}{}", live("{size: '2'}")));
    let add =
        config_map("a", "-|  data = { size = 1 }\n+|  data = { size = 1, extra = \"$${x}\" }");
    check_fix("Take the live value", &format!("{add}{}", live("{size: '1', extra: '${x}'}")));
    let ignore = "  data = { size = 1 }\n+|\n+|  lifecycle {\n\
        +|    ignore_changes = [data[\"size\"]]\n+|  }";
    check_fix("Ignore changes", &format!("{}{}", config_map("a", ignore), live("{size: '2'}")));
}

#[test]
fn writes_over_no_comment_and_keeps_a_heredoc() {
    let live = |data| format!("#- live\n{}", changed_config_map("a", data));
    let commented = config_map("a", "  data = { size = upper(/* why */ \"a\") }");
    check_no_fix("Take the live value", &format!("{commented}{}", live("{size: b}")));

    let heredoc =
        config_map("a", "  data = {\n    size = <<-EOT\n      a\n+|      b\n    EOT\n  }");
    let (before, after) = sides(&format!("{heredoc}{}", live(r#"{size: "a\nb\n"}"#)));
    assert_same_files(
        &edited(&before, &offered(&before, "Take the live value").unwrap().edits),
        &after,
    );
}

#[test]
fn ends_a_conflict_in_each_of_four_ways() {
    let scaled = |replicas: &str, more: &str| {
        const TEMPLATE: &str = "selector: {matchLabels: {a: b}}, \
            template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}";
        format!(
            r#"resource "kubernetes_manifest" "a" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "a", namespace = "shop" }}
    spec = {{
{replicas}
      selector = {{ matchLabels = {{ a = "b" }} }}
      template = {{ metadata = {{ labels = {{ a = "b" }} }}, spec = {{ containers = [{{ name = "a", image = "a" }}] }} }}
    }}
  }}{more}
}}
#- live
{{apiVersion: apps/v1, kind: Deployment, spec: {{replicas: 5, {TEMPLATE}}}, metadata: {{name: a, namespace: shop, managedFields: [
  {{manager: Terraform, operation: Apply, fieldsV1: {{}}}},
  {{manager: scaler, operation: Update, fieldsV1: {{"f:spec": {{"f:replicas": {{}}}}}}}}]}}}}
#- state
kubernetes_manifest.a:
  manifest: {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a, namespace: shop}}, spec: {{replicas: 2, {TEMPLATE}}}}}"#
        )
    };
    let kept = "      replicas = 2";
    check_fix("Take the live value", &scaled("-|      replicas = 2\n+|      replicas = 5", ""));
    check_fix("Drop", &scaled("-|      replicas = 2", ""));
    check_fix(
        "Force",
        &scaled(
            kept,
            "\n+|\n+|  field_manager {\n+|    force_conflicts = true\n\
        +|  }",
        ),
    );
    let defaults = "\n+|  computed_fields = [\"metadata.annotations\", \"metadata.labels\", \
        \"spec.replicas\"]";
    check_fix("computed_fields", &scaled(kept, defaults));
    check_fix(
        "computed_fields",
        &scaled(
            kept,
            "\n-|  computed_fields = [\"data\"]\n+|  computed_fields = [\"data\", \
             \"spec.replicas\"]",
        ),
    );
    let listed = "\n-|  computed_fields = tolist([\"data\"])\n\
        +|  computed_fields = concat(tolist([\"data\"]), [\"spec.replicas\"])";
    check_fix("computed_fields", &scaled(kept, listed));
    check_no_fix("computed_fields", &scaled(kept, "\n  computed_fields = one([])"));
}

#[test]
fn waits_for_a_field_unless_another_form_of_waiting_is_there() {
    let read = |wait: &str| {
        format!(
            r#"resource "kubernetes_manifest" "a" {{
  manifest = {{ apiVersion = "v1", kind = "Namespace", metadata = {{ name = "a" }} }}{wait}
}}
output "a" {{
  value = kubernetes_manifest.a.object.metadata.annotations["x"]
}}"#
        )
    };
    let wait = "\n+|\n+|  wait {\n+|    fields = {\n\
        +|      \"metadata.annotations[\\\"x\\\"]\" = \".+\"\n+|    }\n+|  }";
    check_fix("Wait for", &read(wait));
    check_no_fix(
        "Wait for",
        &read(
            "\n  wait_for = { fields = { \"status.phase\" = \"Active\" \
        } }",
        ),
    );
}

#[test]
fn a_fix_that_brings_a_new_error_is_not_offered() {
    check_no_fix(
        "Remove `spec.contaners`",
        &pod("a", "\n      contaners = [{ name = \"a\", image = \"a\" }]"),
    );
}

#[test]
fn fixes_a_key_or_a_shape_that_hides_a_second_finding() {
    let spec = r#"
-|      contaners = [{ name = "a", imagee = "a", imagePullPolicy = "always" }]
+|      containers = [{ name = "a", imagee = "a", imagePullPolicy = "always" }]"#;
    check_fix("Change to `containers`", &pod("a", spec));
    let spec = r#"
-|      containers = { name = "a", imagee = "a" }
+|      containers = [{ name = "a", imagee = "a" }]"#;
    check_fix("Wrap in a list", &pod("a", spec));
    let typed = r#"
resource "kubernetes_namespace_v1" "a" {
-|  metdata {
+|  metadata {
    name  = "a"
    lbels = {}
  }
}"#;
    check_fix("Change to `metadata`", typed);
}
