//! Keeps the language server busy with edits, cluster churn and API server restarts, and then
//! checks for leaks and stale findings.
//!
//!     cargo run -p kubetf-testkit --example soak -- BINARY [MINUTES]
//!
//! It fails if watches leak, if memory keeps growing, or if the findings differ from those of a
//! fresh `check`. Memory and sockets are read from `/proc`, so it needs Linux.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;
use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, run};
use serde_json::{Value, json};

const FILE: &str = "main.tf";
const APPS: usize = 40;
const EDIT_INTERVAL: Duration = Duration::from_millis(500);
const EDITS_PER_CLUSTER_CHANGE: usize = 6;
const MINUTES_PER_RESTART: u64 = 4;
/// This exceeds every retry delay, and the repeated discovery that follows a change to a CRD.
const SETTLE_TIME: Duration = Duration::from_secs(40);
const MAX_MEMORY_GROWTH: f64 = 1.25;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let binary = fs::canonicalize(arguments.next().expect("usage: soak BINARY [MINUTES]"))
        .expect("the binary exists");
    let minutes: u64 =
        arguments.next().map_or(30, |minutes| minutes.parse().expect("a number of minutes"));
    let plane = ControlPlane::private().expect("a control plane");
    let mut soak = Soak::start(&plane, binary);

    println!("minute   edits  changes  restarts  sockets  memory (MB)");
    let memory: Vec<f64> = (1..=minutes).map(|minute| soak.run_minute(minute)).collect();

    soak.set_text(&configuration(&[1; APPS], None));
    let watches = soak.settled_watches();
    let shown = soak.shown_findings();
    let fresh = soak.fresh_findings();
    // The watches depend on what the cluster holds by now. So they are compared with those of a
    // fresh server, and not with those at the start of the run.
    soak.client = open_editor(&soak.project, &soak.binary);
    let fresh_watches = soak.settled_watches();

    let (early, late) = memory.split_at(memory.len().div_ceil(2));
    println!(
        "open watches: {}, and {} for a fresh server: {watches:#?}",
        watches.len(),
        fresh_watches.len()
    );
    println!(
        "highest memory: {:.1} MB in the first half, {:.1} MB in the second",
        highest(early),
        highest(late)
    );
    println!("findings: {} in the editor, {} from a fresh check", shown.len(), fresh.len());
    assert_eq!(shown, fresh, "the findings differ");
    assert_eq!(watches, fresh_watches, "the watches differ");
    assert!(highest(late) <= highest(early) * MAX_MEMORY_GROWTH, "memory keeps growing");
}

fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

struct Soak<'a> {
    plane: &'a ControlPlane,
    binary: PathBuf,
    project: Project,
    client: LspClient,
    random: Rng,
    replicas: [usize; APPS],
    edits: usize,
    changes: usize,
    restarts: usize,
    /// A killed server logs no end to its watches, so the entries from before the last restart do
    /// not count.
    stale_log_entries: usize,
}

