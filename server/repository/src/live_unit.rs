//! Keeps one unit's findings current as its files, its state and its clusters change.

mod completion_requests;
mod coverage;
mod early;
mod log;
mod neighbours;
#[cfg(test)]
mod tests;
mod waiting;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kubetf_analysis::Charts;
use kubetf_analysis::input::Options;
use kubetf_analysis::{
    Analysis, AnalysisInput, Base, ClusterBinding, Connection, Finding, ObjectId,
};
use kubetf_hcl::Address;
use kubetf_hcl::cancellation::{Cancellation, Cancelled};
use kubetf_hcl::files::relative;
use kubetf_hcl::{ByAddress, Evaluation, Location, SourceFile};
use kubetf_kubernetes::{ClusterRequests, ObjectRef};
use kubetf_provider::ResourceValues;

use self::completion_requests::CompletionRequests;
pub use self::coverage::CheckedBlock;
pub use self::early::OpenFiles;
use self::neighbours::Neighbourhood;
pub use self::neighbours::{MAX_LINK_ROUNDS, update_neighbours};
pub use self::waiting::MAX_SETTLE_ROUNDS;
use crate::binding::{BindingRequest, Connections};
use crate::charts::{ChartTasks, Finished, FoundCharts, PendingFetch};
use crate::files::PathSet;
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::state::StateLoader;
use crate::switched_off::SwitchedOff;
use crate::terragrunt::DependencyOutputs;
use crate::threads;
use crate::unit::Unit;
use crate::unit_id::{UnitId, UnitLocation};

/// After this much work, freeing the results that it has replaced would hold up the findings.
const MIN_WORK_FOR_BACKGROUND_DROP: Duration = Duration::from_millis(3);

pub struct LiveUnit {
    unit: Unit,
    needs_evaluation: bool,
    /// How long the last update with an evaluation took.
    update_time: Duration,
    pub state: StateLoader,
    apply: ApplyStage,
    /// In a review, this stands in for the state. It must be set before the first update.
    pub base: Option<Arc<Base>>,
    connections: Connections,
    completion_requests: CompletionRequests,
    chart_tasks: ChartTasks,
    /// What the analysis is told of charts and renders.
    charts: Arc<Charts>,
    neighbourhood: Neighbourhood,
    switched_off: SwitchedOff,
    is_switched_off_stale: bool,
    /// Terraform's own diagnostics, from the last job.
    job_findings: Vec<ByAddress<[Finding]>>,
}

/// How far the editor's own apply is.
#[derive(Clone, Copy, PartialEq)]
enum ApplyStage {
    None,
    Running,
    /// It has ended, and the state that it wrote is still to be read.
    Ended,
}

impl LiveUnit {
    /// Builds the unit's spec, and evaluates nothing yet.
    pub fn new(location: &UnitLocation, repository: &Repository) -> LiveUnit {
        LiveUnit {
            unit: Unit::new(Arc::new(repository.spec_of(location))),
            needs_evaluation: true,
            update_time: Duration::ZERO,
            state: StateLoader::default(),
            apply: ApplyStage::None,
            base: None,
            connections: repository.connections.clone(),
            completion_requests: CompletionRequests::default(),
            chart_tasks: ChartTasks::default(),
            charts: Arc::default(),
            neighbourhood: Neighbourhood::default(),
            switched_off: SwitchedOff::default(),
            is_switched_off_stale: false,
            job_findings: Vec::new(),
        }
    }

    pub fn id(&self) -> &UnitId {
        self.unit.spec.id()
    }

    /// Returns the folder that the user knows the unit by.
    pub fn folder(&self) -> &Path {
        self.unit.spec.folder()
    }

    pub fn spec(&self) -> &Arc<UnitSpec> {
        &self.unit.spec
    }

    pub fn analysis(&self) -> Option<&Arc<Analysis>> {
        self.unit.analysis()
    }

    /// Returns the evaluation that was last analysed.
    pub fn evaluation(&self) -> Option<&Arc<Evaluation>> {
        Some(&self.analysis()?.input.evaluation)
    }

