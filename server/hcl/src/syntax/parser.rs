//! Holds source text to HCL's rules and to our limits, and writes its outline.
//!
//! A first reading stops at the first fault, which is the one that Terraform names. Only then comes
//! a second, forgiving one, which takes indentation as the author's intent and leaves out the lines
//! that do not parse.

mod expression;
mod items;
mod template;

use std::ops::Range;

use super::MAX_NESTING;
use super::normalized::{NAME, NormalizedSource};
use super::token::{self, Token, TokenKind};

pub(super) struct ParsedItem {
    pub normalized: NormalizedSource,
    pub end: usize,
    pub error: Option<ParseError>,
}

#[derive(Debug)]
pub(super) struct ParseError {
    pub range: Range<usize>,
    pub message: String,
    pub exceeds_limit: bool,
}

type ParseResult<T = ()> = Result<T, ParseError>;

/// Screens the top-level block or attribute that `text` starts with, on a line indented by
/// `indent`.
pub(super) fn item(text: &str, indent: usize) -> ParsedItem {
    let mut strict = Parser::new(text);
    let Err(mut fault) = strict.body_item() else {
        return ParsedItem { normalized: strict.normalized, end: strict.at, error: None };
    };
    let mut forgiving = Parser { is_recovering: true, first_indent: indent, ..Parser::new(text) };
    let end = forgiving.recover_top_level_item();
    if strict.at >= end || fault.range.end > end {
        // The first reading ran on into other items, whose faults are their own.
        fault = Parser::new(&text[..end]).body_item().err().unwrap_or(fault);
        fault.range = fault.range.start.min(end)..fault.range.end.min(end);
    }
    ParsedItem { normalized: forgiving.normalized, end, error: Some(fault) }
}

/// The outline of an attribute that has all of `text` as its value.
pub(super) fn expression(text: &str) -> ParseResult<NormalizedSource> {
    Parser::attribute_of(text, |screen| {
        screen.skips_newlines = true;
        screen.expression()?;
        match screen.peek() {
            Token { kind: TokenKind::End, .. } => Ok(()),
            _ => Err(screen.expected("the end of the expression")),
        }
    })
}

/// The outline of an attribute that has all of `text` as its template.
pub(super) fn template(text: &str) -> ParseResult<NormalizedSource> {
    Parser::attribute_of(text, Parser::bare_template)
}

/// Where the string or heredoc that starts with `opener` ends; if it has a fault, where its first
/// line does.
pub(crate) fn string_end(text: &str, opener: Token<'_>) -> usize {
    let mut screen = Parser::new(text);
    screen.string(opener).map_or_else(|_| token::line_end(text, opener.start), |()| screen.at)
}

struct Parser<'a> {
    text: &'a str,
    /// The end of the last token taken.
    at: usize,
    normalized: NormalizedSource,
    /// Line breaks end an item in blocks and objects, and mean nothing in other brackets.
    skips_newlines: bool,
    nesting: usize,
    /// The most operations above any operand read so far in the current expression.
    operations: usize,
    is_recovering: bool,
    /// `text` starts after the indentation of its first line.
    first_indent: usize,
}

impl ParseError {
    pub fn new(range: Range<usize>, message: impl Into<String>) -> ParseError {
        ParseError { range, message: message.into(), exceeds_limit: false }
    }

    pub fn limit(range: Range<usize>, what: &str, limit: usize) -> ParseError {
        ParseError {
            range,
            message: format!("not checked: {what} (the limit is {limit})"),
            exceeds_limit: true,
        }
    }

