//! Indents and aligns HCL text, without ever changing what it means.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::Replacement;
use crate::files::bom_length;
use crate::syntax::string_end;
use crate::syntax::token::{self, Token, TokenKind};

/// Lines up each run of `=` signs and of trailing comments.
pub fn align(text: &str) -> String {
    Replacement::apply(text, 0..text.len(), &alignment(text, |_| true))
}

/// Puts `prefix` before every line but the first. It skips blank lines, and lines whose indentation
/// is part of a string.
pub(super) fn indent(text: &str, prefix: &str) -> String {
    shift(text, "", prefix)
}

/// Does the reverse of [`indent`].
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

/// The lines of a `<<-` heredoc may move together, provided that Terraform removes their
/// indentation again. Next to a `~` it does not.
fn may_shift(token: &Token<'_>, remove: &str) -> bool {
    if token.kind != TokenKind::Heredoc {
        return true;
    }
    let has_strip_marker = token.text.contains("~}") || token.text.contains("{~");
    if !token.text.starts_with("<<-") || has_strip_marker {
        return false;
    }

    // The first and the last line hold the markers.
    let mut lines = token.text.lines();
    lines.next();
    lines.next_back();
    lines.all(|line| line.trim().is_empty() || (line.starts_with(remove) && line.starts_with(' ')))
}

/// Returns the replacements, in order, that align each run of lines whose bytes `is_wanted`
/// accepts.
pub(super) fn alignment(text: &str, is_wanted: impl Fn(Range<usize>) -> bool) -> Vec<Replacement> {
    let mut lines = lines(text);
    for column in [SIGN, COMMENT] {
        for run in lines.chunk_by_mut(|a, b| a.aligns(column) && b.aligns(column)) {
            let bytes = run[0].range.start..run[run.len() - 1].range.end;
            if run[0].cells[column].is_none() || !is_wanted(bytes) {
                continue;
            }
            let widest = run.iter().map(|line| line.width_before(text, column)).max().unwrap_or(0);
            for line in run {
                line.padding[column] = Some(widest + 1 - line.width_before(text, column));
            }
        }
    }

    let replacements = lines.iter().flat_map(Line::replacements);
    replacements.filter(|replacement| text[replacement.range.clone()] != replacement.text).collect()
}

/// The columns that are aligned, as indexes into [`Line::cells`].
const SIGN: usize = 0;
const COMMENT: usize = 1;

/// A line of code. A heredoc belongs to the line that opens it.
#[derive(Default)]
struct Line {
    range: Range<usize>,
    /// The spaces before the first `=`, and before a trailing comment.
    cells: [Option<Range<usize>>; 2],
    padding: [Option<usize>; 2],
    /// The value continues on the next line, or closes a bracket around it, so this `=` lines up
    /// with no other.
    is_unbalanced: bool,
}

impl Line {
    /// Whether the line shares this column with the lines next to it.
    fn aligns(&self, column: usize) -> bool {
        self.cells[column].is_some() && !(column == SIGN && self.is_unbalanced)
    }

    fn replacements(&self) -> impl Iterator<Item = Replacement> {
        let cells = self.cells.iter().zip(self.padding);
        cells.filter_map(|(cell, padding)| {
            Some(Replacement { range: cell.clone()?, text: " ".repeat(padding?) })
        })
    }

    fn width_before(&self, text: &str, column: usize) -> usize {
        let end = self.cells[column].as_ref().map_or(self.range.start, |cell| cell.start);
        let earlier: Vec<_> =
            self.replacements().filter(|replacement| replacement.range.start < end).collect();
        Replacement::apply(text, self.range.start..end, &earlier).graphemes(true).count()
    }
}

fn lines(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    // Brackets are counted from the line's first `=` until a heredoc starts.
    let mut open_brackets = 0;
    let mut has_heredoc = false;

    for token in tokens(text).chain([token::next(text, text.len())]) {
        let code_end = text[..token.start].trim_end_matches([' ', '\t']).len();
        let spaces = if code_end > line.range.start { Some(code_end..token.start) } else { None };
        let is_counting = !has_heredoc && line.cells[SIGN].is_some();

        match (token.kind, token.text) {
            (TokenKind::Newline | TokenKind::End, _) => {
                line.is_unbalanced = open_brackets != 0;
                if token.text.starts_with(['#', '/']) {
                    line.cells[COMMENT] = spaces;
                }
                line.range.end = token.end();
                lines.push(line);

                line = Line { range: token.end()..token.end(), ..Line::default() };
                open_brackets = 0;
                has_heredoc = false;
            }
            (TokenKind::Heredoc, _) => has_heredoc = true,
            (_, "=") if line.cells[SIGN].is_none() => line.cells[SIGN] = spaces,
            _ if !is_counting => {}
            (_, "{" | "[" | "(") => open_brackets += 1,
            (_, "}" | "]" | ")") => open_brackets -= 1,
            (_, string) if string.contains('\n') => open_brackets += 1,
            _ => {}
        }
    }
    lines
}

/// Returns the tokens of some code, with each string and each heredoc as one token.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let first = whole_token(text, bom_length(text));
    std::iter::successors(first, |previous| whole_token(text, previous.end()))
}

fn whole_token(text: &str, at: usize) -> Option<Token<'_>> {
    let token = token::next(text, at);
    if token.kind == TokenKind::End {
        return None;
    }
    if token.kind == TokenKind::Heredoc || token.text == "\"" {
        return Some(Token { text: &text[token.start..string_end(text, token)], ..token });
    }
    Some(token)
}
