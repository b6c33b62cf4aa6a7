//! Init, plan, apply and state repair: when each may run, and what is remembered of it. This crate
//! knows no editor protocol.
//!
//! A plan is applied once, to the cluster and workspace and from the sources that it was made for,
//! or not at all. Errors are sentences for the user. A call that takes a [`JobContext`] reads the
//! disk, and may wait for a cluster.

mod clusters;
mod confirmation;
mod context;
mod context_guard;
mod evaluation;
mod findings;
mod plan;
mod preconditions;
mod preface;
mod redaction;
mod repair;
mod scope;
mod selection;
mod sources;
mod unit_jobs;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use kubetf_analysis::Finding;
use kubetf_hcl::Address;
use kubetf_repository::threads::lock;
use kubetf_repository::{LiveUnit, UnitId};
use kubetf_terraform::ResourceAction;
use kubetf_terraform::job::{Job, JobKind, JobOutcome, JobSpec, JobTask};

use self::clusters::CheckDepth;
pub use self::confirmation::{Confirmation, warning_tags};
pub use self::context::{JobContext, NotTrusted};
use self::preconditions::Preconditions;
use self::preface::Preface;
pub use self::repair::Repair;
pub use self::scope::PlanScope;
use self::selection::Selection;
pub use self::unit_jobs::NextAction;
use self::unit_jobs::{PlanError, UnitJobs, private_folder};

/// The jobs of one editor. Only Terraform's state lock keeps them apart from another editor's.
#[derive(Default)]
pub struct Jobs {
    units: Mutex<BTreeMap<UnitId, UnitJobs>>,
}

/// A job, with the unit that it runs for.
#[derive(Clone)]
pub struct StartedJob {
    pub unit: UnitId,
    pub unit_title: String,
    job: Arc<Job>,
}

impl StartedJob {
    /// Names the job in a message, as in `shop: apply`.
    pub fn title(&self) -> String {
        format!("{}: {}", self.unit_title, self.kind().name())
    }
}

impl Deref for StartedJob {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

impl Jobs {
    pub fn init(&self, cx: &JobContext) -> Result<StartedJob> {
        let spec = JobSpec {
            terraform: cx.terraform()?,
            task: JobTask::Init,
            redactor: redaction::redactor(cx, cx.evaluation()),
            context: None,
        };
        self.start(cx, |unit| unit.start(JobKind::Init, &spec))
    }

    pub fn plan(&self, cx: &JobContext, scope: &PlanScope) -> Result<StartedJob> {
        let preconditions = Arc::new(Preconditions::of(cx)?);
        let preface = Preface::of(cx, &preconditions, scope);
        let spec = preconditions.job_spec(plan::task(cx, &preface, scope));
        self.start(cx, |unit| unit.start_plan(&spec, preconditions, preface))
    }

    /// Finds the unit of a plan that may still be applied.
    pub fn unit_of_plan(&self, plan_id: &str) -> Result<UnitId> {
        let units = lock(&self.units);
        let Some((id, unit)) = units.iter().find(|(_, unit)| unit.has_made(plan_id)) else {
            return Err(PlanError::NotFound { id: plan_id.into() }.into());
        };
        unit.saved_plan(plan_id)?;
        Ok(id.clone())
    }

    /// Returns what to ask the user before a plan is applied, if it still may be. This waits for no
    /// cluster.
    pub fn review(&self, cx: &JobContext, plan_id: &str) -> Result<Confirmation> {
        self.check_preconditions(cx, plan_id, CheckDepth::Files)?;
        self.with_unit(cx.unit(), |unit| Ok(unit.saved_plan(plan_id)?.confirmation()))
    }

    pub fn apply(&self, cx: &JobContext, plan_id: &str) -> Result<StartedJob> {
        self.check_preconditions(cx, plan_id, CheckDepth::Network)?;
        // The kubeconfig may have changed while the clusters were asked.
        self.check_preconditions(cx, plan_id, CheckDepth::Files)?;
        self.start(cx, |unit| unit.start_apply(plan_id))
    }

    pub fn repair(&self, cx: &JobContext, repair: &Repair) -> Result<StartedJob> {
        let spec = repair.job_spec(cx, &private_folder("backups")?)?;
        self.start(cx, |unit| unit.start(JobKind::Repair, &spec))
    }

    pub fn running(&self) -> Vec<StartedJob> {
        lock(&self.units).values().filter_map(|unit| unit.running().cloned()).collect()
    }

    pub fn is_applying(&self, id: &UnitId) -> bool {
        let units = lock(&self.units);
        units.get(id).and_then(UnitJobs::running).is_some_and(|job| job.kind() == JobKind::Apply)
    }

