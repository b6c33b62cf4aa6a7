//! Compares values, and puts the items of a set in order.

use std::cmp::Ordering;
use std::fmt::Write;

use super::{Data, List, ListKind, Object, Value};
use crate::number;
use crate::span::Span;

impl Value {
    /// Implements Terraform's `==`, which converts nothing, so a list never equals a tuple. Returns
    /// `None` if the result cannot be known.
    pub fn equals(&self, other: &Value) -> Option<bool> {
        match (&self.data, &other.data) {
            (Data::Unknown(unknown), known) | (known, Data::Unknown(unknown)) => {
                // A partly known string is at least known to be a string.
                let is_other_type = !matches!(known, Data::String(_) | Data::Unknown(_));
                if unknown.partial.is_some() && is_other_type { Some(false) } else { None }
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

    /// Returns `None` if that cannot be known: null, unknown and empty values keep no type here.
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

    /// Compares the type of each value with that of the next. Returns `None` if that is
    /// inconclusive.
    pub fn are_of_one_type<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Option<bool> {
        all_hold(values.clone().zip(values.skip(1)).map(|(a, b)| a.has_type_of(b)))
    }

    /// Builds a set from items of one type, in Terraform's order. One sensitive item makes the
    /// whole set sensitive.
    pub fn set(items: impl IntoIterator<Item = Value>, origin: Span) -> Value {
        let mut keyed: Vec<_> = items.into_iter().map(|item| (item.fingerprint(), item)).collect();
        let sensitive = keyed.iter().any(|(_, item)| item.contains_sensitive());
        keyed.sort_by(|(a_key, a), (b_key, b)| order(a, b).then_with(|| a_key.cmp(b_key)));
        keyed.dedup_by(|(a_key, a), (b_key, b)| {
            a_key == b_key && a.is_wholly_known() && b.is_wholly_known()
        });
        Value::list(ListKind::Set, keyed.into_iter().map(|(_, item)| item), origin)
            .sensitive_if(sensitive)
    }

    /// Returns a text that is the same for equal values of one type. Terraform orders a set of
    /// collections by a text of this form.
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
    // Blocks are a list or a set, and only the provider's schema says which.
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

/// Returns `None` if the result depends on an answer that is unknown.
fn all_hold(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for answer in answers {
        match answer {
            Some(false) => return Some(false),
            None => result = None,
            Some(true) => {}
        }
    }
    result
}

fn order(a: &Value, b: &Value) -> Ordering {
    match (&a.data, &b.data) {
        (Data::Number(a), Data::Number(b)) => a.cmp(b),
        (Data::String(a), Data::String(b)) => a.text.cmp(&b.text),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn rank(value: &Value) -> u8 {
    match value.data {
        Data::Bool(_) => 0,
        Data::Number(_) => 1,
        Data::String(_) => 2,
        Data::List(_) | Data::Object(_) => 3,
        Data::Unknown(_) => 4,
        Data::Null => 5,
    }
}

fn write_fingerprint(value: &Value, out: &mut String) {
    match &value.data {
        Data::Unknown(_) => out.push('?'),
        Data::Null => out.push('~'),
        Data::Bool(flag) => out.push(if *flag { 'T' } else { 'F' }),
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
