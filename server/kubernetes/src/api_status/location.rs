//! Finds a field in an object from any of the API server's spellings of its path.

use crate::json::Json;
use crate::path::{FieldPath, Step};

/// Reads paths such as `spec.ports[0].name`, `data[a.b]`, `.spec.ports[port=80,protocol="TCP"]` and
/// `.metadata.labels.a.b/c`. They do not quote keys, so `body` decides where a key ends.
///
/// Reverses `Path.String` in `k8s.io/apimachinery/pkg/util/validation/field`, and
/// `PathElement.String` in `sigs.k8s.io/structured-merge-diff/fieldpath`.
pub fn resolve_field_path(field: &str, body: &Json) -> Option<FieldPath> {
    let mut steps = Vec::new();
    let mut value = body;
    let mut rest = field;
    while !rest.is_empty() {
        let text = rest.strip_prefix('.').unwrap_or(rest);
        let Some((step, after)) = next_step(text, value) else { break };
        value = value.child(&step).unwrap_or(&Json::Null);
        steps.push(step);
        rest = after;
    }
    if steps.is_empty() { None } else { Some(FieldPath(steps)) }
}

/// Returns the first step into `parent`, and the text after it.
fn next_step<'a>(text: &'a str, parent: &Json) -> Option<(Step, &'a str)> {
    if let Some(inside) = text.strip_prefix('[') {
        let (subscript, after) = split_outside_brackets(inside, "]")?;
        return Some((resolve_subscript(subscript, parent)?, after));
    }

    // A key may contain dots, so the longest one that the parent has wins.
    let written_key = parent
        .entries()
        .iter()
        .map(|(key, _)| key.as_str())
        .filter(|key| starts_with_key(text, key))
        .max_by_key(|key| key.len());
    let key = written_key.or_else(|| text.split(['.', '[']).next())?;
    if key.is_empty() {
        return None;
    }
    Some((Step::Key(key.into()), &text[key.len()..]))
}

fn starts_with_key(text: &str, key: &str) -> bool {
    text.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn resolve_subscript(subscript: &str, parent: &Json) -> Option<Step> {
    match (parent, subscript.parse()) {
        (Json::List(_) | Json::Null, Ok(index)) => Some(Step::Index(index)),
        (Json::List(items), _) => {
            items.iter().position(|item| has_keys(item, subscript)).map(Step::Index)
        }
        _ => Some(Step::Key(subscript.into())),
    }
}

/// Whether the item matches `name="web",port=80` or, in a set, `="web"`. A key that the item lacks
/// matches too, since the server has given it a default.
fn has_keys(item: &Json, mut keys: &str) -> bool {
    while !keys.is_empty() {
        let (pair, rest) = split_outside_brackets(keys, ",").unwrap_or((keys, ""));
        let Some((key, expected)) = pair.split_once('=') else { return false };
        let actual = if key.is_empty() { Some(item) } else { item.get(key) };
        if actual.is_some_and(|actual| actual.to_string() != expected) {
            return false;
        }
        keys = rest;
    }
    true
}

/// The server often gives the path of a map or list, and quotes the key or value that is wrong.
/// This returns the path of that entry.
pub(super) fn find_quoted_child(path: &FieldPath, quoted: &str, body: &Json) -> Option<FieldPath> {
    let parent = body.at(path)?;
    let quoted: Json = serde_json::from_str(quoted).ok()?;
    for (key, member) in parent.entries() {
        if quoted.as_str() == Some(key) || *member == quoted {
            return Some(path.key(key.clone()));
        }
    }
    parent.items().iter().position(|item| *item == quoted).map(|index| path.index(index))
}

/// Splits at the first `separator` that is outside quotes and brackets.
pub(super) fn split_outside_brackets<'a>(
    text: &'a str,
    separator: &str,
) -> Option<(&'a str, &'a str)> {
    let mut depth = 0_usize;
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (offset, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            _ if depth == 0 && text[offset..].starts_with(separator) => {
                return Some((&text[..offset], &text[offset + separator.len()..]));
            }
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
