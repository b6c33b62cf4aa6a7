//! Parses expressions. It checks only that operands and operators alternate, and leaves their
//! grouping to `lower`.

use super::items::ItemList;
use super::{ParseError, ParseResult, Parser};
use crate::syntax::normalized::NAME;
use crate::syntax::token::{self, Token, TokenKind};
use crate::syntax::{MAX_NESTING, MAX_OPERATIONS, literal};

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> ParseResult {
        let start = self.peek();
        let sibling_operations = std::mem::take(&mut self.operations);
        let result = self.operands();
        let nested_operations = std::mem::replace(&mut self.operations, sibling_operations);

        let operations = result? + nested_operations;
        if operations > MAX_OPERATIONS {
            let what = "this expression has too many operations";
            return Err(ParseError::limit(start.range(), what, MAX_OPERATIONS));
        }
        self.operations = sibling_operations.max(operations);
        Ok(())
    }

    /// Parses operands with the operators between them. Returns how many operations it may take to
    /// reach the deepest operand.
    fn operands(&mut self) -> ParseResult<usize> {
        let mut operators = 0;
        let mut steps = 0;
        loop {
            let mut signs = 0;
            while let sign @ Token { text: "-" | "!", .. } = self.peek() {
                self.take(sign);
                signs += 1;
            }
            self.operand()?;
            steps = steps.max(signs + self.traversal()?);

            let next = self.peek();
            if next.kind == TokenKind::Symbol && literal::binary_operator(next.text).is_some() {
                self.take(next);
                operators += 1;
                continue;
            }
            if next.text == "?" {
                self.take(next);
                self.nested(self.skips_newlines, |parser| {
                    parser.expression()?;
                    parser.require(":", "and the value for a false condition")?;
                    parser.expression()
                })?;
            }
            return Ok(operators + steps);
        }
    }

    fn operand(&mut self) -> ParseResult {
        let token = self.peek();
        match (token.kind, token.text) {
            (TokenKind::Name, _) => self.variable_or_call(token),
            (TokenKind::Number, _) => self.number(token, "1 "),
            (TokenKind::Heredoc, _) | (_, "\"") => self.string(token),
            (_, "(") => self.enclosed(token, ")", Parser::expression),
            (_, "[") => self.collection(token, ItemList::Tuple),
            (_, "{") => self.collection(token, ItemList::Object),
            _ => Err(self.expected("a value")),
        }
    }

    fn collection(&mut self, opener: Token<'a>, list: ItemList) -> ParseResult {
        if token::next_in_code(self.text, opener.end()).text != "for" {
            return self.items(opener, list);
        }
        let is_object = list == ItemList::Object;
        self.enclosed(opener, list.closer(), |parser| parser.for_expression(is_object))
    }

    fn enclosed(
        &mut self,
        opener: Token<'a>,
        closer: &str,
        read: impl FnOnce(&mut Self) -> ParseResult,
    ) -> ParseResult {
        self.take(opener);
        self.nested(true, |parser| {
            read(parser)?;
            parser.require(closer, &format!("to close the `{}`", opener.text))
        })
    }

    fn number(&mut self, token: Token<'_>, spelling: &str) -> ParseResult {
        literal::number(token.text, token.range())?;
        self.take_as(token, spelling);
        Ok(())
    }

    fn variable_or_call(&mut self, first: Token<'a>) -> ParseResult {
        self.at = first.end();
        let mut next = self.peek();
        while next.text == "::" {
            self.at = next.end();
            let part = self.peek();
            if part.kind != TokenKind::Name {
                return Err(self.expected("a function's name after `::`"));
            }
            self.at = part.end();
            next = self.peek();
        }
        self.normalized.push(NAME, first.start..self.at);
        if next.text == "(" {
            self.items(next, ItemList::Arguments)
        } else if self.at == first.end() {
            Ok(())
        } else {
            Err(self.expected("`(` after the function's name"))
        }
    }

    /// Parses the attributes, indexes and splats after an operand, and returns their number.
    fn traversal(&mut self) -> ParseResult<usize> {
        let mut steps = 0;
        let mut splats = 0;
        let mut in_attribute_splat = false;
        loop {
            let opener = self.peek();
            if !matches!(opener.text, "." | "[") {
                return Ok(steps);
            }
            steps += 1;
            if opener.text == "." {
                in_attribute_splat |= self.step_after_dot(opener, in_attribute_splat)?;
                continue;
            }

            in_attribute_splat = false;
            let star = token::next(self.text, opener.end());
            let closer = token::next(self.text, star.end());
            if (star.text, closer.text) != ("*", "]") {
                self.enclosed(opener, "]", Parser::expression)?;
                continue;
            }
            // Each `[*]` contains all the steps after it, so it counts as a level of nesting.
            splats += 1;
            if self.nesting + splats > MAX_NESTING {
                return Err(ParseError::too_deep(opener.range()));
            }
            self.normalized.push("[*]", opener.start..closer.end());
            self.at = closer.end();
        }
    }

    /// Returns whether the step is `.*`.
    fn step_after_dot(&mut self, dot: Token<'a>, in_attribute_splat: bool) -> ParseResult<bool> {
        self.take_as(dot, ".");
        let token = self.peek();
        match (token.kind, token.text) {
            (TokenKind::Number, text) if text.contains('.') => {
                return Err(ParseError::new(
                    token.range(),
                    "write indexes that follow each other in brackets: `[0][1]`",
                ));
            }
            (TokenKind::Number, _) => self.number(token, "0 ")?,
            (_, "*") if in_attribute_splat => {
                return Err(ParseError::new(
                    token.range(),
                    "`.*` cannot follow another `.*`: write both as `[*]`",
                ));
            }
            (_, "*") => self.take(token),
            _ => self.name("an attribute's name after `.`")?,
        }
        Ok(token.text == "*")
    }

    fn for_expression(&mut self, is_object: bool) -> ParseResult {
        self.for_clause()?;
        self.require(":", "after the collection")?;
        self.expression()?;
        if is_object {
            self.require("=>", "between the key and the value")?;
            self.expression()?;
            self.accept("...");
        }
        if self.accept("if") { self.expression() } else { Ok(()) }
    }

    /// Parses `for key, value in collection`.
    pub(super) fn for_clause(&mut self) -> ParseResult {
        self.accept("for");
        self.name("a variable's name after `for`")?;
        if self.accept(",") {
            self.name("a second variable's name")?;
        }
        self.require("in", "after the variables of `for`")?;
        self.expression()
    }
}
