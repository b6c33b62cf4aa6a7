//! Makes the requested dry runs, two at a time, and keeps each response for as long as it is valid.

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunRequest, DryRunResponse};
use kubetf_kubernetes::{Catalog, ClusterRequests, Gvk};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::sleep;

use super::served::plural_for;
use crate::aggregation::{self, ServedBy};
use crate::backoff::Backoff;
use crate::dry_run;
use crate::error::RequestError;
use crate::publisher::{ChangeLevel, Publisher};
use crate::session_handle::{SessionHandle, Update};
use crate::task::Task;

const MAX_CONCURRENT_DRY_RUNS: usize = 2;
/// Each keystroke changes a dry run's id, and so cancels the run of the keystroke before.
const DEBOUNCE: Duration = Duration::from_millis(400);

pub(super) struct DryRuns {
    session: SessionHandle,
    permits: Arc<Semaphore>,
    /// Every requested dry run by its id, whether or not it has been answered.
    runs: FxHashMap<u64, (Arc<DryRunRequest>, Task)>,
    /// The ids of the dry runs that have no response yet.
    pending: FxHashSet<u64>,
    /// Who serves each kind. The first dry run of a kind finds that out.
    served_by: FxHashMap<Gvk, Arc<OnceCell<ServedBy>>>,
}

impl DryRuns {
    pub fn new(session: SessionHandle) -> DryRuns {
        DryRuns {
            session,
            permits: Arc::new(Semaphore::new(MAX_CONCURRENT_DRY_RUNS)),
            runs: FxHashMap::default(),
            pending: FxHashSet::default(),
            served_by: FxHashMap::default(),
        }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        requests: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        let ids: FxHashSet<_> = requests.dry_runs.iter().map(|request| request.id).collect();
        self.forget_where(publisher, |request, _| !ids.contains(&request.id));
        for request in &requests.dry_runs {
            if !self.runs.contains_key(&request.id) {
                self.start(catalog, request);
            }
        }
    }

    fn start(&mut self, catalog: &Catalog, request: &Arc<DryRunRequest>) {
        let task = DryRunTask {
            session: self.session.clone(),
            permits: self.permits.clone(),
            served_by: self.served_by.entry(request.target.gvk.clone()).or_default().clone(),
            request: request.clone(),
        };
        let plural = plural_for(catalog, &request.target).map(SmolStr::from);
        self.pending.insert(request.id);
        self.runs.insert(request.id, (request.clone(), Task::spawn(task.run(plural))));
    }

    pub fn on_response(&mut self, id: u64, response: DryRunResponse, publisher: &mut Publisher) {
        self.pending.remove(&id);
        if self.runs.contains_key(&id)
            && publisher.draft.dry_runs.get(&id).is_none_or(|old| **old != response)
        {
            publisher.draft.dry_runs.insert(id, Arc::new(response));
            publisher.mark_changed(ChangeLevel::Major);
        }
    }

    /// Call this when an object has appeared. It may be the namespace that a dry run lacked.
    pub fn forget_not_found(&mut self, publisher: &mut Publisher) {
        self.forget_where(publisher, |_, outcome| {
            matches!(outcome, Some(DryRunOutcome::Rejected(404, _)))
        });
    }

    /// Call this when a CRD or an APIService has changed.
    pub fn forget_who_serves(&mut self) {
        self.served_by.clear();
    }

    /// Forgets the dry runs whose kind differs between the two catalogs.
    pub fn forget_redefined(&mut self, old: &Catalog, new: &Catalog, publisher: &mut Publisher) {
        self.forget_who_serves();
        self.forget_where(publisher, |request, _| is_redefined(&request.target.gvk, old, new));
    }

    fn forget_where(
        &mut self,
        publisher: &mut Publisher,
        is_outdated: impl Fn(&DryRunRequest, Option<&DryRunOutcome>) -> bool,
    ) {
        let responses = &mut publisher.draft.dry_runs;
        self.runs.retain(|id, (request, _)| {
            !is_outdated(request, responses.get(id).map(|response| &response.outcome))
        });
        self.pending.retain(|id| self.runs.contains_key(id));
        responses.retain(|id, _| self.runs.contains_key(id));
    }

    pub fn is_synced(&self) -> bool {
        self.pending.is_empty()
    }
}

fn is_redefined(gvk: &Gvk, old: &Catalog, new: &Catalog) -> bool {
    let has_new_schema = match (old.api_resource(gvk), new.api_resource(gvk)) {
        (Some(old), Some(new)) => !Arc::ptr_eq(&old, &new),
        _ => false,
    };
    has_new_schema || old.discovered_resource(gvk) != new.discovered_resource(gvk)
}

struct DryRunTask {
    session: SessionHandle,
    permits: Arc<Semaphore>,
    served_by: Arc<OnceCell<ServedBy>>,
    request: Arc<DryRunRequest>,
}

impl DryRunTask {
    /// `plural` is `None` if the cluster cannot hold the object.
    async fn run(self, plural: Option<SmolStr>) {
        let Some(plural) = plural else {
            self.respond(failed("the cluster has no place for such an object".into()));
            return;
        };
        if self.session.is_watching() {
            sleep(DEBOUNCE).await;
        }

        let mut backoff = Backoff::default();
        while let Err(error) = self.attempt(&plural).await {
            tracing::warn!(%plural, error = %error.for_log(), "a dry run got no answer");
            self.session.probe_after(&error);
            self.respond(failed(error.to_string()));
            if !self.session.is_watching() {
                return;
            }
            sleep(backoff.next_delay(&error)).await;
        }
    }

    /// Sends the dry run only if the API server serves the kind itself.
    async fn attempt(&self, plural: &str) -> Result<(), RequestError> {
        let _permit = self.permits.acquire().await;
        let api = &self.session.api;
        let gvk = &self.request.target.gvk;
        let served_by =
            self.served_by.get_or_try_init(|| aggregation::served_by(api, gvk, plural)).await?;
        self.respond(match served_by {
            ServedBy::ApiServer => dry_run::send(api, plural, &self.request).await?,
            ServedBy::AggregatedApi => withheld(gvk, "is an aggregated API"),
            ServedBy::Unknown => withheld(
                gvk,
                "may be an aggregated API (you may read neither its APIService nor its CRD)",
            ),
        });
        Ok(())
    }

    fn respond(&self, response: DryRunResponse) {
        self.session.send(Update::DryRun { id: self.request.id, response });
    }
}

fn withheld(gvk: &Gvk, reason: &str) -> DryRunResponse {
    failed(format!("{} {reason}, which could ignore `dryRun` and really write", gvk.api_version()))
}

fn failed(reason: String) -> DryRunResponse {
    DryRunResponse { outcome: DryRunOutcome::Failed(reason), warnings: Vec::new() }
}