impl<'a> Soak<'a> {
    fn start(plane: &'a ControlPlane, binary: PathBuf) -> Soak<'a> {
        let project = Project::on(plane);
        project.write(FILE, configuration(&[1; APPS], None)).init_and_apply();
        let client = open_editor(&project, &binary);
        Soak {
            plane,
            binary,
            project,
            client,
            random: Rng::with_seed(1),
            replicas: [1; APPS],
            edits: 0,
            changes: 0,
            restarts: 0,
            stale_log_entries: 0,
        }
    }

    /// Runs for a minute, and returns the server's resident memory in MB.
    fn run_minute(&mut self, minute: u64) -> f64 {
        let end = Instant::now() + Duration::from_secs(60);
        if minute.is_multiple_of(MINUTES_PER_RESTART) {
            self.plane.stop();
            for _ in 0..10 {
                self.edit();
            }
            self.stale_log_entries = self.plane.audit().len();
            self.plane.start();
            self.restarts += 1;
        }
        while Instant::now() < end {
            for _ in 0..EDITS_PER_CLUSTER_CHANGE {
                self.edit();
            }
            self.change_cluster();
        }
        let process = Path::new("/proc").join(self.client.pid().to_string());
        let sockets = sockets(&process);
        let memory = resident_megabytes(&process);
        println!(
            "{minute:6} {:7} {:8} {:9} {sockets:8} {memory:12.1}",
            self.edits, self.changes, self.restarts
        );
        memory
    }

    fn edit(&mut self) {
        self.replicas[self.random.usize(..APPS)] = self.random.usize(1..4);
        let widget = if self.random.bool() { Some(self.edits) } else { None };
        let text = configuration(&self.replicas, widget);
        let app = self.random.usize(..APPS);
        let text = match self.random.usize(..6) {
            0 => text.replacen("selector", "selecter", 1),
            1 => text.replacen(
                &format!("\"app-{app}\""),
                &format!("\"app-{app}-{}\"", self.edits),
                1,
            ),
            2 => text.replacen(&format!("\"app-{app}\""), "\"app", 1),
            _ => text,
        };
        self.set_text(&text);
        self.edits += 1;
        thread::sleep(EDIT_INTERVAL);
    }

    fn set_text(&mut self, text: &str) {
        self.client.edit(FILE, 0..self.client.text(FILE).len(), text);
    }

    /// Makes one random change. It is allowed to fail, because its object may have been deleted.
    fn change_cluster(&mut self) {
        let app = format!("app-{}", self.random.usize(..APPS));
        let number = self.random.usize(1..5);
        let status = json!({ "status": { "replicas": number } }).to_string();
        let data = json!({ "data": { "mode": self.changes.to_string() } }).to_string();
        let kubectl = |arguments: &[&str]| self.plane.kubectl(arguments);
        match self.random.usize(..8) {
            0 | 1 => kubectl(&["scale", "deployment", &app, "--replicas", &number.to_string()]),
            2 => kubectl(&[
                "patch",
                "deployment",
                &app,
                "--subresource",
                "status",
                "--type",
                "merge",
                "-p",
                &status,
            ]),
            3 => kubectl(&["patch", "configmap", &app, "-p", &data]),
            4 => kubectl(&["delete", "configmap", &app]),
            5 => kubectl(&["create", "configmap", &app]),
            6 => self.plane.kubectl_with_input(&["apply", "-f", "-"], &widget_crd(self.changes)),
            _ => kubectl(&["delete", "crd", "widgets.soak.test"]),
        };
        self.changes += 1;
    }

    /// Waits for the server to settle, and returns the sorted paths of its open watches.
    fn settled_watches(&self) -> Vec<String> {
        thread::sleep(SETTLE_TIME);
        let mut open = BTreeMap::new();
        for event in self.plane.audit().split_off(self.stale_log_entries) {
            if event.is_from_kubetf() && event.stage == "ResponseStarted" {
                open.insert(event.id, event.uri.split('?').next().unwrap().to_owned());
            } else {
                open.remove(&event.id);
            }
        }
        let mut paths: Vec<_> = open.into_values().collect();
        paths.sort();
        paths
    }

    fn shown_findings(&self) -> BTreeSet<String> {
        let mut described = BTreeSet::new();
        for finding in self.client.wait_for_diagnostics(FILE, |_| true) {
            let line = finding["range"]["start"]["line"].as_u64().unwrap() + 1;
            described.insert(describe(line, &finding));
        }
        described
    }

    fn fresh_findings(&self) -> BTreeSet<String> {
        let findings =
            run(self.project.command(&self.binary).args(["check", "--trust", "--format", "json"]))
                .findings();
        findings
            .iter()
            .map(|finding| describe(finding["line"].as_u64().unwrap(), finding))
            .collect()
    }
}

fn open_editor(project: &Project, binary: &Path) -> LspClient {
    let mut client =
        LspClient::spawn(project.command(binary).arg("lsp"), project.root(), Editor::Neovim);
    client.initialize(
        json!({ "rootUri": client.uri(""), "initializationOptions": { "trusted": true } }),
    );
    client.open(FILE);
    client
}

fn describe(line: u64, finding: &Value) -> String {
    format!("{line} {} {}", finding["code"], finding["message"])
}

/// Returns a Deployment and a ConfigMap for one app.
fn app_resources(index: usize, replicas: usize) -> String {
    format!(
        r#"resource "kubernetes_manifest" "app_{index}" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "app-{index}", namespace = "default" }}
    spec = {{
      replicas = {replicas}
      selector = {{ matchLabels = {{ app = "a{index}" }} }}
      template = {{
        metadata = {{ labels = {{ app = "a{index}" }} }}
        spec     = {{ containers = [{{ name = "main", image = "app:1" }}] }}
      }}
    }}
  }}
}}
resource "kubernetes_config_map_v1" "app_{index}" {{
  metadata {{ name = "app-{index}" }}
  data = {{ mode = "calm" }}
}}
"#
    )
}

/// `widget` names a custom resource to add, so that the cluster requests keep changing.
fn configuration(replicas: &[usize], widget: Option<usize>) -> String {
    let mut text = String::new();
    for (index, count) in replicas.iter().enumerate() {
        text += &app_resources(index, *count);
    }
    text += r#"resource "kubernetes_secret_v1" "key" {
  count = 3
  metadata { name = "key-${count.index}" }
}
"#;
    if let Some(name) = widget {
        let metadata = format!(r#"{{ name = "w{name}" }}"#);
        let manifest =
            format!(r#"{{ apiVersion = "soak.test/v1", kind = "Widget", metadata = {metadata} }}"#);
        text += &format!(
            "resource \"kubernetes_manifest\" \"widget\" {{\n  manifest = {manifest}\n}}\n"
        );
    }
    text
}

fn widget_crd(revision: usize) -> String {
    let schema =
        json!({ "openAPIV3Schema": { "type": "object", "description": revision.to_string() } });
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "widgets.soak.test" },
        "spec": {
            "group": "soak.test",
            "scope": "Cluster",
            "names": { "kind": "Widget", "plural": "widgets" },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
        },
    });
    definition.to_string()
}

fn sockets(process: &Path) -> usize {
    let targets = fs::read_dir(process.join("fd"))
        .unwrap()
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count()
}

fn resident_megabytes(process: &Path) -> f64 {
    let status = fs::read_to_string(process.join("status")).unwrap();
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok()
    });
    kilobytes.expect("the server is alive") / 1024.0
}
