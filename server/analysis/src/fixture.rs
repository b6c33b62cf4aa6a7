//! Root modules, states and clusters for tests, written as text.
//!
//! A fixture starts with the text of `main.tf`. A line `#- NAME` starts another file, or one of
//! these sections, which hold YAML:
//!
//! - `#- state` maps each address to its attributes. Without it, the state is unknown.
//! - `#- live` has the cluster's objects, as documents. Without it, kubetf is offline.
//!   A document of kind `Release` is a revision of a Helm release: see [`release::to_secret`].
//! - `#- dry-run` switches dry runs on, and has the answers: see [`FakeCluster::answer`].
//!
//! A line that should have a finding ends in `# expect: CODE`: see [`check`] and [`check_absent`].

mod cluster;
mod release;
#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
pub(crate) mod shop;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use kubetf_chart::Chart;
use kubetf_chart::requests::ChartLookup;
use kubetf_conversion::to_json;
use kubetf_finding::{Code, Finding, Severity};
use kubetf_hcl::files::join;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Evaluation, Evaluator, Inputs, MemoryHost, Span, Value};
use kubetf_kubernetes::Json;
use kubetf_provider::helm::ChartSource;
use kubetf_provider::{InstanceState, ResourceValues, State};

use self::cluster::FakeCluster;
use crate::analyser::{Analyser, Analysis};
use crate::base::Base;
use crate::input::{AnalysisInput, Charts, ClusterBinding, Options};
use crate::neighbours::Neighbours;

pub const ROOT: &str = "/project";

#[derive(Clone)]
pub struct Fixture {
    /// The text of each file, by its path within [`ROOT`].
    pub files: BTreeMap<String, String>,
    pub options: Options,
    pub inputs: Inputs,
    pub analyser: Analyser,
    pub neighbours: Arc<Neighbours>,
    pub base: Option<Arc<Base>>,
    cluster: Option<FakeCluster>,
    state: Option<Arc<State>>,
    values: ResourceValues,
    evaluator: Evaluator,
}

impl Fixture {
    pub fn new(text: &str) -> Fixture {
        let mut fixture = Fixture {
            files: BTreeMap::new(),
            options: Options::default(),
            inputs: Inputs { workspace: Some("default".into()), ..Inputs::default() },
            analyser: Analyser::default(),
            neighbours: Arc::default(),
            base: None,
            cluster: None,
            state: None,
            values: ResourceValues::new(None),
            evaluator: Evaluator::default(),
        };
        let text = format!("main.tf\n{}", text.strip_prefix('\n').unwrap_or(text));
        for section in text.split("\n#- ") {
            let (name, text) = section.split_once('\n').unwrap_or((section, ""));
            fixture.set(name, &format!("{}\n", text.trim_end()));
        }
        fixture
    }

    /// Replaces a file or a section.
    pub fn set(&mut self, name: &str, text: &str) {
        match name {
            "state" => {
                self.state = Some(Arc::new(parse_state(text)));
                self.values = ResourceValues::new(self.state.clone());
            }
            "live" => self.cluster.get_or_insert_default().set_objects(parse_documents(text)),
            "dry-run" => {
                self.options.dry_run = true;
                let answers = parse_documents(text).pop().unwrap_or_default();
                self.cluster.get_or_insert_default().set_dry_run_answers(answers);
            }
            _ => {
                self.files.insert(name.to_owned(), text.to_owned());
            }
        }
    }

    /// The same files with no state and no cluster, and with the workspace and every variable
    /// unknown.
    pub fn without_inputs(&self) -> Fixture {
        Fixture {
            files: self.files.clone(),
            inputs: Inputs { external_variables: true, ..Inputs::default() },
            ..Fixture::new("")
        }
    }

