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
use super::outline::{NAME, Outline};
use super::token::{self, Kind, Token};

pub(super) struct Screened {
    pub outline: Outline,
    pub end: usize,
    pub fault: Option<Fault>,
}

#[derive(Debug)]
pub(super) struct Fault {
    pub range: Range<usize>,
    pub message: String,
    pub past_limit: bool,
}

type Step<T = ()> = Result<T, Fault>;

/// Screens the top-level block or attribute that `text` starts with, on a line indented by
/// `indent`.
pub(super) fn item(text: &str, indent: usize) -> Screened {
    let mut strict = Screen::new(text);
    let Err(mut fault) = strict.body_item() else {
        return Screened { outline: strict.outline, end: strict.at, fault: None };
    };
    let mut forgiving = Screen { forgiving: true, first_indent: indent, ..Screen::new(text) };
    let end = forgiving.broken_top_level_item();
    if strict.at >= end || fault.range.end > end {
        // The first reading ran on into other items, whose faults are their own.
        fault = Screen::new(&text[..end]).body_item().err().unwrap_or(fault);
        fault.range = fault.range.start.min(end)..fault.range.end.min(end);
    }
    Screened { outline: forgiving.outline, end, fault: Some(fault) }
}

/// The outline of an attribute that has all of `text` as its value.
pub(super) fn expression(text: &str) -> Step<Outline> {
    Screen::attribute_of(text, |screen| {
        screen.skips_newlines = true;
        screen.expression()?;
        match screen.peek() {
            Token { kind: Kind::End, .. } => Ok(()),
            _ => Err(screen.expected("the end of the expression")),
        }
    })
}

/// The outline of an attribute that has all of `text` as its template.
pub(super) fn template(text: &str) -> Step<Outline> {
    Screen::attribute_of(text, Screen::bare_template)
}

/// Where the string or heredoc that starts with `opener` ends; if it has a fault, where its first
/// line does.
pub(crate) fn string_end(text: &str, opener: Token<'_>) -> usize {
    let mut screen = Screen::new(text);
    screen.string(opener).map_or_else(|_| token::line_end(text, opener.start), |()| screen.at)
}

struct Screen<'a> {
    text: &'a str,
    /// The end of the last token taken.
    at: usize,
    outline: Outline,
    /// Line breaks end an item in blocks and objects, and mean nothing in other brackets.
    skips_newlines: bool,
    nesting: usize,
    /// The most operations above any operand read so far in the current expression.
    operations: usize,
    forgiving: bool,
    /// `text` starts after the indentation of its first line.
    first_indent: usize,
}

impl Fault {
    pub fn new(range: Range<usize>, message: impl Into<String>) -> Fault {
        Fault { range, message: message.into(), past_limit: false }
    }

    pub fn limit(range: Range<usize>, what: &str, limit: usize) -> Fault {
        Fault {
            range,
            message: format!("not checked: {what} (the limit is {limit})"),
            past_limit: true,
        }
    }

    pub fn too_deep(range: Range<usize>) -> Fault {
        Fault::limit(range, "this is nested too deeply", MAX_NESTING)
    }
}

impl<'a> Screen<'a> {
    fn new(text: &'a str) -> Screen<'a> {
        Screen {
            text,
            at: 0,
            outline: Outline::default(),
            skips_newlines: false,
            nesting: 0,
            operations: 0,
            forgiving: false,
            first_indent: 0,
        }
    }

    fn attribute_of(text: &'a str, value: impl FnOnce(&mut Self) -> Step) -> Step<Outline> {
        let mut screen = Screen::new(text);
        screen.imply(NAME);
        screen.imply("=");
        value(&mut screen)?;
        Ok(screen.outline)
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
        self.outline.push(spelling, token.range());
        self.at = token.end();
    }

    /// The space keeps a token from joining the next.
    fn take(&mut self, token: Token<'_>) {
        self.take_as(token, token.text);
        self.outline.push(" ", token.range());
    }

    /// Writes a token that the source does not have.
    fn imply(&mut self, spelling: &str) {
        self.outline.push(spelling, self.at..self.at);
    }

    fn accept(&mut self, text: &str) -> bool {
        let token = self.peek();
        if token.text == text {
            self.take(token);
        }
        token.text == text
    }

    fn require(&mut self, text: &str, purpose: &str) -> Step {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}` {purpose}"))) }
    }

    fn name(&mut self, what: &str) -> Step {
        let token = self.peek();
        if token.kind != Kind::Name {
            return Err(self.expected(what));
        }
        self.take_as(token, NAME);
        Ok(())
    }

    /// Reads what stands inside a bracket or the like, one level down.
    fn nested<T>(
        &mut self,
        skips_newlines: bool,
        read: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<T> {
        if self.nesting >= MAX_NESTING {
            return Err(Fault::too_deep(self.last_character()));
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
    fn expected(&self, what: &str) -> Fault {
        let token = self.peek();
        let found = match (token.kind, token.text) {
            (Kind::End, _) => {
                return Fault::new(
                    self.last_character(),
                    format!("expected {what}, but nothing follows"),
                );
            }
            (Kind::Newline, _) => {
                return Fault::new(
                    self.last_character(),
                    format!("expected {what} before the end of the line"),
                );
            }
            (Kind::Name, _) => "a name".into(),
            (Kind::Number, _) => "a number".into(),
            (Kind::Heredoc, _) | (_, "\"") => "a string".into(),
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
            (Kind::Stray, text) if !text.is_ascii() || text.contains(char::is_control) => {
                format!("the character U+{:04X}", text.chars().next().map_or(0, u32::from))
            }
            (_, text) => format!("`{text}`"),
        };
        Fault::new(
            token.start..token.start + token.text.trim_end().len(),
            format!("expected {what}, found {found}"),
        )
    }

    fn last_character(&self) -> Range<usize> {
        let end = self.text[..self.at].trim_end().len();
        self.text.floor_char_boundary(end.saturating_sub(1))..end
    }
}

fn unclosed(opener: Token<'_>, closer: &str) -> Fault {
    let text = opener.text.trim_end();
    Fault::new(
        opener.start..opener.start + text.len(),
        format!("this `{text}` is never closed with `{closer}`"),
    )
}
