//! What a reference to a typed resource gives.

use kubetf_hcl::evaluation::Lifecycle;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Instance, Span, UnknownReason, Value};
use kubetf_kubernetes::{FieldPath, Json};
use smol_str::SmolStr;

use super::arguments::{self, blocks_in};
use super::compare::blocks::items_of;
use super::quirks::{is_ignored, is_partly_ignored};
use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema, ResourceSchema, Role};
use super::{identity, resource_of, wire};
use crate::convert::{from_json, synthetic_entry, to_json};
use crate::state::InstanceState;

/// Configured values and defaults; the state's values for the rest, unless the configuration has
/// changed since.
pub fn reference(instance: &Instance, recorded: Option<&InstanceState>) -> Value {
    resolve(instance, recorded, None)
}

/// What the server fills in is unknown for `reason`.
pub fn reference_to_outdated(
    instance: &Instance,
    recorded: &InstanceState,
    reason: &UnknownReason,
) -> Value {
    if !reason.is_after_apply {
        return resolve(instance, Some(recorded), Some(reason));
    }
    let value = resolve(instance, None, Some(reason));
    // The plan does not know the `id` either, which makes a change of one that stays the same. What
    // is in a Namespace goes with it in any case, and is better told by its name.
    let is_namespace =
        instance.address.resource_type.trim_end_matches("_v1") == "kubernetes_namespace";
    let is_same_id =
        value.get("id").is_none_or(|id| recorded.attributes.get("id") == Some(&to_json(id)));
    let Some(object) = value.as_object().filter(|_| is_same_id && !is_namespace) else {
        return value;
    };
    let id = synthetic_entry("id", Value::unknown(reason.clone(), Span::NOWHERE));
    Value::object([object.entries(), &[id]].concat(), true, value.origin)
}

fn resolve(
    instance: &Instance,
    recorded: Option<&InstanceState>,
    outdated: Option<&UnknownReason>,
) -> Value {
    let Some(resource) = resource_of(instance) else {
        return Value::object(Vec::new(), true, instance.block.header);
    };
    let (body, _) = arguments::read(resource, instance, None);
    let view = ValueBuilder { lifecycle: &instance.lifecycle, outdated };
    let (block, top) = (resource.block(), FieldPath::default());
    let recorded = recorded.map(|recorded| &recorded.attributes);
    let is_unchanged = recorded.is_some_and(|recorded| view.agrees(block, &top, &body, recorded));
    let value = view.object(block, &top, &body, StateValue { node: recorded, is_unchanged });
    match (id(resource, &value), value.as_object()) {
        (Some(id), Some(object)) if value.get("id").is_none() => Value::object(
            [object.entries(), &[synthetic_entry("id", id)]].concat(),
            true,
            value.origin,
        ),
        _ => value,
    }
}

fn id(resource: &ResourceSchema, value: &Value) -> Option<Value> {
    let metadata =
        value.get("metadata").filter(|_| resource.role != Role::Part)?.as_items()?.first()?;
    let name = metadata.get("name")?;
    if !resource.is_namespaced()? {
        return Some(name.clone());
    }
    let id = identity::id(Some(metadata.get("namespace")?.as_str()?), name.as_str()?);
    Some(
        Value::string(id, Span::NOWHERE)
            .sensitive_if(name.sensitive || metadata.get("namespace")?.sensitive),
    )
}

#[derive(Clone, Copy)]
struct StateValue<'a> {
    node: Option<&'a Json>,
    is_unchanged: bool,
}

struct ValueBuilder<'a> {
    lifecycle: &'a Lifecycle,
    /// Why the values that the server filled in no longer hold.
    outdated: Option<&'a UnknownReason>,
}

