//! Parses the items of blocks, objects, tuples and calls. After an error, the recovering pass
//! resumes at the next item.

use super::{ParseError, ParseResult, Parser};
use crate::syntax::block_types;
use crate::syntax::normalized::{INVALID, NAME};
use crate::syntax::token::{self, Token, TokenKind};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ItemList {
    Body,
    Object,
    Tuple,
    Arguments,
}

impl ItemList {
    pub(super) fn closer(self) -> &'static str {
        match self {
            ItemList::Body | ItemList::Object => "}",
            ItemList::Tuple => "]",
            ItemList::Arguments => ")",
        }
    }

    fn has_keys(self) -> bool {
        matches!(self, ItemList::Body | ItemList::Object)
    }
}

impl<'a> Parser<'a> {
    /// Parses everything from `opener` to its closer.
    pub(super) fn items(&mut self, opener: Token<'a>, list: ItemList) -> ParseResult {
        self.take(opener);
        self.nested(!list.has_keys(), |parser| {
            if parser.is_recovering {
                parser.items_by_indentation(opener, list);
                return Ok(());
            }
            loop {
                let next = parser.peek_past_newlines();
                if next.kind == TokenKind::End {
                    return Err(ParseError::unclosed(opener, list.closer()));
                } else if next.text == list.closer() {
                    parser.take(next);
                    return Ok(());
                }
                parser.at = next.start;
                parser.item(list)?;
            }
        })
    }

    fn item(&mut self, list: ItemList) -> ParseResult {
        match list {
            ItemList::Body => return self.body_item(),
            ItemList::Object => {
                self.expression()?;
                if !self.accept(":") {
                    self.require("=", "and a value after the key")?;
                }
            }
            ItemList::Tuple | ItemList::Arguments => {}
        }
        self.expression()?;
        if list == ItemList::Arguments && self.accept("...") {
            return if self.peek().text == ")" {
                Ok(())
            } else {
                Err(self.expected("`)` after `...`"))
            };
        }
        self.separator(list)
    }

    fn separator(&mut self, list: ItemList) -> ParseResult {
        let next = self.peek();
        if next.text == "," {
            self.take(next);
        } else if next.text == list.closer()
            || matches!(next.kind, TokenKind::Newline | TokenKind::End)
            || (self.is_recovering && self.starts_line(next))
        {
            self.insert_token(",");
        } else if list == ItemList::Object {
            return Err(self.expected("a new line, `,` or `}` after the value"));
        } else {
            return Err(self.expected(&format!("`,` or `{}`", list.closer())));
        }
        Ok(())
    }

    pub(super) fn body_item(&mut self) -> ParseResult {
        let first = self.peek();
        match first.text {
            "\"" => {
                return Err(ParseError::new(
                    first.range(),
                    "the name of an argument or a block must not be quoted",
                ));
            }
            "}" => return Err(ParseError::new(first.range(), "this `}` closes nothing")),
            _ => self.name("an argument or a block")?,
        }
        if self.accept("=") {
            self.expression()?;
            return self.end_of_line("a new line after the argument");
        }
        self.block(first)?;
        self.end_of_line("a new line after the block")
    }

    fn block(&mut self, kind: Token<'a>) -> ParseResult {
        let opener = loop {
            let next = self.peek();
            match (next.kind, next.text) {
                (_, "{") => break next,
                (_, "\"") => self.label(next)?,
                (TokenKind::Name, _) => self.take_as(next, NAME),
                _ if self.at == kind.end() => {
                    return Err(self.expected("`=` and a value, or `{` to open a block,"));
                }
                _ => return Err(self.expected("`{` to open the block")),
            }
        };

        let first = token::next(self.text, opener.end());
        if self.is_recovering
            || first.text == "}"
            || matches!(first.kind, TokenKind::Newline | TokenKind::End)
        {
            return self.items(opener, ItemList::Body);
        }

        self.take(opener);
        self.name("an argument or `}`")?;
        self.require("=", "and a value (a block on one line holds one argument and no blocks)")?;
        self.expression()?;
        self.require("}", "(a block on one line holds one argument)")
    }

    fn end_of_line(&mut self, what: &str) -> ParseResult {
        let next = self.peek();
        if matches!(next.kind, TokenKind::Newline | TokenKind::End) {
            self.at = next.end();
        } else if !(self.is_recovering && next.text == "}") {
            return Err(self.expected(what));
        }
        Ok(())
    }

