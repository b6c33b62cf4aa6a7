//! What the provider makes of a configuration, as an analysis shows it.

use kubetf_kubernetes::{FieldPath, Json};

use crate::fixture::samples::{scaled_deployment, service, typed_pod, typed_settings};
use crate::fixture::{Fixture, check};

fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

#[test]
fn an_update_sends_the_live_value_of_what_is_unset() {
    let analysis = check(&scaled_deployment("replicas = 5", "", true));
    let request = analysis.objects[0].planned_change.as_ref().unwrap().request.as_ref().unwrap();
    assert_eq!(request.body.at_dotted("spec.revisionHistoryLimit").unwrap().to_string(), "10");
    assert_eq!(request.body.at_dotted("metadata.managedFields"), None);
}

#[test]
fn scalars_are_converted_as_the_provider_converts_them() {
    let analysis = check(
        r#"
resource "kubernetes_manifest" "a" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "a", namespace = "shop" }
    immutable  = "true"
    data       = { small = 1.5, on = true, large = 123456789012 }
  }
}"#,
    );
    let object = &analysis.objects[0].prepared.object;
    assert_eq!(
        object.get("data").unwrap().to_string(),
        r#"{"large":"1.23456789e+11","on":"true","small":"1.5"}"#
    );
    assert_eq!(object.get("immutable").unwrap().to_string(), "true");
    let ports =
        check(&service("")).objects[0].prepared.object.at_dotted("spec.ports").unwrap().to_string();
    assert_eq!(ports, r#"[{"port":80,"targetPort":8080}]"#);
}

#[test]
fn documents_keep_their_lines_through_the_data_sources() {
    let analysis = check(
        r#"
data "kubectl_path_documents" "all" {
  pattern = "${path.module}/objects/*.yaml"
  vars    = { version = "policy/v1beta1" }
}
resource "kubectl_manifest" "each" {
  for_each  = data.kubectl_path_documents.all.manifests
  yaml_body = each.value
}
resource "kubectl_manifest" "both" {
  yaml_body = <<-YAML
    {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: b}} # expect: invalid-value
  YAML
}
#- objects/two.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
---
apiVersion: ${version} # expect: removed-api
kind: PodDisruptionBudget
metadata: {name: web}
"#,
    );
    let addresses: Vec<_> =
        analysis.objects.iter().map(|object| object.address().to_string()).collect();
    assert!(addresses.contains(
        &r#"kubectl_manifest.each["/api/v1/namespaces/shop/serviceaccounts/web"]"#.to_owned()
    ));
}

#[test]
fn a_reference_takes_the_state_only_while_the_configuration_is_unchanged() {
    for (level, uid) in [("info", Json::from("one")), ("debug", Json::Unknown)] {
        let user = "resource \"kubernetes_config_map_v1\" \"user\" {\n metadata { name = \"user\" }\n data = {\n \
                    id = kubernetes_config_map_v1.settings.id\n uid = kubernetes_config_map_v1.settings.metadata[0].uid\n}\n}\n";
        let text = format!(
            "{user}{}",
            typed_settings(&format!("{{ level = \"{level}\" }}"), "", "info", "info", "")
        );
        let analysis = Fixture::new(&text).analyse();
        let object = &analysis
            .objects
            .iter()
            .find(|object| object.address().name == "user")
            .unwrap()
            .prepared
            .object;
        assert_eq!(
            (object.at_dotted("data.id"), object.at_dotted("data.uid")),
            (Some(&"default/settings".into()), Some(&uid))
        );
    }
}

#[test]
fn api_paths_and_values_are_spelt_as_the_resource_writes_them() {
    let analysis = check(&typed_pod("", ""));
    let spell = |path: FieldPath, value| {
        let (path, value) = analysis.objects[0].desired.to_argument(&path, Some(&json(value)))?;
        Some((path.to_string(), value?))
    };
    let volume = FieldPath::from_dotted("spec.volumes").index(1);
    assert_eq!(
        spell(volume.key("secret").key("defaultMode"), "288"),
        Some(("spec[0].volume[1].secret[0].default_mode".to_owned(), "0440".into()))
    );
    assert_eq!(
        spell(
            volume.clone(),
            r#"{"name": "a", "image": {}, "secret": {"secretName": "b", "defaultMode": 420}}"#
        ),
        Some((
            "spec[0].volume[1]".to_owned(),
            json(r#"{"name": "a", "secret": [{"secret_name": "b"}]}"#)
        ))
    );
    assert_eq!(spell(volume.key("image"), "{}"), None);
}
