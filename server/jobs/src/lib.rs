//! Init, plan, apply and state repair: when each may run, and what is remembered of it. Knows no
//! editor protocol.
//!
//! A plan is applied once, to the cluster and workspace and from the sources that it was made for,
//! or not at all. Errors are sentences for the user. Calls that take a [`Situation`] read the disk,
//! and may wait for a cluster.

mod cli_args;
mod clusters;
mod configuration;
mod confirmation;
mod findings;
mod guard;
mod preconditions;
mod preface;
mod repair;
mod sources;
mod specs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, bail};
use kubetf_analysis::{Analysis, Finding};
use kubetf_hcl::{Address, Evaluation, Inputs};
use kubetf_provider::State;
use kubetf_terraform::job::{Job, JobKind, JobOutcome, JobSpec, JobStatus, JobTask};
use kubetf_terraform::{Diagnostic, PlanAction, PlanSummary, Terraform};
use tokio::runtime::Handle;

use self::clusters::Depth;
pub use self::confirmation::{Confirmation, tags};
use self::preconditions::Preconditions;
use self::preface::Preface;
pub use self::repair::Repair;
pub use self::specs::PlanScope;
use kubetf_repository::binding::DestinationFinder;
use kubetf_repository::files::PathSet;
use kubetf_repository::folders;

/// One editor's jobs. Another editor's meet them only at Terraform's state lock.
#[derive(Default)]
pub struct Jobs {
    roots: Mutex<BTreeMap<PathBuf, RootJobs>>,
}

/// A root module as the analysis sees it now.
pub struct JobContext {
    pub analysis: Arc<Analysis>,
    pub inputs: Inputs,
    /// With the analysis's workspace, or why the program or the environment is not known.
    pub terraform: Result<Terraform, String>,
    pub trusted: bool,
    /// Such as Terragrunt.
    pub driver: Option<String>,
    /// The buffers that differ from the disk.
    pub unsaved: PathSet,
    /// Its `kubetf.toml`.
    pub config: Option<PathBuf>,
    pub locator: DestinationFinder,
    pub runtime: Handle,
    /// False if the analysis was waited for, and its clusters did not answer in time.
    pub is_settled: bool,
}

/// What the user can do next in a root.
#[derive(Debug, PartialEq, Eq)]
pub enum NextAction {
    Cancel(JobKind),
    Init,
    Plan,
    Apply { id: String, title: String },
}

#[derive(Default)]
struct RootJobs {
    running: Option<Arc<Job>>,
    /// Those of the running plan or apply, until [`Jobs::finish`] takes them.
    guarded: Option<Arc<Preconditions>>,
    plan: Option<Plan>,
    /// The id of the last plan that was voided, and why.
    void: Option<(String, String)>,
    needs_init: bool,
    /// Of the last job, until there is an evaluation to place them in.
    diagnostics: Vec<Diagnostic>,
    findings: Vec<Finding>,
}

struct Plan {
    job: Arc<Job>,
    terms: Arc<Preconditions>,
    preface: Preface,
    /// `None` until it has been made.
    summary: Option<PlanSummary>,
    document: Option<PathBuf>,
}

impl Jobs {
    pub fn init(&self, situation: &JobContext) -> Result<Arc<Job>> {
        let redactor = specs::redactor(situation, situation.evaluation());
        let order = JobSpec {
            terraform: preconditions::program(situation)?,
            task: JobTask::Init,
            redactor,
            context: None,
        };
        self.roots().entry(situation.root().into()).or_default().start(JobKind::Init, &order)
    }

    pub fn plan(&self, situation: &JobContext, scope: &PlanScope) -> Result<Arc<Job>> {
        let terms = Arc::new(Preconditions::of(situation)?);
        let preface = Preface::of(situation, &terms, scope);
        let order = specs::of(&terms, specs::plan(situation, &preface, scope));
        let mut roots = self.roots();
        let root = roots.entry(situation.root().into()).or_default();
        let job = root.start(JobKind::Plan, &order)?;
        root.guarded = Some(terms.clone());
        root.plan = Some(Plan { job: job.clone(), terms, preface, summary: None, document: None });
        Ok(job)
    }

    pub fn root_of_plan(&self, id: &str) -> Result<PathBuf> {
        let roots = self.roots();
        let (path, root) =
            roots.iter().find(|(_, root)| root.has_made(id)).ok_or_else(|| no_such_plan(id))?;
        root.ready(id).map(|_| path.clone())
    }

    /// What to ask before applying the plan, if it still may be applied. It waits for no cluster.
    pub fn review(&self, situation: &JobContext, id: &str) -> Result<Confirmation> {
        self.check_terms(situation, id, Depth::Files)?;
        let confirm = |root: &mut RootJobs| {
            let (plan, summary) = root.ready(id)?;
            Ok(Confirmation::of_plan(
                &plan.title(summary),
                summary,
                &plan.preface,
                plan.document.clone(),
            ))
        };
        self.with_root(situation.root(), confirm).ok_or_else(|| no_such_plan(id))?
    }

