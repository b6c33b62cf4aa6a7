//! A recursive-descent parser that checks text against HCL's rules and kubetf's limits. It builds
//! no tree, but writes the [`NormalizedSource`] from which tree-sitter builds one.
//!
//! A first pass stops at the first error, which is the one that Terraform reports. Only after an
//! error comes a second, recovering pass. That one takes indentation as the author's intent, and
//! leaves out the lines that do not parse.

mod expression;
mod items;
mod template;

use std::ops::Range;

use super::MAX_NESTING;
use super::normalized::{NAME, NormalizedSource};
use super::parse_error::ParseError;
use super::token::{self, Token, TokenKind};

pub(super) struct ParsedItem {
    pub normalized: NormalizedSource,
    pub end: usize,
    pub error: Option<ParseError>,
}

type ParseResult<T = ()> = Result<T, ParseError>;

/// Parses the top-level block or attribute that `text` starts with, on a line indented by `indent`.
pub(super) fn item(text: &str, indent: usize) -> ParsedItem {
    let mut strict = Parser::new(text);
    let Err(mut error) = strict.body_item() else {
        return ParsedItem { normalized: strict.normalized, end: strict.at, error: None };
    };

    let mut recovering = Parser { is_recovering: true, first_indent: indent, ..Parser::new(text) };
    let end = recovering.recover_top_level_item();
    if strict.at >= end || error.range.end > end {
        // The first pass ran on into other items, which report their own errors.
        error = Parser::new(&text[..end]).body_item().err().unwrap_or(error);
        error.range = error.range.start.min(end)..error.range.end.min(end);
    }
    ParsedItem { normalized: recovering.normalized, end, error: Some(error) }
}

/// Parses all of `text` as an expression, and normalizes it as the value of an attribute.
pub(super) fn expression(text: &str) -> ParseResult<NormalizedSource> {
    Parser::attribute_of(text, |parser| {
        parser.skips_newlines = true;
        parser.expression()?;
        match parser.peek() {
            Token { kind: TokenKind::End, .. } => Ok(()),
            _ => Err(parser.expected("the end of the expression")),
        }
    })
}

/// Parses all of `text` as a template, and normalizes it as the value of an attribute.
pub(super) fn template(text: &str) -> ParseResult<NormalizedSource> {
    Parser::attribute_of(text, Parser::bare_template)
}

/// Returns the end of the string or heredoc that starts with `opener`. If it has an error, returns
/// the end of its first line.
pub(crate) fn string_end(text: &str, opener: Token<'_>) -> usize {
    let mut parser = Parser::new(text);
    match parser.string(opener) {
        Ok(()) => parser.at,
        Err(_) => token::line_end(text, opener.start),
    }
}

struct Parser<'a> {
    text: &'a str,
    /// The end of the last token taken.
    at: usize,
    normalized: NormalizedSource,
    /// Line breaks end an item in blocks and objects, and mean nothing in other brackets.
    skips_newlines: bool,
    nesting: usize,
    /// The largest number of operations that apply to any operand read so far in this expression.
    operations: usize,
    is_recovering: bool,
    /// The indentation of the first line, which `text` does not include.
    first_indent: usize,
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
        let mut parser = Parser::new(text);
        parser.insert_token(NAME);
        parser.insert_token("=");
        value(&mut parser)?;
        Ok(parser.normalized)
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

    /// Copies a token, with a space that keeps it from joining the next one.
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

    /// Parses the inside of a bracket or a similar construct, one level deeper.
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

    /// Reports that the next token is not `what`.
    fn expected(&self, what: &str) -> ParseError {
        let token = self.peek();
        let (range, message) = match token.kind {
            TokenKind::End => {
                (self.last_character(), format!("expected {what}, but nothing follows"))
            }
            TokenKind::Newline => {
                (self.last_character(), format!("expected {what} before the end of the line"))
            }
            _ => {
                let end = token.start + token.text.trim_end().len();
                (token.start..end, format!("expected {what}, found {}", self.describe(token)))
            }
        };
        ParseError::new(range, message)
    }

    /// Describes a token without quoting a name, number or string, which might be part of a secret.
    fn describe(&self, token: Token<'_>) -> String {
        match (token.kind, token.text) {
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
        }
    }

    fn last_character(&self) -> Range<usize> {
        let end = self.text[..self.at].trim_end().len();
        self.text.floor_char_boundary(end.saturating_sub(1))..end
    }
}
