//! Edits the text of one file, and keeps its comments, line endings and alignment.

use std::ops::Range;
use std::sync::Arc;

use super::layout::{self, indent};
use super::replacement::{self, Replacement};
use crate::syntax::token::{self, Token, TokenKind};

/// Collects replacements, all in terms of the original text. New text is given with LF line endings
/// and without indentation.
#[derive(Clone, Debug)]
pub struct SourceEditor {
    text: Arc<str>,
    replacements: Vec<Replacement>,
}

impl SourceEditor {
    pub fn new(text: Arc<str>) -> SourceEditor {
        SourceEditor { text, replacements: Vec::new() }
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// Replaces an expression or a name. Later lines of `code` are indented like the line that it
    /// starts on.
    pub fn replace(&mut self, range: Range<usize>, code: &str) {
        let code = self.indented(code, self.margin(range.start));
        self.splice(range, &code);
    }

    /// Puts an expression between `before` and `after`.
    pub fn surround(&mut self, range: Range<usize>, before: &str, after: &str) {
        let ends_in_heredoc =
            layout::tokens(&self.text[range.start..token::next_line(&self.text, range.end)])
                .any(|token| token.kind == TokenKind::Heredoc && token.end() == range.len());
        // Nothing may follow a heredoc's marker on its line.
        let line_break = if ends_in_heredoc { "\n" } else { "" };
        let after = self.indented(&format!("{line_break}{after}"), self.margin(range.start));
        self.splice(range.start..range.start, before);
        self.splice(range.end..range.end, &after);
    }

    /// Replaces bytes with `text`, changing nothing in it but its line endings.
    pub fn splice(&mut self, range: Range<usize>, text: &str) {
        let uses_crlf = self.text[..token::next_line(&self.text, 0)].ends_with("\r\n");
        let text =
            if uses_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() };
        self.replacements.push(Replacement { range, text });
    }

    /// Removes an attribute, a block, or an item of an object or a tuple, with its comma.
    /// A comment after it stays, on a line of its own.
    pub fn remove_item(&mut self, item: Range<usize>) {
        let text = &*self.text;
        let next = token::next(text, item.end);
        let has_comma = next.text == ",";
        let end = if has_comma { next.end() } else { item.end };

        let before = text[..item.start].trim_end_matches([' ', '\t']);
        let after = text.len() - text[end..].trim_start_matches([' ', '\t']).len();
        let starts_line = before.len() <= token::line_start(text, item.start);
        let ends_line = after == token::line_end(text, end);
        let is_only_item = before.ends_with('{') && text[after..].starts_with('}');

        let range = if starts_line && ends_line {
            self.with_spare_blank_line(before.len()..token::next_line(text, end))
        } else if !has_comma && before.ends_with(',') {
            before.len() - 1..end
        } else if ends_line || is_only_item {
            before.len()..after
        } else {
            item.start..after
        };
        self.splice(range, "");
    }

    /// Adds a neighbouring blank line to the lines that are removed, if it would otherwise be left
    /// next to another blank line or a bracket.
    fn with_spare_blank_line(&self, lines: Range<usize>) -> Range<usize> {
        let text = &*self.text;
        let previous_end = text[..lines.start].strip_suffix('\n').map_or(lines.start, str::len);
        let previous_start = token::line_start(text, previous_end);
        let next_end = token::next_line(text, lines.end);
        let previous = text[previous_start..lines.start].trim();
        let next = text[lines.end..next_end].trim();

        if previous.is_empty() && (lines.end == text.len() || next.starts_with(['}', ']'])) {
            previous_start..lines.end
        } else if next.is_empty() && (previous.is_empty() || previous.ends_with(['{', '['])) {
            lines.start..next_end
        } else {
            lines
        }
    }

    /// Adds `item` at the end of the block, object or tuple that ends where `container` does.
    pub fn append_item(&mut self, container: Range<usize>, kind: Container, item: &str) {
        let text = self.text.clone();
        let Some(brackets) = Brackets::find(&text, container) else { return };
        let Brackets { inside, first, last, content_end } = brackets;
        let lacks_comma = last.is_some_and(|last| last.text != ",");

        let outer_margin = self.margin(inside.start - 1).to_owned();
        let margin = self.item_margin(&outer_margin, first);
        let comma = if kind == Container::Tuple { "," } else { "" };
        let line = format!("{margin}{}{comma}\n", self.indented(item, &margin));

        let closer_line = token::line_start(&text, inside.end);
        let closer_starts_line =
            closer_line > content_end && text[closer_line..inside.end].trim().is_empty();
        let needs_lines = kind == Container::Block
            || (last.is_none() && (kind == Container::Object || item.contains('\n')));

        if closer_starts_line {
            if kind == Container::Tuple && lacks_comma {
                let ends_in_heredoc = last.is_some_and(|last| last.kind == TokenKind::Heredoc);
                self.splice(content_end..content_end, if ends_in_heredoc { "\n," } else { "," });
            }
            let needs_gap = kind == Container::Block && last.is_some() && is_block(item);
            let gap = if needs_gap { "\n" } else { "" };
            self.splice(closer_line..closer_line, &format!("{gap}{line}"));
        } else if needs_lines {
            let existing = match text[inside.clone()].trim() {
                "" => String::new(),
                existing => format!("{margin}{existing}\n"),
            };
            self.splice(inside, &format!("\n{existing}{line}{outer_margin}"));
        } else {
            let separator = match last {
                None => "",
                Some(_) if lacks_comma => ", ",
                Some(_) => " ",
            };
            self.replace(content_end..content_end, &format!("{separator}{item}"));
        }
    }

