//! What a root is checked against, and why: for `kubetf status` and for editors.

use kubetf_analysis::{ClusterBinding, Connection, Severity};
use kubetf_hcl::files::relative;
use kubetf_hcl::host::VariableArgument;
use kubetf_kubernetes::snapshot::ConnectionStatus;
use serde::Serialize;

use crate::binding;
use crate::repository::Repository;
use crate::root::LiveUnit;

/// The provider releases that kubetf's tests run against.
const TESTED_PROVIDERS: [(&str, &str); 2] =
    [("hashicorp/kubernetes", "3.1."), ("alekc/kubectl", "2.1.")];

/// The part that is known without reading anything.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusSummary {
    /// A path on the command line, and a URI in the protocol.
    pub root: String,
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
    /// `connected`, `connecting`, `unreachable`, `unbound` or `offline`.
    connection: &'static str,
    version: Option<String>,
    /// Why there are no live findings.
    problem: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
struct Counts {
    errors: usize,
    warnings: usize,
    infos: usize,
    checked: usize,
    skipped: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    pub summary: StatusSummary,
    contexts: Vec<String>,
    environments: Vec<String>,
    /// Labelled lines for people.
    details: Vec<(&'static str, String)>,
}

impl StatusSummary {
    pub fn of(root: &LiveUnit, name: String) -> StatusSummary {
        let analysis = root.analysis();
        let severities: Vec<_> =
            root.findings_by_file().flatten().map(|finding| finding.severity).collect();
        let count = |severity| severities.iter().filter(|it| **it == severity).count();
        let bindings = analysis.iter().flat_map(|analysis| &analysis.input.bindings);
        StatusSummary {
            root: name,
            trusted: root.setup.is_trusted(),
            workspace: root.setup.workspace.clone(),
            environment: root.setup.environment.clone(),
            clusters: bindings
                .map(|(provider, binding)| ClusterStatus::of(provider_name(provider), binding))
                .collect(),
            state_known: root.state.known().is_some(),
            counts: Counts {
                errors: count(Severity::Error),
                warnings: count(Severity::Warning),
                infos: count(Severity::Info),
                checked: analysis.map_or(0, |analysis| analysis.checked),
                skipped: root.skipped().len(),
            },
        }
    }

    pub fn in_one_line(&self) -> String {
        let mut parts: Vec<_> = self.clusters.iter().map(ClusterStatus::describe).collect();
        parts.dedup();
        parts.push(format!("workspace {}", self.workspace));
        parts.extend(self.environment.iter().map(|name| format!("environment {name}")));
        parts.push(if self.state_known { "state read" } else { "state unknown" }.into());
        parts.push(if self.trusted { "trusted" } else { "not trusted" }.into());
        parts.push(format!(
            "{} checked, {} skipped",
            counted(self.counts.checked, "object"),
            self.counts.skipped
        ));
        parts.join("; ")
    }
}

impl ClusterStatus {
    fn of(provider: String, binding: &ClusterBinding) -> ClusterStatus {
        let problem = why_no_cluster(binding);
        let ClusterBinding::Bound { name, connection: Connection { server, .. }, snapshot, .. } =
            binding
        else {
            let connection =
                if matches!(binding, ClusterBinding::Offline) { "offline" } else { "unbound" };
            return ClusterStatus {
                provider,
                name: None,
                server: None,
                connection,
                version: None,
                problem,
            };
        };
        let connection = match snapshot.connection {
            ConnectionStatus::Connected => "connected",
            ConnectionStatus::Connecting => "connecting",
            ConnectionStatus::Failed(_) => "unreachable",
        };
        let version = snapshot
            .catalog
            .as_ref()
            .and_then(|catalog| Some(catalog.version.as_ref()?.to_string()));
        ClusterStatus {
            provider,
            name: Some(name.clone()),
            server: Some(server.clone()),
            connection,
            version,
            problem,
        }
    }

    fn describe(&self) -> String {
        match (&self.problem, &self.name, &self.server) {
            (None, Some(name), Some(server)) => {
                let version = self
                    .version
                    .as_ref()
                    .map_or(String::new(), |version| format!(", Kubernetes {version}"));
                if name == server {
                    format!("{server}{version}")
                } else {
                    format!("{name} at {server}{version}")
                }
            }
            (problem, ..) => problem.clone().unwrap_or_default(),
        }
    }
}

impl Status {
    pub fn of(root: &LiveUnit, workspace: &Repository, name: String) -> Status {
        let summary = StatusSummary::of(root, name);
        let mut details = vec![("Trust", trust(root))];
        details.extend(configuration(root));
        let choices = root
            .binding_request(workspace)
            .map(|request| binding::choose(&request))
            .unwrap_or_default();
        for cluster in &summary.clusters {
            details.push(("Cluster", format!("{}: {}", cluster.provider, cluster.describe())));
            let choice =
                choices.iter().find(|choice| provider_name(&choice.provider) == cluster.provider);
            details.extend(
                choice
                    .filter(|_| cluster.name.is_some())
                    .map(|choice| ("  because", choice.why.clone())),
            );
        }
        details.push(("State", state(root)));
        let terraform = root.setup.terraform(root.path(), &workspace.settings);
        details.push((
            "Terraform",
            terraform.map_or_else(|why| why, |it| it.program.display().to_string()),
        ));
        details.extend(providers(root).into_iter().map(|line| ("Provider", line)));
        details.extend(
            root.setup.errors.iter().map(|mistake| ("Mistake", mistake.describe(root.path()))),
        );
        let skipped = root.skipped();
        let unchecked = skipped.iter().filter(|skip| skip.address.is_none());
        details.extend(unchecked.map(|skip| ("Skipped", skip.reason.clone())));
        let unwatched = workspace.files.watcher().and_then(|watcher| watcher.failure());
        details
            .extend(unwatched.map(|why| ("Files", format!("some folders are not watched: {why}"))));
        let contexts =
            binding::contexts(workspace.settings.kubeconfig.as_deref()).unwrap_or_default();
        Status { summary, contexts, environments: root.environments(), details }
    }

