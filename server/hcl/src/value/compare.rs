//! Equality, and the order of a set.

use std::cmp::Ordering;
use std::fmt::Write;

use super::{Data, List, ListKind, Object, Value};
use crate::number;
use crate::span::Span;

impl Value {
    /// Terraform's `==`, which converts nothing: a list never equals a tuple. `None` where it
    /// cannot be told.
    pub fn equals(&self, other: &Value) -> Option<bool> {
        match (&self.data, &other.data) {
            (Data::Unknown(unknown), known) | (known, Data::Unknown(unknown)) => {
                let is_other_type = !matches!(known, Data::String(_) | Data::Unknown(_));
                (unknown.partial.is_some() && is_other_type).then_some(false)
            }
            (Data::Null, Data::Null) => Some(true),
            (Data::Bool(a), Data::Bool(b)) => Some(a == b),
            (Data::Number(a), Data::Number(b)) => Some(a == b),
            (Data::String(a), Data::String(b)) => Some(a.text == b.text),
            (Data::List(a), Data::List(b)) => lists_equal(a, b),
            (Data::Object(a), Data::Object(b)) => objects_equal(a, b),
            _ => Some(false),
        }
    }

    /// `None` where it cannot be told: null, unknown and empty values keep no type here.
    fn has_type_of(&self, other: &Value) -> Option<bool> {
        let pairs: Vec<_> = match (&self.data, &other.data) {
            (Data::Null | Data::Unknown(_), _) | (_, Data::Null | Data::Unknown(_)) => return None,
            _ if self.is_kind_unsure() || other.is_kind_unsure() => return None,
            (Data::List(a), Data::List(b)) if a.kind == b.kind => match a.kind {
                ListKind::Tuple if a.items.len() != b.items.len() => return Some(false),
                ListKind::Tuple => a.items.iter().zip(b.items.iter()).collect(),
                _ => vec![(a.items.first()?, b.items.first()?)],
            },
            (Data::Object(a), Data::Object(b)) if a.is_open || b.is_open => return None,
            (Data::Object(a), Data::Object(b)) if a.is_map && b.is_map => {
                vec![(&a.entries().first()?.value, &b.entries().first()?.value)]
            }
            (Data::Object(a), Data::Object(b)) if !a.is_map && !b.is_map && a.has_keys_of(b) => {
                a.entries().iter().zip(b.entries()).map(|(a, b)| (&a.value, &b.value)).collect()
            }
            (Data::List(_) | Data::Object(_), _) => return Some(false),
            (a, b) => return Some(std::mem::discriminant(a) == std::mem::discriminant(b)),
        };
        all_hold(pairs.into_iter().map(|(a, b)| a.has_type_of(b)))
    }

    /// As far as each can be told from its neighbour.
    pub fn are_of_one_type<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Option<bool> {
        all_hold(values.clone().zip(values.skip(1)).map(|(a, b)| a.has_type_of(b)))
    }

    /// A set of items of one type, in Terraform's order. One sensitive item makes all of it
    /// sensitive.
    pub fn set(items: impl IntoIterator<Item = Value>, origin: Span) -> Value {
        let mut keyed: Vec<_> = items.into_iter().map(|item| (item.fingerprint(), item)).collect();
        let sensitive = keyed.iter().any(|(_, item)| item.contains_sensitive());
        keyed.sort_by(|a, b| order(&a.1, &b.1).then_with(|| a.0.cmp(&b.0)));
        keyed.dedup_by(|a, b| a.0 == b.0 && a.1.is_wholly_known() && b.1.is_wholly_known());
        Value::list(ListKind::Set, keyed.into_iter().map(|(_, item)| item), origin)
            .sensitive_if(sensitive)
    }

    /// The same for equal values of one type. Terraform orders a set of collections by a text of
    /// this form.
    pub(crate) fn fingerprint(&self) -> String {
        let mut text = String::new();
        write_fingerprint(self, &mut text);
        text
    }
}

fn lists_equal(a: &List, b: &List) -> Option<bool> {
    if !a.has_known_length() || !b.has_known_length() {
        return None;
    }
    if a.items.len() != b.items.len() {
        return Some(false);
    }
    // Blocks are a list or a set, as the provider's schema says.
    if a.kind == ListKind::Blocks || b.kind == ListKind::Blocks {
        return None;
    }
    if a.kind != b.kind {
        return Some(false);
    }
    // Empty collections are equal only if their element types are, which values here do not keep.
    if a.items.is_empty() && a.kind != ListKind::Tuple {
        return None;
    }
    all_equal(a.items.iter().zip(b.items.iter()))
}

fn objects_equal(a: &Object, b: &Object) -> Option<bool> {
    if a.is_open || b.is_open {
        return None;
    }
    if a.is_map != b.is_map || !a.has_keys_of(b) {
        return Some(false);
    }
    if a.is_map && a.entries().is_empty() {
        return None;
    }
    all_equal(a.entries().iter().zip(b.entries()).map(|(a, b)| (&a.value, &b.value)))
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<bool> {
    all_hold(pairs.map(|(a, b)| a.equals(b)))
}

/// `None` where it depends on an answer that is unknown.
fn all_hold(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut verdict = Some(true);
    for answer in answers {
        match answer {
            Some(false) => return Some(false),
            None => verdict = None,
            Some(true) => {}
        }
    }
    verdict
}

fn order(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| match value.data {
        Data::Bool(_) => 0,
        Data::Number(_) => 1,
        Data::String(_) => 2,
        Data::List(_) | Data::Object(_) => 3,
        Data::Unknown(_) => 4,
        Data::Null => 5,
    };
    match (&a.data, &b.data) {
        (Data::Number(a), Data::Number(b)) => a.cmp(b),
        (Data::String(a), Data::String(b)) => a.text.cmp(&b.text),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn write_fingerprint(value: &Value, out: &mut String) {
    match &value.data {
        Data::Unknown(_) => out.push('?'),
        Data::Null => out.push('~'),
        Data::Bool(truth) => out.push(if *truth { 'T' } else { 'F' }),
        Data::Number(value) => out.push_str(&number::format(value)),
        Data::String(text) => _ = write!(out, "{:?}", text.text.as_str()),
        Data::List(list) => {
            let is_tuple = list.kind == ListKind::Tuple;
            out.push(if is_tuple { '<' } else { '[' });
            for item in list.items.iter() {
                write_fingerprint(item, out);
                out.push(';');
            }
            out.push(if is_tuple { '>' } else { ']' });
        }
        Data::Object(object) => {
            out.push(if object.is_map { '{' } else { '<' });
            for entry in object.entries() {
                _ = write!(out, "{:?}:", entry.key.as_str());
                write_fingerprint(&entry.value, out);
                out.push(';');
            }
            out.push(if object.is_map { '}' } else { '>' });
        }
    }
}
