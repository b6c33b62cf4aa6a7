//! Writes YAML byte for byte as `yamlencode` does, since people hash and compare the result.

use std::fmt::Write;

use crate::files::BOM;
use crate::number;
use crate::span::Span;
use crate::value::{Data, Entry, TextBuilder, Value};

const WIDTH: usize = 80;
/// A longer key is written after `?`, on a line of its own.
const MAX_SIMPLE_KEY: usize = 128;

/// Writes a value. An unknown part becomes a hole.
pub(crate) fn emit(value: &Value, out: &mut TextBuilder) {
    let mut emitter = Emitter { out, sensitive: false };
    emitter.node(value, value.origin, 0, Position::Root);
    emitter.end_line();
    if matches!(value.data, Data::Null | Data::Bool(_) | Data::Number(_)) {
        out.push_unmapped("...\n");
    }
}

/// What comes before a node on its line.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Root,
    /// The node follows `-`, or the `:` of a long key. A collection starts on the same line.
    Item,
    /// The node follows `key:`.
    Field,
}

struct Emitter<'a> {
    out: &'a mut TextBuilder,
    /// The emitter is inside a sensitive collection.
    sensitive: bool,
}

impl Emitter<'_> {
    /// `outer` is the indentation of the collection that holds the value.
    fn node(&mut self, value: &Value, span: Span, outer: usize, position: Position) {
        let was_sensitive = self.sensitive;
        self.sensitive |= value.sensitive;
        let inner = if position == Position::Root { 0 } else { outer + 2 };
        match &value.data {
            Data::List(list) if list.has_known_length() && !list.items.is_empty() => {
                let indent = if position == Position::Field { outer } else { inner };
                for (index, item) in list.items.iter().enumerate() {
                    self.start_member(indent, index == 0, position);
                    self.out.push_unmapped("-");
                    self.node(item, item.origin, indent, Position::Item);
                }
            }
            Data::Object(object) if !object.entries().is_empty() => {
                for (index, entry) in object.entries().iter().enumerate() {
                    self.start_member(inner, index == 0, position);
                    self.entry(entry, inner);
                }
                if object.is_open {
                    self.start_member(inner, false, position);
                    self.out.push_hole(value, span);
                    self.out.push_unmapped("\n");
                }
            }
            _ => {
                self.out.push_unmapped(if position == Position::Root { "" } else { " " });
                self.scalar(value, span, outer + 2);
            }
        }
        self.sensitive = was_sensitive;
    }

    fn start_member(&mut self, indent: usize, is_first: bool, position: Position) {
        match position {
            Position::Root if is_first => {}
            Position::Item if is_first => self.out.push_unmapped(" "),
            _ => {
                self.end_line();
                self.out.push_unmapped(&" ".repeat(indent));
            }
        }
    }

    fn entry(&mut self, entry: &Entry, indent: usize) {
        let key = Value::string(entry.key.clone(), entry.key_span).sensitive_if(self.sensitive);
        if entry.key.len() <= MAX_SIMPLE_KEY && !entry.key.contains(is_break) {
            self.out.push_rendered(&quoted(&entry.key, None), &key, entry.key_span);
            self.out.push_unmapped(":");
            self.node(&entry.value, entry.value_span, indent, Position::Field);
        } else {
            self.out.push_unmapped("? ");
            self.scalar(&key, entry.key_span, indent + 2);
            self.start_member(indent, false, Position::Field);
            self.out.push_unmapped(":");
            self.node(&entry.value, entry.value_span, indent, Position::Item);
        }
    }

    fn scalar(&mut self, value: &Value, span: Span, indent: usize) {
        let text = match &value.data {
            _ if !value.is_wholly_known() => return self.out.push_hole(value, span),
            Data::String(text) if fits_a_block(&text.text) => block(&text.text, indent),
            Data::String(text) => {
                let column = self.out.text().chars().rev().take_while(|c| *c != '\n').count();
                quoted(&text.text, Some((column, indent)))
            }
            Data::Number(value) => number::format(value),
            Data::Bool(flag) => flag.to_string(),
            Data::List(_) => "[]".into(),
            Data::Object(_) => "{}".into(),
            Data::Null | Data::Unknown(_) => "null".into(),
        };
        self.out.push_rendered(&text, &Value { sensitive: self.sensitive, ..value.clone() }, span);
    }

    fn end_line(&mut self) {
        if !self.out.text().ends_with(is_break) {
            self.out.push_unmapped("\n");
        }
    }
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != BOM
}

fn fits_a_block(text: &str) -> bool {
    let ends_a_line_with_space = text.split(is_break).any(|line| line.ends_with(' '));
    text.contains('\n') && text.chars().all(is_printable) && !ends_a_line_with_space
}

fn block(text: &str, indent: usize) -> String {
    let indentation = if text.starts_with(|c| c == ' ' || is_break(c)) { "2" } else { "" };
    let chomping = match text.strip_suffix(is_break) {
        None => "-",
        Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
        Some(_) => "",
    };
    let mut out = format!("|{indentation}{chomping}\n");
    for line in text.split_inclusive(is_break) {
        let padding = if line.starts_with(is_break) { 0 } else { indent };
        _ = write!(out, "{:padding$}{line}", "");
    }
    out
}

/// Writes a string in double quotes. Given its column and indentation, it folds long lines at
/// spaces.
fn quoted(text: &str, folding: Option<(usize, usize)>) -> String {
    let mut out = String::from('"');
    let mut column = folding.map_or(0, |(column, _)| column + 1);
    for (at, character) in text.char_indices() {
        let may_fold = character == ' '
            && column > WIDTH
            && at > 0
            && at + 1 < text.len()
            && !text[..at].ends_with(' ');
        let before = out.len();
        match folding {
            Some((_, indent)) if may_fold => {
                let guard = if text[at + 1..].starts_with(' ') { "\\" } else { "" };
                _ = write!(out, "\n{:indent$}{guard}", "");
                column = indent + guard.len();
            }
            _ => {
                escape(character, text.starts_with(BOM), &mut out);
                column += out[before..].chars().count();
            }
        }
    }
    out + "\""
}

/// After a leading byte order mark, Terraform's emitter escapes everything.
fn escape(character: char, always: bool, out: &mut String) {
    const NAMED: &str = "\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\"\\\u{85}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\NLP";
    match NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == character) {
        Some((_, name)) => out.extend(['\\', name]),
        None if is_printable(character) && !always => out.push(character),
        None if character <= '\u{ff}' => _ = write!(out, "\\x{:02X}", character as u32),
        None if character <= '\u{ffff}' => _ = write!(out, "\\u{:04X}", character as u32),
        None => _ = write!(out, "\\U{:08X}", character as u32),
    }
}
