//! How `moved` blocks, and the moves that Terraform implies, change an address.

use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, InstanceKey, ModulePath};
use kubetf_provider::State;

/// The `from` and the `to` of a `moved` block.
pub(super) type Move = (MoveEndpoint, MoveEndpoint);

/// The address that an instance in the state has once all `moved` blocks are applied.
pub(super) fn destination(address: &Address, moves: &[Move], state: &State) -> Address {
    let mut address = address.clone();
    // No chain is longer than the list of moves, so this also ends a cycle.
    for _ in 0..moves.len() {
        let mut targets = moves.iter().filter_map(|(from, to)| apply_move(&address, from, to));
        match targets.find(|to| *to != address && !state.instances.contains_key(to)) {
            Some(to) => address = to,
            None => break,
        }
    }
    address
}

/// Gives `None` if the move is not about this address.
fn apply_move(address: &Address, from: &MoveEndpoint, to: &MoveEndpoint) -> Option<Address> {
    match (from, to) {
        (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to)) => {
            if !moves_every_key(&from.key, &to.key) {
                return (address == from).then(|| to.clone());
            }
            (address.without_key() == *from).then(|| to.with_key(address.key.clone()))
        }
        (MoveEndpoint::Module(from), MoveEndpoint::Module(to)) => {
            let (prefix, rest) = address.module.0.split_at_checked(from.0.len())?;
            let mut from = from.0.clone();
            let mut to = to.0.clone();
            if moves_every_key(&from.last()?.key, &to.last()?.key) {
                from.last_mut()?.key = prefix.last()?.key.clone();
                to.last_mut()?.key = prefix.last()?.key.clone();
            }
            if from != prefix {
                return None;
            }
            to.extend_from_slice(rest);
            Some(Address { module: ModulePath(to), ..address.clone() })
        }
        _ => None,
    }
}

fn moves_every_key(from: &InstanceKey, to: &InstanceKey) -> bool {
    *from == InstanceKey::None && *to == InstanceKey::None
}

/// Terraform moves an instance by itself when `count` is added or removed.
pub(super) fn implied_move(address: &Address) -> Option<Address> {
    match address.key {
        InstanceKey::None => Some(address.with_key(InstanceKey::Index(0))),
        InstanceKey::Index(0) => Some(address.with_key(InstanceKey::None)),
        _ => None,
    }
}

/// Whether the address fits a pattern in which some keys are unknown.
pub(crate) fn may_match(pattern: &Address, address: &Address) -> bool {
    let mut steps = pattern.module.0.iter().zip(&address.module.0);
    pattern.resource_type == address.resource_type
        && pattern.name == address.name
        && key_may_match(&pattern.key, &address.key)
        && pattern.module.0.len() == address.module.0.len()
        && steps.all(|(pattern, step)| {
            pattern.name == step.name && key_may_match(&pattern.key, &step.key)
        })
}

fn key_may_match(pattern: &InstanceKey, key: &InstanceKey) -> bool {
    *pattern == InstanceKey::Unknown || pattern == key
}
