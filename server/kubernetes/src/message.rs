//! Helpers for wording messages.

use crate::json::Json;
use crate::path::FieldPath;

/// Names a field as the subject of a sentence.
pub(crate) fn subject(path: &FieldPath) -> String {
    if path.0.is_empty() { "the object".to_owned() } else { format!("`{path}`") }
}

/// Returns the value as JSON, if it is a scalar that is short enough to show.
pub(crate) fn quote(value: &Json) -> Option<String> {
    const MAX_BYTES: usize = 100;

    if !matches!(value, Json::String(_) | Json::Int(_) | Json::Float(_) | Json::Bool(_)) {
        return None;
    }
    Some(value.to_string()).filter(|text| text.len() <= MAX_BYTES)
}

/// Joins names as in "a, b or c".
pub(crate) fn join_with_or(names: &[String]) -> String {
    match names {
        [rest @ .., last] if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// Collapses white space, and cuts a long text short.
pub(crate) fn one_line(text: &str) -> String {
    const MAX_BYTES: usize = 400;

    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= MAX_BYTES {
        line
    } else {
        format!("{}...", &line[..line.floor_char_boundary(MAX_BYTES)])
    }
}
