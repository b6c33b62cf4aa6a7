//! Tuples, objects and `for` expressions, and the iteration that templates and `dynamic` blocks
//! share with them.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::frame::{Frame, unknown_from};
use crate::ast::{Expr, ExprKind, For, Name, ObjectItem};
use crate::limits::STEP;
use crate::span::Span;
use crate::types::to_text;
use crate::value::{Data, Entry, ListKind, Value};

/// One turn of a loop.
pub(super) struct Element<'v> {
    pub key: Value,
    pub value: Value,
    /// Where the collection is an object.
    pub entry: Option<&'v Entry>,
}

/// Whether a collection surely has the elements that it shows, and no others.
pub(super) fn has_known_elements(collection: &Value) -> bool {
    match &collection.data {
        Data::Object(object) => !object.is_open,
        Data::List(list) => list.has_known_length(),
        _ => false,
    }
}

/// The elements that a collection surely has, in Terraform's order.
pub(super) fn elements(collection: &Value) -> impl Iterator<Item = Element<'_>> {
    let (entries, items, is_set) = match &collection.data {
        Data::Object(object) => (object.entries(), &[][..], false),
        Data::List(list) if list.kind != ListKind::OpenBlocks => {
            (&[][..], &list.items[..], list.kind == ListKind::Set)
        }
        _ => (&[][..], &[][..], false),
    };
    let named = entries
        .iter()
        .map(|entry| (Value::string(entry.key.clone(), entry.key_span), &entry.value, Some(entry)));
    let is_whole = has_known_elements(collection);
    let listed = (0u64..).zip(items).filter(move |(_, item)| is_whole || item.is_wholly_known());
    let listed = listed.map(move |(index, item)| {
        (if is_set { item.clone() } else { Value::number(index, Span::NOWHERE) }, item, None)
    });
    named.chain(listed).map(|(key, value, entry)| Element {
        key: key.sensitive_if(collection.sensitive),
        value: value.clone().sensitive_if(collection.sensitive),
        entry,
    })
}

