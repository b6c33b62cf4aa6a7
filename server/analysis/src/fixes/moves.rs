//! Terraform's rules for `moved` and `removed` blocks.

use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath};

use crate::state_index;

/// Whether Terraform accepts the `moved` blocks that a fix adds. It rejects a move from an address
/// that is still configured, and two moves from or to one address.
pub(super) fn are_accepted(before: &Evaluation, after: &Evaluation) -> bool {
    for moved in after.moves.iter() {
        if before.moves.iter().any(|old| old.from == moved.from && old.to == moved.to) {
            continue;
        }
        let is_ambiguous =
            after.moves.iter().any(|other| (other.from == moved.from) != (other.to == moved.to));
        if is_ambiguous || !is_orphaned(after, &moved.from) {
            return false;
        }
    }
    true
}

fn is_orphaned(evaluation: &Evaluation, endpoint: &MoveEndpoint) -> bool {
    match endpoint {
        MoveEndpoint::Resource(address) => {
            state_index::orphan_reason(evaluation, address).is_some()
        }
        MoveEndpoint::Module(module) => {
            state_index::module_orphan_reason(evaluation, module).is_some()
        }
    }
}

/// Whether a `moved` or `removed` block with this `from` applies to the instance.
pub(super) fn covers(from: &MoveEndpoint, instance: &Address) -> bool {
    match from {
        MoveEndpoint::Module(module) => contains_module(module, &instance.module),
        MoveEndpoint::Resource(named) => {
            named.module.0.len() == instance.module.0.len()
                && contains_module(&named.module, &instance.module)
                && named.resource_type == instance.resource_type
                && named.name == instance.name
                && covers_key(&named.key, &instance.key)
        }
    }
}

fn contains_module(named: &ModulePath, module: &ModulePath) -> bool {
    let mut steps = named.0.iter().zip(&module.0);
    named.0.len() <= module.0.len()
        && steps.all(|(named, step)| named.name == step.name && covers_key(&named.key, &step.key))
}

/// An address with no key names every instance.
fn covers_key(named: &InstanceKey, key: &InstanceKey) -> bool {
    *named == InstanceKey::None || named == key
}