    /// Takes over the applies and repairs that an earlier server left in the wanted folders.
    pub fn adopt(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<StartedJob> {
        let Ok(folder) = private_folder("jobs") else { return Vec::new() };
        let mut adopted = Vec::new();
        for job in Job::adopt(&folder, is_wanted) {
            // A job's record on disk names only its folder.
            let unit_title = job.root().display().to_string();
            let started =
                StartedJob { unit: UnitId::selected(job.root()), unit_title, job: Arc::new(job) };
            if started.is_running() {
                self.with_unit(&started.unit, |unit| unit.adopt(&started));
            }
            adopted.push(started);
        }
        adopted
    }

    /// Blocks until the job ends, and records its outcome.
    pub fn finish(&self, started: &StartedJob, progress: impl FnMut(&str)) -> JobOutcome {
        let StartedJob { unit: id, job, .. } = started;
        let mut outcome = match self.with_unit(id, UnitJobs::take_running_preconditions) {
            Some(preconditions) => preconditions.clusters.context_guard.wait(job, progress),
            None => job.wait(progress),
        };

        if let Some(change) = self.discard_plan_if_edited(id)
            && outcome.plan.is_some()
        {
            let message = format!("{change} meanwhile. Plan again");
            outcome = JobOutcome { message, ..JobOutcome::default() };
        }
        self.with_unit(id, |unit| unit.record_outcome(job, &outcome));
        outcome
    }

    /// Deletes the unit's plan if one of its sources has changed on disk, and says which. A plan
    /// that is still being made is left to [`Self::finish`].
    pub fn discard_plan_if_edited(&self, id: &UnitId) -> Option<String> {
        let preconditions = self.with_unit(id, |unit| unit.finished_plan_preconditions())?;
        let change = preconditions.source_change()?;
        self.with_unit(id, |unit| unit.invalidate_plan(&preconditions, &change));
        Some(change)
    }

    pub fn units_with_plans(&self) -> Vec<UnitId> {
        lock(&self.units)
            .iter()
            .filter(|(_, unit)| unit.current_plan().is_some())
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Call this when the editor quits, since its plans are of no use to anyone else. Applies and
    /// repairs go on.
    pub fn abandon_plans(&self) {
        for unit in lock(&self.units).values_mut() {
            unit.abandon_plan();
        }
    }

    pub fn next_actions(&self, unit: &LiveUnit) -> Vec<NextAction> {
        self.with_unit(unit.id(), |jobs| jobs.next_actions(unit))
    }

    /// Returns the id and the document of the plan that is offered for the unit.
    pub fn plan_to_apply(&self, unit: &LiveUnit) -> Option<(String, Option<PathBuf>)> {
        self.with_unit(unit.id(), |jobs| {
            jobs.plan_for(unit).map(|plan| (plan.job.id(), plan.document.clone()))
        })
    }

    /// Finds the unit whose last job has written this plan or log.
    pub fn unit_of_document(&self, path: &Path) -> Option<UnitId> {
        let units = lock(&self.units);
        units.iter().find(|(_, jobs)| jobs.has_written(path)).map(|(id, _)| id.clone())
    }

    /// Returns what the unit's plan does to each instance that it touches.
    pub fn planned_actions(&self, unit: &LiveUnit) -> BTreeMap<Address, ResourceAction> {
        self.with_unit(unit.id(), |jobs| {
            jobs.plan_for(unit).map(|plan| plan.actions()).unwrap_or_default()
        })
    }

    /// Returns Terraform's diagnostics from the unit's last job. Each lasts until its block is
    /// edited, or until the cluster that it could not reach is back.
    pub fn findings(&self, unit: &LiveUnit) -> Vec<Finding> {
        self.with_unit(unit.id(), |jobs| jobs.findings(unit))
    }

    pub fn forget_network_errors(&self) {
        lock(&self.units).values_mut().for_each(UnitJobs::forget_network_errors);
    }

    /// Fails, and deletes the plan, if what it was made from has changed.
    fn check_preconditions(&self, cx: &JobContext, plan_id: &str, depth: CheckDepth) -> Result<()> {
        let preconditions = self.with_unit(cx.unit(), |unit| {
            unit.saved_plan(plan_id).map(|plan| plan.preconditions.clone())
        })?;
        let Some(change) = preconditions.first_change(cx, depth)? else { return Ok(()) };
        self.with_unit(cx.unit(), |unit| unit.invalidate_plan(&preconditions, &change));
        Err(PlanError::Outdated { id: plan_id.into(), change }.into())
    }

    fn start(
        &self,
        cx: &JobContext,
        start: impl FnOnce(&mut UnitJobs) -> Result<Arc<Job>>,
    ) -> Result<StartedJob> {
        self.with_unit(cx.unit(), |unit| {
            let job = start(unit)?;
            let started = StartedJob { unit: cx.unit().clone(), unit_title: cx.spec.title(), job };
            unit.record_start(&started, Selection::of(&cx.spec, &cx.analysis));
            Ok(started)
        })
    }

    fn with_unit<T>(&self, id: &UnitId, act: impl FnOnce(&mut UnitJobs) -> T) -> T {
        act(lock(&self.units).entry(id.clone()).or_default())
    }
}
