//! Marked secrets are planted wherever one can be, and then looked for in everything that kubetf puts out.

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::run;

use super::*;

/// Every planted value holds this, and no source that kubetf may quote for another reason does.
const MARK: &str = "PLANTEDSECRET";

const MAIN: &str = r#"variable "namespace" {}
variable "password" { sensitive = true }
variable "unsent" {
  sensitive = true
  default   = "PLANTEDSECRET-default"
}

resource "kubernetes_secret_v1" "typed" {
  metadata {
    name      = "typed"
    namespace = var.namespace
  }
  data = { key = "PLANTEDSECRET-typed" }
}

resource "kubernetes_manifest" "secret" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "manifest", namespace = var.namespace }
    data       = { key = base64encode("PLANTEDSECRET-manifest") }
  }
}

resource "kubectl_manifest" "secret" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Secret
    metadata: { name: kubectl, namespace: ${var.namespace} }
    stringData:
      key: PLANTEDSECRET-kubectl
  YAML
}

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = var.namespace }
    data       = { url = "db://app:${var.password}@db", loud = upper(var.password) }
  }
}

resource "kubectl_manifest" "settings" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "kubectl-settings", namespace = var.namespace }
    data       = { loud = upper(var.password) }
  })
}

resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name      = "typed-settings"
    namespace = var.namespace
  }
  data = { password = var.password, other = var.unsent }
}
"#;

/// Each of these fails, and the provider or the server quotes the secret.
const FAULTY: &str = r#"resource "kubernetes_manifest" "string_data" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "string-data", namespace = var.namespace }
    stringData = { key = "PLANTEDSECRET-string-data" }
  }
}

resource "kubernetes_manifest" "label" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "label", namespace = var.namespace, labels = { key = "${var.password}!" } }
  }
}

resource "kubernetes_manifest" "enum" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "enum", namespace = var.namespace }
    spec       = { type = var.password, ports = [{ port = 80 }] }
  }
}
"#;

/// What was seen, under the name of where.
struct Outputs {
    seen: Vec<(String, String)>,
    token: String,
}

impl Outputs {
    fn add_files(&mut self, project: &Project) {
        let may_hold_secrets = |path: &PathBuf| *path == project.kubeconfig() || saved_plans(project).contains(path);
        for path in files_under(project.home()).into_iter().filter(|path| !may_hold_secrets(path)) {
            let bytes = std::fs::read(&path).unwrap_or_default();
            self.seen.push((path.display().to_string(), String::from_utf8_lossy(&bytes).into_owned()));
        }
    }

    fn add_commands(&mut self, project: &Project) {
        let baseline = project.home().join("baseline.json");
        let formats = ["text", "json", "sarif", "github", "junit"].map(|format| vec!["check", "--format", format]);
        let others = [
            vec!["check", "--write-baseline", baseline.to_str().unwrap()],
            vec!["render"],
            vec!["render", "--format", "json"],
            vec!["diff"],
            vec!["status"],
        ];
        for arguments in formats.into_iter().chain(others) {
            let ran = project.kubetf(&[&arguments[..], &["--trust"]].concat());
            assert!(matches!(ran.status, Some(0 | 1)), "{ran:?}");
            self.seen.push((ran.command.clone(), ran.text()));
        }
    }

    /// Looks at `main.tf` and at each object's live side, once the file has a finding with this code.
    fn add_editor(&mut self, project: &Project, code: &str) -> LspClient {
        let mut client = open(project, Editor::VsCode);
        client.wait_for_finding("main.tf", code);
        run_job(&mut client, "kubetf.diff", json!({})).unwrap();
        look_at_everything(&mut client, "main.tf");
        let uri = client.uri("main.tf");
        let listed = client.request("kubetf/objects", json!({ "uri": uri }));
        for object in listed["objects"].as_array().unwrap() {
            let sides = client.request("kubetf/objectYaml", json!({ "uri": uri, "address": object["address"] }));
            assert_holds(sides["live"].as_str().unwrap(), &["kind: "]);
        }
        self.seen.extend([("the protocol".into(), client.transcript()), ("stderr".into(), client.stderr())]);
        client
    }

