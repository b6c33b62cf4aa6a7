//! A job's progress bar in the client.

use std::sync::Once;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use kubetf_jobs::StartedJob;
use kubetf_terraform::job::Job;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use crate::client::Client;

/// A job's output is held back for this long, while the client has not accepted the token.
const CREATE_TIMEOUT: Duration = Duration::from_secs(2);

/// The bar ends when this is dropped.
pub(super) struct ProgressBar {
    client: Client,
    token: ProgressToken,
    title: String,
    /// This gives `None` if the client refuses the token.
    created: Shared<BoxFuture<'static, Option<()>>>,
    begun: Once,
}

impl ProgressBar {
    /// The server makes the token, since no editor sends one with a command.
    pub async fn new(client: &Client, job: &StartedJob) -> Option<ProgressBar> {
        if !client.supports.progress {
            return None;
        }
        let params = WorkDoneProgressCreateParams { token: token(job) };
        let bar = ProgressBar {
            client: client.clone(),
            token: token(job),
            title: format!("kubetf {} of {}", job.kind().name(), job.unit_title),
            created: client.request::<WorkDoneProgressCreate>(params).boxed().shared(),
            begun: Once::new(),
        };
        _ = tokio::time::timeout(CREATE_TIMEOUT, bar.created.clone()).await;
        bar.begin_if_created();
        Some(bar)
    }

    pub fn report(&self, line: &str, is_cancelled: bool) {
        // A busy client may accept the token late, and the bar has its only Cancel button.
        self.begin_if_created();
        let message = if is_cancelled { format!("stopping: {line}") } else { line.into() };
        self.send_if_begun(WorkDoneProgress::Report(WorkDoneProgressReport {
            message: Some(message),
            cancellable: Some(!is_cancelled),
            ..Default::default()
        }));
    }

    fn begin_if_created(&self) {
        if self.created.clone().now_or_never().flatten().is_none() {
            return;
        }
        self.begun.call_once(|| {
            self.send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
                title: self.title.clone(),
                cancellable: Some(true),
                ..Default::default()
            }));
        });
    }

    fn send_if_begun(&self, progress: WorkDoneProgress) {
        if self.begun.is_completed() {
            self.send(progress);
        }
    }

    fn send(&self, progress: WorkDoneProgress) {
        let value = ProgressParamsValue::WorkDone(progress);
        self.client.notify::<Progress>(ProgressParams { token: self.token.clone(), value });
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.send_if_begun(WorkDoneProgress::End(WorkDoneProgressEnd::default()));
    }
}

pub(super) fn token(job: &Job) -> ProgressToken {
    ProgressToken::String(format!("kubetf/job/{}", job.id()))
}
