//! Turns a typed resource's attributes in the state into an object in the API's shape, and its
//! arguments into such attributes.

use kubetf_conversion::{from_json, items_of, non_null, synthetic_entry, to_json};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::Json;

use super::schema::{self, BlockSchema, FieldFlag, Role};
use super::{arguments, expand, resource_of, wire};
use crate::desired::DesiredObject;
use crate::state::InstanceState;

/// Returns the object as the state last saw it, expanded just as the configuration is.
pub(crate) fn last_applied(instance: &Instance, state: &InstanceState) -> Option<Json> {
    let resource = resource_of(instance).filter(|resource| resource.role != Role::Partial)?;
    let body = to_body(resource.block(), &state.attributes);
    let (object, _) = expand::expand(resource, instance, &body);
    Some(to_json(&object))
}

/// Gives the attributes the form of a configured body.
fn to_body(block: &BlockSchema, attributes: &Json) -> Value {
    let mut entries = Vec::new();
    for field in &block.fields {
        let Some(attribute) = non_null(attributes.get(field.name)) else { continue };
        let value = match (field.nested(), items_of(Some(attribute))) {
            (Some(_), []) => continue,
            (Some(block), items) => {
                let bodies = items.iter().map(|item| to_body(block, item));
                Value::list(ListKind::Blocks, bodies, Span::NOWHERE)
            }
            (None, _) => from_json(attribute),
        };
        entries.push(synthetic_entry(field.name, value));
    }
    Value::object(entries, false, Span::NOWHERE)
}

/// Returns a rougher form of [`last_applied`], for a resource that may have left the configuration.
pub(crate) fn body_in_state(resource_type: &str, state: &InstanceState) -> Option<Json> {
    Some(to_api_object(schema::resource(resource_type)?.block(), &state.attributes))
}

fn to_api_object(block: &BlockSchema, attributes: &Json) -> Json {
    let mut members = Vec::new();
    for field in &block.fields {
        let (Some(api), Some(attribute)) = (field.api, attributes.get(field.name)) else {
            continue;
        };
        if wire::is_zero(field, attribute) {
            continue;
        }
        let value = match (field.nested(), items_of(Some(attribute))) {
            (Some(block), [item]) if !field.has(FieldFlag::ApiList) => to_api_object(block, item),
            (Some(block), items) => {
                Json::List(items.iter().map(|item| to_api_object(block, item)).collect())
            }
            (None, _) if attribute.as_map().is_some() => {
                let map = attribute.entries().iter();
                Json::Map(
                    map.map(|(key, value)| (key.clone(), wire::to_api(field, value))).collect(),
                )
            }
            (None, _) => wire::to_api(field, attribute),
        };
        members.push((api.into(), value));
    }
    Json::Map(members.into_iter().collect())
}

/// Returns the attributes that an apply would record, apart from what the server fills in.
pub(crate) fn attributes(desired: &DesiredObject) -> Option<Json> {
    let resource = resource_of(&desired.instance)?;
    let (body, _) = arguments::read(resource, &desired.instance, desired.provider_version);
    Some(with_every_field(resource.block(), &to_json(&body)))
}

/// A state that lacks a field is taken for one of an older provider.
fn with_every_field(block: &BlockSchema, body: &Json) -> Json {
    let members = block.fields.iter().map(|field| {
        let value = match (field.nested(), body.get(field.name)) {
            (Some(block), Some(Json::List(items))) => {
                Json::List(items.iter().map(|item| with_every_field(block, item)).collect())
            }
            (_, value) => value.or(field.default.as_ref()).cloned().unwrap_or_default(),
        };
        (field.name.into(), value)
    });
    Json::Map(members.collect())
}
