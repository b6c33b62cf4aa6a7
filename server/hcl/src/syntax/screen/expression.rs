//! Screens expressions: operands and operators must alternate. How they group is left to `lower`.

use super::items::Container;
use super::{Fault, Screen, Step};
use crate::syntax::outline::NAME;
use crate::syntax::token::{self, Kind, Token};
use crate::syntax::{MAX_OPERATIONS, literal};

impl<'a> Screen<'a> {
    pub(super) fn expression(&mut self) -> Step {
        let start = self.peek();
        let beside = std::mem::take(&mut self.operations);
        let operations = self.operands().map(|own| own + self.operations);
        self.operations = beside;
        match operations? {
            operations if operations > MAX_OPERATIONS => Err(Fault::limit(
                start.range(),
                "this expression has too many operations",
                MAX_OPERATIONS,
            )),
            operations => {
                self.operations = beside.max(operations);
                Ok(())
            }
        }
    }

    /// Returns how many operations it may take to reach the deepest operand.
    fn operands(&mut self) -> Step<usize> {
        let (mut operators, mut steps) = (0, 0);
        loop {
            let mut signs = 0;
            while let sign @ Token { text: "-" | "!", .. } = self.peek() {
                self.take(sign);
                signs += 1;
            }
            self.operand()?;
            steps = steps.max(signs + self.traversal()?);
            let next = self.peek();
            if next.kind == Kind::Symbol && literal::binary_operator(next.text).is_some() {
                self.take(next);
                operators += 1;
                continue;
            }
            if next.text == "?" {
                self.take(next);
                self.nested(self.skips_newlines, |screen| {
                    screen.expression()?;
                    screen.require(":", "and the value for a false condition")?;
                    screen.expression()
                })?;
            }
            return Ok(operators + steps);
        }
    }

    fn operand(&mut self) -> Step {
        let token = self.peek();
        match (token.kind, token.text) {
            (Kind::Name, _) => self.variable_or_call(token),
            (Kind::Number, _) => self.number(token, "1 "),
            (Kind::Heredoc, _) | (_, "\"") => self.string(token),
            (_, "(") => self.enclosed(token, ")", Screen::expression),
            (_, "[" | "{") => {
                let is_object = token.text == "{";
                let first = token::next_in_code(self.text, token.end());
                if first.text == "for" {
                    self.enclosed(token, if is_object { "}" } else { "]" }, |screen| {
                        screen.for_expression(is_object)
                    })
                } else {
                    self.items(token, if is_object { Container::Object } else { Container::Tuple })
                }
            }
            _ => Err(self.expected("a value")),
        }
    }

    fn enclosed(
        &mut self,
        opener: Token<'a>,
        closer: &str,
        read: impl FnOnce(&mut Self) -> Step,
    ) -> Step {
        self.take(opener);
        self.nested(true, |screen| {
            read(screen)?;
            screen.require(closer, &format!("to close the `{}`", opener.text))
        })
    }

    fn number(&mut self, token: Token<'_>, spelling: &str) -> Step {
        literal::number(token.text, token.range())?;
        self.take_as(token, spelling);
        Ok(())
    }

    fn variable_or_call(&mut self, first: Token<'a>) -> Step {
        self.at = first.end();
        let mut next = self.peek();
        while next.text == "::" {
            self.at = next.end();
            let part = self.peek();
            if part.kind != Kind::Name {
                return Err(self.expected("a function's name after `::`"));
            }
            self.at = part.end();
            next = self.peek();
        }
        self.outline.push(NAME, first.start..self.at);
        if next.text == "(" {
            self.items(next, Container::Arguments)
        } else if self.at == first.end() {
            Ok(())
        } else {
            Err(self.expected("`(` after the function's name"))
        }
    }

    /// Returns the number of steps.
    fn traversal(&mut self) -> Step<usize> {
        let (mut steps, mut splats, mut in_attribute_splat) = (0, 0, false);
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
                self.enclosed(opener, "]", Screen::expression)?;
                continue;
            }
            // Each `[*]` holds all the steps after it.
            splats += 1;
            if self.nesting + splats > crate::syntax::MAX_NESTING {
                return Err(Fault::too_deep(opener.range()));
            }
            self.outline.push("[*]", opener.start..closer.end());
            self.at = closer.end();
        }
    }

    /// Returns whether the step is `.*`.
    fn step_after_dot(&mut self, dot: Token<'a>, in_attribute_splat: bool) -> Step<bool> {
        self.take_as(dot, ".");
        let token = self.peek();
        match (token.kind, token.text) {
            (Kind::Number, text) if text.contains('.') => {
                return Err(Fault::new(
                    token.range(),
                    "write indexes that follow each other in brackets: `[0][1]`",
                ));
            }
            (Kind::Number, _) => self.number(token, "0 ")?,
            (_, "*") if in_attribute_splat => {
                return Err(Fault::new(
                    token.range(),
                    "`.*` cannot follow another `.*`: write both as `[*]`",
                ));
            }
            (_, "*") => self.take(token),
            _ => self.name("an attribute's name after `.`")?,
        }
        Ok(token.text == "*")
    }

    fn for_expression(&mut self, is_object: bool) -> Step {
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

    /// `for key, value in collection`
    pub(super) fn for_clause(&mut self) -> Step {
        self.accept("for");
        self.name("a variable's name after `for`")?;
        if self.accept(",") {
            self.name("a second variable's name")?;
        }
        self.require("in", "after the variables of `for`")?;
        self.expression()
    }
}
