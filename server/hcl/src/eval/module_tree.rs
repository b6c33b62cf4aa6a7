//! Collects the results of a walk through module instances.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::address::ProviderAddress;
use crate::evaluation::{
    Import, Instance, Module, ModuleCall, Move, OtherResource, Provider, Removal, ResourceBlock,
};
use crate::limits::{MAX_INSTANCES, MAX_MODULE_INSTANCES};
use crate::sharing::{Batches, ByAddress};

/// Every edit looks at each batch, so many tiny batches would be slow. A module with no more
/// resources and calls than this has its batches merged with those of its neighbours.
pub(super) const MAX_MERGEABLE_BATCH: usize = 8;
const MERGED_BATCH_SIZE: usize = 64;

/// Everything that was found in some module instances and in the modules that they call.
#[derive(Default)]
pub(super) struct ModuleTree {
    pub instances: BatchesBuilder<Arc<Instance>>,
    pub resources: BatchesBuilder<ResourceBlock>,
    pub other_resources: BatchesBuilder<OtherResource>,
    pub modules: BatchesBuilder<Module>,
    pub calls: BatchesBuilder<ModuleCall>,
    pub providers: Vec<Arc<Provider>>,
    pub used_providers: BTreeSet<ProviderAddress>,
    pub moves: Vec<Move>,
    pub removals: Vec<Removal>,
    pub imports: Vec<Import>,
}

/// The blocks and instances of one batch of resources.
pub(super) struct ResourceBatch {
    pub instances: ByAddress<[Arc<Instance>]>,
    pub resources: ByAddress<[ResourceBlock]>,
    pub other_resources: ByAddress<[OtherResource]>,
    pub used_providers: Box<[ProviderAddress]>,
}

/// Builds [`Batches`] from single items and from existing batches, which it shares where it can.
pub(super) struct BatchesBuilder<T> {
    pub batches: Batches<T>,
    unbatched: Vec<T>,
    count: usize,
}

/// How many more resource and module instances the root module's limits allow.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub instances: usize,
    pub modules: usize,
}

impl Budget {
    pub const FULL: Budget = Budget { instances: MAX_INSTANCES, modules: MAX_MODULE_INSTANCES };

    pub fn covers(self, tree: &ModuleTree) -> bool {
        tree.instances.count < self.instances && tree.modules.count <= self.modules
    }

    pub fn minus(self, tree: &ModuleTree) -> Budget {
        Budget {
            instances: self.instances.saturating_sub(tree.instances.count),
            modules: self.modules.saturating_sub(tree.modules.count),
        }
    }
}

impl ModuleTree {
    pub fn add_resources(&mut self, batch: &ResourceBatch, may_merge: bool) {
        self.instances.add(&batch.instances, may_merge);
        self.resources.add(&batch.resources, may_merge);
        self.other_resources.add(&batch.other_resources, may_merge);
        self.use_providers(&batch.used_providers);
    }

    pub fn add(&mut self, other: &ModuleTree, may_merge: bool) {
        self.instances.add_all(&other.instances, may_merge);
        self.resources.add_all(&other.resources, may_merge);
        self.other_resources.add_all(&other.other_resources, may_merge);
        self.modules.add_all(&other.modules, may_merge);
        self.calls.add_all(&other.calls, may_merge);
        self.providers.extend_from_slice(&other.providers);
        self.use_providers(&other.used_providers);
        self.moves.extend_from_slice(&other.moves);
        self.removals.extend_from_slice(&other.removals);
        self.imports.extend_from_slice(&other.imports);
    }

    pub fn finish(mut self) -> ModuleTree {
        self.instances.close_batch();
        self.resources.close_batch();
        self.other_resources.close_batch();
        self.modules.close_batch();
        self.calls.close_batch();
        self
    }

    fn use_providers<'a>(&mut self, used: impl IntoIterator<Item = &'a ProviderAddress>) {
        for provider in used {
            if !self.used_providers.contains(provider) {
                self.used_providers.insert(provider.clone());
            }
        }
    }
}

impl<T: Clone> BatchesBuilder<T> {
    pub fn push(&mut self, item: T) {
        self.count += 1;
        self.unbatched.push(item);
    }

    fn add(&mut self, batch: &ByAddress<[T]>, may_merge: bool) {
        if may_merge && batch.len() <= MAX_MERGEABLE_BATCH {
            if self.unbatched.len() >= MERGED_BATCH_SIZE {
                self.close_batch();
            }
            self.unbatched.extend_from_slice(batch);
        } else if !batch.is_empty() {
            self.close_batch();
            self.batches.push(batch);
        }
        self.count += batch.len();
    }

    pub fn add_all(&mut self, other: &BatchesBuilder<T>, may_merge: bool) {
        for batch in other.batches.batches() {
            self.add(batch, may_merge);
        }
        for item in &other.unbatched {
            self.push(item.clone());
        }
    }

    fn close_batch(&mut self) {
        if !self.unbatched.is_empty() {
            self.batches.push(&self.unbatched.drain(..).collect());
        }
    }
}

impl<T> Default for BatchesBuilder<T> {
    fn default() -> BatchesBuilder<T> {
        BatchesBuilder { batches: Batches::default(), unbatched: Vec::new(), count: 0 }
    }
}