    pub fn rows(&self) -> Vec<(&'static str, String)> {
        [("Root", self.summary.root.clone())]
            .into_iter()
            .chain(self.details.iter().cloned())
            .collect()
    }
}

/// Why a binding gives no live findings, if it gives none.
pub fn why_no_cluster(binding: &ClusterBinding) -> Option<String> {
    match binding {
        ClusterBinding::Offline => Some("offline, so no cluster is asked".into()),
        ClusterBinding::Unbound { reason, .. } => Some(format!("no cluster is bound: {reason}")),
        ClusterBinding::Bound { name, snapshot, .. } => match &snapshot.connection {
            ConnectionStatus::Connected => None,
            ConnectionStatus::Connecting => {
                Some(format!("the cluster {name} has not answered yet"))
            }
            ConnectionStatus::Failed(why) => {
                Some(format!("the cluster {name} cannot be used: {why}"))
            }
        },
    }
}

/// Such as `1 object` or `2 groups of checks`.
pub fn counted(count: usize, noun: &str) -> String {
    let (head, tail) = noun.split_at(noun.find(" of ").unwrap_or(noun.len()));
    format!("{count} {head}{}{tail}", if count == 1 { "" } else { "s" })
}

fn provider_name(provider: &kubetf_hcl::ProviderAddress) -> String {
    let module = (!provider.module.0.is_empty()).then(|| provider.module.to_string());
    let parts = module
        .into_iter()
        .chain([provider.name.to_string()])
        .chain(provider.alias.as_deref().map(Into::into));
    parts.collect::<Vec<_>>().join(".")
}

fn trust(root: &LiveUnit) -> String {
    match (&root.setup.trusted_by, root.setup.is_trusted()) {
        (Some(folder), _) => format!("trusted, as you trusted {}", folder.display()),
        (None, true) => "trusted for now, by a flag or a setting".into(),
        (None, false) => {
            "not trusted: no Terraform is run, and only your own kubeconfig is used (`kubetf trust`)".into()
        }
    }
}

fn configuration(root: &LiveUnit) -> Vec<(&'static str, String)> {
    let (setup, near) = (&root.setup, |path| relative(root.path(), path));
    let mut rows: Vec<_> =
        setup.config.iter().map(|config| ("Settings", near(&config.source.path))).collect();
    rows.extend(setup.driver.map(|driver| ("Driven by", driver.name().into())));
    match (&setup.environment, root.environments()) {
        (Some(name), _) => rows.push(("Environment", name.clone())),
        (None, offered) if offered.is_empty() => {}
        (None, offered) => {
            rows.push(("Environment", format!("none chosen of {}", offered.join(", "))))
        }
    }
    rows.push(("Workspace", setup.workspace.clone()));
    rows.extend(setup.inputs.arguments.iter().map(|argument| match argument {
        VariableArgument::File(file) => ("Variables", near(file)),
        VariableArgument::Value { name, .. } => ("Variables", format!("--var {name}")),
    }));
    rows
}

fn state(root: &LiveUnit) -> String {
    match root.state.current() {
        Err(why) => format!("unknown: {why}"),
        Ok(state) => {
            let origin = root.state.describe(root.path()).unwrap_or_default();
            format!(
                "{origin}: serial {}, {}",
                state.serial,
                counted(state.instances.len(), "instance")
            )
        }
    }
}

fn providers(root: &LiveUnit) -> Vec<String> {
    let locked = root
        .analysis()
        .into_iter()
        .flat_map(|analysis| &analysis.input.evaluation.provider_versions);
    let ours = locked
        .filter(|(source, _)| source.ends_with("/kubernetes") || source.ends_with("/kubectl"));
    let described = ours.map(|(source, version)| {
        let is_tested = TESTED_PROVIDERS
            .iter()
            .any(|(known, release)| known == source && version.starts_with(release));
        format!(
            "{source} {version}{}",
            if is_tested { "" } else { ", a version that is untested with kubetf" }
        )
    });
    described.collect()
}
