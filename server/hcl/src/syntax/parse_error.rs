//! A syntax error whose place is still an offset in the parsed text, and not yet a span.

use std::ops::Range;

use super::MAX_NESTING;
use super::token::Token;

#[derive(Debug)]
pub(super) struct ParseError {
    pub range: Range<usize>,
    pub message: String,
    pub exceeds_limit: bool,
}

impl ParseError {
    pub fn new(range: Range<usize>, message: impl Into<String>) -> ParseError {
        ParseError { range, message: message.into(), exceeds_limit: false }
    }

    pub fn limit(range: Range<usize>, what: &str, limit: usize) -> ParseError {
        let message = format!("not checked: {what} (the limit is {limit})");
        ParseError { range, message, exceeds_limit: true }
    }

    pub fn too_deep(range: Range<usize>) -> ParseError {
        ParseError::limit(range, "this is nested too deeply", MAX_NESTING)
    }

    pub fn unclosed(opener: Token<'_>, closer: &str) -> ParseError {
        let text = opener.text.trim_end();
        let message = format!("this `{text}` is never closed with `{closer}`");
        ParseError::new(opener.start..opener.start + text.len(), message)
    }
}
