//! Edits to the text of one file that keep its comments, line endings and alignment.

use std::ops::Range;
use std::sync::Arc;

use super::change::{self, Replacement};
use super::layout::{self, indent};
use crate::syntax::token::{self, TokenKind};

/// Collects changes, all in terms of the original text. New text is given with LF and as if it
/// stood at the margin.
#[derive(Clone, Debug)]
pub struct SourceEditor {
    text: Arc<str>,
    changes: Vec<Replacement>,
}

impl SourceEditor {
    pub fn new(text: Arc<str>) -> SourceEditor {
        SourceEditor { text, changes: Vec::new() }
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
        let after = self.indented(
            &format!("{}{after}", if ends_in_heredoc { "\n" } else { "" }),
            self.margin(range.start),
        );
        self.splice(range.start..range.start, before);
        self.splice(range.end..range.end, &after);
    }

    /// Replaces bytes with `text` as it is, but for its line endings.
    pub fn splice(&mut self, range: Range<usize>, text: &str) {
        let uses_crlf = self.text[..token::next_line(&self.text, 0)].ends_with("\r\n");
        let text =
            if uses_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() };
        self.changes.push(Replacement { range, text });
    }

    /// Removes an attribute, a block, or an item of an object or a tuple, with its comma.
    /// A comment after it stays, on a line of its own.
    pub fn remove_item(&mut self, item: Range<usize>) {
        let text = self.text.clone();
        let comma = Some(token::next(&text, item.end)).filter(|token| token.text == ",");
        let end = comma.map_or(item.end, |comma| comma.end());
        let after = text.len() - text[end..].trim_start_matches([' ', '\t']).len();
        let before = text[..item.start].trim_end_matches([' ', '\t']);
        let range = if before.len() <= token::line_start(&text, item.start)
            && after == token::line_end(&text, end)
        {
            self.with_spare_blank_line(before.len()..token::next_line(&text, end))
        } else if comma.is_none() && before.ends_with(',') {
            before.len() - 1..end
        } else if after == token::line_end(&text, end)
            || (before.ends_with('{') && text[after..].starts_with('}'))
        {
            before.len()..after
        } else {
            item.start..after
        };
        self.splice(range, "");
    }

    /// Widens whole lines by a blank one that would be left doubled, or next to a bracket.
    fn with_spare_blank_line(&self, lines: Range<usize>) -> Range<usize> {
        let text = &*self.text;
        let previous =
            token::line_start(text, lines.start - usize::from(text[..lines.start].ends_with('\n')))
                ..lines.start;
        let next = lines.end..token::next_line(text, lines.end);
        match (text[previous.clone()].trim(), text[next.clone()].trim()) {
            ("", after) if after.is_empty() && next.is_empty() || after.starts_with(['}', ']']) => {
                previous.start..lines.end
            }
            (before, "") if before.is_empty() || before.ends_with(['{', '[']) => {
                lines.start..next.end
            }
            _ => lines,
        }
    }

    /// Adds `item` last to the block, object or tuple that ends where `container` does.
    pub fn append_item(&mut self, container: Range<usize>, kind: Container, item: &str) {
        let text = self.text.clone();
        let closer = container.end - 1;
        let tokens: Vec<_> = layout::tokens(&text[container.start..closer]).collect();
        let mut code = tokens.iter().filter(|token| token.kind != TokenKind::Newline);
        let Some(opener) = code.find(|token| matches!(token.text, "{" | "[")) else { return };
        let (first, last) = (code.clone().next(), code.next_back());
        let (inside, end) =
            (container.start + opener.end(), container.start + last.unwrap_or(opener).end());
        let lacks_comma = last.is_some_and(|last| last.text != ",");
        let outer = self.margin(inside - 1);
        let first = first
            .map(|first| self.margin(container.start + first.start))
            .filter(|it| it.len() > outer.len());
        let margin = first.map_or_else(
            || format!("{outer}{}", if outer.contains('\t') { "\t" } else { "  " }),
            Into::into,
        );
        let comma = if kind == Container::Tuple { "," } else { "" };
        let line = format!("{margin}{}{comma}\n", self.indented(item, &margin));
        let line_start = token::line_start(&text, closer);
        if line_start > end && text[line_start..closer].trim().is_empty() {
            let gap = kind == Container::Block && last.is_some() && is_block(item);
            if kind == Container::Tuple && lacks_comma {
                self.splice(
                    end..end,
                    if last.is_some_and(|it| it.kind == TokenKind::Heredoc) { "\n," } else { "," },
                );
            }
            self.splice(line_start..line_start, &format!("{}{line}", if gap { "\n" } else { "" }));
        } else if kind == Container::Block
            || (last.is_none() && (kind == Container::Object || item.contains('\n')))
        {
            let only = text[inside..closer].trim();
            let only = if only.is_empty() { String::new() } else { format!("{margin}{only}\n") };
            self.splice(inside..closer, &format!("\n{only}{line}{outer}"));
        } else {
            let separator = if lacks_comma {
                ", "
            } else if last.is_some() {
                " "
            } else {
                ""
            };
            self.replace(end..end, &format!("{separator}{item}"));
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

    /// The changes to an HCL file in order, with those that align the lines next to them. `None` if
    /// two overlap.
    pub fn finish(&self) -> Option<Vec<Replacement>> {
        let changes = self.finish_verbatim()?;
        let text = Replacement::apply(&self.text, 0..self.text.len(), &changes);
        let lines = |landing: Range<usize>| {
            token::line_start(&text, landing.start)..token::next_line(&text, landing.end)
        };
        let touched: Vec<_> = change::new_ranges(&changes).into_iter().map(lines).collect();
        let is_touched = |run: Range<usize>| {
            touched
                .get(touched.partition_point(|lines| lines.end < run.start))
                .is_some_and(|it| it.start <= run.end)
        };
        Some(change::compose(&changes, &text, &layout::alignment(&text, is_touched)))
    }

    /// The changes to a file in another language.
    pub fn finish_verbatim(&self) -> Option<Vec<Replacement>> {
        let mut changes = self.changes.clone();
        changes.sort_by_key(|change| (change.range.start, change.range.end));
        changes.dedup();
        changes.is_sorted_by(|a, b| a.range.end <= b.range.start).then_some(changes)
    }

    /// The indentation of the line around `at`.
    pub fn margin(&self, at: usize) -> &str {
        &self.text[token::line_start(&self.text, at)..][..token::indent_at(&self.text, at)]
    }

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

/// Whether the text of an item is a block, and not an argument.
pub fn is_block(item: &str) -> bool {
    layout::tokens(item)
        .find(|token| matches!(token.text, "=" | "{"))
        .is_some_and(|token| token.text == "{")
}
