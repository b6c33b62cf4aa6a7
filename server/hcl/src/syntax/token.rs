//! Splits HCL outside strings into tokens and lines. It knows no grammar.

use crate::files::bom_length;
use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    Number,
    /// An operator, a bracket, or the quote that opens a string.
    Symbol,
    /// `<<EOT` with its line break.
    Heredoc,
    /// A line break, with the comment before it.
    Newline,
    End,
    /// A character that HCL has no use for.
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }
}

/// Returns the first token at or after `from`, skipping spaces and `/* */` comments.
pub fn next(text: &str, from: usize) -> Token<'_> {
    let start = skip_spaces(text, from);
    let rest = &text[start..];
    let (kind, length) = match rest.as_bytes() {
        [] => (TokenKind::End, 0),
        [b'\n', ..] => (TokenKind::Newline, 1),
        [b'\r', b'\n', ..] => (TokenKind::Newline, 2),
        [b'#', ..] | [b'/', b'/', ..] => (TokenKind::Newline, next_line(rest, 0)),
        [b'0'..=b'9', ..] => (TokenKind::Number, number_length(rest.as_bytes())),
        [b'<', b'<', ..] if heredoc_marker(rest).is_some() => {
            (TokenKind::Heredoc, next_line(rest, 0))
        }
        [b'.', b'.', b'.', ..] => (TokenKind::Symbol, 3),
        [b'=' | b'!' | b'<' | b'>', b'=', ..]
        | [b'=', b'>', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..]
        | [b':', b':', ..]
        | [b'~', b'}', ..] => (TokenKind::Symbol, 2),
        [b'{' | b'}' | b'[' | b']' | b'(' | b')' | b'"' | b',' | b'.' | b'?' | b':' | b'=', ..]
        | [b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'%', ..] => (TokenKind::Symbol, 1),
        _ => match name_length(rest) {
            0 => (TokenKind::Stray, rest.ceil_char_boundary(1)),
            length => (TokenKind::Name, length),
        },
    };
    Token { kind, text: &rest[..length], start }
}

/// Whether `text` can be written bare, as the name of an attribute or a key.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

fn skip_spaces(text: &str, mut at: usize) -> usize {
    loop {
        match &text.as_bytes()[at..] {
            [b' ' | b'\t', ..] => at += 1,
            [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                Some(length) => at += length + 4,
                None => return at,
            },
            _ => return at,
        }
    }
}

pub(super) fn name_length(text: &str) -> usize {
    if !text.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return 0;
    }
    text.find(|c| !continues_name(c)).unwrap_or(text.len())
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '·') || is_combining_mark(c)
}

/// Takes `1.2.3` as one token, as Terraform does before it refuses it.
fn number_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    let mut length = 0;
    loop {
        at += match &bytes[at..] {
            [b'0'..=b'9' | b'.', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
        if bytes[at - 1] != b'.' {
            length = at;
        }
    }
}

/// Returns the `EOT` of text that starts with `<<EOT` or `<<-EOT` and a line break.
pub(crate) fn heredoc_marker(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("<<-").or_else(|| text.strip_prefix("<<"))?;
    let (marker, rest) = rest.split_at(name_length(rest));
    let ends_line = rest.starts_with('\n') || rest.starts_with("\r\n");
    if ends_line && !marker.is_empty() { Some(marker) } else { None }
}

/// Returns the start of the first line at or after `from` that holds only a heredoc's `marker`.
pub(super) fn find_heredoc_end(text: &str, from: usize, marker: &str) -> Option<usize> {
    let mut start = from;
    for line in text[from..].split_inclusive('\n') {
        if line.trim() == marker {
            return Some(start);
        }
        start += line.len();
    }
    None
}

/// Returns the next token that is not a line break or a comment.
pub(crate) fn next_in_code(text: &str, from: usize) -> Token<'_> {
    let mut token = next(text, from);
    while token.kind == TokenKind::Newline {
        token = next(text, token.end());
    }
    token
}

/// Returns the start of the line around `at`. The first line starts after any byte order mark.
pub fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at])
        .map_or_else(|| bom_length(text).min(at), |index| index + 1)
}

/// Returns the end of the line around `at`, before its LF or CRLF.
pub fn line_end(text: &str, at: usize) -> usize {
    let line = &text[at..next_line(text, at)];
    at + line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line).len()
}

/// Returns the start of the line after the one around `at`, or the end of the text.
pub fn next_line(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |index| at + index + 1)
}

/// Counts the spaces and tabs at the start of the line around `at`.
pub fn indent_at(text: &str, at: usize) -> usize {
    text[line_start(text, at)..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
