//! Decides when to load schemas, and when to ask again what the cluster serves.

use std::time::Duration;

use kubetf_kubernetes::ClusterRequests;
use tokio::time::{Instant, sleep};

use super::{SessionHandle, Update};
use crate::cluster::FetchMode;
use crate::discovery;
use crate::error::{Backoff, RequestError};
use crate::list_watch::ListWatch;
use crate::schema_cache::SchemaCache;
use crate::task::Task;

/// Discovery and OpenAPI follow a change to a CRD at their own pace, so it is looked for several
/// times.
const REDISCOVERY_DELAYS_MS: [u64; 3] = [200, 1500, 5000];
/// A new CRD is served about a second before its schema is published.
const SCHEMA_RETRY_DELAYS_MS: [u64; 4] = [400, 700, 900, 2000];

pub(super) struct Definitions {
    session: SessionHandle,
    /// The one job that may change the library.
    update: Option<Task>,
    /// The times of the surveys to come, the next one last.
    scheduled: Vec<Instant>,
    backoff: Backoff,
    /// False where the user may not watch CRDs.
    is_watched: bool,
    _watches: Vec<Task>,
}

impl Definitions {
    pub fn new(link: SessionHandle) -> Definitions {
        let queries =
            discovery::definitions().into_iter().filter(|_| link.mode == FetchMode::Watch);
        let _watches = queries
            .enumerate()
            .map(|(index, query)| Task::spawn(watch(link.clone(), query, index == 0)))
            .collect();
        Definitions {
            session: link,
            update: None,
            scheduled: Vec::new(),
            backoff: Backoff::default(),
            is_watched: false,
            _watches,
        }
    }

    pub fn reconcile(&mut self, library: &SchemaCache, wants: &ClusterRequests) {
        if self.update.is_some() {
            return;
        }
        if !library.stale_groups(&wants.kinds).is_empty() {
            self.start(library, wants, false);
        } else if self.session.mode == FetchMode::Watch
            && self.scheduled.is_empty()
            && library.is_waiting_for(&wants.kinds)
        {
            self.scheduled.push(Instant::now() + self.backoff.next_delay(&RequestError::Malformed));
        }
    }

    /// The next survey is not put off, or a stream of changes would put it off for ever.
    pub fn on_change(&mut self) {
        if self.session.mode == FetchMode::Watch {
            let next = self.scheduled.pop();
            self.scheduled = REDISCOVERY_DELAYS_MS
                .iter()
                .rev()
                .map(|&ms| Instant::now() + Duration::from_millis(ms))
                .collect();
            if let (Some(next), Some(first)) = (next, self.scheduled.last_mut()) {
                *first = next.min(*first);
            }
        }
    }

    /// A CRD may have come since the last survey, and before the watch began.
    pub fn set_watched(&mut self, is_watched: bool) {
        self.is_watched = is_watched;
        if is_watched && self.scheduled.is_empty() {
            self.scheduled.push(Instant::now() + Duration::from_millis(REDISCOVERY_DELAYS_MS[0]));
        }
    }

    pub fn rediscover_if_unwatched(&mut self) {
        if !self.is_watched {
            self.scheduled.push(Instant::now());
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.scheduled.last().copied().filter(|_| self.update.is_none())
    }

    pub fn rediscover(&mut self, library: &SchemaCache, wants: &ClusterRequests) {
        self.scheduled.retain(|&time| time > Instant::now());
        self.start(library, wants, true);
    }

    pub fn finish(&mut self) {
        self.update = None;
    }

    pub fn is_synced(&self) -> bool {
        self.update.is_none()
    }

    fn start(&mut self, library: &SchemaCache, wants: &ClusterRequests, survey: bool) {
        let (link, mut library, kinds) =
            (self.session.clone(), Box::new(library.clone()), wants.kinds.clone());
        self.update = Some(Task::spawn(async move {
            let updated = async {
                if survey {
                    library.survey(&link.api).await?;
                }
                library.load(&link.api, library.stale_groups(&kinds)).await?;
                for pause in SCHEMA_RETRY_DELAYS_MS {
                    if library.is_unpublished(&kinds) {
                        sleep(Duration::from_millis(pause)).await;
                        library.survey(&link.api).await?;
                        library.load(&link.api, library.stale_groups(&kinds)).await?;
                    }
                }
                Ok(library)
            };
            link.send(Update::Schemas(updated.await));
        }));
    }
}

async fn watch(link: SessionHandle, query: ListWatch, is_of_crds: bool) {
    let mut backoff = Backoff::default();
    let mut has_gap = false;
    let set_watched = |is_watched| {
        if is_of_crds {
            link.send(Update::DefinitionsWatched(is_watched));
        }
    };
    loop {
        let on_start = || {
            set_watched(true);
            if has_gap {
                link.send(Update::DefinitionsChanged);
            }
        };
        let Err(failure) = discovery::follow(&link.api, &query, on_start, || {
            link.send(Update::DefinitionsChanged)
        })
        .await;
        set_watched(false);
        if failure.is_not_allowed() || failure.has_code(404) {
            return;
        }
        link.probe_after(&failure);
        has_gap = true;
        sleep(backoff.next_delay(&failure)).await;
    }
}
