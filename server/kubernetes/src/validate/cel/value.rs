//! Converts an object's values to those that a CEL rule sees.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::cel::{IdedExpr, Value};

use super::interpreter;
use crate::encoding::decode_base64;
use crate::json::{Json, JsonMap};
use crate::schema::{ListType, Schema, SchemaType};

#[rustfmt::skip]
const RESERVED_WORDS: &[&str] = &[
    "true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function",
    "if", "import", "let", "loop", "package", "namespace", "return", "var", "void", "while",
];

/// The server ignores order when it compares sets and keyed lists. With `sort_lists` they are put
/// in one order, so that our `==` agrees.
///
/// Mirrors `UnstructuredToVal` in `k8s.io/apiserver/pkg/cel/common`.
pub(super) fn convert(value: &Json, schema: &Schema, sort_lists: bool) -> Value {
    match value {
        Json::Unknown | Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Int(number) if schema.ty == SchemaType::Number => Value::Float(*number as f64),
        Json::Int(number) => Value::Int(*number),
        Json::Float(number) => match value.as_int() {
            Some(whole) if schema.ty == SchemaType::Integer => Value::Int(whole),
            _ => Value::Float(*number),
        },
        Json::String(text) => {
            parse_formatted(text, &schema.format).unwrap_or_else(|| text.as_str().into())
        }
        Json::List(items) => convert_list(items, schema, sort_lists),
        Json::Map(map) => convert_map(map, schema, sort_lists),
    }
}

fn convert_list(items: &[Json], schema: &Schema, sort_lists: bool) -> Value {
    let mut items: Vec<_> = items.iter().collect();
    if sort_lists && schema.list_type != ListType::Atomic {
        items.sort_by_cached_key(|item| item.to_string());
    }
    let item_schema = schema.items().unwrap_or(Schema::any());
    let values = items.into_iter().map(|item| convert(item, item_schema, sort_lists));
    Value::List(Arc::new(values.collect()))
}

fn convert_map(map: &JsonMap, schema: &Schema, sort_lists: bool) -> Value {
    let mut members = HashMap::<String, Value>::new();
    for (key, member) in map.entries() {
        let Some(property) = schema.property(key) else {
            let value_schema = schema.additional().unwrap_or(Schema::any());
            members.insert(key.to_string(), convert(member, value_schema, sort_lists));
            continue;
        };
        // To a rule, a null property is not set.
        if member.is_null() {
            continue;
        }

        let value = convert(member, property, sort_lists);
        // A rule may name a reserved word either plainly or escaped.
        if RESERVED_WORDS.contains(&key.as_str()) {
            members.insert(format!("__{key}__"), value.clone());
        }
        members.insert(escape(key), value);
    }
    members.into()
}

/// Parses a string whose format gives it another type in CEL.
fn parse_formatted(text: &str, format: &str) -> Option<Value> {
    static TO_DURATION: LazyLock<Option<IdedExpr>> =
        LazyLock::new(|| interpreter::parse("duration(text)"));

    match format {
        "byte" => Some(Value::Bytes(Arc::new(decode_base64(text)?))),
        "date-time" => Some(Value::Timestamp(text.parse().ok()?)),
        "date" => Some(Value::Timestamp(format!("{text}T00:00:00Z").parse().ok()?)),
        "duration" => {
            let mut scope = interpreter::new_scope();
            scope.add_variable_from_value("text", text);
            interpreter::evaluate(&scope, TO_DURATION.as_ref()?)
        }
        _ => None,
    }
}

/// Mirrors `Escape` in `k8s.io/apiserver/pkg/cel`.
fn escape(key: &str) -> String {
    key.replace("__", "__underscores__")
        .replace('.', "__dot__")
        .replace('-', "__dash__")
        .replace('/', "__slash__")
}
