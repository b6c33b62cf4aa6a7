//! The one thread that owns the session. Handlers queue work for it, and so never block the
//! protocol.
//!
//! It applies everything that is queued before it analyses, so a burst of edits costs one analysis.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use kubetf_hcl::parallel::thread_builder;
use kubetf_repository::threads;
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};

use crate::session::Session;

type Task = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub struct Worker(Sender<Task>);

impl Worker {
    /// `make_session` runs on the new thread. Tasks that are queued meanwhile wait for it.
    pub fn start(
        make_session: impl FnOnce(Worker) -> Session + Send + 'static,
    ) -> std::io::Result<Worker> {
        let (sender, tasks) = mpsc::channel();
        let worker = Worker(sender.clone());
        thread_builder("worker").spawn(move || run(make_session(worker), &tasks))?;
        Ok(Worker(sender))
    }

    /// Queues a change. Changes are made in the order of these calls.
    pub fn send(&self, change: impl FnOnce(&mut Session) + Send + 'static) {
        _ = self.0.send(Box::new(change));
    }

    /// Runs `query` once every change that was queued before it has been analysed. It does not run
    /// if the request is cancelled first.
    pub async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        self.send(move |session| {
            if !sender.is_closed() {
                session.catch_up();
                _ = sender.send(query(session));
            }
        });
        // A panic drops the sender.
        receiver.await.map_err(|_| Error::internal_error())
    }
}

fn run(mut session: Session, tasks: &Receiver<Task>) {
    loop {
        let received = match session.next_deadline() {
            Some(deadline) => {
                tasks.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            }
            None => tasks.recv().map_err(Into::into),
        };
        let first = match received {
            Ok(task) => Some(task),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };

        for task in first.into_iter().chain(tasks.try_iter()) {
            _ = threads::catch_panic(|| task(&mut session));
        }
        _ = threads::catch_panic(|| session.catch_up());
    }
}
