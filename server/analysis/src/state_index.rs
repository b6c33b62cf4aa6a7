//! The state's Kubernetes objects, at the addresses that they have once `moved` blocks are applied.

mod module_move;
mod moves;
mod orphan;

use std::ops::Range;
use std::sync::Arc;

use kubetf_hcl::{Address, ByAddress, Evaluation, ProviderAddress, ResourceMode};
use kubetf_kubernetes::{Catalog, ObjectRef};
use kubetf_provider::{InstanceState, State, UNKNOWN_NAME};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use self::module_move::ModuleMove;
pub(crate) use self::moves::may_match;
use self::moves::{Move, destination, implied_move};
pub(crate) use self::orphan::{OrphanReason, is_forgotten, module_orphan_reason, orphan_reason};
use crate::input::ClusterBindings;

#[derive(Debug)]
pub(crate) struct StateIndex {
    state: Arc<State>,
    moves: Vec<Move>,
    /// The objects are in the order of their addresses in the state.
    pub objects: Vec<Arc<StateObject>>,
    /// The resources that kubetf does not read, such as a type of a newer provider.
    pub unread: Vec<Address>,
    /// Maps the new address of each moved instance, of any provider, to its address in the state.
    moved_from: FxHashMap<Address, Address>,
    by_address: FxHashMap<Address, Range<usize>>,
    by_name: FxHashMap<SmolStr, Vec<usize>>,
}

/// An object that a resource instance in the state manages.
#[derive(Debug)]
pub struct StateObject {
    /// The position in [`StateIndex::objects`].
    pub(crate) position: usize,
    pub address: Address,
    /// The position among the objects of its instance.
    pub index: usize,
    pub state: Arc<InstanceState>,
    /// This is `None` where the instance's attributes do not name an object.
    pub object_ref: Option<ObjectRef>,
    pub uid: Option<SmolStr>,
}

/// Where the state has a desired object. Every object has one, so the rare parts are boxed.
#[derive(Clone, Debug, PartialEq)]
pub enum StateMatch {
    Unknown,
    /// The state has an object at the instance's address.
    InState(ByAddress<StateObject>),
    /// The object comes from a chart, and the installed release has it.
    InRelease,
    NotInState,
    /// The state does not have the object yet, and an `import` block names the instance.
    Imported,
    /// The state has the object at an address that has left the configuration.
    Renamed {
        from: Box<Address>,
        /// Apply drops the old address from the state, and leaves the object alone.
        is_forgotten: bool,
        /// This is set where only a module call around the instance has changed.
        module: Option<Box<ModuleMove>>,
    },
    /// The state has the object at another address, which the configuration has or may have.
    ManagedElsewhere,
}

impl StateIndex {
    /// Gives `previous` again if the state and the `moved` blocks are the same.
    pub fn reuse_or_build(
        previous: Option<&Arc<StateIndex>>,
        state: &Arc<State>,
        evaluation: &Evaluation,
    ) -> Arc<StateIndex> {
        let moves: Vec<_> =
            evaluation.moves.iter().map(|moved| (moved.from.clone(), moved.to.clone())).collect();
        if let Some(previous) = previous
            && Arc::ptr_eq(&previous.state, state)
            && previous.moves == moves
        {
            return previous.clone();
        }

        let mut index = StateIndex {
            state: state.clone(),
            moves,
            objects: Vec::new(),
            unread: Vec::new(),
            moved_from: FxHashMap::default(),
            by_address: FxHashMap::default(),
            by_name: FxHashMap::default(),
        };
        for (address, instance) in &state.instances {
            index.add_instance(address, instance);
        }
        Arc::new(index)
    }

    fn add_instance(&mut self, old_address: &Address, state: &Arc<InstanceState>) {
        let address = destination(old_address, &self.moves, &self.state);
        if address != *old_address {
            self.moved_from.insert(address.clone(), old_address.clone());
        }
        if address.mode != ResourceMode::Managed {
            return;
        }
        if kubetf_provider::why_unread(&address.resource_type).is_some() {
            self.unread.push(address.clone());
        }
        if !kubetf_provider::handles(&old_address.resource_type) {
            return;
        }

        let start = self.objects.len();
        let recorded = kubetf_provider::objects_in_state(old_address, state);
        let mut recorded: Vec<_> =
            recorded.into_iter().map(|(object_ref, uid)| (Some(object_ref), uid)).collect();
        // The instance is in the state even if its attributes name no object.
        if recorded.is_empty() {
            recorded.push((None, None));
        }
        for (index, (object_ref, uid)) in recorded.into_iter().enumerate() {
            let position = start + index;
            if let Some(object_ref) = &object_ref {
                self.by_name.entry(object_ref.name.clone()).or_default().push(position);
            }
            self.objects.push(Arc::new(StateObject {
                position,
                address: address.clone(),
                index,
                state: state.clone(),
                object_ref,
                uid,
            }));
        }
        self.by_address.insert(address, start..self.objects.len());
    }

