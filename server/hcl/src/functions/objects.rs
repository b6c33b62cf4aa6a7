//! Functions on maps and objects, and those that convert or mark any value.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::arguments::{
    CallResult, Invocation, closed_object, list, object, sequence, text, unknown, wholly_known,
};
use crate::types::{self, Type};
use crate::value::{Data, Entry, ListKind, Value};

/// An unknown or open argument may override any earlier key. That key stays, and its value becomes
/// unknown.
pub(super) fn merge(call: &mut Invocation) -> CallResult {
    let mut entries: Vec<Entry> = Vec::new();
    let mut is_open = false;
    // The entries before this index have already been made unknown.
    let mut first_known = 0;
    for argument in call.args.iter().filter(|argument| !argument.is_null()) {
        let known = if argument.is_unknown() { None } else { Some(object(argument)?) };
        if known.is_none_or(|object| object.is_open) {
            is_open = true;
            let reason = argument.unknown_reason().unwrap_or_default();
            for entry in &mut entries[first_known..] {
                entry.value = Value::unknown(reason.clone(), entry.value.origin)
                    .sensitive_if(entry.value.contains_sensitive());
            }
            first_known = entries.len();
        }
        if let Some(object) = known {
            for entry in object.entries() {
                entries
                    .push(entry.with_value(entry.value.clone().sensitive_if(argument.sensitive)));
            }
        }
    }

    let merged = match are_maps_of_one_type(call.args) {
        Some(false) => Value::object(entries, is_open, call.at),
        is_map => Value::map(entries, is_open, call.at).of_unsure_kind(is_map.is_none()),
    };
    Ok(merged.sensitive_if(call.args.iter().any(|argument| argument.sensitive)))
}

/// Returns `None` if that cannot be known.
fn are_maps_of_one_type(values: &[Value]) -> Option<bool> {
    let are_maps = values.iter().all(|value| value.as_object().is_some_and(|object| object.is_map));
    if values.is_empty() || !are_maps {
        return Some(false);
    }
    Value::are_of_one_type(values.iter())
}

pub(super) fn lookup(call: &mut Invocation) -> CallResult {
    let map = object(&call.args[0])?;
    let key = call.text(1)?;
    let sensitive = call.args[0].sensitive || call.args[1].sensitive;
    if let Some(entry) = map.entry(&key) {
        return Ok(entry.value.clone().sensitive_if(sensitive));
    }
    closed_object(&call.args[0])?;
    let default = call.args.get(2).ok_or("the map has no such key, and there is no default")?;

    // Terraform converts the default to the element type of a map.
    let element = map.entries().iter().find(|entry| !entry.value.is_null());
    let element_type = match element.map(|entry| &entry.value.data) {
        _ if !map.is_map => Type::Any,
        Some(Data::String(_)) => Type::String,
        Some(Data::Number(_)) => Type::Number,
        Some(Data::Bool(_)) => Type::Bool,
        _ => Type::Any,
    };
    Ok(types::convert(default, &element_type)?.sensitive_if(sensitive))
}

pub(super) fn keys(call: &mut Invocation) -> CallResult {
    each_entry(call, |entry| Value::string(entry.key.clone(), entry.key_span))
}

pub(super) fn values(call: &mut Invocation) -> CallResult {
    each_entry(call, |entry| entry.value.clone())
}

fn each_entry(call: &Invocation, part: fn(&Entry) -> Value) -> CallResult {
    let object = closed_object(&call.args[0])?;
    let kind = if object.is_map { ListKind::List } else { ListKind::Tuple };
    Ok(Value::list(kind, object.entries().iter().map(part), call.at))
}

pub(super) fn zipmap(call: &mut Invocation) -> CallResult {
    let keys = call.list_of(0, Type::String)?;
    let values = sequence(&call.args[1])?;
    if keys.len() != values.items.len() {
        return Err("there are not as many keys as values".into());
    }

    let mut entries = Vec::with_capacity(keys.len());
    for (key, value) in keys.iter().zip(values.items.iter()) {
        entries.push(Entry {
            key: text(key)?,
            key_span: key.origin,
            value_span: value.origin,
            value: value.clone(),
        });
    }
    let build = if values.kind == ListKind::Tuple { Value::object } else { Value::map };
    Ok(build(entries, false, call.at).sensitive_if(call.args[0].contains_sensitive()))
}

pub(super) fn transpose(call: &mut Invocation) -> CallResult {
    call.charge_for_reading(&call.args[0])?;
    let mut groups: BTreeMap<SmolStr, Vec<Value>> = BTreeMap::new();
    for entry in object(wholly_known(&call.args[0])?)?.entries() {
        for item in list(&entry.value)?.items.iter() {
            let key = Value::string(entry.key.clone(), entry.key_span);
            groups.entry(text(item)?).or_default().push(key);
        }
    }
    let entries = groups.into_iter().map(|(key, items)| Entry::at(key, call.list(items), call.at));
    Ok(Value::map(entries.collect(), false, call.at))
}

/// Implements `tostring`, `tolist` and the other conversions.
pub(super) fn to(call: &mut Invocation, target: Type) -> CallResult {
    call.charge_for_reading(&call.args[0])?;
    Ok(types::convert(&call.args[0], &target)?)
}

/// Only the value as a whole loses its mark. The sensitive parts of a collection keep theirs.
pub(super) fn nonsensitive(call: &mut Invocation) -> CallResult {
    Ok(Value { sensitive: false, ..call.args[0].clone() })
}

pub(super) fn issensitive(call: &mut Invocation) -> CallResult {
    let value = &call.args[0];
    if value.sensitive {
        call.bool(true)
    } else if value.contains_sensitive() {
        // Terraform marks a whole decoded document where kubetf marks only the parts.
        Err(call.unsupported("of a partly sensitive value"))
    } else if value.is_unknown() {
        Err(unknown(value))
    } else {
        call.bool(false)
    }
}
