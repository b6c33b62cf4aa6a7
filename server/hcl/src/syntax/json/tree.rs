//! Finds the extent of every value in a JSON text, which serde_json does not tell.

use std::ops::Range;

use serde_json::value::RawValue;

use crate::files::bom_length;
use crate::syntax::MAX_NESTING;
use crate::syntax::parse_error::ParseError;

pub(super) struct JsonNode {
    pub range: Range<usize>,
    pub kind: JsonKind,
}

pub(super) enum JsonKind {
    Scalar,
    Array(Vec<JsonNode>),
    /// The keys and values, in source order.
    Object(Vec<(JsonNode, JsonNode)>),
}

pub(super) fn read(text: &str) -> Result<JsonNode, ParseError> {
    let start = bom_length(text);
    if let Err(error) = serde_json::from_str::<&RawValue>(&text[start..]) {
        let at = start + error_offset(&text[start..], &error);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let range = at..text.ceil_char_boundary(at + 1);
        return Err(ParseError::new(range, format!("this is not valid JSON: {cause}")));
    }
    value_at(text.as_bytes(), skip_separators(text.as_bytes(), start), 0)
}

/// Returns the start of the character that serde_json stopped at, or of the last character if the
/// text ends too soon.
pub(crate) fn error_offset(text: &str, error: &serde_json::Error) -> usize {
    let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let line_start: usize = earlier_lines.map(str::len).sum();
    let end = (line_start + error.column()).min(text.trim_end().len());
    text.floor_char_boundary(end.saturating_sub(1))
}

/// Scans one value. serde_json has accepted the text, so only the nesting needs checking.
fn value_at(bytes: &[u8], start: usize, depth: usize) -> Result<JsonNode, ParseError> {
    let opener = bytes[start];
    if !matches!(opener, b'[' | b'{') {
        return Ok(JsonNode { range: start..scalar_end(bytes, start), kind: JsonKind::Scalar });
    }
    if depth >= MAX_NESTING {
        return Err(ParseError::too_deep(start..start + 1));
    }

    let mut items = Vec::new();
    let mut properties = Vec::new();
    let mut at = skip_separators(bytes, start + 1);
    while !matches!(bytes[at], b']' | b'}') {
        let node = value_at(bytes, at, depth + 1)?;
        at = skip_separators(bytes, node.range.end);
        if opener == b'[' {
            items.push(node);
        } else {
            let value = value_at(bytes, at, depth + 1)?;
            at = skip_separators(bytes, value.range.end);
            properties.push((node, value));
        }
    }
    let kind = if opener == b'[' { JsonKind::Array(items) } else { JsonKind::Object(properties) };
    Ok(JsonNode { range: start..at + 1, kind })
}

fn scalar_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    if bytes[start] != b'"' {
        return skip_while(bytes, at, |byte| {
            byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)
        });
    }
    while bytes[at] != b'"' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn skip_separators(bytes: &[u8], at: usize) -> usize {
    skip_while(bytes, at, |byte| byte.is_ascii_whitespace() || b",:".contains(&byte))
}

fn skip_while(bytes: &[u8], at: usize, predicate: impl Fn(u8) -> bool) -> usize {
    at + bytes[at..].iter().take_while(|byte| predicate(**byte)).count()
}
