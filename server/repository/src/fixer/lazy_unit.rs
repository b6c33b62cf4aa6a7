//! A unit that no longer changes, and is analysed only once a fix needs that.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kubetf_analysis::fixes::TextEdit;
use kubetf_analysis::unit::Existence;
use kubetf_analysis::{Analysis, AnalysisInput, Charts};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Evaluation, Inputs};
use kubetf_provider::{ResourceValues, State};
use kubetf_terraform::DEFAULT_WORKSPACE;

use crate::edits::{self, FileTexts};
use crate::files::{FileCache, FileStamp, FileView, real_path};
use crate::live_unit::LiveUnit;
use crate::spec::UnitSpec;
use crate::unit::{Unit, offline_bindings};

pub struct LazyUnit {
    pub(super) unit: Unit,
    pub(super) existence: Existence,
    /// The state, or why it is unknown.
    pub(super) state: Result<Arc<State>, String>,
    /// The file that `state` was read from, as it was then.
    pub(super) state_file: Option<(PathBuf, FileStamp)>,
    /// A copy of `unit` that has been analysed, with its analysis.
    analysed: OnceLock<(Unit, Arc<Analysis>)>,
}

impl LazyUnit {
    /// Copies a live unit as it is now, if it has been analysed.
    pub fn of(live: &LiveUnit) -> Option<Arc<LazyUnit>> {
        let analysis = live.analysis()?;
        Some(Arc::new(LazyUnit {
            state: analysis.input.state.clone(),
            analysed: OnceLock::from((live.unit().clone(), analysis.clone())),
            ..LazyUnit::new(live.unit().clone())
        }))
    }

    pub(super) fn new(unit: Unit) -> LazyUnit {
        LazyUnit {
            unit,
            existence: Existence::Known,
            state: Err("it is not read".into()),
            state_file: None,
            analysed: OnceLock::new(),
        }
    }

    /// Makes a copy with another spec, which must then be evaluated. The copy keeps what earlier
    /// evaluations and analyses have worked out.
    pub(super) fn with_spec(&self, spec: UnitSpec) -> LazyUnit {
        let mut unit = self.unit.clone();
        unit.spec = Arc::new(spec);
        if let Some((analysed, _)) = self.analysed.get() {
            unit.analyser = analysed.analyser.clone();
        }
        LazyUnit {
            unit,
            existence: self.existence,
            state: self.state.clone(),
            state_file: self.state_file.clone(),
            analysed: OnceLock::new(),
        }
    }

    /// Evaluates the unit's root module with no state, and with the workspace and every variable
    /// unknown. `earlier` is the result from before an edit.
    pub(super) fn without_inputs(&self, earlier: Option<&LazyUnit>, files: &FileCache) -> LazyUnit {
        let inputs = Inputs { external_variables: true, ..Inputs::default() };
        let spec = self.spec().with_environment(None, inputs);
        let mut general = earlier.unwrap_or(self).with_spec(spec);
        general.state = Err("it differs between environments".into());
        general.unit.values = ResourceValues::new(None);
        general.unit.evaluate(files);
        general
    }

    /// Returns what the evaluation would be with other text in one file.
    pub fn evaluate_with(
        &self,
        path: &Path,
        text: &str,
        files: &FileCache,
    ) -> (Arc<Evaluation>, Arc<Charts>) {
        self.unit.evaluate_with(&FileTexts::from([(real_path(path), text.into())]), files)
    }

    pub fn evaluation(&self) -> &Evaluation {
        self.unit.evaluation()
    }

    pub fn spec(&self) -> &UnitSpec {
        &self.unit.spec
    }

    pub fn analysis(&self, files: &FileCache) -> &Arc<Analysis> {
        let (_, analysis) = self.analysed(files);
        analysis
    }

    /// Analyses the unit as it would be after the edits. Returns `None` if they do not fit.
    pub(super) fn analyse_with(&self, edits: &[TextEdit], files: &FileCache) -> Option<Analysis> {
        let texts = edits::apply(edits, &FileView::new(files, &self.spec().access))?;
        let (analysed, before) = self.analysed(files);
        Some(analysed.analyse_with(texts, &before.input, files))
    }

    /// Returns the path under which the unit has read a file.
    pub(super) fn path_of(&self, file: &Path) -> Option<PathBuf> {
        let sources = &self.unit.evaluation().sources;
        if sources.source(file).is_some() {
            return if self.is_loaded(file) { Some(file.into()) } else { None };
        }

        let real = real_path(file);
        if !self.unit.depends_on(&real) {
            return None;
        }
        let path = sources.paths().find(|path| self.is_loaded(path) && real_path(path) == real)?;
        Some(path.into())
    }

    /// Whether this unit, which was found in the repository, is the one that the user has selected
    /// as `current`.
    pub(super) fn is_same_as(&self, current: &LazyUnit) -> bool {
        let own = self.spec();
        let current = current.spec();
        if own.folder() != current.folder() || self.existence != Existence::Known {
            return false;
        }
        if own.environment.is_none() || own.environment == current.environment {
            return true;
        }

        let own_files = variable_files(&own.inputs);
        let current_files = variable_files(&current.inputs);
        let is_same_workspace = own.inputs.workspace == current.inputs.workspace;
        match (own_files.is_empty(), current_files.is_empty()) {
            (false, false) => {
                own_files == current_files && (is_same_workspace || self.state.is_err())
            }
            (true, true) => {
                let is_bare =
                    current.environment.as_ref().is_none_or(|name| *name == current.workspace);
                is_same_workspace && is_bare
            }
            // A named workspace or a local state file tells which unit it is, whatever variables
            // are selected.
            _ => {
                let is_named = own.inputs.workspace.as_deref() != Some(DEFAULT_WORKSPACE);
                is_same_workspace && (is_named || self.state_file.is_some())
            }
        }
    }

    /// A variable file that is not selected is read only to learn which variables it sets.
    fn is_loaded(&self, path: &Path) -> bool {
        !self.unit.evaluation().unloaded_var_files.iter().any(|unloaded| unloaded == path)
    }

    fn analysed(&self, files: &FileCache) -> &(Unit, Arc<Analysis>) {
        self.analysed.get_or_init(|| {
            let mut unit = self.unit.clone();
            let analysis = unit.analyse(self.offline_input(), files);
            (unit, analysis)
        })
    }

    pub(super) fn offline_input(&self) -> AnalysisInput {
        let evaluation = self.unit.evaluation();
        let why_no_renders = Some("it is analysed only to judge a fix".into());
        let charts =
            Charts { lookups: self.unit.charts.lookups(), why_no_renders, ..Charts::default() };
        AnalysisInput {
            base: None,
            evaluation: evaluation.clone(),
            state: self.state.clone(),
            bindings: offline_bindings(evaluation, self.state.as_deref().ok()),
            saved_api_resources: self.spec().saved_api_resources.clone(),
            schema_library: self.unit.schema_library.clone(),
            charts: Arc::new(charts),
            neighbours: Arc::default(),
            options: Arc::new(self.unit.provider_options()),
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
