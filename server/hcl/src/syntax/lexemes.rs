//! The tokens of half-typed code, for completion.
//!
//! The parser rejects a string with a broken interpolation, which is the usual state of the string
//! under the cursor. So this module groups the same [`token`]s more leniently: each string and each
//! heredoc is one lexeme, whether or not it is valid or closed.

use std::ops::Range;

use super::block_types;
use super::token::{self, Token, TokenKind, line_end, line_start};

#[derive(Clone, Debug)]
pub struct Lexeme<'a> {
    pub kind: LexemeKind<'a>,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LexemeKind<'a> {
    /// A name or a number.
    Word,
    Symbol(&'a str),
    /// A line break, with the comment before it.
    Newline,
    /// A quoted string. If it is not closed, it ends with its line.
    Quoted {
        is_closed: bool,
    },
    /// A heredoc. If it is not closed, it ends where the next top-level block starts.
    Heredoc {
        marker: &'a str,
        is_closed: bool,
    },
}

/// Returns the lexemes from the start of the top-level block around `offset` to the next block.
pub fn of_block(text: &str, offset: usize) -> impl Iterator<Item = Lexeme<'_>> {
    let mut at = line_start(text, offset);
    while text[..at].contains('\n') && !starts_block(&text[at..]) {
        at = line_start(text, at - 1);
    }

    std::iter::from_fn(move || {
        if at > offset && text[..at].ends_with('\n') && starts_block(&text[at..]) {
            return None;
        }
        let lexeme = lexeme_from(text, token::next(text, at))?;
        at = lexeme.range.end;
        Some(lexeme)
    })
}

/// Returns the lexemes of a whole file.
pub(crate) fn of_text(text: &str) -> impl Iterator<Item = Lexeme<'_>> {
    let first = lexeme_from(text, token::next(text, 0));
    std::iter::successors(first, |last| lexeme_from(text, token::next(text, last.range.end)))
}

impl<'a> Lexeme<'a> {
    /// Updates `closers`, which holds the closing bracket of each open one, the innermost last.
    pub fn track_brackets(&self, closers: &mut Vec<&'a str>) {
        match self.kind {
            LexemeKind::Symbol("{") => closers.push("}"),
            LexemeKind::Symbol("[") => closers.push("]"),
            LexemeKind::Symbol("(") => closers.push(")"),
            LexemeKind::Symbol("}" | "]" | ")") => _ = closers.pop(),
            _ => {}
        }
    }
}

fn lexeme_from<'a>(text: &'a str, first: Token<'a>) -> Option<Lexeme<'a>> {
    let (kind, end) = match first.kind {
        TokenKind::End => return None,
        TokenKind::Name | TokenKind::Number => (LexemeKind::Word, first.end()),
        TokenKind::Newline => (LexemeKind::Newline, first.end()),
        TokenKind::Heredoc => heredoc(text, token::heredoc_marker(first.text)?, first.end()),
        _ if first.text == "\"" => quoted(text, first.end()),
        _ => (LexemeKind::Symbol(first.text), first.end()),
    };
    Some(Lexeme { kind, range: first.start..end })
}

/// Whether the text starts with the header of a top-level block, as `terraform fmt` writes it.
fn starts_block(text: &str) -> bool {
    let (word, rest) = text.split_at(token::name_length(text));
    match block_types::label_count(word) {
        Some(0) => rest.starts_with(" {"),
        Some(_) => rest.starts_with(" \""),
        None => block_types::is_terragrunt_item(word) && rest.starts_with(' '),
    }
}

/// Finds the end of the quoted string whose content starts at `at`.
fn quoted(text: &str, mut at: usize) -> (LexemeKind<'_>, usize) {
    let end = line_end(text, at);
    let mut open_braces = 0;
    while at < end {
        match &text.as_bytes()[at..] {
            [b'"', ..] if open_braces == 0 => {
                return (LexemeKind::Quoted { is_closed: true }, at + 1);
            }
            [b'\\', ..] => at += 1,
            [b'$' | b'%', b'{', ..] if open_braces == 0 => {
                open_braces = 1;
                at += 1;
            }
            [b'{', ..] if open_braces > 0 => open_braces += 1,
            [b'}', ..] if open_braces > 0 => open_braces -= 1,
            _ => {}
        }
        at += 1;
    }
    (LexemeKind::Quoted { is_closed: false }, end)
}

/// Finds the end of the heredoc whose content starts at `at`.
fn heredoc<'a>(text: &str, marker: &'a str, mut at: usize) -> (LexemeKind<'a>, usize) {
    if let Some(last_line) = token::find_heredoc_end(text, at, marker) {
        return (LexemeKind::Heredoc { marker, is_closed: true }, line_end(text, last_line));
    }
    while at < text.len() && !starts_block(&text[at..]) {
        at = token::next_line(text, at);
    }
    (LexemeKind::Heredoc { marker, is_closed: false }, at)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Joins the lexemes of the block around `$0` with `|`.
    fn lexemes(marked: &str) -> String {
        let text = marked.replace("$0", "");
        let lexemes = of_block(&text, marked.find("$0").unwrap());
        lexemes.map(|lexeme| &text[lexeme.range]).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn covers_only_the_block_around_the_offset() {
        let text = "locals {\nimport {\n  id = $0\nmodule \"m\" {}\n";
        assert_eq!(lexemes(text), "import|{|\n|id|=|\n");
    }

    #[test]
    fn a_half_typed_string_is_one_lexeme() {
        assert_eq!(lexemes("$0\"${f(\"}\"\n\"${var.}\" a"), "\"${f(\"}\"|\n|\"${var.}\"|a");
        assert_eq!(lexemes("$0<<X\na\n X\n<<Y\nb\nlocals {}"), "<<X\na\n X|\n|<<Y\nb\n");
    }
}
