//! One unit's way from files to findings.
//!
//! A [`Unit`] evaluates and analyses when it is told to, and remembers enough to make the next time
//! cheap. `LiveUnit` drives one as files and clusters change. `LazyUnit` drives one to judge a fix.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use kubetf_analysis::input::{ClusterBindings, Options};
use kubetf_analysis::{Analyser, Analysis, AnalysisInput, Charts, ClusterBinding, SchemaLibrary};
use kubetf_hcl::{ByAddress, Evaluation, Evaluator};
use kubetf_provider::helm::HelmOptions;
use kubetf_provider::{ResourceValues, State, version};

use crate::charts::FoundCharts;
use crate::edits::FileTexts;
use crate::files::{FileCache, FileView, PathSet};
use crate::repository::Repository;
use crate::spec::UnitSpec;

/// A clone is cheap, and shares what has been worked out so far.
#[derive(Clone)]
pub struct Unit {
    pub(crate) spec: Arc<UnitSpec>,
    /// What references to resources evaluate to. It comes from the state.
    pub(crate) values: ResourceValues,
    pub(crate) evaluator: Evaluator,
    pub(crate) analyser: Analyser,
    pub(crate) charts: FoundCharts,
    pub(crate) schema_library: Option<ByAddress<dyn SchemaLibrary>>,
    /// These texts take the place of their files, in a unit that tries out a fix.
    edited: FileTexts,
    evaluation: Arc<Evaluation>,
    /// The real paths that the evaluation depends on.
    dependencies: Arc<PathSet>,
    /// The analysis of `evaluation`, once there is one.
    analysis: Option<Arc<Analysis>>,
}

impl Unit {
    /// Makes a unit with no state, and evaluates nothing yet.
    pub fn new(spec: Arc<UnitSpec>) -> Unit {
        Unit {
            spec,
            values: ResourceValues::new(None),
            evaluator: Evaluator::default(),
            analyser: Analyser::default(),
            charts: FoundCharts::default(),
            schema_library: None,
            edited: FileTexts::new(),
            evaluation: Arc::default(),
            dependencies: Arc::default(),
            analysis: None,
        }
    }

    /// Evaluates the root module, at the cost of what differs from the last evaluation.
    pub fn evaluate(&mut self, files: &FileCache) {
        let (evaluation, dependencies) = evaluate(
            &mut self.evaluator,
            &mut self.charts,
            &self.spec,
            &self.values,
            files,
            &self.edited,
        );
        self.evaluation = evaluation;
        self.dependencies = Arc::new(dependencies);
        self.analysis = None;
    }

    pub(crate) fn update_schema_library(&mut self, repository: &Repository) {
        let library = repository.schemas.of(self.spec.repository_folder(), &repository.files);
        self.schema_library = Some(ByAddress(library));
    }

    /// Returns what the evaluation and the charts would be with other texts, and changes nothing.
    pub(crate) fn evaluate_with(
        &self,
        edited: &FileTexts,
        files: &FileCache,
    ) -> (Arc<Evaluation>, Arc<Charts>) {
        let (mut evaluator, mut charts) = (self.evaluator.clone(), self.charts.clone());
        let (evaluation, _) =
            evaluate(&mut evaluator, &mut charts, &self.spec, &self.values, files, edited);
        (evaluation, Arc::new(Charts { lookups: charts.lookups(), ..Charts::default() }))
    }

    /// Analyses `input`, which must hold the unit's evaluation, and keeps the result.
    pub(crate) fn analyse(&mut self, input: AnalysisInput, files: &FileCache) -> Arc<Analysis> {
        let analysis = Arc::new(self.analyse_and_refresh(input, files));
        self.analysis = Some(analysis.clone());
        analysis
    }

    /// Gives a copy of the unit with the result of [`Analyser::analyse_early`], if there is one.
    pub(crate) fn with_early_analysis(
        &self,
        input: &AnalysisInput,
        is_open: &dyn Fn(&Path) -> bool,
    ) -> Option<Unit> {
        let early = self.analyser.analyse_early(input, is_open)?;
        Some(Unit { analysis: Some(Arc::new(early)), ..self.clone() })
    }

