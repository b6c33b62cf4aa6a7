//! Evaluates tuples, objects and `for` expressions. Templates and `dynamic` blocks share the
//! iteration.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::frame::{Frame, unknown_from};
use crate::ast::{Expr, ExprKind, For, Name, ObjectItem};
use crate::limits::STEP;
use crate::span::Span;
use crate::types::to_text;
use crate::value::{Data, Entry, ListKind, Object, Value};

/// One element of a collection that a loop goes through.
pub(super) struct Element<'v> {
    pub key: Value,
    pub value: Value,
    /// The element's entry, if the collection is an object.
    pub entry: Option<&'v Entry>,
}

impl Element<'_> {
    /// Builds the value of `each`, or of the iterator of a `dynamic` block.
    pub fn into_iterator(self, at: Span) -> Value {
        let fields =
            [(SmolStr::new_static("key"), self.key), (SmolStr::new_static("value"), self.value)];
        Value::synthetic_object(fields, false, at)
    }
}

/// Whether a collection certainly has the elements that it shows, and no others.
pub(super) fn has_known_elements(collection: &Value) -> bool {
    match &collection.data {
        Data::Object(object) => !object.is_open,
        Data::List(list) => list.has_known_length(),
        _ => false,
    }
}

/// Returns the elements that a collection certainly has, in Terraform's order.
pub(super) fn elements(collection: &Value) -> impl Iterator<Item = Element<'_>> {
    let entries = collection.as_object().map_or(&[][..], Object::entries);
    let (items, is_set) = match &collection.data {
        Data::List(list) if list.kind != ListKind::Open => {
            (&list.items[..], list.kind == ListKind::Set)
        }
        _ => (&[][..], false),
    };
    let is_complete = has_known_elements(collection);

    let of_object = entries.iter().map(|entry| Element {
        key: Value::string(entry.key.clone(), entry.key_span),
        value: entry.value.clone(),
        entry: Some(entry),
    });
    let of_list = (0u64..)
        .zip(items)
        .filter(move |(_, item)| is_complete || item.is_wholly_known())
        .map(move |(index, item)| Element {
            key: if is_set { item.clone() } else { Value::number(index, Span::NOWHERE) },
            value: item.clone(),
            entry: None,
        });
    of_object.chain(of_list).map(|Element { key, value, entry }| Element {
        key: key.sensitive_if(collection.sensitive),
        value: value.sensitive_if(collection.sensitive),
        entry,
    })
}

/// What the keys and conditions seen so far mean for the collection that is being built.
#[derive(Default)]
struct KeyStatus {
    /// The last key or condition that was unknown.
    unknown: Option<Value>,
    is_sensitive: bool,
}

impl Frame<'_, '_> {
    pub fn tuple(&mut self, items: &[Expr], at: Span) -> Value {
        let tuple = Value::list(ListKind::Tuple, items.iter().map(|item| self.eval(item)), at);
        self.bounded(tuple)
    }

    pub fn object(&mut self, items: &[ObjectItem], at: Span) -> Value {
        let mut keys = KeyStatus::default();
        let mut entries = Vec::with_capacity(items.len());
        for item in items {
            let key = self.key(&item.key, &mut keys);
            let value = self.eval(&item.value);
            if let Some(key) = key {
                let key_span = item.key.span;
                entries.push(Entry { key, key_span, value_span: item.value.span, value });
            }
        }
        let object = Value::object(entries, keys.unknown.is_some(), at);
        self.bounded(object.sensitive_if(keys.is_sensitive))
    }

    fn key(&mut self, expr: &Expr, keys: &mut KeyStatus) -> Option<SmolStr> {
        if let ExprKind::String(key) = &expr.kind {
            return Some(key.clone());
        }
        let key = self.eval(expr);
        keys.is_sensitive |= key.sensitive;
        match to_text(&key) {
            Ok(Some(key)) => return Some(key),
            Ok(None) => keys.unknown = Some(unknown_from(&key, expr.span)),
            Err(reason) => keys.unknown = Some(self.error(reason, expr.span)),
        }
        None
    }

    /// Evaluates the collection of a loop. Anything that is not a collection gives an unknown.
    pub fn collection(&mut self, expr: &Expr) -> Value {
        let collection = self.eval(expr);
        if elements(&collection).next().is_none() {
            self.note_switch();
        }
        match collection.data {
            Data::Object(_) | Data::List(_) | Data::Unknown(_) => collection,
            _ => self.error("only a list, set or map can be iterated over", expr.span),
        }
    }