    /// The objects that the state has for an instance.
    pub fn at(&self, address: &Address) -> &[Arc<StateObject>] {
        let range = match self.by_address.get(address) {
            Some(range) => Some(range),
            None => implied_move(address).and_then(|implied| self.by_address.get(&implied)),
        };
        range.map_or(&[], |range| &self.objects[range.clone()])
    }

    /// The objects with this name, whatever their kind, namespace and address.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &StateObject> {
        let positions = self.by_name.get(name).map_or(&[][..], Vec::as_slice);
        positions.iter().map(|position| self.objects[*position].as_ref())
    }

    /// The state of an instance of any provider, with the address that it has in the state.
    pub fn instance(&self, address: &Address) -> Option<(&Address, &Arc<InstanceState>)> {
        self.instance_before_moves(address)
            .or_else(|| self.instance_before_moves(&implied_move(address)?))
    }

    fn instance_before_moves(&self, address: &Address) -> Option<(&Address, &Arc<InstanceState>)> {
        self.state.instances.get_key_value(self.moved_from.get(address).unwrap_or(address))
    }

    /// The addresses to which `moved` blocks bring an instance of another type.
    pub fn type_changes(&self) -> impl Iterator<Item = &Address> {
        let changes =
            self.moved_from.iter().filter(|(to, from)| to.resource_type != from.resource_type);
        changes.map(|(to, _)| to)
    }
}

impl StateObject {
    pub fn has_sensitive_name(&self) -> bool {
        self.state.sensitive.iter().any(|attribute| attribute == "metadata")
    }

    /// Whether it is this object, in whatever version of the API.
    pub fn is(&self, other: &ObjectRef) -> bool {
        self.with_scope(other.namespace.is_some()).is_some_and(|own| {
            own.gvk.is(&other.gvk.group, &other.gvk.kind)
                && own.name == other.name
                && own.namespace == other.namespace
        })
    }

    pub(crate) fn is_in_another_namespace(&self, other: &ObjectRef) -> bool {
        self.with_scope(other.namespace.is_some()).is_some_and(|own| {
            own.namespace != other.namespace && own.namespace.as_deref() != Some(UNKNOWN_NAME)
        })
    }

    pub(crate) fn is_whole(&self) -> bool {
        !kubetf_provider::is_partial(&self.address.resource_type)
    }

    /// The innermost provider configuration that could have made the object.
    pub(crate) fn provider<'a>(
        &self,
        bindings: &'a ClusterBindings,
    ) -> Option<&'a ProviderAddress> {
        bindings
            .keys()
            .filter(|provider| {
                kubetf_provider::may_be_provider_of(provider, &self.address, &self.state)
            })
            .max_by_key(|provider| provider.module.0.len())
    }

    /// The object as a cluster names it, in a version that the cluster serves.
    pub(crate) fn in_cluster(&self, catalog: &Catalog) -> Option<ObjectRef> {
        let gvk = &self.object_ref.as_ref()?.gvk;
        let served = catalog.discovered_resource(gvk).or_else(|| {
            catalog.discovered_resources().find(|other| other.gvk.is(&gvk.group, &gvk.kind))
        });
        let Some(served) = served else { return self.object_ref.clone() };
        Some(ObjectRef { gvk: served.gvk.clone(), ..self.with_scope(served.namespaced)? })
    }

    /// A `kubectl_manifest` records its namespace as written, whatever the kind's scope.
    fn with_scope(&self, is_namespaced: bool) -> Option<ObjectRef> {
        let mut object = self.object_ref.clone()?;
        if is_namespaced {
            object.namespace.get_or_insert_with(|| "default".into());
        } else {
            object.namespace = None;
        }
        Some(object)
    }
}
