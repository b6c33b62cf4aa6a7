//! Evaluates a variable: the value that the caller or Terraform's inputs supply, or else its
//! default, converted to its type.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Aspect, GivenVariables, Input, QueryKind};
use crate::ast::{Block, Expr, ExprKind};
use crate::files::{join, relative};
use crate::functions::FunctionContext;
use crate::host::VariableArgument;
use crate::module::literals::bool_argument;
use crate::module::variable_files::{VariableFiles, is_auto_file};
use crate::references::Target;
use crate::span::Span;
use crate::symbol::Symbol;
use crate::syntax::parse_expression;
use crate::types::Type;
use crate::value::Value;

impl Frame<'_, '_> {
    pub fn variable(&mut self, name: &SmolStr, block: &Block) -> Value {
        if block.body.has_syntax_errors {
            let reason = format!("the block of `var.{name}` has a syntax error");
            return Value::unknown(reason, block.header);
        }

        let supplied = if self.module.is_root() {
            self.root_input(name, block)
        } else {
            self.argument(name, block)
        };
        let is_nullable = bool_argument(&block.body, "nullable") != Some(false);
        let value = match (supplied, block.body.attribute("default")) {
            (Some(value), _) if is_nullable || !value.is_null() => value,
            (_, Some(default)) => self.eval(&default.value),
            (_, None) => Value::unknown(format!("`var.{name}` has no value"), block.header),
        };

        let is_sensitive = may_be_true(block, "sensitive") || may_be_true(block, "ephemeral");
        self.convert_to_declared_type(value.sensitive_if(is_sensitive), block)
    }

    /// Returns a string if `expr` reads a variable, or a part of one, whose type is `string`. Null
    /// and unknown values lose their type here, yet in a conditional it converts the other branch.
    pub fn sample_of_type(&mut self, expr: &Expr) -> Option<Value> {
        let ExprKind::Attribute(base, name) = &expr.kind else { return None };
        if let Some(Target::Declared(variable @ Symbol::Variable(_))) = self.target(base, name) {
            return Some(self.value_of(variable, Aspect::TypeSample, expr.span));
        }
        self.sample_of_type(base)?.get(&name.text).cloned()
    }

    /// Returns the value that the calling module passes for the variable.
    fn argument(&mut self, name: &SmolStr, block: &Block) -> Option<Value> {
        let (caller, step) = self.module.split_last()?;
        let call = Symbol::ModuleCall(step.name.clone());
        let argument = Aspect::Argument(step.key.clone(), name.clone());
        match self.query_in(Arc::new(caller), QueryKind::Declared(call, argument)) {
            Some(Answer::Value(value)) => Some(value),
            Some(_) => None,
            None => Some(Value::unknown(format!("`var.{name}` depends on itself"), block.header)),
        }
    }

    /// Looks for a root variable's value in Terraform's order of precedence, the highest first.
    fn root_input(&mut self, name: &str, block: &Block) -> Option<Value> {
        if self.in_scenario() {
            return Some(Value::unknown(format!("`var.{name}` may have any value"), block.header));
        }
        let inputs = self.given_variables();
        if inputs.are_external {
            return Some(self.external_input(name, block));
        }
        if let Some(unknown) = self.unknown_wrapper_flag(name, block) {
            return Some(self.last_flag(name, block).unwrap_or(unknown));
        }
        let files = self.variable_files();

        for argument in inputs.arguments.iter().rev() {
            match argument {
                VariableArgument::Value { name: given, text } if given == name => {
                    return Some(self.input_text(text, block));
                }
                VariableArgument::Value { .. } => {}
                VariableArgument::File(path) => {
                    let path = self.locate(join(self.run.root, path));
                    if let Some(value) = self.input_in_file(&files, &path, name, block) {
                        return Some(value);
                    }
                }
            }
        }

        let in_environment = inputs.environment.iter().rfind(|(given, _)| given == name);
        if files.are_overridden_remotely && in_environment.is_none() {
            let reason = format!("the workspace in HCP Terraform may set `var.{name}`");
            return Some(Value::unknown(reason, block.header));
        }

        // The user may well pass this file to Terraform, and it would override what follows.
        if let Some(path) = files.unloaded_file_that_sets(name) {
            let path = relative(self.run.root, path);
            let reason =
                format!("`var.{name}` is set in `{path}`; choose the variable files to use");
            return Some(Value::unknown(reason, block.header));
        }

        // A wrapper passes a null input in an `auto.tfvars` file that is loaded before the others.
        let input = self.wrapper_input(name, block);
        let is_null_input = input.as_ref().is_some_and(Value::is_null);
        for path in files.automatic.iter().rev() {
            if is_null_input && !is_auto_file(path) {
                break;
            }
            if let Some(value) = self.input_in_file(&files, path, name, block) {
                return Some(value);
            }
        }
        match (input, in_environment) {
            (Some(null), _) if is_null_input => Some(null),
            (_, Some((_, text))) => Some(self.input_text(text, block)),
            (input, None) => Some(self.as_received(input?, block)),
        }
    }

