//! What a unit is checked against, and why: for `kubetf status` and for editors.
//!
//! The fields of these types are JSON keys in `--format json` and in the protocol.

use kubetf_analysis::{ClusterBinding, Severity};
use kubetf_hcl::ProviderAddress;
use kubetf_hcl::files::relative;
use kubetf_hcl::host::VariableArgument;
use kubetf_helm::Helm;
use kubetf_kubernetes::snapshot::ConnectionStatus;
use serde::Serialize;

use crate::binding::{self, why_no_cluster};
use crate::charts::NO_HELM;
use crate::live_unit::LiveUnit;
use crate::repository::Repository;
use crate::settings::Settings;
use crate::spec::UnitSpec;
use crate::wording::counted;

/// The provider releases that kubetf's tests run against.
const TESTED_PROVIDERS: [(&str, &str); 3] =
    [("hashicorp/kubernetes", "3.1."), ("hashicorp/helm", "3.1."), ("alekc/kubectl", "2.1.")];

/// A label and its text, for people to read.
type Row = (&'static str, String);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub summary: StatusSummary,
    contexts: Vec<String>,
    environments: Vec<String>,
    details: Vec<Row>,
}

/// The part of the status that is known without reading anything.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusSummary {
    /// This is a path on the command line, and a URI in the protocol.
    root: String,
    name: String,
    trusted: bool,
    workspace: String,
    environment: Option<String>,
    clusters: Vec<ClusterStatus>,
    state_known: bool,
    counts: Counts,
}

#[derive(Clone, PartialEq, Serialize)]
struct ClusterStatus {
    provider: String,
    name: Option<String>,
    server: Option<String>,
    connection: ConnectionState,
    version: Option<String>,
    /// Why there are no live findings.
    problem: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum ConnectionState {
    Connected,
    Connecting,
    Unreachable,
    Unbound,
    Offline,
}

#[derive(Clone, Default, PartialEq, Serialize)]
struct Counts {
    errors: usize,
    warnings: usize,
    infos: usize,
    checked: usize,
    skipped: usize,
}

impl Status {
    /// `root` is the name that the front end gives the unit.
    pub fn of(unit: &LiveUnit, repository: &Repository, root: String) -> Status {
        let summary = StatusSummary::of(unit, root);
        let spec = unit.spec();

        let mut details = vec![("Trust", describe_trust(spec, &repository.settings))];
        details.extend(spec_rows(unit));
        details.extend(cluster_rows(&summary.clusters, unit, repository));
        details.push(("State", describe_state(unit)));
        details.push(("Terraform", describe_program(spec)));
        details.extend(helm_row(unit, repository));
        details.extend(provider_rows(unit));
        for error in &spec.errors {
            details.push(("Error", error.describe(unit.folder())));
        }
        for skip in unit.skipped().iter().filter(|skip| skip.address.is_none()) {
            details.push(("Skipped", skip.reason.clone()));
        }
        if let Some(why) = repository.files.watcher().and_then(|watcher| watcher.error()) {
            details.push(("Files", format!("some folders are not watched: {why}")));
        }

        let kubeconfig = repository.settings.kubeconfig.as_deref();
        let contexts = binding::context_names(kubeconfig).unwrap_or_default();
        Status { summary, contexts, environments: unit.environments(), details }
    }

    pub fn rows(&self) -> Vec<Row> {
        let mut rows = vec![("Root", self.summary.root.clone())];
        rows.extend_from_slice(&self.details);
        rows
    }
}

impl StatusSummary {
    /// `root` is the name that the front end gives the unit.
    pub fn of(unit: &LiveUnit, root: String) -> StatusSummary {
        let mut counts = Counts { skipped: unit.skipped().len(), ..Counts::default() };
        for finding in unit.finding_batches().flatten() {
            match finding.severity {
                Severity::Error => counts.errors += 1,
                Severity::Warning => counts.warnings += 1,
                Severity::Info => counts.infos += 1,
            }
        }

        let mut clusters = Vec::new();
        if let Some(analysis) = unit.analysis() {
            counts.checked = analysis.checked;
            for (provider, binding) in &analysis.input.bindings {
                clusters.push(ClusterStatus::of(provider, binding));
            }
        }

        let spec = unit.spec();
        StatusSummary {
            root,
            name: spec.name(),
            trusted: spec.is_trusted(),
            workspace: spec.workspace.clone(),
            environment: spec.environment.clone(),
            clusters,
            state_known: unit.state.known().is_some(),
            counts,
        }
    }

    pub fn in_one_line(&self) -> String {
        let mut parts: Vec<_> = self.clusters.iter().map(ClusterStatus::describe).collect();
        parts.dedup();
        parts.push(format!("workspace {}", self.workspace));
        if let Some(name) = &self.environment {
            parts.push(format!("environment {name}"));
        }
        parts.push(if self.state_known { "state read" } else { "state unknown" }.into());
        parts.push(if self.trusted { "trusted" } else { "not trusted" }.into());

        let objects = counted(self.counts.checked, "object");
        parts.push(format!("{objects} checked, {} skipped", self.counts.skipped));
        format!("{}: {}", self.name, parts.join("; "))
    }
}

impl ClusterStatus {
    fn of(provider: &ProviderAddress, binding: &ClusterBinding) -> ClusterStatus {
        let mut status = ClusterStatus {
            provider: provider.to_string(),
            name: None,
            server: None,
            connection: ConnectionState::of(binding),
            version: None,
            problem: why_no_cluster(binding),
        };
        if let ClusterBinding::Bound { name, connection, snapshot, .. } = binding {
            status.name = Some(name.clone());
            status.server = Some(connection.server.clone());
            let version = snapshot.catalog.as_ref().and_then(|catalog| catalog.version.as_ref());
            status.version = version.map(ToString::to_string);
        }
        status
    }

