//! What the names in an expression stand for: `var.x`, `local.x`, `module.x`, `path.x` and
//! resources.

use super::frame::Frame;
use super::query::{Answer, Aspect};
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Expr, ExprKind};
use crate::files::relative;
use crate::limits::STEP;
use crate::module::Symbol;
use crate::span::Span;
use crate::value::Value;

impl Frame<'_, '_> {
    pub fn name(&mut self, name: &str, at: Span) -> Value {
        if let Some((_, value)) = self.bindings.iter().rfind(|(bound, _)| bound == name) {
            return value.clone();
        }
        let Some(variables) = &self.template_variables else {
            return Value::unknown(format!("`{name}` is not defined here"), at);
        };
        match variables.get(name) {
            Some(value) => value.clone(),
            None if variables.as_object().is_some_and(|variables| variables.is_open) => {
                Value::unknown("the template's variables are only partly known", at)
            }
            None => self.error(format!("the template is given no variable `{name}`"), at),
        }
    }

    /// The value of `base.name`, if that is a reference to something of the module.
    pub fn reference(&mut self, base: &Expr, name: &str, at: Span) -> Option<Value> {
        let symbol = match &base.kind {
            ExprKind::Attribute(inner, resource_type) => {
                let mode = match self.free_name(inner)? {
                    "data" => ResourceMode::Data,
                    "resource" => ResourceMode::Managed,
                    _ => return None,
                };
                Symbol::Resource(mode, resource_type.text.clone(), name.into())
            }
            _ => match self.free_name(base)? {
                "var" => Symbol::Variable(name.into()),
                "local" => Symbol::Local(name.into()),
                "module" => Symbol::ModuleCall(name.into()),
                "data" | "resource" | "each" | "count" | "self" => return None,
                "ephemeral" => {
                    return Some(Value::unknown(
                        "an ephemeral resource has a value only while Terraform runs",
                        at,
                    ));
                }
                word @ ("path" | "terraform" | "tofu") => {
                    return Some(self.about_the_run(word, name, at));
                }
                resource_type => {
                    Symbol::Resource(ResourceMode::Managed, resource_type.into(), name.into())
                }
            },
        };
        Some(self.value_of(symbol, Aspect::Value, at))
    }

    /// Evaluates something of which only the attribute `name` will be read, in it or in its
    /// elements. Of a module call that spares the other outputs, which may well depend on the
    /// reader.
    pub fn eval_for_attribute(&mut self, expr: &Expr, name: &str) -> Value {
        let (call, key) = match &expr.kind {
            ExprKind::Index(call, key) => (&**call, Some(key)),
            _ => (expr, None),
        };
        let ExprKind::Attribute(base, call_name) = &call.kind else { return self.eval(expr) };
        if self.free_name(base) != Some("module") {
            return self.eval(expr);
        }
        let value = self.value_of(
            Symbol::ModuleCall(call_name.text.clone()),
            Aspect::Output(name.into()),
            call.span,
        );
        let Some(key) = key else { return value };
        let key = self.eval(key);
        match key.as_str() {
            // `module.a["b"].c` of a call with one instance reads the output `b`.
            Some(output) if self.has_one_instance(&call_name.text) => {
                let value = self.value_of(
                    Symbol::ModuleCall(call_name.text.clone()),
                    Aspect::Output(output.into()),
                    call.span,
                );
                self.index(&value, &key, expr.span)
            }
            _ => self.index(&value, &key, expr.span),
        }
    }

    fn has_one_instance(&mut self, call: &str) -> bool {
        *self.instance_set(&Symbol::ModuleCall(call.into())).keys == [InstanceKey::None]
    }

    /// A name that no loop or template has given a meaning.
    pub fn free_name<'e>(&self, expr: &'e Expr) -> Option<&'e str> {
        let ExprKind::Variable(name) = &expr.kind else { return None };
        let is_bound = self.template_variables.is_some()
            || self.bindings.iter().any(|(bound, _)| bound == name);
        (!is_bound).then_some(name)
    }

    /// An undeclared name is unknown, not an error: `try` cannot catch it, and a syntax error may
    /// hide its block.
    pub fn value_of(&mut self, symbol: Symbol, part: Aspect, at: Span) -> Value {
        if let Err(unknown) = self.charge_or_unknown(STEP, at) {
            return unknown;
        }
        self.reference = at;
        let answer = self.query_symbol(symbol.clone(), part);
        self.reference = Span::NOWHERE;
        match answer {
            Some(Answer::Value(value)) => value,
            Some(_) => Value::unknown(format!("`{symbol}` is not declared"), at),
            None => Value::unknown(format!("`{symbol}` depends on itself"), at),
        }
    }

    fn about_the_run(&mut self, word: &str, name: &str, at: Span) -> Value {
        let text = match (word, name) {
            ("path", "root") => Some(".".into()),
            ("path", "cwd") => Some(self.run.root.to_string_lossy().replace('\\', "/")),
            ("path", "module") => {
                let scope = self.run.module_instance(&self.module).ok();
                scope.map(|scope| relative(self.run.root, &scope.declarations.folder))
            }
            ("terraform" | "tofu", "workspace") => self.run.inputs.workspace.clone(),
            _ => None,
        };
        text.map_or_else(
            || Value::unknown(format!("`{word}.{name}` is not known"), at),
            |text| Value::string(text, at),
        )
    }
}
