//! Terraform configuration that several test suites share.

use crate::mock_server::MockServer;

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

/// A `kubernetes_manifest` for the custom kind `Shelf`, with `line` in its `spec` as its seventh line.
pub fn shelf(name: &str, line: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "library.example.com/v1"
    kind       = "Shelf"
    metadata   = {{ name = "{name}", namespace = "default" }}
    spec = {{
      {line}
    }}
  }}
}}
"#
    )
}

/// The schema of a `Shelf`, in JSON. As in the public CRD catalogue, it forbids other keys even where
/// it preserves them.
pub const SHELF_SCHEMA: &str = r#"{"type": "object", "properties": {"spec": {"type": "object", "additionalProperties": false, "properties": {"width": {"type": "integer", "description": "In millimetres."}, "extras": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "additionalProperties": false}}}}}"#;

/// The CRD of a `Shelf`, in YAML.
pub fn shelf_crd() -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shelves.library.example.com
spec:
  group: library.example.com
  scope: Namespaced
  names: {{ kind: Shelf, plural: shelves }}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {SHELF_SCHEMA}
"
    )
}

/// Serves a CRD catalogue that has only `Shelf`, whose file holds `schema`.
pub fn crd_catalog(schema: &str) -> MockServer {
    let schema = schema.to_owned();
    MockServer::http(move |request| match request.path.as_str() {
        "/index.yaml" => {
            (200, "library.example.com:\n  - filename: library.example.com/shelf_v1.json\n".into())
        }
        "/library.example.com/shelf_v1.json" => (200, schema.clone()),
        _ => (404, String::new()),
    })
}

/// A Service that no controller gives an address, so that the provider waits for it. An interrupt
/// does not end that wait, so it has a short timeout.
pub fn waiting_service(namespace: &str) -> String {
    format!(
        r#"resource "kubernetes_service_v1" "web" {{
  metadata {{
    name      = "web"
    namespace = "{namespace}"
  }}
  spec {{
    type = "LoadBalancer"
    port {{ port = 80 }}
  }}
  timeouts {{ create = "40s" }}
}}
"#
    )
}
