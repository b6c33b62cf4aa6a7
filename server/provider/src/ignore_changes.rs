//! What `ignore_changes` keeps out of a plan.
//!
//! Mirrors `processIgnoreChangesIndividual` in Terraform's
//! `internal/terraform/node_resource_abstract_instance.go`. That function drops a last `["key"]`
//! from a path, and uses it only if the parent is a map. Any other parent is ignored as a whole.

use std::borrow::Cow;

use kubetf_conversion::{descendant, from_json, to_field_path, to_json};
use kubetf_hcl::evaluation::{Lifecycle, TraversalStep};
use kubetf_hcl::{Entry, Instance, Value};
use kubetf_kubernetes::{FieldPath, Step};

use crate::state::InstanceState;

/// Whether an entry is `all`, or names this top-level attribute or a part of it.
pub(crate) fn names_attribute(lifecycle: &Lifecycle, attribute: &str) -> bool {
    lifecycle.ignore_changes.iter().any(|steps| match steps.first() {
        None => true,
        Some(TraversalStep::Attribute(name)) => name == attribute,
        Some(_) => false,
    })
}

/// Whether all of the argument at this path in the resource's body is ignored.
pub(crate) fn covers(lifecycle: &Lifecycle, argument: &[Step]) -> bool {
    lifecycle.ignore_changes.iter().any(|steps| {
        let steps = effective_steps(steps, argument);
        steps.len() <= argument.len() && is_on_same_branch(steps, argument)
    })
}

/// Whether the argument, or anything in it, is ignored.
pub(crate) fn overlaps(lifecycle: &Lifecycle, argument: &[Step]) -> bool {
    lifecycle
        .ignore_changes
        .iter()
        .any(|steps| is_on_same_branch(effective_steps(steps, argument), argument))
}

/// Drops a last `["key"]` that is applied to a list of blocks.
fn effective_steps<'a>(steps: &'a [TraversalStep], argument: &[Step]) -> &'a [TraversalStep] {
    if let [parent @ .., TraversalStep::Key(_)] = steps
        && let Some(Step::Index(_)) = argument.get(parent.len())
    {
        return parent;
    }
    steps
}

/// Whether one path is a prefix of the other.
fn is_on_same_branch(steps: &[TraversalStep], argument: &[Step]) -> bool {
    steps.iter().zip(argument).all(|pair| match pair {
        (TraversalStep::Attribute(name) | TraversalStep::Key(name), Step::Key(key)) => name == key,
        (TraversalStep::Index(ignored), Step::Index(index)) => ignored == index,
        _ => false,
    })
}

/// Returns the ignored fields of the object in a `manifest` argument.
pub(crate) fn manifest_paths(instance: &Instance) -> impl Iterator<Item = FieldPath> {
    instance.lifecycle.ignore_changes.iter().filter_map(|steps| match steps.split_first() {
        None => Some(FieldPath::default()),
        Some((TraversalStep::Attribute(name), rest)) if name == "manifest" => {
            Some(manifest_path(instance, rest))
        }
        Some(_) => None,
    })
}

/// Whether all of this field of the object in a `manifest` argument is ignored.
pub(crate) fn covers_manifest_field(instance: &Instance, path: &FieldPath) -> bool {
    manifest_paths(instance).any(|ignored| path.starts_with(&ignored))
}

fn manifest_path(instance: &Instance, steps: &[TraversalStep]) -> FieldPath {
    if let [parent @ .., TraversalStep::Key(_)] = steps
        && let Some(manifest) = instance.body.get("manifest")
    {
        let parent = to_field_path(parent);
        let object = descendant(manifest, &parent).and_then(Value::as_object);
        if object.is_some_and(|object| !object.is_map) {
            return parent;
        }
    }
    to_field_path(steps)
}

/// Returns the instance as the plan sees it, with the state's values for the ignored arguments.
pub(crate) fn apply<'a>(instance: &'a Instance, state: &InstanceState) -> Cow<'a, Instance> {
    let lifecycle = &instance.lifecycle;
    if lifecycle.ignore_changes.is_empty() {
        return Cow::Borrowed(instance);
    }
    let Some(body) = instance.body.as_object() else { return Cow::Borrowed(instance) };

    let entries = body.entries().iter().map(|entry| planned_entry(lifecycle, entry, state));
    let body = Value::object(entries.collect(), body.is_open, instance.body.origin);
    Cow::Owned(Instance { body, ..instance.clone() })
}

fn planned_entry(lifecycle: &Lifecycle, entry: &Entry, state: &InstanceState) -> Entry {
    let configured = to_json(&entry.value);
    let in_state = state.attributes.get(&entry.key);
    let first_differing = lifecycle.ignore_changes.iter().find(|steps| {
        path_within(steps, &entry.key)
            .is_some_and(|path| configured.at(&path) != in_state.and_then(|value| value.at(&path)))
    });
    let Some(steps) = first_differing else { return entry.clone() };

    let value = match in_state {
        Some(in_state) if steps.len() <= 1 => from_json(in_state),
        _ => Value::unknown(
            "`ignore_changes` keeps a part of it as it was applied",
            entry.value_span,
        ),
    };
    let is_sensitive = entry.value.contains_sensitive() || state.sensitive.contains(&entry.key);
    entry.with_value(value.sensitive_if(is_sensitive))
}

/// Returns the part of an attribute that the steps may ignore, or `None` if they name another
/// attribute. Without the provider's schema, a last `["key"]` may stand for all of its parent.
fn path_within(steps: &[TraversalStep], attribute: &str) -> Option<FieldPath> {
    let steps = match steps {
        [parent @ .., TraversalStep::Key(_)] => parent,
        _ => steps,
    };
    match steps {
        [] => Some(FieldPath::default()),
        [TraversalStep::Attribute(name) | TraversalStep::Key(name), rest @ ..]
            if name == attribute =>
        {
            Some(to_field_path(rest))
        }
        _ => None,
    }
}
