//! Evaluates names and references: `var.x`, `local.x`, `module.x`, `path.x` and resources.

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Aspect, Input};
use crate::address::InstanceKey;
use crate::ast::{Expr, ExprKind, Name};
use crate::limits::STEP;
use crate::references::Target;
use crate::span::Span;
use crate::symbol::Symbol;
use crate::value::Value;

impl Frame<'_, '_> {
    /// Evaluates a bare name, which only a loop, an instance or a template can define.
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

    /// Evaluates `base.name` if exactly that is the name of something in the module.
    pub fn reference(&mut self, base: &Expr, name: &Name, at: Span) -> Option<Value> {
        match self.target(base, name)? {
            Target::Declared(symbol) => Some(self.value_of(symbol, Aspect::Value, at)),
            Target::EphemeralResource => {
                let reason = "an ephemeral resource has a value only while Terraform runs";
                Some(Value::unknown(reason, at))
            }
            Target::Builtin => Some(self.builtin(self.unbound_name(base)?, &name.text, at)),
            Target::CurrentInstance => None,
        }
    }

    /// Classifies `base.name`, unless a loop or a template binds its first name.
    pub fn target(&self, base: &Expr, name: &Name) -> Option<Target> {
        match &base.kind {
            ExprKind::Attribute(root, first) => {
                Target::of(self.unbound_name(root)?, &[first, name])
            }
            _ => Target::of(self.unbound_name(base)?, &[name]),
        }
    }

    /// Evaluates `expr`, given that only `attribute` will be read from it or from its elements.
    /// For a module call this skips the other outputs, which may well depend on the reader.
    pub fn eval_for_attribute(&mut self, expr: &Expr, attribute: &SmolStr) -> Value {
        let (indexed, key) = match &expr.kind {
            ExprKind::Index(indexed, key) => (&**indexed, Some(key)),
            _ => (expr, None),
        };
        let Some(call) = self.module_call_named_by(indexed) else { return self.eval(expr) };

        let mut value =
            self.value_of(call.clone(), Aspect::Output(attribute.clone()), indexed.span);
        let Some(key) = key else { return value };
        let key = self.eval(key);
        // If the call has no `count` or `for_each`, `module.a["b"].c` reads the output `b`.
        if let Some(output) = key.as_str()
            && *self.instance_set(&call).keys == [InstanceKey::None]
        {
            value = self.value_of(call, Aspect::Output(output.into()), indexed.span);
        }
        self.index(&value, &key, expr.span)
    }

    fn module_call_named_by(&self, expr: &Expr) -> Option<Symbol> {
        let ExprKind::Attribute(base, name) = &expr.kind else { return None };
        match self.target(base, name)? {
            Target::Declared(call @ Symbol::ModuleCall(_)) => Some(call),
            _ => None,
        }
    }

    fn unbound_name<'e>(&self, expr: &'e Expr) -> Option<&'e SmolStr> {
        let ExprKind::Variable(name) = &expr.kind else { return None };
        let is_bound = self.template_variables.is_some()
            || self.bindings.iter().any(|(bound, _)| bound == name);
        if is_bound { None } else { Some(name) }
    }

    /// Returns the value of a symbol. An undeclared symbol is unknown and not an error, because
    /// `try` cannot catch it in Terraform, and because a syntax error may hide its block.
    pub fn value_of(&mut self, symbol: Symbol, aspect: Aspect, at: Span) -> Value {
        if let Err(unknown) = self.charge_or_unknown(STEP, at) {
            return unknown;
        }
        self.reference = at;
        let answer = self.query_symbol(symbol.clone(), aspect);
        self.reference = Span::NOWHERE;

        match answer {
            Some(Answer::Value(value)) => value,
            Some(_) => Value::unknown(format!("`{symbol}` is not declared"), at),
            None => Value::unknown(format!("`{symbol}` depends on itself"), at),
        }
    }

    fn builtin(&mut self, root: &str, name: &str, at: Span) -> Value {
        let text = match (root, name) {
            ("path", "root") => Some(".".into()),
            ("path", "cwd") => {
                let folder = self.run.inputs.working_folder(self.run.root);
                Some(folder.to_string_lossy().replace('\\', "/"))
            }
            ("path", "module") => {
                let module = self.run.module_instance(&self.module).ok();
                module.map(|module| self.run.files.as_path_module(&module.declarations.folder))
            }
            ("terraform" | "tofu", "workspace") => match self.query_input(Input::Workspace) {
                Some(Answer::Workspace(workspace)) => workspace,
                _ => None,
            },
            _ => None,
        };
        match text {
            Some(text) => Value::string(text, at),
            None => Value::unknown(format!("`{root}.{name}` is not known"), at),
        }
    }
}
