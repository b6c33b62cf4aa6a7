//! The jobs of one unit: the one that is running, and what the last one left.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use kubetf_analysis::Finding;
use kubetf_repository::binding::why_unreachable;
use kubetf_repository::{LiveUnit, folders};
use kubetf_terraform::Diagnostic;
use kubetf_terraform::job::{Job, JobKind, JobOutcome, JobSpec, JobStatus, JobTask};

use crate::plan::SavedPlan;
use crate::preconditions::Preconditions;
use crate::preface::Preface;
use crate::selection::Selection;
use crate::{StartedJob, findings};

/// What the user can do next in a unit.
#[derive(Debug, PartialEq, Eq)]
pub enum NextAction {
    Cancel(JobKind),
    Init,
    Plan,
    Apply { plan_id: String, title: String },
}

/// Why a plan cannot be applied.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum PlanError {
    #[error("plan {id} is out of date, since {change}. Plan again")]
    Outdated { id: String, change: String },
    #[error(
        "there is no plan {id} to apply. An id is good once, until the next job or change of \
         sources. Plan again"
    )]
    NotFound { id: String },
}

#[derive(Default)]
pub(crate) struct UnitJobs {
    running: Option<StartedJob>,
    /// What the last job was started for.
    selection: Option<Selection>,
    /// The plan or the log of the last job.
    document: Option<PathBuf>,
    /// The preconditions of the running plan or apply, until `Jobs::finish` takes them to watch the
    /// kubeconfig.
    running_preconditions: Option<Arc<Preconditions>>,
    plan: Option<Plan>,
    /// The id of the last plan that went out of date, and the change that caused it.
    outdated_plan: Option<(String, String)>,
    needs_init: bool,
    /// The last job's diagnostics, until there is an evaluation to locate them in.
    diagnostics: Vec<Diagnostic>,
    findings: Vec<Finding>,
    /// One of the unit's clusters has been out of reach since the last job started.
    has_seen_outage: bool,
}

enum Plan {
    Pending { job: Arc<Job>, preconditions: Arc<Preconditions>, preface: Preface },
    Saved(Box<SavedPlan>),
}

impl Plan {
    fn job(&self) -> &Arc<Job> {
        match self {
            Plan::Pending { job, .. } => job,
            Plan::Saved(plan) => &plan.job,
        }
    }

    fn preconditions(&self) -> &Arc<Preconditions> {
        match self {
            Plan::Pending { preconditions, .. } => preconditions,
            Plan::Saved(plan) => &plan.preconditions,
        }
    }
}

impl UnitJobs {
    pub fn running(&self) -> Option<&StartedJob> {
        self.running.as_ref()
    }

    pub fn start(&mut self, kind: JobKind, spec: &JobSpec) -> Result<Arc<Job>> {
        if let Some(job) = &self.running {
            bail!(
                "a job is running in this root already ({}): wait for it, or cancel it",
                job.kind().name()
            );
        }
        self.launch(create_job(kind, spec.terraform.folder())?, spec)
    }

    pub fn start_plan(
        &mut self,
        spec: &JobSpec,
        preconditions: Arc<Preconditions>,
        preface: Preface,
    ) -> Result<Arc<Job>> {
        let job = self.start(JobKind::Plan, spec)?;
        self.running_preconditions = Some(preconditions.clone());
        self.plan = Some(Plan::Pending { job: job.clone(), preconditions, preface });
        Ok(job)
    }

    /// Any job deletes the plan before it, so a unit with a plan to apply has no job running.
    pub fn start_apply(&mut self, plan_id: &str) -> Result<Arc<Job>> {
        let plan = self.saved_plan(plan_id)?;
        let preconditions = plan.preconditions.clone();
        let task = JobTask::Apply { changes: plan.summary.totals().iter().sum() };

        let job = create_job(JobKind::Apply, preconditions.terraform.folder())?;
        if let Err(error) = job.take_saved_plan(&plan.job) {
            job.mark_reported();
            return Err(error).with_context(|| format!("plan {plan_id} is no longer on disk"));
        }
        let job = self.launch(job, &preconditions.job_spec(task))?;
        self.running_preconditions = Some(preconditions);
        Ok(job)
    }

    pub fn record_start(&mut self, job: &StartedJob, selection: Selection) {
        self.running = Some(job.clone());
        self.selection = Some(selection);
        self.has_seen_outage = false;
    }

    /// Takes a job of an earlier server as the running one, unless there is one already.
    pub fn adopt(&mut self, job: &StartedJob) {
        self.running.get_or_insert_with(|| job.clone());
    }

    pub fn take_running_preconditions(&mut self) -> Option<Arc<Preconditions>> {
        self.running_preconditions.take()
    }

    pub fn record_outcome(&mut self, job: &Arc<Job>, outcome: &JobOutcome) {
        self.running.take_if(|running| Arc::ptr_eq(&running.job, job));
        self.document.clone_from(&outcome.document);

        // A plan that has failed, or that changes nothing, leaves nothing to apply.
        let own_plan = self.plan.take_if(|plan| Arc::ptr_eq(plan.job(), job));
        if let Some(Plan::Pending { job, preconditions, preface }) = own_plan
            && let Some(summary) = outcome.plan.clone().filter(|summary| !summary.is_empty())
        {
            let document = outcome.document.clone();
            let saved = SavedPlan { job, preconditions, preface, summary, document };
            self.plan = Some(Plan::Saved(Box::new(saved)));
        }

        let has_init_failed = job.kind() == JobKind::Init && outcome.status != JobStatus::Succeeded;
        self.needs_init = outcome.status == JobStatus::NeedsInit || has_init_failed;
        self.diagnostics = if self.needs_init { Vec::new() } else { outcome.diagnostics.clone() };
        self.findings.clear();
    }