    /// Returns the newest evaluation, even if its analysis was cancelled.
    pub fn newest_evaluation(&self) -> &Arc<Evaluation> {
        self.unit.evaluation()
    }

    pub(crate) fn unit(&self) -> &Unit {
        &self.unit
    }

    /// Whether the configuration reads a real path.
    pub fn reads(&self, real: &Path) -> bool {
        self.unit.dependencies().contains(real)
            || self.unit.charts.depends_on(real)
            || self.switched_off.reads(real)
    }

    /// Whether the configuration, the spec or the state depends on a real path.
    pub fn depends_on(&self, real: &Path) -> bool {
        self.unit.depends_on(real) || self.state.depends_on(real) || self.switched_off.reads(real)
    }

    pub fn on_files_changed(&mut self, changed: &PathSet, repository: &Repository) {
        if !changed.is_disjoint(&self.unit.spec.dependencies) {
            self.rebuild_spec(repository);
        } else if !changed.is_disjoint(self.unit.dependencies()) {
            self.needs_evaluation = true;
        }
        self.needs_evaluation |= changed.iter().any(|real| self.switched_off.reads(real));
        self.needs_evaluation |= self.unit.charts.forget(changed);
        self.state.on_files_changed(changed);
    }

    /// Call this when the settings have changed.
    pub fn rebuild_spec(&mut self, repository: &Repository) {
        self.unit.spec = Arc::new(repository.spec_of(&self.unit.spec.location));
        // Trust decides which charts may be read.
        self.unit.charts = FoundCharts::default();
        self.chart_tasks.retry();
        self.needs_evaluation = true;
        self.state.relocate();
    }

    /// Says whether the editor's own apply is running. After one, the state is read again.
    pub fn set_applying(&mut self, is_applying: bool) {
        self.state.is_being_written = is_applying;
        if is_applying {
            self.apply = ApplyStage::Running;
        } else if self.apply == ApplyStage::Running {
            self.apply = ApplyStage::Ended;
            self.state.reload();
        }
    }

    /// Drops the cached results after a panic, in case they have caused it.
    pub fn reset(&mut self) {
        self.unit.reset();
        self.needs_evaluation = true;
    }

    /// Analyses with what is known now, and waits for nothing. Returns whether there is a new
    /// analysis.
    pub fn update(&mut self, repository: &Repository) -> bool {
        self.update_unless(&Cancellation::default(), None, repository) == Ok(true)
    }

    /// Like [`Self::update`]. If it is cancelled, the unit may have no analysis until the next one.
    /// After an edit to many objects, the `open` files may be shown their findings early.
    pub fn update_unless(
        &mut self,
        cancellation: &Cancellation,
        open: Option<OpenFiles<'_>>,
        repository: &Repository,
    ) -> Result<bool, Cancelled> {
        let _span = tracing::info_span!("root", path = %self.folder().display()).entered();
        let start = Instant::now();

        let is_edited = self.needs_evaluation;
        let news = self.chart_tasks.take_finished();
        self.needs_evaluation |= news == Finished::Download;
        let has_evaluated = self.evaluate_if_needed(cancellation, repository)?;
        if has_evaluated || news == Finished::Render {
            self.charts =
                Arc::new(self.chart_tasks.charts(&self.unit.charts, &self.unit.spec, repository));
        }

        if self.apply == ApplyStage::Ended && !self.state.is_loading() {
            self.apply = ApplyStage::None;
        }
        self.unit.update_schema_library(repository);
        let input = self.analysis_input(repository);
        if self.analysis().is_some_and(|last| is_same_input(&last.input, &input)) {
            return Ok(false);
        }
        if is_edited && let Some(open) = open {
            self.analyse_early(&input, open, cancellation)?;
        }
        let analysis = self.on_copy(cancellation, |unit| unit.analyse(input, &repository.files))?;
        if has_evaluated {
            self.update_time = start.elapsed();
        }
        self.is_switched_off_stale = true;
        self.neighbourhood.summary = None;
        log::analysed(self, &analysis, start.elapsed());
        self.send_requests();
        self.chart_tasks.request_renders(&analysis, &self.unit.spec, repository);
        self.chart_tasks.request_downloads(
            &self.unit.charts,
            &analysis,
            &self.unit.spec,
            repository,
        );
        Ok(true)
    }

