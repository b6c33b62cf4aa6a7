//! The state's Kubernetes objects, at the addresses that they have once `moved` blocks are applied.

mod module_move;

use std::sync::Arc;

use kubetf_hcl::evaluation::{Expansion, MoveEndpoint};
use kubetf_hcl::{
    Address, ByAddress, Evaluation, Instance, InstanceKey, ModulePath, ResourceMode, Span,
};
use kubetf_kubernetes::{Catalog, ObjectRef};
use kubetf_provider::{InstanceState, State};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub(crate) use self::module_move::ModuleMove;
use crate::root::Root;

#[derive(Clone, Debug)]
pub(crate) struct StateIndex {
    state: Arc<State>,
    moves: Vec<(MoveEndpoint, MoveEndpoint)>,
    /// In the order of their addresses in the state.
    pub entries: Vec<Arc<StateObject>>,
    /// The resources that kubetf does not read, such as Helm releases.
    pub unread: Vec<Address>,
    /// For each entry of any provider that `moved` blocks take elsewhere: from its new address to
    /// its old one.
    sources: FxHashMap<Address, Address>,
    by_address: FxHashMap<Address, usize>,
    by_name: FxHashMap<SmolStr, Vec<usize>>,
}

#[derive(Debug)]
pub struct StateObject {
    /// Among the ledger's entries.
    pub index: usize,
    pub address: Address,
    pub state: Arc<InstanceState>,
    pub object_ref: Option<ObjectRef>,
    pub uid: Option<SmolStr>,
}

/// How a resource instance stands with the state.
#[derive(Clone, Debug, PartialEq)]
pub enum StateMatch {
    Unknown,
    InState(ByAddress<StateObject>),
    NotInState,
    Imported,
    /// Its object is held at an address that has left the configuration.
    Renamed {
        from: Address,
        is_forgotten: bool,
        /// Set where only a module call around it has changed.
        module: Option<ModuleMove>,
    },
    /// Its object is held at an address that the configuration still has, or may have.
    ManagedElsewhere,
}

/// Why an address is no longer in the configuration.
pub(crate) enum OrphanReason {
    /// The `count` or `for_each` here no longer gives its key.
    Key(Span),
    Block,
}

impl StateIndex {
    /// `previous` is kept if nothing that it depends on has changed.
    pub fn new(
        previous: Option<&Arc<StateIndex>>,
        state: &Arc<State>,
        evaluation: &Evaluation,
    ) -> Arc<StateIndex> {
        let moves: Vec<_> =
            evaluation.moves.iter().map(|moved| (moved.from.clone(), moved.to.clone())).collect();
        if let Some(same) = previous
            .filter(|previous| Arc::ptr_eq(&previous.state, state) && previous.moves == moves)
        {
            return same.clone();
        }
        let ours = state.instances.iter().filter(|(address, _)| {
            address.mode == ResourceMode::Managed
                && kubetf_provider::handles(&address.resource_type)
        });
        let entries: Vec<_> = ours
            .enumerate()
            .map(|(index, (address, recorded))| {
                Arc::new(StateObject::new(index, address, recorded, &moves, state))
            })
            .collect();
        let by_address = entries.iter().map(|held| (held.address.clone(), held.index)).collect();
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for held in &entries {
            if let Some(object) = &held.object_ref {
                by_name.entry(object.name.clone()).or_default().push(held.index);
            }
        }
        let mut unread = Vec::new();
        let mut sources = FxHashMap::default();
        for address in state.instances.keys() {
            let now = destination(address, &moves, state);
            if now.mode == ResourceMode::Managed
                && kubetf_provider::why_unread(&now.resource_type).is_some()
            {
                unread.push(now.clone());
            }
            if now != *address {
                sources.insert(now, address.clone());
            }
        }
        Arc::new(StateIndex {
            state: state.clone(),
            moves,
            entries,
            unread,
            sources,
            by_address,
            by_name,
        })
    }

    /// The state's entry for an instance of any provider, and the address that it has there.
    pub fn source_of(&self, address: &Address) -> Option<(&Address, &Arc<InstanceState>)> {
        let find = |address: &Address| {
            self.state.instances.get_key_value(self.sources.get(address).unwrap_or(address))
        };
        find(address).or_else(|| find(&implied_move(address)?))
    }

    /// The addresses to which `moved` blocks bring an entry of another type.
    pub fn type_changes(&self) -> impl Iterator<Item = &Address> {
        self.sources
            .iter()
            .filter(|(to, from)| to.resource_type != from.resource_type)
            .map(|(to, _)| to)
    }

