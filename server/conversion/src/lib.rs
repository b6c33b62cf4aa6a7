//! Converts between Terraform's values and Kubernetes' JSON, and walks values by field paths.

use bigdecimal::{BigDecimal, ToPrimitive};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Span, UnknownReason, Value};
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Step};

pub fn to_json(value: &Value) -> Json {
    match &value.data {
        Data::Unknown(_) => Json::Unknown,
        Data::Null => Json::Null,
        Data::Bool(value) => Json::Bool(*value),
        Data::Number(number) => number_to_json(number),
        Data::String(text) => Json::String(text.text.clone()),
        Data::List(list) if list.kind == ListKind::Open => Json::Unknown,
        Data::List(list) => Json::List(list.items.iter().map(to_json).collect()),
        Data::Object(object) => {
            let members =
                object.entries().iter().map(|entry| (entry.key.clone(), to_json(&entry.value)));
            Json::Map(members.collect::<JsonMap>().with_open(object.is_open))
        }
    }
}

fn number_to_json(number: &BigDecimal) -> Json {
    if number.is_integer()
        && let Some(integer) = number.to_i64()
    {
        return Json::Int(integer);
    }
    number.to_f64().map_or(Json::Unknown, Json::Float)
}

/// Every span in the result is [`Span::NOWHERE`], since no source text is behind it.
pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Unknown => unknown_until_apply(),
        Json::Null => Value::null(Span::NOWHERE),
        Json::Bool(value) => Value::bool(*value, Span::NOWHERE),
        Json::Int(value) => Value::number(*value, Span::NOWHERE),
        Json::Float(value) => match value.to_string().parse::<BigDecimal>() {
            Ok(number) => Value::number(number, Span::NOWHERE),
            Err(_) => unknown_until_apply(),
        },
        Json::String(text) => Value::string(text.clone(), Span::NOWHERE),
        Json::List(items) => {
            Value::list(ListKind::Tuple, items.iter().map(from_json), Span::NOWHERE)
        }
        Json::Map(map) => {
            let entries =
                map.entries().iter().map(|(key, member)| synthetic_entry(key, from_json(member)));
            Value::object(entries.collect(), map.open, Span::NOWHERE)
        }
    }
}

fn unknown_until_apply() -> Value {
    Value::unknown("it is known only after apply", Span::NOWHERE)
}

pub fn to_field_path(steps: &[TraversalStep]) -> FieldPath {
    let steps = steps.iter().map(|step| match step {
        TraversalStep::Attribute(key) | TraversalStep::Key(key) => Step::Key(key.clone()),
        TraversalStep::Index(index) => Step::Index(*index),
    });
    FieldPath(steps.collect())
}

/// Makes an entry that the provider or the state supplies, and that the user did not write.
pub fn synthetic_entry(key: &str, value: Value) -> Entry {
    Entry::at(key, value, Span::NOWHERE)
}

pub fn unknown_entry(key: &str, reason: &UnknownReason) -> Entry {
    synthetic_entry(key, Value::unknown(reason.clone(), Span::NOWHERE))
}

pub fn child<'a>(value: &'a Value, step: &Step) -> Option<&'a Value> {
    match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.as_items()?.get(*index),
    }
}

pub fn descendant<'a>(value: &'a Value, path: &FieldPath) -> Option<&'a Value> {
    path.0.iter().try_fold(value, child)
}

/// Returns the entries of an object or the items of a list, each with the step that leads to it.
pub fn children(value: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let members = entries(value).iter().map(|entry| (Step::Key(entry.key.clone()), &entry.value));
    let items = value.as_items().unwrap_or_default().iter().enumerate();
    members.chain(items.map(|(index, item)| (Step::Index(index), item)))
}

/// Returns the entries of an object. Any other value has none.
pub fn entries(value: &Value) -> &[Entry] {
    value.as_object().map_or(&[], |object| object.entries())
}

/// Whether the value is an object of which all keys are known.
pub fn is_closed_object(value: &Value) -> bool {
    value.as_object().is_some_and(|object| !object.is_open)
}

/// Makes every object in the value open and leaves out its nulls, since a provider or the server
/// may set a key at any depth.
pub fn open_recursively(value: &Value) -> Value {
    let opened = if let Some(object) = value.as_object() {
        let non_null = object.entries().iter().filter(|entry| !entry.value.is_null());
        let entries = non_null.map(|entry| entry.with_value(open_recursively(&entry.value)));
        Value::object(entries.collect(), true, value.origin)
    } else if let Some(items) = value.as_items() {
        Value::list(ListKind::Tuple, items.iter().map(open_recursively), value.origin)
    } else {
        return value.clone();
    };
    opened.sensitive_if(value.sensitive)
}

pub fn non_null(json: Option<&Json>) -> Option<&Json> {
    json.filter(|json| !json.is_null())
}

/// Providers write an unset string to the state as an empty one.
pub fn non_empty_str(json: Option<&Json>) -> Option<&str> {
    json?.as_str().filter(|text| !text.is_empty())
}

/// Returns the items of a list. An object counts as a list of one, since providers take both.
pub fn items_of(json: Option<&Json>) -> &[Json] {
    match json {
        Some(object @ Json::Map(_)) => std::slice::from_ref(object),
        Some(list) => list.items(),
        None => &[],
    }
}
