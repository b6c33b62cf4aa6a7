use serde_json::{Value, json};

use super::*;
use crate::plan::summarise;

fn document(resource_changes: Value) -> String {
    let plan: ShowOutput =
        serde_json::from_value(json!({ "resource_changes": resource_changes })).unwrap();
    let mut redactor = Redactor::default();
    plan.add_secrets_to(&mut redactor);
    let summary = summarise(&plan, &[], &redactor);
    let preface = ["Cluster: test".into()];
    let plain_bodies = ["kubectl_manifest.plain".into()];
    render(&plan, &summary, "12345", &preface, &plain_bodies, &redactor)
}

fn resource(address: &str, actions: &[&str], mut change: Value) -> Value {
    change["actions"] = json!(actions);
    json!({ "address": address, "type": address.split('.').next(), "change": change })
}

fn deployment(replicas: u32, labels: Value, env: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": { "name": "web", "namespace": "shop", "labels": labels },
        "spec": {
            "replicas": replicas,
            "containers": [{ "name": "app", "image": "web:1", "env": env }],
        },
    })
}

fn env(key: &str) -> Value {
    json!([{ "name": "MODE", "value": "fast" }, { "name": "KEY", "value": key }])
}

fn named(name: &str) -> Value {
    json!({ "metadata": [{ "name": name, "namespace": "", "labels": {} }] })
}

fn new_kubectl_body(kind: &str, yaml: &str) -> Value {
    json!({ "after": { "kind": kind, "yaml_body_parsed": yaml } })
}

