//! One spell of contact with a cluster: starts and stops the work that the demand calls for, and
//! gathers its reports.

mod definitions;
mod dry_runs;
mod names_and_events;
mod objects;

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::{CollectionRef, DryRunResponse};
use kubetf_kubernetes::{Catalog, ClusterRequests, Gvk, Live, ObjectRef};
use smol_str::SmolStr;
use tokio::sync::mpsc;

use self::definitions::Definitions;
use self::dry_runs::DryRuns;
use self::names_and_events::NamesAndEvents;
use self::objects::Objects;
use crate::api_client::ApiClient;
use crate::cluster::FetchMode;
use crate::discovery;
use crate::error::RequestError;
use crate::list_watch::{ListWatch, is_valid_path_segment};
use crate::metadata_reflector::ObjectEvent;
use crate::publisher::ChangeLevel;
use crate::schema_cache::SchemaCache;
use crate::scope::Scope;
use crate::supervisor::Supervisor;
use crate::task::{Task, sleep_until_some};

/// A watch cannot tell a quiet server from a frozen one. After this long, the user's next edit has
/// it asked.
const PROBE_AFTER_SILENCE: Duration = Duration::from_secs(5);

pub(crate) struct Session<'a> {
    supervisor: &'a mut Supervisor,
    handle: SessionHandle,
    updates: mpsc::UnboundedReceiver<Update>,
    requests: ClusterRequests,
    /// Of the demand that `wants` came from.
    revision: Option<u64>,
    definitions: Definitions,
    objects: Objects,
    extras: NamesAndEvents,
    dry_runs: DryRuns,
    probe: Option<Task>,
    /// A request failed in a way that may mean that the cluster is lost, and the probe has yet to
    /// say.
    awaits_probe: bool,
}

/// What a background task needs of its session.
#[derive(Clone)]
pub(crate) struct SessionHandle {
    pub api: Arc<ApiClient>,
    pub mode: FetchMode,
    updates: mpsc::UnboundedSender<Update>,
}

pub(crate) enum Update {
    Objects(Vec<(ObjectRef, Live)>),
    TooWide(Scope, usize),
    Names(CollectionRef, Arc<[SmolStr]>),
    Warnings(SmolStr, Vec<Arc<ObjectEvent>>),
    DryRun(u64, DryRunResponse),
    Schemas(Result<Box<SchemaCache>, RequestError>),
    DefinitionsChanged,
    DefinitionsWatched(bool),
    ProbeNeeded,
    Probed(Result<(), RequestError>),
}

impl SessionHandle {
    pub fn send(&self, report: Update) {
        let _ = self.updates.send(report);
    }

    /// Has the session find out whether a failure is a sign of something larger.
    pub fn probe_after(&self, failure: &RequestError) {
        match failure {
            RequestError::Status { code: 404, .. } => self.send(Update::DefinitionsChanged),
            RequestError::Status { code: ..500, .. } | RequestError::Malformed => {}
            _ => self.send(Update::ProbeNeeded),
        }
    }
}

