//! Type constraints, and Terraform's conversions between types. An error names types and keys, but
//! never a value.

mod constraint;
mod unify;

use smol_str::SmolStr;

pub(crate) use self::unify::unify;
use crate::span::Span;
pub(crate) use crate::value::primitives::{mismatch, to_number};
pub use crate::value::primitives::{to_bool, to_text};
use crate::value::{Data, Entry, List, ListKind, Object, Value};

#[derive(Clone, Debug)]
pub enum Type {
    Any,
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(Vec<AttributeType>),
}

#[derive(Clone, Debug)]
pub struct AttributeType {
    pub name: SmolStr,
    pub span: Span,
    pub value_type: Type,
    /// An optional attribute takes this value when it is absent or null.
    pub default: Option<Value>,
}

/// Converts a value to a type. Null and unknown values pass unchanged, and every value keeps its
/// origin.
pub fn convert(value: &Value, to: &Type) -> Result<Value, String> {
    let data = match (&value.data, to) {
        (Data::Null | Data::Unknown(_), _) | (_, Type::Any) | (Data::String(_), Type::String) => {
            value.data.clone()
        }
        (_, Type::String) => Value::string(to_text(value)?.unwrap_or_default(), value.origin).data,
        (_, Type::Number) => Data::Number(to_number(value)?.unwrap_or_default()),
        (_, Type::Bool) => Data::Bool(to_bool(value)?.unwrap_or_default()),
        (Data::List(list), _) => {
            return Ok(convert_list(value, list, to)?.sensitive_if(value.sensitive));
        }
        (Data::Object(object), Type::Map(element)) => convert_to_map(object, element)?,
        (Data::Object(object), Type::Object(attributes)) => {
            convert_to_object(object, attributes, value.origin)?
        }
        _ => return Err(mismatch(to.name(), value)),
    };
    Ok(Value { data, ..*value })
}

fn convert_list(value: &Value, list: &List, to: &Type) -> Result<Value, String> {
    if !list.has_known_length() && !matches!((list.kind, to), (ListKind::Set, Type::Set(_))) {
        return Ok(value.to_unknown());
    }
    match to {
        Type::List(element) => {
            Ok(Value::list(ListKind::List, convert_all(list.items.iter(), element)?, value.origin))
        }
        Type::Set(element) => {
            Ok(Value::set(convert_all(list.items.iter(), element)?, value.origin))
        }
        Type::Tuple(elements) if elements.len() == list.items.len() => {
            let items = list.items.iter().zip(elements).map(|(item, to)| convert(item, to));
            Ok(Value::list(ListKind::Tuple, items.collect::<Result<Vec<_>, _>>()?, value.origin))
        }
        Type::Tuple(elements) => Err(format!("a tuple of {} elements is required", elements.len())),
        _ => Err(mismatch(to.name(), value)),
    }
}

fn convert_all<'a>(
    items: impl Iterator<Item = &'a Value>,
    to: &Type,
) -> Result<Vec<Value>, String> {
    let converted = items.map(|item| convert(item, to)).collect::<Result<Vec<_>, _>>()?;
    if to.contains_any() { unify(&converted) } else { Ok(converted) }
}

fn convert_to_map(object: &Object, element: &Type) -> Result<Data, String> {
    let values = convert_all(object.entries().iter().map(|entry| &entry.value), element)?;
    let entries = object.entries().iter().zip(values).map(|(entry, value)| entry.with_value(value));
    Ok(Value::map(entries.collect(), object.is_open, Span::NOWHERE).data)
}

fn convert_to_object(
    object: &Object,
    attributes: &[AttributeType],
    origin: Span,
) -> Result<Data, String> {
    let entries = attributes.iter().map(|attribute| convert_attribute(object, attribute, origin));
    Ok(Data::Object(Object::new(entries.collect::<Result<_, _>>()?, false)))
}

fn convert_attribute(
    object: &Object,
    attribute: &AttributeType,
    origin: Span,
) -> Result<Entry, String> {
    let name = &attribute.name;
    let Some(entry) = object.entry(name) else {
        let value = if object.is_open {
            Value::unknown("the object is only partly known", origin)
        } else {
            attribute.default.clone().ok_or_else(|| format!("attribute `{name}` is required"))?
        };
        return Ok(Entry::at(name.clone(), value, attribute.span));
    };

    let value = match &attribute.default {
        Some(default) if entry.value.is_null() => default.clone(),
        _ => convert(&entry.value, &attribute.value_type)
            .map_err(|reason| format!("attribute `{name}`: {reason}"))?,
    };
    Ok(entry.with_value(value))
}

impl Type {
    fn name(&self) -> &'static str {
        match self {
            Type::Any => "a value",
            Type::String => "a string",
            Type::Number => "a number",
            Type::Bool => "a bool",
            Type::List(_) | Type::Tuple(_) => "a list",
            Type::Set(_) => "a set",
            Type::Map(_) => "a map",
            Type::Object(_) => "an object",
        }
    }

    fn contains_any(&self) -> bool {
        match self {
            Type::Any => true,
            Type::String | Type::Number | Type::Bool => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.contains_any(),
            Type::Tuple(elements) => elements.iter().any(Type::contains_any),
            Type::Object(attributes) => {
                attributes.iter().any(|attribute| attribute.value_type.contains_any())
            }
        }
    }
}
