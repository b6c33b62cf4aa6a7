//! Writes HCL as `terraform fmt` lays it out: values as text, and edits to text that is already
//! there.

mod change;
mod edit;
mod layout;

#[cfg(test)]
mod tests;

use std::fmt::Write;

pub use change::Replacement;
pub use edit::{Container, SourceEditor, is_block};
pub(crate) use layout::align;
use layout::indent;
pub use layout::{outdent, tokens};

use crate::syntax::token;
use crate::value::{Data, Entry, Value};

/// A list of scalars that is longer than this gets a line for each.
const MAX_INLINE_LIST: usize = 80;

/// `None` if any part of the value is unknown or sensitive. Keys come in the order in which they
/// were written.
pub fn value(value: &Value) -> Option<String> {
    expression(value, false).map(|text| align(&text))
}

/// Like [`value`], with heredocs for strings of several lines. Only for a file with LF line
/// endings: in a heredoc the file's line endings are part of the value.
pub fn value_with_heredocs(value: &Value) -> Option<String> {
    expression(value, true).map(|text| align(&text))
}

/// A quoted string whose value is `text`.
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

/// An object's key, quoted only if it has to be.
pub fn key(text: &str) -> String {
    let is_bare = text.is_ascii()
        && token::is_name(text)
        && !matches!(text, "for" | "null" | "true" | "false");
    if is_bare { text.to_owned() } else { quote(text) }
}

/// Keeps a template from reading `${` and `%{` in `text`.
pub fn escape_sequences(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

/// `opener`, each item on its own indented line, and `closer`.
pub fn bracketed(opener: &str, items: impl IntoIterator<Item = String>, closer: &str) -> String {
    let lines =
        indent(&items.into_iter().map(|item| format!("\n{item}")).collect::<String>(), "  ");
    if lines.is_empty() {
        format!("{opener}{closer}")
    } else {
        format!("{opener}{lines}\n{closer}")
    }
}

fn expression(value: &Value, heredocs: bool) -> Option<String> {
    Some(match &value.data {
        _ if value.sensitive => return None,
        Data::Unknown(_) => return None,
        Data::Null => "null".into(),
        Data::Bool(value) => value.to_string(),
        Data::Number(number) => crate::number::format(number),
        Data::String(text) => quote(&text.text),
        Data::List(list) => {
            let items = list
                .items
                .iter()
                .map(|item| expression(item, heredocs))
                .collect::<Option<Vec<_>>>()?;
            let inline = format!("[{}]", items.join(", "));
            if inline.len() <= MAX_INLINE_LIST && !inline.contains('\n') {
                return Some(inline);
            }
            bracketed("[", items.into_iter().map(|item| item + ","), "]")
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
    let quoted = expression(&entry.value, heredocs)?;
    let heredoc = entry.value.as_str().filter(|_| heredocs).and_then(heredoc);
    Some(format!("{} = {}", key(&entry.key), heredoc.unwrap_or(quoted)))
}

/// `None` where a heredoc cannot hold the text exactly, or an editor that trims lines would change
/// it.
pub fn heredoc(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.strip_suffix('\n')?.split('\n').collect();
    let is_plain =
        |line: &&str| *line == line.trim_end() && !line.contains(|c| c != '\t' && is_invisible(c));
    let is_flush = |line: &&str| line.starts_with(|first: char| !first.is_whitespace());
    if lines.len() < 2 || !lines.iter().all(is_plain) || !lines.iter().any(is_flush) {
        return None;
    }
    let mut marker = String::from("EOT");
    while lines.iter().any(|line| line.trim() == marker) {
        marker.push('_');
    }
    let indented = |line: &&str| {
        if line.is_empty() { "\n".into() } else { format!("  {}\n", escape_sequences(line)) }
    };
    Some(format!("<<-{marker}\n{}{marker}", lines.iter().map(indented).collect::<String>()))
}

fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}
