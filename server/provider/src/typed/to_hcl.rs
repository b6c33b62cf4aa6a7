//! The way back from the API's names and values to the resource's own, for fixes and
//! `ignore_changes`.

use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Step};

use super::schema::{BlockSchema, FieldFlag, FieldSchema, Role};
use super::{partial, resource_of, wire};
use crate::desired::DesiredObject;

/// The path in the resource's body of a field of the object, and a value for that field as it is
/// written there. A block is a map, and the blocks of one type a list. `None` where the provider
/// has no way to say it.
pub fn to_argument(
    desired: &DesiredObject,
    path: &FieldPath,
    value: Option<&Json>,
) -> Option<(FieldPath, Option<Json>)> {
    let resource = resource_of(&desired.instance)?;
    let (block, body, top) = (resource.block(), &desired.instance.body, FieldPath::default());
    let found = match resource.role {
        Role::Part => block.fields.iter().find_map(|field| {
            let rest = path.0.strip_prefix(partial::api_path(field, body)?.0.as_slice())?;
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
type Found = (FieldPath, &'static FieldSchema, bool);

fn in_block(
    block: &'static BlockSchema,
    at: &FieldPath,
    body: &Value,
    path: &[Step],
) -> Option<Found> {
    let (Step::Key(key), rest) = path.split_first()? else { return None };
    let named = || block.fields.iter().filter(|field| field.api == Some(key.as_str()));
    // Of the arguments that share a Secret's data, the one that sets the key; else the plain one.
    let sets_key = |field: &&FieldSchema| match rest.first() {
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
        .filter(|field| field.is(FieldFlag::Inline))
        .find_map(|field| in_field(field, at, body, path))
}

fn argument<'a>(body: &'a Value, at: &FieldPath, field: &FieldSchema) -> Option<&'a Value> {
    at.0.is_empty().then(|| body.get(field.name))?
}

fn in_field(
    field: &'static FieldSchema,
    at: &FieldPath,
    body: &Value,
    rest: &[Step],
) -> Option<Found> {
    let at = at.key(field.name);
    let Some(block) = field.nested() else {
        return Some((FieldPath([&at.0, rest].concat()), field, false));
    };
    let (at, rest) = match (field.is(FieldFlag::ApiList), rest) {
        (true, [Step::Index(index), rest @ ..]) => (at.index(*index), rest),
        (true, _) => return rest.is_empty().then_some((at, field, false)),
        (false, _) if field.container.is_some() => (at.index(0), rest),
        (false, _) => (at, rest),
    };
    if rest.is_empty() { Some((at, field, true)) } else { in_block(block, &at, body, rest) }
}

fn written(field: &FieldSchema, value: &Json) -> Option<Json> {
    match (field.nested(), value) {
        (Some(block), Json::List(items)) => {
            Some(Json::List(items.iter().map(|item| members(block, item)).collect()))
        }
        (Some(block), _) if field.container.is_some() => {
            Some(Json::List([members(block, value)].into()))
        }
        (Some(block), _) => Some(members(block, value)),
        (None, Json::Map(map)) => {
            let entries = map
                .entries()
                .iter()
                .map(|(key, value)| Some((key.clone(), wire::from_api(field, value)?)));
            entries.collect::<Option<JsonMap>>().map(Json::Map)
        }
        (None, _) => wire::from_api(field, value),
    }
}

/// Leaves out what reads the same when it is not written.
fn members(block: &BlockSchema, object: &Json) -> Json {
    let entries = block.fields.iter().filter_map(|field| {
        let value = if field.is(FieldFlag::Inline) { Some(object) } else { object.get(field.api?) };
        let default = field.default.as_ref().map(|default| wire::to_api(field, default));
        let value = match (value, &default) {
            // What is absent reads as zero, which is not the default.
            (None, Some(Json::Bool(true))) if !field.is(FieldFlag::AbsentIsDefault) => {
                &Json::Bool(false)
            }
            (value, _) => value?,
        };
        let is_implied = default
            .as_ref()
            .map_or_else(|| wire::is_zero(field, value), |default| default == value);
        let is_implied = is_implied
            && (!field.is_block()
                || field.is(FieldFlag::Computed)
                || field.is(FieldFlag::EmptyIsAbsent));
        let is_needed = field.is(FieldFlag::Required) || !is_implied;
        Some((field.name.into(), written(field, value).filter(|_| is_needed)?))
    });
    Json::Map(entries.collect())
}
