//! The one thread that owns the session. Handlers queue work for it, and so never block the
//! protocol.
//!
//! It applies everything that is queued before it analyses, so a burst of edits costs one analysis.
//! An edit also cancels the analysis that is under way, unless a request waits for that.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use kubetf_hcl::cancellation::Cancellation;
use kubetf_hcl::parallel::thread_builder;
use kubetf_repository::threads;
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::DidChangeTextDocumentParams;

use crate::session::Session;
use crate::snapshot::Snapshot;

type Task = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub struct Worker {
    tasks: Sender<Task>,
    queued_edits: Arc<AtomicUsize>,
}

impl Worker {
    /// `make_session` runs on the new thread. Tasks that are queued meanwhile wait for it.
    pub fn start(
        make_session: impl FnOnce(Worker) -> Session + Send + 'static,
    ) -> std::io::Result<Worker> {
        let (tasks, receiver) = mpsc::channel();
        let worker = Worker { tasks, queued_edits: Arc::default() };
        let (own, on_edit) = (worker.clone(), worker.cancellation_on_edit());
        thread_builder("worker").spawn(move || run(make_session(own), &receiver, &on_edit))?;
        Ok(worker)
    }

    /// Queues a change. Changes are made in the order of these calls.
    pub fn send(&self, change: impl FnOnce(&mut Session) + Send + 'static) {
        _ = self.tasks.send(Box::new(change));
    }

    pub fn send_edit(&self, params: DidChangeTextDocumentParams) {
        let queued = self.queued_edits.clone();
        queued.fetch_add(1, Ordering::Relaxed);
        self.send(move |session| {
            queued.fetch_sub(1, Ordering::Relaxed);
            session.change(params);
        });
    }

    /// Runs a quick `query` on the worker, once every change that was queued before it has been
    /// analysed. It does not run if the request is cancelled first.
    pub async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let request = PendingRequest::default();
        let (dropped, on_edit) = (request.cancellation(), self.cancellation_on_edit());
        self.send(move |session| {
            if dropped.is_cancelled() {
                return;
            }
            let unwanted =
                Cancellation::when(move || on_edit.is_cancelled() && dropped.is_cancelled());
            if session.catch_up_unless(&unwanted).is_ok() {
                _ = sender.send(query(session));
            }
        });
        // A panic drops the sender.
        receiver.await.map_err(|_| Error::internal_error())
    }

    /// Runs `prepare` as a query, and then `work` on a thread of its own, where it holds up nothing
    /// else. Cancelling the request stops it.
    pub async fn on_snapshot<P: Send + 'static, T: Send + 'static>(
        &self,
        prepare: impl FnOnce(&mut Session) -> Option<P> + Send + 'static,
        work: impl FnOnce(&Snapshot, P) -> T + Send + 'static,
    ) -> Result<Option<T>> {
        let prepared = self.query(|session| Some((prepare(session)?, Snapshot::of(session))));
        let Some((prepared, snapshot)) = prepared.await? else { return Ok(None) };

        let (sender, receiver) = oneshot::channel();
        let request = PendingRequest::default();
        let (worker, cancellation) = (self.clone(), request.cancellation());
        let thread = thread_builder("request").spawn(move || {
            if let Ok(answer) = cancellation.run(|| work(&snapshot, prepared)) {
                worker.send(|session| session.unit_cache.join(snapshot.unit_cache));
                _ = sender.send(answer);
            }
        });
        thread.map_err(|_| Error::internal_error())?;
        receiver.await.map(Some).map_err(|_| Error::internal_error())
    }

    fn cancellation_on_edit(&self) -> Cancellation {
        let queued = self.queued_edits.clone();
        Cancellation::when(move || queued.load(Ordering::Relaxed) > 0)
    }
}

/// This lives in a request's future, which tower-lsp drops on `$/cancelRequest`.
#[derive(Default)]
struct PendingRequest(Arc<()>);

impl PendingRequest {
    fn cancellation(&self) -> Cancellation {
        let request = Arc::downgrade(&self.0);
        Cancellation::when(move || request.strong_count() == 0)
    }
}

fn run(mut session: Session, tasks: &Receiver<Task>, on_edit: &Cancellation) {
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
        _ = threads::catch_panic(|| session.catch_up_unless(on_edit));
    }
}
