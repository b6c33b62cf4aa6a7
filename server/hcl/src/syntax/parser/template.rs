//! Screens quoted strings, heredocs and template files.

use super::{ParseError, ParseResult, Parser, unclosed};
use crate::syntax::literal;
use crate::syntax::token::{self, Token, TokenKind};

/// The grammar's scanner has room for some sixty strings inside each other, so each counts as
/// several levels.
const NESTING_PER_SEQUENCE: usize = 4;

/// What ends a template.
#[derive(Clone, Copy)]
enum Terminator<'a> {
    Quote(Token<'a>),
    Marker(Token<'a>, &'a str),
    End,
}

/// An `if`, `else` or `for` that waits for its end.
type Directive<'a> = Token<'a>;

impl<'a> Parser<'a> {
    pub(super) fn string(&mut self, opener: Token<'a>) -> ParseResult {
        self.take_as(opener, "\"");
        match token::heredoc_marker(opener.text) {
            Some(marker) => self.template(Terminator::Marker(opener, marker)),
            None => self.template(Terminator::Quote(opener)),
        }
    }

    pub(super) fn bare_template(&mut self) -> ParseResult {
        self.insert_token("\"");
        self.template(Terminator::End)
    }

    pub(super) fn label(&mut self, quote: Token<'a>) -> ParseResult {
        self.take_as(quote, "\"");
        match self.literal(Terminator::Quote(quote))? {
            Some(sequence) => {
                Err(ParseError::new(sequence.range(), "a block's label cannot hold `${` or `%{`"))
            }
            None => Ok(()),
        }
    }

    fn template(&mut self, until: Terminator<'a>) -> ParseResult {
        let outer = self.nesting;
        let mut open = Vec::new();
        let mut read = || {
            while let Some(opener) = self.literal(until)? {
                self.nesting = outer + open.len() + NESTING_PER_SEQUENCE - 1;
                self.nested(true, |screen| screen.sequence(opener, &mut open))?;
            }
            Ok(())
        };
        let result = read();
        self.nesting = outer;
        result?;
        match open.pop() {
            Some(directive) => Err(unclosed(directive, end_of(directive))),
            None => Ok(()),
        }
    }

    /// Skips text up to the next `${` or `%{`, which it returns, or else takes the template's end.
    fn literal(&mut self, until: Terminator<'a>) -> ParseResult<Option<Token<'a>>> {
        let (text, mut at) = (self.text, self.at);
        let bytes = text.as_bytes();
        loop {
            if let Terminator::Marker(_, marker) = until
                && bytes[at - 1] == b'\n'
                && text[at..token::line_end(text, at)].trim() == marker
            {
                return Ok(self.close_template(at, token::line_end(text, at)));
            }
            at += match (&bytes[at..], until) {
                ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => 3,
                ([b'$' | b'%', b'{', rest @ ..], _) => {
                    let length = if rest.first() == Some(&b'~') { 3 } else { 2 };
                    return Ok(Some(Token {
                        kind: TokenKind::Symbol,
                        text: &text[at..at + length],
                        start: at,
                    }));
                }
                ([b'"', ..], Terminator::Quote(_)) => return Ok(self.close_template(at, at + 1)),
                ([b'\\', ..], Terminator::Quote(_)) => {
                    literal::escape(&text[at..]).ok_or_else(|| bad_escape(text, at))?.1
                }
                ([] | [b'\n' | b'\r', ..], Terminator::Quote(quote)) => {
                    let start = quote.start.max(token::line_start(text, at));
                    return Err(ParseError::new(
                        start..at,
                        "this string is not closed with `\"` before the end of the line",
                    ));
                }
                ([], Terminator::Marker(opener, marker)) => return Err(unclosed(opener, marker)),
                ([], Terminator::End) => return Ok(self.close_template(at, at)),
                _ => 1,
            };
        }
    }

    fn close_template(&mut self, start: usize, end: usize) -> Option<Token<'a>> {
        self.normalized.push("\"", start..end);
        self.at = end;
        None
    }

    /// An interpolation or a directive, from its opener to its `}`.
    fn sequence(&mut self, opener: Token<'a>, open: &mut Vec<Directive<'a>>) -> ParseResult {
        self.take_as(opener, &opener.text[..2]);
        if opener.text.starts_with('$') {
            self.expression()?;
        } else {
            self.directive(open)?;
        }
        let closer = self.peek();
        match (closer.kind, closer.text) {
            (_, "}" | "~}") => self.take_as(closer, "}"),
            (TokenKind::End, _) | (_, "\"") => return Err(unclosed(opener, "}")),
            _ => {
                let (sign, opener) = (&opener.text[..1], &opener.text[..2]);
                return Err(self.expected(&format!(
                    "`}}` to close `{opener}` (a literal one is written `{sign}{opener}`)"
                )));
            }
        }
        Ok(())
    }

    fn directive(&mut self, open: &mut Vec<Directive<'a>>) -> ParseResult {
        let keyword = self.peek();
        match keyword.text {
            "for" => self.for_clause()?,
            "if" => {
                self.take(keyword);
                self.expression()?;
            }
            "else" | "endif" | "endfor" => {
                let fits = |opener: &Directive<'_>| match keyword.text {
                    "else" => opener.text == "if",
                    end => end_of(*opener) == end,
                };
                if open.pop_if(|opener| fits(opener)).is_none() {
                    let wanted = open
                        .last()
                        .map_or("nothing is open".into(), |it| format!("`{}` is due", end_of(*it)));
                    return Err(ParseError::new(
                        keyword.range(),
                        format!("unexpected `{}`: {wanted}", keyword.text),
                    ));
                }
                self.take(keyword);
            }
            _ => {
                return Err(self.expected(
                    "`if`, `else`, `endif`, `for` or `endfor` (a literal `%{` is written `%%{`)",
                ));
            }
        }
        if !keyword.text.starts_with("end") {
            open.push(keyword);
        }
        Ok(())
    }
}

fn end_of(directive: Directive<'_>) -> &'static str {
    if directive.text == "for" { "endfor" } else { "endif" }
}

fn bad_escape(text: &str, at: usize) -> ParseError {
    let end = text.ceil_char_boundary(at + 2).min(token::line_end(text, at));
    ParseError::new(
        at..end,
        r#"the escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN; write a backslash as \\"#,
    )
}
