//! Functions of maps and objects, and those that convert or mark any value.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::arguments::{
    CallResult, Invocation, closed_object, list, object, sequence, text, unknown, wholly_known,
};
use crate::types::{self, Type};
use crate::value::{Data, Entry, ListKind, Value};

/// An unknown or open argument may override any earlier key: the key stays, and its value becomes
/// unknown.
pub(super) fn merge(call: &mut Invocation) -> CallResult {
    let mut entries: Vec<Entry> = Vec::new();
    let (mut open, mut overridden) = (false, 0);
    for argument in call.args.iter().filter(|argument| !argument.is_null()) {
        let known = if argument.is_unknown() { None } else { Some(object(argument)?) };
        if known.is_none_or(|object| object.is_open) {
            open = true;
            let reason = argument.unknown_reason().unwrap_or_default();
            let first = std::mem::replace(&mut overridden, entries.len());
            for entry in &mut entries[first..] {
                entry.value = Value::unknown(reason.clone(), entry.value.origin)
                    .sensitive_if(entry.value.contains_sensitive());
            }
        }
        for entry in known.map_or(&[][..], |object| object.entries()) {
            entries.push(entry.with_value(entry.value.clone().sensitive_if(argument.sensitive)));
        }
    }
    let are_maps = !call.args.is_empty()
        && call.args.iter().all(|it| it.as_object().is_some_and(|it| it.is_map));
    let are_alike = if are_maps { Value::are_of_one_type(call.args.iter()) } else { Some(false) };
    let is_map = are_alike != Some(false);
    let merged = if is_map {
        Value::map(entries, open, call.at)
    } else {
        Value::object(entries, open, call.at)
    };
    let merged = merged.of_unsure_kind(are_alike.is_none());
    Ok(merged.sensitive_if(call.args.iter().any(|argument| argument.sensitive)))
}

pub(super) fn lookup(call: &mut Invocation) -> CallResult {
    let (map, key) = (object(&call.args[0])?, call.text(1)?);
    let sensitive = call.args[0].sensitive || call.args[1].sensitive;
    if let Some(entry) = map.entry(&key) {
        return Ok(entry.value.clone().sensitive_if(sensitive));
    }
    closed_object(&call.args[0])?;
    let default = call.args.get(2).ok_or("the map has no such key, and there is no default")?;
    let element = map.entries().iter().find(|entry| !entry.value.is_null()).filter(|_| map.is_map);
    let element_type = match element.map(|entry| &entry.value.data) {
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
    let (keys, values) = (call.list_of(0, Type::String)?, sequence(&call.args[1])?);
    if keys.len() != values.items.len() {
        return Err("there are not as many keys as values".into());
    }
    let entries = keys.iter().zip(values.items.iter()).map(|(key, value)| {
        Ok(Entry {
            key: text(key)?,
            key_span: key.origin,
            value_span: value.origin,
            value: value.clone(),
        })
    });
    let build = if values.kind == ListKind::Tuple { Value::object } else { Value::map };
    Ok(build(entries.collect::<CallResult<_>>()?, false, call.at)
        .sensitive_if(call.args[0].contains_sensitive()))
}

pub(super) fn transpose(call: &mut Invocation) -> CallResult {
    call.charge_for_reading(&call.args[0])?;
    let mut groups: BTreeMap<SmolStr, Vec<Value>> = BTreeMap::new();
    for entry in object(wholly_known(&call.args[0])?)?.entries() {
        for item in list(&entry.value)?.items.iter() {
            groups
                .entry(text(item)?)
                .or_default()
                .push(Value::string(entry.key.clone(), entry.key_span));
        }
    }
    let entries = groups.into_iter().map(|(key, items)| Entry::at(key, call.list(items), call.at));
    Ok(Value::map(entries.collect(), false, call.at))
}

pub(super) fn to(call: &mut Invocation, target: Type) -> CallResult {
    call.charge_for_reading(&call.args[0])?;
    Ok(types::convert(&call.args[0], &target)?)
}

/// Only a whole value loses its mark: sensitive parts of a collection keep theirs.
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
