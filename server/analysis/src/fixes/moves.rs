//! What Terraform asks of the `moved` blocks that a fix adds.

use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath};
use rustc_hash::FxHashSet;

use crate::state_index;

/// Terraform refuses a move from an address that is still configured, and two moves from or to one
/// address.
pub(super) fn are_accepted(before: &Evaluation, after: &Evaluation) -> bool {
    for moved in after.moves.iter() {
        if before.moves.iter().any(|it| it.from == moved.from && it.to == moved.to) {
            continue;
        }
        let is_ambiguous =
            after.moves.iter().any(|other| (other.from == moved.from) != (other.to == moved.to));
        let has_left = match &moved.from {
            MoveEndpoint::Resource(address) => state_index::orphan_reason(after, address).is_some(),
            MoveEndpoint::Module(module) => {
                state_index::module_orphan_reason(after, module).is_some()
            }
        };
        if is_ambiguous || !has_left {
            return false;
        }
    }
    true
}

/// The statements of `after` whose key is not in `before`.
pub(super) fn added<'a, T, K: Eq + std::hash::Hash + 'a>(
    before: &'a [T],
    after: &'a [T],
    key: impl Fn(&'a T) -> &'a K,
) -> impl Iterator<Item = &'a T> {
    let known: FxHashSet<_> = before.iter().map(&key).collect();
    after.iter().filter(move |statement| !known.contains(key(statement)))
}

/// Whether a `moved` or `removed` block that names `from` is about this instance. No key stands for
/// every key.
pub(super) fn covers(from: &MoveEndpoint, instance: &Address) -> bool {
    let fits = |named: &InstanceKey, key: &InstanceKey| *named == InstanceKey::None || named == key;
    let is_below = |module: &ModulePath| {
        let mut steps = module.0.iter().zip(&instance.module.0);
        module.0.len() <= instance.module.0.len()
            && steps.all(|(named, step)| named.name == step.name && fits(&named.key, &step.key))
    };
    match from {
        MoveEndpoint::Module(module) => is_below(module),
        MoveEndpoint::Resource(named) => {
            is_below(&named.module)
                && named.module.0.len() == instance.module.0.len()
                && (&named.resource_type, &named.name) == (&instance.resource_type, &instance.name)
                && fits(&named.key, &instance.key)
        }
    }
}