    #[track_caller]
    fn assert_clean(&self) {
        // Base64 spells a text in three ways, by where it starts. The groups at its edges depend on its neighbours.
        let spellings = |secret: &str| {
            let encoded = (0..3).map(|skipped| &secret[skipped..]).map(|rest| &rest[..rest.len() / 3 * 3]);
            encoded.map(|part| BASE64_STANDARD.encode(part)).chain([secret.to_owned()]).collect::<Vec<_>>()
        };
        let needles = [spellings(MARK), spellings(&self.token)].concat();
        let mut leaks = Vec::new();
        for (place, text) in &self.seen {
            for at in needles.iter().filter_map(|needle| text.find(needle)) {
                let around = text.floor_char_boundary(at.saturating_sub(200))..text.floor_char_boundary(at + 60);
                leaks.push(format!("{place}: ...{}...", &text[around]));
            }
        }
        assert!(leaks.is_empty(), "{}", leaks.join("\n\n"));
    }
}

/// Asks for everything that the editor can show about each line.
fn look_at_everything(client: &mut LspClient, file: &str) {
    let document = json!({ "uri": client.uri(file) });
    for (line, text) in client.text(file).to_owned().lines().enumerate() {
        let ends = text.match_indices(['=', ':', '.']).map(|(at, _)| at);
        for character in ends.flat_map(|at| [at.saturating_sub(2), at + 2]) {
            for method in ["textDocument/hover", "textDocument/completion"] {
                let position = json!({ "line": line, "character": character });
                client.request(method, json!({ "textDocument": document, "position": position }));
            }
        }
        let range =
            json!({ "start": { "line": line, "character": 0 }, "end": { "line": line, "character": text.len() } });
        let context = json!({ "diagnostics": [], "only": ["quickfix"] });
        client.request(
            "textDocument/codeAction",
            json!({ "textDocument": document, "range": range, "context": context }),
        );
    }
    for method in ["textDocument/inlayHint", "textDocument/codeLens"] {
        client.request_all(method, file);
    }
}

#[test]
fn no_output_holds_a_secret() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("secrets");
    let mut project = initialised(plane, MAIN);
    let variables = |password: &str| format!("namespace = \"{namespace}\"\npassword = \"{MARK}-{password}\"\n");
    project.write("terraform.tfvars", variables("old"));
    project.terraform(&["apply", "-auto-approve"]).ok();

    project.write("terraform.tfvars", variables("new")).write("faulty.tf", FAULTY);
    let live = json!({ "stringData": { "key": format!("{MARK}-live"), "extra": format!("{MARK}-extra") } }).to_string();
    for secret in ["typed", "manifest", "kubectl"] {
        plane.kubectl(&["patch", "-n", &namespace, "secret", secret, "-p", &live]).ok();
    }
    let live = json!({ "data": { "password": format!("{MARK}-edited") } }).to_string();
    plane.kubectl(&["patch", "-n", &namespace, "configmap", "typed-settings", "-p", &live]).ok();
    sign_in_through_a_plugin(&project, plane);
    project.set_env("TF_LOG", "trace");

    let mut outputs = Outputs { seen: Vec::new(), token: plane.token("admin") };
    outputs.add_commands(&project);
    let mut client = open(&project, Editor::VsCode);
    client.open("faulty.tf");
    client.wait_for_finding("main.tf", "drift");
    for command in ["kubetf.diff", "kubetf.status"] {
        run_job(&mut client, command, json!({})).unwrap();
    }
    let planned = plan(&mut client);
    assert_holds(&document(&planned), &["extra: (sensitive)", "url: (sensitive)"]);
    outputs.add_files(&project);

    client.answer_prompts("Apply");
    assert_refused(apply(&mut client, &planned), &["apply failed"]);
    let quoted = |it: &&Value| it["code"] == "terraform" && it["message"].as_str().unwrap().contains("(sensitive)");
    client.wait_for_diagnostics("faulty.tf", |all| all.iter().filter(quoted).count() == 3);
    look_at_everything(&mut client, "main.tf");
    look_at_everything(&mut client, "faulty.tf");
    outputs.add_files(&project);
    outputs.seen.extend([("the protocol".into(), client.transcript()), ("stderr".into(), client.stderr())]);
    outputs.assert_clean();
}

/// Nothing here is marked by the configuration. Only the providers' schemas, or nothing at all, call it sensitive.
const UNMARKED: &str = r#"variable "namespace" {}

data "kubernetes_secret_v1" "login" {
  metadata {
    name      = "login"
    namespace = var.namespace
  }
}

data "kubernetes_resource" "login" {
  api_version = "v1"
  kind        = "Secret"
  metadata {
    name      = "login"
    namespace = var.namespace
  }
}

data "terraform_remote_state" "base" {
  backend = "local"
  config  = { path = "base.json" }
}

resource "kubernetes_secret_v1" "own" {
  metadata {
    name      = "own"
    namespace = var.namespace
  }
  data = { key = "PLANTEDSECRET-own" }
}

resource "random_password" "made" {
  length  = 24
  special = false
}

resource "random_pet" "name" {}

