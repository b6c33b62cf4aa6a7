//! Runs `init`, `plan` and `apply`.

use std::ffi::OsString;
use std::path::Path;

use super::apply_progress::ApplyProgress;
use super::folder::SAVED_PLAN;
use super::protocol::{JobKind, JobOutcome, JobStatus, PlanTask};
use super::runner::Runner;
use crate::plan::{self, ResourceAction, ShowOutput};

pub(super) fn init(mut runner: Runner) -> JobOutcome {
    let succeeded = runner.run(&["init", "-input=false", "-no-color"]);
    runner.finish(JobKind::Init, succeeded, "")
}

pub(super) fn plan(mut runner: Runner, task: PlanTask) -> JobOutcome {
    let PlanTask { flags, mut preface, mut plain_bodies, knows_old_bodies, warnings } = task;
    let saved_plan = runner.folder.file(SAVED_PLAN);
    let Some(plan) = make_plan(&mut runner, &saved_plan, &flags) else {
        runner.learn_secrets();
        return runner.finish(JobKind::Plan, false, "");
    };
    if runner.is_cancelled() {
        return JobOutcome { status: JobStatus::Cancelled, ..JobOutcome::default() };
    }

    plan.add_secrets_to(&mut runner.redactor);
    let summary = plan::summarise(&plan, &warnings, &runner.redactor);
    // An old body may hold a secret that nobody knows of. Only a new instance has no old body.
    if !knows_old_bodies {
        plain_bodies
            .retain(|address| summary.actions.contains(&(address.clone(), ResourceAction::Create)));
    }

    let id = runner.folder.id();
    for diagnostic in runner.redacted_diagnostics() {
        preface.push(format!("Warning: {}", diagnostic.message()));
    }
    if !summary.is_empty() {
        preface.push(
            "\nTo apply it, use the Apply command, or the code action in a Terraform file.".into(),
        );
    }

    let text = plan::render(&plan, &summary, &id, &preface, &plain_bodies, &runner.redactor);
    // An editor does not reload a file that it has open, so each plan has a name of its own.
    let document = runner.folder.file(&format!("plan-{id}.diff"));
    if let Err(error) = std::fs::write(&document, text) {
        runner.add_error(format!("cannot write {}: {error}", document.display()));
        return runner.finish(JobKind::Plan, false, "");
    }
    let outcome = runner.finish(JobKind::Plan, true, &summary.to_string());
    JobOutcome { plan: Some(summary), document: Some(document), ..outcome }
}

/// Runs `plan` and then `show`. If either fails, the runner has the error.
fn make_plan(runner: &mut Runner, saved_plan: &Path, flags: &[String]) -> Option<ShowOutput> {
    let mut arguments = Vec::from(["plan", "-json", "-input=false", "-out"].map(OsString::from));
    arguments.push(saved_plan.into());
    arguments.extend(flags.iter().map(OsString::from));

    let mut refreshed = 0;
    let succeeded = runner.run_with_events(&arguments, |runner, event| {
        if event.r#type == "refresh_complete" {
            refreshed += 1;
            let address = event.hook.short_address();
            runner.report_progress(&format!("{refreshed} refreshed: {address}"));
        }
    });
    if !succeeded {
        return None;
    }

    match ShowOutput::read(&runner.terraform, Some(saved_plan)) {
        Ok(plan) => Some(plan),
        Err(error) => {
            runner.add_error(error.to_string());
            None
        }
    }
}

pub(super) fn apply(mut runner: Runner, changes: usize) -> JobOutcome {
    let mut arguments = Vec::from(["apply", "-json", "-input=false"].map(OsString::from));
    arguments.push(runner.folder.file(SAVED_PLAN).into());

    let mut progress = ApplyProgress::new(changes);
    let succeeded =
        runner.run_with_events(&arguments, |runner, event| progress.on_event(runner, event));
    runner.learn_secrets();
    progress.look_for_tainted(&runner.terraform);
    runner.finish(JobKind::Apply, succeeded, &progress.to_string())
}
