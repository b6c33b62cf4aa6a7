//! What all the root modules on one cluster want of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_kubernetes::ClusterRequests;

#[derive(Clone, Default)]
pub(crate) struct MergedRequests {
    roots: BTreeMap<PathBuf, Arc<[Arc<ClusterRequests>]>>,
    /// Goes up with every change, refreshes included.
    pub revision: u64,
    pub refreshes: u64,
}

impl MergedRequests {
    pub fn set(&mut self, root: &Path, parts: &[Arc<ClusterRequests>]) {
        let is_same = |old: Arc<[_]>| {
            old.len() == parts.len() && old.iter().zip(parts).all(|(a, b)| are_equal(a, b))
        };
        self.revision +=
            u64::from(!self.roots.insert(root.into(), parts.into()).is_some_and(is_same));
    }

    pub fn remove(&mut self, root: &Path) {
        self.revision += u64::from(self.roots.remove(root).is_some());
    }

    pub fn refresh(&mut self) {
        self.refreshes += 1;
        self.revision += 1;
    }

    pub fn union(&self) -> ClusterRequests {
        let mut all = ClusterRequests::default();
        for wants in self.roots.values().flat_map(|parts| parts.iter()) {
            all.kinds.extend(wants.kinds.iter().cloned());
            all.objects.extend(wants.objects.iter().cloned());
            all.names.extend(wants.names.iter().cloned());
            all.events.extend(wants.events.iter().cloned());
            all.dry_runs.extend(wants.dry_runs.iter().cloned());
        }
        all
    }
}

/// Compares dry runs by id, and not by their bodies.
fn are_equal(a: &Arc<ClusterRequests>, b: &Arc<ClusterRequests>) -> bool {
    let ClusterRequests { kinds, objects, names, events, dry_runs } = &**a;
    Arc::ptr_eq(a, b)
        || (kinds, objects, names, events) == (&b.kinds, &b.objects, &b.names, &b.events)
            && dry_runs.iter().map(|run| run.id).eq(b.dry_runs.iter().map(|run| run.id))
}
