//! Facts about everything inside a value. They are computed as a collection is built, because a
//! walk over shared parts could take exponentially more time than the value takes memory.

use super::{Data, ListKind, Text, TextSource, UnknownReason, Value};

/// What each value weighs besides its text and its children.
const NODE_WEIGHT: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    weight: u32,
    depth: u16,
    pub(super) has_unknown: bool,
    has_sensitive: bool,
}

impl Summary {
    /// Sums up the children of a collection, each of which comes with the length of its key.
    pub(super) fn of<'a>(children: impl Iterator<Item = (usize, &'a Value)>) -> Summary {
        let mut summary = Summary::default();
        for (key_length, child) in children {
            let weight = u32::try_from(key_length + child.weight()).unwrap_or(u32::MAX);
            summary.weight = summary.weight.saturating_add(weight);
            summary.depth = summary.depth.max(u16::try_from(child.depth()).unwrap_or(u16::MAX));
            summary.has_unknown |= !child.is_wholly_known();
            summary.has_sensitive |= child.contains_sensitive();
        }
        summary
    }
}

impl Value {
    pub fn is_wholly_known(&self) -> bool {
        match &self.data {
            Data::Unknown(_) => false,
            Data::List(list) => list.kind != ListKind::Open && !list.summary.has_unknown,
            Data::Object(object) => !object.is_open && !object.summary.has_unknown,
            _ => true,
        }
    }

    pub fn contains_sensitive(&self) -> bool {
        self.sensitive || self.summary().is_some_and(|summary| summary.has_sensitive)
    }

    /// Says why the value is not wholly known, or returns `None` if it is.
    pub fn unknown_reason(&self) -> Option<UnknownReason> {
        if self.is_wholly_known() {
            return None;
        }
        let inside = match &self.data {
            Data::Unknown(unknown) => Some(unknown.reason.clone()),
            Data::List(list) => list.items.iter().find_map(Value::unknown_reason),
            Data::Object(object) => {
                object.entries().iter().find_map(|entry| entry.value.unknown_reason())
            }
            _ => None,
        };
        inside.or(Some("a collection is only partly known".into()))
    }

    /// Estimates the bytes that a copy of the value would take if it shared nothing.
    pub fn weight(&self) -> usize {
        let inside = match (&self.data, self.as_text()) {
            (_, Some(text)) => text.weight(),
            (Data::Number(number), _) => {
                number.fractional_digit_count().unsigned_abs().min(1 << 30) as usize
            }
            _ => self.summary().map_or(0, |summary| summary.weight as usize),
        };
        inside + NODE_WEIGHT
    }

    pub fn depth(&self) -> usize {
        match self.text_source() {
            Some(TextSource::Encoded(value, _)) => value.depth() + 1,
            _ => self.summary().map_or(0, |summary| usize::from(summary.depth) + 1),
        }
    }

    fn summary(&self) -> Option<&Summary> {
        match &self.data {
            Data::List(list) => Some(&list.summary),
            Data::Object(object) => Some(&object.summary),
            _ => None,
        }
    }
}

impl Text {
    fn weight(&self) -> usize {
        match self.source.as_deref() {
            Some(TextSource::Pieces(pieces)) => self.text.len() + pieces.len() * NODE_WEIGHT,
            Some(TextSource::Encoded(value, _)) => self.text.len().max(value.weight()),
            None => self.text.len(),
        }
    }
}
