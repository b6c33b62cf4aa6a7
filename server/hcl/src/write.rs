//! Writes HCL as `terraform fmt` lays it out. It turns values into text, and edits existing text.

mod edit;
mod layout;
mod replacement;

#[cfg(test)]
mod tests;

use std::fmt::Write;

pub use self::edit::{Container, SourceEditor, is_block};
use self::layout::indent;
pub use self::layout::{align, outdent, tokens};
pub use self::replacement::Replacement;
use crate::files::BOM;
use crate::syntax::token;
use crate::value::{Data, Entry, List, Value};

/// A list whose text would be longer than this gets a line for each item.
const MAX_INLINE_LIST: usize = 80;

/// Writes a value, or returns `None` if any part of it is unknown or sensitive. Keys come in the
/// order in which they were written.
pub fn value(value: &Value) -> Option<String> {
    expression(value, false).map(|text| align(&text))
}

/// Like [`value`], but uses heredocs for strings of several lines. Use it only for a file with LF
/// line endings, since in a heredoc the file's line endings are part of the value.
pub fn value_with_heredocs(value: &Value) -> Option<String> {
    expression(value, true).map(|text| align(&text))
}

/// Writes a quoted string whose value is `text`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in escape_sequences(text).chars() {
        match character {
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if is_invisible(character) => _ = write!(quoted, "\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Writes an object's key, with quotes only if it needs them.
pub fn key(text: &str) -> String {
    let is_bare = text.is_ascii()
        && token::is_name(text)
        && !matches!(text, "for" | "null" | "true" | "false");
    if is_bare { text.to_owned() } else { quote(text) }
}

/// Escapes `${` and `%{`, so that a template reads them as text.
pub fn escape_sequences(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

/// Writes `opener`, then each item on its own indented line, then `closer`.
pub fn bracketed(opener: &str, items: impl IntoIterator<Item = String>, closer: &str) -> String {
    let lines =
        indent(&items.into_iter().map(|item| format!("\n{item}")).collect::<String>(), "  ");
    if lines.is_empty() {
        format!("{opener}{closer}")
    } else {
        format!("{opener}{lines}\n{closer}")
    }
}

/// Writes a list of these expressions, on one line if it is short.
pub fn list(items: Vec<String>) -> String {
    let inline = format!("[{}]", items.join(", "));
    if inline.len() <= MAX_INLINE_LIST && !inline.contains('\n') {
        return inline;
    }
    bracketed("[", items.into_iter().map(|item| item + ","), "]")
}

fn expression(value: &Value, heredocs: bool) -> Option<String> {
    Some(match &value.data {
        _ if value.sensitive => return None,
        Data::Unknown(_) => return None,
        Data::Null => "null".into(),
        Data::Bool(value) => value.to_string(),
        Data::Number(number) => crate::number::format(number),
        Data::String(text) => quote(&text.text),
        Data::List(list) if !list.has_known_length() => return None,
        Data::List(List { items, .. }) => {
            list(items.iter().map(|item| expression(item, heredocs)).collect::<Option<_>>()?)
        }
        Data::Object(object) if object.is_open => return None,
        Data::Object(object) => {
            let mut entries: Vec<&Entry> = object.entries().iter().collect();
            entries.sort_by_key(|entry| entry.key_span);
            let items = entries
                .into_iter()
                .map(|entry| item(entry, heredocs))
                .collect::<Option<Vec<_>>>()?;
            bracketed("{", items, "}")
        }
    })
}

fn item(entry: &Entry, heredocs: bool) -> Option<String> {
    let mut value = expression(&entry.value, heredocs)?;
    if heredocs && let Some(heredoc) = entry.value.as_str().and_then(heredoc) {
        value = heredoc;
    }
    Some(format!("{} = {value}", key(&entry.key)))
}

/// Writes a `<<-` heredoc. Returns `None` if a heredoc cannot hold the text exactly, or if an
/// editor that trims lines would change it.
pub fn heredoc(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.strip_suffix('\n')?.split('\n').collect();
    // `<<-` would remove any indentation that all lines share.
    let has_unindented_line =
        lines.iter().any(|line| line.starts_with(|c: char| !c.is_whitespace()));
    if lines.len() < 2 || !has_unindented_line || !lines.iter().all(|line| is_plain_line(line)) {
        return None;
    }

    let mut marker = String::from("EOT");
    while lines.iter().any(|line| line.trim() == marker) {
        marker.push('_');
    }

    let mut heredoc = format!("<<-{marker}\n");
    for line in lines {
        if !line.is_empty() {
            heredoc.push_str("  ");
            heredoc.push_str(&escape_sequences(line));
        }
        heredoc.push('\n');
    }
    Some(heredoc + &marker)
}

fn is_plain_line(line: &str) -> bool {
    line == line.trim_end() && !line.contains(|c| c != '\t' && is_invisible(c))
}

fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | BOM)
}
