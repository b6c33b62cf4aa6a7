//! The value of a variable: what the caller or Terraform's inputs supply, else its default, in its
//! type.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use super::collections::synthetic_object;
use super::frame::Frame;
use super::query::{Answer, Aspect, Input, QueryKind};
use crate::address::ModulePath;
use crate::ast::{Block, Expr, ExprKind};
use crate::files::{join, relative};
use crate::host::VariableArgument;
use crate::module::statements::bool_argument;
use crate::module::variable_files::VariableFiles;
use crate::references::Target;
use crate::span::Span;
use crate::symbol::Symbol;
use crate::syntax::parse_expression;
use crate::types::Type;
use crate::value::Value;

impl Frame<'_, '_> {
    pub fn variable(&mut self, name: &SmolStr, block: &Block) -> Value {
        let sensitive = ["sensitive", "ephemeral"].iter().any(|mark| {
            block.body.attribute(mark).is_some() && bool_argument(&block.body, mark) != Some(false)
        });
        if block.body.has_syntax_errors {
            return Value::unknown(
                format!("the block of `var.{name}` has a syntax error"),
                block.header,
            );
        }
        let supplied = if self.module.is_root() {
            self.root_input(name, block)
        } else {
            self.argument(name, block)
        };
        let supplied = supplied.filter(|value| {
            !value.is_null() || bool_argument(&block.body, "nullable") != Some(false)
        });
        let value = supplied.or_else(|| Some(self.eval(&block.body.attribute("default")?.value)));
        let value = value
            .unwrap_or_else(|| Value::unknown(format!("`var.{name}` has no value"), block.header));
        match block.body.attribute("type") {
            Some(constraint) => {
                self.convert_to_type(value.sensitive_if(sensitive), &constraint.value, block.header)
            }
            None => value.sensitive_if(sensitive),
        }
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

    pub fn type_sample(&mut self, variable: &Block) -> Option<Value> {
        let constraint = &variable.body.attribute("type")?.value;
        strings(&Type::from_expr(constraint, &mut |_| Value::null(Span::NOWHERE)).ok()?)
    }

    fn argument(&mut self, name: &SmolStr, block: &Block) -> Option<Value> {
        let (step, above) = self.module.0.split_last()?;
        let subject = QueryKind::Declared(
            Symbol::ModuleCall(step.name.clone()),
            Aspect::Argument(step.key.clone(), name.clone()),
        );
        match self.query_in(Arc::new(ModulePath(above.to_vec())), subject) {
            Some(Answer::Value(value)) => Some(value),
            Some(_) => None,
            None => Some(Value::unknown(format!("`var.{name}` depends on itself"), block.header)),
        }
    }

    /// Looks from the strongest source to the weakest.
    fn root_input(&mut self, name: &str, block: &Block) -> Option<Value> {
        let (root, inputs) = (self.run.root, self.run.inputs);
        if inputs.external_variables {
            // `-var` wins over all that a wrapper or a variable file before it sets.
            for argument in inputs.arguments.iter().rev() {
                match argument {
                    VariableArgument::Value { name: given, text } if given == name => {
                        return Some(self.input_text(text, block));
                    }
                    VariableArgument::Value { .. } => {}
                    VariableArgument::File(_) => break,
                }
            }
            return Some(Value::unknown(
                format!("Terragrunt or Terramate may set `var.{name}`"),
                block.header,
            ));
        }
        let files = self.variable_files();
        let from_arguments = inputs.arguments.iter().rev().find_map(|argument| match argument {
            VariableArgument::Value { name: given, text } => {
                (given == name).then(|| self.input_text(text, block))
            }
            VariableArgument::File(path) => {
                self.input_in_file(&files, &join(root, path), name, block)
            }
        });
        let unchosen = || {
            let sets_it = |path: &&PathBuf| {
                files.file(path).is_some_and(|file| file.body.attribute(name).is_some())
            };
            let path = relative(root, files.unloaded.iter().find(sets_it)?);
            Some(Value::unknown(
                format!("`var.{name}` is set in `{path}`; choose the variable files to use"),
                block.header,
            ))
        };
        from_arguments
            .or_else(unchosen)
            .or_else(|| {
                files
                    .automatic
                    .iter()
                    .rev()
                    .find_map(|path| self.input_in_file(&files, path, name, block))
            })
            .or_else(|| {
                Some(self.input_text(
                    &inputs.environment.iter().rfind(|(given, _)| given == name)?.1,
                    block,
                ))
            })
    }

    pub fn variable_files(&mut self) -> Arc<VariableFiles> {
        match self.query_input(Input::VariableFiles) {
            Some(Answer::VariableFiles(files)) => files,
            _ => Arc::default(),
        }
    }

    fn input_in_file(
        &mut self,
        files: &VariableFiles,
        path: &Path,
        name: &str,
        block: &Block,
    ) -> Option<Value> {
        let file = files.file(path);
        if let Some(attribute) = file.and_then(|file| file.body.attribute(name)) {
            return Some(self.eval(&attribute.value));
        }
        file.is_none_or(|file| file.body.has_syntax_errors).then(|| {
            let path = relative(self.run.root, path);
            Value::unknown(
                format!("`{path}` may set `var.{name}`, but cannot be read whole"),
                block.header,
            )
        })
    }

    /// `-var` and `TF_VAR_` give a string as it stands, unless the variable's type asks for more
    /// than a primitive.
    fn input_text(&mut self, text: &str, block: &Block) -> Value {
        let is_literal = block.body.attribute("type").is_none_or(|constraint| {
            matches!(&constraint.value.kind, ExprKind::Variable(name) if matches!(name.as_str(), "string" | "number" | "bool"))
        });
        if is_literal {
            return Value::string(text, Span::NOWHERE);
        }
        match parse_expression(text) {
            Ok(expr) => self.eval(&expr),
            Err(_) => Value::unknown("the value given for a variable does not parse", block.header),
        }
    }
}

fn strings(of: &Type) -> Option<Value> {
    match of {
        Type::String => Some(Value::string("", Span::NOWHERE)),
        Type::Object(attributes) => {
            let fields = attributes.iter().filter_map(|attribute| {
                Some((attribute.name.clone(), strings(&attribute.value_type)?))
            });
            Some(synthetic_object(fields, true, Span::NOWHERE))
        }
        _ => None,
    }
}
