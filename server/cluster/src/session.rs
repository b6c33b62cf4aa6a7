//! One period of contact with a cluster. It starts and stops the background tasks that the requests
//! call for, and merges their updates into the next snapshot.

mod definitions;
mod dry_runs;
mod listings;
mod names_and_events;
mod objects;
mod served;

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::ClusterRequests;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use self::definitions::Definitions;
use self::dry_runs::DryRuns;
use self::listings::Listings;
use self::names_and_events::NamesAndEvents;
use self::objects::Objects;
use crate::api_client::ApiClient;
use crate::discovery;
use crate::error::RequestError;
use crate::options::FetchMode;
use crate::publisher::{ChangeLevel, Publisher};
use crate::requests::MergedRequests;
use crate::schema_cache::SchemaCache;
use crate::session_handle::{SessionHandle, Update};
use crate::task::{Task, sleep_until_some};

/// A watch cannot tell a quiet server from a frozen one. After this long without a response, the
/// user's next edit starts a probe.
const PROBE_AFTER_SILENCE: Duration = Duration::from_secs(5);

/// What outlasts a session.
pub(crate) struct ClusterState {
    pub api: Arc<ApiClient>,
    pub mode: FetchMode,
    pub schemas: SchemaCache,
    pub requests: watch::Receiver<MergedRequests>,
    pub publisher: Publisher,
}

impl ClusterState {
    /// How often the user has asked for a refresh.
    pub fn refreshes(&self) -> u64 {
        self.requests.borrow().refreshes
    }
}

pub(crate) struct Session<'a> {
    state: &'a mut ClusterState,
    handle: SessionHandle,
    updates: mpsc::UnboundedReceiver<Update>,
    /// The union of everyone's requests.
    requests: ClusterRequests,
    /// The revisions that `requests` was taken from.
    revision: Option<u64>,
    reads_revision: Option<u64>,
    definitions: Definitions,
    objects: Objects,
    listings: Listings,
    names_and_events: NamesAndEvents,
    dry_runs: DryRuns,
    probe: Option<Task>,
    /// A request has failed in a way that may mean that the cluster is lost. Nothing is published
    /// until the probe has answered.
    awaits_probe: bool,
}

