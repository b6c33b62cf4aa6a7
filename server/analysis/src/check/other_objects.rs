//! The getters through which a check asks about the other objects of the configuration.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use kubetf_finding::ObjectId;
use kubetf_hcl::{Batches, Evaluation, ProviderAddress};
use kubetf_kubernetes::{Json, ObjectRef};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::CheckContext;
use crate::cluster_id::ClusterId;
use crate::object::Object;
use crate::object_index::Identity;

/// Remembers costly searches for the length of one analysis. One mistake in a local can make every
/// object miss the same name, or take the same name.
#[derive(Default)]
pub(super) struct Searches {
    nearest_names: Mutex<FxHashMap<Identity, Option<SmolStr>>>,
    writers: Mutex<FxHashMap<WritersKey, Arc<[Arc<Object>]>>>,
}

/// The provider configuration, the object, and whether the writers create it whole.
type WritersKey = (ProviderAddress, Identity, bool);

impl Searches {
    pub fn nearest_name(
        &self,
        missing: Identity,
        search: impl FnOnce() -> Option<SmolStr>,
    ) -> Option<SmolStr> {
        let mut known = self.nearest_names.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(missing).or_insert_with(search).clone()
    }
}

impl<'a> CheckContext<'a> {
    /// A check that reads all objects runs again whenever any of them changes. In a check of one
    /// object, read them only on a rare path.
    pub fn objects(&self) -> &'a Batches<Arc<Object>> {
        self.inputs.objects.all(self.recorder())
    }

    /// The resource that creates an object where `user` would find it. A resource whose provider is
    /// not bound counts too, since it may well be in the same cluster.
    pub fn creator_of(&self, object: &ObjectRef, user: &Object) -> Option<&'a Object> {
        let own_cluster = self.cluster_of(user);
        let writers = self.inputs.objects.writers(&Identity::of(object), self.recorder());
        let creator = writers
            .filter(|writer| {
                let cluster = self.cluster_of(writer);
                writer.is_whole() && (cluster == own_cluster || !cluster.is_known())
            })
            .min_by_key(|writer| {
                (self.cluster_of(writer) != own_cluster, writer.address(), writer.desired.index)
            })?;
        Some(creator)
    }

    /// Whether a resource whose name or kind is unknown may create the object.
    pub fn may_be_created(&self, object: &ObjectRef) -> bool {
        let ObjectRef { gvk, name, .. } = object;
        self.inputs.objects.unnamed(self.recorder()).any(|other| {
            let other_name =
                other.prepared.object.at_dotted("metadata.name").and_then(Json::as_str);
            let may_match = other.gvk().is_some_and(|other| other.is(&gvk.group, &gvk.kind))
                && other_name.is_none_or(|other_name| other_name == name);
            let unparsable = other.desired.unparsable_yaml();
            may_match || unparsable.is_some_and(|text| text.contains(gvk.kind.as_str()))
        })
    }

    /// The resources that write the same object in the same way as `object` does, in whole or in
    /// part. They are in the order of their blocks, and `object` is among them. Gives an empty list
    /// where it is the only one.
    pub fn competing_writers(&self, object: &Object) -> Arc<[Arc<Object>]> {
        let Some(identity) = object.certain_ref().map(Identity::of) else { return Arc::default() };
        let index = self.inputs.objects;
        if index.writers(&identity, self.recorder()).nth(1).is_none() {
            return Arc::default();
        }

        let cluster = self.cluster_of(object);
        let evaluation = self.evaluation();
        let writers = index.writers(&identity, self.recorder());
        let key = (object.instance().provider.clone(), identity, object.is_whole());
        let mut known = self.inputs.searches.writers.lock().unwrap_or_else(PoisonError::into_inner);
        let competing = known.entry(key).or_insert_with(|| {
            let competing = writers.filter(|other| {
                other.is_whole() == object.is_whole() && self.cluster_of(other) == cluster
            });
            let mut competing: Vec<_> = competing.cloned().collect();
            competing.sort_by_cached_key(|writer| position_of(writer, evaluation));
            competing.into()
        });
        competing.clone()
    }

    fn cluster_of<'o>(&self, object: &'o Object) -> ClusterId<'o>
    where
        'a: 'o,
    {
        self.cluster_id(&object.instance().provider)
    }
}

/// Orders by file and line. Of two partial resources, the one in the calling module comes first.
fn position_of(
    object: &Object,
    evaluation: &Evaluation,
) -> (Option<usize>, Option<(PathBuf, usize)>, ObjectId) {
    let mut module = None;
    let mut span = object.header();
    if object.is_whole() {
        span = object.instance().remote_call.unwrap_or(span);
    } else {
        module = evaluation.modules.iter().position(|other| other.path == object.address().module);
    }
    let location = evaluation.sources.locate(span);
    (
        module,
        location.map(|location| (location.file.path.clone(), location.range.start)),
        object.id(),
    )
}