    /// Calls `body` for each element, with the loop's variables bound. Fails with an unknown if a
    /// limit ends the loop early.
    pub fn iterate(
        &mut self,
        collection: &Value,
        key_name: Option<&Name>,
        value_name: &Name,
        mut body: impl FnMut(&mut Self, Option<&Entry>),
    ) -> Result<(), Value> {
        let outer = self.bindings.len();
        for Element { mut key, value, entry } in elements(collection) {
            // An element that a scenario has made up may be that of a map.
            if self.in_scenario() && entry.is_none() && value.is_unknown() {
                key = value.clone();
            }
            if let Some(key_name) = key_name {
                self.bindings.push((key_name.text.clone(), key));
            }
            self.bindings.push((value_name.text.clone(), value));
            body(self, entry);
            self.bindings.truncate(outer);
            self.charge_or_unknown(STEP, value_name.span)?;
        }
        Ok(())
    }

    pub fn for_expression(&mut self, for_expr: &For, at: Span) -> Value {
        let collection = self.collection(&for_expr.collection);
        let collection = self.guess_elements(collection);
        // An object can be open. In a tuple or a group, a missing element would move the others.
        let may_be_open = for_expr.key.is_some() && !for_expr.is_grouped;
        let mut keys = KeyStatus::default();
        if !has_known_elements(&collection) {
            if collection.is_unknown() || !may_be_open {
                return unknown_from(&collection, at);
            }
            keys.unknown = Some(unknown_from(&collection, at));
        }
        if elements(&collection).next().is_none() {
            self.try_condition_without_element(for_expr, at);
        }

        let mut entries = Vec::new();
        let key_name = for_expr.key_name.as_ref();
        let outcome = self.iterate(&collection, key_name, &for_expr.value_name, |frame, source| {
            entries.extend(frame.for_item(for_expr, source, &mut keys));
        });
        if let Err(unknown) = outcome {
            return unknown;
        }

        let result = match keys.unknown {
            Some(unknown) if !may_be_open => Value { origin: at, ..unknown },
            _ if for_expr.key.is_none() => {
                Value::list(ListKind::Tuple, entries.into_iter().map(|entry| entry.value), at)
            }
            _ if for_expr.is_grouped => grouped(entries, at),
            unknown => self.object_with_distinct_keys(entries, unknown.is_some(), at),
        };
        self.bounded(result.sensitive_if(collection.sensitive || keys.is_sensitive))
    }

    /// Terraform first tries the condition on an unknown element, so it can fail even if the
    /// collection is empty.
    fn try_condition_without_element(&mut self, for_expr: &For, at: Span) {
        let Some(condition) = &for_expr.condition else { return };
        let outer = self.bindings.len();
        let element = Value::unknown("there is no element", at);
        if let Some(key_name) = &for_expr.key_name {
            self.bindings.push((key_name.text.clone(), element.clone()));
        }
        self.bindings.push((for_expr.value_name.text.clone(), element));
        self.eval(condition);
        self.bindings.truncate(outer);
    }

    fn object_with_distinct_keys(&mut self, entries: Vec<Entry>, is_open: bool, at: Span) -> Value {
        let count = entries.len();
        let object = Value::object(entries, is_open, at);
        if object.child_count() != Some(count) {
            return self.error("two items of a `for` expression have the same key", at);
        }
        object
    }

    /// Evaluates one iteration. `source` is the element's entry if the loop is over an object. A
    /// key or a value that is passed on unchanged keeps the span that it has there.
    fn for_item(
        &mut self,
        for_expr: &For,
        source: Option<&Entry>,
        keys: &mut KeyStatus,
    ) -> Option<Entry> {
        if let Some(condition) = &for_expr.condition {
            let value = self.eval(condition);
            keys.is_sensitive |= value.sensitive;
            match self.condition_value(&value, condition.span) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(unknown) => {
                    keys.unknown = Some(unknown);
                    return None;
                }
            }
        }

        let mut key = SmolStr::default();
        let mut key_span = Span::NOWHERE;
        if let Some(expr) = &for_expr.key {
            key = self.key(expr, keys)?;
            key_span = match (source, &for_expr.key_name) {
                (Some(source), Some(name)) if is_variable(expr, name) => source.key_span,
                _ => expr.span,
            };
        }
        let value_span = match source {
            Some(source) if is_variable(&for_expr.value, &for_expr.value_name) => source.value_span,
            _ => for_expr.value.span,
        };
        Some(Entry { key, key_span, value_span, value: self.eval(&for_expr.value) })
    }
}

fn is_variable(expr: &Expr, name: &Name) -> bool {
    matches!(&expr.kind, ExprKind::Variable(variable) if *variable == name.text)
}

/// Builds the result of `{ for ... : key => value... }`.
fn grouped(entries: Vec<Entry>, at: Span) -> Value {
    let mut groups: BTreeMap<SmolStr, (Span, Vec<Value>)> = BTreeMap::new();
    for entry in entries {
        let (_, items) = groups.entry(entry.key).or_insert((entry.key_span, Vec::new()));
        items.push(entry.value);
    }
    let entries = groups.into_iter().map(|(key, (key_span, items))| {
        let value = Value::list(ListKind::Tuple, items, at);
        Entry { key, key_span, value_span: at, value }
    });
    Value::object(entries.collect(), false, at)
}
