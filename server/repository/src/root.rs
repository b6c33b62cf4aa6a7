//! One root module's way from files to findings. Both front ends use it, so they agree.

mod completion_requests;
mod spec;
mod state;
mod summary;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use kubetf_analysis::fixes::TextEdit;
use kubetf_analysis::input::Options;
use kubetf_analysis::unit::Existence;
use kubetf_analysis::{
    Analyser, Analysis, AnalysisInput, ClusterBinding, Connection, Finding, Skip,
};
use kubetf_hcl::files::relative;
use kubetf_hcl::{
    Batches, ByAddress, Evaluation, Evaluator, Location, ProviderAddress, SourceFile,
};
use kubetf_kubernetes::ClusterRequests;
use kubetf_kubernetes::snapshot::ConnectionStatus;
use kubetf_provider::ResourceValues;
use tokio::runtime::Handle;

use self::completion_requests::CompletionRequests;
pub use self::spec::{UnitSpec, names_the_workspace};
use self::state::StateLoader;
pub use self::state::backend_of;
use crate::binding::{BindingRequest, Connections};
use crate::discovery::RootModule;
use crate::edits;
use crate::files::{FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::units::{Analysed, Fixer, LazyUnit};

/// Each round asks the cluster for what the one before revealed: kinds, then objects, then dry
/// runs.
pub const MAX_SETTLE_ROUNDS: usize = 8;

pub struct LiveUnit {
    pub folder: RootModule,
    /// The folder that bounds it while it is not trusted.
    top: PathBuf,
    pub setup: UnitSpec,
    pub state: StateLoader,
    connections: Connections,
    evaluator: Evaluator,
    references: ResourceValues,
    evaluation: Option<Arc<Evaluation>>,
    /// The real paths that the evaluation depends on.
    seen: PathSet,
    analyser: Analyser,
    analysis: Option<Arc<Analysis>>,
    /// Terraform's own, from the last job.
    reported: Vec<ByAddress<[Finding]>>,
    browsing: CompletionRequests,
}

impl LiveUnit {
    /// Evaluates nothing yet.
    pub fn new(folder: RootModule, top: &Path, workspace: &Repository) -> LiveUnit {
        LiveUnit {
            setup: UnitSpec::resolve(&folder, top, workspace),
            folder,
            top: top.into(),
            state: StateLoader::default(),
            connections: workspace.connections.clone(),
            evaluator: Evaluator::default(),
            references: ResourceValues::new(None),
            evaluation: None,
            seen: PathSet::default(),
            analyser: Analyser::default(),
            analysis: None,
            reported: Vec::new(),
            browsing: CompletionRequests::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn analysis(&self) -> Option<&Arc<Analysis>> {
        self.analysis.as_ref()
    }

    /// Whether the configuration takes in a real path.
    pub fn reads(&self, real: &Path) -> bool {
        self.seen.contains(real)
    }

    /// Whether anything of this root depends on a real path.
    pub fn uses(&self, real: &Path) -> bool {
        self.seen.contains(real) || self.setup.seen.contains(real) || self.state.seen.contains(real)
    }

    pub fn note_changes(&mut self, changed: &PathSet, workspace: &Repository) {
        if !changed.is_disjoint(&self.setup.seen) {
            self.configure(workspace);
        } else if !changed.is_disjoint(&self.seen) {
            self.evaluation = None;
        }
        self.state.note_changes(changed);
    }

    /// For when the settings have changed.
    pub fn configure(&mut self, workspace: &Repository) {
        self.setup = UnitSpec::resolve(&self.folder, &self.top, workspace);
        self.evaluation = None;
        self.state.relocate();
    }

    /// Drops what a panic may have left half made.
    pub fn start_afresh(&mut self) {
        (self.evaluator, self.evaluation, self.analyser, self.analysis) = Default::default();
    }

    /// Analyses with what is known now, and waits for nothing. Gives whether there is a new
    /// analysis.
    pub fn update(&mut self, workspace: &Repository) -> bool {
        let _span = tracing::info_span!("root", path = %self.path().display()).entered();
        let start = Instant::now();
        let mut evaluation = self.evaluate(workspace);
        if self.state.update(&evaluation, &self.setup, workspace) {
            (self.references, self.evaluation) =
                (ResourceValues::new(self.state.current().ok()), None);
            evaluation = self.evaluate(workspace);
        }
        let bindings = self.connections.bind(&self.request(&evaluation, workspace));
        let options = Arc::new(self.options(&evaluation, workspace));
        let saved_kinds = self.setup.kinds.clone();
        let world = AnalysisInput {
            evaluation,
            state: self.state.current(),
            bindings,
            saved_api_resources: saved_kinds,
            options,
        };
        if self.analysis.as_ref().is_some_and(|last| is_same(&last.input, &world)) {
            return false;
        }
        let analysis =
            self.analyser.analyse_and_refresh(world, &mut self.references, |references| {
                let view = FileView::new(&workspace.files, &self.setup.access);
                let evaluation = self.evaluator.evaluate(
                    &self.folder.path,
                    &self.setup.inputs,
                    &view,
                    references,
                );
                self.seen = view.into_seen();
                self.evaluation.insert(Arc::new(evaluation)).clone()
            });
        let analysis = Arc::new(analysis);
        self.analysis = Some(analysis.clone());
        summary::log(self, &analysis, start.elapsed());
        self.ask_clusters();
        true
    }

    /// Adds what a completion would like to know of a cluster.
    pub fn browse(&mut self, connection: Connection, wants: ClusterRequests) {
        if self.browsing.note(connection, wants) {
            self.ask_clusters();
        }
    }

    fn ask_clusters(&self) {
        let Some(analysis) = &self.analysis else { return };
        self.connections.want(self.path(), &self.browsing.added_to(analysis.requests.clone()));
    }

    /// Analyses until the state and the clusters have nothing to add. They are read at the same
    /// time.
    pub fn settle(&mut self, workspace: &Repository, runtime: &Handle) {
        self.update(workspace);
        for _ in 0..MAX_SETTLE_ROUNDS {
            runtime.block_on(self.connections.settled(self.path()));
            self.state.wait();
            let Some(before) = self.analysis.clone() else { return };
            self.update(workspace);
            let is_final = |now: &Arc<Analysis>| {
                now.requests == before.requests && !now.input.bindings.values().any(is_connecting)
            };
            if !self.state.is_loading() && self.analysis.as_ref().is_some_and(is_final) {
                return;
            }
        }
    }

    pub fn set_job_findings(&mut self, findings: impl FnOnce(&Evaluation) -> Vec<Finding>) {
        let Some(AnalysisInput { evaluation, options, .. }) =
            self.analysis.as_ref().map(|it| &it.input)
        else {
            return;
        };
        let graded = findings(evaluation).into_iter().filter_map(|finding| options.graded(finding));
        self.reported = graded.map(|finding| ByAddress::from_iter([finding])).collect();
    }

    /// The findings to show, each with its place.
    pub fn findings(&self) -> impl Iterator<Item = (&Finding, Location)> {
        self.findings_by_file().flatten().map(|finding| (finding, self.locate(finding)))
    }

    /// Each list is of one file, and is the same for as long as its findings and their places are.
    pub fn findings_by_file(&self) -> impl Iterator<Item = &ByAddress<[Finding]>> {
        let lists = self
            .analysis
            .iter()
            .flat_map(|analysis| analysis.findings.batches())
            .chain(&self.reported);
        lists.filter(|findings| !self.setup.excludes(&self.locate(&findings[0]).file.path))
    }

    /// A finding with no place of its own goes at the start of the root's first file.
    pub fn locate(&self, finding: &Finding) -> Location {
        let evaluation = self.analysis.as_ref().map(|analysis| &analysis.input.evaluation);
        evaluation.and_then(|evaluation| evaluation.sources.locate(finding.span)).unwrap_or_else(
            || {
                let first = evaluation.and_then(|evaluation| {
                    Some(evaluation.modules.first()?.files.first()?.source.clone())
                });
                let file = first.unwrap_or_else(|| {
                    Arc::new(SourceFile { path: self.path().into(), text: "".into() })
                });
                Location { file, range: 0..0 }
            },
        )
    }

    pub fn skipped(&self) -> Batches<Skip> {
        let Some(analysis) = self.analysis.as_ref() else { return Batches::default() };
        let mut reasons = self.setup.warnings.clone();
        let offered = self.variable_files_on_offer();
        if !offered.is_empty()
            && !self.setup.inputs.var_files_chosen
            && !analysis.objects.is_empty()
        {
            let (files, flag) = (
                offered.join(", "),
                if self.setup.environments().is_empty() { "--var-file" } else { "--env" },
            );
            reasons.push(format!(
                "the variables set in {files} are unknown until one is chosen, with {flag} or in the editor"
            ));
        }
        let own = reasons.into_iter().map(Skip::of_checks).collect();
        [&own].into_iter().chain(analysis.skipped.batches()).collect()
    }

    /// The environments of `kubetf.toml`, or else the variable files that could stand for one.
    pub fn environments(&self) -> Vec<String> {
        let mut names = self.setup.environments();
        if names.is_empty() {
            names.extend(
                self.variable_files_on_offer().into_iter().chain(self.setup.environment.clone()),
            );
            names.sort();
        }
        names
    }

    /// It as it is now, for working out fixes.
    pub fn unit(&self) -> Option<Arc<LazyUnit>> {
        let analysis = self.analysis.clone()?;
        Some(Arc::new(LazyUnit {
            root: self.folder.path.clone(),
            top: self.top.clone(),
            is_terragrunt_source: self.folder.is_terragrunt_source,
            name: self.setup.environment.clone(),
            existence: Existence::Known,
            access: self.setup.access.clone(),
            saved_kinds: self.setup.kinds.clone(),
            state: analysis.input.state.clone(),
            state_file: None,
            seen: self.seen.clone(),
            references: self.references.clone(),
            evaluator: self.evaluator.clone(),
            evaluation: analysis.input.evaluation.clone(),
            earlier_analyser: Analyser::default(),
            analysed: OnceLock::from(Analysed {
                analysis,
                analyser: self.analyser.clone(),
                references: self.references.clone(),
            }),
        }))
    }

    /// Gives each finding's best safe fix, if that may be written without asking.
    pub fn safe_fixer<'a>(
        &'a self,
        workspace: &'a Repository,
    ) -> impl FnMut(&'a Finding) -> Option<Vec<TextEdit>> {
        let fixer = LazyCell::new(|| Some(Fixer::new(self.unit()?, workspace)));
        let may_write =
            |path: &Path| self.setup.access.allows(&real_path(path)) && !self.setup.excludes(path);
        let mut last = None::<(&Finding, Option<Vec<TextEdit>>)>;
        move |finding| {
            if let Some((_, edits)) =
                last.as_ref().filter(|(earlier, _)| edits::are_fixed_alike(earlier, finding))
            {
                return edits.clone();
            }
            let edits = fixer
                .as_ref()?
                .safe_fix(finding)
                .filter(|edits| edits.iter().all(|it| may_write(&it.path)));
            last = Some((finding, edits.clone()));
            edits
        }
    }

    pub fn binding_request<'a>(&'a self, workspace: &'a Repository) -> Option<BindingRequest<'a>> {
        Some(self.request(&self.analysis.as_ref()?.input.evaluation, workspace))
    }

    fn evaluate(&mut self, workspace: &Repository) -> Arc<Evaluation> {
        if let Some(evaluation) = &self.evaluation {
            return evaluation.clone();
        }
        let start = Instant::now();
        let view = FileView::new(&workspace.files, &self.setup.access);
        let evaluation =
            self.evaluator.evaluate(&self.folder.path, &self.setup.inputs, &view, &self.references);
        self.seen = view.into_seen();
        tracing::debug!(took = ?start.elapsed(), paths = self.seen.len(), "evaluated");
        self.evaluation.insert(Arc::new(evaluation)).clone()
    }

    /// The evaluation as it would be with other text in one file.
    pub fn evaluate_with(
        &self,
        path: &Path,
        text: &str,
        workspace: &Repository,
    ) -> Arc<Evaluation> {
        let texts = BTreeMap::from([(real_path(path), text.into())]);
        let view = FileView::new(&workspace.files, &self.setup.access).with_edits(&texts);
        Arc::new(self.evaluator.clone().evaluate(
            self.path(),
            &self.setup.inputs,
            &view,
            &self.references,
        ))
    }

    fn request<'a>(
        &'a self,
        evaluation: &'a Evaluation,
        workspace: &'a Repository,
    ) -> BindingRequest<'a> {
        let (settings, setup) = (&workspace.settings, &self.setup);
        BindingRequest {
            evaluation,
            state: self.state.known(),
            context: settings.context.as_deref(),
            environment_context: setup.environment_context.as_deref(),
            saved_context: setup.saved_context.as_deref(),
            kubeconfig: settings.kubeconfig.as_deref(),
            // With a mistake in what chooses the cluster, any cluster would be a guess.
            offline: settings.offline || !setup.errors.is_empty(),
            trusted: setup.is_trusted(),
            driver: setup.driver.map(|driver| driver.name()),
        }
    }

    fn options(&self, evaluation: &Evaluation, workspace: &Repository) -> Options {
        let settings = &workspace.settings;
        let is_editor = workspace.mode == kubetf_cluster::FetchMode::Watch;
        Options {
            dry_run: settings.dry_run && (self.setup.is_trusted() || !is_editor),
            is_editor,
            kubernetes_minor: settings.kubernetes_minor,
            severities: self
                .setup
                .config
                .as_ref()
                .map(|config| config.severities.clone())
                .unwrap_or_default(),
            provider_version: provider_release(evaluation),
        }
    }

    fn variable_files_on_offer(&self) -> Vec<String> {
        let files =
            self.analysis.iter().flat_map(|analysis| &analysis.input.evaluation.unloaded_var_files);
        files
            .filter(|_| self.setup.driver.is_none())
            .map(|file| relative(self.path(), file))
            .collect()
    }
}