#[test]
fn puts_what_is_lost_first() {
    let renamed = json!({
        "before": named("a"), "after": named("b"),
        "replace_paths": [["metadata", 0, "name"]],
    });
    let mut gone =
        resource("kubernetes_namespace_v1.old", &["delete"], json!({ "before": named("old") }));
    gone["action_reason"] = json!("delete_because_no_resource_config");
    let text = document(json!([
        resource(
            "terraform_data.new",
            &["create"],
            json!({ "after": { "input": 1 }, "after_unknown": { "id": true } })
        ),
        resource("terraform_data.same", &["no-op"], json!({})),
        resource("kubernetes_namespace_v1.renamed", &["delete", "create"], renamed),
        gone,
    ]));
    insta::assert_snapshot!(text, @r#"
    # Plan 12345: 1 to destroy, 1 to replace, 1 to add
    - DESTROYS kubernetes_namespace_v1.old (old)
    - REPLACES kubernetes_namespace_v1.renamed (a)
    ! data-loss: kubernetes_namespace_v1.renamed: apply deletes the Namespace, and everything in it
    ! data-loss: kubernetes_namespace_v1.old: apply deletes the Namespace, and everything in it
    #
    # Cluster: test

    @@ destroy kubernetes_namespace_v1.old (old) @@
    # Its block is not in the configuration.

    @@ replace kubernetes_namespace_v1.renamed (a) @@
    # metadata[0].name cannot change in place.
      metadata:
    -   - name: "a"
    +   - name: "b"

    @@ add terraform_data.new @@
    + id: (known after apply)
    + input: 1
    "#);
}

#[test]
fn an_update_shows_the_drift_that_it_undoes_and_hides_what_only_the_manifest_marks() {
    let live_labels = json!({ "tier": "a", "theirs": "x" });
    let marks =
        json!({ "manifest": { "spec": { "containers": [{ "env": [{}, { "value": true }] }] } } });
    let change = json!({
        "before": {
            "manifest": deployment(2, json!({ "tier": "a" }), env("old-key")),
            "object": deployment(5, live_labels, env("edited-in-the-cluster")),
        },
        "after": {
            "manifest": deployment(2, json!({ "tier": "b" }), env("new-key")),
            "object": deployment(2, Value::Null, env("new-key")),
        },
        "after_unknown": { "object": { "metadata": { "labels": true, "uid": true } } },
        "before_sensitive": marks, "after_sensitive": marks,
    });
    let text = document(json!([resource("kubernetes_manifest.web", &["update"], change)]));
    insta::assert_snapshot!(text, @r#"
    # Plan 12345: 1 to change
    #
    # Cluster: test

    @@ change kubernetes_manifest.web (Deployment shop/web) @@
      manifest:
        metadata:
          labels:
    -       tier: "a"
    +       tier: "b"
        spec:
          containers:
            - name: "app"
              env:
                - name: "KEY"
    -             value: (sensitive)
    +             value: (sensitive)
    -     replicas: 5
    +     replicas: 2
    "#);
}

#[test]
fn a_secret_shows_its_keys_and_no_value_anywhere() {
    let secret =
        json!({ "apiVersion": "v1", "kind": "Secret", "data": { "password": "b3BlbiBzZXNhbWU=" } });
    let text = document(json!([
        resource(
            "kubernetes_manifest.a",
            &["create"],
            json!({ "after": { "manifest": secret, "object": secret } })
        ),
        resource(
            "kubernetes_secret_v1.b",
            &["create"],
            json!({ "after": { "data": { "pin": "7" } } })
        ),
        resource(
            "terraform_data.c",
            &["create"],
            json!({ "after": { "input": "say open sesame\n@@ twice" } })
        ),
        resource(
            "kubectl_manifest.plain",
            &["create"],
            new_kubectl_body("ConfigMap", "data:\n  mode: fast\n")
        ),
        resource(
            "kubectl_manifest.other",
            &["create"],
            new_kubectl_body("ConfigMap", "data:\n  token: derived\n")
        ),
    ]));
    for shown in [
        "password: (sensitive)",
        "pin: (sensitive)",
        "+   say (sensitive)\n+   @@ twice",
        "mode: fast",
    ] {
        assert!(text.contains(shown), "{shown} is not in\n{text}");
    }
    assert!(!["sesame", "b3Blb", "derived"].iter().any(|hidden| text.contains(hidden)), "{text}");
}

#[test]
fn a_secret_that_lost_its_mark_is_found_by_value() {
    let data = json!({ "file": "user=a\npin=1234", "token": "0123456789" });
    let copy = json!({ "input": "[db]\nuser=a\npin=1234\n", "allowed": { "0123456789": true } });
    let text = document(json!([
        resource("kubernetes_secret_v1.a", &["no-op"], json!({ "after": { "data": data } })),
        resource("terraform_data.copy", &["create"], json!({ "after": copy })),
    ]));
    assert!(text.ends_with("+ allowed:\n+   (sensitive): true\n+ input: (sensitive)\n"), "{text}");
}

#[test]
fn an_attribute_that_repeats_part_of_a_sensitive_one_is_hidden() {
    let change = json!({
        "before": {
            "body": "pin: 42\nuser: bob\n",
            "parsed": { "pin": 42, "login": "as \"bob\"" },
            "size": 1,
        },
        "after": {
            "body": "pin: 43\nuser: eve\n",
            "parsed": { "pin": 43, "login": "eve" },
            "size": 2,
        },
        "before_sensitive": { "body": true },
        "after_sensitive": { "body": true },
    });
    let text = document(json!([resource("acme_file.a", &["update"], change)]));
    assert!(text.contains("+ size: 2") && text.contains("+   pin: (sensitive)"), "{text}");
    assert!(!["42", "43", "bob", "eve"].iter().any(|hidden| text.contains(hidden)), "{text}");
}

#[test]
fn a_helm_setting_that_becomes_sensitive_does_not_show_its_old_value() {
    let before =
        json!({ "set": [{ "name": "db.pin", "value": "old" }, { "name": "tag", "value": "one" }] });
    let after = json!({
        "set_sensitive": [{ "name": "db.pin", "value": "new" }],
        "resources": { "a": "rendered" },
    });
    let text = document(json!([resource(
        "helm_release.a",
        &["update"],
        json!({ "before": before, "after": after })
    )]));
    assert!(text.contains("db.pin") && text.contains("\"one\""), "{text}");
    assert!(!["old", "new", "rendered"].iter().any(|hidden| text.contains(hidden)), "{text}");
}

#[test]
fn a_rendered_secret_in_an_instance_key_is_hidden() {
    let manifest = "apiVersion: v1\nkind: Secret\nstringData:\n  a: generated\n";
    let text = document(json!([
        resource("helm_template.a", &["no-op"], json!({ "after": { "manifest": manifest } })),
        resource(&format!("kubectl_manifest.all[{manifest:?}]"), &["delete"], json!({})),
    ]));
    assert!(
        text.contains("- DESTROYS kubectl_manifest.all[") && !text.contains("generated"),
        "{text}"
    );
}
