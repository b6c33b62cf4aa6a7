//! Finds an analysis's objects and findings by address or by block. Only fixes need that, so each
//! index is built when it is first used.

use std::sync::{Arc, OnceLock};

use kubetf_finding::Finding;
use kubetf_hcl::{Address, ByAddress, Span};
use rustc_hash::FxHashMap;

use super::Analysis;
use crate::checked_object::CheckedObject;

/// A batch of findings, and a position in it.
type FindingPosition = (ByAddress<[Finding]>, usize);

#[derive(Debug, Default)]
pub(super) struct Indexes {
    objects_by_address: OnceLock<FxHashMap<Address, Vec<Arc<CheckedObject>>>>,
    objects_by_header: OnceLock<FxHashMap<Span, Vec<Arc<CheckedObject>>>>,
    findings_by_address: OnceLock<FxHashMap<Address, Vec<FindingPosition>>>,
}

impl Analysis {
    pub(crate) fn objects_at(&self, address: &Address) -> impl Iterator<Item = &CheckedObject> {
        let index = &self.indexes.objects_by_address;
        let index = index.get_or_init(|| self.group_objects(|object| object.address().clone()));
        index.get(address).into_iter().flatten().map(Arc::as_ref)
    }

    /// The objects of every instance of the block with this header.
    pub(crate) fn objects_of_block(&self, header: Span) -> impl Iterator<Item = &CheckedObject> {
        let index = &self.indexes.objects_by_header;
        let index = index.get_or_init(|| self.group_objects(|object| object.header()));
        index.get(&header).into_iter().flatten().map(Arc::as_ref)
    }

    pub(crate) fn findings_at(&self, address: &Address) -> impl Iterator<Item = &Finding> {
        let index = self.indexes.findings_by_address.get_or_init(|| self.group_findings());
        index.get(address).into_iter().flatten().map(|(batch, position)| &batch[*position])
    }

    fn group_objects<K: Eq + std::hash::Hash>(
        &self,
        key: impl Fn(&CheckedObject) -> K,
    ) -> FxHashMap<K, Vec<Arc<CheckedObject>>> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for object in &self.objects {
            groups.entry(key(object)).or_default().push(object.clone());
        }
        groups
    }

    fn group_findings(&self) -> FxHashMap<Address, Vec<FindingPosition>> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for batch in self.findings.batches() {
            for (position, finding) in batch.iter().enumerate() {
                if let Some(address) = &finding.address {
                    groups.entry(address.clone()).or_default().push((batch.clone(), position));
                }
            }
        }
        groups
    }
}
