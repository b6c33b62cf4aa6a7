//! Plants recognisable secrets wherever a secret can be, and then searches all of kubetf's output
//! for them.

mod replaced;
mod unmarked;

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::CommandOutput;

use super::*;

/// Every planted secret contains this text. No other source line contains it, because kubetf may
/// quote those.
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

/// Everything that kubetf has printed, sent or written.
struct Outputs {
    /// Each text comes after the name of its source, such as a command or a file.
    seen: Vec<(String, String)>,
    token: String,
}

impl Outputs {
    fn new(plane: &ControlPlane) -> Outputs {
        Outputs { seen: Vec::new(), token: plane.token("admin") }
    }

    fn add_output(&mut self, output: &CommandOutput) {
        self.seen.push((output.command.clone(), output.text()));
    }

    fn add_transcript(&mut self, client: &LspClient) {
        self.seen.push(("the protocol".into(), client.transcript()));
        self.seen.push(("stderr".into(), client.stderr()));
    }

    fn add_files(&mut self, project: &Project) {
        for path in files_under(project.home()) {
            // These two are documented to hold secrets.
            if path == project.kubeconfig() || saved_plans(project).contains(&path) {
                continue;
            }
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
            self.add_output(&output);
        }
    }

    /// Waits for a finding with this code in `main.tf`. Then records every editor feature for that
    /// file, and each live object's YAML.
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
        self.add_transcript(&client);
        client
    }

    #[track_caller]
    fn assert_no_secret(&self) {
        let needles = [spellings(SECRET_MARKER), spellings(&self.token)].concat();
        let mut leaks = Vec::new();
        for (place, text) in &self.seen {
            for needle in &needles {
                let Some(position) = text.find(needle) else { continue };
                let start = text.floor_char_boundary(position.saturating_sub(200));
                let end = text.floor_char_boundary(position + 60);
                leaks.push(format!("{place}: ...{}...", &text[start..end]));
            }
        }
        assert!(leaks.is_empty(), "{}", leaks.join("\n\n"));
    }
}

/// Returns the secret in clear, and in the three forms that base64 gives it, depending on its
/// offset in the encoded text. The groups at both ends are left out, because they depend on the
/// neighbouring bytes.
fn spellings(secret: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    for offset in 0..3 {
        let rest = &secret[offset..];
        spellings.push(BASE64_STANDARD.encode(&rest[..rest.len() / 3 * 3]));
    }
    spellings.push(secret.to_owned());
    spellings
}

/// Asks for everything that the editor can show about each line.
fn request_every_feature(client: &mut LspClient, file: &str) {
    let document = json!({ "uri": client.uri(file) });
    for (line, text) in client.text(file).to_owned().lines().enumerate() {
        let ends = text.match_indices(['=', ':', '.']).map(|(offset, _)| offset);
        for character in ends.flat_map(|offset| [offset.saturating_sub(2), offset + 2]) {
            for method in ["textDocument/hover", "textDocument/completion"] {
                let position = json!({ "line": line, "character": character });
                client.request(method, json!({ "textDocument": document, "position": position }));
            }
        }
        let range = json!({
            "start": { "line": line, "character": 0 },
            "end": { "line": line, "character": text.len() },
        });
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
    let live = json!({
        "stringData": {
            "key": format!("{SECRET_MARKER}-live"),
            "extra": format!("{SECRET_MARKER}-extra"),
        },
    })
    .to_string();
    for secret in ["typed", "manifest", "kubectl"] {
        plane.kubectl(&["patch", "-n", &namespace, "secret", secret, "-p", &live]).ok();
    }
    let live = json!({ "data": { "password": format!("{SECRET_MARKER}-edited") } }).to_string();
    plane.kubectl(&["patch", "-n", &namespace, "configmap", "typed-settings", "-p", &live]).ok();
    sign_in_through_a_plugin(&project, plane);
    project.set_env("TF_LOG", "trace");
    project.set_env("KUBETF_LOG", "trace");

    let mut outputs = Outputs::new(plane);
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
    let quoted = |finding: &&Value| {
        finding["code"] == "terraform"
            && finding["message"].as_str().unwrap().contains("(sensitive)")
    };
    client
        .wait_for_diagnostics("faulty.tf", |findings| findings.iter().filter(quoted).count() == 3);
    request_every_feature(&mut client, "main.tf");
    request_every_feature(&mut client, "faulty.tf");
    outputs.add_files(&project);
    assert_contains(&client.stderr(), &["analysed", "/secrets", "answered the editor"]);
    outputs.add_transcript(&client);
    outputs.assert_no_secret();
}

fn plugin(script: &str) -> String {
    format!(
        "exec {{\n api_version = \"client.authentication.k8s.io/v1beta1\"\n command = \"sh\"\n \
         args = [\"{script}\"]\n}}"
    )
}

#[test]
fn no_output_holds_a_refused_token_or_what_a_failing_plugin_printed() {
    let Some(plane) = ControlPlane::shared() else { return };
    let resource = config_map(&plane.namespace("credentials"), "web", "1");
    let mut project = initialised(plane, &resource);
    project.set_env("KUBETF_LOG", "trace");
    project.write("garbled.sh", format!("echo '{{\"status\": \"{SECRET_MARKER}-garbled\"}}'\n"));
    project.write(
        "failing.sh",
        format!("echo {SECRET_MARKER}-out; echo {SECRET_MARKER}-err >&2; exit 1\n"),
    );
    let mut outputs = Outputs::new(plane);
    for credentials in
        [format!("token = \"{SECRET_MARKER}-token\""), plugin("garbled.sh"), plugin("failing.sh")]
    {
        let server = plane.server();
        let authority = plane.certificate_authority();
        let address = format!(
            "host = \"{server}\"\n cluster_ca_certificate = file({authority:?})\n \
             config_path = \"\""
        );
        project.write(
            "provider.tf",
            format!("provider \"kubernetes\" {{\n {address}\n {credentials}\n}}\n"),
        );
        project.write(project.kubeconfig(), "");
        for command in ["check", "status", "diff"] {
            let output = project.kubetf(&[command, "--trust"]);
            outputs.add_output(&output);
        }
        let mut client = open(&project, Editor::Helix);
        client.wait_for_finding("provider.tf", "cluster");
        let planned = plan(&mut client);
        assert_refused(apply(&mut client, &planned), &["apply failed"]);
        outputs.add_transcript(&client);
    }
    outputs.add_files(&project);
    outputs.assert_no_secret();
}

fn sign_in_through_a_plugin(project: &Project, plane: &ControlPlane) {
    let version = "client.authentication.k8s.io/v1beta1";
    let credential = json!({
        "apiVersion": version,
        "kind": "ExecCredential",
        "status": { "token": plane.token("admin") },
    });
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
