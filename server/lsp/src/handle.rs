//! What a command works with: the session on one side, and the client on the other.
//!
//! A command's error is one line for the user.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use futures::FutureExt;
use kubetf_hcl::parallel::thread_builder;
use kubetf_jobs::Jobs;
use kubetf_repository::{LiveUnit, MAX_SETTLE_ROUNDS, UnitId};
use serde_json::Value;
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{self, ErrorCode};
use tower_lsp::lsp_types::MessageType;

use crate::client::Client;
use crate::next_step::FailureWithStep;
use crate::session::{Found, NamedUnit, Session, UnitSelector};
use crate::snapshot::Snapshot;
use crate::worker::Worker;

/// This is `RequestFailed` in LSP.
const REQUEST_FAILED: i64 = -32803;

const INTERNAL_ERROR: &str = "an internal error stopped the command";

pub const UNIT_QUESTION: &str = "Which unit should kubetf use for this file?";

#[derive(Clone)]
pub struct ServerHandle {
    pub worker: Worker,
    pub client: Client,
    pub jobs: Arc<Jobs>,
}

impl ServerHandle {
    /// Runs a command, and shows its error. Unless `wait` is set, the reply comes at once and is
    /// empty. Cancelling the request does not stop the command.
    pub async fn run_command(
        &self,
        wait: bool,
        command: impl Future<Output = Result<Value>> + Send + 'static,
    ) -> jsonrpc::Result<Value> {
        let client = self.client.clone();
        let mut task = Box::pin(async move {
            let result = command.await;
            if let Err(error) = &result {
                match error.downcast_ref() {
                    Some(FailureWithStep { message, step }) => {
                        step.show_after(&client, MessageType::ERROR, message);
                    }
                    None => client.show_error(&format!("{error:#}")),
                }
            }
            result
        });

        // The first poll is made here, so that the command reaches the session before any later
        // message does.
        let result = match (&mut task).now_or_never() {
            Some(result) => result,
            None if wait => {
                tokio::spawn(task).await.map_err(|_| jsonrpc::Error::internal_error())?
            }
            None => {
                tokio::spawn(task);
                Ok(Value::Null)
            }
        };
        result.map_err(request_failed)
    }

    /// Shows what is wrong with a command's name or argument, and returns the reply.
    pub fn invalid_params(&self, why: String) -> jsonrpc::Error {
        self.client.show_error(&why);
        jsonrpc::Error::invalid_params(why)
    }

    /// Runs `task` on the worker, once the session has caught up.
    pub async fn in_session<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.worker.query(task).await.map_err(|_| anyhow!(INTERNAL_ERROR))?
    }

    /// Runs `work` on a thread of its own, with what `prepare` takes from an open document.
    pub async fn on_snapshot<P: Send + 'static, T: Send + 'static>(
        &self,
        prepare: impl FnOnce(&mut Session) -> Option<P> + Send + 'static,
        work: impl FnOnce(&Snapshot, P) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let answer = self.worker.on_snapshot(prepare, work).await;
        answer.map_err(|_| anyhow!(INTERNAL_ERROR))?.context("the file has been closed")?
    }

    /// Finds the unit that a command is about. In a shared file it may have to ask the user.
    pub async fn select_unit(&self, selector: UnitSelector) -> Result<UnitId> {
        match self.find_unit(selector).await? {
            Found::Unit(unit) => Ok(unit),
            Found::Several(units) => self.ask_for_unit(units).await,
        }
    }

    pub async fn find_unit(&self, selector: UnitSelector) -> Result<Found> {
        self.in_session(move |session| session.find_unit(&selector)).await
    }

    /// Makes the unit that the user picks the current one. It fails if they pick none.
    pub async fn ask_for_unit(&self, mut units: Vec<NamedUnit>) -> Result<UnitId> {
        let names: Vec<_> = units.iter().map(|unit| unit.name.clone()).collect();
        let Some(index) = self.client.pick(UNIT_QUESTION, &names, None).await else {
            bail!("this could be any of the units {}: choose one first", names.join(", "));
        };
        let unit = units.swap_remove(index).id;
        self.in_session(move |session| {
            session.choose_unit(&unit);
            Ok(unit)
        })
        .await
    }

    /// Waits until the unit's state has been read, and its clusters and Helm have answered or
    /// failed.
    pub async fn settle(&self, unit: &UnitId) -> Result<()> {
        for _ in 0..MAX_SETTLE_ROUNDS {
            let id = unit.clone();
            // Only the worker can tell that nothing is left, since each analysis may ask for more.
            let answers = self.in_session(move |session| {
                session.update_now();
                Ok(session.units.get_mut(&id).and_then(LiveUnit::wait_for_answers))
            });
            let Some(answers) = answers.await? else { break };
            answers.await;
        }
        Ok(())
    }
}

pub fn request_failed(error: anyhow::Error) -> jsonrpc::Error {
    jsonrpc::Error {
        code: ErrorCode::ServerError(REQUEST_FAILED),
        message: format!("{error:#}").into(),
        data: None,
    }
}

/// Runs a blocking task on a thread of its own, whose stack is large enough for an evaluation.
pub async fn on_thread<T: Send + 'static>(task: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    thread_builder("job")
        .spawn(move || _ = sender.send(task()))
        .map_err(|error| anyhow!("cannot start a thread: {error}"))?;
    receiver.await.map_err(|_| anyhow!(INTERNAL_ERROR))
}
