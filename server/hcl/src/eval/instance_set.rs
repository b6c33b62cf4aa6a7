//! The instances that a block's `count` or `for_each` gives it.

use std::sync::Arc;

use crate::address::InstanceKey;
use crate::evaluation::Expansion;
use crate::span::Span;
use crate::value::{ListKind, Value};

pub(super) struct InstanceSet {
    /// The mode comes with the span of the argument's name.
    pub mode: Option<(ExpansionMode, Span)>,
    /// The keys of the instances that certainly exist, sorted.
    pub keys: Arc<[InstanceKey]>,
    /// The value of `count` or `each` for each key.
    pub iterators: Vec<Value>,
    /// If there may be other instances, this unknown value says why.
    pub unknown: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExpansionMode {
    Count,
    ForEach,
    /// OpenTofu's `enabled` in `lifecycle` gives one instance or none.
    Enabled,
}

impl InstanceSet {
    pub fn single() -> InstanceSet {
        InstanceSet {
            mode: None,
            keys: Arc::new([InstanceKey::None]),
            iterators: Vec::new(),
            unknown: None,
        }
    }

    pub fn unknown(mode: Option<(ExpansionMode, Span)>, unknown: Value) -> InstanceSet {
        InstanceSet { mode, keys: Arc::new([]), iterators: Vec::new(), unknown: Some(unknown) }
    }

    /// Returns the known keys, and one [`InstanceKey::Unknown`] if there may be more, so that the
    /// body is still checked.
    pub fn keys_to_check(&self) -> impl Iterator<Item = InstanceKey> {
        self.keys.iter().cloned().chain(self.unknown.as_ref().map(|_| InstanceKey::Unknown))
    }

    pub fn to_expansion(&self) -> Expansion {
        let Some((_, span)) = self.mode else { return Expansion::Single };
        let keys = if self.unknown.is_none() { Some(self.keys.clone()) } else { None };
        Expansion::Repeated { span, keys }
    }

    /// Combines the values of the instances into the value of a reference to the whole block.
    pub fn reference_value(
        &self,
        at: Span,
        mut value_of: impl FnMut(&InstanceKey) -> Value,
    ) -> Value {
        if let Some(unknown) = &self.unknown
            && self.keys.is_empty()
        {
            return unknown.clone();
        }
        match self.mode.map(|(mode, _)| mode) {
            Some(ExpansionMode::Enabled) if self.keys.is_empty() => Value::null(at),
            None | Some(ExpansionMode::Enabled) => value_of(&InstanceKey::None),
            Some(ExpansionMode::Count) => {
                Value::list(ListKind::Tuple, self.keys.iter().map(value_of), at)
            }
            Some(ExpansionMode::ForEach) => {
                let fields = self.keys.iter().filter_map(|key| match key {
                    InstanceKey::Name(name) => Some((name.clone(), value_of(key))),
                    _ => None,
                });
                Value::synthetic_object(fields, self.unknown.is_some(), at)
            }
        }
    }
}
