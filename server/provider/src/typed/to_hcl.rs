//! Translates the API's names and values back to the resource's own, for fixes and
//! `ignore_changes`. This is the reverse of `expand`.

use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Step};

use super::schema::{BlockSchema, FieldFlag, FieldSchema, Role};
use super::{partial, resource_of, wire};
use crate::desired::DesiredObject;

/// Returns the path in the resource's body of a field of the object, and a value for that field as
/// it is written there. A block is given as a map, and the blocks of one type as a list. Returns
/// `None` if the provider has no way to express the field or the value.
pub(crate) fn to_argument(
    desired: &DesiredObject,
    path: &FieldPath,
    value: Option<&Json>,
) -> Option<(FieldPath, Option<Json>)> {
    let resource = resource_of(&desired.instance)?;
    let body = &desired.instance.body;
    let root = FieldPath::default();
    let argument = if resource.role == Role::Partial {
        resource.block().fields.iter().find_map(|field| {
            let rest = path.0.strip_prefix(partial::api_path(field, body)?.0.as_slice())?;
            resolve_in_field(field, &root, body, rest)
        })?
    } else {
        resolve_in_block(resource.block(), &root, body, &path.0)?
    };

    let Some(value) = value else { return Some((argument.path, None)) };
    let value = match argument.field.nested() {
        Some(block) if argument.is_single_block => block_from_api(block, value),
        _ => field_from_api(argument.field, value)?,
    };
    Some((argument.path, Some(value)))
}

/// Returns a path such as `spec.port[1].target_port`. A block that can be there only once gets no
/// index.
pub(crate) fn argument_name(desired: &DesiredObject, path: &FieldPath) -> Option<String> {
    let (argument, _) = to_argument(desired, path, None)?;
    let mut block = Some(resource_of(&desired.instance)?.block());
    let mut is_single_block = false;
    let mut steps = Vec::new();
    for step in argument.0 {
        if let Step::Key(name) = &step {
            let field = block.and_then(|block| block.field(name));
            is_single_block = field.is_some_and(|field| field.max_items == Some(1));
            block = field.and_then(FieldSchema::nested);
        } else if is_single_block {
            continue;
        }
        steps.push(step);
    }
    Some(FieldPath(steps).to_string())
}

/// The place in the resource's body where a field of the object is written.
struct ResolvedArgument {
    path: FieldPath,
    /// The path ends at or inside this field.
    field: &'static FieldSchema,
    /// The path ends at one block of the field, and not at the list of all of them.
    is_single_block: bool,
}

/// `parent` is the block's path in `body`, and `api_path` is the field's path inside the block.
fn resolve_in_block(
    block: &'static BlockSchema,
    parent: &FieldPath,
    body: &Value,
    api_path: &[Step],
) -> Option<ResolvedArgument> {
    let (Step::Key(property), rest) = api_path.split_first()? else { return None };
    let mut fields = block.fields.iter().filter(|field| field.api == Some(property.as_str()));

    // Several arguments share a Secret's data. The one that sets the key wins, then the plain one.
    if parent.0.is_empty()
        && let Some(Step::Key(key)) = rest.first()
        && let Some(field) = fields.clone().find(|field| sets_key(body, field, key))
    {
        return resolve_in_field(field, parent, body, rest);
    }
    if let Some(field) = fields.clone().find(|field| field.name == property).or(fields.next()) {
        return resolve_in_field(field, parent, body, rest);
    }

    let mut inline_blocks = block.fields.iter().filter(|field| field.has(FieldFlag::Inline));
    inline_blocks.find_map(|field| resolve_in_field(field, parent, body, api_path))
}

fn sets_key(body: &Value, field: &FieldSchema, key: &str) -> bool {
    body.get(field.name).is_some_and(|map| map.get(key).is_some())
}

fn resolve_in_field(
    field: &'static FieldSchema,
    parent: &FieldPath,
    body: &Value,
    mut api_path: &[Step],
) -> Option<ResolvedArgument> {
    let mut path = parent.key(field.name);
    let Some(block) = field.nested() else {
        path.0.extend_from_slice(api_path);
        return Some(ResolvedArgument { path, field, is_single_block: false });
    };

    if field.has(FieldFlag::ApiList) {
        let Some((step, rest)) = api_path.split_first() else {
            return Some(ResolvedArgument { path, field, is_single_block: false });
        };
        let Step::Index(index) = step else { return None };
        path = path.index(*index);
        api_path = rest;
    } else if field.container.is_some() {
        path = path.index(0);
    }

    if api_path.is_empty() {
        return Some(ResolvedArgument { path, field, is_single_block: true });
    }
    resolve_in_block(block, &path, body, api_path)
}

fn field_from_api(field: &FieldSchema, value: &Json) -> Option<Json> {
    match (field.nested(), value) {
        (Some(block), Json::List(items)) => {
            Some(Json::List(items.iter().map(|item| block_from_api(block, item)).collect()))
        }
        (Some(block), _) if field.container.is_some() => {
            Some(Json::List([block_from_api(block, value)].into()))
        }
        (Some(block), _) => Some(block_from_api(block, value)),
        (None, Json::Map(map)) => {
            let members = map
                .entries()
                .iter()
                .map(|(key, member)| Some((key.clone(), wire::from_api(field, member)?)));
            members.collect::<Option<JsonMap>>().map(Json::Map)
        }
        (None, _) => wire::from_api(field, value),
    }
}

fn block_from_api(block: &BlockSchema, object: &Json) -> Json {
    let members = block
        .fields
        .iter()
        .filter_map(|field| Some((field.name.into(), member_from_api(field, object)?)));
    Json::Map(members.collect())
}

/// Returns `None` for a field that reads the same when it is not written.
fn member_from_api(field: &FieldSchema, object: &Json) -> Option<Json> {
    if !field.is_in_api() {
        return None;
    }
    let default = wire::default_in_api(field);
    let value = match field.value_in(object) {
        Some(value) => value,
        // An absent flag reads as false, so that must be written where the default is true.
        None if default == Some(Json::Bool(true)) && !field.has(FieldFlag::AbsentIsDefault) => {
            &Json::Bool(false)
        }
        None => return None,
    };

    let is_default = match &default {
        Some(default) => default == value,
        None => wire::is_zero(field, value),
    };
    // Most empty blocks mean something else than no block.
    let may_be_left_out = !field.has(FieldFlag::Required)
        && (!field.is_block()
            || field.has(FieldFlag::Computed)
            || field.has(FieldFlag::EmptyIsAbsent));
    // A computed map keeps its live value unless it is written as empty.
    let clears_map =
        field.has(FieldFlag::Computed) && !field.is_block() && value.as_map().is_some();
    if is_default && may_be_left_out && !clears_map {
        return None;
    }
    field_from_api(field, value)
}