impl ValueBuilder<'_> {
    fn object(
        &self,
        block: &BlockSchema,
        at: &FieldPath,
        body: &Value,
        held: StateValue<'_>,
    ) -> Value {
        let Some(written) = body.as_object() else { return body.clone() };
        let entries = block.fields.iter().filter_map(|field| {
            let held = StateValue { node: held.node.and_then(|node| node.get(field.name)), ..held };
            let recorded = || {
                held.node.map(|node| from_json(node).sensitive_if(field.is(FieldFlag::Sensitive)))
            };
            let Some(entry) = written.entry(field.name) else {
                let is_filled_in =
                    field.is(FieldFlag::Computed) && field.name != "id" && !written.is_open;
                if let Some(reason) = self.outdated.filter(|_| is_filled_in) {
                    return Some(synthetic_entry(
                        field.name,
                        Value::unknown(reason.clone(), Span::NOWHERE),
                    ));
                }
                let value = if held.is_unchanged {
                    recorded()
                } else {
                    unset(field).filter(|_| !written.is_open)
                };
                return Some(synthetic_entry(field.name, value?));
            };
            let at = at.key(field.name);
            let value = match (field.nested(), blocks_in(&entry.value)) {
                _ if held.node.is_some() && is_ignored(self.lifecycle, &at.0) => {
                    recorded()?.sensitive_if(entry.value.contains_sensitive())
                }
                (Some(block), Some((ListKind::Blocks, items))) => {
                    self.blocks(field, block, &at, items, held)?
                }
                (Some(_), _) => return None,
                _ if held.node.is_some() && is_partly_ignored(self.lifecycle, &at.0) => {
                    return None;
                }
                _ => as_declared(field, &entry.value),
            };
            Some(entry.with_value(value))
        });
        Value::object(entries.collect(), true, body.origin).sensitive_if(body.sensitive)
    }

    fn blocks(
        &self,
        field: &FieldSchema,
        block: &BlockSchema,
        at: &FieldPath,
        items: &[Value],
        held: StateValue<'_>,
    ) -> Option<Value> {
        let item = |index: usize, at: &FieldPath| {
            self.object(
                block,
                at,
                &items[index],
                StateValue { node: items_of(held.node).get(index), ..held },
            )
        };
        let origin = items.first()?.origin;
        match field.container {
            None => Some(item(0, at)),
            // Their order depends on values that may not be known.
            Some(Container::Set) if items.len() > 1 => None,
            Some(_) => Some(Value::list(
                ListKind::List,
                (0..items.len()).map(|index| item(index, &at.index(index))),
                origin,
            )),
        }
    }

    /// Whether the state holds all that is configured.
    fn agrees(&self, block: &BlockSchema, at: &FieldPath, body: &Value, recorded: &Json) -> bool {
        let Some(written) = body.as_object().filter(|body| !body.is_open) else { return false };
        written.entries().iter().all(|entry| {
            let Some(field) =
                block.field(&entry.key).filter(|field| !field.is(FieldFlag::ProviderOnly))
            else {
                return true;
            };
            let (at, held) = (at.key(field.name), recorded.get(field.name));
            match (field.nested(), blocks_in(&entry.value)) {
                _ if is_ignored(self.lifecycle, &at.0) || field.sent_if.is_some() => true,
                (Some(block), Some((ListKind::Blocks, items))) => {
                    let held = items_of(held);
                    let agrees = |(index, item): (usize, &Value)| {
                        let peers = if field.container == Some(Container::Set) {
                            held
                        } else {
                            &held[index..=index]
                        };
                        peers.iter().any(|held| self.agrees(block, &at.index(index), item, held))
                    };
                    items.len() == held.len() && items.iter().enumerate().all(agrees)
                }
                _ => {
                    is_partly_ignored(self.lifecycle, &at.0)
                        || holds(field, &to_json(&entry.value), held)
                }
            }
        })
    }
}

fn holds(field: &FieldSchema, configured: &Json, held: Option<&Json>) -> bool {
    let held = held.unwrap_or(&Json::Null);
    match configured {
        _ if wire::is_zero(field, configured) => {
            wire::is_zero(field, held) || field.is(FieldFlag::Computed)
        }
        Json::Map(map) => {
            let same = |(key, value): &(SmolStr, Json)| {
                held.get(key).is_some_and(|held| wire::is_equal(field, value, held))
            };
            !map.open
                && map.entries().len() == held.entries().len()
                && map.entries().iter().all(same)
        }
        Json::List(items) if field.container == Some(Container::Set) => {
            items.iter().all(|item| held.items().contains(item))
        }
        _ => wire::is_equal(field, configured, held),
    }
}

/// Whether an argument with no default reads as null or as zero depends on the state, so it stays
/// unknown.
fn unset(field: &FieldSchema) -> Option<Value> {
    let is_empty_list =
        field.is_block() && field.container.is_some() && !field.is(FieldFlag::Computed);
    let empty = is_empty_list.then(|| Value::list(ListKind::List, [], Span::NOWHERE));
    field.default.as_ref().map(from_json).or(empty)
}

fn as_declared(field: &FieldSchema, value: &Value) -> Value {
    match (&value.data, field.container) {
        (Data::List(list), Some(Container::Set)) => {
            Value::set(list.items.iter().cloned(), value.origin).sensitive_if(value.sensitive)
        }
        _ => value.clone(),
    }
}
