//! A root module with one ConfigMap that has drifted. A `drift` finding therefore proves that
//! kubetf is reading the cluster.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project};
use serde_json::{Value, json};

pub const FILE: &str = "main.tf";

pub struct Fixture<'a> {
    pub plane: &'a ControlPlane,
    pub project: Project,
    pub namespace: String,
}

impl Fixture<'static> {
    pub fn shared() -> Option<Fixture<'static>> {
        ControlPlane::shared().map(Fixture::on)
    }
}

impl<'a> Fixture<'a> {
    pub fn on(plane: &'a ControlPlane) -> Fixture<'a> {
        let fixture =
            Fixture { plane, project: Project::on(plane), namespace: plane.namespace("site") };
        fixture.set_provider("");
        fixture.set_state(&[]);
        fixture.set_live_mode("wild");
        fixture
    }

    pub fn set_provider(&self, arguments: &str) {
        let resource = config_map("settings", &self.namespace, "");
        self.project
            .write(FILE, format!("provider \"kubernetes\" {{\n{arguments}\n}}\n\n{resource}"));
    }

    pub fn append(&self, text: &str) {
        self.project.write(FILE, self.project.read(FILE) + text);
    }

    pub fn set_state(&self, other_resources: &[Value]) {
        let attributes = json!({
            "id": format!("{}/settings", self.namespace),
            "metadata": [{ "name": "settings", "namespace": self.namespace }],
            "data": { "mode": "calm" },
        });
        let resources = [
            &[state_resource("managed", "kubernetes_config_map_v1", "settings", attributes)],
            other_resources,
        ]
        .concat();
        let state = json!({
            "version": 4,
            "terraform_version": "1.15.5",
            "serial": 1,
            "lineage": "site",
            "resources": resources,
        });
        self.project.write("terraform.tfstate", state.to_string());
    }

    pub fn set_live_mode(&self, mode: &str) {
        let metadata = json!({ "name": "settings", "namespace": self.namespace });
        let object = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": { "mode": mode },
        });
        self.plane.apply("someone", &object.to_string());
    }

    /// Runs kubectl as `admin`, in the fixture's namespace.
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        self.plane.kubectl(&[arguments, &["-n", &self.namespace]].concat()).ok()
    }

    /// Creates a service account that has the cluster role only in the fixture's namespace, and
    /// returns its token.
    pub fn create_service_account(&self, name: &str, role: &str) -> String {
        self.kubectl(&["create", "serviceaccount", name]);
        let account = format!("{}:{name}", self.namespace);
        self.kubectl(&[
            "create",
            "rolebinding",
            name,
            "--clusterrole",
            role,
            "--serviceaccount",
            &account,
        ]);
        self.kubectl(&["create", "token", name]).trim().to_owned()
    }

    /// Replaces the user's kubeconfig with one whose only context, `only`, has this user.
    pub fn sign_in_as(&self, user: Value) {
        self.project.write(self.project.kubeconfig(), self.kubeconfig(&self.plane.server(), user));
    }

    pub fn kubeconfig(&self, server: &str, user: Value) -> String {
        self.plane.kubeconfig_with("only", server, user)
    }

    pub fn open_editor(&self, settings: Value) -> LspClient {
        let mut client = LspClient::start(&self.project, Editor::Neovim, settings);
        client.open(FILE);
        client
    }

    /// The codes that `check` reports, in order.
    pub fn check_codes(&self, flags: &[&str]) -> Vec<String> {
        let findings = self.project.check(flags).findings();
        without_pending_changes(&findings)
            .iter()
            .map(|finding| finding["code"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// A second control plane, for one test at a time to stop or freeze. Each test must leave it
/// running.
pub fn spare_plane() -> Option<MutexGuard<'static, ControlPlane>> {
    static SPARE: OnceLock<Option<Mutex<ControlPlane>>> = OnceLock::new();
    let plane = SPARE.get_or_init(|| ControlPlane::private().map(Mutex::new)).as_ref()?;
    Some(plane.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn config_map(name: &str, namespace: &str, extra_lines: &str) -> String {
    format!(
        r#"resource "kubernetes_config_map_v1" "{name}" {{
  {extra_lines}
  metadata {{
    name      = "{name}"
    namespace = "{namespace}"
  }}
  data = {{ mode = "calm" }}
}}
"#
    )
}

pub fn manifest(api_version: &str, kind: &str, namespace: &str, members: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "other" {{
  manifest = {{
    apiVersion = "{api_version}"
    kind       = "{kind}"
    metadata   = {{ name = "other", namespace = "{namespace}" }}
    {members}
  }}
}}
"#
    )
}

pub fn state_resource(mode: &str, resource_type: &str, name: &str, attributes: Value) -> Value {
    let provider = format!("provider[\"hashicorp/{}\"]", resource_type.split('_').next().unwrap());
    let instances = json!([{ "schema_version": 0, "attributes": attributes }]);
    json!({
        "mode": mode,
        "type": resource_type,
        "name": name,
        "provider": provider,
        "instances": instances,
    })
}

/// Drops `pending-change` findings, which every resource that a test adds gets regardless of the
/// cluster.
pub fn without_pending_changes(findings: &[Value]) -> Vec<&Value> {
    findings.iter().filter(|finding| finding["code"] != "pending-change").collect()
}

/// Waits until the file's findings have exactly these codes, in any order, and returns their
/// messages.
#[track_caller]
pub fn wait_for_codes(client: &LspClient, codes: &[&str]) -> String {
    let findings = client.wait_for_diagnostics(FILE, |findings| {
        let findings = without_pending_changes(findings);
        findings.len() == codes.len()
            && codes.iter().all(|code| findings.iter().any(|finding| finding["code"] == *code))
    });
    findings
        .iter()
        .map(|finding| finding["message"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join("\n")
}

#[track_caller]
pub fn wait_for_message(client: &LspClient, code: &str, part: &str) {
    client.wait_for_diagnostics(FILE, |findings| {
        findings.iter().any(|finding| {
            finding["code"] == code && finding["message"].as_str().unwrap().contains(part)
        })
    });
}

/// Asserts that no published diagnostics have had this code, even briefly.
#[track_caller]
pub fn assert_never_reported(client: &LspClient, code: &str) {
    let published = client.received("textDocument/publishDiagnostics");
    let mut findings =
        published.iter().flat_map(|params| params["diagnostics"].as_array().unwrap());
    assert_eq!(findings.find(|finding| finding["code"] == code), None);
}

/// Makes a typo and waits for its finding, then undoes the typo and waits for the finding to go.
#[track_caller]
pub fn assert_edits_are_checked(client: &mut LspClient) {
    client.replace(FILE, "data = {", "dato = {");
    client.wait_for_finding(FILE, "unknown-field");
    client.replace(FILE, "dato = {", "data = {");
    client.wait_for_no_finding(FILE, "unknown-field");
}
