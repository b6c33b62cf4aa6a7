//! Terraform configuration that several test suites share.

/// A `kubernetes_manifest` for a ConfigMap in `default`, with `line` as its sixth line.
pub fn config_map(name: &str, line: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = {{ name = "{name}", namespace = "default" }}
    {line}
  }}
}}
"#
    )
}
