//! Owns the connection to a cluster: connects, runs a session until the cluster is lost, publishes
//! that, and tries again.

use std::sync::Arc;

use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::api_client::ApiClient;
use crate::backoff::Backoff;
use crate::discovery;
use crate::error::RequestError;
use crate::options::ClusterOptions;
use crate::publisher::{ChangeLevel, Publisher};
use crate::requests::MergedRequests;
use crate::rest_config::RestConfig;
use crate::schema_cache::SchemaCache;
use crate::session::{ClusterState, Session};
use crate::task::sleep_until_some;

/// Runs until its task is aborted.
pub(crate) async fn run(
    config: RestConfig,
    options: ClusterOptions,
    requests: watch::Receiver<MergedRequests>,
    publisher: Publisher,
) {
    if !options.start_delay.is_zero() {
        sleep(options.start_delay).await;
    }
    let schemas = SchemaCache::new(&config, options.cache_dir.as_deref());
    let api = Arc::new(ApiClient::new(config));
    let mut state = ClusterState { api, mode: options.mode, schemas, requests, publisher };

    let mut backoff = Backoff::default();
    loop {
        let refreshes = state.refreshes();
        let result = match connect(&mut state).await {
            Ok(()) => Session::new(&mut state).run(refreshes).await,
            Err(error) => Err(error),
        };
        if let Err(error) = &result {
            tracing::warn!(error = %error.for_log(), "cannot use a cluster");
            let retry_at = backoff.retry_at(state.mode, error);
            set_failed(&mut state.publisher, error);
            stay_offline(&mut state, refreshes, retry_at).await;
        }

        if state.refreshes() == refreshes {
            state.api.reconnect().await;
        } else {
            state.api.forget_credentials().await;
        }
    }
}

async fn connect(state: &mut ClusterState) -> Result<(), RequestError> {
    let start = Instant::now();
    if matches!(state.publisher.draft.connection, ConnectionStatus::Failed(_)) {
        discovery::require_started(&state.api).await?;
    }

    let mut schemas = state.schemas.clone();
    schemas.discover(&state.api).await?;
    // Schemas that were in use are brought up to date before they are shown again. On the first
    // connection there are none, and the session loads them.
    if state.publisher.draft.catalog.is_some() {
        let kinds = state.requests.borrow().union().kinds;
        schemas.load(&state.api, &kinds).await?;
    }
    tracing::info!(took = ?start.elapsed(), "connected to a cluster");

    let draft = &mut state.publisher.draft;
    draft.dry_runs.clear();
    draft.connection = ConnectionStatus::Connected;
    draft.catalog = Some(schemas.catalog.clone());
    state.publisher.mark_changed(ChangeLevel::Major);
    state.schemas = schemas;
    Ok(())
}

/// The catalog stays in the snapshot, so that validation goes on as before.
fn set_failed(publisher: &mut Publisher, error: &RequestError) {
    let status = ConnectionStatus::Failed(error.to_string());
    if publisher.draft.connection != status {
        publisher.draft.connection = status;
        publisher.draft.dry_runs.clear();
        publisher.draft.events.clear();
        publisher.draft.listings.clear();
        publisher.mark_changed(ChangeLevel::Major);
    }
}

/// Answers every request with "offline", until it is time to retry or the user asks for a refresh.
async fn stay_offline(state: &mut ClusterState, refreshes: u64, retry_at: Option<Instant>) {
    let mut answered_revision = None;
    loop {
        let requests = state.requests.borrow_and_update().clone();
        if requests.refreshes != refreshes {
            return;
        }
        if answered_revision != Some(requests.revision) {
            answered_revision = Some(requests.revision);
            publish_as_offline(&mut state.publisher, &requests);
        }
        tokio::select! {
            () = sleep_until_some(retry_at) => return,
            Ok(()) = state.requests.changed() => {}
            else => return,
        }
    }
}

fn publish_as_offline(publisher: &mut Publisher, requests: &MergedRequests) {
    let objects = requests.union().objects;
    publisher.draft.objects.retain(|object, _| objects.contains(object));
    for object in objects {
        publisher.set_object(object, Live::Unobserved(Unobserved::Offline));
    }
    publisher.publish();
    publisher.mark_synced(requests.revision);
}