    /// Returns the plan that may be applied, if there is one.
    pub fn current_plan(&self) -> Option<&SavedPlan> {
        match self.plan.as_ref()? {
            Plan::Saved(plan) => Some(plan),
            Plan::Pending { .. } => None,
        }
    }

    /// Returns the plan to show, unless it was made for another environment or cluster.
    pub fn plan_for(&self, unit: &LiveUnit) -> Option<&SavedPlan> {
        if self.ran_for(unit) { self.current_plan() } else { None }
    }

    pub fn has_written(&self, document: &Path) -> bool {
        self.document.as_deref() == Some(document)
    }

    pub fn saved_plan(&self, id: &str) -> Result<&SavedPlan, PlanError> {
        if let Some(plan) = self.current_plan().filter(|plan| plan.job.id() == id) {
            return Ok(plan);
        }
        match &self.outdated_plan {
            Some((outdated, change)) if outdated == id => {
                Err(PlanError::Outdated { id: id.into(), change: change.clone() })
            }
            _ => Err(PlanError::NotFound { id: id.into() }),
        }
    }

    /// Whether this is the id of the current plan, or of the last that went out of date.
    pub fn has_made(&self, plan_id: &str) -> bool {
        !matches!(self.saved_plan(plan_id), Err(PlanError::NotFound { .. }))
    }

    /// Returns the preconditions of the plan, unless Terraform is still making it.
    pub fn finished_plan_preconditions(&self) -> Option<Arc<Preconditions>> {
        let plan = self.plan.as_ref().filter(|plan| !plan.job().is_running())?;
        Some(plan.preconditions().clone())
    }

    /// Deletes the plan, if it is still the one with these preconditions.
    pub fn invalidate_plan(&mut self, preconditions: &Arc<Preconditions>, change: &str) {
        if let Some(plan) =
            self.plan.take_if(|plan| Arc::ptr_eq(plan.preconditions(), preconditions))
        {
            plan.job().discard_saved_plan();
            self.outdated_plan = Some((plan.job().id(), change.into()));
        }
    }

    pub fn abandon_plan(&mut self) {
        if let Some(plan) = self.plan.take() {
            plan.job().cancel();
            plan.job().discard_saved_plan();
        }
    }

    /// Apply is never first, since some editors preselect the first action.
    pub fn next_actions(&self, unit: &LiveUnit) -> Vec<NextAction> {
        if let Some(job) = &self.running {
            return vec![NextAction::Cancel(job.kind())];
        }
        let mut actions = Vec::new();
        if self.needs_init {
            actions.push(NextAction::Init);
        }
        actions.push(NextAction::Plan);
        if let Some(plan) = self.plan_for(unit) {
            actions.push(NextAction::Apply { plan_id: plan.job.id(), title: plan.title() });
        }
        actions
    }

    pub fn findings(&mut self, unit: &LiveUnit) -> Vec<Finding> {
        let Some(evaluation) = unit.evaluation() else { return Vec::new() };
        if !self.ran_for(unit) {
            return Vec::new();
        }
        let diagnostics = std::mem::take(&mut self.diagnostics);
        self.findings.extend(findings::from_diagnostics(&diagnostics, evaluation));
        self.findings.retain(|finding| evaluation.sources.locate(finding.span).is_some());

        let is_down = has_unreachable_cluster(unit);
        if self.has_seen_outage && !is_down {
            self.forget_network_errors();
        }
        self.has_seen_outage |= is_down;
        self.findings.clone()
    }

    pub fn forget_network_errors(&mut self) {
        self.findings.retain(|finding| !findings::is_network_error(finding));
    }

    fn ran_for(&self, unit: &LiveUnit) -> bool {
        self.selection.as_ref().is_none_or(|selection| selection.holds_for(unit))
    }

    fn launch(&mut self, job: Job, spec: &JobSpec) -> Result<Arc<Job>> {
        if let Some(plan) = self.plan.take() {
            plan.job().discard_saved_plan();
        }

        let mut supervisor = Command::new(std::env::current_exe()?);
        supervisor.arg("job");
        if let Err(error) = job.start(supervisor, spec) {
            job.mark_reported();
            bail!("cannot start the job ({error}). If kubetf was upgraded, restart it");
        }
        Ok(Arc::new(job))
    }
}

fn has_unreachable_cluster(unit: &LiveUnit) -> bool {
    let mut bindings = unit.analysis().into_iter().flat_map(|it| it.input.bindings.values());
    bindings.any(|binding| why_unreachable(binding).is_some())
}

/// Returns a folder below the one that kubetf keeps the user's own data in.
pub(crate) fn private_folder(name: &str) -> Result<PathBuf> {
    Ok(folders::state().context("there is no home folder to keep plans in")?.join(name))
}

fn create_job(kind: JobKind, unit_folder: &Path) -> Result<Job> {
    let folder = private_folder("jobs")?;
    Job::create(&folder, kind, unit_folder)
        .with_context(|| format!("cannot write in {}", folder.display()))
}