    fn describe(&self) -> String {
        let (None, Some(name), Some(server)) = (&self.problem, &self.name, &self.server) else {
            return self.problem.clone().unwrap_or_default();
        };
        let mut text = if name == server { server.clone() } else { format!("{name} at {server}") };
        if let Some(version) = &self.version {
            text += &format!(", Kubernetes {version}");
        }
        text
    }
}

impl ConnectionState {
    fn of(binding: &ClusterBinding) -> ConnectionState {
        match binding {
            ClusterBinding::Offline => ConnectionState::Offline,
            ClusterBinding::Unbound { .. } => ConnectionState::Unbound,
            ClusterBinding::Bound { snapshot, .. } => match snapshot.connection {
                ConnectionStatus::Connected => ConnectionState::Connected,
                ConnectionStatus::Connecting => ConnectionState::Connecting,
                ConnectionStatus::Failed(_) => ConnectionState::Unreachable,
            },
        }
    }
}

fn describe_trust(spec: &UnitSpec, settings: &Settings) -> String {
    if settings.restricted {
        "not trusted, since the editor is in restricted mode: no Terraform is run".into()
    } else if let Some(folder) = &spec.trusted_by {
        format!("trusted, as you trusted {}", folder.display())
    } else if spec.is_trusted() {
        "trusted for now, by a flag or a setting".into()
    } else {
        "not trusted: no Terraform is run, and only your own kubeconfig is used (`kubetf trust`)"
            .into()
    }
}

fn spec_rows(unit: &LiveUnit) -> Vec<Row> {
    let spec = unit.spec();
    let mut rows = Vec::new();
    if let Some(config) = &spec.config {
        rows.push(("Settings", relative(unit.folder(), &config.source.path)));
    }
    if let Some(wrapper) = spec.runner.wrapper {
        rows.push(("Driven by", wrapper.name().into()));
    }

    let selectable = unit.environments();
    if let Some(name) = &spec.environment {
        rows.push(("Environment", name.clone()));
    } else if !selectable.is_empty() {
        rows.push(("Environment", format!("none chosen of {}", selectable.join(", "))));
    }

    rows.push(("Workspace", spec.workspace.clone()));
    for argument in &spec.inputs.arguments {
        let text = match argument {
            VariableArgument::File(file) => relative(unit.folder(), file),
            VariableArgument::Value { name, .. } => format!("--var {name}"),
        };
        rows.push(("Variables", text));
    }
    rows
}

fn cluster_rows(clusters: &[ClusterStatus], unit: &LiveUnit, repository: &Repository) -> Vec<Row> {
    let Some(request) = unit.binding_request(repository) else { return Vec::new() };
    let reasons = binding::explain(&request);

    let mut rows = Vec::new();
    for cluster in clusters {
        rows.push(("Cluster", format!("{}: {}", cluster.provider, cluster.describe())));
        let is_bound = cluster.name.is_some();
        if is_bound
            && let Some((_, why)) =
                reasons.iter().find(|(provider, _)| provider.to_string() == cluster.provider)
        {
            rows.push(("  because", why.clone()));
        }
    }
    rows
}

fn describe_state(unit: &LiveUnit) -> String {
    match unit.state.current() {
        Ok(state) => {
            let source = unit.state.describe_source(unit.folder()).unwrap_or_default();
            let instances = counted(state.instances.len(), "instance");
            format!("{source}: serial {}, {instances}", state.serial)
        }
        Err(why) => format!("unknown: {why}"),
    }
}

fn describe_program(spec: &UnitSpec) -> String {
    match spec.terraform() {
        Ok(terraform) => terraform.program.display().to_string(),
        Err(why) => why.to_string(),
    }
}

fn helm_row(unit: &LiveUnit, repository: &Repository) -> Option<Row> {
    unit.analysis()?.releases.first()?;
    let helm =
        Helm::locate(repository.settings.helm.as_deref(), unit.spec().existing_working_folder());
    Some(("Helm", helm.map_or(NO_HELM.to_owned(), |helm| helm.program.display().to_string())))
}

fn provider_rows(unit: &LiveUnit) -> Vec<Row> {
    let Some(evaluation) = unit.evaluation() else { return Vec::new() };
    let mut rows = Vec::new();
    for (source, version) in &evaluation.provider_versions {
        if !["/kubernetes", "/kubectl", "/helm"].iter().any(|name| source.ends_with(name)) {
            continue;
        }
        let is_tested = TESTED_PROVIDERS
            .iter()
            .any(|(tested, release)| tested == source && version.starts_with(release));
        let caveat = if is_tested { "" } else { ", a version that is untested with kubetf" };
        rows.push(("Provider", format!("{source} {version}{caveat}")));
    }
    rows
}
