//! Whether an address in the state has left the configuration, and what apply then does with it.

use kubetf_hcl::evaluation::{Expansion, MoveEndpoint};
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath, Span};
use smol_str::SmolStr;

use super::StateObject;
use super::moves::implied_move;

/// Why an address is no longer in the configuration.
#[derive(Clone, Copy, Debug)]
pub(crate) enum OrphanReason {
    /// The `count` or `for_each` at this span no longer gives its key.
    Key(Span),
    /// Its `resource` block, or a `module` block around that, is gone.
    Block,
}

/// Gives `None` where the configuration still has the address, or may have it.
pub(crate) fn orphan_reason(evaluation: &Evaluation, address: &Address) -> Option<OrphanReason> {
    if let Some(reason) = module_orphan_reason(evaluation, &address.module) {
        return Some(reason);
    }
    if !evaluation.modules.iter().any(|module| module.path == address.module) {
        return None;
    }
    let block = address.without_key();
    let Some(resource) = evaluation.resources.iter().find(|resource| resource.address == block)
    else {
        return Some(OrphanReason::Block);
    };

    let expansion = &resource.expansion;
    let has_implied_key =
        implied_move(address).is_some_and(|implied| has_key(expansion, &implied.key) == Some(true));
    if has_key(expansion, &address.key)? || has_implied_key {
        return None;
    }
    Some(missing_key(expansion, resource.block.header, resource.remote_call))
}

/// Gives `None` where the configuration still has the module instance, or may have it.
pub(crate) fn module_orphan_reason(
    evaluation: &Evaluation,
    module: &ModulePath,
) -> Option<OrphanReason> {
    for (depth, step) in module.0.iter().enumerate() {
        let caller = &module.0[..depth];
        let call =
            evaluation.calls.iter().find(|call| call.name == step.name && call.caller.0 == caller);
        let Some(call) = call else { return Some(OrphanReason::Block) };
        if !has_key(&call.expansion, &step.key)? {
            return Some(missing_key(&call.expansion, call.block.header, call.remote_call));
        }
        if call.folder.is_err() {
            return None;
        }
    }
    None
}

/// Gives `None` where the keys are unknown.
fn has_key(expansion: &Expansion, key: &InstanceKey) -> Option<bool> {
    match expansion {
        Expansion::Single => Some(*key == InstanceKey::None),
        Expansion::Repeated { keys, .. } => Some(keys.as_ref()?.contains(key)),
    }
}

fn missing_key(expansion: &Expansion, header: Span, remote_call: Option<Span>) -> OrphanReason {
    let span = match expansion {
        Expansion::Repeated { span, .. } => *span,
        Expansion::Single => header,
    };
    OrphanReason::Key(remote_call.unwrap_or(span))
}

/// Whether apply would drop the instance from the state and leave its object alone.
pub(crate) fn is_forgotten(evaluation: &Evaluation, object: &StateObject) -> bool {
    let address = &object.address;
    if !kubetf_provider::deletes(&address.resource_type, &object.state) {
        return true;
    }
    let block = address.without_key();
    if evaluation.resources.iter().any(|resource| resource.address == block && resource.forgets()) {
        return true;
    }
    let mut without_destroy = evaluation.removals.iter().filter(|removal| !removal.destroy);
    without_destroy.any(|removal| match &removal.from {
        MoveEndpoint::Module(module) => {
            call_names(&address.module).starts_with(&call_names(module))
        }
        MoveEndpoint::Resource(block) => {
            block.resource_type == address.resource_type
                && block.name == address.name
                && call_names(&block.module) == call_names(&address.module)
        }
    })
}

fn call_names(path: &ModulePath) -> Vec<&SmolStr> {
    path.0.iter().map(|step| &step.name).collect()
}
