//! The items of a tuple or an object.

use std::ops::Deref;
use std::sync::OnceLock;

use super::{Expr, ExprKind, ObjectItem};
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Items<T> {
    items: Box<[T]>,
    /// A collection that holds only literals keeps its value here, once it has been evaluated. For
    /// any other collection, this is `None`.
    pub(crate) value: Option<OnceLock<Box<Value>>>,
}

impl ExprKind {
    pub(crate) fn tuple(items: Vec<Expr>) -> ExprKind {
        let value = items.iter().all(Expr::is_literal).then(OnceLock::new);
        ExprKind::Tuple(Items { items: items.into(), value })
    }

    pub(crate) fn object(items: Vec<ObjectItem>) -> ExprKind {
        let is_literal = |item: &ObjectItem| {
            matches!(item.key.kind, ExprKind::String(_)) && item.value.is_literal()
        };
        let value = items.iter().all(is_literal).then(OnceLock::new);
        ExprKind::Object(Items { items: items.into(), value })
    }
}

impl Expr {
    fn is_literal(&self) -> bool {
        match &self.kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => true,
            ExprKind::Tuple(items) => items.value.is_some(),
            ExprKind::Object(items) => items.value.is_some(),
            _ => false,
        }
    }
}

impl<T> Deref for Items<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<'a, T> IntoIterator for &'a Items<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}
