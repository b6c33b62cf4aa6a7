//! Root modules, states and clusters for tests, written as text.
//!
//! A fixture is `main.tf`, then more files after `#- NAME` lines. `#- live` holds objects and
//! `#- state` a map from address to attributes, both as YAML. A line that should have a finding
//! ends in `# expect: CODE`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Evaluator, Inputs, MemoryHost, Span, Value};
use kubetf_kubernetes::snapshot::ConnectionStatus;
use kubetf_kubernetes::{Catalog, Gvk, Json, Live, LiveObject, ObjectRef, Snapshot};
use kubetf_provider::convert::to_json;
use kubetf_provider::{InstanceState, ResourceValues, State};

use crate::input::Options;
use crate::{Analyser, Analysis, AnalysisInput, ClusterBinding, Connection, Finding, Severity};

pub const ROOT: &str = "/project";
/// The checks of a resource with this name panic.
pub const PANICS: &str = "panics";

#[derive(Clone)]
pub struct Fixture {
    /// By name within [`ROOT`].
    pub files: BTreeMap<String, String>,
    pub options: Options,
    pub inputs: Inputs,
    live: Option<Vec<Arc<LiveObject>>>,
    snapshot: Arc<Snapshot>,
    state: Option<Arc<State>>,
    references: ResourceValues,
    evaluator: Evaluator,
    analyser: Analyser,
}

impl Fixture {
    pub fn new(text: &str) -> Fixture {
        let text = format!("main.tf\n{}", text.strip_prefix('\n').unwrap_or(text));
        let sections =
            text.split("\n#- ").map(|section| section.split_once('\n').unwrap_or((section, "")));
        let mut files: BTreeMap<_, _> = sections
            .map(|(name, text)| (name.to_owned(), format!("{}\n", text.trim_end())))
            .collect();
        let live = files.remove("live").map(|text| {
            documents(&text).into_iter().map(|body| Arc::new(LiveObject { body })).collect()
        });
        let state = files.remove("state").map(|text| Arc::new(state(&text)));
        let (references, evaluator) = (ResourceValues::new(state.clone()), Evaluator::default());
        Fixture {
            files,
            options: Options::default(),
            inputs: Inputs { workspace: Some("default".into()), ..Inputs::default() },
            live,
            snapshot: Arc::new(Snapshot {
                connection: ConnectionStatus::Connected,
                catalog: Some(Catalog::builtin().clone()),
                ..Snapshot::default()
            }),
            state,
            references,
            evaluator,
            analyser: Analyser::default(),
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

    /// Memoised from the last call, as in the editor. The cluster answers until nothing more is
    /// wanted.
    pub fn analyse(&mut self) -> Analysis {
        let mut host = MemoryHost::default();
        for (name, text) in &self.files {
            host.write(Path::new(ROOT).join(name), text);
        }
        let mut evaluate = |references: &ResourceValues| {
            Arc::new(self.evaluator.evaluate(Path::new(ROOT), &self.inputs, &host, references))
        };
        let mut evaluation = evaluate(&self.references);
        loop {
            let binding = match self.live {
                Some(_) => ClusterBinding::Bound {
                    name: "test".into(),
                    connection: Connection { server: "server".into(), index: 0 },
                    snapshot: self.snapshot.clone(),
                    alternatives: Vec::new(),
                },
                None => ClusterBinding::Offline,
            };
            let providers = kubetf_provider::in_use(&evaluation, self.state.as_deref());
            let world = AnalysisInput {
                evaluation: evaluation.clone(),
                state: self.state.clone().ok_or_else(|| "there is none".to_owned()),
                bindings: providers
                    .into_iter()
                    .map(|provider| (provider, binding.clone()))
                    .collect(),
                saved_api_resources: Vec::new(),
                options: Arc::new(self.options.clone()),
            };
            let analysis =
                self.analyser.analyse_and_refresh(world, &mut self.references, &mut evaluate);
            evaluation = analysis.input.evaluation.clone();
            let wanted = analysis.requests.values().flatten().flat_map(|wants| &wants.objects);
            let unseen = wanted.filter(|object| !self.snapshot.objects.contains_key(object));
            let observed: Vec<_> = unseen
                .map(|object| (object.clone(), observe(self.live.iter().flatten(), object)))
                .collect();
            if observed.is_empty() {
                return analysis;
            }
            Arc::make_mut(&mut self.snapshot).objects.extend(observed);
        }
    }
}

fn observe<'a>(mut live: impl Iterator<Item = &'a Arc<LiveObject>>, object: &ObjectRef) -> Live {
    let found = live.find(|live| {
        let text = |path| live.body.at_dotted(path).and_then(Json::as_str);
        Gvk::new(text("apiVersion").unwrap(), text("kind").unwrap()) == object.gvk
            && (text("metadata.namespace"), text("metadata.name"))
                == (object.namespace.as_deref(), Some(&object.name))
    });
    found.cloned().map_or(Live::Absent, Live::Present)
}

/// Errors, warnings, and infos of a code that is expected somewhere must be on exactly the marked
/// lines.
#[track_caller]
pub fn check(text: &str) -> Analysis {
    let mut fixture = Fixture::new(text);
    let analysis = fixture.analyse();
    let mut expected = BTreeSet::new();
    for (name, text) in &fixture.files {
        for (index, line) in text.lines().enumerate() {
            let codes =
                line.split_once("# expect: ").into_iter().flat_map(|(_, codes)| codes.split(", "));
            expected.extend(codes.map(|code| (format!("{name}:{}", index + 1), code)));
        }
    }
    let counts = |finding: &&Finding| {
        finding.severity > Severity::Info
            || expected.iter().any(|(_, code)| *code == finding.code.name())
    };
    let found: BTreeSet<_> = analysis
        .findings
        .iter()
        .filter(counts)
        .map(|finding| (line_of(&analysis, finding), finding.code.name()))
        .collect();
    assert_eq!(found, expected, "\n{}", listing(&analysis).join("\n"));
    analysis
}

/// Each finding as `FILE:LINE CODE MESSAGE`.
pub fn listing(analysis: &Analysis) -> Vec<String> {
    let line = |finding| {
        format!("{} {} {}", line_of(analysis, finding), finding.code.name(), finding.message)
    };
    analysis.findings.iter().map(line).collect()
}

fn line_of(analysis: &Analysis, finding: &Finding) -> String {
    let at = analysis.input.evaluation.sources.locate(finding.span).unwrap();
    let line = at.file.text[..at.range.start].matches('\n').count() + 1;
    format!("{}:{line}", at.file.path.strip_prefix(ROOT).unwrap().display())
}

fn documents(text: &str) -> Vec<Json> {
    yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes)
        .unwrap()
        .iter()
        .map(to_json)
        .collect()
}

fn state(text: &str) -> State {
    let instances = documents(text).into_iter().flat_map(|map| map.entries().to_vec()).map(
        |(address, attributes)| {
            let recorded = InstanceState {
                provider_alias: None,
                tainted: false,
                attributes,
                sensitive: Vec::new(),
                sensitive_paths: Vec::new(),
                identity: Json::Null,
            };
            (address.parse().unwrap(), Arc::new(recorded))
        },
    );
    instances.collect()
}
