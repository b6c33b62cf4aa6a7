//! Makes Terraform forget an address and keep its object.

use kubetf_generation::snake_case;
use kubetf_hcl::ast::Block;
use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, Evaluation, Instance, InstanceKey, Span, references};

use crate::fixes::arguments::set_in_nested_block;
use crate::fixes::configuration::{self, call_names, is_same_block};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::statements::{add_moved, add_removed, module_relative, neighbour_in_root};

/// Drops `address` from the state and keeps its object. `successor` is the instance that takes the
/// object over.
pub(in crate::fixes) fn forget(
    builder: &mut EditBuilder,
    address: &Address,
    successor: Option<&Instance>,
) -> Option<()> {
    let evaluation = builder.evaluation;
    if is_removed(evaluation, address) {
        let removed = removed_block(evaluation, address)?;
        return set_in_nested_block(builder, removed, "lifecycle", "destroy", "false");
    }
    let in_root = successor.and_then(|instance| neighbour_in_root(evaluation, &instance.address));
    if configuration::may_be_configured(evaluation, address) {
        return move_out_and_forget(builder, address, in_root);
    }

    let mut resource = address.without_key();
    for step in &mut resource.module.0 {
        step.key = InstanceKey::None;
    }
    // Inside the module, the block also protects the objects of other root modules that call it.
    if let Some(successor) = successor
        && successor.remote_call.is_none()
        && call_names(&successor.address.module) == call_names(&address.module)
    {
        return add_removed(builder, Some(successor.block.span), module_relative(&resource));
    }
    add_removed(builder, in_root, resource)
}

/// `removed` takes no keys and no block that is still there, so the instance first moves to an
/// address of its own.
fn move_out_and_forget(
    builder: &mut EditBuilder,
    address: &Address,
    neighbour: Option<Span>,
) -> Option<()> {
    let name = snake_case(&format!("{}_{}{}_released", address.module, address.name, address.key));
    let spare = format!("{}.{name}", address.resource_type);
    // With no key on either side, `moved` would mean the whole block.
    let key = if address.key == InstanceKey::None { "[0]" } else { "" };
    add_moved(builder, neighbour, address, format!("{spare}{key}"))?;
    add_removed(builder, neighbour, spare)
}

/// Whether a `removed` block names the address's resource.
pub(super) fn is_removed(evaluation: &Evaluation, address: &Address) -> bool {
    evaluation.removals.iter().any(|removal| match &removal.from {
        MoveEndpoint::Resource(removed) => is_same_block(removed, address),
        MoveEndpoint::Module(_) => false,
    })
}

/// Looks for the address's `removed` block in the modules on the way to it.
fn removed_block<'a>(evaluation: &'a Evaluation, address: &Address) -> Option<&'a Block> {
    let calls = call_names(&address.module);
    evaluation
        .modules
        .iter()
        .filter(|module| calls.starts_with(&call_names(&module.path)))
        .flat_map(|module| configuration::blocks_of(module, "removed"))
        .find(|block| names_resource(block, address))
}

fn names_resource(removed: &Block, address: &Address) -> bool {
    let Some(from) = removed.body.attribute("from") else { return false };
    let references = references::in_expr(&from.value);
    let Some(reference) = references.first() else { return false };
    let names: Vec<_> = reference.names().collect();
    names.ends_with(&[address.resource_type.as_str(), address.name.as_str()])
}
