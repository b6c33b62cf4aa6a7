//! Decides when to load schemas and when to run discovery again. It watches CRDs and APIServices,
//! whose changes change what the cluster serves.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use http::StatusCode;
use kubetf_kubernetes::{ClusterRequests, Gvk};
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use crate::api_client::ApiClient;
use crate::backoff::Backoff;
use crate::error::RequestError;
use crate::list_watch::{ListPage, ListWatch};
use crate::schema_cache::SchemaCache;
use crate::session_handle::{SessionHandle, Update};
use crate::task::Task;

/// Discovery and OpenAPI follow a change to a CRD at their own pace, so they are read several
/// times.
const REDISCOVERY_DELAYS: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_millis(1500), Duration::from_secs(5)];
/// A new CRD is served about a second before its schema is published.
const SCHEMA_RETRY_DELAYS_MS: [u64; 4] = [400, 700, 900, 2000];

pub(super) struct Definitions {
    session: SessionHandle,
    /// The one task that is making a new schema cache.
    update: Option<Task>,
    /// When discovery is to run again. The next time is the last element.
    scheduled: Vec<Instant>,
    backoff: Backoff,
    /// This stays false if the user may not watch CRDs.
    are_crds_watched: bool,
    _watches: Vec<Task>,
}

#[derive(Clone, Copy, PartialEq)]
enum UpdateKind {
    LoadSchemas,
    RediscoverFirst,
}

#[derive(Clone, Copy, PartialEq)]
enum DefinitionKind {
    Crd,
    ApiService,
}

impl Definitions {
    pub fn new(session: SessionHandle) -> Definitions {
        let mut watches = Vec::new();
        if session.is_watching() {
            for kind in [DefinitionKind::Crd, DefinitionKind::ApiService] {
                watches.push(Task::spawn(watch_definitions(session.clone(), kind)));
            }
        }
        Definitions {
            session,
            update: None,
            scheduled: Vec::new(),
            backoff: Backoff::default(),
            are_crds_watched: false,
            _watches: watches,
        }
    }

    pub fn reconcile(&mut self, schemas: &SchemaCache, requests: &ClusterRequests) {
        if self.update.is_some() {
            return;
        }
        if !schemas.api_versions_to_load(&requests.kinds).is_empty() {
            self.start_update(schemas, requests, UpdateKind::LoadSchemas);
        } else if self.session.is_watching()
            && self.scheduled.is_empty()
            && schemas.has_transient_error(&requests.kinds)
        {
            self.scheduled.push(Instant::now() + self.backoff.next_default_delay());
        }
    }

    pub fn on_change(&mut self) {
        if !self.session.is_watching() {
            return;
        }
        let now = Instant::now();
        let mut times = REDISCOVERY_DELAYS.map(|delay| now + delay);
        // The next run is never postponed, or a stream of changes would postpone it for ever.
        if let Some(&next) = self.scheduled.last() {
            times[0] = times[0].min(next);
        }
        self.scheduled = times.into_iter().rev().collect();
    }

    pub fn on_crd_watch_started(&mut self) {
        self.are_crds_watched = true;
        // A CRD may have come after the last discovery, and before the watch began.
        if self.scheduled.is_empty() {
            self.scheduled.push(Instant::now() + REDISCOVERY_DELAYS[0]);
        }
    }

    pub fn on_crd_watch_stopped(&mut self) {
        self.are_crds_watched = false;
    }

    pub fn on_update_finished(&mut self) {
        self.update = None;
    }

    pub fn rediscover_if_unwatched(&mut self) {
        if !self.are_crds_watched {
            self.scheduled.push(Instant::now());
        }
    }

    /// When [`Definitions::rediscover`] is next due.
    pub fn deadline(&self) -> Option<Instant> {
        if self.update.is_some() { None } else { self.scheduled.last().copied() }
    }

    pub fn rediscover(&mut self, schemas: &SchemaCache, requests: &ClusterRequests) {
        self.scheduled.retain(|&time| time > Instant::now());
        self.start_update(schemas, requests, UpdateKind::RediscoverFirst);
    }

    pub fn is_synced(&self) -> bool {
        self.update.is_none()
    }

    fn start_update(
        &mut self,
        schemas: &SchemaCache,
        requests: &ClusterRequests,
        kind: UpdateKind,
    ) {
        let session = self.session.clone();
        let schemas = Box::new(schemas.clone());
        let kinds = requests.kinds.clone();
        self.update = Some(Task::spawn(async move {
            let result = update_schemas(&session.api, schemas, &kinds, kind).await;
            session.send(Update::Schemas(result));
        }));
    }
}

async fn update_schemas(
    api: &ApiClient,
    mut schemas: Box<SchemaCache>,
    kinds: &BTreeSet<Gvk>,
    update: UpdateKind,
) -> Result<Box<SchemaCache>, RequestError> {
    if update == UpdateKind::RediscoverFirst {
        schemas.discover(api).await?;
    }
    schemas.load(api, kinds).await?;

    for delay in SCHEMA_RETRY_DELAYS_MS {
        if !schemas.has_unpublished_schema(kinds) {
            break;
        }
        sleep(Duration::from_millis(delay)).await;
        schemas.discover(api).await?;
        schemas.load(api, kinds).await?;
    }
    Ok(schemas)
}

/// Returns if the user may not watch the collection, or the server does not have it.
async fn watch_definitions(session: SessionHandle, kind: DefinitionKind) {
    let mut backoff = Backoff::default();
    let mut is_retry = false;
    loop {
        let Err(error) = report_changes(&session, kind, is_retry).await;
        let plural = kind.plural();
        tracing::info!(plural, error = %error.for_log(), "cannot watch what the cluster serves");
        if kind == DefinitionKind::Crd {
            session.send(Update::CrdWatchStopped);
        }
        if error.is_not_allowed() || error.has_status(StatusCode::NOT_FOUND) {
            return;
        }

        session.probe_after(&error);
        is_retry = true;
        sleep(backoff.next_delay(&error)).await;
    }
}

async fn report_changes(
    session: &SessionHandle,
    kind: DefinitionKind,
    is_retry: bool,
) -> Result<Infallible, RequestError> {
    let list_watch = ListWatch::new(kind.api_version(), kind.plural(), None).metadata_only();
    // The list only supplies the resource version to watch from.
    let page: ListPage<IgnoredAny> =
        serde_json::from_slice(&list_watch.list_page(&session.api, 1, "").await?)?;
    if kind == DefinitionKind::Crd {
        session.send(Update::CrdWatchStarted);
    }
    // Any change since the last watch failed has been missed.
    if is_retry {
        session.send(Update::DefinitionsChanged);
    }

    let mut events = list_watch.watch(&session.api, page.metadata.resource_version);
    loop {
        events.next().await?;
        session.send(Update::DefinitionsChanged);
    }
}

impl DefinitionKind {
    fn api_version(self) -> &'static str {
        match self {
            DefinitionKind::Crd => "apiextensions.k8s.io/v1",
            DefinitionKind::ApiService => "apiregistration.k8s.io/v1",
        }
    }

    fn plural(self) -> &'static str {
        match self {
            DefinitionKind::Crd => "customresourcedefinitions",
            DefinitionKind::ApiService => "apiservices",
        }
    }
}
