//! Writes the `moved` blocks for resource instances that keep their type.

use std::collections::BTreeSet;

use kubetf_hcl::{Address, Evaluation, Instance, InstanceKey, ModulePath, ResourceMode};

use super::removal;
use crate::Analysis;
use crate::fixes::configuration::{self, is_same_block};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::moves;
use crate::fixes::statements::{add_moved, module_relative, neighbour_in_root};
use crate::state_index;

#[derive(Clone, Copy)]
pub(super) struct InstanceMove<'a> {
    pub from: &'a Address,
    pub to: &'a Instance,
}

/// All the moves lead to one block.
pub(super) fn write_moves(
    builder: &mut EditBuilder,
    analysis: &Analysis,
    moves: &[InstanceMove],
) -> Option<()> {
    if moves.iter().any(|instance| is_rejected(builder.evaluation, instance)) {
        return None;
    }
    let is_whole_block = can_move_whole_block(analysis, moves);
    for instance in moves {
        write_move(builder, instance, is_whole_block)?;
    }

    let module_pairs: BTreeSet<_> =
        moves.iter().map(|InstanceMove { from, to }| (&from.module, &to.address.module)).collect();
    for (from, to) in module_pairs {
        if from != to {
            move_other_resources(builder, analysis, from, to)?;
        }
    }
    Some(())
}

fn is_rejected(evaluation: &Evaluation, InstanceMove { from, to }: &InstanceMove) -> bool {
    // With no key on either side, `moved` means the whole block, and Terraform rejects that while
    // the block is there.
    let moves_configured_block = to.address.key == InstanceKey::None
        && evaluation.resources.iter().any(|resource| resource.address == **from);
    moves_configured_block || removal::is_removed(evaluation, from)
}

fn write_move(builder: &mut EditBuilder, instance: &InstanceMove, is_whole: bool) -> Option<()> {
    let evaluation = builder.evaluation;
    let mut from = instance.from.clone();
    let mut to = instance.to.address.clone();
    if is_whole {
        from.key = InstanceKey::None;
        to.key = InstanceKey::None;
    }

    // A block inside a module applies to every instance of that module, which is right only for a
    // rename of the whole resource.
    let goes_beside_resource = from.module == to.module
        && instance.to.remote_call.is_none()
        && (is_whole || is_only_instance(evaluation, &to.module));
    if goes_beside_resource {
        let neighbour = Some(instance.to.block.span);
        add_moved(builder, neighbour, module_relative(&from), module_relative(&to))
    } else {
        add_moved(builder, neighbour_in_root(evaluation, &to), &from, &to)
    }
}

/// Whether no other module instance has the same folder.
fn is_only_instance(evaluation: &Evaluation, path: &ModulePath) -> bool {
    let Some(module) = configuration::module_at(evaluation, path) else { return false };
    evaluation.modules.iter().filter(|other| other.folder == module.folder).count() == 1
}

/// Whether one `moved` block without keys makes exactly these moves.
fn can_move_whole_block(analysis: &Analysis, moves: &[InstanceMove]) -> bool {
    let sources: BTreeSet<_> =
        moves.iter().map(|instance| module_relative(&instance.from.without_key())).collect();
    if sources.len() != 1 {
        return false;
    }
    moves.iter().all(|InstanceMove { from, to }| {
        let resource = from.without_key();
        let leaving = moves.iter().filter(|other| other.from.without_key() == resource).count();
        from.key == to.address.key
            && !configuration::may_be_configured(&analysis.input.evaluation, from)
            && count_in_state(analysis, from).is_some_and(|count| count <= leaving)
            // Terraform skips the block if the new address holds anything.
            && count_in_state(analysis, &to.address) == Some(0)
    })
}

/// How many instances of this address's resource the state holds, if the state is known.
fn count_in_state(analysis: &Analysis, address: &Address) -> Option<usize> {
    let state = analysis.input.state.as_ref().ok()?;
    let resource = address.without_key();
    let from_resource = state.instances.range(&resource..);
    Some(from_resource.take_while(|(other, _)| other.without_key() == resource).count())
}

/// Moves the resources of other providers that have left one module instance and are new in the
/// other. A `random_password` that stayed behind would be generated anew, and the Secret that holds
/// it would change.
fn move_other_resources(
    builder: &mut EditBuilder,
    analysis: &Analysis,
    from: &ModulePath,
    to: &ModulePath,
) -> Option<()> {
    let evaluation = builder.evaluation;
    if analysis.input.state.is_err() {
        return None;
    }
    let old_module_remains = state_index::module_orphan_reason(evaluation, from).is_none();

    for new in evaluation.other_resources.iter().map(|resource| &resource.address) {
        if new.module != *to || new.mode != ResourceMode::Managed {
            continue;
        }
        let old = Address { module: from.clone(), ..new.clone() };
        let is_still_configured = old_module_remains
            && evaluation.other_resources.iter().any(|other| is_same_block(&other.address, &old));
        let is_moved_already =
            evaluation.moves.iter().any(|moved| moves::covers(&moved.from, &old));
        if count_in_state(analysis, &old)? > 0
            && count_in_state(analysis, new)? == 0
            && !is_still_configured
            && !is_moved_already
        {
            add_moved(builder, neighbour_in_root(evaluation, new), &old, new)?;
        }
    }
    Some(())
}
