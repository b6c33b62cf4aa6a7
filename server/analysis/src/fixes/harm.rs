//! Tells whether a change to an object's configuration would replace the object or fail on it. It
//! needs no cluster.

use std::sync::Arc;

use kubetf_chart::trace::may_replace_objects;
use kubetf_chart::values::with_defaults;
use kubetf_kubernetes::{FieldPath, Json, LiveObject, ObjectRef, immutable, stored_form};
use kubetf_provider::PlanInput;
use kubetf_provider::helm::{Installed, ReleaseState, changed_paths};
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};

use crate::Analysis;
use crate::object::{Object, scales_claims_away};

/// Where the state is unknown, the object is taken to be applied as `old` has it. That cannot be so
/// if `old_is_rejected` by apply.
pub(super) fn may_destroy(old: &Object, new: &Object, old_is_rejected: bool) -> bool {
    if new.desired.may_replace_on_any_edit() || may_harm_release(old, new) {
        return true;
    }
    let is_renamed = identity(old) != identity(new);
    let Some(in_state) = new.in_state() else {
        return if old_is_rejected { is_renamed } else { replaces_if_applied(old, new) };
    };

    let is_applied_object = new.object_ref.is_some() && new.object_ref == in_state.object_ref;
    if is_renamed && !is_applied_object {
        return true;
    }
    let outcome = outcome_of_new_diffs(old, new, |object| {
        object.desired.edits(&object.prepared, object.api_resource.as_deref(), &in_state.state)
    });
    outcome != UpdateOutcome::InPlace
}

/// Whether apply could not update an object from `old` to `new` in place and with all its data.
pub(super) fn replaces_if_applied(old: &Object, new: &Object) -> bool {
    scales_claims_away(&old.prepared.object, &new.prepared.object)
        || outcome_if_applied(old, new) != UpdateOutcome::InPlace
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum UpdateOutcome {
    InPlace,
    Fails,
    Replaces,
}

/// What apply does if the object was last applied as `old` has it.
pub(super) fn outcome_if_applied(old: &Object, new: &Object) -> UpdateOutcome {
    if identity(old) != identity(new) {
        return UpdateOutcome::Replaces;
    }
    let Some(resource) = old.api_resource.as_deref() else { return UpdateOutcome::InPlace };

    let live = LiveObject { body: stored_form::normalize(&old.prepared.object, resource) };
    let input =
        PlanInput { kind: Some(resource), live: &live, state: None, adopts: false, provider: None };
    outcome_of_new_diffs(old, new, |object| object.desired.plan(&object.prepared, &input).diffs)
}

/// Whether a release may be installed, and its new values may cost it an object or some data.
pub(super) fn may_harm_release(old: &Object, new: &Object) -> bool {
    let (Some(old), Some(new)) = (&old.release, &new.release) else { return false };
    let is_new = new.inputs.installed == Installed::Absent
        || new.upgraded_revision().is_none()
            && matches!(new.inputs.state, ReleaseState::NotInState { is_imported: false });
    if is_new || Arc::ptr_eq(old, new) {
        return false;
    }
    let changed = changed_paths(&new.values, &old.values);
    let Some(chart) = new.chart.any() else {
        let is_deployed = |path| {
            new.upgraded_revision().is_some_and(|base| base.values.at(path) == new.values.at(path))
        };
        return !changed.iter().all(is_deployed);
    };
    let [before, after] = [old, new].map(|release| with_defaults(chart, &release.values));
    let deployed = new.upgraded_revision().map(|base| with_defaults(chart, &base.values));
    let installed =
        new.upgraded_revision().filter(|_| new.keeps_its_chart()).map(|base| &base.objects[..]);
    changed.iter().any(|path| {
        let is_no_change = |other: &Json| other.at(path) == after.at(path);
        !is_no_change(&before)
            && !deployed.as_ref().is_some_and(is_no_change)
            && may_replace_objects(chart, path, installed)
    })
}

/// Whether the state holds another object at this one's address, which apply would replace.
pub(super) fn state_holds_another_object(object: &Object) -> bool {
    match (object.in_state(), &object.object_ref) {
        (Some(in_state), Some(object_ref)) => !in_state.is(object_ref),
        _ => false,
    }
}

fn identity(object: &Object) -> [Option<&Json>; 4] {
    ["apiVersion", "kind", "metadata.namespace", "metadata.name"]
        .map(|path| object.prepared.object.at_dotted(path))
}

/// `plan` gives the diffs that a plan would show for an object.
fn outcome_of_new_diffs(
    old: &Object,
    new: &Object,
    plan: impl Fn(&Object) -> Vec<FieldDiff>,
) -> UpdateOutcome {
    let old_diffs = plan(old);
    let was_there = |diff: &FieldDiff| {
        old_diffs.iter().any(|other| other.path == diff.path && other.desired == diff.desired)
    };
    let outcomes =
        plan(new).into_iter().filter(|diff| !was_there(diff)).map(|diff| match diff.effect {
            DiffEffect::Replace => UpdateOutcome::Replaces,
            _ if is_forbidden(old, new, &diff.path) => UpdateOutcome::Fails,
            _ => UpdateOutcome::InPlace,
        });
    outcomes.max().unwrap_or(UpdateOutcome::InPlace)
}

fn is_forbidden(old: &Object, new: &Object, path: &FieldPath) -> bool {
    let Some(resource) = new.api_resource.as_deref() else { return false };
    immutable::check_update(&old.prepared.object, &new.prepared.object, resource, path).is_some()
}

/// Whether fewer of the object's references and selectors lead to something in the configuration.
/// With no state, no check would say so.
pub(super) fn loses_a_target(before: (&Analysis, &Object), after: (&Analysis, &Object)) -> bool {
    let ((_, old), (_, new)) = (before, after);
    let is_unchanged = old.references == new.references && old.selections == new.selections;
    !is_unchanged && count_resolved(after) < count_resolved(before)
}

fn count_resolved((analysis, object): (&Analysis, &Object)) -> usize {
    let targets =
        || analysis.objects.iter().flat_map(|other| &other.targets).filter(|it| it.is_created());
    let by_name = object.references.iter().filter(|reference| {
        let name = object.target_of(reference).map(|name| name.in_any_version());
        targets().any(|target| {
            name.is_some()
                && name == target.object_ref.as_ref().map(ObjectRef::in_any_version)
                && reference.part.as_ref().is_none_or(|(_, part)| target.may_have(part))
        })
    });
    let by_labels = object.selections.iter().flat_map(|selection| {
        let selected = || targets().filter(|target| target.may_be_selected_by(&selection.selector));
        let ports =
            selection.ports.iter().map(move |(_, port)| selected().any(|it| it.may_have(port)));
        ports.chain([selected().next().is_some()])
    });
    by_name.count() + by_labels.filter(|is_resolved| *is_resolved).count()
}
