//! Finds the actions of a Go template, and cuts each into tokens.

use std::ops::Range;

use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A keyword or a function's name.
    Word(SmolStr),
    /// `.a.b`, or with no names the dot itself.
    Fields(Vec<SmolStr>),
    /// `$name.a.b`. The name of `$` is empty.
    Variable(SmolStr, Vec<SmolStr>),
    Text(SmolStr),
    /// A number or a character.
    Constant(SmolStr),
    Open,
    /// `)`, with the fields that follow it.
    Close(Vec<SmolStr>),
    Pipe,
    Comma,
    Declare,
    Assign,
}

/// One `{{ }}`. A comment has no tokens.
pub(super) struct Action {
    pub range: Range<usize>,
    pub trims_before: bool,
    pub tokens: Vec<Token>,
}

/// Returns `None` if an action, a comment or a string is not closed.
pub(super) fn actions(text: &str) -> Option<Vec<Action>> {
    let mut actions = Vec::new();
    let mut lexer = Lexer { rest: text };
    while let Some(offset) = lexer.rest.find("{{") {
        let start = text.len() - lexer.rest.len() + offset;
        lexer.rest = &lexer.rest[offset + 2..];
        let trims_before = lexer.rest.starts_with('-') && starts_with_space(&lexer.rest[1..]);
        if trims_before {
            lexer.rest = &lexer.rest[1..];
        }
        let tokens = lexer.tokens()?;
        actions.push(Action { range: start..text.len() - lexer.rest.len(), trims_before, tokens });
    }
    Some(actions)
}

fn starts_with_space(text: &str) -> bool {
    text.starts_with(char::is_whitespace)
}

struct Lexer<'a> {
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    /// Reads up to the end of the action.
    fn tokens(&mut self) -> Option<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            if self.skip("}}") || self.skip("-}}") {
                return Some(tokens);
            }
            if self.skip("/*") {
                self.rest = self.rest.split_once("*/")?.1;
            } else {
                tokens.push(self.token()?);
            }
        }
    }

    fn token(&mut self) -> Option<Token> {
        if self.skip(":=") {
            return Some(Token::Declare);
        }
        let first = self.rest.chars().next()?;
        let is_number = |text: &str| text.starts_with(|next: char| next.is_ascii_digit());
        if is_number(self.rest) || matches!(first, '-' | '+' | '.') && is_number(&self.rest[1..]) {
            let number = self.take(|next| next.is_ascii_alphanumeric() || "+-._".contains(next));
            return Some(Token::Constant(number.into()));
        }
        if is_name_character(first) {
            return Some(Token::Word(self.take(is_name_character).into()));
        }
        if first == '.' {
            let fields = self.fields();
            if fields.is_empty() {
                self.skip(".");
            }
            return Some(Token::Fields(fields));
        }

        self.rest = &self.rest[first.len_utf8()..];
        Some(match first {
            '$' => Token::Variable(self.take(is_name_character).into(), self.fields()),
            '"' => Token::Text(self.quoted('"')?.into()),
            '\'' => Token::Constant(self.quoted('\'')?.into()),
            '`' => {
                let (text, rest) = self.rest.split_once('`')?;
                self.rest = rest;
                Token::Text(text.into())
            }
            '(' => Token::Open,
            ')' => Token::Close(self.fields()),
            '|' => Token::Pipe,
            ',' => Token::Comma,
            '=' => Token::Assign,
            _ => return None,
        })
    }

    fn fields(&mut self) -> Vec<SmolStr> {
        let mut fields = Vec::new();
        while let Some(rest) = self.rest.strip_prefix('.')
            && rest.starts_with(is_name_character)
        {
            self.rest = rest;
            fields.push(self.take(is_name_character).into());
        }
        fields
    }

    /// Only the strings that name a key or a template matter, so an escape need not be decoded.
    fn quoted(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        let mut characters = self.rest.chars();
        loop {
            match characters.next()? {
                '\\' => text.push(characters.next()?),
                character if character == quote => break,
                character => text.push(character),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }

    fn take(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|next| !accepts(next)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
