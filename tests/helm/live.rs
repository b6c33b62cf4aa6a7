//! An installed release: what is compared with it, and that the fixes settle.

use serde_json::{Value, json};

use crate::{FILE, Shop, assert_has, assert_quiet, codes, skips};

/// Takes a fix in the editor and applies the result, after which nothing is left to report.
fn fix_and_apply(shop: &Shop, code: &str, needle: &str, title: &str) {
    let mut client = shop.editor();
    client.execute("kubetf.refresh", json!({ "wait": true })).unwrap();
    client.wait_for_finding(FILE, code);
    client.take_action(FILE, needle, title);
    client.save(FILE);
    shop.project.init_and_apply();
    assert_quiet(&shop.check());
}

fn deployment(shop: &Shop, path: &str) -> String {
    shop.run("kubectl", &["get", "deployment", "shop", &format!("-o=jsonpath={{{path}}}")])
}

#[test]
fn a_hotfix_is_taken_into_the_values_however_they_are_written() {
    for (lines, needle) in [
        (r#"values = [yamlencode({ image = { tag = "2.0.0" } })]"#, "tag"),
        ("values = [<<-EOT\n    image:\n      tag: 2.0.0\n  EOT\n  ]", "tag"),
        (r#"set = [{ name = "image.tag", value = "2.0.0" }]"#, "\"image.tag"),
    ] {
        let Some(shop) = Shop::applied(lines) else { return };
        shop.run("kubectl", &["set", "image", "deployment/shop", "shop=example/shop:2.0.1"]);
        fix_and_apply(&shop, "drift", needle, "Take the live value");
        let image = deployment(&shop, ".spec.template.spec.containers[0].image");
        assert_eq!(image, "example/shop:2.0.1", "{lines}");
    }
}

#[test]
fn an_upgrade_by_hand_is_taken_into_the_values() {
    let Some(shop) = Shop::applied("values = [yamlencode({ replicaCount = 2 })]") else { return };
    let upgrade = ["upgrade", "shop", "./shop", "--set=replicaCount=5", "--server-side=false"];
    shop.run("helm", &upgrade);
    assert_eq!(codes(&shop.check()), ["release 1"]);
    assert_has(&shop.project.kubetf(&["diff"]).ok(), "was changed outside Terraform");
    fix_and_apply(&shop, "release", "resource", "Keep the deployed value 5");
    assert_eq!(deployment(&shop, ".spec.replicas"), "5");
}

#[test]
fn drift_needs_neither_the_chart_nor_helm_nor_trust() {
    let Some(shop) = Shop::applied("values = [yamlencode({ replicaCount = 2 })]") else { return };
    shop.move_chart_out_of_reach();
    shop.run("kubectl", &["scale", "deployment", "shop", "--replicas=0"]);
    shop.run("kubectl", &["delete", "secret", "shop"]);
    assert_eq!(codes(&shop.project.check(&[])), ["missing-object 1", "drift 6"]);

    // The stored chart knows the keys too.
    shop.edit("replicaCount", "replicaCont");
    assert!(codes(&shop.project.check(&[])).contains(&"unknown-value 6".to_owned()));
}

#[test]
fn diff_and_render_show_the_objects_of_a_release() {
    let Some(shop) = Shop::applied("values = [yamlencode({ replicaCount = 2 })]") else { return };
    let diff = || shop.project.kubetf(&["diff", "--trust", "--exit-code"]);
    assert_has(&diff().ok(), "3 in sync, 0 differing, 0 not compared");

    shop.edit("= 2", "= 3, uploads = { enabled = true }");
    let report = diff().stdout.replace(&shop.namespace, "NAMESPACE");
    assert_eq!(diff().status, Some(1));
    insta::assert_snapshot!(report.split_once("@@").unwrap().1);

    let rendered = shop.project.kubetf(&["render", "--trust", "--format", "json"]).json();
    let kind = |entry: &Value| entry["object"]["kind"].to_string();
    let kinds: Vec<_> = rendered.as_array().unwrap().iter().map(kind).collect();
    assert_eq!(kinds.join(" "), r#""Secret" "PersistentVolumeClaim" "Deployment""#);
    // With no render, the installed objects are not passed off as the configured ones.
    assert_eq!(shop.project.kubetf(&["render", "--format", "json"]).json(), Value::Array(vec![]));
}

#[test]
fn the_loss_of_a_claim_is_reported_or_said_to_be_unknown() {
    let lines = "values = [yamlencode({ uploads = { enabled = true } })]";
    let Some(shop) = Shop::applied(lines) else { return };
    let applied = shop.project.read(FILE);

    shop.edit("enabled = true", "enabled = false");
    assert_eq!(codes(&shop.check()), ["data-loss 6"]);
    let diff = shop.project.kubetf(&["diff", "--trust"]).ok();
    assert_has(&diff, "the PersistentVolumeClaim shop-uploads is to be deleted");
    assert_has(&skips(&shop.project.check(&[])), "cannot tell whether the upgrade deletes data");

    shop.project.write(FILE, applied.replace(r#"name      = "shop""#, r#"name = "store""#));
    assert_eq!(codes(&shop.project.check(&[])), ["data-loss 2"]);

    shop.project.write(FILE, "");
    let removed = shop.project.check(&[]);
    assert_has(&removed.stdout, "data-loss");
    assert_has(&removed.stdout, "shop-uploads");
}

#[test]
fn a_release_that_cannot_be_read_is_never_in_sync() {
    let Some(shop) = Shop::applied("") else { return };
    let report = shop.project.check(&["--context", "nobody"]);
    assert!(codes(&report).is_empty() && !skips(&report).is_empty(), "{}", report.text());
    assert_has(&shop.project.kubetf(&["diff", "--context", "nobody"]).stdout, "0 in sync");
}

#[test]
fn a_release_that_is_kept_in_config_maps_is_read() {
    let Some(shop) = Shop::new() else { return };
    shop.project.write("provider.tf", r#"provider "helm" { helm_driver = "configmap" }"#);
    shop.write("");
    shop.project.init_and_apply();
    assert_quiet(&shop.check());
    shop.run("kubectl", &["delete", "deployment", "shop"]);
    assert_eq!(codes(&shop.check()), ["missing-object 1"]);
}

#[test]
fn drift_of_a_default_is_fixed_from_the_line_of_the_template() {
    let Some(shop) = Shop::applied("") else { return };
    shop.run("kubectl", &["scale", "deployment", "shop", "--replicas=4"]);
    let (mut client, template) = (shop.editor(), "shop/templates/deployment.yaml");
    client.wait_for_finding(template, "drift");
    client.open(template);
    client.take_action(template, "replicas:", "Take the live value 4");
    assert_has(client.text(FILE), "name  = \"replicaCount\"\n      value = \"4\"");
}

#[test]
fn a_misspelt_switch_is_renamed_unless_that_deletes_a_claim() {
    let lines = "values = [yamlencode({ uploads = { enabeld = true } })]";
    let Some(shop) = Shop::applied(lines) else { return };
    fix_and_apply(&shop, "unknown-value", "enabeld", "Change to `enabled`");

    shop.edit("})]", "}), yamlencode({ uploads = { enabeld = false } })]");
    let report = shop.project.kubetf(&["check", "--trust"]).stdout;
    assert!(report.contains("fix: Remove") && !report.contains("fix: Change to"), "{report}");
}

#[test]
fn a_change_by_hand_is_found_beside_write_only_values_and_in_the_chart_alone() {
    let lines = "set_wo = [{ name = \"image.tag\", value = \"2.0\" }]\n  set_wo_revision = 1\n  \
                 set = [{ name = \"logLevel\", value = \"debug\" }]";
    let Some(shop) = Shop::applied(lines) else { return };
    assert_quiet(&shop.check());
    let upgrade = ["upgrade", "shop", "./shop", "--server-side=false"];
    shop.run("helm", &[&upgrade[..], &["--reuse-values", "--set=replicaCount=5"]].concat());
    assert_has(&shop.check().stdout, "it has another value for `replicaCount`");

    let (Some(shop), template) = (Shop::applied(""), "shop/templates/deployment.yaml") else {
        return;
    };
    let original = shop.project.read(template);
    shop.project.write(template, original.replace("LOG_LEVEL", "LEVEL"));
    shop.run("helm", &upgrade);
    shop.project.write(template, original);
    assert_eq!(codes(&shop.check()), ["release 1"]);
}

#[test]
fn a_hotfix_to_an_empty_field_is_drift() {
    let Some(shop) = Shop::applied("") else { return };
    shop.run("kubectl", &["patch", "secret", "shop", "-p", r#"{"stringData": {"login": "a"}}"#]);
    assert_eq!(codes(&shop.check()), ["drift 6"]);
}

#[test]
fn an_unsent_edit_is_reported_in_the_file_that_was_edited() {
    let Some(shop) = Shop::new() else { return };
    let template = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: more}
data:
  helper: {{ include "word" . }}
  file: {{ .Files.Get "word.txt" | quote }}"#;
    shop.project.write("shop/templates/more.yaml", template);
    let files = [
        ("shop/templates/_word.tpl", "{{ define \"word\" -}}\nold\n{{- end }}"),
        ("shop/word.txt", "first\nold"),
        ("shop/crds/notes.yaml", &NOTES.replace("GROUP", &shop.namespace)),
    ];
    for (file, text) in files {
        shop.project.write(file, text);
    }
    shop.write("");
    shop.project.init_and_apply();
    assert_quiet(&shop.check());

    for (file, text) in files {
        let edited = text.replace("kept: {", "new: {type: string}, kept: {").replace("old", "new");
        shop.project.write(file, edited);
        let found = shop.check().errors_and_warnings();
        assert!(found.len() == 1 && found[0]["file"] == file, "{file}: {found:#?}");
        assert_eq!(found[0]["code"], "perpetual-diff");
        shop.project.write(file, text);
    }
}

const NOTES: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.GROUP.example.com}
spec:
  group: GROUP.example.com
  scope: Cluster
  names: {kind: Note, plural: notes}
  versions:
    - {name: v1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, properties: {kept: {type: string}}}}}";
