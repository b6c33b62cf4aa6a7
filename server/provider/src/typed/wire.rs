//! Scalars between their form in Terraform and their form in the API.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubetf_hcl::Value;
use kubetf_kubernetes::{Json, Quantity};

use super::schema::{FieldFlag, FieldSchema, Scalar, WireFormat};
use crate::convert::to_json;

/// A scalar, configured or recorded, as the provider sends it.
pub(super) fn to_api(field: &FieldSchema, scalar: &Json) -> Json {
    let Some(text) = scalar.as_str() else { return scalar.clone() };
    let converted = match field.wire {
        Some(WireFormat::Integer) => text.parse().ok().map(Json::Int),
        Some(WireFormat::IntOrString) => {
            text.parse::<i32>().ok().map(|number| Json::Int(number.into()))
        }
        Some(WireFormat::Octal) => i64::from_str_radix(text, 8).ok().map(Json::Int),
        Some(WireFormat::Bytes) => Some(Json::String(BASE64_STANDARD.encode(text).into())),
        Some(WireFormat::Encoded) => Some(Json::String(text.replace(['\r', '\n'], "").into())),
        Some(WireFormat::Quantity) | None => None,
    };
    converted.unwrap_or_else(|| scalar.clone())
}

/// A scalar of the API as a user writes it. `None` for bytes that are not text.
pub(super) fn from_api(field: &FieldSchema, scalar: &Json) -> Option<Json> {
    Some(match (field.wire, scalar) {
        (Some(WireFormat::Octal), Json::Int(mode)) => Json::String(format!("0{mode:o}").into()),
        (Some(WireFormat::Bytes), Json::String(text)) => {
            String::from_utf8(BASE64_STANDARD.decode(text.as_bytes()).ok()?).ok()?.as_str().into()
        }
        _ => scalar.clone(),
    })
}

/// The text that the state will hold for a configured one, where the provider takes the two for
/// different values.
pub(super) fn normalized(field: &FieldSchema, text: &str) -> Option<String> {
    let read = match (field.wire?, to_api(field, &text.into())) {
        (WireFormat::Quantity, quantity) if field.is(FieldFlag::ComparedAsText) => {
            Quantity::stored_text(&quantity, field.container.is_some())?
        }
        (WireFormat::Octal, Json::Int(mode)) => format!("0{mode:o}"),
        (WireFormat::Integer | WireFormat::IntOrString, Json::Int(number)) => number.to_string(),
        _ => return None,
    };
    (read != text).then_some(read)
}

/// Whether the provider takes a value in the API's form for no value. An integer held in a string
/// can be 0.
pub(super) fn is_zero(field: &FieldSchema, value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::Int(number) => *number == 0 && field.scalar == Some(Scalar::Number),
        Json::String(text) => text.is_empty(),
        Json::List(items) => items.is_empty(),
        Json::Map(map) => map.entries().is_empty() && !map.open,
        _ => false,
    }
}

/// Whether two scalars in the API's form have one value, however they are spelt.
pub(super) fn is_equal(field: &FieldSchema, a: &Json, b: &Json) -> bool {
    let quantity =
        |node| Quantity::from_json(node).filter(|_| field.wire == Some(WireFormat::Quantity));
    a == b || quantity(a).is_some_and(|a| Some(a) == quantity(b))
}

/// Whether the field's neighbours in `body` let it be sent. `None` where that is not known.
pub(super) fn is_sent(field: &FieldSchema, body: &Value) -> Option<bool> {
    let Some(condition) = field.sent_if else { return Some(!field.is(FieldFlag::NeverSent)) };
    let (name, wanted) =
        condition.split_once('=').map_or((condition, None), |(name, value)| (name, Some(value)));
    match (body.get(name).map(to_json), wanted) {
        (Some(Json::Unknown), _) => None,
        (None, _) => body.as_object().filter(|body| !body.is_open).map(|_| false),
        (Some(value), Some(wanted)) => Some(value.as_str() == Some(wanted)),
        (Some(value), None) => Some(value != Json::Int(0)),
    }
}
