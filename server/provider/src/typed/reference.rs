//! The value of a reference to a typed resource. It has the configured values and the defaults. The
//! state gives the rest, unless the configuration has changed since.

use kubetf_conversion::{
    entries, from_json, is_closed_object, items_of, synthetic_entry, to_json, unknown_entry,
};
use kubetf_hcl::evaluation::Lifecycle;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Instance, Span, UnknownReason, Value};
use kubetf_kubernetes::{FieldPath, Json};

use super::identity::format_id;
use super::nested::as_blocks;
use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema, ResourceSchema, Role};
use super::{arguments, resource_of, wire};
use crate::ignore_changes;
use crate::state::InstanceState;

pub(crate) fn reference(instance: &Instance, state: Option<&InstanceState>) -> Value {
    build(instance, state, None)
}

/// The values that the server fills in are unknown here, for `reason`.
pub(crate) fn reference_to_outdated(
    instance: &Instance,
    state: &InstanceState,
    reason: &UnknownReason,
) -> Value {
    if !reason.is_after_apply {
        return build(instance, Some(state), Some(reason));
    }
    let value = build(instance, None, Some(reason));

    // The plan does not know the new `id` either, so its readers change even if it stays the same.
    // A Namespace keeps its `id`, so that the objects which use it as their namespace are checked.
    let is_namespace =
        instance.address.resource_type.trim_end_matches("_v1") == "kubernetes_namespace";
    let has_new_id =
        value.get("id").is_some_and(|id| state.attributes.get("id") != Some(&to_json(id)));
    if is_namespace || has_new_id {
        return value;
    }
    with_attribute(value, unknown_entry("id", reason))
}

fn build(
    instance: &Instance,
    state: Option<&InstanceState>,
    outdated: Option<&UnknownReason>,
) -> Value {
    let Some(resource) = resource_of(instance) else {
        return Value::object(Vec::new(), true, instance.block.header);
    };
    let (body, _) = arguments::read(resource, instance, None);
    let block = resource.block();
    let root = FieldPath::default();
    let lifecycle = &instance.lifecycle;
    let state = state.map(|state| &state.attributes);

    let is_unchanged =
        state.is_some_and(|state| block_matches_state(lifecycle, block, &root, &body, state));
    let builder = ValueBuilder { lifecycle, outdated, is_unchanged };
    let value = builder.block(block, &root, &body, state);
    if value.get("id").is_none()
        && let Some(id) = configured_id(resource, &value)
    {
        return with_attribute(value, synthetic_entry("id", id));
    }
    value
}

fn with_attribute(value: Value, attribute: Entry) -> Value {
    let Some(object) = value.as_object() else { return value };
    Value::object([object.entries(), &[attribute]].concat(), true, value.origin)
}

fn configured_id(resource: &ResourceSchema, value: &Value) -> Option<Value> {
    if resource.role == Role::Partial {
        return None;
    }
    let metadata = value.get("metadata")?.as_items()?.first()?;
    let name = metadata.get("name")?;
    if !resource.is_namespaced()? {
        return Some(name.clone());
    }
    let namespace = metadata.get("namespace")?;
    let id = format_id(Some(namespace.as_str()?), name.as_str()?);
    Some(Value::string(id, Span::NOWHERE).sensitive_if(name.sensitive || namespace.sensitive))
}

/// Builds open objects, so an attribute that is left out is unknown. In its methods, `argument` is
/// the current path in the resource's body, and `state` is the state's value at that path.
struct ValueBuilder<'a> {
    lifecycle: &'a Lifecycle,
    /// This says why the values that the server filled in no longer hold.
    outdated: Option<&'a UnknownReason>,
    /// The state holds all that is configured.
    is_unchanged: bool,
}

