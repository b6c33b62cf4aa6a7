//! Finds an analysis's objects and findings by address or by block. Only fixes need that, so each
//! index is built when it is first used.

use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use kubetf_finding::Finding;
use kubetf_hcl::{Address, Batches, Span};
use rustc_hash::FxBuildHasher;

use super::Analysis;
use crate::checked_object::CheckedObject;

#[derive(Debug, Default)]
pub(super) struct Indexes {
    objects_by_address: Index,
    objects_by_header: Index,
    findings_by_address: Index,
}

/// The hash of each item's key, with the item's batch and its position there, in sorted order. This
/// is much quicker to build than a map, which would copy every key.
#[derive(Debug, Default)]
struct Index(OnceLock<Vec<(u64, usize, usize)>>);

impl Analysis {
    pub(crate) fn objects_at(&self, address: &Address) -> impl Iterator<Item = &CheckedObject> {
        let index = &self.indexes.objects_by_address;
        index.find(&self.objects, address, |object| object.address()).map(AsRef::as_ref)
    }

    /// The objects of every instance of the block with this header.
    pub(crate) fn objects_of_block(&self, header: Span) -> impl Iterator<Item = &CheckedObject> {
        let index = &self.indexes.objects_by_header;
        index
            .find(&self.objects, &header, |object| &object.instance().block.header)
            .map(AsRef::as_ref)
    }

    pub(crate) fn findings_at(&self, address: &Address) -> impl Iterator<Item = &Finding> {
        let index = &self.indexes.findings_by_address;
        index.find(&self.findings, &Some(address.clone()), |finding| &finding.address)
    }
}

impl Index {
    /// Returns the items with this key, in their order. Every call must pass the same `items` and
    /// `key_of`.
    fn find<'a, T, K: Eq + Hash>(
        &self,
        items: &'a Batches<T>,
        key: &K,
        key_of: fn(&T) -> &K,
    ) -> std::vec::IntoIter<&'a T> {
        let entries = self.0.get_or_init(|| {
            let mut entries = Vec::with_capacity(items.len());
            for (batch, items) in items.batches().iter().enumerate() {
                for (position, item) in items.iter().enumerate() {
                    entries.push((FxBuildHasher.hash_one(key_of(item)), batch, position));
                }
            }
            entries.sort_unstable();
            entries
        });

        let hash = FxBuildHasher.hash_one(key);
        let found: Vec<_> = entries[entries.partition_point(|(other, ..)| *other < hash)..]
            .iter()
            .take_while(|(other, ..)| *other == hash)
            .map(|&(_, batch, position)| &items.batches()[batch][position])
            .filter(|item| key_of(item) == key)
            .collect();
        found.into_iter()
    }
}
