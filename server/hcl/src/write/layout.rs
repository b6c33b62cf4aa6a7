//! Indentation and alignment of HCL text, which never change what it means.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::Replacement;
use crate::files::bom_length;
use crate::syntax::token::{self, Token, TokenKind};

/// Lines up each run of `=` signs and of trailing comments.
pub(crate) fn align(text: &str) -> String {
    Replacement::apply(text, 0..text.len(), &alignment(text, |_| true))
}

/// Puts `prefix` before every line but the first, except blank ones and those whose indentation is
/// part of a string.
pub(super) fn indent(text: &str, prefix: &str) -> String {
    shift(text, "", prefix)
}

/// The reverse of [`indent`].
pub fn outdent(text: &str, prefix: &str) -> String {
    shift(text, prefix, "")
}

fn shift(text: &str, remove: &str, add: &str) -> String {
    let mut fixed = tokens(text).filter(|token| !may_shift(token, remove)).peekable();
    let mut shifted = String::with_capacity(text.len());
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        while fixed.next_if(|token| token.end() <= start).is_some() {}
        if start == 0
            || line.trim().is_empty()
            || fixed.peek().is_some_and(|token| token.start < start)
        {
            shifted.push_str(line);
        } else {
            shifted.extend([add, line.strip_prefix(remove).unwrap_or(line)]);
        }
        start += line.len();
    }
    shifted
}

/// The lines of a `<<-` heredoc may move together, provided that Terraform takes their indentation
/// off again. Next to a `~` it does not.
fn may_shift(token: &Token<'_>, remove: &str) -> bool {
    let all_indented = || {
        let is_indented = |line: &str| {
            line.trim().is_empty() || (line.starts_with(remove) && line.starts_with(' '))
        };
        let mut lines = token.text.lines();
        lines.next_back();
        lines.skip(1).all(is_indented)
    };
    let has_strip_marker = || token.text.contains("~}") || token.text.contains("{~");
    token.kind != TokenKind::Heredoc
        || (token.text.starts_with("<<-") && !has_strip_marker() && all_indented())
}

/// The changes, in order, that align the runs whose bytes `is_wanted`.
pub(super) fn alignment(text: &str, is_wanted: impl Fn(Range<usize>) -> bool) -> Vec<Replacement> {
    let mut lines = lines(text);
    for column in [SIGN, COMMENT] {
        let joins =
            |line: &Line| line.cells[column].is_some() && !(column == SIGN && line.is_unbalanced);
        for run in lines.chunk_by_mut(|a, b| joins(a) && joins(b)) {
            if run[0].cells[column].is_some()
                && is_wanted(run[0].range.start..run[run.len() - 1].range.end)
            {
                let widest =
                    run.iter().map(|line| line.width_before(text, column)).max().unwrap_or(0);
                for line in run {
                    line.padding[column] = Some(widest + 1 - line.width_before(text, column));
                }
            }
        }
    }
    lines
        .iter()
        .flat_map(Line::changes)
        .filter(|change| text[change.range.clone()] != change.text)
        .collect()
}

const SIGN: usize = 0;
const COMMENT: usize = 1;

/// A line of code. A heredoc belongs to the line that opens it.
#[derive(Default)]
struct Line {
    range: Range<usize>,
    /// The spaces before the first `=`, and before a trailing comment.
    cells: [Option<Range<usize>>; 2],
    padding: [Option<usize>; 2],
    /// Its value goes on below, or ends a bracket around it, so its `=` lines up with no other.
    is_unbalanced: bool,
}

impl Line {
    fn changes(&self) -> impl Iterator<Item = Replacement> {
        let cells = self.cells.iter().zip(self.padding);
        cells.filter_map(|(cell, padding)| {
            Some(Replacement { range: cell.clone()?, text: " ".repeat(padding?) })
        })
    }

    fn width_before(&self, text: &str, column: usize) -> usize {
        let end = self.cells[column].as_ref().map_or(self.range.start, |cell| cell.start);
        let earlier: Vec<_> = self.changes().filter(|change| change.range.start < end).collect();
        Replacement::apply(text, self.range.start..end, &earlier).graphemes(true).count()
    }
}

fn lines(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    // Brackets opened since the line's first `=`, until a heredoc starts.
    let (mut open, mut counts) = (0, true);
    for token in tokens(text).chain([token::next(text, text.len())]) {
        let spaces = text[..token.start].trim_end_matches([' ', '\t']).len().max(line.range.start)
            ..token.start;
        let cell = (spaces.start > line.range.start).then_some(spaces);
        let step = i32::from(counts && line.cells[SIGN].is_some());
        match (token.kind, token.text) {
            (TokenKind::Newline | TokenKind::End, _) => {
                line.is_unbalanced = open != 0;
                line.cells[COMMENT] = cell.filter(|_| token.text.starts_with(['#', '/']));
                line.range.end = token.end();
                lines.push(std::mem::replace(
                    &mut line,
                    Line { range: token.end()..token.end(), ..Line::default() },
                ));
                (open, counts) = (0, true);
            }
            (TokenKind::Heredoc, _) => counts = false,
            (_, "=") if line.cells[SIGN].is_none() => line.cells[SIGN] = cell,
            (_, "{" | "[" | "(") => open += step,
            (_, "}" | "]" | ")") => open -= step,
            (_, string) if string.contains('\n') => open += step,
            _ => {}
        }
    }
    lines
}

/// The tokens of code, with each string and heredoc as one.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let whole = move |at: usize| {
        let token = token::next(text, at);
        let is_string = token.kind == TokenKind::Heredoc || token.text == "\"";
        let end = if is_string { crate::syntax::string_end(text, token) } else { token.end() };
        (token.kind != TokenKind::End).then(|| Token { text: &text[token.start..end], ..token })
    };
    std::iter::successors(whole(bom_length(text)), move |token| whole(token.end()))
}
