//! Merges a section of an included file with that of the file which includes it.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strategy {
    NoMerge,
    Shallow,
    Deep,
}

impl Strategy {
    /// Reads the `merge_strategy` of an `include`.
    pub fn named(argument: Option<&Value>) -> Option<Strategy> {
        let Some(argument) = argument.filter(|value| !value.is_null()) else {
            return Some(Strategy::Shallow);
        };
        match argument.as_str()? {
            "no_merge" => Some(Strategy::NoMerge),
            "shallow" => Some(Strategy::Shallow),
            "deep" => Some(Strategy::Deep),
            _ => None,
        }
    }
}

/// Mirrors `Merge` and `DeepMerge` of `TerragruntConfig`.
pub(crate) fn section(name: &str, parent: &Value, child: &Value, strategy: Strategy) -> Value {
    let is_deep = strategy == Strategy::Deep;
    match name {
        "inputs" | "dependency" if is_deep => deep(parent, child),
        "dependencies" => deep(parent, child),
        "inputs" | "dependency" | "generate" => objects(parent, child, |_, child| child.clone()),
        "terraform" => objects(parent, child, blocks_by_name),
        _ => child.clone(),
    }
}

/// Maps are merged key by key, lists are joined, and anything else is the child's.
fn deep(parent: &Value, child: &Value) -> Value {
    match (parent.as_items(), child.as_items()) {
        (Some(first), Some(second)) => {
            let items = items_of(parent, first).chain(items_of(child, second));
            Value::list(ListKind::Tuple, items, child.origin)
        }
        (_, Some(_)) if parent.is_unknown() => parent.clone(),
        _ if child.as_object().is_some()
            && (parent.is_unknown() || parent.as_object().is_some()) =>
        {
            objects(parent, child, deep)
        }
        _ => child.clone(),
    }
}

/// A block of the child takes the place of the parent's of the same name, and the others follow.
fn blocks_by_name(parent: &Value, child: &Value) -> Value {
    let (Some(first), Some(second)) = (parent.as_items(), child.as_items()) else {
        return child.clone();
    };
    let name = |block: &Value| Some(block.get("name")?.as_str()?.to_owned());
    let mut blocks = first.to_vec();
    for block in second {
        match blocks
            .iter_mut()
            .find(|earlier| name(earlier).is_some() && name(earlier) == name(block))
        {
            Some(earlier) => *earlier = block.clone(),
            None => blocks.push(block.clone()),
        }
    }
    Value::list(ListKind::Tuple, blocks, child.origin)
}

/// Joins the keys of two objects, of which either may be unknown or have unknown keys. `both`
/// gives the value of a key that both may have.
fn objects(parent: &Value, child: &Value, both: fn(&Value, &Value) -> Value) -> Value {
    let Some(own) = child.as_object() else { return child.clone() };
    let inherited = parent.as_object();
    let is_parent_open = inherited.is_none_or(|object| object.is_open);

    let mut entries: Vec<Entry> = Vec::new();
    for entry in inherited.iter().flat_map(|object| object.entries()) {
        let value = if own.is_open { unknown_key(child) } else { entry.value.clone() };
        entries.push(entry.with_value(value.sensitive_if(parent.sensitive)));
    }
    for entry in own.entries() {
        let value = entry.value.clone().sensitive_if(child.sensitive);
        entries.push(entry.with_value(match parent.get(&entry.key) {
            Some(other) => both(&other.clone().sensitive_if(parent.sensitive), &value),
            None if is_parent_open => both(&unknown_key(parent), &value),
            None => value,
        }));
    }
    Value::object(entries, own.is_open || is_parent_open, child.origin)
}

/// Returns the value of a key that an object may have.
fn unknown_key(object: &Value) -> Value {
    let reason =
        object.unknown_reason().unwrap_or_else(|| "a merged map is only partly known".into());
    Value::unknown(reason, object.origin)
}

fn items_of<'a>(list: &'a Value, items: &'a [Value]) -> impl Iterator<Item = Value> {
    items.iter().map(|item| item.clone().sensitive_if(list.sensitive))
}
