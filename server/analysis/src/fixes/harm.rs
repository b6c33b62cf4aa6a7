//! Whether a change to an object's configuration would replace it or fail on it, judged without its
//! cluster.

use kubetf_kubernetes::{FieldPath, Json, LiveObject, immutable, stored_form};
use kubetf_provider::PlanInput;
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};

use crate::object::Object;
use crate::object::scales_claims_away;
use crate::state_index::StateMatch;

/// Where the state is unknown, the object is taken to be applied as `old` has it, unless apply
/// `refuses_old`.
pub(super) fn may_destroy(old: &Object, new: &Object, refuses_old: bool) -> bool {
    if new.desired.may_replace_on_any_edit() {
        return true;
    }
    let is_renamed = identity(old) != identity(new);
    match &new.state_match {
        StateMatch::InState(held) => {
            let is_applied_object = new.object_ref.is_some() && new.object_ref == held.0.object_ref;
            let edits = |object: &Object| {
                let kind = object.api_resource.as_deref();
                object.desired.edits(&object.prepared, kind, &held.0.state)
            };
            (is_renamed && !is_applied_object) || has_new_harm(old, new, edits)
        }
        _ if refuses_old => is_renamed,
        _ => replaces_if_applied(old, new),
    }
}

/// Whether apply could not take an object that is as `old` has it to `new` in place and with all
/// its data.
pub(super) fn replaces_if_applied(old: &Object, new: &Object) -> bool {
    if identity(old) != identity(new)
        || scales_claims_away(&old.prepared.object, &new.prepared.object)
    {
        return true;
    }
    let Some(kind) = old.api_resource.as_deref() else { return false };
    let live = LiveObject { body: stored_form::normalize(&old.prepared.object, kind) };
    let update =
        PlanInput { kind: Some(kind), live: &live, state: None, adopts: false, provider: None };
    has_new_harm(old, new, |object| object.desired.plan(&object.prepared, &update).diffs)
}

/// Whether the state holds another object at its address, which apply would replace.
pub(super) fn state_holds_another_object(object: &Object) -> bool {
    match (&object.state_match, &object.object_ref) {
        (StateMatch::InState(held), Some(target)) => !held.0.is(target),
        _ => false,
    }
}

fn identity(object: &Object) -> [Option<&Json>; 4] {
    ["apiVersion", "kind", "metadata.namespace", "metadata.name"]
        .map(|path| object.prepared.object.at_dotted(path))
}

/// `differences` gives what a plan would show for an object.
fn has_new_harm(
    old: &Object,
    new: &Object,
    differences: impl Fn(&Object) -> Vec<FieldDiff>,
) -> bool {
    let earlier = differences(old);
    let is_new = |change: &FieldDiff| {
        !earlier.iter().any(|it| it.path == change.path && it.desired == change.desired)
    };
    let is_forbidden = |path: &FieldPath| {
        let Some(kind) = new.api_resource.as_deref() else { return false };
        immutable::check_update(&old.prepared.object, &new.prepared.object, kind, path).is_some()
    };
    differences(new)
        .iter()
        .any(|it| is_new(it) && (it.effect == DiffEffect::Replace || is_forbidden(&it.path)))
}
