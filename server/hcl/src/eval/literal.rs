//! Evaluates literals, and the collections that hold nothing else.
//!
//! Most collections in a manifest are of that kind. Each is built once, so all instances of a block
//! share it, and an edit to something that the block reads leaves it alone.

use std::sync::OnceLock;

use crate::ast::{Expr, ExprKind, ObjectItem};
use crate::value::{Data, Entry, ListKind, Value};

pub(super) fn build_once(expr: &Expr, kept: &OnceLock<Box<Value>>) -> Value {
    Value::clone(kept.get_or_init(|| Box::new(build(expr))))
}

/// Any expression that is no literal gives an unknown.
pub(super) fn build(expr: &Expr) -> Value {
    let at = expr.span;
    match &expr.kind {
        ExprKind::Null => Value::null(at),
        ExprKind::Bool(flag) => Value::bool(*flag, at),
        ExprKind::Number(number) => Value::new(Data::Number(number.clone()), at),
        ExprKind::String(text) => Value::string(text.clone(), at),
        ExprKind::Tuple(items) => Value::list(ListKind::Tuple, items.iter().map(build), at),
        ExprKind::Object(items) => {
            Value::object(items.iter().filter_map(entry).collect(), false, at)
        }
        _ => Value::unknown("it is not a literal", at),
    }
}

fn entry(ObjectItem { key, value }: &ObjectItem) -> Option<Entry> {
    let ExprKind::String(name) = &key.kind else { return None };
    Some(Entry {
        key: name.clone(),
        key_span: key.span,
        value_span: value.span,
        value: build(value),
    })
}
