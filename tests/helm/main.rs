//! Helm releases, with the real provider, the real `helm` and a real cluster.

mod downloads;
mod editor;
mod live;
mod predictions;
mod rendering;
mod secrets;
mod values;

use kubetf_testkit::{CommandOutput, ControlPlane, Editor, LspClient, Project, run};
use serde_json::{Value, json};

const FILE: &str = "main.tf";

/// A root module with a copy of the chart `shop`, and a namespace of its own.
struct Shop {
    project: Project,
    namespace: String,
}

impl Shop {
    /// Returns `None` if there is no control plane.
    fn new() -> Option<Shop> {
        let plane = ControlPlane::shared()?;
        let project = Project::on(plane);
        project.copy_from("tests/helm/charts");
        Some(Shop { project, namespace: plane.namespace("helm") })
    }

    /// Writes and applies one release of the local chart, with more lines in its block.
    fn applied(lines: &str) -> Option<Shop> {
        let shop = Shop::new()?;
        shop.write(lines);
        shop.project.init_and_apply();
        Some(shop)
    }

    fn write(&self, lines: &str) {
        self.project.write(FILE, self.block("shop", &format!("chart = \"./shop\"\n  {lines}")));
    }

    fn block(&self, name: &str, lines: &str) -> String {
        let namespace = &self.namespace;
        format!(
            r#"resource "helm_release" "{name}" {{
  name      = "{name}"
  namespace = "{namespace}"
  wait      = false
  {lines}
}}
"#
        )
    }

    fn edit(&self, old: &str, new: &str) {
        let text = self.project.read(FILE);
        assert!(text.contains(old), "{text}");
        self.project.write(FILE, text.replacen(old, new, 1));
    }

    /// Makes it look as if the applied chart had come from a registry that does not answer.
    fn move_chart_out_of_reach(&self) {
        for file in [FILE, "terraform.tfstate"] {
            self.project
                .write(file, self.project.read(file).replace("./shop", "oci://127.0.0.1:1/shop"));
        }
    }

    /// Runs a program such as `kubectl` or `helm` in the namespace. It must succeed.
    fn run(&self, program: &str, arguments: &[&str]) -> String {
        run(self.project.command(program).args(["--namespace", &self.namespace]).args(arguments))
            .ok()
    }

    fn check(&self) -> CommandOutput {
        self.project.check(&["--trust"])
    }

    fn editor(&self) -> LspClient {
        let mut client =
            LspClient::start(&self.project, Editor::Neovim, json!({ "trusted": true }));
        client.open(FILE);
        client
    }
}

/// Gives the code and the line of each error and warning.
fn codes(report: &CommandOutput) -> Vec<String> {
    let findings = report.errors_and_warnings().into_iter();
    findings.map(|found| format!("{} {}", text(&found["code"]), found["line"])).collect()
}

/// Gives the reasons of the skips that name a resource, one on each line.
fn skips(report: &CommandOutput) -> String {
    let json = report.json();
    let skipped = json["skipped"].as_array().unwrap().iter();
    let reasons =
        skipped.filter(|skip| !skip["address"].is_null()).map(|skip| text(&skip["reason"]));
    reasons.collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_quiet(report: &CommandOutput) {
    assert!(codes(report).is_empty() && skips(report).is_empty(), "{}", report.text());
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text:.4000}");
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
