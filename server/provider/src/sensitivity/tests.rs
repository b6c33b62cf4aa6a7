use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::{Evaluator, Inputs, MemoryHost};
use serde_json::json;

use crate::{InstanceState, ResourceValues, State};

/// Checks what is marked in references to a block whose state has these attributes and no marks.
#[track_caller]
fn check(block: &str, attributes: serde_json::Value, sensitive: &[&str], public: &[&str]) {
    let words: Vec<_> = block.split(['"', ' ']).filter(|word| !word.is_empty()).collect();
    let prefix = if words[0] == "data" { "data." } else { "" };
    let address = format!("{prefix}{}.{}", words[1], words[2]);
    let attributes = serde_json::from_value(attributes).unwrap();
    let instance = InstanceState { attributes, ..InstanceState::default() };
    let state = State::from_iter([(address.parse().unwrap(), Arc::new(instance))]);
    let values = ResourceValues::new(Some(Arc::new(state)));
    for path in sensitive.iter().chain(public) {
        let user = format!(
            "resource \"kubernetes_config_map_v1\" \"user\" {{\n data = {address}.{path}\n}}\n"
        );
        let mut host = MemoryHost::default();
        host.write(Path::new("/project/main.tf").to_owned(), &format!("{block}\n{user}"));
        let evaluation = Evaluator::default().evaluate(
            Path::new("/project"),
            &Inputs::default(),
            &host,
            &values,
        );
        let user =
            evaluation.instances.iter().find(|instance| instance.address.name == "user").unwrap();
        let value = user.body.get("data").unwrap();
        assert!(!value.is_unknown(), "{address}.{path} is unknown");
        assert_eq!(value.contains_sensitive(), sensitive.contains(path), "{address}.{path}");
    }
}

#[test]
fn an_unknown_provider_shows_only_names_and_addresses() {
    let attributes = json!({
        "id": "db-1", "name": "orders", "port": 5432,
        "endpoint": "https://db.example.test", "enabled": true,
        "secret_name": "orders-login", "subnet_ids": ["a", "b"],
        "tags": { "team": "shop", "token": "x" },
        "repository_url": "registry.example.test/shop/web", "email": "robot@example.test",
        "value": "x", "result": "x", "pin": 1234, "secret_id": "x", "data": { "name": "x" },
        "url": "postgres://app:x@db", "hook_url": "https://chat.example.test/T0/x",
        "sas_uri": "https://a.test?sig=x",
        "node": [{ "host": "n1", "seed": "x", "settings": { "host": "x" } }],
        "kube_config": [{ "host": "x" }],
    });
    let sensitive = [
        "value",
        "result",
        "pin",
        "secret_id",
        "data.name",
        "tags.token",
        "url",
        "hook_url",
        "sas_uri",
        "node[0].seed",
        "node[0].settings.host",
        "kube_config[0].host",
    ];
    let public = [
        "id",
        "name",
        "port",
        "endpoint",
        "enabled",
        "secret_name",
        "subnet_ids",
        "tags.team",
        "repository_url",
        "email",
        "node[0].host",
    ];
    check(r#"data "acme_database" "a" {}"#, attributes, &sensitive, &public);
}

#[test]
fn a_configured_argument_is_judged_like_one_in_the_state() {
    let block = "resource \"aws_ssm_parameter\" \"a\" {\n name = \"n\"\n value = \"x\"\n}";
    check(block, json!({}), &["value"], &["name"]);
}

#[test]
fn an_id_that_repeats_a_password_is_sensitive() {
    check(
        r#"data "acme_password" "a" {}"#,
        json!({ "id": "x", "random_password": "x" }),
        &["id"],
        &[],
    );
}

#[test]
fn outputs_and_helm_metadata_are_judged_by_their_names() {
    let outputs = json!({ "outputs": {
        "namespace": "shop", "clusterName": "east", "subnet_ids": { "a": "s-1" }, "dsn": "x",
        "db": { "host": "h", "login": "x" }, "cluster": { "name": "east", "key": "x" },
        "credentials": { "id": "x" },
    } });
    let sensitive =
        ["outputs.dsn", "outputs.db.login", "outputs.cluster.key", "outputs.credentials.id"];
    let public = [
        "outputs.namespace",
        "outputs.clusterName",
        "outputs.subnet_ids",
        "outputs.db.host",
        "outputs.cluster.name",
    ];
    check(r#"data "terraform_remote_state" "a" {}"#, outputs, &sensitive, &public);

    let release =
        json!({ "metadata": { "name": "web", "revision": 2, "values": "x", "notes": "x" } });
    let block = r#"resource "helm_release" "a" {}"#;
    check(
        block,
        release,
        &["metadata.values", "metadata.notes"],
        &["metadata.name", "metadata.revision"],
    );
}

#[test]
fn a_type_with_no_secrets_of_its_own_passes_on_those_of_its_arguments() {
    check(r#"resource "random_string" "a" {}"#, json!({ "result": "abcd" }), &[], &["result"]);
    check(r#"resource "random_password" "a" {}"#, json!({ "result": "x" }), &["result"], &[]);
    let block = "resource \"terraform_data\" \"a\" {\n input = sensitive(\"x\")\n}";
    check(block, json!({ "id": "1", "input": "x", "output": "x" }), &["output"], &["id"]);
}

#[test]
fn the_data_of_a_secret_is_sensitive_however_it_is_read() {
    let annotations = json!({ "kubectl.kubernetes.io/last-applied-configuration": "x" });
    let typed =
        json!({ "data": { "a": "x" }, "metadata": [{ "name": "n", "annotations": annotations }] });
    let sensitive = ["data.a", "metadata[0].annotations"];
    check(r#"data "kubernetes_secret" "a" {}"#, typed.clone(), &sensitive, &["metadata[0].name"]);
    check(r#"data "kubernetes_config_map" "a" {}"#, typed, &[], &["data.a"]);

    let object = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "n" }, "data": { "a": "eA==" },
    });
    let block = r#"data "kubernetes_resource" "a" {}"#;
    check(block, json!({ "object": object }), &["object.data.a"], &["object.metadata.name"]);
    check(
        r#"data "kubernetes_resources" "a" {}"#,
        json!({ "objects": [object] }),
        &["objects[0].data.a"],
        &[],
    );

    let block = "resource \"kubernetes_secret_v1\" \"a\" {\n data = { a = \"x\" }\n}";
    check(block, json!({}), &["data.a"], &[]);
    let block = format!("resource \"kubernetes_manifest\" \"a\" {{\n manifest = {object}\n}}");
    check(&block, json!({}), &["manifest.data.a", "object.data.a"], &["manifest.metadata.name"]);
    let block =
        format!("resource \"kubectl_manifest\" \"a\" {{\n yaml_body = yamlencode({object})\n}}");
    check(&block, json!({}), &["yaml_body"], &["name"]);
}
