//! Renaming an object, or a key, port or volume of one, within one unit.

use kubetf_testkit::{Editor, LspClient};
use serde_json::{Value, json};

use crate::{Case, deployment, object, position, reader, request, typed};

#[test]
fn a_name_follows_through_locals_modules_yaml_and_values() {
    let main = typed("secret", "db", "\"«db→login»\"")
        + &typed("config_map", "db", "\"db\"")
        + &reader("${local.secret}")
        + r#"
locals {
  secret = "«db→login»"
}
module "worker" {
  source = "./worker"
  secret = "«db→login»"
}
resource "kubernetes_manifest" "account" {
  manifest = yamldecode(file("account.yaml"))
}
resource "helm_release" "cache" {
  name      = "cache"
  namespace = "shop"
  chart     = "cache"
  values    = [yamlencode({ auth = { existingSecret = "«db→login»" } })]
  set       = [{ name = "metrics.existingSecret", value = "«db→login»" }]
}
variable "debug" {
  default = false
}
resource "kubernetes_service_account_v1" "debug" {
  count = var.debug ? 1 : 0
  metadata {
    name      = "debug"
    namespace = "shop"
  }
  image_pull_secret {
    name = "«db→login»"
  }
}
"#;
    let account = "apiVersion: v1\r\nkind: ServiceAccount\r\nmetadata: {name: db, namespace: shop}\r\n\
                   imagePullSecrets:\r\n  - name: '«db→login»' # größe\r\n";
    let worker = "variable \"secret\" {}\n".to_owned()
        + &reader("${var.secret}").replace("name: reader", "name: worker");
    let elsewhere = reader("db")
        .replace("namespace: shop", "namespace: blog")
        .replace("deployment_reader", "blog");
    let files = [
        ("main.tf", &*main),
        ("account.yaml", account),
        ("worker/main.tf", &worker),
        ("blog.tf", &elsewhere),
    ];

    let question = Case::new(&files).assert_renames("main.tf", "= \"d|b\"", "login");
    assert!(
        question.starts_with(
            "Rename `db` to `login`?\nApply deletes Secret shop/db, and creates Secret shop/login."
        ),
        "{question}"
    );
    Case::new(&files).assert_renames("main.tf", "Secret = \"d|b\"", "login");
}

#[test]
fn a_local_that_names_other_things_too_is_left_as_it_is() {
    let main = "locals {\n  app = \"web\"\n}\n".to_owned()
        + &typed("secret", "web", "«local.app→\"login\"»")
        + &typed("service_account", "web", "local.app")
        + &reader("«web→login»");
    Case::new(&[("main.tf", &main)]).assert_renames("main.tf", "secretRef: {name: w|eb", "login");
}

#[test]
fn a_key_follows_into_references_items_mounts_and_expressions() {
    let main = r#"resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = "shop"
  }
  data = {
    «level =→"log.level" =» "info"
    port«  →        »= "80"
  }
}
output "level" {
  value = [kubernetes_config_map_v1.settings.data«.level→["log.level"]», local.other.level]
}
locals {
  other = { level = 1 }
}
"#;
    let container = "env: [{name: level, valueFrom: {configMapKeyRef: {name: settings, key: «level→log.level»}}}], \
                     volumeMounts: [{name: all, mountPath: /level, subPath: «level→log.level»}]";
    let volumes = "volumes: [{name: all, configMap: {name: settings}}, \
                   {name: one, configMap: {name: settings, items: [{key: «level→log.level», path: level}]}}]";
    let case = Case::new(&[("main.tf", main), ("web.tf", &deployment("web", container, volumes))]);
    assert_eq!(case.assert_renames("main.tf", "le|vel =", "log.level"), "");
}

#[test]
fn a_program_that_gets_every_key_is_pointed_out() {
    let main = object("Secret", "db", "stringData: {«password→PASSWORD»: x}") + &reader("db");
    let question =
        Case::new(&[("main.tf", &main)]).assert_renames("main.tf", "pass|word", "PASSWORD");
    assert!(question.contains("Deployment shop/reader takes every key"), "{question}");
}

#[test]
fn the_ports_of_a_pod_and_of_its_service_are_renamed_apart() {
    let text = |of_pod: &str, of_service: &str| {
        let container = format!(
            "ports: [{{name: {of_pod}, containerPort: 80}}], livenessProbe: {{tcpSocket: {{port: {of_pod}}}}}"
        );
        let service = format!(
            "spec: {{selector: {{app: web}}, ports: [{{name: {of_service}, port: 80, targetPort: {of_pod}}}]}}"
        );
        let ingress = format!(
            "spec: {{defaultBackend: {{service: {{name: web, port: {{name: {of_service}}}}}}}}}"
        );
        deployment("web", &container, "")
            + &object("Service", "web", &service)
            + &object("Ingress", "web", &ingress)
    };
    Case::new(&[("main.tf", &text("«http→web»", "http"))]).assert_renames(
        "main.tf",
        "targetPort: ht|tp",
        "web",
    );
    Case::new(&[("main.tf", &text("http", "«http→'on'»"))]).assert_renames(
        "main.tf",
        "name: ht|tp, port",
        "on",
    );
}

#[test]
fn a_service_that_may_be_a_host_name_is_pointed_out() {
    let main = object("Service", "«db→sql»", "spec: {ports: [{port: 5432}]}")
        + &deployment("web", "env: [{name: URL, value: 'postgres://db:5432'}]", "");
    let question = Case::new(&[("main.tf", &main)]).assert_renames("main.tf", "name: d|b", "sql");
    assert!(
        question.contains("env[0].value` of Deployment shop/web may use the old name"),
        "{question}"
    );
}

#[test]
fn a_declined_rename_edits_nothing_and_a_client_that_cannot_ask_is_warned() {
    let case = Case::new(&[(
        "main.tf",
        &(typed("secret", "login", "\"db\"") + &typed("secret", "other", "local.x")),
    )]);
    let mut neovim = LspClient::start(&case.project, Editor::Neovim, json!({}));
    neovim.answer_prompts("Cancel");
    neovim.open("main.tf");
    assert_eq!(request(&mut neovim, "main.tf", "\"d|b\"", "new"), Ok(json!({})));

    let mut prepare =
        |place| neovim.request("textDocument/prepareRename", position(&neovim, "main.tf", place));
    assert_eq!(prepare("\"d|b\"")["placeholder"], "db");
    assert_eq!(prepare("\"lo|gin\"")["placeholder"], "login");
    for place in ["local.|x", "kubernetes_|secret", "meta|data"] {
        assert_eq!(prepare(place), Value::Null, "{place}");
    }

    let mut helix = LspClient::start(&case.project, Editor::Helix, json!({}));
    helix.open("main.tf");
    let edit = request(&mut helix, "main.tf", "\"d|b\"", "new").unwrap();
    helix.apply_edit(&edit);
    assert!(helix.text("main.tf").contains("\"new\""));
    helix.wait_for_message("Apply deletes Secret shop/db");
}
