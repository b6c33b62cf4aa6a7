//! The tokens of one top-level block, with each string and heredoc as one, whether or not it is
//! closed.

use std::ops::Range;

use kubetf_hcl::syntax::token::{self, TokenKind, line_end, line_start, next_line};

pub(super) struct Lexeme<'a> {
    pub form: Form<'a>,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form<'a> {
    /// A name or a number.
    Word,
    Symbol(&'a str),
    /// A line break, with the comment before it.
    Newline,
    /// One that is not closed ends with its line.
    Quoted {
        is_closed: bool,
    },
    Heredoc {
        marker: &'a str,
        is_closed: bool,
    },
}

/// From the start of the block around `offset` to the start of the next.
pub(super) fn of_block(text: &str, offset: usize) -> impl Iterator<Item = Lexeme<'_>> {
    let mut start = line_start(text, offset);
    while text[..start].contains('\n') && !starts_block(&text[start..]) {
        start = line_start(text, start - 1);
    }
    let mut at = start;
    std::iter::from_fn(move || {
        if at > offset && text[..at].ends_with('\n') && starts_block(&text[at..]) {
            return None;
        }
        let token = token::next(text, at);
        let (form, end) = match token.kind {
            TokenKind::End => return None,
            TokenKind::Name | TokenKind::Number => (Form::Word, token.end()),
            TokenKind::Newline => (Form::Newline, token.end()),
            TokenKind::Heredoc => {
                heredoc(text, token.text.trim_start_matches(['<', '-']).trim_end(), token.end())
            }
            _ if token.text == "\"" => quoted(text, token.end()),
            _ => (Form::Symbol(token.text), token.end()),
        };
        at = end;
        Some(Lexeme { form, range: token.start..end })
    })
}

impl<'a> Lexeme<'a> {
    /// Keeps the closers of the brackets that are open, the innermost last.
    pub fn track(&self, closers: &mut Vec<&'a str>) {
        match self.form {
            Form::Symbol("{") => closers.push("}"),
            Form::Symbol("[") => closers.push("]"),
            Form::Symbol("(") => closers.push(")"),
            Form::Symbol("}" | "]" | ")") => _ = closers.pop(),
            _ => {}
        }
    }
}

fn starts_block(line: &str) -> bool {
    let starts = [
        "resource \"",
        "data \"",
        "module \"",
        "variable \"",
        "output \"",
        "provider \"",
        "locals {",
    ];
    starts.iter().any(|start| line.starts_with(start))
}

fn quoted(text: &str, from: usize) -> (Form<'_>, usize) {
    let (mut at, mut depth) = (from, 0_usize);
    let end = line_end(text, from);
    while at < end {
        at += match &text.as_bytes()[at..] {
            [b'"', ..] if depth == 0 => return (Form::Quoted { is_closed: true }, at + 1),
            [b'\\', ..] => 2,
            [b'$' | b'%', b'{', ..] if depth == 0 => {
                depth = 1;
                2
            }
            [bracket @ (b'{' | b'}'), ..] if depth > 0 => {
                depth = if *bracket == b'{' { depth + 1 } else { depth - 1 };
                1
            }
            _ => 1,
        };
    }
    (Form::Quoted { is_closed: false }, end)
}

fn heredoc<'a>(text: &str, marker: &'a str, mut at: usize) -> (Form<'a>, usize) {
    let mut first_block = None;
    while at < text.len() {
        if text[at..line_end(text, at)].trim() == marker {
            return (Form::Heredoc { marker, is_closed: true }, line_end(text, at));
        }
        if starts_block(&text[at..]) {
            first_block.get_or_insert(at);
        }
        at = next_line(text, at);
    }
    (Form::Heredoc { marker, is_closed: false }, first_block.unwrap_or(at))
}