    /// Returns the indentation of a container's items: that of its first item if that has a line of
    /// its own, and otherwise one level more than `outer`.
    fn item_margin(&self, outer: &str, first: Option<Token<'_>>) -> String {
        match first.map(|first| self.margin(first.start)) {
            Some(margin) if margin.len() > outer.len() => margin.to_owned(),
            _ if outer.contains('\t') => format!("{outer}\t"),
            _ => format!("{outer}  "),
        }
    }

    /// Adds `item` on a line of its own after the line on which `sibling` ends.
    pub fn insert_after(&mut self, sibling: Range<usize>, item: &str) {
        let margin = self.margin(sibling.start);
        let gap = if is_block(item) { "\n" } else { "" };
        let at = token::next_line(&self.text, sibling.end);
        let open_line = if self.text[..at].ends_with('\n') { "" } else { "\n" };
        let lines = format!("{open_line}{gap}{margin}{}\n", self.indented(item, margin));
        self.splice(at..at, &lines);
    }

    /// Returns the replacements for an HCL file in order, together with those that align the lines
    /// next to them. Returns `None` if two replacements overlap.
    pub fn finish(&self) -> Option<Vec<Replacement>> {
        let replacements = self.finish_verbatim()?;
        let text = Replacement::apply(&self.text, 0..self.text.len(), &replacements);
        let touched_lines: Vec<_> = replacement::new_ranges(&replacements)
            .into_iter()
            .map(|range| token::line_start(&text, range.start)..token::next_line(&text, range.end))
            .collect();

        let alignment = layout::alignment(&text, |run| {
            let nearest = touched_lines.partition_point(|lines| lines.end < run.start);
            touched_lines.get(nearest).is_some_and(|lines| lines.start <= run.end)
        });
        Some(replacement::compose(&replacements, &text, &alignment))
    }

    /// Like [`Self::finish`], but reads only a part of the file. That must hold every replacement,
    /// and consist of whole top-level items.
    pub fn finish_within(&self, part: Range<usize>) -> Option<Vec<Replacement>> {
        let mut editor = SourceEditor::new(self.text[part.clone()].into());
        for Replacement { range, text } in self.replacements.iter().cloned() {
            let range = range.start - part.start..range.end - part.start;
            editor.replacements.push(Replacement { range, text });
        }
        let mut replacements = editor.finish()?;
        for Replacement { range, .. } in &mut replacements {
            *range = range.start + part.start..range.end + part.start;
        }
        Some(replacements)
    }

    /// Returns the bytes from the first replacement to the last.
    pub fn edited_range(&self) -> Range<usize> {
        let ranges = self.replacements.iter().map(|replacement| replacement.range.clone());
        ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }

    /// Like [`Self::finish`], but aligns nothing, for a file that is not HCL.
    pub fn finish_verbatim(&self) -> Option<Vec<Replacement>> {
        let mut replacements = self.replacements.clone();
        replacements.sort_by_key(|replacement| (replacement.range.start, replacement.range.end));
        replacements.dedup();
        let are_disjoint = replacements.is_sorted_by(|a, b| a.range.end <= b.range.start);
        if are_disjoint { Some(replacements) } else { None }
    }

    /// Returns the indentation of the line around `at`.
    pub fn margin(&self, at: usize) -> &str {
        &self.text[token::line_start(&self.text, at)..][..token::indent_at(&self.text, at)]
    }

    /// Indents the later lines of `code`. If the margin has tabs, so will the code, unless it has a
    /// heredoc.
    fn indented(&self, code: &str, margin: &str) -> String {
        if !margin.contains('\t') || code.contains("<<") {
            return indent(code, margin);
        }
        let with_tabs = code.split_inclusive('\n').map(|line| {
            let rest = line.trim_start_matches("  ");
            "\t".repeat((line.len() - rest.len()) / 2) + rest
        });
        indent(&with_tabs.collect::<String>(), margin)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Block,
    Object,
    Tuple,
}

/// The inside of a container. All offsets count from the start of the file.
struct Brackets<'a> {
    /// The bytes between the opening and the closing bracket.
    inside: Range<usize>,
    first: Option<Token<'a>>,
    last: Option<Token<'a>>,
    /// The end of the last token, or of the opening bracket if there is none.
    content_end: usize,
}

impl Brackets<'_> {
    fn find(text: &str, container: Range<usize>) -> Option<Brackets<'_>> {
        let closer = container.end - 1;
        let mut code = layout::tokens(&text[container.start..closer])
            .filter(|token| token.kind != TokenKind::Newline)
            .map(|token| Token { start: container.start + token.start, ..token });

        let opener = code.find(|token| matches!(token.text, "{" | "["))?;
        let first = code.next();
        let last = code.last().or(first);
        let content_end = last.unwrap_or(opener).end();
        Some(Brackets { inside: opener.end()..closer, first, last, content_end })
    }
}

/// Whether the text of an item is a block, and not an argument.
pub fn is_block(item: &str) -> bool {
    layout::tokens(item)
        .find(|token| matches!(token.text, "=" | "{"))
        .is_some_and(|token| token.text == "{")
}
