//! Each kind of rename, applied with the real Terraform.

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project};
use serde_json::json;

use crate::{rename, request};

const MAIN: &str = r#"
resource "kubernetes_secret_v1" "db" {
  metadata {
    name      = "credentials"
    namespace = "NS"
  }
  data = { password = "secret" }
}

module "web" {
  source = "./web"
  secret = kubernetes_secret_v1.db.metadata[0].name
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  spec {
    selector = { app = "web" }
    port {
      port        = 80
      target_port = "http"
    }
  }
  depends_on = [module.web]
}
"#;

const MODULE: &str = r#"
variable "secret" {}

resource "kubernetes_manifest" "web" {
  manifest = yamldecode(templatefile("${path.module}/web.yaml", { secret = var.secret }))
}
"#;

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {port: http}}
          env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: '${secret}', key: password}}}]
          volumeMounts: [{name: files, mountPath: /etc/web}]
      volumes: [{name: files, secret: {secretName: credentials, items: [{key: password, path: key}]}}]
";

#[test]
fn every_kind_of_rename_converges() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("rename");
    let project = Project::on(plane);
    for (file, text) in [("main.tf", MAIN), ("web/main.tf", MODULE), ("web/web.yaml", DEPLOYMENT)] {
        project.write(file, text.trim_start().replace("NS", &namespace));
    }
    project.init_and_apply();
    let live = |object| plane.get(&namespace, object).unwrap();
    let uid = live("deployment/web")["metadata"]["uid"].clone();

    plane.kubectl(&["create", "secret", "generic", "taken", "-n", &namespace]).ok();
    let mut editor = LspClient::start(&project, Editor::Neovim, json!({ "trusted": true }));
    editor.open("main.tf");
    // A rename waits only a few seconds for the cluster, so the server connects first.
    editor.execute("kubetf.refresh", json!({ "wait": true })).unwrap();
    let refusal = request(&mut editor, "main.tf", "cred|entials", "taken").unwrap_err();
    editor.shutdown();
    assert!(refusal.contains("the cluster has an object of that name already"), "{refusal}");

    for (file, place, new_name, plan) in [
        ("main.tf", "\"d|b\"", "login", "0 to add, 0 to change, 0 to destroy"),
        ("main.tf", "module \"w|eb\"", "shop", "0 to add, 0 to change, 0 to destroy"),
        ("web/main.tf", "\"w|eb\" {", "pods", "0 to add, 0 to change, 0 to destroy"),
        ("main.tf", "cred|entials", "login", "1 to add, 1 to change, 1 to destroy"),
        ("main.tf", "pass|word", "db.password", "0 to add, 2 to change, 0 to destroy"),
        ("main.tf", "ht|tp", "public", "0 to add, 2 to change, 0 to destroy"),
        ("web/web.yaml", "name: fi|les, mountPath", "keys", "0 to add, 1 to change, 0 to destroy"),
    ] {
        let question = rename(&project, file, place, new_name).unwrap();
        assert_eq!(question.is_empty(), plan.ends_with("0 to destroy"), "{place}: {question}");
        project.terraform(&["fmt", "-check", "-diff", "-recursive"]).ok();
        project.terraform(&["init"]).ok();
        let applied = project.terraform(&["apply", "-auto-approve", "-no-color"]).ok();
        assert!(applied.contains(plan), "{place}: {applied}");
        project.terraform(&["plan", "-detailed-exitcode"]).ok();
    }

    assert_eq!(project.check(&["--trust", "--require-cluster"]).findings().len(), 0);
    assert_eq!(live("deployment/web")["metadata"]["uid"], uid);
    let pod = live("deployment/web")["spec"]["template"]["spec"].to_string();
    for gone in ["credentials", "\"password\"", "\"http\"", "files"] {
        assert!(!pod.contains(gone), "{gone} in {pod}");
    }
}
