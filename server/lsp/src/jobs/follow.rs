//! Follows a running job for the user until it ends, and says how it ended. That includes the jobs
//! that an earlier server left.

use std::path::PathBuf;

use anyhow::{Result, bail};
use kubetf_jobs::StartedJob;
use kubetf_terraform::job::{JobKind, JobOutcome, JobStatus};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::LogMessage;
use tower_lsp::lsp_types::{LogMessageParams, MessageType, ProgressToken, Url};

use super::progress::{self, ProgressBar};
use crate::client::Client;
use crate::handle::{ServerHandle, on_thread};
use crate::next_step::{FailureWithStep, NextStep};
use crate::session::Session;

/// Follows the job, and says how it ended. Messages call it `name`.
pub(super) async fn and_report(
    server: &ServerHandle,
    job: &StartedJob,
    name: &str,
) -> Result<Value> {
    let outcome = until_finished(server, job).await?;
    report(&server.client, job, name, &outcome)
}

/// Shows progress until the job ends, and then has its unit read and published again.
pub(super) async fn until_finished(server: &ServerHandle, job: &StartedJob) -> Result<JobOutcome> {
    server.worker.send(Session::schedule_update);
    server.client.refresh_hints();
    let outcome = wait_with_progress(server, job.clone()).await?;

    let id = job.unit.clone();
    let may_have_changed_state = job.kind() != JobKind::Plan;
    server
        .in_session(move |session| {
            if may_have_changed_state && let Some(unit) = session.units.get_mut(&id) {
                unit.state.reload();
            }
            session.schedule_update();
            session.read_disk_now();
            Ok(())
        })
        .await?;
    server.client.refresh_hints();
    Ok(outcome)
}

/// Says how the job ended. Any end but success is returned as an error.
pub(super) fn report(
    client: &Client,
    job: &StartedJob,
    name: &str,
    outcome: &JobOutcome,
) -> Result<Value> {
    job.mark_reported();
    let detail =
        if outcome.message.is_empty() { String::new() } else { format!(": {}", outcome.message) };
    let failure = |step| FailureWithStep { message: format!("{name} failed{detail}"), step }.into();

    match (&outcome.status, &outcome.document) {
        (JobStatus::Succeeded, log) => {
            client.show_info(&format!("{name} succeeded{detail}"));
            let log = log.as_ref().and_then(|log| Url::from_file_path(log).ok());
            Ok(json!({ "message": outcome.message, "document": log }))
        }
        (JobStatus::Cancelled, _) => bail!("{name} was cancelled{detail}"),
        (JobStatus::NeedsInit, _) => Err(failure(NextStep::init(&job.unit))),
        (JobStatus::Failed, Some(log)) => Err(failure(NextStep::read_log(log))),
        (JobStatus::Failed, None) => bail!("{name} failed{detail}"),
    }
}

pub(super) fn cancel(client: &Client, job: &StartedJob) {
    job.cancel();
    let (unit, name) = (&job.unit_title, job.kind().name());
    client.show_info(&if kubetf_platform::CAN_INTERRUPT {
        format!("{unit}: stopping the {name}. Terraform first finishes what it has begun")
    } else {
        format!("{unit}: the {name} goes on, since kubetf cannot interrupt Terraform on Windows")
    });
}

pub fn cancel_from_progress_bar(server: &ServerHandle, token: &ProgressToken) {
    for job in server.jobs.running() {
        if progress::token(&job) == *token {
            cancel(&server.client, &job);
        }
    }
}

/// Starts to follow the jobs that earlier servers left in the open folders and units.
pub fn adopt_earlier_jobs(server: &ServerHandle) {
    tokio::spawn(adopt(server.clone()));
}

async fn adopt(server: ServerHandle) -> Result<()> {
    let folders = server.in_session(open_folders).await?;
    let jobs = server.jobs.clone();
    let adopted = on_thread(move || {
        jobs.adopt(|job_folder| folders.iter().any(|folder| job_folder.starts_with(folder)))
    });

    for job in adopted.await? {
        let name = format!("{} from an earlier session in {}", job.kind().name(), job.unit_title);
        if job.is_running() {
            server.client.show_info(&format!("{name} is still running"));
        }
        let handle = server.clone();
        _ = server.run_command(false, async move { and_report(&handle, &job, &name).await }).await;
    }
    Ok(())
}

fn open_folders(session: &mut Session) -> Result<Vec<PathBuf>> {
    let of_units = session.units.keys().map(|id| &id.folder);
    Ok(session.folders.iter().chain(of_units).cloned().collect())
}

async fn wait_with_progress(server: &ServerHandle, job: StartedJob) -> Result<JobOutcome> {
    let bar = ProgressBar::new(&server.client, &job).await;
    let ServerHandle { client, jobs, .. } = server.clone();
    on_thread(move || {
        jobs.finish(&job.clone(), move |line| {
            let params = LogMessageParams { typ: MessageType::INFO, message: line.into() };
            client.notify::<LogMessage>(params);
            if let Some(bar) = &bar {
                bar.report(line, job.is_cancelled());
            }
        })
    })
    .await
}