impl Drop for LiveUnit {
    fn drop(&mut self) {
        self.connections.release(&self.folder.path);
    }
}

/// The state, once read, may have given the same server other credentials.
fn is_connecting(binding: &ClusterBinding) -> bool {
    matches!(binding, ClusterBinding::Bound { snapshot, .. } if snapshot.connection == ConnectionStatus::Connecting)
}

/// The major and minor number of the Kubernetes provider's version in the lock file.
pub fn provider_release(evaluation: &Evaluation) -> Option<(u32, u32)> {
    let version = evaluation.provider_versions.get("hashicorp/kubernetes")?;
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

/// Options come from the setup, and a new setup means a new evaluation.
fn is_same(a: &AnalysisInput, b: &AnalysisInput) -> bool {
    Arc::ptr_eq(&a.evaluation, &b.evaluation)
        && a.state.as_ref().map(Arc::as_ptr) == b.state.as_ref().map(Arc::as_ptr)
        && same_bindings(&a.bindings, &b.bindings)
}

fn same_bindings(
    a: &BTreeMap<ProviderAddress, ClusterBinding>,
    b: &BTreeMap<ProviderAddress, ClusterBinding>,
) -> bool {
    let same = |pair: (&ClusterBinding, &ClusterBinding)| match pair {
        (
            ClusterBinding::Bound { name, snapshot, alternatives, .. },
            ClusterBinding::Bound { name: other, snapshot: seen, alternatives: offered, .. },
        ) => name == other && Arc::ptr_eq(snapshot, seen) && alternatives == offered,
        (
            ClusterBinding::Unbound { reason, fixes: remedies },
            ClusterBinding::Unbound { reason: other, fixes: offered },
        ) => reason == other && remedies == offered,
        pair => matches!(pair, (ClusterBinding::Offline, ClusterBinding::Offline)),
    };
    a.keys().eq(b.keys()) && a.values().zip(b.values()).all(same)
}