    pub fn apply(&self, situation: &JobContext, id: &str) -> Result<Arc<Job>> {
        let terms = self.check_terms(situation, id, Depth::Network)?;
        // The kubeconfig may have changed while the clusters were asked.
        self.check_terms(situation, id, Depth::Files)?;
        let mut roots = self.roots();
        let root = roots.entry(situation.root().into()).or_default();
        let (plan, summary) = root.ready(id)?;
        let task = JobTask::Apply { changes: summary.totals().iter().sum() };
        let job = create(JobKind::Apply, situation.root())?;
        let taken = job.take_saved_plan(&plan.job).inspect_err(|_| job.mark_reported());
        taken.with_context(|| format!("plan {id} is no longer on disk"))?;
        let job = root.launch(job, &specs::of(&terms, task))?;
        root.guarded = Some(terms);
        Ok(job)
    }

    /// Deletes the plan if its terms no longer hold.
    fn check_terms(
        &self,
        situation: &JobContext,
        id: &str,
        depth: Depth,
    ) -> Result<Arc<Preconditions>> {
        let look = |root: &mut RootJobs| root.ready(id).map(|(plan, _)| plan.terms.clone());
        let terms = self.with_root(situation.root(), look).ok_or_else(|| no_such_plan(id))??;
        if let Some(change) = terms.first_change(situation, depth)? {
            self.with_root(situation.root(), |root| root.void_plan(&terms, &change));
            return Err(void_plan(id, &change));
        }
        Ok(terms)
    }

    pub fn repair(&self, situation: &JobContext, repair: &Repair) -> Result<Arc<Job>> {
        let order = repair.order(situation, &private_folder("backups")?)?;
        self.roots().entry(situation.root().into()).or_default().start(JobKind::Repair, &order)
    }

    pub fn running(&self) -> Vec<Arc<Job>> {
        self.roots().values().filter_map(|root| root.running.clone()).collect()
    }