    /// Analyses incrementally, as an editor does, until the cluster has answered every request.
    pub fn analyse(&mut self) -> Analysis {
        let mut host = MemoryHost::default();
        for (name, text) in &self.files {
            host.write(Path::new(ROOT).join(name), text);
        }
        let mut evaluate = |values: &ResourceValues| {
            Arc::new(self.evaluator.evaluate(Path::new(ROOT), &self.inputs, &host, values))
        };

        let mut evaluation = evaluate(&self.values);
        let charts = Arc::new(local_charts(&evaluation, &host));
        let state = self.base.as_deref().map(Base::state).or(self.state.as_ref());
        loop {
            let binding =
                self.cluster.as_ref().map_or(ClusterBinding::Offline, FakeCluster::binding);
            let providers =
                kubetf_provider::providers_in_use(&evaluation, state.map(AsRef::as_ref));
            let input = AnalysisInput {
                evaluation,
                state: state.cloned().ok_or_else(|| "there is none".to_owned()),
                base: self.base.clone(),
                bindings: providers
                    .into_iter()
                    .map(|provider| (provider, binding.clone()))
                    .collect(),
                saved_api_resources: Vec::new(),
                schema_library: None,
                charts: charts.clone(),
                neighbours: self.neighbours.clone(),
                options: Arc::new(self.options.clone()),
            };
            let analysis =
                self.analyser.analyse_and_refresh(input, &mut self.values, &mut evaluate);
            if !self.cluster.as_mut().is_some_and(|cluster| cluster.serve(&analysis.requests)) {
                return analysis;
            }
            evaluation = analysis.input.evaluation;
        }
    }
}

/// Finds the charts among the fixture's files. Nothing is rendered, since that needs `helm`.
fn local_charts(evaluation: &Evaluation, host: &MemoryHost) -> Charts {
    let mut charts =
        Charts { why_no_renders: Some("there is no `helm`".into()), ..Charts::default() };
    for instance in evaluation.instances.iter() {
        if let Some(Ok(ChartSource { path: Some(path), .. })) = ChartSource::of_instance(instance)
            && let Ok(chart) = Chart::from_folder(&join(Path::new(ROOT), &path), host)
        {
            charts.lookups.insert(instance.address.clone(), ChartLookup::Local(Arc::new(chart)));
        }
    }
    charts
}

/// Asserts that the findings are on exactly the lines marked `# expect: CODE`. An info counts only
/// if its code is expected somewhere in the fixture.
#[track_caller]
pub fn check(text: &str) -> Analysis {
    let mut fixture = Fixture::new(text);
    let analysis = fixture.analyse();

    let mut expected = BTreeSet::new();
    for (name, text) in &fixture.files {
        for (number, line) in (1..).zip(text.lines()) {
            if let Some((_, codes)) = line.split_once("# expect: ") {
                expected.extend(codes.split(", ").map(|code| (format!("{name}:{number}"), code)));
            }
        }
    }
    let mut found = BTreeSet::new();
    for finding in &analysis.findings {
        let code = finding.code.name();
        if finding.severity > Severity::Info || expected.iter().any(|(_, other)| *other == code) {
            found.insert((line_of(&analysis, finding), code));
        }
    }
    assert_eq!(found, expected, "\n{}", listing(&analysis).join("\n"));
    analysis
}

/// Asserts that there is no finding of this code. [`check`] cannot tell that of an info.
#[track_caller]
pub fn check_absent(code: Code, text: &str) {
    let analysis = check(text);
    let is_absent = analysis.findings.iter().all(|finding| finding.code != code);
    assert!(is_absent, "\n{}", listing(&analysis).join("\n"));
}

/// Each finding as `FILE:LINE CODE MESSAGE`.
pub fn listing(analysis: &Analysis) -> Vec<String> {
    let findings = analysis.findings.iter();
    findings
        .map(|finding| {
            format!("{} {} {}", line_of(analysis, finding), finding.code.name(), finding.message)
        })
        .collect()
}

fn line_of(analysis: &Analysis, finding: &Finding) -> String {
    let location = analysis.input.evaluation.sources.locate(finding.span).unwrap();
    let line = location.file.text[..location.range.start].matches('\n').count() + 1;
    format!("{}:{line}", location.file.path.strip_prefix(ROOT).unwrap().display())
}

fn parse_documents(text: &str) -> Vec<Json> {
    let documents = yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes).unwrap();
    documents.iter().map(to_json).collect()
}

fn parse_state(text: &str) -> State {
    let mut instances = Vec::new();
    for document in parse_documents(text) {
        for (address, attributes) in document.entries() {
            let instance = InstanceState {
                provider_alias: None,
                tainted: false,
                attributes: attributes.clone(),
                sensitive: Vec::new(),
                sensitive_paths: Vec::new(),
                identity: Json::Null,
            };
            instances.push((address.parse().unwrap(), Arc::new(instance)));
        }
    }
    instances.into_iter().collect()
}