    pub fn standing(
        &self,
        root: &Root<'_>,
        instance: &Instance,
        target: Option<&ObjectRef>,
    ) -> StateMatch {
        let address = &instance.address;
        if !instance.existence_known {
            return StateMatch::Unknown;
        }
        let twin = || self.by_address.get(&implied_move(address)?);
        if let Some(&index) = self.by_address.get(address).or_else(twin) {
            return StateMatch::InState(ByAddress(self.entries[index].clone()));
        }
        self.arrival(root, instance, target)
    }

    /// The standing of an object that the instance's own address does not hold.
    pub fn arrival(
        &self,
        root: &Root<'_>,
        instance: &Instance,
        target: Option<&ObjectRef>,
    ) -> StateMatch {
        let (evaluation, address) = (&root.world.evaluation, &instance.address);
        if root.outline.is_damaged {
            return StateMatch::Unknown;
        }
        let is_imported = evaluation.imports.iter().any(|import| may_match(&import.to, address));
        let unheld = if is_imported { StateMatch::Imported } else { StateMatch::NotInState };
        let Some(holder) = target.and_then(|target| self.holder(root, instance, target)) else {
            return unheld;
        };
        let is_forgotten = is_forgotten(evaluation, holder);
        match orphan_reason(evaluation, &holder.address) {
            None => StateMatch::ManagedElsewhere,
            Some(_)
                if is_forgotten
                    && (is_imported || kubetf_provider::adopts(&address.resource_type)) =>
            {
                unheld
            }
            Some(_) => {
                let module = if is_forgotten {
                    None
                } else {
                    self.module_move(evaluation, &holder.address, address)
                };
                StateMatch::Renamed { from: holder.address.clone(), is_forgotten, module }
            }
        }
    }

    /// The entry that holds the object, at whatever address.
    pub fn holder(
        &self,
        root: &Root<'_>,
        instance: &Instance,
        target: &ObjectRef,
    ) -> Option<&StateObject> {
        let cluster = root.world.cluster_id(&instance.provider);
        let named =
            self.by_name.get(&target.name)?.iter().map(|&index| self.entries[index].as_ref());
        let mut whole =
            named.filter(|held| !kubetf_provider::typed::is_partial(&held.address.resource_type));
        // In doubt it is the same object, since to import it a second time would have apply delete
        // it.
        let is_here = |maker| root.world.cluster_id(maker).may_prove_to_be(cluster);
        whole.find(|held| held.is(target) && root.maker(held).is_some_and(is_here))
    }
}

impl StateObject {
    fn new(
        index: usize,
        address: &Address,
        recorded: &Arc<InstanceState>,
        moves: &[(MoveEndpoint, MoveEndpoint)],
        state: &State,
    ) -> StateObject {
        let (object, uid) = kubetf_provider::recorded_object(address, recorded).unzip();
        StateObject {
            index,
            address: destination(address, moves, state),
            state: recorded.clone(),
            object_ref: object,
            uid: uid.flatten(),
        }
    }

    /// Whether it is this object, in whatever version of the API.
    pub fn is(&self, target: &ObjectRef) -> bool {
        self.scoped(target.namespace.is_some()).is_some_and(|object| {
            object.gvk.is(&target.gvk.group, &target.gvk.kind)
                && object.name == target.name
                && object.namespace == target.namespace
        })
    }

    /// The object as a cluster names it, in a version that the cluster serves.
    pub fn in_cluster(&self, catalog: &Catalog) -> Option<ObjectRef> {
        let gvk = &self.object_ref.as_ref()?.gvk;
        let any_version = || {
            catalog.discovered_resources().find(|resource| resource.gvk.is(&gvk.group, &gvk.kind))
        };
        let resource = catalog.discovered_resource(gvk).or_else(any_version);
        let Some(resource) = resource else { return self.object_ref.clone() };
        Some(ObjectRef { gvk: resource.gvk.clone(), ..self.scoped(resource.namespaced)? })
    }

    /// A `kubectl_manifest` records its namespace as written, whatever the kind's scope.
    fn scoped(&self, namespaced: bool) -> Option<ObjectRef> {
        let object = self.object_ref.clone()?;
        let namespace =
            namespaced.then(|| object.namespace.clone().unwrap_or_else(|| "default".into()));
        Some(ObjectRef { namespace, ..object })
    }
}

/// The address that an entry of the state has once all `moved` blocks are applied.
fn destination(
    address: &Address,
    moves: &[(MoveEndpoint, MoveEndpoint)],
    state: &State,
) -> Address {
    let mut address = address.clone();
    for _ in moves {
        let mut targets = moves.iter().filter_map(|(from, to)| moved(&address, from, to));
        match targets.find(|to| *to != address && !state.instances.contains_key(to)) {
            Some(to) => address = to,
            None => break,
        }
    }
    address
}

