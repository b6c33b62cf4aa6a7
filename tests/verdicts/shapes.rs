//! Values whose exact form matters to the provider: free-form ones under `computed_fields`, and
//! YAML documents.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::scenario::Scenario;

const CRD: &str = r#"
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.verdicts.example.com}
spec:
  group: verdicts.example.com
  scope: Namespaced
  names: {kind: Store, plural: stores}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {config: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
"#;

/// The name, the computed field, and what an operator does to `spec.config`.
const STORES: [(&str, &str, &str); 8] = [
    ("added", "spec.config", r#"{"shards": 2}"#),
    ("removed", "spec.config", r#"{"cache": null}"#),
    ("retyped", "spec.config", r#"{"cache": 5}"#),
    ("longer", "spec.config.zones", r#"{"zones": ["a", "b"]}"#),
    ("above", "spec", r#"{"shards": 2}"#),
    ("changed", "spec.config", r#"{"cache": "off"}"#),
    ("beside", "spec.config.zones", r#"{"cache": "off"}"#),
    ("uncomputed", "metadata.labels", r#"{"shards": 2}"#),
];

fn store(name: &str, computed: &str) -> String {
    format!(
        r#"
resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "verdicts.example.com/v1", kind = "Store", metadata = {{ name = "{name}", namespace = "NAMESPACE" }}
    spec       = {{ config = {{ cache = "on", zones = ["a"] }} }}
  }}
  computed_fields = ["{computed}"]
}}"#
    )
}

#[test]
fn a_computed_free_form_value_must_keep_its_shape() {
    let Some(scenario) = Scenario::new() else { return };
    scenario.plane.apply("test", CRD);
    scenario.kubectl(&[
        "wait",
        "--for",
        "condition=established",
        "crd/stores.verdicts.example.com",
    ]);
    scenario.write("main.tf", &STORES.map(|(name, computed, _)| store(name, computed)).concat());
    scenario.apply_in_sync();
    for (name, _, config) in STORES {
        let patch = format!(r#"{{"spec": {{"config": {config}}}}}"#);
        scenario.kubectl(&[
            "patch",
            "stores.verdicts.example.com",
            name,
            "--type",
            "merge",
            "--patch",
            &patch,
        ]);
    }

    let plan = scenario.project.terraform(&["plan", "-json"]).stdout;
    let messages = plan.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors = messages.filter(|message| message["diagnostic"]["severity"] == "error");
    let mut expected: BTreeSet<_> =
        errors.map(|error| error["diagnostic"]["address"].as_str().unwrap().to_owned()).collect();
    assert_eq!(expected.len(), 5, "{plan}");
    expected.insert("kubernetes_manifest.uncomputed".to_owned());
    assert_eq!(scenario.check(&[]).addresses("perpetual-diff"), expected);
    let text = scenario.project.kubetf(&["check"]).stdout;
    let offers: Vec<_> = text.lines().filter(|line| line.contains("(computed_fields)")).collect();
    assert_eq!(offers.len(), 1, "only `beside` keeps its shape: {text}");
}

fn config_map_yaml(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: NAMESPACE}}")
}

#[test]
fn documents_are_split_as_the_provider_splits_them() {
    let Some(scenario) = Scenario::new() else { return };
    let [a, b, c, d] = ["a", "b", "c", "d"].map(config_map_yaml);
    let text = format!(
        "---\n# a\n{a}\n\n--- # b\n\n  # b\n{b}\ndata:\n  k: |\n    v\n---\n# none\n---\n---\n\
         {c}\r\n---\r\n{d}\n---"
    );
    scenario.write("objects.yaml", &text);
    scenario.write(
        "main.tf",
        r#"
data "kubectl_file_documents" "all" { content = file("objects.yaml") }
resource "kubectl_manifest" "all" {
  for_each  = toset(data.kubectl_file_documents.all.documents)
  yaml_body = each.value
}"#,
    );
    scenario.apply_in_sync();
    assert_eq!(scenario.check(&[]).json["checked"], 4);
}
