//! No plan, log or message may show a secret Helm value. Each such value contains `SECRET_MARKER`.

use super::*;

const SECRET_MARKER: &str = "CANARY";

const TEMPLATE: &str = r#"apiVersion: v1
kind: Secret
metadata: {name: "{{ .Release.Name }}"}
stringData:
  pin: {{ .Values.pin | quote }}
  generated: {{ printf "%s%s-%s" "CAN" "ARY" (randAlpha 8) }}
{{- if .Values.refuse }}{{ fail (printf "cannot use %s" .Values.word) }}{{ end }}
"#;

/// `SETTINGS` and `METADATA` stand for what differs between the provider's versions.
const MAIN: &str = r#"variable "namespace" {}
variable "round" {}
variable "refuse" { default = false }
variable "pin" { sensitive = true }

resource "helm_release" "a" {
  name      = "a"
  namespace = var.namespace
  chart     = "./chart"
  wait      = false
  values = [
    sensitive(file("secrets.yaml")),
    yamlencode({ pin = var.pin }),
    yamlencode({ tag = "round-${var.round}", refuse = var.refuse, adminPassword = "CANARY-plain-${var.round}" }),
  ]
  SETTINGS
}
data "helm_template" "a" {
  name   = "a"
  chart  = "./chart"
  values = [yamlencode({ pin = var.pin })]
}
resource "terraform_data" "copies" {
  input = [data.helm_template.a.manifest, data.helm_template.a.notes, var.round]
}
output "metadata" { value = helm_release.a.metadata }
output "values" { value = { for key, value in jsondecode(METADATA.values) : key => value if key != "word" } }
"#;

const ATTRIBUTES: &str = r#"set = [{ name = "url", value = "db://${var.pin}" }]
  set_sensitive = [{ name = "a\\.b[0]", value = "CANARY-set-${var.round}" }]
  set_wo = [{ name = "once", value = "CANARY-write-only" }]
  set_wo_revision = 1"#;

const BLOCKS: &str = r#"set {
    name  = "url"
    value = "db://${var.pin}"
  }
  set_sensitive {
    name  = "a\\.b[0]"
    value = "CANARY-set-${var.round}"
  }"#;

#[track_caller]
fn assert_no_secret(project: &Project, client: &LspClient) {
    let mut outputs = vec![client.transcript(), client.stderr()];
    for file in files_under(&project.home().join(".local/state/kubetf")) {
        if file.extension().is_none_or(|extension| extension != "tfplan") {
            outputs.push(std::fs::read_to_string(file).unwrap());
        }
    }
    for line in outputs.iter().flat_map(|output| output.lines()) {
        assert!(!line.contains(SECRET_MARKER), "{line}");
    }
}

fn assert_lifecycle_shows_no_secret(
    project: &Project,
    namespace: &str,
    program: &str,
    settings: &str,
    metadata: &str,
) {
    write_chart(project, TEMPLATE);
    project.write(
        "chart/templates/NOTES.txt",
        "Sign in with {{ .Values.pin }}\nor {{ .Values.word }}\n",
    );
    project.write("secrets.yaml", "word: CANARY\nlong: CANARY-from-a-sensitive-file\n");
    project.write("main.tf", MAIN.replace("SETTINGS", settings).replace("METADATA", metadata));
    let set_round = |round: u32, refuse: bool| {
        let variables = format!("round = {round}\nrefuse = {refuse}\npin = \"CANARY{round}\"\n");
        project.write("terraform.tfvars", format!("namespace = \"{namespace}\"\n{variables}"));
    };
    set_round(1, false);
    let mut client = open_with(project, Editor::Helix, json!({ "terraform": program }));
    run_job(&mut client, "kubetf.init", json!({})).unwrap();
    let created = plan(&mut client);
    apply(&mut client, &created).unwrap();

    set_round(2, false);
    let rotated = plan(&mut client);
    assert_contains(
        &document(&rotated),
        &["@@ change helm_release.a @@", "\"tag\": \"round-1\"", "\"tag\": \"round-2\""],
    );
    apply(&mut client, &rotated).unwrap();

    set_round(3, true);
    let refused = plan(&mut client);
    assert_refused(apply(&mut client, &refused), &["cannot use (sensitive)"]);

    run_job(&mut client, "kubetf.plan", json!({ "replace": "helm_release.a" })).unwrap();
    let destroyed = run_job(&mut client, "kubetf.plan", json!({ "destroy": true })).unwrap();
    apply(&mut client, &destroyed).unwrap();
    assert_no_secret(project, &client);
}

#[test]
fn version_3_shows_no_secret() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in ["terraform", "tofu"] {
        let namespace = plane.namespace("helm-values");
        assert_lifecycle_shows_no_secret(
            &Project::on(plane),
            &namespace,
            program,
            ATTRIBUTES,
            "helm_release.a.metadata",
        );
    }
}

#[test]
fn version_2_shows_no_secret() {
    let Some(plane) = ControlPlane::shared() else { return };
    let mut project = Project::on(plane);
    let namespace = plane.namespace("helm-values");
    use_other_providers(&mut project);
    assert_lifecycle_shows_no_secret(
        &project,
        &namespace,
        "terraform",
        BLOCKS,
        "helm_release.a.metadata[0]",
    );
}

#[test]
fn a_first_plan_that_fails_quotes_no_value() {
    // With no state, kubetf cannot know what the first data source gives, nor the values that are
    // made from it.
    let main = r#"data "helm_template" "first" {
  name  = "a"
  chart = "./chart"
}
data "helm_template" "document" {
  name   = "a"
  chart  = "./chart"
  values = [sensitive("a: [CANARY${data.helm_template.first.id}\nb: c")]
}
data "helm_template" "setting" {
  name          = "a"
  chart         = "./chart"
  set_sensitive = [{ name = "a", value = "one,CANARY${data.helm_template.first.id}" }]
}
"#;
    let Some(project) = local_project(main) else { return };
    write_chart(&project, "");
    project.terraform(&["init"]).ok();
    let mut client = open(&project, Editor::Helix);
    assert_refused(run_job(&mut client, "kubetf.plan", json!({})), &["plan failed"]);
    let findings =
        json!(client.wait_for_diagnostics("main.tf", |findings| findings.len() >= 2)).to_string();
    assert_contains(&findings, &["is not valid YAML", "needs a backslash"]);
    assert_no_secret(&project, &client);
}
