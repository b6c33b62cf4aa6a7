//! Init, plan and apply.

use std::collections::BTreeMap;
use std::ffi::OsString;

use kubetf_kubernetes::Json;

use super::runner::{Event, Runner};
use super::{JobKind, JobOutcome, JobStatus, PlanTask, file};
use crate::plan::{self, PlanAction, ShowOutput};

pub(super) fn init(mut runner: Runner) -> JobOutcome {
    let succeeded = runner.run(&["init", "-input=false", "-no-color"], |_, _| ());
    runner.finish(JobKind::Init, succeeded, "")
}

pub(super) fn plan(mut runner: Runner, task: PlanTask) -> JobOutcome {
    let PlanTask { flags, mut preface, mut plain_bodies, knows_old_bodies, warnings } = task;
    let saved = runner.path(file::SAVED_PLAN);
    let mut arguments = Vec::from(["plan", "-json", "-input=false", "-out"].map(OsString::from));
    arguments.push(saved.clone().into());
    arguments.extend(flags.iter().map(OsString::from));
    let mut refreshed = 0;
    let planned = runner.run(&arguments, |runner, event| {
        if event.r#type == "refresh_complete" {
            refreshed += 1;
            runner.report_progress(&format!(
                "{refreshed} refreshed: {}",
                without_document(&event.hook.resource.addr)
            ));
        }
    });
    let shown = planned.then(|| {
        ShowOutput::read(&runner.terraform, Some(&saved)).map_err(|reason| runner.fail(reason))
    });
    let Some(Ok(shown)) = shown else {
        runner.learn_secrets();
        return runner.finish(JobKind::Plan, false, "");
    };
    if runner.is_cancelled() {
        return JobOutcome { ending: JobStatus::Cancelled, ..JobOutcome::default() };
    }

    shown.add_secrets_to(&mut runner.redactor);
    let summary = shown.summary(&warnings, &runner.redactor);
    if !knows_old_bodies {
        plain_bodies
            .retain(|address| summary.actions.contains(&(address.clone(), PlanAction::Create)));
    }
    for diagnostic in &runner.diagnostics {
        preface
            .push(format!("Warning: {}", runner.redactor.scrub_diagnostic(diagnostic).message()));
    }
    if !summary.is_empty() {
        let how = "go back to a Terraform file and take the code action, or run kubetf.apply";
        preface.push(format!("\nTo apply it, {how} {}.", runner.id()));
    }
    // An editor does not read again a file that it has open, so each plan has a name of its own.
    let document = runner.path(&format!("plan-{}.diff", runner.id()));
    let text =
        plan::render(&shown, &summary, &runner.id(), &preface, &plain_bodies, &runner.redactor);
    if let Err(error) = std::fs::write(&document, text) {
        runner.fail(format!("cannot write {}: {error}", document.display()));
        return runner.finish(JobKind::Plan, false, "");
    }
    let outcome = runner.finish(JobKind::Plan, true, &summary.to_string());
    JobOutcome { plan: Some(summary), document: Some(document), ..outcome }
}

pub(super) fn apply(mut runner: Runner, changes: usize) -> JobOutcome {
    let mut arguments = Vec::from(["apply", "-json", "-input=false"].map(OsString::from));
    arguments.push(runner.path(file::SAVED_PLAN).into());
    let mut done = BTreeMap::<String, usize>::new();
    let succeeded = runner.run(&arguments, |runner, Event { r#type, hook, .. }| {
        let verb = hook.action.as_str().unwrap_or("invoke");
        let address = hook.action.get("addr").and_then(Json::as_str).unwrap_or(&hook.resource.addr);
        let step = format!("{verb} {}", without_document(address));
        match r#type.as_str() {
            "apply_complete" | "action_complete" => {
                runner.log.push(format!("done: {step}"));
                runner.report_progress(&format!("done: {step}"));
                *done.entry(verb.to_owned()).or_default() += 1;
            }
            "apply_errored" | "action_errored" => {
                runner.log.push(format!("FAILED: {step}"));
                runner.report_progress(&format!("FAILED: {step}"));
            }
            "action_start" => runner.report_progress(&step),
            "apply_start" | "apply_progress" => {
                let finished: usize =
                    ["create", "update", "delete"].iter().filter_map(|verb| done.get(*verb)).sum();
                let waited = if hook.elapsed_seconds > 0.0 {
                    format!(" ({} s)", hook.elapsed_seconds)
                } else {
                    "".into()
                };
                runner.report_progress(&format!("{step}{waited}; {finished} of {changes} done"));
            }
            _ => {}
        }
    });
    runner.learn_secrets();
    let [added, changed, destroyed] =
        ["create", "update", "delete"].map(|action| done.get(action).unwrap_or(&0));
    let mut totals = format!("{added} added, {changed} changed, {destroyed} destroyed");
    if let Some(invoked) = done.get("invoke") {
        totals += &format!(", {invoked} invoked");
    }
    runner.finish(JobKind::Apply, succeeded, &totals)
}

/// Progress is shown before the secrets are known, so an instance key that is a whole document is
/// left out of it.
fn without_document(address: &str) -> String {
    match address.split_once('[') {
        Some((block, keys)) if keys.contains("\\n") => format!("{block}[…]"),
        _ => address.to_owned(),
    }
}