impl ValueBuilder<'_> {
    fn block(
        &self,
        block: &BlockSchema,
        argument: &FieldPath,
        body: &Value,
        state: Option<&Json>,
    ) -> Value {
        let Some(written) = body.as_object() else { return body.clone() };
        let mut attributes = Vec::new();
        for field in &block.fields {
            let state = state.and_then(|state| state.get(field.name));
            let attribute = match written.entry(field.name) {
                Some(entry) => self
                    .written_field(field, &argument.key(field.name), &entry.value, state)
                    .map(|value| entry.with_value(value)),
                None => self
                    .unwritten_field(field, written.is_open, state)
                    .map(|value| synthetic_entry(field.name, value)),
            };
            attributes.extend(attribute);
        }
        Value::object(attributes, true, body.origin).sensitive_if(body.sensitive)
    }

    /// `may_be_written` says that the block has arguments that could not be read.
    fn unwritten_field(
        &self,
        field: &FieldSchema,
        may_be_written: bool,
        state: Option<&Json>,
    ) -> Option<Value> {
        let is_filled_in = field.has(FieldFlag::Computed) && field.name != "id" && !may_be_written;
        if is_filled_in && let Some(reason) = self.outdated {
            Some(Value::unknown(reason.clone(), Span::NOWHERE))
        } else if self.is_unchanged {
            Some(state_value(field, state?))
        } else if may_be_written {
            None
        } else {
            unset_value(field)
        }
    }

    fn written_field(
        &self,
        field: &FieldSchema,
        argument: &FieldPath,
        value: &Value,
        state: Option<&Json>,
    ) -> Option<Value> {
        if let Some(state) = state
            && ignore_changes::covers(self.lifecycle, &argument.0)
        {
            return Some(state_value(field, state).sensitive_if(value.contains_sensitive()));
        }
        if let Some(block) = field.nested() {
            let Some((ListKind::Blocks, bodies)) = as_blocks(value) else { return None };
            return self.blocks(field, block, argument, bodies, state);
        }
        if state.is_some() && ignore_changes::overlaps(self.lifecycle, &argument.0) {
            return None;
        }
        Some(with_declared_type(field, value))
    }

    fn blocks(
        &self,
        field: &FieldSchema,
        block: &BlockSchema,
        argument: &FieldPath,
        bodies: &[Value],
        state: Option<&Json>,
    ) -> Option<Value> {
        let first = bodies.first()?;
        let state = items_of(state);
        match field.container {
            None => Some(self.block(block, argument, first, state.first())),
            // The order of a set depends on values that may be unknown.
            Some(Container::Set) if bodies.len() > 1 => None,
            Some(_) => {
                let items = bodies.iter().enumerate().map(|(index, body)| {
                    self.block(block, &argument.index(index), body, state.get(index))
                });
                Some(Value::list(ListKind::List, items, first.origin))
            }
        }
    }
}

fn state_value(field: &FieldSchema, state: &Json) -> Value {
    from_json(state).sensitive_if(field.has(FieldFlag::Sensitive))
}

/// An argument with no default stays unknown, since the state decides whether it reads as null or
/// as zero.
fn unset_value(field: &FieldSchema) -> Option<Value> {
    if let Some(default) = &field.default {
        return Some(from_json(default));
    }
    if field.is_block() && field.container.is_some() && !field.has(FieldFlag::Computed) {
        return Some(Value::list(ListKind::List, [], Span::NOWHERE));
    }
    None
}

fn with_declared_type(field: &FieldSchema, value: &Value) -> Value {
    match (&value.data, field.container) {
        (Data::List(list), Some(Container::Set)) => {
            Value::set(list.items.iter().cloned(), value.origin).sensitive_if(value.sensitive)
        }
        _ => value.clone(),
    }
}

/// Whether the state holds all that the block at the path `argument` configures.
fn block_matches_state(
    lifecycle: &Lifecycle,
    block: &BlockSchema,
    argument: &FieldPath,
    body: &Value,
    state: &Json,
) -> bool {
    is_closed_object(body)
        && entries(body).iter().all(|entry| match block.field(&entry.key) {
            Some(field) if !field.has(FieldFlag::ProviderOnly) && field.sent_if.is_none() => {
                let argument = argument.key(field.name);
                let state = state.get(field.name);
                field_matches_state(lifecycle, field, &argument, &entry.value, state)
            }
            _ => true,
        })
}

fn field_matches_state(
    lifecycle: &Lifecycle,
    field: &FieldSchema,
    argument: &FieldPath,
    value: &Value,
    state: Option<&Json>,
) -> bool {
    if ignore_changes::covers(lifecycle, &argument.0) {
        return true;
    }
    let (Some(block), Some((ListKind::Blocks, bodies))) = (field.nested(), as_blocks(value)) else {
        return ignore_changes::overlaps(lifecycle, &argument.0)
            || value_matches_state(field, &to_json(value), state.unwrap_or(&Json::Null));
    };

    let items = items_of(state);
    let is_set = field.container == Some(Container::Set);
    bodies.len() == items.len()
        && bodies.iter().enumerate().all(|(index, body)| {
            let argument = argument.index(index);
            let peers = if is_set { items } else { &items[index..=index] };
            peers.iter().any(|item| block_matches_state(lifecycle, block, &argument, body, item))
        })
}

fn value_matches_state(field: &FieldSchema, configured: &Json, state: &Json) -> bool {
    if wire::is_zero(field, configured) {
        return wire::is_zero(field, state) || field.has(FieldFlag::Computed);
    }
    match configured {
        Json::Map(map) => {
            !map.open
                && map.entries().len() == state.entries().len()
                && map.entries().iter().all(|(key, value)| {
                    state.get(key).is_some_and(|in_state| wire::is_equal(field, value, in_state))
                })
        }
        Json::List(items) if field.container == Some(Container::Set) => {
            items.iter().all(|item| state.items().contains(item))
        }
        _ => wire::is_equal(field, configured, state),
    }
}
