//! Scalars between their form in Terraform and their form in the API.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubetf_hcl::Value;
use kubetf_kubernetes::{Node, Quantity};

use super::schema::{Field, Scalar, Trait, Wire};
use crate::convert::to_node;

/// A scalar, configured or recorded, as the provider sends it.
pub(super) fn sent(field: &Field, scalar: &Node) -> Node {
    let Some(text) = scalar.as_str() else { return scalar.clone() };
    let converted = match field.wire {
        Some(Wire::Integer) => text.parse().ok().map(Node::Int),
        Some(Wire::IntOrString) => text.parse::<i32>().ok().map(|number| Node::Int(number.into())),
        Some(Wire::Octal) => i64::from_str_radix(text, 8).ok().map(Node::Int),
        Some(Wire::Bytes) => Some(Node::String(BASE64_STANDARD.encode(text).into())),
        Some(Wire::Encoded) => Some(Node::String(text.replace(['\r', '\n'], "").into())),
        Some(Wire::Quantity) | None => None,
    };
    converted.unwrap_or_else(|| scalar.clone())
}

/// A scalar of the API as a user writes it. `None` for bytes that are not text.
pub(super) fn written(field: &Field, scalar: &Node) -> Option<Node> {
    Some(match (field.wire, scalar) {
        (Some(Wire::Octal), Node::Int(mode)) => Node::String(format!("0{mode:o}").into()),
        (Some(Wire::Bytes), Node::String(text)) => {
            String::from_utf8(BASE64_STANDARD.decode(text.as_bytes()).ok()?).ok()?.as_str().into()
        }
        _ => scalar.clone(),
    })
}

/// The text that the state will hold for a configured one, where the provider takes the two for
/// different values.
pub(super) fn respelt(field: &Field, text: &str) -> Option<String> {
    let read = match (field.wire?, sent(field, &text.into())) {
        (Wire::Quantity, quantity) if field.is(Trait::ComparedAsText) => {
            Quantity::stored(&quantity, field.container.is_some())?
        }
        (Wire::Octal, Node::Int(mode)) => format!("0{mode:o}"),
        (Wire::Integer | Wire::IntOrString, Node::Int(number)) => number.to_string(),
        _ => return None,
    };
    (read != text).then_some(read)
}

/// Whether the provider takes a value in the API's form for no value. An integer held in a string
/// can be 0.
pub(super) fn is_zero(field: &Field, value: &Node) -> bool {
    match value {
        Node::Null | Node::Bool(false) => true,
        Node::Int(number) => *number == 0 && field.scalar == Some(Scalar::Number),
        Node::String(text) => text.is_empty(),
        Node::List(items) => items.is_empty(),
        Node::Map(map) => map.entries().is_empty() && !map.open,
        _ => false,
    }
}

/// Whether two scalars in the API's form have one value, however they are spelt.
pub(super) fn same(field: &Field, a: &Node, b: &Node) -> bool {
    let quantity = |node| Quantity::from_node(node).filter(|_| field.wire == Some(Wire::Quantity));
    a == b || quantity(a).is_some_and(|a| Some(a) == quantity(b))
}

/// Whether the field's neighbours in `body` let it be sent. `None` where that is not known.
pub(super) fn is_sent(field: &Field, body: &Value) -> Option<bool> {
    let Some(condition) = field.sent_if else { return Some(!field.is(Trait::NeverSent)) };
    let (name, wanted) =
        condition.split_once('=').map_or((condition, None), |(name, value)| (name, Some(value)));
    match (body.get(name).map(to_node), wanted) {
        (Some(Node::Unknown), _) => None,
        (None, _) => body.as_object().filter(|body| !body.open).map(|_| false),
        (Some(value), Some(wanted)) => Some(value.as_str() == Some(wanted)),
        (Some(value), None) => Some(value != Node::Int(0)),
    }
}
