//! An object's values as a CEL rule sees them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::cel::{IdedExpr, Value};

use super::{FUNCTIONS, evaluate, parse};
use crate::json::Json;
use crate::schema::{ListType, Schema, SchemaType};
use crate::validate::formats::decode_base64;

/// The server compares sets and keyed lists in any order. `sorted` gives them one order, so that
/// `==` agrees.
pub(super) fn convert(node: &Json, schema: &Schema, sorted: bool) -> Value {
    match node {
        Json::Unknown | Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Int(number) if schema.ty == SchemaType::Number => Value::Float(*number as f64),
        Json::Int(number) => Value::Int(*number),
        Json::Float(number) => node
            .as_int()
            .filter(|_| schema.ty == SchemaType::Integer)
            .map_or(Value::Float(*number), Value::Int),
        Json::String(text) => {
            formatted(text, &schema.format).unwrap_or_else(|| text.as_str().into())
        }
        Json::List(items) => {
            let mut items: Vec<_> = items.iter().collect();
            if sorted && schema.list_type != ListType::Atomic {
                items.sort_by_cached_key(|item| item.to_string());
            }
            let schema = schema.items().unwrap_or(Schema::any());
            Value::List(Arc::new(
                items.into_iter().map(|item| convert(item, schema, sorted)).collect(),
            ))
        }
        Json::Map(map) => {
            let mut members = HashMap::<String, Value>::new();
            for (key, member) in map.entries() {
                match schema.property(key) {
                    // To a rule, a null field is not set.
                    Some(_) if *member == Json::Null => {}
                    Some(property) => members
                        .extend(names(key).map(|name| (name, convert(member, property, sorted)))),
                    None => {
                        let schema = schema.additional().unwrap_or(Schema::any());
                        members.insert(key.to_string(), convert(member, schema, sorted));
                    }
                }
            }
            members.into()
        }
    }
}

fn formatted(text: &str, format: &str) -> Option<Value> {
    static DURATION: LazyLock<Option<IdedExpr>> = LazyLock::new(|| parse("duration(text)"));
    match format {
        "byte" => Some(Value::Bytes(Arc::new(decode_base64(text)?))),
        "date-time" => Some(Value::Timestamp(text.parse().ok()?)),
        "date" => Some(Value::Timestamp(format!("{text}T00:00:00Z").parse().ok()?)),
        "duration" => {
            let mut scope = FUNCTIONS.new_inner_scope();
            scope.add_variable_from_value("text", text);
            evaluate(&scope, DURATION.as_ref()?)
        }
        _ => None,
    }
}

/// What a rule may call a property. A reserved word goes by itself and by its escaped form.
fn names(key: &str) -> impl Iterator<Item = String> {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var void while";
    let escapes =
        [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    let escaped = escapes.iter().fold(key.to_owned(), |name, (from, to)| name.replace(from, to));
    [escaped]
        .into_iter()
        .chain(RESERVED.split(' ').any(|word| word == key).then(|| format!("__{key}__")))
}
