//! Makes the wanted dry runs, two at a time, and remembers each verdict for as long as it holds.

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunRequest, DryRunResponse};
use kubetf_kubernetes::{Catalog, ClusterRequests, Gvk};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::sleep;

use super::{SessionHandle, Update, can_exist, list_watch_for};
use crate::aggregation::{self, Served};
use crate::api_client::ApiClient;
use crate::cluster::FetchMode;
use crate::dry_run;
use crate::error::{Backoff, RequestError};
use crate::list_watch::ListWatch;
use crate::publisher::{ChangeLevel, Publisher};
use crate::task::Task;

const MAX_CONCURRENT_DRY_RUNS: usize = 2;
/// Each keystroke changes the id, and so cancels the run that the one before asked for.
const DEBOUNCE: Duration = Duration::from_millis(400);

pub(super) struct DryRuns {
    session: SessionHandle,
    permits: Arc<Semaphore>,
    /// By id, answered or not.
    runs: FxHashMap<u64, (Arc<DryRunRequest>, Task)>,
    pending: FxHashSet<u64>,
    /// Who serves each kind, which the first run of that kind finds out.
    served: FxHashMap<Gvk, Arc<OnceCell<Served>>>,
}

impl DryRuns {
    pub fn new(link: SessionHandle) -> DryRuns {
        let (runs, awaited, served) = Default::default();
        DryRuns {
            session: link,
            permits: Arc::new(Semaphore::new(MAX_CONCURRENT_DRY_RUNS)),
            runs,
            pending: awaited,
            served,
        }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        wants: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        let ids: FxHashSet<_> = wants.dry_runs.iter().map(|run| run.id).collect();
        self.forget(publisher, |run, _| !ids.contains(&run.id));
        for run in &wants.dry_runs {
            let query = list_watch_for(catalog, &run.target.gvk, run.target.namespace.as_deref());
            let query = query.filter(|_| can_exist(catalog, &run.target));
            self.runs.entry(run.id).or_insert_with(|| {
                self.pending.insert(run.id);
                let served = self.served.entry(run.target.gvk.clone()).or_default().clone();
                (
                    run.clone(),
                    Task::spawn(run_until_answered(
                        self.session.clone(),
                        self.permits.clone(),
                        served,
                        query,
                        run.clone(),
                    )),
                )
            });
        }
    }

    pub fn on_response(&mut self, id: u64, verdict: DryRunResponse, publisher: &mut Publisher) {
        self.pending.remove(&id);
        if self.runs.contains_key(&id)
            && publisher.draft.dry_runs.get(&id).is_none_or(|old| **old != verdict)
        {
            publisher.draft.dry_runs.insert(id, Arc::new(verdict));
            publisher.mark_changed(ChangeLevel::Major);
        }
    }

    /// For when something has appeared, such as the namespace that a run lacked.
    pub fn forget_not_found(&mut self, publisher: &mut Publisher) {
        self.forget(publisher, |_, verdict| {
            verdict
                .is_some_and(|verdict| matches!(verdict.outcome, DryRunOutcome::Rejected(404, _)))
        });
    }

    /// For when a CRD or an APIService has changed.
    pub fn forget_who_serves(&mut self) {
        self.served.clear();
    }

    pub fn forget_redefined(&mut self, old: &Catalog, new: &Catalog, publisher: &mut Publisher) {
        self.forget_who_serves();
        self.forget(publisher, |run, _| {
            let gvk = &run.target.gvk;
            let has_new_schema = old
                .api_resource(gvk)
                .zip(new.api_resource(gvk))
                .is_some_and(|(old, new)| !Arc::ptr_eq(&old, &new));
            has_new_schema || old.discovered_resource(gvk) != new.discovered_resource(gvk)
        });
    }

    fn forget(
        &mut self,
        publisher: &mut Publisher,
        is_void: impl Fn(&DryRunRequest, Option<&Arc<DryRunResponse>>) -> bool,
    ) {
        let verdicts = &mut publisher.draft.dry_runs;
        self.runs.retain(|id, (run, _)| !is_void(run, verdicts.get(id)));
        self.pending.retain(|id| self.runs.contains_key(id));
        verdicts.retain(|id, _| self.runs.contains_key(id));
    }

    pub fn is_synced(&self) -> bool {
        self.pending.is_empty()
    }
}

async fn run_until_answered(
    link: SessionHandle,
    turns: Arc<Semaphore>,
    served: Arc<OnceCell<Served>>,
    query: Option<ListWatch>,
    run: Arc<DryRunRequest>,
) {
    let fail = |why| {
        link.send(Update::DryRun(
            run.id,
            DryRunResponse { outcome: DryRunOutcome::Failed(why), warnings: Vec::new() },
        ))
    };
    let Some(query) = query else {
        return fail("the cluster has no place for such an object".into());
    };
    if link.mode == FetchMode::Watch {
        sleep(DEBOUNCE).await;
    }
    let mut backoff = Backoff::default();
    loop {
        let turn = turns.acquire().await;
        let failure = match send_if_local(&link.api, &served, &query, &run).await {
            Ok(verdict) => return link.send(Update::DryRun(run.id, verdict)),
            Err(failure) => failure,
        };
        drop(turn);
        link.probe_after(&failure);
        fail(failure.to_string());
        if link.mode == FetchMode::Once {
            return;
        }
        sleep(backoff.next_delay(&failure)).await;
    }
}

async fn send_if_local(
    api: &ApiClient,
    served: &OnceCell<Served>,
    query: &ListWatch,
    run: &DryRunRequest,
) -> Result<DryRunResponse, RequestError> {
    let gvk = &run.target.gvk;
    let why_not =
        match served.get_or_try_init(|| aggregation::how_served(api, gvk, query.plural())).await? {
            Served::Locally => return dry_run::send(api, query, run).await,
            Served::Aggregated => "is an aggregated API",
            Served::Unknown => {
                "may be an aggregated API (you may read neither its APIService nor its CRD)"
            }
        };
    let reason =
        format!("{} {why_not}, which could ignore `dryRun` and really write", gvk.api_version());
    Ok(DryRunResponse { outcome: DryRunOutcome::Failed(reason), warnings: Vec::new() })
}
