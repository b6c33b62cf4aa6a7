//! A root module in a namespace of its own, and what Terraform and kubetf each say of it.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_testkit::{ControlPlane, Project};
use serde_json::Value;

pub struct Scenario {
    pub project: Project,
    pub namespace: String,
    pub plane: &'static ControlPlane,
    /// The plan gets these flags, and kubetf does not.
    pub plan_flags: Vec<&'static str>,
}

impl Scenario {
    /// Returns `None` if there is no control plane.
    pub fn new() -> Option<Scenario> {
        let plane = ControlPlane::shared()?;
        Some(Scenario {
            project: Project::on(plane),
            namespace: plane.namespace("verdicts"),
            plane,
            plan_flags: Vec::new(),
        })
    }

    /// Writes a file, with `NAMESPACE` replaced by the scenario's namespace.
    pub fn write(&self, file: &str, text: &str) {
        self.project.write(file, text.replace("NAMESPACE", &self.namespace));
    }

    pub fn kubectl(&self, arguments: &[&str]) {
        self.project.kubectl(&[&["--namespace", &self.namespace], arguments].concat()).ok();
    }

    pub fn init(&self) {
        self.project.terraform(&["init", "-no-color"]).ok();
    }

    /// Applies the configuration, and asserts that kubetf then reports everything as in sync.
    #[track_caller]
    pub fn apply_in_sync(&self) {
        self.project.init_and_apply();
        let report = self.project.check(&[]).json();
        // The cluster has no storage classes, so each claim has a dangling reference.
        let is_quiet = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .all(|finding| finding["code"] == "dangling-reference");
        assert!(is_quiet && report["skipped"] == Value::Array(vec![]), "{report:#}");
        let diff = self.project.kubetf(&["diff"]).ok();
        assert!(diff.ends_with("0 differing, 0 not compared\n"), "{diff}");
    }

    /// The action for each address that the plan does not leave alone.
    #[track_caller]
    pub fn plan(&self) -> BTreeMap<String, String> {
        let mut actions = BTreeMap::new();
        let arguments = [&["plan", "-json"], &self.plan_flags[..]].concat();
        for line in self.project.terraform(&arguments).ok().lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            let change = &message["change"];
            if message["type"] == "planned_change"
                && !matches!(text(&change["action"]), "move" | "import" | "noop")
            {
                actions.insert(
                    text(&change["resource"]["addr"]).to_owned(),
                    text(&change["action"]).to_owned(),
                );
            }
        }
        actions
    }

    pub fn check(&self, arguments: &[&str]) -> Report {
        Report { json: self.project.check(arguments).json() }
    }

    /// Asserts that `diff` mentions every Kubernetes resource that the plan changes, and that the
    /// plan deletes or replaces exactly the claims with a `data-loss` finding, besides some that
    /// are skipped.
    #[track_caller]
    pub fn check_against_plan(&self) -> Report {
        let plan = self.plan();
        let report = self.check(&[]);
        let diff = self.project.kubetf(&["diff"]).ok();
        for (address, action) in &plan {
            let is_kubernetes_change = (address.contains("kubernetes_")
                || address.contains("kubectl_"))
                && action != "read";
            assert!(
                !is_kubernetes_change || diff.contains(&format!("@@ {address}: ")),
                "{address} is to {action}:\n{diff}"
            );
            let is_reported = report.addresses("data-loss").contains(address)
                || report.skipped().contains(address);
            let is_lost =
                address.contains("volume_claim") && matches!(action.as_str(), "replace" | "delete");
            assert!(is_reported || !is_lost, "{address} is to {action}: {:#}", report.json);
        }
        for address in
            report.addresses("data-loss").iter().filter(|address| address.contains("volume_claim"))
        {
            let action = plan.get(address).map(String::as_str);
            assert!(
                matches!(action, Some("replace" | "delete")),
                "{address} is to {action:?}: {:#}",
                report.json
            );
        }
        report
    }
}

/// The JSON report of `kubetf check`.
pub struct Report {
    pub json: Value,
}

impl Report {
    pub fn addresses(&self, code: &str) -> BTreeSet<String> {
        let findings = self.json["findings"].as_array().unwrap().iter();
        findings
            .filter(|finding| finding["code"] == code)
            .map(|finding| text(&finding["address"]).to_owned())
            .collect()
    }

    pub fn skipped(&self) -> BTreeSet<String> {
        let skips = self.json["skipped"].as_array().unwrap().iter();
        skips.filter_map(|skip| skip["address"].as_str()).map(String::from).collect()
    }

    /// `names` are the last parts of the addresses, with spaces between them.
    #[track_caller]
    pub fn assert_found(&self, code: &str, names: &str) {
        assert_eq!(
            last_parts(&self.addresses(code)),
            names.split_whitespace().collect(),
            "{code}: {:#}",
            self.json
        );
    }

    #[track_caller]
    pub fn assert_skipped(&self, names: &str) {
        assert_eq!(
            last_parts(&self.skipped()),
            names.split_whitespace().collect(),
            "{:#}",
            self.json
        );
    }
}

fn last_parts(addresses: &BTreeSet<String>) -> BTreeSet<&str> {
    addresses.iter().filter_map(|address| address.rsplit('.').next()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A claim whose storage class is an expression, with more lines in its block.
pub fn claim(name: &str, class: &str, extra_lines: &str) -> String {
    format!(
        r#"
resource "kubernetes_persistent_volume_claim_v1" "{name}" {{
  wait_until_bound = false
  metadata {{
    name      = "{}"
    namespace = "NAMESPACE"
  }}
  spec {{
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = {class}
    resources {{
      requests = {{ storage = "1Gi" }}
    }}
  }}
  {extra_lines}
}}
"#,
        name.replace('_', "-")
    )
}

pub fn config_map(name: &str, data: &str, extra_lines: &str) -> String {
    format!(
        r#"
resource "kubernetes_config_map_v1" "{name}" {{
  metadata {{
    name      = "{}"
    namespace = "NAMESPACE"
  }}
  data = {data}
  {extra_lines}
}}
"#,
        name.replace('_', "-")
    )
}
