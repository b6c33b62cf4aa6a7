//! Writes the `moved` blocks for a module call that has a new name or new keys. Moving the whole
//! module takes the resources of other providers along.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_hcl::{InstanceKey, ModulePath};

use super::instances::{self, InstanceMove};
use crate::Analysis;
use crate::fixes::configuration::{call_of, module_prefix};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::statements::add_moved;
use crate::state_index::{ModuleMove, StateMatch};

/// Moves all that the state holds for the instances of the call that `own` leads to.
pub(super) fn write_moves(
    builder: &mut EditBuilder,
    analysis: &Analysis,
    own: &ModuleMove,
) -> Option<()> {
    let mut destinations = BTreeMap::<&ModulePath, BTreeSet<&ModulePath>>::new();
    let mut module_moves = BTreeSet::new();
    let mut instance_moves = Vec::new();
    for object in analysis.objects.iter() {
        let StateMatch::Renamed { from, module: Some(module), .. } = &object.state_match else {
            continue;
        };
        destinations.entry(&module.from).or_default().insert(&module.to);
        if module.span == own.span {
            module_moves.insert((&module.from, &module.to));
            instance_moves.push(InstanceMove { from, to: object.instance() });
        }
    }
    // An instance moves once, however many objects it has.
    instance_moves.dedup_by_key(|instance| &instance.to.address);

    let sources: BTreeSet<_> = module_moves.iter().map(|(from, _)| *from).collect();
    let targets: BTreeSet<_> = module_moves.iter().map(|(_, to)| *to).collect();
    let is_split_or_merged =
        sources.len() != targets.len() || sources.iter().any(|from| destinations[from].len() > 1);
    if is_split_or_merged {
        // The module has no single successor, so its resources move one by one.
        for instance in instance_moves {
            instances::write_moves(builder, analysis, &[instance])?;
        }
    } else {
        for (from, to) in module_moves {
            write_move(builder, from.clone(), to.clone())?;
        }
    }
    Some(())
}

fn write_move(builder: &mut EditBuilder, mut from: ModulePath, mut to: ModulePath) -> Option<()> {
    let evaluation = builder.evaluation;
    // With no keys the block moves the whole call, including instances that only other units have.
    if from.0.last()?.key == to.0.last()?.key && call_of(evaluation, &from).is_none() {
        from.0.last_mut()?.key = InstanceKey::None;
        to.0.last_mut()?.key = InstanceKey::None;
    }

    // The block goes into the innermost module that holds both calls, where it serves every caller
    // of that module.
    let shared = from.0.iter().zip(&to.0).take_while(|(a, b)| a == b).count();
    if shared == to.0.len() {
        return None;
    }
    let call = call_of(evaluation, &module_prefix(&to, shared + 1))?;
    let is_in_downloaded_module = call.remote_call.is_some_and(|own| own != call.block.header);
    if is_in_downloaded_module {
        return add_moved(builder, None, &from, &to);
    }
    let relative_from = ModulePath(from.0.split_off(shared));
    let relative_to = ModulePath(to.0.split_off(shared));
    add_moved(builder, Some(call.block.span), relative_from, relative_to)
}
