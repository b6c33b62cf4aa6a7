//! The getters through which a check asks about objects that are only in the state.

use std::sync::Arc;

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Live, ObjectRef};
use rustc_hash::FxHashSet;

use super::CheckContext;
use crate::state_index::{OrphanReason, StateObject, is_forgotten, orphan_reason};

/// An object in the state that no desired object matches, and that no `removed` block keeps.
pub(crate) struct Orphan {
    pub object: Arc<StateObject>,
    /// This is `None` where the configuration may still have the address.
    pub reason: Option<OrphanReason>,
    /// The configuration has the same object at another address.
    is_renamed: bool,
}

/// An orphan that apply deletes for good.
pub(crate) struct Deletion<'a> {
    pub object: &'a StateObject,
    pub object_ref: &'a ObjectRef,
    pub reason: OrphanReason,
    pub live: Live,
}

impl<'a> CheckContext<'a> {
    pub fn orphans(&self) -> &'a [Orphan] {
        let evaluation = self.evaluation();
        let unmatched = self.inputs.objects.unmatched(self.recorder());
        let objects = self.objects();
        self.inputs.orphans.get_or_init(|| {
            let orphans: Vec<_> =
                unmatched.filter(|object| !is_forgotten(evaluation, object)).collect();
            if orphans.is_empty() {
                return Vec::new();
            }
            let renamed: FxHashSet<_> =
                objects.iter().filter_map(|object| object.renamed_from()).collect();
            orphans
                .into_iter()
                .map(|object| Orphan {
                    object: object.clone(),
                    reason: orphan_reason(evaluation, &object.address),
                    is_renamed: renamed.contains(&object.address),
                })
                .collect()
        })
    }

    /// Leaves out an object that is gone already, and one that the configuration has at another
    /// address. Gives nothing while a syntax error may hide blocks.
    pub fn deletions(&self) -> Vec<Deletion<'a>> {
        if self.has_syntax_errors() {
            return Vec::new();
        }
        let orphans = self.orphans().iter().filter(|orphan| !orphan.is_renamed);
        orphans.filter_map(|orphan| self.deletion_of(orphan)).collect()
    }

    fn deletion_of(&self, orphan: &'a Orphan) -> Option<Deletion<'a>> {
        let object = orphan.object.as_ref();
        let reason = orphan.reason?;
        let object_ref = object.object_ref.as_ref()?;
        let provider = self.provider_of(object)?;
        let live = match self.name_to_look_up(provider, object) {
            Some(in_cluster) => self.live(provider, &in_cluster),
            None => Live::Unobserved(Unobserved::Offline),
        };
        if live == Live::Absent {
            return None;
        }
        Some(Deletion { object, object_ref, reason, live })
    }
}
