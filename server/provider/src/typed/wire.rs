//! Converts scalars between their form in Terraform and their form in the API.

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_conversion::{is_closed_object, to_json};
use kubetf_hcl::Value;
use kubetf_kubernetes::decode_base64_text;
use kubetf_kubernetes::{Json, Quantity};

use super::schema::{FieldFlag, FieldSchema, Scalar, WireFormat};

/// Converts a scalar from the configuration or the state to what the provider sends.
pub(super) fn to_api(field: &FieldSchema, scalar: &Json) -> Json {
    let Some(text) = scalar.as_str() else { return scalar.clone() };
    let converted = match field.wire {
        Some(WireFormat::Integer) => text.parse().ok().map(Json::Int),
        Some(WireFormat::IntOrString) => {
            text.parse::<i32>().ok().map(|number| Json::Int(number.into()))
        }
        Some(WireFormat::Octal) => i64::from_str_radix(text, 8).ok().map(Json::Int),
        Some(WireFormat::Bytes) => Some(Json::String(BASE64_STANDARD.encode(text).into())),
        // Go's decoder skips line breaks. Mirrors `expandBase64MapToByteMap` in the provider's
        // `kubernetes/structures.go`.
        Some(WireFormat::Encoded) => Some(Json::String(text.replace(['\r', '\n'], "").into())),
        Some(WireFormat::Quantity) | None => None,
    };
    converted.unwrap_or_else(|| scalar.clone())
}

pub(super) fn default_in_api(field: &FieldSchema) -> Option<Json> {
    field.default.as_ref().map(|default| to_api(field, default))
}

/// Converts a scalar of the API to what a user writes. Returns `None` for bytes that are not text.
pub(super) fn from_api(field: &FieldSchema, scalar: &Json) -> Option<Json> {
    match (field.wire, scalar) {
        (Some(WireFormat::Octal), Json::Int(mode)) => Some(Json::String(format_mode(*mode).into())),
        (Some(WireFormat::Bytes), Json::String(text)) => {
            decode_base64_text(text).map(|text| text.as_str().into())
        }
        _ => Some(scalar.clone()),
    }
}

/// Mirrors `flattenConfigMapVolumeSource` in the provider's `kubernetes/structures_pod.go`.
fn format_mode(mode: i64) -> String {
    format!("0{mode:o}")
}

/// Returns the text that the state will hold for a configured one, if the provider takes the two
/// for different values.
pub(super) fn normalized(field: &FieldSchema, text: &str) -> Option<String> {
    let read_back = match (field.wire?, to_api(field, &text.into())) {
        (WireFormat::Quantity, quantity) if field.has(FieldFlag::ComparedAsText) => {
            Quantity::stored_text(&quantity, field.container.is_some())?
        }
        (WireFormat::Octal, Json::Int(mode)) => format_mode(mode),
        (WireFormat::Integer | WireFormat::IntOrString, Json::Int(number)) => number.to_string(),
        _ => return None,
    };
    if read_back == text { None } else { Some(read_back) }
}

/// Whether the provider takes a value in the API's form for no value. An integer that Terraform
/// holds in a string can be 0.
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

/// Whether two scalars in the API's form have one value, however they are spelt. Mirrors
/// `suppressEquivalentResourceQuantity` in the provider's `kubernetes/diff_supress_funcs.go`.
pub(super) fn is_equal(field: &FieldSchema, a: &Json, b: &Json) -> bool {
    if a == b {
        return true;
    }
    field.wire == Some(WireFormat::Quantity)
        && Quantity::from_json(a).is_some_and(|a| Some(a) == Quantity::from_json(b))
}

/// Whether the field's neighbours in `body` let it be sent. Returns `None` if that is not known.
pub(super) fn is_sent(field: &FieldSchema, body: &Value) -> Option<bool> {
    let Some((neighbour, required)) = field.send_condition() else {
        return Some(!field.has(FieldFlag::NeverSent));
    };
    match (body.get(neighbour).map(to_json), required) {
        (Some(Json::Unknown), _) => None,
        (Some(value), Some(required)) => Some(value.as_str() == Some(required)),
        (Some(value), None) => Some(value != Json::Int(0)),
        (None, _) if is_closed_object(body) => Some(false),
        (None, _) => None,
    }
}