resource "helm_release" "chart" {
  name      = "chart"
  namespace = var.namespace
  chart     = "./chart"
  values    = [file("values.yaml")]
}

resource "kubernetes_config_map_v1" "output" {
  metadata {
    name      = "output"
    namespace = var.namespace
  }
  data = { dsn = data.terraform_remote_state.base.outputs.dsn }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = var.namespace
  }
  data = {
    typed   = "db://app:${data.kubernetes_secret_v1.login.data["password"]}@db"
    untyped = base64decode(data.kubernetes_resource.login.object.data.password)
    copy    = data.kubernetes_secret_v1.login.metadata[0].annotations["kubectl.kubernetes.io/last-applied-configuration"]
    own     = kubernetes_secret_v1.own.data["key"]
    made    = "PLANTED${"SECRET"}-${random_password.made.result}"
    output  = data.terraform_remote_state.base.outputs.dsn
    values  = helm_release.chart.metadata.values
    host    = data.terraform_remote_state.base.outputs.db_host
    mode    = "calm"
    pet     = "pet-${random_pet.name.id}"
    release = "release-${helm_release.chart.metadata.name}"
  }
}
"#;

#[test]
fn no_output_holds_a_secret_that_the_state_does_not_mark() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in ["tofu", "terraform"] {
        let namespace = plane.namespace("unmarked");
        let project = Project::on(plane);
        project.write("main.tf", UNMARKED).write("terraform.tfvars", format!("namespace = \"{namespace}\"\n"));
        project.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n");
        project.write("values.yaml", format!("password: {MARK}-values\n"));
        let outputs = json!({
            "dsn": { "value": format!("{MARK}-output"), "type": "string", "sensitive": true },
            "db_host": { "value": "db.example.test", "type": "string" },
        });
        project
            .write("base.json", json!({ "version": 4, "serial": 1, "lineage": "a", "outputs": outputs }).to_string());
        let login = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login", "namespace": namespace },
            "stringData": { "password": format!("{MARK}-login") },
        });
        plane.kubectl_with_input(&["apply", "-f", "-"], &login.to_string()).ok();
        run(project.command(program).arg("init")).ok();
        run(project.command(program).args(["apply", "-auto-approve"])).ok();
        let edited = format!("{MARK}-edited");
        let patch = json!({ "data": { "typed": edited, "made": edited, "output": edited, "host": "other.test", "mode": "wild" } });
        plane.kubectl(&["patch", "-n", &namespace, "configmap", "settings", "-p", &patch.to_string()]).ok();

        let rendered = project.kubetf(&["render", "--trust"]).ok();
        assert_holds(&rendered, &["host: db.example.test", "pet: pet-", "release: release-chart"]);
        assert_holds(&project.kubetf(&["diff", "--trust"]).stdout, &["other.test"]);
        let mut outputs = Outputs { seen: Vec::new(), token: plane.token("admin") };
        outputs.add_commands(&project);
        outputs.add_editor(&project, "drift");

        // The state and the cluster still have the output that the field was applied with.
        project.write("main.tf", UNMARKED.replace("data.terraform_remote_state.base.outputs.dsn", "\"public\""));
        outputs.add_commands(&project);
        project.write("main.tf", UNMARKED);

        // Without a readable state the values are unknown, and the cluster still has them.
        project.write("terraform.tfstate", "damaged");
        outputs.add_commands(&project);
        outputs.add_editor(&project, "drift");
        outputs.assert_clean();
    }
}

/// `VALUE` stands for an expression that is sensitive when it is applied, and is then replaced.
const REPLACED: &str = r#"variable "namespace" {}
variable "password" { sensitive = true }

resource "kubectl_manifest" "settings" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "kubectl", namespace = var.namespace }
    data       = { url = VALUE }
  })
}

resource "kubectl_manifest" "ignored" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "ignored", namespace = var.namespace }
    data       = { url = VALUE, other = VALUE }
  })
  lifecycle { ignore_changes = [yaml_body] }
}

resource "kubectl_manifest" "listed" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: { name: listed, namespace: ${var.namespace} }
    data:
      key: PLANTEDSECRET-listed
  YAML
  sensitive_fields = ["data.key"]
}

resource "kubectl_manifest" "pod" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "pod", namespace = var.namespace }
    spec       = { containers = [{ name = "web", image = "web:1", env = [{ name = "URL", value = VALUE }] }] }
  })
}

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "manifest", namespace = var.namespace }
    data       = { url = VALUE }
  }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "typed"
    namespace = var.namespace
  }
  data = { url = VALUE }
  lifecycle { ignore_changes = [data] }
}