    /// Analyses a copy of the unit that has other texts, with the state and clusters of `input`.
    pub(crate) fn analyse_with(
        &self,
        edited: FileTexts,
        input: &AnalysisInput,
        files: &FileCache,
    ) -> Analysis {
        let mut copy = Unit { edited, ..self.clone() };
        copy.evaluate(files);
        let input = AnalysisInput { evaluation: copy.evaluation.clone(), ..input.clone() };
        copy.analyse_and_refresh(input, files)
    }

    /// This evaluates again if the analysis shows that a plan's refresh would change a value.
    fn analyse_and_refresh(&mut self, input: AnalysisInput, files: &FileCache) -> Analysis {
        self.analyser.analyse_and_refresh(input, &mut self.values, |values| {
            let (evaluation, dependencies) = evaluate(
                &mut self.evaluator,
                &mut self.charts,
                &self.spec,
                values,
                files,
                &self.edited,
            );
            self.evaluation = evaluation.clone();
            self.dependencies = Arc::new(dependencies);
            evaluation
        })
    }

    /// Drops the cached results. The dependencies stay, so that a change to one
    /// of them is still noticed.
    pub(crate) fn reset(&mut self) {
        self.evaluator = Evaluator::default();
        self.analyser = Analyser::default();
        self.analysis = None;
    }

    pub(crate) fn evaluation(&self) -> &Arc<Evaluation> {
        &self.evaluation
    }

    pub(crate) fn analysis(&self) -> Option<&Arc<Analysis>> {
        self.analysis.as_ref()
    }

    pub(crate) fn dependencies(&self) -> &PathSet {
        &self.dependencies
    }

    /// Whether the evaluation, the spec or a chart depends on a real path.
    pub fn depends_on(&self, real: &Path) -> bool {
        self.dependencies.contains(real)
            || self.spec.dependencies.contains(real)
            || self.charts.depends_on(real)
    }

    /// Returns the default options, with what the lock file and the environment say of providers.
    pub(crate) fn provider_options(&self) -> Options {
        let variable =
            |name| std::env::var(name).ok().filter(|value| !value.is_empty()).map(Into::into);
        let helm = HelmOptions {
            version: version::locked_version(&self.evaluation, "hashicorp/helm"),
            namespace: variable("HELM_NAMESPACE"),
            driver: variable("HELM_DRIVER"),
            has_all_hooks: false,
        };
        Options {
            provider_version: version::kubernetes_version(&self.evaluation),
            helm,
            ..Options::default()
        }
    }
}

/// Binds no cluster to any of the providers in use.
pub(crate) fn offline_bindings(evaluation: &Evaluation, state: Option<&State>) -> ClusterBindings {
    kubetf_provider::providers_in_use(evaluation, state)
        .into_iter()
        .filter(kubetf_provider::is_kubernetes_provider)
        .map(|provider| (provider, ClusterBinding::Offline))
        .collect()
}

fn evaluate(
    evaluator: &mut Evaluator,
    charts: &mut FoundCharts,
    spec: &UnitSpec,
    values: &ResourceValues,
    files: &FileCache,
    edited: &FileTexts,
) -> (Arc<Evaluation>, PathSet) {
    let view = FileView::new(files, &spec.access).with_edits(edited);
    let mut inputs = Cow::Borrowed(&spec.inputs);
    if let Some(terragrunt) = &spec.terragrunt
        && edited.keys().any(|path| spec.dependencies.contains(path.as_path()))
    {
        inputs.to_mut().overlay = Some(terragrunt.overlay_in(&view, &spec.access));
    }
    let mut evaluation = evaluator.evaluate(&spec.module_folder, &inputs, &view, values);
    charts.update(&mut evaluation, spec, files);
    (Arc::new(evaluation), view.into_dependencies())
}
