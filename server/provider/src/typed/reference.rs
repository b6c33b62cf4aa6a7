//! What a reference to a typed resource gives.

use kubetf_hcl::evaluation::Lifecycle;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Instance, Reason, Span, Value};
use kubetf_kubernetes::{FieldPath, Node};
use smol_str::SmolStr;

use super::arguments::{self, blocks_in};
use super::compare::blocks::items_of;
use super::habits::{is_ignored, is_partly_ignored};
use super::schema::{Block, Container, Field, Resource, Role, Trait};
use super::{identity, resource_of, wire};
use crate::convert::{from_node, to_node, unwritten};
use crate::state::Recorded;

/// Configured values and defaults; the state's values for the rest, unless the configuration has
/// changed since.
pub fn reference(instance: &Instance, recorded: Option<&Recorded>) -> Value {
    resolve(instance, recorded, None)
}

/// What the server fills in is unknown for `reason`.
pub fn reference_to_outdated(instance: &Instance, recorded: &Recorded, reason: &Reason) -> Value {
    if !reason.is_after_apply {
        return resolve(instance, Some(recorded), Some(reason));
    }
    let value = resolve(instance, None, Some(reason));
    // The plan does not know the `id` either, which makes a change of one that stays the same. What
    // is in a Namespace goes with it in any case, and is better told by its name.
    let is_namespace =
        instance.address.resource_type.trim_end_matches("_v1") == "kubernetes_namespace";
    let is_same_id =
        value.get("id").is_none_or(|id| recorded.attributes.get("id") == Some(&to_node(id)));
    let Some(object) = value.as_object().filter(|_| is_same_id && !is_namespace) else {
        return value;
    };
    let id = unwritten("id", Value::unknown(reason.clone(), Span::NOWHERE));
    Value::object([object.entries(), &[id]].concat(), true, value.origin)
}

fn resolve(instance: &Instance, recorded: Option<&Recorded>, outdated: Option<&Reason>) -> Value {
    let Some(resource) = resource_of(instance) else {
        return Value::object(Vec::new(), true, instance.block.header);
    };
    let (body, _) = arguments::read(resource, instance, None);
    let view = View { lifecycle: &instance.lifecycle, outdated };
    let (block, top) = (resource.block(), FieldPath::default());
    let recorded = recorded.map(|recorded| &recorded.attributes);
    let is_unchanged = recorded.is_some_and(|recorded| view.agrees(block, &top, &body, recorded));
    let value = view.object(block, &top, &body, Held { node: recorded, is_unchanged });
    match (id(resource, &value), value.as_object()) {
        (Some(id), Some(object)) if value.get("id").is_none() => {
            Value::object([object.entries(), &[unwritten("id", id)]].concat(), true, value.origin)
        }
        _ => value,
    }
}

fn id(resource: &Resource, value: &Value) -> Option<Value> {
    let metadata =
        value.get("metadata").filter(|_| resource.role != Role::Part)?.as_items()?.first()?;
    let name = metadata.get("name")?;
    if !resource.is_namespaced()? {
        return Some(name.clone());
    }
    let id = identity::id(Some(metadata.get("namespace")?.as_str()?), name.as_str()?);
    Some(
        Value::string(id, Span::NOWHERE)
            .marked(name.sensitive || metadata.get("namespace")?.sensitive),
    )
}

#[derive(Clone, Copy)]
struct Held<'a> {
    node: Option<&'a Node>,
    is_unchanged: bool,
}

struct View<'a> {
    lifecycle: &'a Lifecycle,
    /// Why the values that the server filled in no longer hold.
    outdated: Option<&'a Reason>,
}

impl View<'_> {
    fn object(&self, block: &Block, at: &FieldPath, body: &Value, held: Held<'_>) -> Value {
        let Some(written) = body.as_object() else { return body.clone() };
        let entries = block.fields.iter().filter_map(|field| {
            let held = Held { node: held.node.and_then(|node| node.get(field.name)), ..held };
            let recorded =
                || held.node.map(|node| from_node(node).marked(field.is(Trait::Sensitive)));
            let Some(entry) = written.entry(field.name) else {
                let is_filled_in = field.is(Trait::Computed) && field.name != "id" && !written.open;
                if let Some(reason) = self.outdated.filter(|_| is_filled_in) {
                    return Some(unwritten(
                        field.name,
                        Value::unknown(reason.clone(), Span::NOWHERE),
                    ));
                }
                let value = if held.is_unchanged {
                    recorded()
                } else {
                    unset(field).filter(|_| !written.open)
                };
                return Some(unwritten(field.name, value?));
            };
            let at = at.key(field.name);
            let value = match (field.nested(), blocks_in(&entry.value)) {
                _ if held.node.is_some() && is_ignored(self.lifecycle, &at.0) => {
                    recorded()?.marked(entry.value.holds_sensitive())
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
        Value::object(entries.collect(), true, body.origin).marked(body.sensitive)
    }

    fn blocks(
        &self,
        field: &Field,
        block: &Block,
        at: &FieldPath,
        items: &[Value],
        held: Held<'_>,
    ) -> Option<Value> {
        let item = |index: usize, at: &FieldPath| {
            self.object(
                block,
                at,
                &items[index],
                Held { node: items_of(held.node).get(index), ..held },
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
    fn agrees(&self, block: &Block, at: &FieldPath, body: &Value, recorded: &Node) -> bool {
        let Some(written) = body.as_object().filter(|body| !body.open) else { return false };
        written.entries().iter().all(|entry| {
            let Some(field) =
                block.field(&entry.key).filter(|field| !field.is(Trait::ProviderOnly))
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
                        || holds(field, &to_node(&entry.value), held)
                }
            }
        })
    }
}

fn holds(field: &Field, configured: &Node, held: Option<&Node>) -> bool {
    let held = held.unwrap_or(&Node::Null);
    match configured {
        _ if wire::is_zero(field, configured) => {
            wire::is_zero(field, held) || field.is(Trait::Computed)
        }
        Node::Map(map) => {
            let same = |(key, value): &(SmolStr, Node)| {
                held.get(key).is_some_and(|held| wire::same(field, value, held))
            };
            !map.open
                && map.entries().len() == held.entries().len()
                && map.entries().iter().all(same)
        }
        Node::List(items) if field.container == Some(Container::Set) => {
            items.iter().all(|item| held.items().contains(item))
        }
        _ => wire::same(field, configured, held),
    }
}

/// Whether an argument with no default reads as null or as zero depends on the state, so it stays
/// unknown.
fn unset(field: &Field) -> Option<Value> {
    let is_empty_list = field.is_block() && field.container.is_some() && !field.is(Trait::Computed);
    let empty = is_empty_list.then(|| Value::list(ListKind::List, [], Span::NOWHERE));
    field.default.as_ref().map(from_node).or(empty)
}

fn as_declared(field: &Field, value: &Value) -> Value {
    match (&value.data, field.container) {
        (Data::List(list), Some(Container::Set)) => {
            Value::set(list.items.iter().cloned(), value.origin).marked(value.sensitive)
        }
        _ => value.clone(),
    }
}