resource "kubernetes_config_map_v1_data" "part" {
  metadata {
    name      = kubernetes_config_map_v1.settings.metadata[0].name
    namespace = var.namespace
  }
  data = { added = upper(VALUE) }
}
"#;

#[test]
fn no_output_holds_the_old_value_of_a_field_that_was_sensitive() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in ["terraform", "tofu"] {
        let namespace = plane.namespace("replaced");
        let project = Project::on(plane);
        project.write("main.tf", REPLACED.replace("VALUE", "var.password"));
        project.write("terraform.tfvars", format!("namespace = \"{namespace}\"\npassword = \"{MARK}-old\"\n"));
        run(project.command(program).arg("init")).ok();
        run(project.command(program).args(["apply", "-auto-approve"])).ok();

        // A second owner makes the edit a conflict, whose fix would take the live value.
        let metadata = json!({ "name": "manifest", "namespace": namespace });
        let data = json!({ "url": format!("{MARK}-old") });
        let copy = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
        plane.apply("operator", &copy.to_string());
        plane.kubectl(&["patch", "-n", &namespace, "configmap", "ignored", "-p", r#"{"data":{"other":null}}"#]).ok();
        let edited = REPLACED.replace("VALUE", "\"public\"").replace("web:1", "web:2");
        let edited = edited.replace("PLANTEDSECRET-listed", "public").replace("sensitive_fields", "# sensitive_fields");
        project
            .write("main.tf", edited)
            .write("terraform.tfvars", format!("namespace = \"{namespace}\"\npassword = 1\n"));

        assert_holds(&project.kubetf(&["diff", "--trust"]).stdout, &["-   web:1", "+   public"]);
        let mut outputs = Outputs { seen: Vec::new(), token: plane.token("admin") };
        outputs.add_commands(&project);
        let offline = project.kubetf(&["check", "--offline"]);
        outputs.seen.push((offline.command.clone(), offline.text()));
        let mut client = outputs.add_editor(&project, "ssa-conflict");
        outputs.seen.push(("the plan".into(), document(&plan(&mut client))));
        outputs.assert_clean();
    }
}

#[test]
fn no_output_holds_a_refused_token_or_what_a_failing_plugin_printed() {
    let Some(plane) = ControlPlane::shared() else { return };
    let resource = config_map(&plane.namespace("credentials"), "web", "1");
    let plugin = |script: &str| {
        format!(
            "exec {{\n api_version = \"client.authentication.k8s.io/v1beta1\"\n command = \"sh\"\n args = [\"{script}\"]\n}}"
        )
    };
    let project = initialised(plane, &resource);
    project.write("garbled.sh", format!("echo '{{\"status\": \"{MARK}-garbled\"}}'\n"));
    project.write("failing.sh", format!("echo {MARK}-out; echo {MARK}-err >&2; exit 1\n"));
    let mut outputs = Outputs { seen: Vec::new(), token: plane.token("admin") };
    for credentials in [format!("token = \"{MARK}-token\""), plugin("garbled.sh"), plugin("failing.sh")] {
        let (server, authority) = (plane.server(), plane.certificate_authority());
        let address =
            format!("host = \"{server}\"\n cluster_ca_certificate = file({authority:?})\n config_path = \"\"");
        project.write("provider.tf", format!("provider \"kubernetes\" {{\n {address}\n {credentials}\n}}\n"));
        project.write(project.kubeconfig(), "");
        for command in ["check", "status", "diff"] {
            let ran = project.kubetf(&[command, "--trust"]);
            outputs.seen.push((ran.command.clone(), ran.text()));
        }
        let mut client = open(&project, Editor::Helix);
        client.wait_for_finding("provider.tf", "cluster");
        let planned = plan(&mut client);
        assert_refused(apply(&mut client, &planned), &["apply failed"]);
        outputs.seen.extend([("the protocol".into(), client.transcript()), ("stderr".into(), client.stderr())]);
    }
    outputs.add_files(&project);
    outputs.assert_clean();
}

fn sign_in_through_a_plugin(project: &Project, plane: &ControlPlane) {
    let version = "client.authentication.k8s.io/v1beta1";
    let credential =
        json!({ "apiVersion": version, "kind": "ExecCredential", "status": { "token": plane.token("admin") } });
    project.write("credential.json", credential.to_string());
    let exec = format!("--exec-arg={}", project.path("credential.json").display());
    let set = ["config", "set-credentials", "plugin", "--exec-command=cat", "--exec-api-version", version, &exec];
    project.kubectl(&set).ok();
    project.kubectl(&["config", "set-context", "admin", "--user", "plugin"]).ok();
}