    pub fn too_deep(range: Range<usize>) -> ParseError {
        ParseError::limit(range, "this is nested too deeply", MAX_NESTING)
    }
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Parser<'a> {
        Parser {
            text,
            at: 0,
            normalized: NormalizedSource::default(),
            skips_newlines: false,
            nesting: 0,
            operations: 0,
            is_recovering: false,
            first_indent: 0,
        }
    }

    fn attribute_of(
        text: &'a str,
        value: impl FnOnce(&mut Self) -> ParseResult,
    ) -> ParseResult<NormalizedSource> {
        let mut screen = Parser::new(text);
        screen.insert_token(NAME);
        screen.insert_token("=");
        value(&mut screen)?;
        Ok(screen.normalized)
    }

    fn peek(&self) -> Token<'a> {
        if self.skips_newlines {
            self.peek_past_newlines()
        } else {
            token::next(self.text, self.at)
        }
    }

    fn peek_past_newlines(&self) -> Token<'a> {
        token::next_in_code(self.text, self.at)
    }

    fn take_as(&mut self, token: Token<'_>, spelling: &str) {
        self.normalized.push(spelling, token.range());
        self.at = token.end();
    }

    /// The space keeps a token from joining the next.
    fn take(&mut self, token: Token<'_>) {
        self.take_as(token, token.text);
        self.normalized.push(" ", token.range());
    }

    /// Writes a token that the source does not have.
    fn insert_token(&mut self, spelling: &str) {
        self.normalized.push(spelling, self.at..self.at);
    }

    fn accept(&mut self, text: &str) -> bool {
        let token = self.peek();
        if token.text == text {
            self.take(token);
        }
        token.text == text
    }

    fn require(&mut self, text: &str, purpose: &str) -> ParseResult {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}` {purpose}"))) }
    }

    fn name(&mut self, what: &str) -> ParseResult {
        let token = self.peek();
        if token.kind != TokenKind::Name {
            return Err(self.expected(what));
        }
        self.take_as(token, NAME);
        Ok(())
    }

    /// Reads what stands inside a bracket or the like, one level down.
    fn nested<T>(
        &mut self,
        skips_newlines: bool,
        read: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.nesting >= MAX_NESTING {
            return Err(ParseError::too_deep(self.last_character()));
        }
        let outer = std::mem::replace(&mut self.skips_newlines, skips_newlines);
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        self.skips_newlines = outer;
        result
    }

    /// A fault at the next token. It quotes no name, number or string, which might be part of a
    /// secret.
    fn expected(&self, what: &str) -> ParseError {
        let token = self.peek();
        let found = match (token.kind, token.text) {
            (TokenKind::End, _) => {
                return ParseError::new(
                    self.last_character(),
                    format!("expected {what}, but nothing follows"),
                );
            }
            (TokenKind::Newline, _) => {
                return ParseError::new(
                    self.last_character(),
                    format!("expected {what} before the end of the line"),
                );
            }
            (TokenKind::Name, _) => "a name".into(),
            (TokenKind::Number, _) => "a number".into(),
            (TokenKind::Heredoc, _) | (_, "\"") => "a string".into(),
            (_, "'" | "`" | "“" | "”" | "‘" | "’") => {
                "the wrong kind of quote: strings stand in straight double quotes".into()
            }
            (_, "<") if self.text[token.start..].starts_with("<<") => {
                "`<<` without a marker and a line break right after it".into()
            }
            (_, "/") if self.text[token.start..].starts_with("/*") => {
                "a comment that is never closed with `*/`".into()
            }
            (_, "$") => "`$`: outside a string, write the expression without `${ }`".into(),
            (TokenKind::Stray, text) if !text.is_ascii() || text.contains(char::is_control) => {
                format!("the character U+{:04X}", text.chars().next().map_or(0, u32::from))
            }
            (_, text) => format!("`{text}`"),
        };
        ParseError::new(
            token.start..token.start + token.text.trim_end().len(),
            format!("expected {what}, found {found}"),
        )
    }

    fn last_character(&self) -> Range<usize> {
        let end = self.text[..self.at].trim_end().len();
        self.text.floor_char_boundary(end.saturating_sub(1))..end
    }
}

fn unclosed(opener: Token<'_>, closer: &str) -> ParseError {
    let text = opener.text.trim_end();
    ParseError::new(
        opener.start..opener.start + text.len(),
        format!("this `{text}` is never closed with `{closer}`"),
    )
}
