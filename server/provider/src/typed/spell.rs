//! The way back from the API's names and values to the resource's own, for fixes and
//! `ignore_changes`.

use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Map, Node, Step};

use super::schema::{Block, Field, Role, Trait};
use super::{part, resource_of, wire};
use crate::desired::Desired;

/// The path in the resource's body of a field of the object, and a value for that field as it is
/// written there. A block is a map, and the blocks of one type a list. `None` where the provider
/// has no way to say it.
pub fn spell(
    desired: &Desired,
    path: &FieldPath,
    value: Option<&Node>,
) -> Option<(FieldPath, Option<Node>)> {
    let resource = resource_of(&desired.instance)?;
    let (block, body, top) = (resource.block(), &desired.instance.body, FieldPath::default());
    let found = match resource.role {
        Role::Part => block.fields.iter().find_map(|field| {
            let rest = path.0.strip_prefix(part::place(field, body)?.0.as_slice())?;
            in_field(field, &top, body, rest)
        }),
        _ => in_block(block, &top, body, &path.0),
    };
    let (argument, field, is_one_block) = found?;
    let spelt = |value| match field.nested() {
        Some(block) if is_one_block => Some(members(block, value)),
        _ => written(field, value),
    };
    Some((argument, value.map_or(Some(None), |value| spelt(value).map(Some))?))
}

/// The path, the field that it ends in, and whether it ends on a single block of that field.
type Found = (FieldPath, &'static Field, bool);

fn in_block(block: &'static Block, at: &FieldPath, body: &Value, path: &[Step]) -> Option<Found> {
    let (Step::Key(key), rest) = path.split_first()? else { return None };
    let named = || block.fields.iter().filter(|field| field.api == Some(key.as_str()));
    // Of the arguments that share a Secret's data, the one that sets the key; else the plain one.
    let sets_key = |field: &&Field| match rest.first() {
        Some(Step::Key(key)) => argument(body, at, field).is_some_and(|map| map.get(key).is_some()),
        _ => false,
    };
    if let Some(field) = named()
        .find(sets_key)
        .or_else(|| named().find(|field| field.name == key))
        .or(named().next())
    {
        return in_field(field, at, body, rest);
    }
    block
        .fields
        .iter()
        .filter(|field| field.is(Trait::Inline))
        .find_map(|field| in_field(field, at, body, path))
}

fn argument<'a>(body: &'a Value, at: &FieldPath, field: &Field) -> Option<&'a Value> {
    at.0.is_empty().then(|| body.get(field.name))?
}

fn in_field(field: &'static Field, at: &FieldPath, body: &Value, rest: &[Step]) -> Option<Found> {
    let at = at.key(field.name);
    let Some(block) = field.nested() else {
        return Some((FieldPath([&at.0, rest].concat()), field, false));
    };
    let (at, rest) = match (field.is(Trait::ApiList), rest) {
        (true, [Step::Index(index), rest @ ..]) => (at.index(*index), rest),
        (true, _) => return rest.is_empty().then_some((at, field, false)),
        (false, _) if field.container.is_some() => (at.index(0), rest),
        (false, _) => (at, rest),
    };
    if rest.is_empty() { Some((at, field, true)) } else { in_block(block, &at, body, rest) }
}

fn written(field: &Field, value: &Node) -> Option<Node> {
    match (field.nested(), value) {
        (Some(block), Node::List(items)) => {
            Some(Node::List(items.iter().map(|item| members(block, item)).collect()))
        }
        (Some(block), _) if field.container.is_some() => {
            Some(Node::List([members(block, value)].into()))
        }
        (Some(block), _) => Some(members(block, value)),
        (None, Node::Map(map)) => {
            let entries = map
                .entries()
                .iter()
                .map(|(key, value)| Some((key.clone(), wire::written(field, value)?)));
            entries.collect::<Option<Map>>().map(Node::Map)
        }
        (None, _) => wire::written(field, value),
    }
}

/// Leaves out what reads the same when it is not written.
fn members(block: &Block, object: &Node) -> Node {
    let entries = block.fields.iter().filter_map(|field| {
        let value = if field.is(Trait::Inline) { Some(object) } else { object.get(field.api?) };
        let default = field.default.as_ref().map(|default| wire::sent(field, default));
        let value = match (value, &default) {
            // What is absent reads as zero, which is not the default.
            (None, Some(Node::Bool(true))) if !field.is(Trait::AbsentIsDefault) => {
                &Node::Bool(false)
            }
            (value, _) => value?,
        };
        let is_implied = default
            .as_ref()
            .map_or_else(|| wire::is_zero(field, value), |default| default == value);
        let is_implied = is_implied
            && (!field.is_block() || field.is(Trait::Computed) || field.is(Trait::EmptyIsAbsent));
        let is_needed = field.is(Trait::Required) || !is_implied;
        Some((field.name.into(), written(field, value).filter(|_| is_needed)?))
    });
    Node::Map(entries.collect())
}
