//! Evaluates an expression according to its kind, and reads attributes and elements of values.

use bigdecimal::ToPrimitive;
use smol_str::SmolStr;

use super::frame::{Frame, unknown_from};
use super::literal;
use crate::ast::{Expr, ExprKind, Items, Name};
use crate::span::Span;
use crate::types::{to_number, to_text};
use crate::value::{Data, ListKind, Object, Value};

/// The name that a splat binds its element to. No identifier can clash with it.
const SPLAT_ITEM: &str = "*";

impl Frame<'_, '_> {
    pub fn eval(&mut self, expr: &Expr) -> Value {
        self.nested(expr.span, |frame| frame.eval_kind(expr))
    }

    fn eval_kind(&mut self, expr: &Expr) -> Value {
        let at = expr.span;
        match &expr.kind {
            ExprKind::Invalid => Value::unknown("it has a syntax error", at),
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => {
                literal::build(expr)
            }
            ExprKind::Tuple(Items { value: Some(kept), .. })
            | ExprKind::Object(Items { value: Some(kept), .. }) => {
                self.bounded(literal::build_once(expr, kept))
            }
            ExprKind::Template(parts) => self.template(parts, at),
            ExprKind::Tuple(items) => self.tuple(items, at),
            ExprKind::Object(items) => self.object(items, at),
            ExprKind::Variable(name) => self.name(name, at),
            ExprKind::Attribute(base, name) => self.traverse(base, name, at),
            ExprKind::Index(base, key) => {
                let base = self.eval(base);
                let key = self.eval(key);
                self.index(&base, &key, at)
            }
            ExprKind::Splat(source, each) => self.splat(source, each, at),
            ExprKind::SplatItem => self.name(SPLAT_ITEM, at),
            ExprKind::Call(call) => self.call(call, at),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand, at),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, at),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise, at)
            }
            ExprKind::For(for_expr) => self.for_expression(for_expr, at),
            ExprKind::Parens(inner) => self.eval(inner),
        }
    }

    /// Evaluates `base.name`.
    fn traverse(&mut self, base: &Expr, name: &Name, at: Span) -> Value {
        if let Some(value) = self.reference(base, name, at) {
            return value;
        }
        let base = self.eval_for_attribute(base, &name.text);
        self.attribute(&base, &name.text, at)
    }

    fn attribute(&mut self, base: &Value, name: &str, at: Span) -> Value {
        let value = match &base.data {
            Data::Unknown(_) => self.as_switch(unknown_from(base, at), name),
            Data::Object(object) => match object.entry(name) {
                Some(entry) if object.is_open => self.as_switch(entry.value.clone(), name),
                Some(entry) => entry.value.clone(),
                None if object.is_open => {
                    Value::unknown(format!("`{name}` is not known before apply"), at)
                }
                None => self.error(format!("the object has no attribute `{name}`"), at),
            },
            // Only the provider's schema says whether a single nested block is an object or a list
            // of one, so both readings are accepted.
            Data::List(list) if list.kind == ListKind::Blocks && list.items.len() == 1 => {
                self.attribute(&list.items[0], name, at)
            }
            Data::List(list) if list.kind == ListKind::Open => unknown_from(base, at),
            _ => self.error(format!("`{name}` is read from something that is not an object"), at),
        };
        value.sensitive_if(base.sensitive)
    }

    pub fn index(&mut self, base: &Value, key: &Value, at: Span) -> Value {
        let value = match &base.data {
            Data::Null => self.error("null has no elements", at),
            Data::Unknown(_) => match key.as_str().filter(|_| !key.sensitive) {
                Some(name) => self.as_switch(unknown_from(base, at), name),
                None => unknown_from(base, at),
            },
            Data::Object(object) => self.index_object(object, key, at),
            Data::List(list) if list.kind == ListKind::Open => unknown_from(base, at),
            Data::List(list) if list.kind != ListKind::Set => self.index_list(&list.items, key, at),
            _ => self.error("only lists and maps have elements to index", at),
        };
        value.sensitive_if(base.sensitive || key.sensitive)
    }

    fn index_object(&mut self, object: &Object, key: &Value, at: Span) -> Value {
        let name = match to_text(key) {
            Ok(Some(name)) => name,
            Ok(None) => return unknown_from(key, at),
            Err(reason) => return self.error(reason, at),
        };
        let member = match object.entry(&name) {
            Some(entry) => entry.value.clone(),
            None if object.is_open => Value::unknown("the map is only partly known", at),
            None => return self.error("the map has no such key", at),
        };
        if object.is_open && !key.sensitive { self.as_switch(member, &name) } else { member }
    }

    fn index_list(&mut self, items: &[Value], key: &Value, at: Span) -> Value {
        let number = match to_number(key) {
            Ok(Some(number)) => number,
            Ok(None) => return unknown_from(key, at),
            Err(reason) => return self.error(reason, at),
        };
        match number.to_usize().and_then(|index| items.get(index)) {
            Some(item) if number.is_integer() => item.clone(),
            _ => self.error("the list has no such index", at),
        }
    }

    fn splat(&mut self, source: &Expr, each: &Expr, at: Span) -> Value {
        let source = match first_attribute(each) {
            Some(name) => self.eval_for_attribute(source, name),
            None => self.eval(source),
        };
        let (kind, items) = match &source.data {
            Data::Unknown(_) => return unknown_from(&source, at),
            Data::Null => (ListKind::Tuple, &[][..]),
            Data::List(list) if !list.has_known_length() => {
                return unknown_from(&source, at);
            }
            Data::List(list) if list.kind == ListKind::Tuple => (ListKind::Tuple, &list.items[..]),
            Data::List(list) => (ListKind::List, &list.items[..]),
            _ => (ListKind::Tuple, std::slice::from_ref(&source)),
        };

        let mut results = Vec::with_capacity(items.len());
        for item in items {
            self.bindings.push((SPLAT_ITEM.into(), item.clone()));
            results.push(self.eval(each));
            self.bindings.pop();
        }
        let list = Value::list(kind, results, at).sensitive_if(source.sensitive);
        self.bounded(list.of_unsure_kind(source.is_kind_unsure()))
    }
}

/// Returns the `a` of `[*].a.b[0]`.
fn first_attribute(each: &Expr) -> Option<&SmolStr> {
    match &each.kind {
        ExprKind::Attribute(base, name) if matches!(base.kind, ExprKind::SplatItem) => {
            Some(&name.text)
        }
        ExprKind::Attribute(base, _) | ExprKind::Index(base, _) | ExprKind::Splat(base, _) => {
            first_attribute(base)
        }
        _ => None,
    }
}