impl<'a> Session<'a> {
    pub fn new(supervisor: &'a mut Supervisor) -> Session<'a> {
        let (sender, reports) = mpsc::unbounded_channel();
        let link =
            SessionHandle { api: supervisor.api.clone(), mode: supervisor.mode, updates: sender };
        Session {
            supervisor,
            updates: reports,
            requests: ClusterRequests::default(),
            revision: None,
            definitions: Definitions::new(link.clone()),
            objects: Objects::new(link.clone()),
            extras: NamesAndEvents::new(link.clone()),
            dry_runs: DryRuns::new(link.clone()),
            handle: link,
            probe: None,
            awaits_probe: false,
        }
    }

    /// Ends well when the user asks for another refresh, and fails when the cluster is lost.
    pub async fn run(mut self, refreshes: u64) -> Result<(), RequestError> {
        self.supervisor.requests.mark_changed();
        loop {
            let publication = self.supervisor.publisher.deadline().filter(|_| !self.awaits_probe);
            tokio::select! {
                biased;
                Ok(()) = self.supervisor.requests.changed() => {
                    if self.supervisor.requests.borrow().refreshes != refreshes {
                        return Ok(());
                    }
                    self.on_requests_changed();
                }
                () = sleep_until_some(publication) => self.supervisor.publisher.publish(),
                () = sleep_until_some(self.definitions.deadline()) => self.definitions.rediscover(&self.supervisor.schemas, &self.requests),
                Some(report) = self.updates.recv() => self.on_update(report)?,
            }
            if let Some(revision) = self.revision.filter(|_| self.is_synced()) {
                self.supervisor.publisher.mark_synced(revision);
            }
        }
    }

    fn on_requests_changed(&mut self) {
        if self.handle.mode == FetchMode::Watch
            && self.handle.api.time_since_response() > PROBE_AFTER_SILENCE
        {
            self.definitions.rediscover_if_unwatched();
            self.probe();
        }
        let demand = self.supervisor.requests.borrow_and_update().clone();
        if self.revision.replace(demand.revision) != Some(demand.revision) {
            self.requests = demand.union();
            self.reconcile();
        }
    }

    fn reconcile(&mut self) {
        let Supervisor { schemas: library, publisher, .. } = &mut *self.supervisor;
        self.definitions.reconcile(library, &self.requests);
        self.objects.reconcile(&library.catalog, &self.requests, publisher);
        self.extras.reconcile(&library.catalog, &self.requests, publisher);
        self.dry_runs.reconcile(&library.catalog, &self.requests, publisher);
    }

    fn on_update(&mut self, report: Update) -> Result<(), RequestError> {
        let Supervisor { schemas: library, publisher, .. } = &mut *self.supervisor;
        match report {
            Update::Objects(objects) => {
                if self.objects.on_objects(objects, &self.requests, publisher) {
                    self.dry_runs.forget_not_found(publisher);
                    self.dry_runs.reconcile(&library.catalog, &self.requests, publisher);
                }
            }
            Update::TooWide(scope, size) => {
                self.objects.narrow(scope, size);
                self.objects.reconcile(&library.catalog, &self.requests, publisher);
            }
            Update::Names(collection, names) => self.extras.on_names(collection, names, publisher),
            Update::Warnings(namespace, warnings) => {
                self.extras.on_warnings(&namespace, warnings, &self.requests, publisher)
            }
            Update::DryRun(id, verdict) => self.dry_runs.on_response(id, verdict, publisher),
            Update::Schemas(library) => self.on_schemas(*library?),
            Update::DefinitionsChanged => {
                self.dry_runs.forget_who_serves();
                self.definitions.on_change();
            }
            Update::DefinitionsWatched(is_watched) => self.definitions.set_watched(is_watched),
            Update::ProbeNeeded => {
                self.awaits_probe = true;
                self.probe();
            }
            Update::Probed(outcome) => {
                (self.probe, self.awaits_probe) = (None, false);
                outcome?;
            }
        }
        Ok(())
    }

    fn on_schemas(&mut self, library: SchemaCache) {
        let publisher = &mut self.supervisor.publisher;
        if !Arc::ptr_eq(&library.catalog, &self.supervisor.schemas.catalog) {
            self.dry_runs.forget_redefined(
                &self.supervisor.schemas.catalog,
                &library.catalog,
                publisher,
            );
            publisher.draft.catalog = Some(library.catalog.clone());
            publisher.mark_changed(ChangeLevel::Major);
        }
        self.definitions.finish();
        self.supervisor.schemas = library;
        self.reconcile();
    }

    fn probe(&mut self) {
        let link = self.handle.clone();
        self.probe.get_or_insert_with(|| {
            Task::spawn(async move { link.send(Update::Probed(discovery::probe(&link.api).await)) })
        });
    }

    fn is_synced(&self) -> bool {
        !self.awaits_probe
            && self.definitions.is_synced()
            && self.objects.is_synced()
            && self.extras.is_synced()
            && self.dry_runs.is_synced()
    }
}

/// `None` if the kind is not served, or cannot be in that namespace.
fn list_watch_for(catalog: &Catalog, gvk: &Gvk, namespace: Option<&str>) -> Option<ListWatch> {
    let resource = catalog.discovered_resource(gvk).filter(|resource| {
        namespace.is_none_or(|name| resource.namespaced && is_valid_path_segment(name))
    })?;
    Some(ListWatch::new(&gvk.api_version(), &resource.plural, namespace))
}

/// Whether the cluster could hold such an object.
fn can_exist(catalog: &Catalog, object: &ObjectRef) -> bool {
    catalog
        .discovered_resource(&object.gvk)
        .is_some_and(|resource| resource.namespaced == object.namespace.is_some())
        && is_valid_path_segment(&object.name)
        && object.namespace.as_deref().is_none_or(is_valid_path_segment)
}
