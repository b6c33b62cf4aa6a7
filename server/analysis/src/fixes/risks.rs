//! Finds the risks of a candidate that the check could not know. They go into the title, and make
//! the fix unsafe.

use std::sync::Arc;

use kubetf_hcl::Value;
use kubetf_provider::planned_change::PlannedChange;
use rustc_hash::FxHashSet;

use super::candidate::{Candidate, Change, FieldChange};
use super::compare::{ObjectPair, borrowed_id};
use super::context::FixContext;
use super::operation::{ArgumentEdit, Operation};
use super::values::value_at;
use super::{harm, safety};
use crate::state_index::StateMatch;
use crate::{Analysis, CheckedObject};

/// How a fix is presented to the user.
pub(super) struct Label {
    pub title: String,
    pub safe: bool,
}

/// Returns `None` if the candidate may replace an object in an environment that kubetf cannot see.
pub(super) fn assess(
    cx: &FixContext,
    candidate: &Candidate,
    pairs: &[ObjectPair],
) -> Option<Label> {
    let mut label = Label { title: cx.proposed.title.clone(), safe: looks_safe(cx, candidate) };
    match &candidate.change {
        Change::Arguments { applies_to_all_instances: true } => {
            let instances = count_instances_of_block(cx);
            if instances > 1 {
                label.title += &format!(" (for all {instances} instances)");
            }
        }
        Change::Field(FieldChange { operation, .. }) => {
            if safety::drops_an_input(cx.evaluation(), operation, &candidate.edits) {
                if may_replace_for_other_inputs(cx, operation, pairs) {
                    return None;
                }
                label.title += " (whatever the variables)";
            }
        }
        Change::Arguments { applies_to_all_instances: false } | Change::Addresses(_) => {}
    }

    if let Some(risk) = pairs.iter().filter_map(|(old, new)| replacement(old, new)).max() {
        label.safe = false;
        if !label.title.contains("(replaces") {
            label.title += match risk {
                Replacement::Certain => " (replaces the object)",
                Replacement::IfApplied => " (replaces the object if it is applied)",
            };
        }
    }
    Some(label)
}

/// Whether the candidate is safe, as far as that shows before its result is analysed.
pub(super) fn looks_safe(cx: &FixContext, candidate: &Candidate) -> bool {
    let Some(FieldChange { operation, reaches_unused_block, .. }) = candidate.field_change() else {
        return cx.proposed.safe;
    };
    let never_has_an_effect = |object: &CheckedObject| {
        safety::never_has_an_effect(cx.evaluation(), object, &operation.path)
    };
    cx.proposed.safe
        && !reaches_unused_block
        && !safety::drops_an_input(cx.evaluation(), operation, &candidate.edits)
        && (operation.edit != ArgumentEdit::Remove || cx.object.is_some_and(never_has_an_effect))
}

pub(super) fn may_replace_an_object(pairs: &[ObjectPair]) -> bool {
    pairs.iter().any(|(old, new)| replacement(old, new).is_some())
}

fn count_instances_of_block(cx: &FixContext) -> usize {
    let Some(own) = cx.object else { return 0 };
    let objects = cx.analysis.objects_of_block(own.header());
    objects.map(|object| object.address()).collect::<FxHashSet<_>>().len()
}

/// Whether a change to the field replaces an object, and the field has another value for other
/// inputs of the root module.
fn may_replace_for_other_inputs(
    cx: &FixContext,
    operation: &Operation,
    pairs: &[ObjectPair],
) -> bool {
    let replaces = pairs.iter().any(|(old, new)| {
        !Arc::ptr_eq(&old.desired, &new.desired) && harm::replaces_if_applied(old, new)
    });
    replaces && depends_on_inputs(cx, operation)
}

fn depends_on_inputs(cx: &FixContext, operation: &Operation) -> bool {
    let Some(own) = cx.object else { return true };
    let without_inputs = Analysis::of_instances(cx.units.current().without_inputs(), |instance| {
        instance.address == *own.address()
    });
    let mut objects = without_inputs.objects.iter();
    let Some(object) = objects.find(|object| borrowed_id(object) == borrowed_id(own)) else {
        return true;
    };
    !value_at(&object.desired.argument_tree(), &operation.path.0)
        .is_some_and(Value::is_wholly_known)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Replacement {
    /// The state is unknown, so the old object may never have been applied.
    IfApplied,
    Certain,
}

fn replacement(old: &CheckedObject, new: &CheckedObject) -> Option<Replacement> {
    if plans_replacement(new) && !plans_replacement(old) {
        return Some(Replacement::Certain);
    }

    let names_another_object = old.address() == new.address()
        && old.object_ref.is_some()
        && old.object_ref != new.object_ref;
    if !names_another_object {
        None
    } else if harm::state_holds_another_object(new) {
        Some(Replacement::Certain)
    } else if new.state_match == StateMatch::Unknown && old.live_object().is_some() {
        Some(Replacement::IfApplied)
    } else {
        None
    }
}

fn plans_replacement(object: &CheckedObject) -> bool {
    object.planned_change.as_ref().is_some_and(PlannedChange::replaces)
}