impl<'a> Session<'a> {
    pub fn new(state: &'a mut ClusterState) -> Session<'a> {
        let (handle, updates) = SessionHandle::new(state.api.clone(), state.mode);
        Session {
            state,
            updates,
            requests: ClusterRequests::default(),
            revision: None,
            reads_revision: None,
            definitions: Definitions::new(handle.clone()),
            objects: Objects::new(handle.clone()),
            listings: Listings::new(handle.clone()),
            names_and_events: NamesAndEvents::new(handle.clone()),
            dry_runs: DryRuns::new(handle.clone()),
            handle,
            probe: None,
            awaits_probe: false,
        }
    }

    /// Returns `Ok` when the count of refreshes has moved on, and an error when the cluster is
    /// lost.
    pub async fn run(mut self, refreshes: u64) -> Result<(), RequestError> {
        self.state.requests.mark_changed();
        loop {
            let publish_at = self.publish_deadline();
            tokio::select! {
                biased;
                Ok(()) = self.state.requests.changed() => {
                    if self.state.refreshes() != refreshes {
                        return Ok(());
                    }
                    self.on_requests_changed();
                }
                () = sleep_until_some(publish_at) => self.state.publisher.publish(),
                () = sleep_until_some(self.definitions.deadline()) => {
                    self.definitions.rediscover(&self.state.schemas, &self.requests);
                }
                Some(update) = self.updates.recv() => self.on_update(update)?,
            }

            if let Some(revision) = self.revision
                && self.is_synced()
            {
                self.state.publisher.mark_synced(revision);
            }
        }
    }

    fn publish_deadline(&self) -> Option<Instant> {
        if self.awaits_probe { None } else { self.state.publisher.deadline() }
    }

    fn on_requests_changed(&mut self) {
        if self.handle.is_watching() && self.handle.api.time_since_response() > PROBE_AFTER_SILENCE
        {
            self.definitions.rediscover_if_unwatched();
            self.start_probe();
        }

        let merged = self.state.requests.borrow_and_update().clone();
        if self.reads_revision != Some(merged.reads_revision) {
            self.requests = merged.union();
            self.reconcile();
        } else if self.revision != Some(merged.revision) {
            self.requests.dry_runs = merged.dry_runs();
            let ClusterState { schemas, publisher, .. } = &mut *self.state;
            self.dry_runs.reconcile(&schemas.catalog, &self.requests, publisher);
        }
        self.revision = Some(merged.revision);
        self.reads_revision = Some(merged.reads_revision);
    }

    fn reconcile(&mut self) {
        let ClusterState { schemas, publisher, .. } = &mut *self.state;
        self.definitions.reconcile(schemas, &self.requests);
        self.objects.reconcile(&schemas.catalog, &self.requests, publisher);
        self.listings.reconcile(&schemas.catalog, &self.requests, publisher);
        self.names_and_events.reconcile(&schemas.catalog, &self.requests, publisher);
        self.dry_runs.reconcile(&schemas.catalog, &self.requests, publisher);
    }

    fn on_update(&mut self, update: Update) -> Result<(), RequestError> {
        let ClusterState { schemas, publisher, .. } = &mut *self.state;
        match update {
            Update::Objects(objects) => {
                let any_appeared = self.objects.on_objects(objects, &self.requests, publisher);
                if any_appeared {
                    self.dry_runs.forget_not_found(publisher);
                    self.dry_runs.reconcile(&schemas.catalog, &self.requests, publisher);
                }
            }
            Update::ScopeTooWide { scope, size } => {
                self.objects.on_scope_too_wide(scope, size);
                self.objects.reconcile(&schemas.catalog, &self.requests, publisher);
            }
            Update::Listing(listing_ref, listing) => {
                self.listings.on_listing(listing_ref, listing, publisher);
            }
            Update::Names { collection, names } => {
                self.names_and_events.on_names(collection, names, publisher);
            }
            Update::Events { namespace, events } => {
                self.names_and_events.on_events(&namespace, events, &self.requests, publisher);
            }
            Update::DryRun { id, response } => self.dry_runs.on_response(id, response, publisher),
            Update::Schemas(result) => self.on_schemas(*result?),
            Update::DefinitionsChanged => {
                self.dry_runs.forget_who_serves();
                self.definitions.on_change();
            }
            Update::CrdWatchStarted => self.definitions.on_crd_watch_started(),
            Update::CrdWatchStopped => self.definitions.on_crd_watch_stopped(),
            Update::ProbeNeeded => {
                self.awaits_probe = true;
                self.start_probe();
            }
            Update::Probed(result) => {
                self.probe = None;
                self.awaits_probe = false;
                result?;
            }
        }
        Ok(())
    }

    fn on_schemas(&mut self, new: SchemaCache) {
        let ClusterState { schemas, publisher, .. } = &mut *self.state;
        if !Arc::ptr_eq(&new.catalog, &schemas.catalog) {
            self.dry_runs.forget_redefined(&schemas.catalog, &new.catalog, publisher);
            publisher.draft.catalog = Some(new.catalog.clone());
            publisher.mark_changed(ChangeLevel::Major);
        }
        *schemas = new;
        self.definitions.on_update_finished();
        self.reconcile();
    }

    fn start_probe(&mut self) {
        if self.probe.is_some() {
            return;
        }
        let session = self.handle.clone();
        self.probe = Some(Task::spawn(async move {
            session.send(Update::Probed(discovery::probe(&session.api).await));
        }));
    }

    fn is_synced(&self) -> bool {
        !self.awaits_probe
            && self.definitions.is_synced()
            && self.objects.is_synced()
            && self.listings.is_synced()
            && self.names_and_events.is_synced()
            && self.dry_runs.is_synced()
    }
}
