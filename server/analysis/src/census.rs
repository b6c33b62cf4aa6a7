//! The objects of a root module by identity, kept from one analysis to the next.

use std::sync::Arc;

use kubetf_hcl::Batches;
use kubetf_kubernetes::ObjectRef;
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};
use smol_str::SmolStr;

use crate::object::Object;
use crate::state_index::{StateIndex, StateMatch, StateObject};
use crate::topics::{Topic, Topics};

/// Cheap to clone. Its keys hold each object's address in memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Census {
    named: RedBlackTreeMapSync<(Identity, usize), Arc<Object>>,
    /// The whole objects that may not exist, or whose name or namespace is unknown.
    unnamed: RedBlackTreeMapSync<usize, Arc<Object>>,
    ledger: Option<Arc<StateIndex>>,
    /// The entries of the ledger that no instance stands for.
    unclaimed: RedBlackTreeSetSync<usize>,
}

/// An object in whatever version of the API, and whatever cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity {
    kind: SmolStr,
    namespace: Option<SmolStr>,
    name: SmolStr,
    group: SmolStr,
}

impl Census {
    pub fn ledger(&self) -> Option<&Arc<StateIndex>> {
        self.ledger.as_ref()
    }

    /// Every object that stood for an entry of another ledger is about to be replaced.
    pub fn use_ledger(&mut self, ledger: Option<Arc<StateIndex>>) {
        if self.ledger.as_ref().map(Arc::as_ptr) != ledger.as_ref().map(Arc::as_ptr) {
            self.unclaimed = ledger.iter().flat_map(|ledger| 0..ledger.entries.len()).collect();
            self.ledger = ledger;
        }
    }

    pub fn update(
        &mut self,
        before: &Batches<Arc<Object>>,
        after: &Batches<Arc<Object>>,
        changed: &mut Topics,
    ) {
        let [gone, new] = after.diff_since(before);
        for object in gone {
            match note(object, changed) {
                Some(identity) => self.named.remove_mut(&(identity, id(object))),
                None => self.unnamed.remove_mut(&id(object)),
            };
            self.claim_of(object).inspect(|index| self.unclaimed.insert_mut(*index));
        }
        for object in new {
            match note(object, changed) {
                Some(identity) => self.named.insert_mut((identity, id(object)), object.clone()),
                None if object.is_whole() => self.unnamed.insert_mut(id(object), object.clone()),
                None => {}
            }
            self.claim_of(object).inspect(|index| _ = self.unclaimed.remove_mut(index));
        }
    }

    /// In no particular order.
    pub fn writers(&self, identity: Identity) -> impl Iterator<Item = &Object> {
        self.named
            .range((identity.clone(), usize::MIN)..=(identity, usize::MAX))
            .map(|(_, object)| object.as_ref())
    }

    /// Of the whole objects of the same kind in the same namespace.
    pub fn names_beside(&self, identity: Identity) -> impl Iterator<Item = &str> {
        let first = Identity { name: SmolStr::default(), group: SmolStr::default(), ..identity };
        let from_first = self
            .named
            .range((first.clone(), usize::MIN)..)
            .map(|((other, _), object)| (other, object));
        let beside = from_first.take_while(move |(it, _)| {
            (&it.kind, &it.namespace) == (&first.kind, &first.namespace)
        });
        beside.filter(|(_, object)| object.is_whole()).map(|(other, _)| other.name.as_str())
    }

    pub fn unnamed(&self) -> impl Iterator<Item = &Object> {
        self.unnamed.values().map(Arc::as_ref)
    }

    /// What the state holds at addresses that no instance has.
    pub fn unclaimed(&self) -> impl Iterator<Item = &StateObject> {
        self.ledger
            .iter()
            .flat_map(|ledger| self.unclaimed.iter().map(|index| ledger.entries[*index].as_ref()))
    }

    fn claim_of(&self, object: &Object) -> Option<usize> {
        let StateMatch::InState(held) = &object.state_match else { return None };
        Arc::ptr_eq(self.ledger.as_ref()?.entries.get(held.index)?, &held.0).then_some(held.index)
    }
}

impl Identity {
    pub fn of(object: &ObjectRef) -> Identity {
        let ObjectRef { gvk, namespace, name } = object.clone();
        Identity { kind: gvk.kind, namespace, name, group: gvk.group }
    }
}

fn id(object: &Arc<Object>) -> usize {
    Arc::as_ptr(object).addr()
}

/// Notes what its coming or going changes, and gives its identity if it surely has one.
fn note(object: &Object, changed: &mut Topics) -> Option<Identity> {
    let Some(identity) =
        object.object_ref.as_ref().filter(|_| object.instance().existence_known).map(Identity::of)
    else {
        changed.note(Topic::Unnamed);
        return None;
    };
    changed.note(Topic::Object(&identity));
    changed.note(Topic::Names(&identity.kind));
    Some(identity)
}
