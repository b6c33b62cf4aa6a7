//! Writes JSON as `jsonencode` does.

use std::fmt::Write;

use crate::number;
use crate::span::Span;
use crate::value::{Data, TextBuilder, Value};

/// Writes a value. An unknown part becomes a hole.
pub(crate) fn emit(value: &Value, out: &mut TextBuilder) {
    emit_at(value, value.origin, false, out);
}

fn emit_at(value: &Value, span: Span, within_sensitive: bool, out: &mut TextBuilder) {
    let sensitive = within_sensitive || value.sensitive;
    let text = match &value.data {
        Data::List(list) if list.has_known_length() && !list.items.is_empty() => {
            for (index, item) in list.items.iter().enumerate() {
                out.push_unmapped(if index == 0 { "[" } else { "," });
                emit_at(item, item.origin, sensitive, out);
            }
            return out.push_unmapped("]");
        }
        Data::Object(object) if !object.is_open && !object.entries().is_empty() => {
            for (index, entry) in object.entries().iter().enumerate() {
                out.push_unmapped(if index == 0 { "{" } else { "," });
                let key = Value::string(entry.key.clone(), entry.key_span).sensitive_if(sensitive);
                out.push_rendered(&quoted(&entry.key), &key, entry.key_span);
                out.push_unmapped(":");
                emit_at(&entry.value, entry.value_span, sensitive, out);
            }
            return out.push_unmapped("}");
        }
        _ if !value.is_wholly_known() => return out.push_hole(value, span),
        Data::List(_) => "[]".into(),
        Data::Object(_) => "{}".into(),
        Data::String(text) => quoted(&text.text),
        Data::Number(value) => number::format(value),
        Data::Bool(flag) => flag.to_string(),
        Data::Null | Data::Unknown(_) => "null".into(),
    };
    out.push_rendered(&text, &Value { sensitive, ..value.clone() }, span);
}

/// Quotes a string as Go does, which also escapes what would be unsafe in HTML.
pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                _ = write!(out, "\\u{:04x}", character as u32)
            }
            _ => out.push(character),
        }
    }
    out + "\""
}
