//! Looks into evaluated values by path, and compares them.

use kubetf_conversion::{child, from_json, to_json};
use kubetf_hcl::{Data, Entry, Value, write};
use kubetf_kubernetes::{FieldPath, Json, Step};

pub(super) fn value_at<'a>(tree: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(tree, child)
}

/// The entry of the path's last step, if that is a key.
pub(super) fn entry_at<'a>(tree: &'a Value, path: &[Step]) -> Option<&'a Entry> {
    let (Step::Key(key), parent) = path.split_last()? else { return None };
    value_at(tree, parent)?.entry(key)
}

/// Splits a path into its longest prefix that is in the tree, and the rest.
pub(super) fn split_at_written<'p>(tree: &Value, path: &'p [Step]) -> (&'p [Step], &'p [Step]) {
    let mut value = tree;
    for (depth, step) in path.iter().enumerate() {
        match child(value, step) {
            Some(inner) => value = inner,
            None => return path.split_at(depth),
        }
    }
    (path, &[])
}

pub(super) fn has_one_member(value: &Value) -> bool {
    match value.as_object() {
        Some(object) => object.entries().len() == 1,
        None => value.as_items().is_some_and(|items| items.len() == 1),
    }
}

pub(super) fn to_hcl(value: &Json) -> Option<String> {
    write::value(&from_json(value))
}

/// Puts `value` inside a map or a list for each step. A new list can only have a first item.
pub(super) fn nested(steps: &[Step], value: &Json) -> Option<Json> {
    let mut nested = value.clone();
    for step in steps.iter().rev() {
        nested = match step {
            Step::Key(key) => Json::Map([(key.clone(), nested)].into_iter().collect()),
            Step::Index(0) => Json::List([nested].into()),
            Step::Index(_) => return None,
        };
    }
    Some(nested)
}

/// A provider or a template may have made a string of a number. If `old` is a number, this turns
/// such a string back into one.
pub(super) fn in_type_of(old: &Value, new: &Json) -> Json {
    if old.as_number().is_some()
        && let Some(text) = new.as_str()
        && let Ok(number) = text.parse::<i64>()
        && number.to_string() == text
    {
        return Json::Int(number);
    }
    new.clone()
}

/// Whether the two are equal but for nulls, and for Terraform's conversions between scalars.
pub(super) fn is_loosely_equal(value: &Value, json: &Json) -> bool {
    match (&value.data, json) {
        (Data::Object(object), Json::Map(map)) => {
            let mut entries = object.entries().iter();
            entries.all(|entry| entry.value.is_null() || map.get(&entry.key).is_some())
                && map.entries().iter().all(|(key, json)| {
                    object.entry(key).is_some_and(|entry| is_loosely_equal(&entry.value, json))
                })
        }
        (Data::List(list), Json::List(items)) => {
            list.items.len() == items.len()
                && list.items.iter().zip(items.iter()).all(|(a, b)| is_loosely_equal(a, b))
        }
        (Data::Unknown(_), _) => false,
        _ => unquoted(&to_json(value)) == unquoted(json),
    }
}

fn unquoted(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

pub(super) fn is_unchanged(old: &Value, new: &Value) -> bool {
    changed_paths(old, new).is_empty()
}

/// The paths at which two values differ.
pub(super) fn changed_paths(old: &Value, new: &Value) -> Vec<FieldPath> {
    let mut changed = Vec::new();
    collect_changes(old, new, &mut FieldPath::default(), &mut changed);
    changed
}

fn collect_changes(old: &Value, new: &Value, path: &mut FieldPath, changed: &mut Vec<FieldPath>) {
    let steps: Vec<Step> = match (&old.data, &new.data) {
        (Data::Object(a), Data::Object(b)) if a.is_open == b.is_open => {
            let added = b.entries().iter().filter(|entry| a.entry(&entry.key).is_none());
            a.entries().iter().chain(added).map(|entry| Step::Key(entry.key.clone())).collect()
        }
        (Data::List(a), Data::List(b)) if a.items.len() == b.items.len() => {
            (0..a.items.len()).map(Step::Index).collect()
        }
        _ => {
            if differs_as_a_whole(old, new) {
                changed.push(path.clone());
            }
            return;
        }
    };

    for step in steps {
        let children = child(old, &step).zip(child(new, &step));
        path.0.push(step);
        match children {
            Some((old, new)) => collect_changes(old, new, path, changed),
            None => changed.push(path.clone()),
        }
        path.0.pop();
    }
}

fn differs_as_a_whole(old: &Value, new: &Value) -> bool {
    match (&old.data, &new.data) {
        (Data::Unknown(a), Data::Unknown(b)) => {
            a.partial.as_ref().map(|known| &known.text)
                != b.partial.as_ref().map(|known| &known.text)
        }
        // A fix that prevents a replacement makes the object's `id` and `uid` known again to the
        // resources that read them.
        (Data::Unknown(_), _)
            if old.unknown_reason().is_some_and(|reason| reason.is_after_apply) =>
        {
            false
        }
        _ => old.equals(new) != Some(true),
    }
}
