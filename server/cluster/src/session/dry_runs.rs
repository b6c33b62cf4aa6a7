//! Makes the wanted dry runs, two at a time, and remembers each verdict for as long as it holds.

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::{DryRun, Outcome, Verdict};
use kubetf_kubernetes::{Catalog, Gvk, Wants};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::sleep;

use super::{Link, Report, can_exist, collection};
use crate::aggregation::{self, Served};
use crate::api::Api;
use crate::cluster::Mode;
use crate::collection::Query;
use crate::dry_run;
use crate::failure::{Backoff, Failure};
use crate::publisher::{News, Publisher};
use crate::task::Task;

const AT_ONCE: usize = 2;
/// Each keystroke changes the id, and so cancels the run that the one before asked for.
const TYPING_PAUSE: Duration = Duration::from_millis(400);

pub(super) struct DryRuns {
    link: Link,
    turns: Arc<Semaphore>,
    /// By id, answered or not.
    runs: FxHashMap<u64, (Arc<DryRun>, Task)>,
    awaited: FxHashSet<u64>,
    /// Who serves each kind, which the first run of that kind finds out.
    served: FxHashMap<Gvk, Arc<OnceCell<Served>>>,
}

impl DryRuns {
    pub fn new(link: Link) -> DryRuns {
        let (runs, awaited, served) = Default::default();
        DryRuns { link, turns: Arc::new(Semaphore::new(AT_ONCE)), runs, awaited, served }
    }

    pub fn reconcile(&mut self, catalog: &Catalog, wants: &Wants, publisher: &mut Publisher) {
        let ids: FxHashSet<_> = wants.dry_runs.iter().map(|run| run.id).collect();
        self.forget(publisher, |run, _| !ids.contains(&run.id));
        for run in &wants.dry_runs {
            let query = collection(catalog, &run.target.gvk, run.target.namespace.as_deref());
            let query = query.filter(|_| can_exist(catalog, &run.target));
            self.runs.entry(run.id).or_insert_with(|| {
                self.awaited.insert(run.id);
                let served = self.served.entry(run.target.gvk.clone()).or_default().clone();
                (
                    run.clone(),
                    Task::spawn(make(
                        self.link.clone(),
                        self.turns.clone(),
                        served,
                        query,
                        run.clone(),
                    )),
                )
            });
        }
    }

    pub fn take(&mut self, id: u64, verdict: Verdict, publisher: &mut Publisher) {
        self.awaited.remove(&id);
        if self.runs.contains_key(&id)
            && publisher.draft.verdicts.get(&id).is_none_or(|old| **old != verdict)
        {
            publisher.draft.verdicts.insert(id, Arc::new(verdict));
            publisher.note(News::Major);
        }
    }

    /// For when something has appeared, such as the namespace that a run lacked.
    pub fn forget_not_found(&mut self, publisher: &mut Publisher) {
        self.forget(publisher, |_, verdict| {
            verdict.is_some_and(|verdict| matches!(verdict.outcome, Outcome::Refused(404, _)))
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
            let has_new_schema =
                old.kind(gvk).zip(new.kind(gvk)).is_some_and(|(old, new)| !Arc::ptr_eq(&old, &new));
            has_new_schema || old.resource(gvk) != new.resource(gvk)
        });
    }

    fn forget(
        &mut self,
        publisher: &mut Publisher,
        is_void: impl Fn(&DryRun, Option<&Arc<Verdict>>) -> bool,
    ) {
        let verdicts = &mut publisher.draft.verdicts;
        self.runs.retain(|id, (run, _)| !is_void(run, verdicts.get(id)));
        self.awaited.retain(|id| self.runs.contains_key(id));
        verdicts.retain(|id, _| self.runs.contains_key(id));
    }

    pub fn is_settled(&self) -> bool {
        self.awaited.is_empty()
    }
}

async fn make(
    link: Link,
    turns: Arc<Semaphore>,
    served: Arc<OnceCell<Served>>,
    query: Option<Query>,
    run: Arc<DryRun>,
) {
    let fail = |why| {
        link.report(Report::Verdict(
            run.id,
            Verdict { outcome: Outcome::Failed(why), warnings: Vec::new() },
        ))
    };
    let Some(query) = query else {
        return fail("the cluster has no place for such an object".into());
    };
    if link.mode == Mode::Watch {
        sleep(TYPING_PAUSE).await;
    }
    let mut backoff = Backoff::default();
    loop {
        let turn = turns.acquire().await;
        let failure = match send_if_local(&link.api, &served, &query, &run).await {
            Ok(verdict) => return link.report(Report::Verdict(run.id, verdict)),
            Err(failure) => failure,
        };
        drop(turn);
        link.doubt(&failure);
        fail(failure.to_string());
        if link.mode == Mode::Once {
            return;
        }
        sleep(backoff.after(&failure)).await;
    }
}

async fn send_if_local(
    api: &Api,
    served: &OnceCell<Served>,
    query: &Query,
    run: &DryRun,
) -> Result<Verdict, Failure> {
    let gvk = &run.target.gvk;
    let why_not = match served.get_or_try_init(|| aggregation::of(api, gvk, query.plural())).await?
    {
        Served::Locally => return dry_run::send(api, query, run).await,
        Served::Aggregated => "is an aggregated API",
        Served::Unknown => {
            "may be an aggregated API (you may read neither its APIService nor its CRD)"
        }
    };
    let reason =
        format!("{} {why_not}, which could ignore `dryRun` and really write", gvk.api_version());
    Ok(Verdict { outcome: Outcome::Failed(reason), warnings: Vec::new() })
}
