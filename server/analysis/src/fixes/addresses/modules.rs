//! Moves between modules. They take along the resources of other providers too: a `random_password`
//! that stays behind is generated anew, and the Secret that holds it changes.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath, ResourceMode};

use super::{add_block, anchor_in_root, is_same_block, moved_block, write_moves};
use crate::fixes::edit_builder::EditBuilder;
use crate::state_index::{self, ModuleMove, StateMatch};
use crate::{Analysis, CheckedObject};

/// Carries over all that the state holds for the instances of a module call that has been renamed
/// or rekeyed.
pub(super) fn carry_over(
    draft: &mut EditBuilder<'_>,
    analysis: &Analysis,
    own: &ModuleMove,
) -> Option<()> {
    let mut destinations = BTreeMap::<&ModulePath, BTreeSet<&ModulePath>>::new();
    let mut objects: Vec<(&Address, &CheckedObject)> = Vec::new();
    let mut instances = BTreeSet::new();
    for object in analysis.objects.iter() {
        let StateMatch::Renamed { from, module: Some(module), .. } = &object.state_match else {
            continue;
        };
        destinations.entry(&module.from).or_default().insert(&module.to);
        if module.span == own.span {
            objects.push((from, object));
            instances.insert((&module.from, &module.to));
        }
    }
    let sources: BTreeSet<_> = instances.iter().map(|(from, _)| from).collect();
    let targets: BTreeSet<_> = instances.iter().map(|(_, to)| to).collect();
    // A module that was split or merged has no one successor, so its resources move one by one.
    if sources.len() != targets.len() || sources.iter().any(|from| destinations[*from].len() > 1) {
        return objects.iter().try_for_each(|pair| write_moves(draft, analysis, &[*pair]));
    }
    let evaluation = draft.evaluation;
    for (from, to) in instances {
        let (mut from, mut to) = (from.clone(), to.clone());
        // With no keys the block moves the whole call, and so also the instances that only other
        // units have.
        if from.0.last()?.key == to.0.last()?.key && !is_called(evaluation, &from) {
            from.0.last_mut()?.key = InstanceKey::None;
            to.0.last_mut()?.key = InstanceKey::None;
        }
        add_move(draft, &from, &to)?;
    }
    Some(())
}

fn is_called(evaluation: &Evaluation, module: &ModulePath) -> bool {
    let Some((step, caller)) = module.0.split_last() else { return true };
    evaluation.calls.iter().any(|call| call.caller.0 == caller && call.name == step.name)
}

/// The block goes into the innermost module that holds both calls, where it serves every caller of
/// that module.
fn add_move(draft: &mut EditBuilder<'_>, from: &ModulePath, to: &ModulePath) -> Option<()> {
    let shared = from.0.iter().zip(&to.0).take_while(|(a, b)| a == b).count();
    let (caller, below) = to.0.split_at_checked(shared)?;
    let mut calls = draft.evaluation.calls.iter();
    let call = calls.find(|call| {
        call.caller.0 == caller && below.first().is_some_and(|step| step.name == call.name)
    })?;
    if call.remote_call.is_some_and(|own_call| own_call != call.block.header) {
        return add_block(draft, None, &moved_block(&from.to_string(), &to.to_string()));
    }
    let relative = |path: &ModulePath| ModulePath(path.0[shared..].to_vec()).to_string();
    add_block(draft, Some(call.block.span), &moved_block(&relative(from), &relative(to)))
}

/// Moves the resources of other providers that have left one module instance and are new in the
/// other.
pub(super) fn move_other_resources(
    draft: &mut EditBuilder<'_>,
    analysis: &Analysis,
    from: &ModulePath,
    to: &ModulePath,
) -> Option<()> {
    let (evaluation, state) = (draft.evaluation, analysis.input.state.as_ref().ok()?);
    let is_held = |block: &Address| {
        state.instances.range(block..).next().is_some_and(|(it, _)| it.without_key() == *block)
    };
    for new in evaluation.other_resources.iter().map(|it| &it.address).filter(|it| it.module == *to)
    {
        let old = Address { module: from.clone(), ..new.clone() };
        let stays = state_index::module_orphan_reason(evaluation, from).is_none()
            && evaluation.other_resources.iter().any(|it| is_same_block(&it.address, &old));
        let is_moved =
            evaluation.moves.iter().any(|moved| crate::fixes::moves::covers(&moved.from, &old));
        if new.mode == ResourceMode::Managed
            && is_held(&old)
            && !is_held(new)
            && !stays
            && !is_moved
        {
            add_block(
                draft,
                anchor_in_root(evaluation, new),
                &moved_block(&old.to_string(), &new.to_string()),
            )?;
        }
    }
    Some(())
}