    /// Estimates how long the next update takes for the edits that it has not seen.
    pub fn expected_update_time(&self) -> Duration {
        if self.needs_evaluation { self.update_time } else { Duration::ZERO }
    }

    /// Checks the code that is switched off, if there is a new analysis. That takes several
    /// evaluations, so an editor waits for a pause in typing.
    pub fn update_switched_off(&mut self, repository: &Repository) {
        if std::mem::take(&mut self.is_switched_off_stale)
            && let Some(analysis) = self.unit.analysis()
        {
            self.switched_off = SwitchedOff::check(analysis, &self.unit.spec, repository);
            self.send_requests();
        }
    }

    /// Whether a backend may hold a state with Kubernetes objects for this unit.
    pub fn may_have_remote_objects(&self) -> bool {
        let has_backend =
            self.unit.evaluation().backend.is_some() || self.spec().terragrunt.is_some();
        has_backend && self.state.has_used_kubernetes()
    }

    /// Starts to download the missing charts. The error says why none can be.
    pub fn fetch_charts(&mut self, repository: &Repository) -> Result<PendingFetch, &'static str> {
        self.chart_tasks.fetch(&self.unit.charts, &self.unit.spec, repository)
    }

    /// Lists the releases whose chart is not at hand and cannot be downloaded, each with why.
    pub fn unfetchable_charts(&self) -> Vec<(Address, String)> {
        self.unit.charts.unfetchable(self.unit.evaluation())
    }

    pub fn has_missing_charts(&self) -> bool {
        self.unit.charts.missing().next().is_some()
    }

    /// Reads the state again, and tries again whatever `helm` has failed to do.
    pub fn refresh(&mut self) {
        self.state.reload();
        self.spec().dependency_outputs().for_each(DependencyOutputs::mark_outdated);
        self.chart_tasks.retry();
    }

    /// Also asks a cluster for what a completion would like to know.
    pub fn request_for_completion(&mut self, connection: Connection, requests: ClusterRequests) {
        let is_new = self.completion_requests.insert(connection, requests);
        if is_new {
            self.send_requests();
        }
    }

    /// Also asks for another object, of the cluster that one of the unit's own is in.
    pub fn request_beside(&mut self, own: &ObjectId, other: ObjectRef) {
        let connection = self.analysis().and_then(|analysis| {
            let own = analysis.objects.iter().find(|object| object.id() == *own)?;
            match analysis.input.bindings.get(&own.instance().provider)? {
                ClusterBinding::Bound { connection, .. } => Some(connection.clone()),
                ClusterBinding::Unbound { .. } | ClusterBinding::Offline => None,
            }
        });
        if let Some(connection) = connection {
            let requests =
                ClusterRequests { objects: [other].into(), ..ClusterRequests::default() };
            self.request_for_completion(connection, requests);
        }
    }

    /// Shows Terraform's diagnostics beside kubetf's own findings, at the user's severities.
    pub fn set_job_findings(&mut self, findings: Vec<Finding>) {
        let Some(analysis) = self.unit.analysis() else { return };
        self.job_findings = findings
            .into_iter()
            .filter_map(|finding| analysis.input.options.graded(finding))
            .map(|finding| ByAddress::from_iter([finding]))
            .collect();
    }

    /// Lists the findings to show, each with its location.
    pub fn findings(&self) -> impl Iterator<Item = (&Finding, Location)> {
        self.finding_batches().flatten().map(|finding| (finding, self.locate(finding)))
    }

    /// Lists the findings to show. Each batch is of one file, and keeps its address for as long as
    /// its findings and their locations stay the same.
    pub fn finding_batches(&self) -> impl Iterator<Item = &ByAddress<[Finding]>> {
        let own = self.analysis().into_iter().flat_map(|analysis| analysis.findings.batches());
        own.chain(&self.switched_off.findings)
            .chain(&self.job_findings)
            .filter(|batch| !self.unit.spec.excludes(&self.locate(&batch[0]).file.path))
    }

    /// A finding with no location of its own goes at the start of the root module's first file.
    pub fn locate(&self, finding: &Finding) -> Location {
        let evaluation = self.evaluation();
        let own = evaluation.and_then(|evaluation| evaluation.sources.locate(finding.span));
        if let Some(location) =
            own.or_else(|| self.switched_off.locations.get(&finding.span).cloned())
        {
            return location;
        }
        let file = match evaluation.and_then(|evaluation| evaluation.first_file()) {
            Some(first) => first.clone(),
            None => Arc::new(SourceFile { path: self.folder().into(), text: "".into() }),
        };
        Location { file, range: 0..0 }
    }

    pub fn is_switched_off(&self, finding: &Finding) -> bool {
        self.switched_off.locations.contains_key(&finding.span)
    }

    /// Locates a finding's related notes, those in other units included.
    pub fn related<'a>(&self, finding: &'a Finding) -> Vec<(Location, &'a str)> {
        let own = finding.related.iter().filter_map(|(span, note)| {
            Some((self.evaluation()?.sources.locate(*span)?, note.as_str()))
        });
        let elsewhere = finding.related_elsewhere.iter();
        own.chain(elsewhere.map(|(location, note)| (location.clone(), note.as_str()))).collect()
    }

    /// Lists the environments of `kubetf.toml`, or else the variable files that could serve as one.
    pub fn environments(&self) -> Vec<String> {
        let configured = self.spec().configured_environments();
        if !configured.is_empty() {
            return configured;
        }
        let mut files = self.selectable_variable_files();
        files.extend(self.spec().environment.clone());
        files.sort();
        files
    }

    /// Returns what decides the unit's clusters, once it has been analysed.
    pub fn binding_request<'a>(&'a self, repository: &'a Repository) -> Option<BindingRequest<'a>> {
        Some(self.binding_request_for(self.evaluation()?, repository))
    }

    /// Returns whether it has evaluated.
    fn evaluate_if_needed(
        &mut self,
        cancellation: &Cancellation,
        repository: &Repository,
    ) -> Result<bool, Cancelled> {
        if self.spec().dependency_outputs().any(DependencyOutputs::is_stale) {
            self.rebuild_spec(repository);
        }
        let is_edited = self.needs_evaluation;
        if is_edited {
            self.evaluate(cancellation, repository)?;
        }
        let is_state_new = self.state.update(self.unit.evaluation(), &self.unit.spec, repository);
        if is_state_new {
            self.unit.values = ResourceValues::new(self.state.current().ok());
            if let Some(state) = self.state.known() {
                repository.outputs.on_state_read(self.folder(), state);
            }
            self.evaluate(cancellation, repository)?;
        }
        for outputs in self.awaited_outputs() {
            outputs.start(repository);
        }
        Ok(is_edited || is_state_new)
    }

    /// Lists the dependencies' outputs that are still to be read. Only a unit that uses Kubernetes
    /// is worth a run of Terraform.
    fn awaited_outputs(&self) -> impl Iterator<Item = &DependencyOutputs> {
        let is_worth_it = self.state.has_used_kubernetes();
        self.spec().dependency_outputs().filter(move |outputs| is_worth_it && outputs.is_loading())
    }

    fn evaluate(
        &mut self,
        cancellation: &Cancellation,
        repository: &Repository,
    ) -> Result<(), Cancelled> {
        let start = Instant::now();
        self.needs_evaluation = true;
        self.on_copy(cancellation, |unit| unit.evaluate(&repository.files))?;
        self.needs_evaluation = false;
        let paths = self.unit.dependencies().len();
        tracing::debug!(took = ?start.elapsed(), paths, "evaluated");
        Ok(())
    }

    /// Work that is cancelled leaves the unit as it was.
    fn on_copy<T>(
        &mut self,
        cancellation: &Cancellation,
        work: impl FnOnce(&mut Unit) -> T,
    ) -> Result<T, Cancelled> {
        let start = Instant::now();
        let mut copy = self.unit.clone();
        let result = cancellation.run(|| work(&mut copy))?;
        let old = std::mem::replace(&mut self.unit, copy);
        if start.elapsed() > MIN_WORK_FOR_BACKGROUND_DROP {
            threads::drop_in_background(old);
        }
        Ok(result)
    }

    fn analysis_input(&self, repository: &Repository) -> AnalysisInput {
        let evaluation = self.unit.evaluation();
        let request = self.binding_request_for(evaluation, repository);
        AnalysisInput {
            evaluation: evaluation.clone(),
            state: match &self.base {
                Some(base) => Ok(base.state().clone()),
                None => self.state.current().map_err(|why| why.to_string()),
            },
            base: self.base.clone(),
            bindings: self.connections.bind(self.id(), &request),
            saved_api_resources: self.spec().saved_api_resources.clone(),
            schema_library: self.unit.schema_library.clone(),
            charts: self.charts.clone(),
            neighbours: self.neighbourhood.answers.clone(),
            options: Arc::new(self.options(repository)),
        }
    }

    fn binding_request_for<'a>(
        &'a self,
        evaluation: &'a Evaluation,
        repository: &'a Repository,
    ) -> BindingRequest<'a> {
        let state = self.base.as_ref().map(|base| &**base.state()).or(self.state.known());
        BindingRequest::new(self.spec(), evaluation, state, &repository.settings)
    }

    fn options(&self, repository: &Repository) -> Options {
        let spec = self.spec();
        let is_editor = repository.is_editor();
        let mut options = self.unit.provider_options();
        options.helm.has_all_hooks = repository.settings.is_review;
        Options {
            dry_run: repository.settings.dry_run && (spec.is_trusted() || !is_editor),
            is_editor,
            is_applying: self.apply != ApplyStage::None,
            kubernetes_minor: repository.settings.kubernetes_minor,
            severities: match &spec.config {
                Some(config) => config.severities.clone(),
                None => BTreeMap::new(),
            },
            ..options
        }
    }

    fn send_requests(&self) {
        let Some(analysis) = self.analysis() else { return };
        let mut requests = analysis.requests.clone();
        self.completion_requests.add_to(&mut requests);
        self.add_identity_requests(&mut requests);
        if let Some(schemas) = self.switched_off.requests() {
            for binding in analysis.input.bindings.values() {
                if let ClusterBinding::Bound { connection, .. } = binding {
                    requests.entry(connection.clone()).or_default().push(schemas.clone());
                }
            }
        }
        self.connections.set_requests(self.id(), &requests);
    }

    fn selectable_variable_files(&self) -> Vec<String> {
        let Some(evaluation) = self.evaluation() else { return Vec::new() };
        if self.spec().unknowns.environments.is_some() {
            return Vec::new();
        }
        evaluation.unloaded_var_files.iter().map(|file| relative(self.folder(), file)).collect()
    }
}

impl Drop for LiveUnit {
    fn drop(&mut self) {
        self.connections.release(self.id());
    }
}

/// Whether analysing `new` would give what analysing `old` gave.
fn is_same_input(old: &AnalysisInput, new: &AnalysisInput) -> bool {
    // The base never changes. The saved schemas and the other options follow from the spec, and a
    // new spec brings a new evaluation.
    let AnalysisInput {
        evaluation,
        state,
        bindings,
        charts,
        neighbours,
        schema_library,
        base: _,
        saved_api_resources: _,
        options,
    } = old;
    Arc::ptr_eq(evaluation, &new.evaluation)
        && Arc::ptr_eq(charts, &new.charts)
        && Arc::ptr_eq(neighbours, &new.neighbours)
        && state.as_ref().map(Arc::as_ptr) == new.state.as_ref().map(Arc::as_ptr)
        && *schema_library == new.schema_library
        && *bindings == new.bindings
        && options.is_applying == new.options.is_applying
}
