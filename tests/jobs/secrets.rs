//! Marked secrets are planted wherever one can be, and then looked for in everything that kubetf
//! puts out.

mod replaced;
mod unmarked;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

/// Every planted value holds this, and no source that kubetf may quote for another reason does.
const SECRET_MARKER: &str = "PLANTEDSECRET";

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
const INVALID: &str = r#"resource "kubernetes_manifest" "string_data" {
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
        let may_hold_secrets =
            |path: &PathBuf| *path == project.kubeconfig() || saved_plans(project).contains(path);
        for path in files_under(project.home()).into_iter().filter(|path| !may_hold_secrets(path)) {
            let bytes = std::fs::read(&path).unwrap_or_default();
            self.seen
                .push((path.display().to_string(), String::from_utf8_lossy(&bytes).into_owned()));
        }
    }

    fn add_commands(&mut self, project: &Project) {
        let baseline = project.home().join("baseline.json");
        let formats = ["text", "json", "sarif", "github", "junit"]
            .map(|format| vec!["check", "--format", format]);
        let others = [
            vec!["check", "--write-baseline", baseline.to_str().unwrap()],
            vec!["render"],
            vec!["render", "--format", "json"],
            vec!["diff"],
            vec!["status"],
        ];
        for arguments in formats.into_iter().chain(others) {
            let output = project.kubetf(&[&arguments[..], &["--trust"]].concat());
            assert!(matches!(output.status, Some(0 | 1)), "{output:?}");
            self.seen.push((output.command.clone(), output.text()));
        }
    }

    /// Looks at `main.tf` and at each object's live side, once the file has a finding with this
    /// code.
    fn add_editor(&mut self, project: &Project, code: &str) -> LspClient {
        let mut client = open(project, Editor::VsCode);
        client.wait_for_finding("main.tf", code);
        run_job(&mut client, "kubetf.diff", json!({})).unwrap();
        request_every_feature(&mut client, "main.tf");
        let uri = client.uri("main.tf");
        let listed = client.request("kubetf/objects", json!({ "uri": uri }));
        for object in listed["objects"].as_array().unwrap() {
            let sides = client
                .request("kubetf/objectYaml", json!({ "uri": uri, "address": object["address"] }));
            assert_contains(sides["live"].as_str().unwrap(), &["kind: "]);
        }
        self.seen.extend([
            ("the protocol".into(), client.transcript()),
            ("stderr".into(), client.stderr()),
        ]);
        client
    }

    #[track_caller]
    fn assert_no_secret(&self) {
        // Base64 spells a text in three ways, by where it starts. The groups at its edges depend on
        // its neighbours.
        let spellings = |secret: &str| {
            let encoded =
                (0..3).map(|skipped| &secret[skipped..]).map(|rest| &rest[..rest.len() / 3 * 3]);
            encoded
                .map(|part| BASE64_STANDARD.encode(part))
                .chain([secret.to_owned()])
                .collect::<Vec<_>>()
        };
        let needles = [spellings(SECRET_MARKER), spellings(&self.token)].concat();
        let mut leaks = Vec::new();
        for (place, text) in &self.seen {
            for at in needles.iter().filter_map(|needle| text.find(needle)) {
                let around = text.floor_char_boundary(at.saturating_sub(200))
                    ..text.floor_char_boundary(at + 60);
                leaks.push(format!("{place}: ...{}...", &text[around]));
            }
        }
        assert!(leaks.is_empty(), "{}", leaks.join("\n\n"));
    }
}

