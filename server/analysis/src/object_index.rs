//! The objects of a root module by their identity. The index lasts from one analysis to the next,
//! and an edit updates only the entries of the objects that it touched.

use std::sync::Arc;

use imbl::hashmap::Entry;
use imbl::{OrdMap, OrdSet};
use kubetf_hcl::{Batches, ByAddress, PersistentMap};
use kubetf_kubernetes::ObjectRef;
use smol_str::SmolStr;

use crate::context::RootContext;
use crate::dependency::{Dependencies, Recorder};
use crate::object::Object;
use crate::root_facts::RootFacts;
use crate::state_index::{StateIndex, StateMatch, StateObject};
use crate::targets::{Target, TargetIndex};

/// It is cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct ObjectIndex {
    all: Arc<Batches<Arc<Object>>>,
    named: PersistentMap<Identity, Vec<Arc<Object>>>,
    /// The whole objects that may not exist, or whose name or namespace is unknown.
    unnamed: OrdMap<MemoryAddress, Arc<Object>>,
    state: Option<ByAddress<StateIndex>>,
    /// The positions of the state's objects that no desired object matches by address.
    unmatched: OrdSet<usize>,
    targets: TargetIndex,
    /// The targets of the objects that have left the configuration.
    deleted_targets: Arc<[Arc<Target>]>,
}

/// Tells apart two objects that are otherwise alike.
type MemoryAddress = usize;

/// Names an object in whatever version of the API, and in whatever cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity {
    kind: SmolStr,
    namespace: Option<SmolStr>,
    name: SmolStr,
    group: SmolStr,
}

/// The parts of the index that can be read by themselves.
#[derive(Hash)]
enum IndexPart<'a> {
    All,
    Writers(&'a Identity),
    Unnamed,
}

impl Identity {
    pub fn of(object: &ObjectRef) -> Identity {
        let ObjectRef { gvk, namespace, name } = object.clone();
        Identity { kind: gvk.kind, namespace, name, group: gvk.group }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Sorts before every object of this kind in this namespace.
    pub fn first_sibling(&self) -> Identity {
        let (kind, namespace) = (self.kind.clone(), self.namespace.clone());
        Identity { kind, namespace, ..Identity::default() }
    }
}

impl ObjectIndex {
    pub fn update(
        &mut self,
        objects: Batches<Arc<Object>>,
        facts: &RootFacts,
        changed: &mut Dependencies,
    ) {
        // A new state index replaces every object that matched the old one, so none is missed.
        let state = RootContext::new(facts).state().ok().cloned().map(ByAddress);
        if self.state != state {
            self.unmatched = (0..state.as_ref().map_or(0, |state| state.objects.len())).collect();
            self.state = state;
            changed.insert(IndexPart::All);
        }
        if objects.batches() == self.all.batches() {
            return;
        }

        changed.insert(IndexPart::All);
        let before = self.all.clone();
        let [removed, added] = objects.diff_since(&before);
        let [old_targets, new_targets] = [&removed, &added]
            .map(|objects| Vec::from_iter(objects.iter().flat_map(|object| &object.targets)));
        self.targets.replace(&old_targets, &new_targets, changed);
        for object in removed {
            self.remove(object, changed);
        }
        for object in added {
            self.insert(object, changed);
        }
        self.all = Arc::new(objects);
    }

    pub fn set_deleted_targets(&mut self, targets: Vec<Arc<Target>>, changed: &mut Dependencies) {
        if *self.deleted_targets != *targets {
            let [old, new] = [&self.deleted_targets[..], &targets].map(Vec::from_iter);
            self.targets.replace(&old, &new, changed);
            self.deleted_targets = targets.into();
        }
    }

    pub fn deleted_targets(&self) -> &Arc<[Arc<Target>]> {
        &self.deleted_targets
    }

    /// The index of targets records its own reads.
    pub fn targets(&self) -> &TargetIndex {
        &self.targets
    }

    fn insert(&mut self, object: &Arc<Object>, changed: &mut Dependencies) {
        let identity = object.certain_ref().map(Identity::of);
        mark_changed(identity.as_ref(), changed);
        if let Some(identity) = identity {
            self.named.entry(identity).or_default().push(object.clone());
        } else if object.is_whole() {
            self.unnamed.insert(Arc::as_ptr(object).addr(), object.clone());
        }
        if let Some(position) = self.position_in_state(object) {
            self.unmatched.remove(&position);
        }
    }

    fn remove(&mut self, object: &Arc<Object>, changed: &mut Dependencies) {
        let identity = object.certain_ref().map(Identity::of);
        mark_changed(identity.as_ref(), changed);
        match identity.map(|identity| self.named.entry(identity)) {
            Some(Entry::Occupied(mut writers)) => {
                writers.get_mut().retain(|writer| !Arc::ptr_eq(writer, object));
                if writers.get().is_empty() {
                    writers.remove();
                }
            }
            Some(Entry::Vacant(_)) => {}
            None => _ = self.unnamed.remove(&Arc::as_ptr(object).addr()),
        }
        if let Some(position) = self.position_in_state(object) {
            self.unmatched.insert(position);
        }
    }

    /// Gives `None` also for an object that matched an earlier state.
    fn position_in_state(&self, object: &Object) -> Option<usize> {
        let StateMatch::InState(ByAddress(matched)) = &object.state_match else { return None };
        let current = self.state.as_ref()?.objects.get(matched.position)?;
        Arc::ptr_eq(current, matched).then_some(matched.position)
    }

    pub fn all(&self, recorder: &Recorder) -> &Batches<Arc<Object>> {
        recorder.record(IndexPart::All);
        &self.all
    }

    /// The resources that write this object, in whole or in part, in no particular order.
    pub fn writers<'a>(
        &'a self,
        identity: &Identity,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        recorder.record(IndexPart::Writers(identity));
        self.named.get(identity).into_iter().flatten()
    }

    pub fn unnamed<'a>(
        &'a self,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        recorder.record(IndexPart::Unnamed);
        self.unnamed.values().map(Arc::as_ref)
    }

    /// The state's objects at addresses where there is no desired object for them.
    pub fn unmatched<'a>(
        &'a self,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Arc<StateObject>> + use<'a> {
        recorder.record(IndexPart::All);
        let objects = self.state.as_ref().map_or(&[][..], |state| &state.objects);
        self.unmatched.iter().map(|position| &objects[*position])
    }
}

fn mark_changed(identity: Option<&Identity>, changed: &mut Dependencies) {
    match identity {
        Some(identity) => changed.insert(IndexPart::Writers(identity)),
        None => changed.insert(IndexPart::Unnamed),
    }
}
