//! Following a running job for the user: its progress, its end, and the jobs that an earlier server
//! left.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kubetf_terraform::job::{self, Job, JobKind, JobStatus};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::{LogMessage, Progress};
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    LogMessageParams, MessageType, ProgressParams, ProgressParamsValue, ProgressToken, Url,
    WorkDoneProgress, WorkDoneProgressBegin, WorkDoneProgressCancelParams,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use super::off_thread;
use crate::commands::{Outcome, run_as_job};
use crate::editor::Editor;
use crate::server::ServerHandle;
use crate::session::Session;
use kubetf_repository::threads;

/// A client that has not taken the progress token by then gets no progress.
const TOKEN_DEADLINE: Duration = Duration::from_secs(2);

/// Follows the job, and says how it ended.
pub(super) async fn see_through(link: &ServerHandle, job: &Arc<Job>, when: &str) -> Outcome {
    tell(link, job, &follow(link, job).await?, when)
}

/// Shows progress until the job ends, and then has the root read and published again.
pub(super) async fn follow(link: &ServerHandle, job: &Arc<Job>) -> Outcome<job::JobOutcome> {
    link.editor.refresh_hints();
    let bar = Bar::begin(&link.editor, job).await;
    let (jobs, followed, editor) = (link.jobs.clone(), job.clone(), link.editor.clone());
    let show = move |line: &str| {
        editor.notify::<LogMessage>(LogMessageParams {
            typ: MessageType::INFO,
            message: line.into(),
        });
        bar.iter().for_each(|bar| bar.report(line));
    };
    let outcome = off_thread(move || jobs.finish(&followed, show)).await?;
    let (root, kind) = (job.root().to_owned(), job.kind());
    let take_in = move |session: &mut Session| {
        if let Some(root) = session.roots.get_mut(&root).filter(|_| kind != JobKind::Plan) {
            root.state.reload();
        }
        session.note_news();
        session.reread_disk();
        Ok(())
    };
    link.in_session(take_in).await?;
    link.editor.refresh_hints();
    Ok(outcome)
}

/// Says how the job ended. `when` sets it apart from the user's latest command.
pub(super) fn tell(
    link: &ServerHandle,
    job: &Job,
    outcome: &job::JobOutcome,
    when: &str,
) -> Outcome {
    job.mark_reported();
    let what = format!("{}{when}", job.kind().name());
    let detail =
        if outcome.message.is_empty() { String::new() } else { format!(": {}", outcome.message) };
    let log = outcome
        .document
        .as_ref()
        .map(|log| format!(" (log: {})", log.display()))
        .unwrap_or_default();
    match outcome.ending {
        JobStatus::Succeeded => {
            link.editor.message(MessageType::INFO, &format!("{what} succeeded{detail}"))
        }
        JobStatus::Cancelled => return Err(format!("{what} was cancelled{detail}")),
        JobStatus::NeedsInit => {
            return Err(format!("{what} failed{detail}. Run kubetf.init, or take its code action"));
        }
        JobStatus::Failed => return Err(format!("{what} failed{detail}{log}")),
    }
    let log = outcome.document.as_ref().and_then(|log| Url::from_file_path(log).ok());
    Ok(json!({ "message": outcome.message, "document": log }))
}

pub(super) fn cancel(link: &ServerHandle, job: &Job) {
    job.cancel();
    let advice =
        format!("stopping the {}. Terraform first finishes what it has begun", job.kind().name());
    link.editor.message(MessageType::INFO, &advice);
}

/// The button on a progress bar.
pub fn cancel_progress(link: &ServerHandle, params: &WorkDoneProgressCancelParams) {
    link.jobs
        .running()
        .iter()
        .filter(|job| token(job) == params.token)
        .for_each(|job| cancel(link, job));
}

/// Follows, and reports on, what earlier servers left in the open folders and roots.
pub fn adopt(link: &ServerHandle) {
    let link = link.clone();
    tokio::spawn(async move {
        let open = |session: &mut Session| {
            Ok(session.folders.iter().chain(session.roots.keys()).cloned().collect())
        };
        let (folders, jobs): (Vec<PathBuf>, _) = (link.in_session(open).await?, link.jobs.clone());
        for job in off_thread(move || {
            jobs.adopt(|root| folders.iter().any(|folder| root.starts_with(folder)))
        })
        .await?
        {
            let (own, when) =
                (link.clone(), format!(" from an earlier session in {}", job.root().display()));
            if job.is_running() {
                link.editor.message(
                    MessageType::INFO,
                    &format!("{}{when} is still running", job.kind().name()),
                );
            }
            _ = run_as_job(&link, false, async move { see_through(&own, &job, &when).await }).await;
        }
        Outcome::Ok(Value::Null)
    });
}

/// Deletes the plans whose sources have changed on disk.
pub fn notice_edits(session: &Session) {
    for root in session.jobs.roots_with_plans() {
        let (jobs, editor) = (session.jobs.clone(), session.editor.clone());
        _ = threads::builder("job")
            .spawn(move || jobs.void_if_edited(&root).inspect(|_| editor.refresh_hints()));
    }
}

/// Ends when it is dropped.
struct Bar {
    editor: Editor,
    token: ProgressToken,
}

impl Bar {
    /// No editor sends a token with a command.
    async fn begin(editor: &Editor, job: &Job) -> Option<Bar> {
        editor.capabilities.window.as_ref()?.work_done_progress.filter(|supported| *supported)?;
        let created = editor
            .request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token: token(job) });
        tokio::time::timeout(TOKEN_DEADLINE, created).await.ok()??;
        let bar = Bar { editor: editor.clone(), token: token(job) };
        let title = format!("kubetf {}", job.kind().name());
        bar.send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
            title,
            cancellable: Some(true),
            ..Default::default()
        }));
        Some(bar)
    }

    fn report(&self, line: &str) {
        self.send(WorkDoneProgress::Report(WorkDoneProgressReport {
            message: Some(line.into()),
            ..Default::default()
        }));
    }

    fn send(&self, progress: WorkDoneProgress) {
        let value = ProgressParamsValue::WorkDone(progress);
        self.editor.notify::<Progress>(ProgressParams { token: self.token.clone(), value });
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default()));
    }
}

fn token(job: &Job) -> ProgressToken {
    ProgressToken::String(format!("kubetf/job/{}", job.id()))
}
