//! Between Terraform's values and Kubernetes' JSON.

use bigdecimal::{BigDecimal, ToPrimitive};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Span, Value};
use kubetf_kubernetes::{Json, JsonMap, Step};

pub fn to_json(value: &Value) -> Json {
    match &value.data {
        Data::Unknown(_) => Json::Unknown,
        Data::Null => Json::Null,
        Data::Bool(value) => Json::Bool(*value),
        Data::Number(number) => match number.is_integer().then(|| number.to_i64()).flatten() {
            Some(integer) => Json::Int(integer),
            None => number.to_f64().map_or(Json::Unknown, Json::Float),
        },
        Data::String(text) => Json::String(text.text.clone()),
        Data::List(list) if list.kind == ListKind::OpenBlocks => Json::Unknown,
        Data::List(list) => Json::List(list.items.iter().map(to_json).collect()),
        Data::Object(object) => {
            let entries =
                object.entries().iter().map(|entry| (entry.key.clone(), to_json(&entry.value)));
            Json::Map(entries.collect::<JsonMap>().with_open(object.is_open))
        }
    }
}

/// The result is written nowhere.
pub fn from_json(node: &Json) -> Value {
    let unknown = || Value::unknown("it is known only after apply", Span::NOWHERE);
    match node {
        Json::Unknown => unknown(),
        Json::Null => Value::new(Data::Null, Span::NOWHERE),
        Json::Bool(value) => Value::new(Data::Bool(*value), Span::NOWHERE),
        Json::Int(value) => Value::number(*value, Span::NOWHERE),
        Json::Float(value) => value
            .to_string()
            .parse::<BigDecimal>()
            .map_or_else(|_| unknown(), |n| Value::number(n, Span::NOWHERE)),
        Json::String(text) => Value::string(text.clone(), Span::NOWHERE),
        Json::List(items) => {
            Value::list(ListKind::Tuple, items.iter().map(from_json), Span::NOWHERE)
        }
        Json::Map(map) => {
            let entries =
                map.entries().iter().map(|(key, node)| synthetic_entry(key, from_json(node)));
            Value::object(entries.collect(), map.open, Span::NOWHERE)
        }
    }
}

/// An entry that the provider or the state supplies.
pub fn synthetic_entry(key: &str, value: Value) -> Entry {
    Entry { key: key.into(), key_span: Span::NOWHERE, value_span: Span::NOWHERE, value }
}

pub fn child<'a>(value: &'a Value, step: &Step) -> Option<&'a Value> {
    match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.as_items()?.get(*index),
    }
}

/// The entries of an object or the items of a list, each with the step to it.
pub fn children(value: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let entries = value.as_object().into_iter().flat_map(|object| object.entries());
    let items = value
        .as_items()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (Step::Index(index), item));
    entries.map(|entry| (Step::Key(entry.key.clone()), &entry.value)).chain(items)
}