fn moved(address: &Address, from: &MoveEndpoint, to: &MoveEndpoint) -> Option<Address> {
    let is_whole = |from: &InstanceKey, to: &InstanceKey| {
        *from == InstanceKey::None && *to == InstanceKey::None
    };
    match (from, to) {
        (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to))
            if is_whole(&from.key, &to.key) =>
        {
            (address.without_key() == *from)
                .then(|| Address { key: address.key.clone(), ..to.clone() })
        }
        (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to)) => {
            (address == from).then(|| to.clone())
        }
        (MoveEndpoint::Module(from), MoveEndpoint::Module(to)) => {
            let (inside, rest) = address.module.0.split_at_checked(from.0.len())?;
            let (mut expected, mut steps) = (from.0.clone(), to.0.clone());
            if is_whole(&from.0.last()?.key, &to.0.last()?.key) {
                expected.last_mut()?.key = inside.last()?.key.clone();
                steps.last_mut()?.key = inside.last()?.key.clone();
            }
            steps.extend_from_slice(rest);
            (expected == inside).then(|| Address { module: ModulePath(steps), ..address.clone() })
        }
        _ => None,
    }
}

/// Terraform carries an object over by itself when `count` is added or removed.
fn implied_move(address: &Address) -> Option<Address> {
    let key = match address.key {
        InstanceKey::None => InstanceKey::Index(0),
        InstanceKey::Index(0) => InstanceKey::None,
        _ => return None,
    };
    Some(Address { key, ..address.clone() })
}

pub(crate) fn may_match(pattern: &Address, address: &Address) -> bool {
    let fits = |pattern: &InstanceKey, key: &InstanceKey| {
        *pattern == InstanceKey::Unknown || pattern == key
    };
    let mut steps = pattern.module.0.iter().zip(&address.module.0);
    (&pattern.resource_type, &pattern.name, pattern.module.0.len())
        == (&address.resource_type, &address.name, address.module.0.len())
        && fits(&pattern.key, &address.key)
        && steps.all(|(pattern, step)| pattern.name == step.name && fits(&pattern.key, &step.key))
}

/// Whether apply drops the entry from the state and leaves its object alone.
pub(crate) fn is_forgotten(evaluation: &Evaluation, held: &StateObject) -> bool {
    let address = &held.address;
    let names = |path: &ModulePath| path.0.iter().map(|step| step.name.clone()).collect::<Vec<_>>();
    let mut kept = evaluation.removals.iter().filter(|removal| !removal.destroy);
    !kubetf_provider::deletes(&address.resource_type, &held.state)
        || kept.any(|removal| match &removal.from {
            MoveEndpoint::Module(module) => names(&address.module).starts_with(&names(module)),
            MoveEndpoint::Resource(block) => {
                (&block.resource_type, &block.name) == (&address.resource_type, &address.name)
                    && names(&block.module) == names(&address.module)
            }
        })
}

/// `None` where the configuration still has the address, or may have it.
pub(crate) fn orphan_reason(evaluation: &Evaluation, address: &Address) -> Option<OrphanReason> {
    if let Some(departure) = module_orphan_reason(evaluation, &address.module) {
        return Some(departure);
    }
    evaluation.modules.iter().find(|module| module.path == address.module)?;
    let block = address.without_key();
    let Some(resource) = evaluation.resources.iter().find(|resource| resource.address == block)
    else {
        return Some(OrphanReason::Block);
    };
    let twin = implied_move(address).and_then(|twin| gives(&resource.expansion, &twin.key));
    (!gives(&resource.expansion, &address.key)? && twin != Some(true))
        .then(|| by_key(&resource.expansion, resource.block.header, resource.remote_call))
}

/// `None` where the configuration still has the module instance, or may have it.
pub(crate) fn module_orphan_reason(
    evaluation: &Evaluation,
    module: &ModulePath,
) -> Option<OrphanReason> {
    for (depth, step) in module.0.iter().enumerate() {
        let caller = &module.0[..depth];
        let call =
            evaluation.calls.iter().find(|call| call.name == step.name && call.caller.0 == caller);
        let Some(call) = call else { return Some(OrphanReason::Block) };
        if !gives(&call.expansion, &step.key)? {
            return Some(by_key(&call.expansion, call.block.header, call.remote_call));
        }
        call.folder.as_ref().ok()?;
    }
    None
}

/// `None` where the keys are unknown.
fn gives(repetition: &Expansion, key: &InstanceKey) -> Option<bool> {
    match repetition {
        Expansion::Single => Some(*key == InstanceKey::None),
        Expansion::Repeated { keys, .. } => keys.as_ref().map(|keys| keys.contains(key)),
    }
}

fn by_key(repetition: &Expansion, header: Span, remote_call: Option<Span>) -> OrphanReason {
    match repetition {
        Expansion::Repeated { span, .. } => OrphanReason::Key(remote_call.unwrap_or(*span)),
        Expansion::Single => OrphanReason::Key(remote_call.unwrap_or(header)),
    }
}
