//! Works out, from indentation alone, which YAML key each line of a template writes.
//!
//! A template is not YAML until it is rendered, so this is a good guess and no more. Its users
//! compare the guess with the rendered object.

use std::ops::Range;

use smol_str::SmolStr;

use super::lexer::{Action, Token};

/// This stands for text that is not known, such as the output of an action.
pub(super) const HOLE: char = '\u{1}';
/// This stands for an action that writes nothing.
const SILENT: char = '\u{2}';
/// This stands for the start of a named template.
const DEFINE: char = '\u{3}';

/// A key of a map, or `None` if an action writes it.
pub(crate) type Key = Option<SmolStr>;

/// One line that writes something. Lines are named by their index in the outline.
pub(super) struct Line {
    /// The line's bytes, without its indentation.
    pub range: Range<u32>,
    /// The line of the key around this one.
    pub parent: Option<u32>,
    pub key: Option<Key>,
    /// What follows the key, with a [`HOLE`] for each action.
    pub value: SmolStr,
    /// The first line of the list item that this line is a key of.
    pub item: Option<u32>,
    /// The number of `---` lines above it.
    pub document: u32,
}

pub(super) fn lines(text: &str, actions: &[Action]) -> Vec<Line> {
    let masked = mask(text, actions);
    let mut outliner = Outliner { actions, lines: Vec::new(), open: Vec::new(), document: 0 };
    let mut start = 0;
    for line in masked.split_inclusive('\n') {
        outliner.add(line, start);
        start += line.len();
    }
    outliner.lines
}

/// Whether `text` could be what a pattern with holes stands for.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, after_first)) = pattern.split_once(HOLE) else { return pattern == text };
    let (middle, last) = after_first.rsplit_once(HOLE).unwrap_or(("", after_first));
    let Some(inner) = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else {
        return false;
    };
    middle.split(HOLE).try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// Replaces each action, and its line breaks, with markers of the same length.
fn mask(text: &str, actions: &[Action]) -> String {
    let mut masked = String::with_capacity(text.len());
    for action in actions {
        masked.push_str(&text[masked.len()..action.range.start]);
        masked.push(marker_of(&action.tokens));
        masked.extend(std::iter::repeat_n(SILENT, action.range.len() - 1));
    }
    masked.push_str(&text[masked.len()..]);
    masked
}

fn marker_of(tokens: &[Token]) -> char {
    match tokens {
        [Token::Word(word), ..] => match word.as_str() {
            "define" => DEFINE,
            "if" | "else" | "end" | "with" | "range" | "break" | "continue" => SILENT,
            _ => HOLE,
        },
        [] | [Token::Variable(..), Token::Declare | Token::Assign, ..] => SILENT,
        _ => HOLE,
    }
}

struct Outliner<'a> {
    actions: &'a [Action],
    lines: Vec<Line>,
    /// The keys around the current line, each with its column and its line.
    open: Vec<(usize, u32)>,
    document: u32,
}

impl Outliner<'_> {
    fn add(&mut self, masked: &str, start: usize) {
        if masked.contains(DEFINE) {
            self.open.clear();
        }
        let written = masked.replace([SILENT, DEFINE], "");
        let mut content = written.trim();
        if content.starts_with("---") {
            self.document += 1;
            self.open.clear();
            content = content[3..].trim_start();
        }
        if content.is_empty() || content.starts_with('#') && !content.contains(HOLE) {
            return;
        }

        let mut column = written.len() - written.trim_start().len();
        let mut starts_item = false;
        while let Some(rest) = content.strip_prefix("- ") {
            column += content.len() - rest.trim_start().len();
            content = rest.trim_start();
            starts_item = true;
        }
        let (key, value) = split_key(content);
        if key.is_none() && !starts_item && content.starts_with(HOLE) {
            column = self.column_of_output(start + masked.find(HOLE).unwrap_or(0), column);
        }

        let index = self.lines.len() as u32;
        let depth = self.open.partition_point(|(open, _)| *open < column);
        let sibling = self.open.get(depth).filter(|(open, _)| *open == column);
        let item = match sibling {
            _ if starts_item => Some(index),
            Some((_, sibling)) => self.lines[*sibling as usize].item,
            None => None,
        };
        let parent = depth.checked_sub(1).map(|depth| self.open[depth].1);
        if key.is_some() {
            self.open.truncate(depth);
            self.open.push((column, index));
        }

        let first = start + masked.len() - masked.trim_start().len();
        let range = first as u32..(start + masked.trim_end().len()) as u32;
        let value = unquoted(value.split(" #").next().unwrap_or_default().trim()).into();
        self.lines.push(Line { range, parent, key, value, item, document: self.document });
    }

    /// An action that is alone on its line usually indents its own output.
    fn column_of_output(&self, offset: usize, own_column: usize) -> usize {
        let index = self.actions.partition_point(|action| action.range.start < offset);
        let Some(action) = self.actions.get(index) else { return own_column };
        let indented = action.tokens.windows(2).rev().find_map(|pair| match pair {
            [Token::Word(name), Token::Constant(width)] if name.ends_with("indent") => {
                let base = if name == "nindent" || action.trims_before { 0 } else { own_column };
                Some(base + width.parse::<u16>().ok()? as usize)
            }
            _ => None,
        });
        indented.unwrap_or(own_column)
    }
}

fn split_key(content: &str) -> (Option<Key>, &str) {
    let is_separator = |(offset, _): &(usize, &str)| {
        content[offset + 1..].chars().next().is_none_or(|next| next == ' ' || next == HOLE)
    };
    match content.match_indices(':').find(is_separator) {
        Some((offset, _)) if !content.starts_with(['#', '{', '[']) => {
            let key = unquoted(content[..offset].trim());
            let key = if key.contains(HOLE) { None } else { Some(key.into()) };
            (Some(key), &content[offset + 1..])
        }
        _ => (None, content),
    }
}

fn unquoted(text: &str) -> &str {
    let inner = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inner('"').or_else(|| inner('\'')).unwrap_or(text)
}
