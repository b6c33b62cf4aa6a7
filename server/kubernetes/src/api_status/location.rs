//! Finds a field in an object from the API server's spellings of its path.

use crate::json::Json;
use crate::path::{FieldPath, Step};

/// Reads `spec.ports[0].name`, `data[a.b]`, `.spec.ports[port=80,protocol="TCP"]` and
/// `.metadata.labels.a.b/c`. Keys are not quoted there, so `body` decides where one ends.
pub fn resolve_field_path(field: &str, body: &Json) -> Option<FieldPath> {
    let (mut rest, mut node, mut path) = (field, body, FieldPath::default());
    while !rest.is_empty() {
        let Some((step, after)) = next_step(rest.strip_prefix('.').unwrap_or(rest), node) else {
            break;
        };
        node = node.child(&step).unwrap_or(&Json::Null);
        path.0.push(step);
        rest = after;
    }
    (!path.0.is_empty()).then_some(path)
}

fn next_step<'a>(text: &'a str, node: &Json) -> Option<(Step, &'a str)> {
    if let Some(inside) = text.strip_prefix('[') {
        let end = find_outside_brackets(inside, "]")?;
        return Some((subscript(&inside[..end], node)?, &inside[end + 1..]));
    }
    let ends_a_key = |key: &&str| {
        text.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let written = node
        .entries()
        .iter()
        .map(|(key, _)| key.as_str())
        .filter(ends_a_key)
        .max_by_key(|key| key.len());
    let key = written.or_else(|| text.split(['.', '[']).next()).filter(|key| !key.is_empty())?;
    Some((Step::Key(key.into()), &text[key.len()..]))
}

fn subscript(text: &str, node: &Json) -> Option<Step> {
    match (node, text.parse()) {
        (Json::List(_) | Json::Null, Ok(index)) => Some(Step::Index(index)),
        (Json::List(items), _) => {
            items.iter().position(|item| has_keys(item, text)).map(Step::Index)
        }
        _ => Some(Step::Key(text.into())),
    }
}

/// For `name="web",port=80`, or `="web"` in a set. A key that the item lacks has been defaulted.
fn has_keys(item: &Json, mut keys: &str) -> bool {
    while !keys.is_empty() {
        let end = find_outside_brackets(keys, ",").unwrap_or(keys.len());
        let Some((key, wanted)) = keys[..end].split_once('=') else { return false };
        let own = if key.is_empty() { Some(item) } else { item.get(key) };
        if own.is_some_and(|own| own.to_string() != wanted) {
            return false;
        }
        keys = keys.get(end + 1..).unwrap_or_default();
    }
    true
}

/// The server often names a map or list and quotes the one key or value that it faults.
pub(super) fn narrow(path: &FieldPath, value: &str, body: &Json) -> Option<FieldPath> {
    let (holder, value) = (body.at(path)?, serde_json::from_str::<Json>(value).ok()?);
    let member = holder
        .entries()
        .iter()
        .find(|(key, member)| value.as_str() == Some(key) || *member == value);
    let item =
        || holder.items().iter().position(|item| *item == value).map(|index| path.index(index));
    member.map(|(key, _)| path.key(key.clone())).or_else(item)
}

/// Where `needle` first stands outside quotes and brackets.
pub(super) fn find_outside_brackets(text: &str, needle: &str) -> Option<usize> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    for (offset, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            _ if depth == 0 && text[offset..].starts_with(needle) => return Some(offset),
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
