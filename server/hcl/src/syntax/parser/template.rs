//! Parses quoted strings, heredocs and template files. A "sequence" is `${...}` or `%{...}`.

use super::{ParseError, ParseResult, Parser};
use crate::syntax::literal;
use crate::syntax::token::{self, Token, TokenKind};

/// The grammar's scanner has room for only about sixty nested strings, so each counts as several
/// levels.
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

    fn template(&mut self, terminator: Terminator<'a>) -> ParseResult {
        let outer_nesting = self.nesting;
        let result = self.template_parts(terminator);
        self.nesting = outer_nesting;
        result
    }

    fn template_parts(&mut self, terminator: Terminator<'a>) -> ParseResult {
        let outer_nesting = self.nesting;
        let mut open = Vec::new();
        while let Some(opener) = self.literal(terminator)? {
            self.nesting = outer_nesting + open.len() + NESTING_PER_SEQUENCE - 1;
            self.nested(true, |parser| parser.sequence(opener, &mut open))?;
        }
        match open.pop() {
            Some(directive) => Err(ParseError::unclosed(directive, end_of(directive))),
            None => Ok(()),
        }
    }

    /// Skips text up to the next `${` or `%{`, and returns that. If the template ends first, it
    /// consumes the end and returns `None`.
    fn literal(&mut self, terminator: Terminator<'a>) -> ParseResult<Option<Token<'a>>> {
        let text = self.text;
        let mut at = self.at;
        let bytes = text.as_bytes();
        loop {
            if let Terminator::Marker(_, marker) = terminator
                && bytes[at - 1] == b'\n'
                && text[at..token::line_end(text, at)].trim() == marker
            {
                return Ok(self.close_template(at, token::line_end(text, at)));
            }
            at += match (&bytes[at..], terminator) {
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
                    let (_, length) =
                        literal::escape(&text[at..]).ok_or_else(|| bad_escape(text, at))?;
                    length
                }
                ([] | [b'\n' | b'\r', ..], Terminator::Quote(quote)) => {
                    let start = quote.start.max(token::line_start(text, at));
                    return Err(ParseError::new(
                        start..at,
                        "this string is not closed with `\"` before the end of the line",
                    ));
                }
                ([], Terminator::Marker(opener, marker)) => {
                    return Err(ParseError::unclosed(opener, marker));
                }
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

    /// Parses an interpolation or a directive, from its opener to its `}`.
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
            (TokenKind::End, _) | (_, "\"") => return Err(ParseError::unclosed(opener, "}")),
            _ => {
                let sign = &opener.text[..1];
                let opener = &opener.text[..2];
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
                close_directive(keyword, open.pop())?;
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

/// Checks that `else`, `endif` or `endfor` fits the innermost open directive.
fn close_directive(keyword: Token<'_>, innermost: Option<Directive<'_>>) -> ParseResult {
    let hint = match innermost {
        Some(open) if keyword.text == end_of(open) => return Ok(()),
        Some(open) if keyword.text == "else" && open.text == "if" => return Ok(()),
        Some(open) => format!("`{}` is due", end_of(open)),
        None => "nothing is open".into(),
    };
    Err(ParseError::new(keyword.range(), format!("unexpected `{}`: {hint}", keyword.text)))
}

fn bad_escape(text: &str, at: usize) -> ParseError {
    let end = text.ceil_char_boundary(at + 2).min(token::line_end(text, at));
    ParseError::new(
        at..end,
        r#"the escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN; write a backslash as \\"#,
    )
}