    /// A wrapper may set any variable.
    fn external_input(&mut self, name: &str, block: &Block) -> Value {
        let reason = format!("a wrapper, or a variable file that is missing, may set `var.{name}`");
        self.last_flag(name, block).unwrap_or_else(|| Value::unknown(reason, block.header))
    }

    /// Only a `-var` after the last `-var-file` is sure to win over what a wrapper passes.
    fn last_flag(&mut self, name: &str, block: &Block) -> Option<Value> {
        for argument in self.given_variables().arguments.iter().rev() {
            match argument {
                VariableArgument::Value { name: given, text } if given == name => {
                    return Some(self.input_text(text, block));
                }
                VariableArgument::Value { .. } => {}
                VariableArgument::File(_) => break,
            }
        }
        None
    }

    fn given_variables(&mut self) -> Arc<GivenVariables> {
        match self.query_input(Input::GivenVariables) {
            Some(Answer::GivenVariables(given)) => given,
            _ => Arc::default(),
        }
    }

    pub fn variable_files(&mut self) -> Arc<VariableFiles> {
        match self.query_input(Input::VariableFiles) {
            Some(Answer::VariableFiles(files)) => files,
            _ => Arc::default(),
        }
    }

    /// Looks in one variable file. The value's origin is its expression in that file.
    fn input_in_file(
        &mut self,
        files: &VariableFiles,
        path: &Path,
        name: &str,
        block: &Block,
    ) -> Option<Value> {
        if let Some(file) = files.file(path) {
            if let Some(attribute) = file.body.attribute(name) {
                return Some(self.eval(&attribute.value));
            }
            if !file.body.has_syntax_errors {
                return None;
            }
        }
        let path = relative(self.run.root, path);
        let reason = format!("`{path}` may set `var.{name}`, but cannot be read whole");
        Some(Value::unknown(reason, block.header))
    }

    /// Reads the text of a `-var` or `TF_VAR_`. It is a string as it stands, unless the variable
    /// declares a type that is not primitive.
    pub fn input_text(&mut self, text: &str, block: &Block) -> Value {
        if takes_text_as_it_stands(block) {
            return Value::string(text, Span::NOWHERE);
        }
        match parse_expression(text) {
            Ok(expr) => self.eval(&expr),
            Err(_) => Value::unknown("the value given for a variable does not parse", block.header),
        }
    }
}

pub(super) fn takes_text_as_it_stands(variable: &Block) -> bool {
    match variable.body.attribute("type").map(|argument| &argument.value.kind) {
        None => true,
        Some(ExprKind::Variable(name)) => matches!(name.as_str(), "string" | "number" | "bool"),
        Some(_) => false,
    }
}

/// Whether the argument is present, and is anything other than a plain `false`.
fn may_be_true(block: &Block, name: &str) -> bool {
    block.body.attribute(name).is_some() && bool_argument(&block.body, name) != Some(false)
}

/// Answers [`Aspect::TypeSample`].
pub(super) fn type_sample(variable: &Block) -> Option<Value> {
    let constraint = &variable.body.attribute("type")?.value;
    sample_of(&Type::from_expr(constraint, &mut |_| Value::null(Span::NOWHERE)).ok()?)
}

fn sample_of(value_type: &Type) -> Option<Value> {
    match value_type {
        Type::String => Some(Value::string("", Span::NOWHERE)),
        Type::Object(attributes) => {
            let fields = attributes.iter().filter_map(|attribute| {
                Some((attribute.name.clone(), sample_of(&attribute.value_type)?))
            });
            Some(Value::synthetic_object(fields, true, Span::NOWHERE))
        }
        _ => None,
    }
}