/// Asks for everything that the editor can show about each line.
fn request_every_feature(client: &mut LspClient, file: &str) {
    let document = json!({ "uri": client.uri(file) });
    for (line, text) in client.text(file).to_owned().lines().enumerate() {
        let ends = text.match_indices(['=', ':', '.']).map(|(at, _)| at);
        for character in ends.flat_map(|at| [at.saturating_sub(2), at + 2]) {
            for method in ["textDocument/hover", "textDocument/completion"] {
                let position = json!({ "line": line, "character": character });
                client.request(method, json!({ "textDocument": document, "position": position }));
            }
        }
        let range = json!({ "start": { "line": line, "character": 0 }, "end": { "line": line, "character": text.len() } });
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
    let variables = |password: &str| {
        format!("namespace = \"{namespace}\"\npassword = \"{SECRET_MARKER}-{password}\"\n")
    };
    project.write("terraform.tfvars", variables("old"));
    project.terraform(&["apply", "-auto-approve"]).ok();

    project.write("terraform.tfvars", variables("new")).write("faulty.tf", INVALID);
    let live = json!({ "stringData": { "key": format!("{SECRET_MARKER}-live"), "extra": format!("{SECRET_MARKER}-extra") } }).to_string();
    for secret in ["typed", "manifest", "kubectl"] {
        plane.kubectl(&["patch", "-n", &namespace, "secret", secret, "-p", &live]).ok();
    }
    let live = json!({ "data": { "password": format!("{SECRET_MARKER}-edited") } }).to_string();
    plane.kubectl(&["patch", "-n", &namespace, "configmap", "typed-settings", "-p", &live]).ok();
    sign_in_through_a_plugin(&project, plane);
    project.set_env("TF_LOG", "trace");
    project.set_env("KUBETF_LOG", "trace");

    let mut outputs = Outputs { seen: Vec::new(), token: plane.token("admin") };
    outputs.add_commands(&project);
    let mut client = open(&project, Editor::VsCode);
    client.open("faulty.tf");
    client.wait_for_finding("main.tf", "drift");
    for command in ["kubetf.diff", "kubetf.status"] {
        run_job(&mut client, command, json!({})).unwrap();
    }
    let planned = plan(&mut client);
    assert_contains(&document(&planned), &["extra: (sensitive)", "url: (sensitive)"]);
    outputs.add_files(&project);

    client.answer_prompts("Apply");
    assert_refused(apply(&mut client, &planned), &["apply failed"]);
    let quoted = |it: &&Value| {
        it["code"] == "terraform" && it["message"].as_str().unwrap().contains("(sensitive)")
    };
    client.wait_for_diagnostics("faulty.tf", |all| all.iter().filter(quoted).count() == 3);
    request_every_feature(&mut client, "main.tf");
    request_every_feature(&mut client, "faulty.tf");
    outputs.add_files(&project);
    assert_contains(&client.stderr(), &["analysed", "/secrets", "answered the editor"]);
    outputs
        .seen
        .extend([("the protocol".into(), client.transcript()), ("stderr".into(), client.stderr())]);
    outputs.assert_no_secret();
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
    let mut project = initialised(plane, &resource);
    project.set_env("KUBETF_LOG", "trace");
    project.write("garbled.sh", format!("echo '{{\"status\": \"{SECRET_MARKER}-garbled\"}}'\n"));
    project.write(
        "failing.sh",
        format!("echo {SECRET_MARKER}-out; echo {SECRET_MARKER}-err >&2; exit 1\n"),
    );
    let mut outputs = Outputs { seen: Vec::new(), token: plane.token("admin") };
    for credentials in
        [format!("token = \"{SECRET_MARKER}-token\""), plugin("garbled.sh"), plugin("failing.sh")]
    {
        let (server, authority) = (plane.server(), plane.certificate_authority());
        let address = format!(
            "host = \"{server}\"\n cluster_ca_certificate = file({authority:?})\n config_path = \"\""
        );
        project.write(
            "provider.tf",
            format!("provider \"kubernetes\" {{\n {address}\n {credentials}\n}}\n"),
        );
        project.write(project.kubeconfig(), "");
        for command in ["check", "status", "diff"] {
            let output = project.kubetf(&[command, "--trust"]);
            outputs.seen.push((output.command.clone(), output.text()));
        }
        let mut client = open(&project, Editor::Helix);
        client.wait_for_finding("provider.tf", "cluster");
        let planned = plan(&mut client);
        assert_refused(apply(&mut client, &planned), &["apply failed"]);
        outputs.seen.extend([
            ("the protocol".into(), client.transcript()),
            ("stderr".into(), client.stderr()),
        ]);
    }
    outputs.add_files(&project);
    outputs.assert_no_secret();
}

fn sign_in_through_a_plugin(project: &Project, plane: &ControlPlane) {
    let version = "client.authentication.k8s.io/v1beta1";
    let credential = json!({ "apiVersion": version, "kind": "ExecCredential", "status": { "token": plane.token("admin") } });
    project.write("credential.json", credential.to_string());
    let exec = format!("--exec-arg={}", project.path("credential.json").display());
    let set = [
        "config",
        "set-credentials",
        "plugin",
        "--exec-command=cat",
        "--exec-api-version",
        version,
        &exec,
    ];
    project.kubectl(&set).ok();
    project.kubectl(&["config", "set-context", "admin", "--user", "plugin"]).ok();
}