/// What is amiss with the keys and conditions seen so far.
#[derive(Default)]
struct KeyStatus {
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
            let (key, value) = (self.key(&item.key, &mut keys), self.eval(&item.value));
            entries.extend(key.map(|key| Entry {
                key,
                key_span: item.key.span,
                value_span: item.value.span,
                value,
            }));
        }
        self.bounded(
            Value::object(entries, keys.unknown.is_some(), at).sensitive_if(keys.is_sensitive),
        )
    }

    fn key(&mut self, expr: &Expr, keys: &mut KeyStatus) -> Option<SmolStr> {
        if let ExprKind::String(key) = &expr.kind {
            return Some(key.clone());
        }
        let key = self.eval(expr);
        keys.is_sensitive |= key.sensitive;
        keys.unknown = Some(match to_text(&key) {
            Ok(Some(key)) => return Some(key),
            Ok(None) => unknown_from(&key, expr.span),
            Err(why) => self.error(why, expr.span),
        });
        None
    }

    /// The collection of a loop, or an unknown.
    pub fn collection(&mut self, expr: &Expr) -> Value {
        let collection = self.eval(expr);
        match collection.data {
            Data::Object(_) | Data::List(_) | Data::Unknown(_) => collection,
            _ => self.error("only a list, set or map can be iterated over", expr.span),
        }
    }

    /// Calls `turn` for each element with the loop's variables set. Fails with an unknown if a
    /// limit cuts it short.
    pub fn iterate(
        &mut self,
        collection: &Value,
        (key_name, value_name): (Option<&Name>, &Name),
        mut turn: impl FnMut(&mut Self, Option<&Entry>),
    ) -> Result<(), Value> {
        let outer = self.bindings.len();
        for Element { key, value, entry } in elements(collection) {
            self.bindings.extend(key_name.map(|name| (name.text.clone(), key)));
            self.bindings.push((value_name.text.clone(), value));
            turn(self, entry);
            self.bindings.truncate(outer);
            self.charge_or_unknown(STEP, value_name.span)?;
        }
        Ok(())
    }

    pub fn for_expression(&mut self, for_expr: &For, at: Span) -> Value {
        let collection = self.collection(&for_expr.collection);
        let tolerates_gaps = for_expr.key.is_some() && !for_expr.is_grouped;
        let mut keys = KeyStatus::default();
        if !has_known_elements(&collection) {
            if collection.is_unknown() || !tolerates_gaps {
                return unknown_from(&collection, at);
            }
            keys.unknown = Some(unknown_from(&collection, at));
        }
        let mut entries = Vec::new();
        let names = (for_expr.key_name.as_ref(), &for_expr.value_name);
        // Terraform tries the condition on an unknown element first, so it can fail even if there
        // is no element.
        if let (Some(condition), None) = (&for_expr.condition, elements(&collection).next()) {
            let (outer, element) = (self.bindings.len(), Value::unknown("there is no element", at));
            self.bindings.extend(
                names
                    .0
                    .into_iter()
                    .chain([names.1])
                    .map(|name| (name.text.clone(), element.clone())),
            );
            self.eval(condition);
            self.bindings.truncate(outer);
        }
        let add = |frame: &mut Self, from: Option<&Entry>| {
            entries.extend(frame.for_item(for_expr, from, &mut keys))
        };
        if let Err(unknown) = self.iterate(&collection, names, add) {
            return unknown;
        }
        let result = match (keys.unknown, &for_expr.key) {
            (Some(unknown), _) if !tolerates_gaps => Value { origin: at, ..unknown },
            (_, None) => {
                Value::list(ListKind::Tuple, entries.into_iter().map(|entry| entry.value), at)
            }
            _ if for_expr.is_grouped => grouped(entries, at),
            (gap, _) => {
                let count = entries.len();
                let object = Value::object(entries, gap.is_some(), at);
                let has_twins =
                    object.as_object().is_some_and(|object| object.entries().len() < count);
                if has_twins {
                    self.error("two items of a `for` expression have the same key", at)
                } else {
                    object
                }
            }
        };
        self.bounded(result.sensitive_if(collection.sensitive || keys.is_sensitive))
    }

    /// A key or value that is passed on as it is keeps the place where it was written.
    fn for_item(
        &mut self,
        for_expr: &For,
        from: Option<&Entry>,
        keys: &mut KeyStatus,
    ) -> Option<Entry> {
        if let Some(condition) = &for_expr.condition {
            let value = self.eval(condition);
            keys.is_sensitive |= value.sensitive;
            self.condition_value(&value, condition.span)
                .map_err(|unknown| keys.unknown = Some(unknown))
                .ok()?
                .then_some(())?;
        }
        let (key, key_span) = match &for_expr.key {
            Some(expr) => {
                let passed_on = from.filter(|_| is_variable(expr, for_expr.key_name.as_ref()));
                (self.key(expr, keys)?, passed_on.map_or(expr.span, |entry| entry.key_span))
            }
            None => (SmolStr::default(), Span::NOWHERE),
        };
        let passed_on = from.filter(|_| is_variable(&for_expr.value, Some(&for_expr.value_name)));
        let value_span = passed_on.map_or(for_expr.value.span, |entry| entry.value_span);
        Some(Entry { key, key_span, value_span, value: self.eval(&for_expr.value) })
    }
}

fn is_variable(expr: &Expr, name: Option<&Name>) -> bool {
    matches!((&expr.kind, name), (ExprKind::Variable(variable), Some(name)) if *variable == name.text)
}

fn grouped(entries: Vec<Entry>, at: Span) -> Value {
    let mut groups: BTreeMap<SmolStr, (Span, Vec<Value>)> = BTreeMap::new();
    for entry in entries {
        groups.entry(entry.key).or_insert((entry.key_span, Vec::new())).1.push(entry.value);
    }
    let entry = |(key, (key_span, items))| Entry {
        key,
        key_span,
        value_span: at,
        value: Value::list(ListKind::Tuple, items, at),
    };
    Value::object(groups.into_iter().map(entry).collect(), false, at)
}

/// An object that no file spells out, such as `each`.
pub(super) fn synthetic_object(
    fields: impl IntoIterator<Item = (SmolStr, Value)>,
    open: bool,
    at: Span,
) -> Value {
    let entry = |(key, value): (SmolStr, Value)| Entry {
        key,
        key_span: at,
        value_span: value.origin,
        value,
    };
    Value::object(fields.into_iter().map(entry).collect(), open, at)
}
