//! Merges what all the users of one cluster request from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_kubernetes::ClusterRequests;
use kubetf_kubernetes::snapshot::DryRunRequest;

/// Identifies one user of a cluster, such as a unit, so that it can replace its own requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RequesterId(u64);

impl RequesterId {
    pub fn unique() -> RequesterId {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        RequesterId(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Default)]
pub(crate) struct MergedRequests {
    by_requester: BTreeMap<RequesterId, Arc<[Arc<ClusterRequests>]>>,
    /// Goes up with every change, and with every refresh.
    pub revision: u64,
    /// Goes up with every change other than to the dry runs, which most edits change alone.
    pub reads_revision: u64,
    /// How often the user has asked for a refresh.
    pub refreshes: u64,
}

impl MergedRequests {
    pub fn set(&mut self, requester: RequesterId, batches: &[Arc<ClusterRequests>]) {
        let old = self.by_requester.insert(requester, batches.into());
        let agree = |test| old.as_ref().is_some_and(|old| all_pairs(old, batches, test));
        if !agree(have_same_reads) {
            self.reads_revision += 1;
            self.revision += 1;
        } else if !agree(have_same_dry_runs) {
            self.revision += 1;
        }
    }

    pub fn remove(&mut self, requester: RequesterId) {
        if self.by_requester.remove(&requester).is_some() {
            self.reads_revision += 1;
            self.revision += 1;
        }
    }

    pub fn refresh(&mut self) {
        self.refreshes += 1;
        self.revision += 1;
    }

    pub fn union(&self) -> ClusterRequests {
        ClusterRequests {
            kinds: self.collect(|batch| &batch.kinds),
            objects: self.collect(|batch| &batch.objects),
            listings: self.collect(|batch| &batch.listings),
            names: self.collect(|batch| &batch.names),
            events: self.collect(|batch| &batch.events),
            dry_runs: self.dry_runs(),
        }
    }

    pub fn dry_runs(&self) -> Vec<Arc<DryRunRequest>> {
        self.batches().flat_map(|batch| &batch.dry_runs).cloned().collect()
    }

    fn collect<T: Clone + Ord>(&self, part: fn(&ClusterRequests) -> &BTreeSet<T>) -> BTreeSet<T> {
        self.batches().flat_map(part).cloned().collect()
    }

    fn batches(&self) -> impl Iterator<Item = &ClusterRequests> {
        self.by_requester.values().flat_map(|batches| batches.iter()).map(Arc::as_ref)
    }
}

fn all_pairs(
    old: &[Arc<ClusterRequests>],
    new: &[Arc<ClusterRequests>],
    test: fn(&ClusterRequests, &ClusterRequests) -> bool,
) -> bool {
    old.len() == new.len()
        && old.iter().zip(new).all(|(old, new)| Arc::ptr_eq(old, new) || test(old, new))
}

fn have_same_reads(old: &ClusterRequests, new: &ClusterRequests) -> bool {
    let ClusterRequests { kinds, objects, listings, names, events, dry_runs: _ } = old;
    *kinds == new.kinds
        && *objects == new.objects
        && *listings == new.listings
        && *names == new.names
        && *events == new.events
}

/// Compares the ids, which is much cheaper than comparing the bodies.
fn have_same_dry_runs(old: &ClusterRequests, new: &ClusterRequests) -> bool {
    old.dry_runs.iter().map(|run| run.id).eq(new.dry_runs.iter().map(|run| run.id))
}
