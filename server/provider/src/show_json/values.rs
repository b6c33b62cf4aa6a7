//! Terraform's representation of a change, and the operations on its values and marks that every
//! resource type needs.

use kubetf_kubernetes::Json;
use serde::Deserialize;
use smol_str::SmolStr;

/// A change to a resource instance or to an output, as in Terraform's `jsonplan.Change`.
///
/// `after_unknown` and the two `_sensitive` fields are marks: they have the shape of their value,
/// with `true` at each part that they apply to.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    pub actions: Vec<String>,
    pub before: Json,
    pub after: Json,
    pub after_unknown: Json,
    pub before_sensitive: Json,
    pub after_sensitive: Json,
    pub replace_paths: Json,
    pub importing: Json,
}

/// Puts [`Json::Unknown`] wherever `marks` has `true`.
pub fn with_unknowns(value: &Json, marks: &Json) -> Json {
    match (value, marks) {
        (_, Json::Bool(true)) => Json::Unknown,
        (Json::Map(map), Json::Map(marks)) => {
            // A key that is wholly unknown is missing from the value. Of two equal keys, the later
            // one wins.
            let marked = marks.entries().iter().map(|(key, marks)| {
                (key.clone(), with_unknowns(map.get(key).unwrap_or(&Json::Null), marks))
            });
            Json::Map(map.entries().iter().cloned().chain(marked).collect())
        }
        (Json::List(items), Json::List(marks)) if items.len() == marks.len() => {
            let pairs = items.iter().zip(marks.iter());
            Json::List(pairs.map(|(item, marks)| with_unknowns(item, marks)).collect())
        }
        _ => value.clone(),
    }
}

/// Providers store an unset attribute as null, `""`, `[]` or `{}`, and not always as the same one.
pub fn without_blanks(value: &Json) -> Json {
    match value {
        Json::List(items) => Json::List(items.iter().map(without_blanks).collect()),
        Json::Map(map) => {
            let entries =
                map.entries().iter().map(|(key, member)| (key.clone(), without_blanks(member)));
            Json::Map(entries.filter(|(_, member)| !is_blank(member)).collect())
        }
        other => other.clone(),
    }
}

fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::List(items) => items.is_empty(),
        Json::Map(map) => map.entries().is_empty(),
        _ => false,
    }
}

/// Gives marks that hide the value's scalars and show its keys.
pub(super) fn mark_leaves(value: &Json) -> Json {
    match value {
        Json::List(items) => Json::List(items.iter().map(mark_leaves).collect()),
        Json::Map(_) => map_values(value, mark_leaves),
        _ => Json::Bool(!value.is_null()),
    }
}

pub fn single_entry(key: &str, value: Json) -> Json {
    Json::Map([(SmolStr::from(key), value)].into_iter().collect())
}

pub(super) fn map_values(map: &Json, convert: impl Fn(&Json) -> Json) -> Json {
    Json::Map(map.entries().iter().map(|(key, value)| (key.clone(), convert(value))).collect())
}

/// Anything but a map gives an empty map.
pub(super) fn filter_keys(map: &Json, keep: impl Fn(&str) -> bool) -> Json {
    Json::Map(map.entries().iter().filter(|(key, _)| keep(key)).cloned().collect())
}