    /// Keeps what it can of an item that has an error, and returns where the next item starts.
    pub(super) fn recover_top_level_item(&mut self) -> usize {
        let first = self.peek();
        let is_attribute = token::next(self.text, first.end()).text == "=";
        if self.block_or_attribute(first, is_attribute).is_err() {
            self.normalized.truncate(0);
            self.skip_item(first, ItemList::Body);
        }

        let mut line = self.at;
        if !self.text[..line].ends_with('\n') {
            line = token::next_line(self.text, line);
        }
        while line < self.text.len() && !self.starts_top_level_item(line, is_attribute) {
            line = self.line_after(line);
        }
        line
    }

    fn block_or_attribute(&mut self, first: Token<'a>, is_attribute: bool) -> ParseResult {
        if is_attribute {
            return self.body_item();
        }
        self.name("a block")?;
        self.block(first)
    }

    fn starts_top_level_item(&self, line: usize, among_attributes: bool) -> bool {
        let first = token::next(self.text, line);
        let second = token::next(self.text, first.end());
        let fits = match second.text {
            ":" => false,
            _ if block_types::is_terragrunt_item(first.text) => true,
            "=" => among_attributes,
            _ => block_types::label_count(first.text).is_some(),
        };
        first.kind == TokenKind::Name && fits && self.indent(line) <= self.first_indent
    }

    /// Parses items until the closer, or until a line that is indented no further than the
    /// opener's.
    fn items_by_indentation(&mut self, opener: Token<'a>, list: ItemList) {
        let outer = self.indent(opener.start);
        loop {
            let next = self.peek_past_newlines();
            let indent = if self.starts_line(next) { Some(self.indent(next.start)) } else { None };
            if next.text == list.closer() && indent.is_none_or(|indent| indent >= outer) {
                return self.take(next);
            }
            if next.kind == TokenKind::End || indent.is_some_and(|indent| indent <= outer) {
                self.insert_invalid_item(list);
                return self.insert_token(list.closer());
            }

            let length = self.normalized.len();
            self.at = next.start;
            if self.item(list).is_err() {
                self.normalized.truncate(length);
                self.skip_item(next, list);
            }
        }
    }

    /// Skips the item that starts with `first`, keeping its key if it has one.
    fn skip_item(&mut self, first: Token<'a>, list: ItemList) {
        let sign = token::next(self.text, first.end());
        let end = self.end_by_indentation(first);
        let mut start = first.start;
        let keeps_key = list.has_keys()
            && first.kind == TokenKind::Name
            && sign.text == "="
            && sign.end() <= end;

        if keeps_key {
            self.take_as(first, NAME);
            self.take(sign);
            start = token::next(self.text, self.at).start.min(end);
        } else if list.has_keys() {
            self.normalized.push(INVALID, start..end);
            self.normalized.push("=", end..end);
        }
        self.normalized.push(INVALID, start..end);
        self.at = end;
        if list != ItemList::Body {
            self.insert_token(",");
        }
        if keeps_key {
            self.insert_invalid_item(list);
        }
    }

    fn insert_invalid_item(&mut self, list: ItemList) {
        if list.has_keys() {
            self.insert_token(INVALID);
            self.insert_token("=");
        }
        self.insert_token(INVALID);
        if list != ItemList::Body {
            self.insert_token(",");
        }
    }

    /// Returns the end of a broken item. It takes the rest of its line, the lines that are indented
    /// further, and the closers that line up with it.
    fn end_by_indentation(&self, first: Token<'_>) -> usize {
        let own = self.indent(first.start);
        let mut line = first.start;
        loop {
            let after = self.line_after(line);
            let next = token::next_in_code(self.text, after);
            let indent = self.indent(next.start);
            if next.kind == TokenKind::End
                || indent < own
                || (indent == own && !matches!(next.text, "}" | "]" | ")"))
            {
                return self.text[..after].trim_end_matches(['\r', '\n']).len().max(first.end());
            }
            line = next.start;
        }
    }

    /// Returns the start of the next line, or of the line after the heredoc that this line opens.
    fn line_after(&self, at: usize) -> usize {
        let next = token::next_line(self.text, at);
        let line = &self.text[at..next];
        if let Some(opener) = line.rfind("<<")
            && let Some(marker) = token::heredoc_marker(&line[opener..])
            && let Some(last_line) = token::find_heredoc_end(self.text, next, marker)
        {
            return token::next_line(self.text, last_line);
        }
        next
    }

    fn starts_line(&self, token: Token<'_>) -> bool {
        self.text[..token.start].trim_end_matches([' ', '\t']).ends_with('\n')
    }

    fn indent(&self, at: usize) -> usize {
        if token::line_start(self.text, at) == 0 {
            self.first_indent
        } else {
            token::indent_at(self.text, at)
        }
    }
}
