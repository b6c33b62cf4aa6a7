//! The one thread that owns the session. Handlers queue work for it and so never block the
//! protocol.
//!
//! It applies everything that is queued before it analyses, so a burst of edits costs one analysis.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};

use super::session::Session;
use kubetf_repository::threads;

type Task = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub struct Worker(Sender<Task>);

impl Worker {
    pub fn start(
        session: impl FnOnce(Worker) -> Session + Send + 'static,
    ) -> std::io::Result<Worker> {
        let (sender, tasks) = mpsc::channel();
        let worker = Worker(sender);
        let its_own = worker.clone();
        threads::builder("worker").spawn(move || run(session(its_own), &tasks))?;
        Ok(worker)
    }

    /// Queues a change. Changes are made in the order of these calls.
    pub fn tell(&self, change: impl FnOnce(&mut Session) + Send + 'static) {
        _ = self.0.send(Box::new(change));
    }

    /// Runs `question` once every change queued before it is analysed. It is not run if the request
    /// is cancelled first.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(move |session| {
            if !reply.is_closed() {
                session.catch_up();
                _ = reply.send(question(session));
            }
        });
        // A panic drops the sender.
        answer.await.map_err(|_| Error::internal_error())
    }
}

fn run(mut session: Session, tasks: &Receiver<Task>) {
    loop {
        let next = match session.next_deadline() {
            Some(deadline) => {
                tasks.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            }
            None => tasks.recv().map_err(Into::into),
        };
        if matches!(next, Err(RecvTimeoutError::Disconnected)) {
            return;
        }
        for task in next.into_iter().chain(tasks.try_iter()) {
            _ = threads::catch_panic(|| task(&mut session));
        }
        _ = threads::catch_panic(|| session.catch_up());
    }
}
