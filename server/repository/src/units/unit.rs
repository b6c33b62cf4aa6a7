//! One unit's evaluation and analysis, from which those of an edit are derived.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kubetf_analysis::fixes::TextEdit;
use kubetf_analysis::input::Options;
use kubetf_analysis::unit::Existence;
use kubetf_analysis::{Analyser, Analysis, AnalysisInput, ClusterBinding};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Evaluation, Evaluator, Inputs};
use kubetf_kubernetes::ApiResource;
use kubetf_provider::{ResourceValues, State};
use kubetf_terraform::DEFAULT_WORKSPACE;

use crate::edits;
use crate::files::{Access, FileCache, FileStamp, FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::root::provider_release;

#[derive(Clone)]
pub struct LazyUnit {
    pub root: PathBuf,
    /// The folder that the user is taken to have opened.
    pub top: PathBuf,
    pub is_terragrunt_source: bool,
    /// Among the units of its root module. The only one needs no name.
    pub name: Option<String>,
    pub existence: Existence,
    pub access: Access,
    pub saved_kinds: Vec<Arc<ApiResource>>,
    pub state: Result<Arc<State>, String>,
    /// The file that `state` was read from, as it was then.
    pub state_file: Option<(PathBuf, FileStamp)>,
    /// The real paths that the evaluation depends on.
    pub seen: PathSet,
    pub references: ResourceValues,
    pub evaluator: Evaluator,
    pub evaluation: Arc<Evaluation>,
    /// What an earlier analysis of this unit has left.
    pub earlier_analyser: Analyser,
    pub analysed: OnceLock<Analysed>,
}

/// An analysis, with what made it.
#[derive(Clone)]
pub struct Analysed {
    pub analysis: Arc<Analysis>,
    pub analyser: Analyser,
    pub references: ResourceValues,
}

impl LazyUnit {
    /// Evaluates it with these inputs, at the cost of what differs from its last evaluation.
    pub fn evaluated(mut self, inputs: &Inputs, files: &FileCache) -> LazyUnit {
        let view = FileView::new(files, &self.access);
        self.evaluation =
            Arc::new(self.evaluator.evaluate(&self.root, inputs, &view, &self.references));
        self.seen = view.into_seen();
        if let Some(earlier) = self.analysed.take() {
            self.earlier_analyser = earlier.analyser;
        }
        self
    }

    /// Its root module with no state, and with the workspace and every variable unknown.
    pub fn without_inputs(&self, earlier: Option<&LazyUnit>, workspace: &Repository) -> LazyUnit {
        let own = self.evaluation.inputs();
        let inputs = Inputs {
            external_variables: true,
            home: own.home.clone(),
            data_dir: own.data_dir.clone(),
            ..Inputs::default()
        };
        let state = Err("it differs between environments".into());
        let unit = LazyUnit {
            state,
            references: ResourceValues::new(None),
            ..earlier.unwrap_or(self).clone()
        };
        unit.evaluated(&inputs, &workspace.files)
    }

    pub fn analysis(&self, files: &FileCache) -> &Arc<Analysis> {
        &self.analysed(files).analysis
    }

    fn analysed(&self, files: &FileCache) -> &Analysed {
        self.analysed.get_or_init(|| {
            let mut providers =
                kubetf_provider::in_use(&self.evaluation, self.state.as_deref().ok());
            providers.retain(|provider| provider.source.contains("/kube"));
            let world = AnalysisInput {
                evaluation: self.evaluation.clone(),
                state: self.state.clone(),
                bindings: providers
                    .into_iter()
                    .map(|provider| (provider, ClusterBinding::Offline))
                    .collect(),
                saved_api_resources: self.saved_kinds.clone(),
                options: Arc::new(Options {
                    provider_version: provider_release(&self.evaluation),
                    ..Options::default()
                }),
            };
            let (mut analyser, mut references) =
                (self.earlier_analyser.clone(), self.references.clone());
            let view = FileView::new(files, &self.access);
            let analysis = Arc::new(analyser.analyse_and_refresh(
                world,
                &mut references,
                self.evaluating(&view),
            ));
            Analysed { analysis, analyser, references }
        })
    }

    pub fn analyse_with(&self, edits: &[TextEdit], files: &FileCache) -> Option<Analysis> {
        let texts = edits::apply(edits, &FileView::new(files, &self.access))?;
        let view = FileView::new(files, &self.access).with_edits(&texts);
        let Analysed { analysis, mut analyser, mut references } = self.analysed(files).clone();
        let mut evaluate = self.evaluating(&view);
        let world = AnalysisInput { evaluation: evaluate(&references), ..analysis.input.clone() };
        Some(analyser.analyse_and_refresh(world, &mut references, evaluate))
    }

    fn evaluating(&self, view: &FileView<'_>) -> impl FnMut(&ResourceValues) -> Arc<Evaluation> {
        let mut evaluator = self.evaluator.clone();
        move |references| {
            Arc::new(evaluator.evaluate(&self.root, self.evaluation.inputs(), view, references))
        }
    }

    /// The path under which it has read a file.
    pub fn path_of(&self, file: &Path) -> Option<PathBuf> {
        let (sources, real) = (&self.evaluation.sources, real_path(file));
        // A variable file that is not chosen is read only to learn which variables it sets.
        let is_loaded = |path: &&Path| {
            !self.evaluation.unloaded_var_files.iter().any(|unloaded| unloaded == path)
        };
        if sources.source(file).is_some() {
            return Some(file).filter(is_loaded).map(Path::to_owned);
        }
        if !self.seen.contains(real.as_path()) {
            return None;
        }
        sources.paths().filter(is_loaded).find(|path| real_path(path) == real).map(Path::to_owned)
    }

    /// Whether this unit, which was found in the repository, is the one that the user has chosen as
    /// `current`.
    pub fn stands_for(&self, current: &LazyUnit) -> bool {
        if self.root != current.root || self.existence != Existence::Known {
            return false;
        }
        if self.name.is_none() || self.name == current.name {
            return true;
        }
        let (own, chosen) = (self.evaluation.inputs(), current.evaluation.inputs());
        let (own_files, chosen_files) = (variable_files(own), variable_files(chosen));
        let has_named_workspace = own.workspace == chosen.workspace
            && own.workspace.as_deref() != Some(DEFAULT_WORKSPACE);
        match (own_files.is_empty(), chosen_files.is_empty()) {
            (false, false) => {
                own_files == chosen_files
                    && (own.workspace == chosen.workspace || self.state.is_err())
            }
            (true, true) => own.workspace == chosen.workspace && current.name.is_none(),
            // With a local backend, the state's file tells which unit it is, whatever variables are
            // chosen.
            _ => {
                has_named_workspace
                    || own.workspace == chosen.workspace && self.state_file.is_some()
            }
        }
    }
}

fn variable_files(inputs: &Inputs) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for argument in &inputs.arguments {
        if let VariableArgument::File(file) = argument {
            files.push(real_path(file));
        }
    }
    files
}
