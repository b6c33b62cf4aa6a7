//! Connects, runs a session until the cluster is lost, says so, and tries again.

use std::sync::Arc;

use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::{Reach, Unobserved};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::api::Api;
use crate::cluster::{Mode, Options};
use crate::demand::Demand;
use crate::discovery;
use crate::endpoint::Endpoint;
use crate::failure::{Backoff, Failure};
use crate::library::Library;
use crate::publisher::{News, Publisher};
use crate::session::Session;
use crate::task::until;

pub(crate) async fn run(
    endpoint: Endpoint,
    options: Options,
    demand: watch::Receiver<Demand>,
    publisher: Publisher,
) {
    if !options.delay.is_zero() {
        sleep(options.delay).await;
    }
    let library = Library::new(&endpoint, options.cache_dir.as_deref());
    let api = Arc::new(Api::new(endpoint));
    let mut supervisor = Supervisor { api, mode: options.mode, library, demand, publisher };
    let mut backoff = Backoff::default();
    loop {
        let refreshes = supervisor.demand.borrow().refreshes;
        let outcome = match supervisor.connect().await {
            Ok(()) => Session::new(&mut supervisor).run(refreshes).await,
            Err(failure) => Err(failure),
        };
        if let Err(failure) = &outcome {
            let retry =
                (options.mode == Mode::Watch).then(|| Instant::now() + backoff.after(failure));
            supervisor.stay_offline(failure, refreshes, retry).await;
        }
        let is_refresh = supervisor.demand.borrow().refreshes != refreshes;
        supervisor.api.disconnect(is_refresh).await;
    }
}

/// What outlasts a session.
pub(crate) struct Supervisor {
    pub api: Arc<Api>,
    pub mode: Mode,
    pub library: Library,
    pub demand: watch::Receiver<Demand>,
    pub publisher: Publisher,
}

impl Supervisor {
    async fn connect(&mut self) -> Result<(), Failure> {
        if matches!(self.publisher.draft.reach, Reach::Failed(_)) {
            discovery::require_started(&self.api).await?;
        }
        let mut library = self.library.clone();
        library.survey(&self.api).await?;
        // Schemas that were in use are brought up to date before they are shown again. The first
        // ones can wait.
        if self.publisher.draft.catalog.is_some() {
            let kinds = self.demand.borrow().union().kinds;
            library.load(&self.api, library.lacking(&kinds)).await?;
        }
        self.library = library;
        self.publisher.draft.verdicts.clear();
        self.publisher.draft.reach = Reach::Reached;
        self.publisher.draft.catalog = Some(self.library.catalog.clone());
        self.publisher.note(News::Major);
        Ok(())
    }

    /// Returns when it is time to try again. The schemas stay, so that validation goes on as
    /// before.
    async fn stay_offline(&mut self, failure: &Failure, refreshes: u64, retry: Option<Instant>) {
        let reach = Reach::Failed(failure.to_string());
        if self.publisher.draft.reach != reach {
            let draft = &mut self.publisher.draft;
            draft.reach = reach;
            draft.verdicts.clear();
            draft.events.clear();
            self.publisher.note(News::Major);
        }
        let mut answered = None;
        loop {
            let demand = self.demand.borrow_and_update().clone();
            if demand.refreshes != refreshes {
                return;
            }
            if answered.replace(demand.revision) != Some(demand.revision) {
                let objects = demand.union().objects;
                self.publisher.draft.objects.retain(|object, _| objects.contains(object));
                objects.into_iter().for_each(|object| {
                    self.publisher.observe(object, Live::Unobserved(Unobserved::Offline))
                });
                self.publisher.publish();
                self.publisher.settle(demand.revision);
            }
            tokio::select! {
                () = until(retry) => return,
                Ok(()) = self.demand.changed() => {}
                else => return,
            }
        }
    }
}
