//! Decides when to load schemas, and when to ask again what the cluster serves.

use std::time::Duration;

use kubetf_kubernetes::Wants;
use tokio::time::{Instant, sleep};

use super::{Link, Report};
use crate::cluster::Mode;
use crate::collection::Query;
use crate::discovery;
use crate::failure::{Backoff, Failure};
use crate::library::Library;
use crate::task::Task;

/// Discovery and OpenAPI follow a change to a CRD at their own pace, so it is looked for several
/// times.
const SURVEYS_AFTER_CHANGE_MS: [u64; 3] = [200, 1500, 5000];
/// A new CRD is served about a second before its schema is published.
const PAUSES_FOR_A_SCHEMA_MS: [u64; 4] = [400, 700, 900, 2000];

pub(super) struct Definitions {
    link: Link,
    /// The one job that may change the library.
    job: Option<Task>,
    /// The times of the surveys to come, the next one last.
    planned: Vec<Instant>,
    backoff: Backoff,
    /// False where the user may not watch CRDs.
    is_watched: bool,
    _watches: Vec<Task>,
}

impl Definitions {
    pub fn new(link: Link) -> Definitions {
        let queries = discovery::definitions().into_iter().filter(|_| link.mode == Mode::Watch);
        let _watches = queries
            .enumerate()
            .map(|(index, query)| Task::spawn(watch(link.clone(), query, index == 0)))
            .collect();
        Definitions {
            link,
            job: None,
            planned: Vec::new(),
            backoff: Backoff::default(),
            is_watched: false,
            _watches,
        }
    }

    pub fn reconcile(&mut self, library: &Library, wants: &Wants) {
        if self.job.is_some() {
            return;
        }
        if !library.lacking(&wants.kinds).is_empty() {
            self.start(library, wants, false);
        } else if self.link.mode == Mode::Watch
            && self.planned.is_empty()
            && library.is_waiting_for(&wants.kinds)
        {
            self.planned.push(Instant::now() + self.backoff.after(&Failure::Malformed));
        }
    }

    /// The next survey is not put off, or a stream of changes would put it off for ever.
    pub fn note_change(&mut self) {
        if self.link.mode == Mode::Watch {
            let next = self.planned.pop();
            self.planned = SURVEYS_AFTER_CHANGE_MS
                .iter()
                .rev()
                .map(|&ms| Instant::now() + Duration::from_millis(ms))
                .collect();
            if let (Some(next), Some(first)) = (next, self.planned.last_mut()) {
                *first = next.min(*first);
            }
        }
    }

    /// A CRD may have come since the last survey, and before the watch began.
    pub fn set_watched(&mut self, is_watched: bool) {
        self.is_watched = is_watched;
        if is_watched && self.planned.is_empty() {
            self.planned.push(Instant::now() + Duration::from_millis(SURVEYS_AFTER_CHANGE_MS[0]));
        }
    }

    pub fn survey_if_unwatched(&mut self) {
        if !self.is_watched {
            self.planned.push(Instant::now());
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.planned.last().copied().filter(|_| self.job.is_none())
    }

    pub fn survey(&mut self, library: &Library, wants: &Wants) {
        self.planned.retain(|&time| time > Instant::now());
        self.start(library, wants, true);
    }

    pub fn finish(&mut self) {
        self.job = None;
    }

    pub fn is_settled(&self) -> bool {
        self.job.is_none()
    }

    fn start(&mut self, library: &Library, wants: &Wants, survey: bool) {
        let (link, mut library, kinds) =
            (self.link.clone(), Box::new(library.clone()), wants.kinds.clone());
        self.job = Some(Task::spawn(async move {
            let updated = async {
                if survey {
                    library.survey(&link.api).await?;
                }
                library.load(&link.api, library.lacking(&kinds)).await?;
                for pause in PAUSES_FOR_A_SCHEMA_MS {
                    if library.is_unpublished(&kinds) {
                        sleep(Duration::from_millis(pause)).await;
                        library.survey(&link.api).await?;
                        library.load(&link.api, library.lacking(&kinds)).await?;
                    }
                }
                Ok(library)
            };
            link.report(Report::Library(updated.await));
        }));
    }
}

async fn watch(link: Link, query: Query, is_of_crds: bool) {
    let mut backoff = Backoff::default();
    let mut has_gap = false;
    let set_watched = |is_watched| {
        if is_of_crds {
            link.report(Report::DefinitionsWatched(is_watched));
        }
    };
    loop {
        let on_start = || {
            set_watched(true);
            if has_gap {
                link.report(Report::DefinitionsChanged);
            }
        };
        let Err(failure) = discovery::follow(&link.api, &query, on_start, || {
            link.report(Report::DefinitionsChanged)
        })
        .await;
        set_watched(false);
        if failure.is_beyond_rights() || failure.has_code(404) {
            return;
        }
        link.doubt(&failure);
        has_gap = true;
        sleep(backoff.after(&failure)).await;
    }
}
