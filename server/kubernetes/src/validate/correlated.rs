//! Walks a custom resource together with its live object.

use crate::field::Field;
use crate::json::Json;
use crate::schema::{ListType, Schema};

/// A field with its schema, and the value that it has in the live object.
///
/// Mirrors `NewCorrelatedObject` in `k8s.io/apiserver/pkg/cel/common`.
#[derive(Clone)]
pub(super) struct Correlated<'a> {
    pub field: Field<'a>,
    pub schema: &'a Schema,
    pub old: Option<&'a Json>,
    /// Whether the field is inside a list that the update leaves as it is.
    in_unchanged_list: bool,
}

impl<'a> Correlated<'a> {
    pub fn root(field: &Field<'a>, schema: &'a Schema, old: Option<&'a Json>) -> Correlated<'a> {
        Correlated { field: field.clone(), schema, old, in_unchanged_list: false }
    }

    /// Whether the update leaves this value as it is. The server then ignores the value's errors,
    /// which Kubernetes calls ratcheting.
    pub fn is_unchanged(&self) -> bool {
        self.in_unchanged_list || self.old.is_some_and(|old| old.equals(self.field.value))
    }

    /// Returns the members and items that have a schema.
    pub fn children(&self) -> impl Iterator<Item = Correlated<'a>> {
        let members = self.field.entries().filter_map(|(key, field)| {
            Some(Correlated {
                field,
                schema: self.schema.member(key)?,
                old: self.old.and_then(|old| old.get(key)),
                in_unchanged_list: self.in_unchanged_list,
            })
        });

        let in_unchanged_list = !self.field.value.items().is_empty() && self.is_unchanged();
        let items = self.field.items().filter_map(move |field| {
            let old = self.old_item(field.value);
            Some(Correlated { field, schema: self.schema.items()?, old, in_unchanged_list })
        });
        members.chain(items)
    }

    /// Finds an item in the live list. Only the items of a keyed list can be matched.
    fn old_item(&self, item: &Json) -> Option<&'a Json> {
        if self.schema.list_type != ListType::Map {
            return None;
        }
        self.old?.items().iter().find(|old| self.schema.is_same_item(item, old))
    }
}
