//! Function calls: those that see their arguments unevaluated, and what the others need from the
//! evaluator.

use std::path::Path;
use std::sync::Arc;

use super::collections::has_known_elements;
use super::frame::{Frame, RaisedError, unknown_from};
use super::query::{Answer, Input};
use crate::ast::{Call, Expr, ExprKind, Template};
use crate::functions::{self, FunctionContext};
use crate::host::{FileError, FolderEntry};
use crate::limits::STEP;
use crate::span::Span;
use crate::syntax::parse_template;
use crate::types::{Type, convert};
use crate::value::{Data, Object, Text, Value, ValueError};

enum Attempt {
    Succeeds(Value),
    Fails(Value),
    /// It may go either way, by something unknown.
    Unknown(Value),
}

impl Frame<'_, '_> {
    pub fn call(&mut self, call: &Call, at: Span) -> Value {
        let name = call.name.text.strip_prefix("core::").unwrap_or(&call.name.text);
        match (name, call.arguments.as_slice()) {
            ("try", alternatives) if !call.expands_last_argument => {
                return self.eval_try(alternatives, at);
            }
            ("can", [expr]) => {
                return match self.attempt(expr, at) {
                    Attempt::Succeeds(_) => Value::bool(true, at),
                    Attempt::Fails(_) => Value::bool(false, at),
                    Attempt::Unknown(unknown) => unknown,
                };
            }
            ("convert", [value, constraint]) => {
                let value = self.eval(value);
                return self.convert_to_type(value, constraint, at);
            }
            _ => {}
        }
        let mut arguments: Vec<_> =
            call.arguments.iter().map(|argument| self.eval(argument)).collect();
        if let Some(last) = arguments.pop_if(|_| call.expands_last_argument) {
            match last.as_items() {
                Some(items) if has_known_elements(&last) => {
                    arguments
                        .extend(items.iter().map(|item| item.clone().sensitive_if(last.sensitive)));
                }
                None if !last.is_unknown() => {
                    return self.error("only a list can be expanded with `...`", at);
                }
                _ => return unknown_from(&last, at),
            }
        }
        let shares_parts = arguments
            .iter()
            .any(|argument| argument.as_items().is_some() || argument.as_object().is_some());
        let result = functions::call(name, arguments, at, self);
        result
            .and_then(|value| self.charge(cost_of_result(&value, shares_parts)).map(|()| value))
            .unwrap_or_else(|failure| self.fail(failure, at))
    }

    fn eval_try(&mut self, alternatives: &[Expr], at: Span) -> Value {
        let mut last_failure = Value::unknown("`try` has no arguments", at);
        for alternative in alternatives {
            match self.attempt(alternative, at) {
                Attempt::Succeeds(value) | Attempt::Unknown(value) => return value,
                Attempt::Fails(unknown) => last_failure = unknown,
            }
        }
        self.raised.push(RaisedError::Silent);
        last_failure
    }

    fn attempt(&mut self, expr: &Expr, at: Span) -> Attempt {
        let before = self.raised.len();
        let value = self.eval(expr);
        if self.raised[before..].iter().any(RaisedError::fails_in_terraform) {
            self.raised.truncate(before);
            Attempt::Fails(unknown_from(&value, at))
        } else if value.is_wholly_known()
            || (is_traversal(expr) && !(value.is_unknown() && value.as_text().is_none()))
        {
            // A traversal that arrives at something has not failed, whatever is unknown inside
            // that.
            Attempt::Succeeds(value)
        } else {
            Attempt::Unknown(unknown_from(&value, at))
        }
    }

    /// Converts `value` to the type that `constraint` spells.
    pub fn convert_to_type(&mut self, value: Value, constraint: &Expr, at: Span) -> Value {
        if let Err(failure) = self.charge_for_reading(&value) {
            return self.fail(failure, at);
        }
        let converted = Type::from_expr(constraint, &mut |default| self.eval(default))
            .and_then(|to| convert(&value, &to));
        converted.map(|value| self.bounded(value)).unwrap_or_else(|why| self.error(why, at))
    }

    fn render_parsed(&mut self, template: &Template, variables: &Object, at: Span) -> Value {
        let variables = Value::new(Data::Object(variables.clone()), at);
        self.render(&template.parts, variables, template.span.or(at))
    }
}

/// Results may all be kept, so the budget must bound their memory too. A collection decoded from
/// text is new throughout.
fn cost_of_result(value: &Value, shares_parts: bool) -> usize {
    match value
        .as_items()
        .map(<[_]>::len)
        .or(value.as_object().map(|object| object.entries().len()))
    {
        Some(children) if shares_parts => children * STEP,
        Some(_) => value.weight() * 2,
        None => value.as_text().map_or(0, |text| text.text.len()),
    }
}

fn is_traversal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Variable(_) => true,
        ExprKind::Attribute(base, _) | ExprKind::Index(base, _) | ExprKind::Parens(base) => {
            is_traversal(base)
        }
        _ => false,
    }
}

impl FunctionContext for Frame<'_, '_> {
    fn root(&self) -> &Path {
        self.run.root
    }

    fn home(&self) -> Option<&Path> {
        self.run.inputs.home.as_deref()
    }

    fn read(&mut self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        match self.query_input(Input::File(path.to_owned())) {
            Some(Answer::File(content)) => content,
            _ => self.run.files.data(path),
        }
    }

    fn list(&mut self, path: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        match self.query_input(Input::Folder(path.to_owned())) {
            Some(Answer::Folder(entries)) => entries,
            _ => self.run.files.list_data(path),
        }
    }

    fn add_text(&mut self, path: &Path, text: Arc<str>) -> Span {
        self.run.sources.add_text(path, text)
    }

    fn render_file(
        &mut self,
        path: &Path,
        text: Arc<str>,
        variables: &Object,
        at: Span,
    ) -> Result<Value, ValueError> {
        let template = self.run.sources.parse_template(path, text);
        match template.errors.first() {
            Some(error) if error.exceeds_limit => Err(ValueError::Limit(error.message.clone())),
            Some(error) => {
                Err(ValueError::Syntax { span: error.span, message: error.message.clone() })
            }
            None => Ok(self.render_parsed(&template, variables, at)),
        }
    }

    fn render_string(
        &mut self,
        text: &Text,
        variables: &Object,
        at: Span,
    ) -> Result<Value, ValueError> {
        let template = parse_template(&text.text, Span::NOWHERE);
        if !template.errors.is_empty() {
            return Err(ValueError::Invalid("the template does not parse".into()));
        }
        Ok(self.render_parsed(&template, variables, at))
    }

    fn spend(&mut self, work: usize) -> Result<(), ValueError> {
        self.charge(work.saturating_mul(STEP))
    }
}
