//! Evaluates function calls. `try`, `can` and `convert` live here because they need their arguments
//! unevaluated; the other functions get their context from here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::collections::has_known_elements;
use super::frame::{Frame, RaisedError, unknown_from};
use super::query::{Answer, Input};
use crate::ast::{Call, Expr, ExprKind, Template};
use crate::functions::{self, FunctionContext};
use crate::host::{FileError, FolderEntry};
use crate::limits::STEP;
use crate::overlay::UNKNOWN_FUNCTION;
use crate::span::Span;
use crate::syntax::parse_template;
use crate::types::{Type, convert};
use crate::value::{Data, Object, Text, Value, ValueError};

/// The outcome of an expression inside `try` or `can`.
enum Attempt {
    Succeeds(Value),
    Fails(Value),
    /// Whether it fails depends on an unknown value.
    Unknown(Value),
}

impl Frame<'_, '_> {
    pub fn call(&mut self, call: &Call, at: Span) -> Value {
        let name = call.plain_name();
        match (name, call.arguments.as_slice()) {
            ("try", alternatives) if !call.expands_last_argument => self.eval_try(alternatives, at),
            ("can", [expr]) => match self.attempt(expr, at) {
                Attempt::Succeeds(_) => Value::bool(true, at),
                Attempt::Fails(_) => Value::bool(false, at),
                Attempt::Unknown(unknown) => unknown,
            },
            (UNKNOWN_FUNCTION, [reason]) => {
                Value::unknown(self.eval(reason).as_str().unwrap_or_default(), at)
            }
            ("convert", [value, constraint]) => {
                let value = self.eval(value);
                self.convert_to_type(value, constraint, at)
            }
            _ => match self.arguments(call, at) {
                Ok(arguments) => self.call_function(name, arguments, at),
                Err(unknown) => unknown,
            },
        }
    }

    /// Evaluates the arguments. Fails with an unknown if `...` cannot expand the last one.
    fn arguments(&mut self, call: &Call, at: Span) -> Result<Vec<Value>, Value> {
        let mut arguments: Vec<_> = call.arguments.iter().map(|expr| self.eval(expr)).collect();
        if call.expands_last_argument
            && let Some(last) = arguments.pop()
        {
            let items = match last.as_items() {
                Some(items) if has_known_elements(&last) => items,
                None if !last.is_unknown() => {
                    return Err(self.error("only a list can be expanded with `...`", at));
                }
                _ => return Err(unknown_from(&last, at)),
            };
            arguments.extend(items.iter().map(|item| item.clone().sensitive_if(last.sensitive)));
        }
        Ok(arguments)
    }

    pub fn call_function(&mut self, name: &str, mut arguments: Vec<Value>, at: Span) -> Value {
        // One unknown list would hide the items of all the others.
        if name == "concat" && arguments.iter().any(Value::is_unknown) {
            self.note_switch();
            arguments = arguments.into_iter().map(|list| self.guess_elements(list)).collect();
        }
        let may_share_parts = arguments.iter().any(|argument| argument.child_count().is_some());
        let result = match self.call_in_scope(name, &arguments, at) {
            Some(result) => result,
            None => functions::call(name, arguments, at, self),
        };
        let value = match result {
            Ok(value) => value,
            Err(error) => return self.fail(error, at),
        };
        match self.charge_or_unknown(cost_of_result(&value, may_share_parts), at) {
            Ok(()) => value,
            Err(unknown) => unknown,
        }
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
        let raised_before = self.raised.len();
        let value = self.eval(expr);
        if self.has_failed_since(raised_before) {
            self.raised.truncate(raised_before);
            return Attempt::Fails(unknown_from(&value, at));
        }

        // A traversal that arrives at a collection or a string has not failed, whatever is unknown
        // inside that value.
        let has_known_type = !value.is_unknown() || value.as_text().is_some();
        if value.is_wholly_known() || (has_known_type && is_traversal(expr)) {
            Attempt::Succeeds(value)
        } else {
            Attempt::Unknown(unknown_from(&value, at))
        }
    }

    /// Converts `value` to the type that the expression `constraint` describes.
    pub fn convert_to_type(&mut self, value: Value, constraint: &Expr, at: Span) -> Value {
        if let Err(unknown) = self.charge_for_reading(&value, at) {
            return unknown;
        }
        let target = Type::from_expr(constraint, &mut |default| self.eval(default));
        match target.and_then(|target| convert(&value, &target)) {
            Ok(converted) => self.bounded(converted),
            Err(reason) => self.error(reason, at),
        }
    }

    fn render_parsed(&mut self, template: &Template, variables: &Object, at: Span) -> Value {
        let variables = Value::new(Data::Object(variables.clone()), at);
        self.render(&template.parts, variables, template.span.or(at))
    }
}

/// Every result may be kept, so the budget must limit their memory too. A collection that is made
/// from other collections shares their parts, whereas one that is decoded from text is all new.
fn cost_of_result(value: &Value, may_share_parts: bool) -> usize {
    match value.child_count() {
        Some(children) if may_share_parts => children * STEP,
        Some(_) => value.weight() * 2,
        None => value.text_length(),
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

    fn working_folder(&self) -> &Path {
        self.run.inputs.working_folder(self.run.root)
    }

    fn locate(&mut self, path: PathBuf) -> PathBuf {
        if self.run.inputs.overlay.is_none() {
            return path;
        }
        match self.query_input(Input::Location(path.clone())) {
            Some(Answer::Location(located)) => located,
            _ => path,
        }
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
