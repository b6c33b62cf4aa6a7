//! Finds an analysis's objects and findings by address or by block, and the readers of a name. Only
//! fixes need that, so each index is built when it is first used.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, OnceLock};

use kubetf_finding::Finding;
use kubetf_hcl::{Address, Batches, Span};
use rustc_hash::FxBuildHasher;

use super::Analysis;
use crate::checked_object::CheckedObject;
use crate::readers::Readers;

#[derive(Debug, Default)]
pub(super) struct Indexes {
    objects_by_address: OnceLock<Index<Arc<CheckedObject>, Address>>,
    objects_by_header: OnceLock<Index<Arc<CheckedObject>, Span>>,
    findings_by_address: OnceLock<Index<Finding, Option<Address>>>,
    readers: OnceLock<Readers>,
}

impl Analysis {
    pub(crate) fn objects_at(&self, address: &Address) -> impl Iterator<Item = &CheckedObject> {
        let build = || Index::new(&self.objects, |object| object.address());
        self.indexes.objects_by_address.get_or_init(build).find(address).map(AsRef::as_ref)
    }

    /// The objects of every instance of the block with this header.
    pub(crate) fn objects_of_block(&self, header: Span) -> impl Iterator<Item = &CheckedObject> {
        let build = || Index::new(&self.objects, |object| &object.instance().block.header);
        self.indexes.objects_by_header.get_or_init(build).find(&header).map(AsRef::as_ref)
    }

    pub(crate) fn findings_at(&self, address: &Address) -> impl Iterator<Item = &Finding> {
        let build = || Index::new(&self.findings, |finding| &finding.address);
        self.indexes.findings_by_address.get_or_init(build).find(&Some(address.clone()))
    }

    pub(crate) fn readers(&self) -> &Readers {
        self.indexes.readers.get_or_init(|| Readers::new(&self.input.evaluation))
    }
}

/// This is much quicker to build than a map, which would copy every key.
#[derive(Debug)]
struct Index<T, K> {
    items: Batches<T>,
    key_of: fn(&T) -> &K,
    /// The hash of each item's key, with the item's batch and its position there, in sorted order.
    entries: Vec<(u64, usize, usize)>,
}

impl<T, K: Eq + Hash> Index<T, K> {
    fn new(items: &Batches<T>, key_of: fn(&T) -> &K) -> Index<T, K> {
        let mut entries = Vec::with_capacity(items.len());
        for (batch, items) in items.batches().iter().enumerate() {
            for (position, item) in items.iter().enumerate() {
                entries.push((FxBuildHasher.hash_one(key_of(item)), batch, position));
            }
        }
        entries.sort_unstable();
        Index { items: items.clone(), key_of, entries }
    }

    /// Returns the items with this key, in their order.
    fn find(&self, key: &K) -> std::vec::IntoIter<&T> {
        let hash = FxBuildHasher.hash_one(key);
        let start = self.entries.partition_point(|(other, ..)| *other < hash);
        let found: Vec<_> = self.entries[start..]
            .iter()
            .take_while(|(other, ..)| *other == hash)
            .map(|&(_, batch, position)| &self.items.batches()[batch][position])
            .filter(|item| (self.key_of)(item) == key)
            .collect();
        found.into_iter()
    }
}
