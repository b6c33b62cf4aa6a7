//! Merges what all the users of one cluster request from it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_kubernetes::ClusterRequests;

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
    /// How often the user has asked for a refresh.
    pub refreshes: u64,
}

impl MergedRequests {
    pub fn set(&mut self, requester: RequesterId, batches: &[Arc<ClusterRequests>]) {
        let old = self.by_requester.insert(requester, batches.into());
        if !old.is_some_and(|old| are_all_equal(&old, batches)) {
            self.revision += 1;
        }
    }

    pub fn remove(&mut self, requester: RequesterId) {
        if self.by_requester.remove(&requester).is_some() {
            self.revision += 1;
        }
    }

    pub fn refresh(&mut self) {
        self.refreshes += 1;
        self.revision += 1;
    }

    pub fn union(&self) -> ClusterRequests {
        let mut all = ClusterRequests::default();
        for batch in self.by_requester.values().flat_map(|batches| batches.iter()) {
            all.kinds.extend(batch.kinds.iter().cloned());
            all.objects.extend(batch.objects.iter().cloned());
            all.listings.extend(batch.listings.iter().cloned());
            all.names.extend(batch.names.iter().cloned());
            all.events.extend(batch.events.iter().cloned());
            all.dry_runs.extend(batch.dry_runs.iter().cloned());
        }
        all
    }
}

fn are_all_equal(old: &[Arc<ClusterRequests>], new: &[Arc<ClusterRequests>]) -> bool {
    old.len() == new.len()
        && old.iter().zip(new).all(|(old, new)| Arc::ptr_eq(old, new) || are_equal(old, new))
}

/// Compares dry runs by id, which is much cheaper than comparing their bodies.
fn are_equal(old: &ClusterRequests, new: &ClusterRequests) -> bool {
    let ClusterRequests { kinds, objects, listings, names, events, dry_runs } = old;
    *kinds == new.kinds
        && *objects == new.objects
        && *listings == new.listings
        && *names == new.names
        && *events == new.events
        && dry_runs.iter().map(|run| run.id).eq(new.dry_runs.iter().map(|run| run.id))
}
