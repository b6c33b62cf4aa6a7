//! A job's progress bar in the client.

use std::time::Duration;

use kubetf_jobs::StartedJob;
use kubetf_terraform::job::Job;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use crate::client::Client;

/// A client that has not accepted the token within this time gets no progress.
const CREATE_TIMEOUT: Duration = Duration::from_secs(2);

/// The bar ends when this is dropped.
pub(super) struct ProgressBar {
    client: Client,
    token: ProgressToken,
}

impl ProgressBar {
    /// The server makes the token, since no editor sends one with a command.
    pub async fn begin(client: &Client, job: &StartedJob) -> Option<ProgressBar> {
        if !client.supports.progress {
            return None;
        }
        let params = WorkDoneProgressCreateParams { token: token(job) };
        let created = client.request::<WorkDoneProgressCreate>(params);
        tokio::time::timeout(CREATE_TIMEOUT, created).await.ok()??;

        let bar = ProgressBar { client: client.clone(), token: token(job) };
        bar.send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
            title: format!("kubetf {} of {}", job.kind().name(), job.unit_title),
            cancellable: Some(true),
            ..Default::default()
        }));
        Some(bar)
    }

    pub fn report(&self, line: &str, is_cancelled: bool) {
        let message = if is_cancelled { format!("stopping: {line}") } else { line.into() };
        self.send(WorkDoneProgress::Report(WorkDoneProgressReport {
            message: Some(message),
            cancellable: Some(!is_cancelled),
            ..Default::default()
        }));
    }

    fn send(&self, progress: WorkDoneProgress) {
        let value = ProgressParamsValue::WorkDone(progress);
        self.client.notify::<Progress>(ProgressParams { token: self.token.clone(), value });
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default()));
    }
}

pub(super) fn token(job: &Job) -> ProgressToken {
    ProgressToken::String(format!("kubetf/job/{}", job.id()))
}
