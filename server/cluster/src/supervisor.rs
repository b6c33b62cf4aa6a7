//! Connects, runs a session until the cluster is lost, says so, and tries again.

use std::sync::Arc;

use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::api_client::ApiClient;
use crate::cluster::{ClusterOptions, FetchMode};
use crate::discovery;
use crate::error::{Backoff, RequestError};
use crate::publisher::{ChangeLevel, Publisher};
use crate::requests::MergedRequests;
use crate::rest_config::RestConfig;
use crate::schema_cache::SchemaCache;
use crate::session::Session;
use crate::task::sleep_until_some;

pub(crate) async fn run(
    endpoint: RestConfig,
    options: ClusterOptions,
    demand: watch::Receiver<MergedRequests>,
    publisher: Publisher,
) {
    if !options.start_delay.is_zero() {
        sleep(options.start_delay).await;
    }
    let library = SchemaCache::new(&endpoint, options.cache_dir.as_deref());
    let api = Arc::new(ApiClient::new(endpoint));
    let mut supervisor =
        Supervisor { api, mode: options.mode, schemas: library, requests: demand, publisher };
    let mut backoff = Backoff::default();
    loop {
        let refreshes = supervisor.requests.borrow().refreshes;
        let outcome = match supervisor.connect().await {
            Ok(()) => Session::new(&mut supervisor).run(refreshes).await,
            Err(failure) => Err(failure),
        };
        if let Err(failure) = &outcome {
            let retry = (options.mode == FetchMode::Watch)
                .then(|| Instant::now() + backoff.next_delay(failure));
            supervisor.stay_offline(failure, refreshes, retry).await;
        }
        let is_refresh = supervisor.requests.borrow().refreshes != refreshes;
        supervisor.api.disconnect(is_refresh).await;
    }
}

/// What outlasts a session.
pub(crate) struct Supervisor {
    pub api: Arc<ApiClient>,
    pub mode: FetchMode,
    pub schemas: SchemaCache,
    pub requests: watch::Receiver<MergedRequests>,
    pub publisher: Publisher,
}

impl Supervisor {
    async fn connect(&mut self) -> Result<(), RequestError> {
        if matches!(self.publisher.draft.connection, ConnectionStatus::Failed(_)) {
            discovery::require_started(&self.api).await?;
        }
        let mut library = self.schemas.clone();
        library.survey(&self.api).await?;
        // Schemas that were in use are brought up to date before they are shown again. The first
        // ones can wait.
        if self.publisher.draft.catalog.is_some() {
            let kinds = self.requests.borrow().union().kinds;
            library.load(&self.api, library.stale_groups(&kinds)).await?;
        }
        self.schemas = library;
        self.publisher.draft.dry_runs.clear();
        self.publisher.draft.connection = ConnectionStatus::Connected;
        self.publisher.draft.catalog = Some(self.schemas.catalog.clone());
        self.publisher.mark_changed(ChangeLevel::Major);
        Ok(())
    }

    /// Returns when it is time to try again. The schemas stay, so that validation goes on as
    /// before.
    async fn stay_offline(
        &mut self,
        failure: &RequestError,
        refreshes: u64,
        retry: Option<Instant>,
    ) {
        let reach = ConnectionStatus::Failed(failure.to_string());
        if self.publisher.draft.connection != reach {
            let draft = &mut self.publisher.draft;
            draft.connection = reach;
            draft.dry_runs.clear();
            draft.events.clear();
            self.publisher.mark_changed(ChangeLevel::Major);
        }
        let mut answered = None;
        loop {
            let demand = self.requests.borrow_and_update().clone();
            if demand.refreshes != refreshes {
                return;
            }
            if answered.replace(demand.revision) != Some(demand.revision) {
                let objects = demand.union().objects;
                self.publisher.draft.objects.retain(|object, _| objects.contains(object));
                objects.into_iter().for_each(|object| {
                    self.publisher.set_object(object, Live::Unobserved(Unobserved::Offline))
                });
                self.publisher.publish();
                self.publisher.mark_synced(demand.revision);
            }
            tokio::select! {
                () = sleep_until_some(retry) => return,
                Ok(()) = self.requests.changed() => {}
                else => return,
            }
        }
    }
}