    /// Takes over the applies and repairs that an earlier server left in these roots.
    pub fn adopt(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Arc<Job>> {
        let Ok(folder) = private_folder("jobs") else { return Vec::new() };
        let adopted: Vec<_> = Job::adopt(&folder, is_wanted).into_iter().map(Arc::new).collect();
        for job in adopted.iter().filter(|job| job.is_running()) {
            self.roots()
                .entry(job.root().into())
                .or_default()
                .running
                .get_or_insert_with(|| job.clone());
        }
        adopted
    }

    /// Blocks until the job ends.
    pub fn finish(&self, job: &Arc<Job>, progress: impl FnMut(&str)) -> JobOutcome {
        let guarded = self.with_root(job.root(), |root| root.guarded.take()).flatten();
        let mut outcome = match guarded {
            Some(terms) => terms.clusters.guard.wait(job, progress),
            None => job.wait(progress),
        };
        if let Some(why) = self.void_if_edited(job.root()).filter(|_| outcome.plan.is_some()) {
            outcome = JobOutcome {
                message: format!("{why} meanwhile. Plan again"),
                ..JobOutcome::default()
            };
        }
        let mut roots = self.roots();
        let root = roots.entry(job.root().into()).or_default();
        root.running.take_if(|running| Arc::ptr_eq(running, job));
        if let Some(plan) = root.plan.take_if(|plan| Arc::ptr_eq(&plan.job, job)) {
            let summary = outcome.plan.clone().filter(|summary| !summary.is_empty());
            root.plan = summary.map(|summary| Plan {
                summary: Some(summary),
                document: outcome.document.clone(),
                ..plan
            });
        }
        root.needs_init = outcome.ending == JobStatus::NeedsInit
            || (job.kind() == JobKind::Init && outcome.ending != JobStatus::Succeeded);
        root.diagnostics = if root.needs_init { Vec::new() } else { outcome.diagnostics.clone() };
        root.findings.clear();
        outcome
    }

    /// Deletes the root's plan if one of its sources has changed on disk, and says which.
    /// A plan that is still being made is left to [`Self::finish`].
    pub fn void_if_edited(&self, root: &Path) -> Option<String> {
        let terms = self.with_root(root, |root| {
            root.plan.as_ref().filter(|plan| !plan.job.is_running()).map(|plan| plan.terms.clone())
        })??;
        let file = terms.edited_source()?;
        let why = format!("{file} has changed");
        self.with_root(root, |root| root.void_plan(&terms, &why));
        Some(why)
    }

    pub fn roots_with_plans(&self) -> Vec<PathBuf> {
        self.roots()
            .iter()
            .filter(|(_, root)| root.ready_plan().is_some())
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// For when the editor quits: plans are of no use to anyone else. Applies and repairs go on.
    pub fn abandon(&self) {
        for plan in self.roots().values_mut().filter_map(|root| root.plan.take()) {
            plan.job.cancel();
            plan.job.discard_saved_plan();
        }
    }

    /// Apply is never first, since some editors preselect the first action.
    pub fn offers(&self, root: &Path) -> Vec<NextAction> {
        let offers = self.with_root(root, |root| match &root.running {
            Some(job) => vec![NextAction::Cancel(job.kind())],
            None => {
                let apply = root.ready_plan().map(|(plan, summary)| NextAction::Apply {
                    id: plan.job.id(),
                    title: plan.title(summary),
                });
                root.needs_init
                    .then_some(NextAction::Init)
                    .into_iter()
                    .chain([NextAction::Plan])
                    .chain(apply)
                    .collect()
            }
        });
        offers.unwrap_or_else(|| vec![NextAction::Plan])
    }

    /// What the root's current plan does to each instance that it touches.
    pub fn planned(&self, root: &Path) -> BTreeMap<Address, PlanAction> {
        let summary = self
            .with_root(root, |root| root.ready_plan().map(|(_, summary)| summary.clone()))
            .flatten();
        let actions = summary.unwrap_or_default().actions.into_iter().rev();
        actions.filter_map(|(address, action)| Some((address.parse().ok()?, action))).collect()
    }

    /// Terraform's diagnostics from the root's last job. Each lasts until its block is edited.
    pub fn findings(&self, evaluation: &Evaluation) -> Vec<Finding> {
        let current = self.with_root(&evaluation.root, |root| {
            root.findings
                .extend(findings::place(&std::mem::take(&mut root.diagnostics), evaluation));
            root.findings.retain(|finding| evaluation.sources.locate(finding.span).is_some());
            root.findings.clone()
        });
        current.unwrap_or_default()
    }

    fn with_root<T>(&self, root: &Path, act: impl FnOnce(&mut RootJobs) -> T) -> Option<T> {
        self.roots().get_mut(root).map(act)
    }

    fn roots(&self) -> MutexGuard<'_, BTreeMap<PathBuf, RootJobs>> {
        self.roots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl JobContext {
    pub fn root(&self) -> &Path {
        &self.evaluation().root
    }

    fn evaluation(&self) -> &Evaluation {
        &self.analysis.input.evaluation
    }

    fn state(&self) -> Option<&State> {
        self.analysis.input.state.as_deref().ok()
    }
}

impl RootJobs {
    fn start(&mut self, kind: JobKind, order: &JobSpec) -> Result<Arc<Job>> {
        if let Some(job) = &self.running {
            bail!(
                "a job is running in this root already ({}): wait for it, or cancel it",
                job.kind().name()
            );
        }
        self.launch(create(kind, &order.terraform.root)?, order)
    }

    /// Any job voids the plan before it, so a root with a plan to apply has none running.
    fn launch(&mut self, job: Job, order: &JobSpec) -> Result<Arc<Job>> {
        self.plan.take().inspect(|plan| plan.job.discard_saved_plan());
        let mut supervisor = Command::new(std::env::current_exe()?);
        supervisor.arg("job");
        if let Err(error) = job.start(supervisor, order) {
            job.mark_reported();
            bail!("cannot start the job ({error}). If kubetf was upgraded, restart it");
        }
        Ok(self.running.insert(Arc::new(job)).clone())
    }

    fn void_plan(&mut self, terms: &Arc<Preconditions>, why: &str) {
        if let Some(plan) = self.plan.take_if(|plan| Arc::ptr_eq(&plan.terms, terms)) {
            plan.job.discard_saved_plan();
            self.void = Some((plan.job.id(), why.into()));
        }
    }

    fn ready_plan(&self) -> Option<(&Plan, &PlanSummary)> {
        let plan = self.plan.as_ref()?;
        Some((plan, plan.summary.as_ref()?))
    }

    fn has_made(&self, id: &str) -> bool {
        self.ready(id).is_ok() || self.void.as_ref().is_some_and(|(void, _)| void == id)
    }

    fn ready(&self, id: &str) -> Result<(&Plan, &PlanSummary)> {
        self.ready_plan().filter(|(plan, _)| plan.job.id() == id).ok_or_else(|| match &self.void {
            Some((void, why)) if void == id => void_plan(id, why),
            _ => no_such_plan(id),
        })
    }
}

impl Plan {
    fn title(&self, summary: &PlanSummary) -> String {
        confirmation::title(&self.job.id(), summary, &self.terms, &self.preface)
    }
}

fn create(kind: JobKind, root: &Path) -> Result<Job> {
    let folder = private_folder("jobs")?;
    Job::create(&folder, kind, root)
        .with_context(|| format!("cannot write in {}", folder.display()))
}

fn private_folder(name: &str) -> Result<PathBuf> {
    Ok(folders::state().context("there is no home folder to keep plans in")?.join(name))
}

fn void_plan(id: &str, why: &str) -> anyhow::Error {
    anyhow!("plan {id} is void, since {why}. Plan again")
}

fn no_such_plan(id: &str) -> anyhow::Error {
    anyhow!(
        "there is no plan {id} to apply. An id is good once, until the next job or change of sources. Plan again"
    )
}
