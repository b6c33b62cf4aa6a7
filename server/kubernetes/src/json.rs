//! JSON that may be partly unknown. Values are compact and cheap to clone, since thousands of live
//! objects stay in memory.

mod copies;
mod serialization;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smol_str::SmolStr;
use triomphe::ThinArc;

use crate::path::{FieldPath, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json {
    /// A value that is not known until Terraform applies, or that kubetf cannot evaluate.
    Unknown,
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(SmolStr),
    List(Arc<[Json]>),
    Map(JsonMap),
}

#[derive(Clone)]
pub struct JsonMap {
    /// A thin pointer keeps a `Json` as small as its string.
    entries: ThinArc<(), (SmolStr, Json)>,
    /// Whether the map may have more keys than those that are known.
    pub open: bool,
}

impl JsonMap {
    /// The keys must be sorted and distinct.
    fn from_sorted(entries: impl ExactSizeIterator<Item = (SmolStr, Json)>, open: bool) -> JsonMap {
        JsonMap { entries: ThinArc::from_header_and_iter((), entries), open }
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        // Checks spend much of their time here. Most keys differ in length, so in a short list most
        // comparisons end at once.
        const MAX_LINEAR_SEARCH: usize = 64;
        let entries = self.entries();
        let index = if entries.len() <= MAX_LINEAR_SEARCH {
            entries.iter().position(|(name, _)| name.len() == key.len() && name == key)?
        } else {
            entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok()?
        };
        Some(&entries[index].1)
    }

    /// Returns the entries, sorted by key.
    pub fn entries(&self) -> &[(SmolStr, Json)] {
        &self.entries.slice
    }

    pub fn with_open(self, open: bool) -> JsonMap {
        JsonMap { open, ..self }
    }
}

impl Default for JsonMap {
    fn default() -> JsonMap {
        JsonMap::from_sorted(std::iter::empty(), false)
    }
}

impl fmt::Debug for JsonMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JsonMap")
            .field("entries", &self.entries())
            .field("open", &self.open)
            .finish()
    }
}

/// Most maps have kept their address since they were copied, which spares a look inside.
impl PartialEq for JsonMap {
    fn eq(&self, other: &JsonMap) -> bool {
        let [own, others] = [self.entries(), other.entries()];
        self.open == other.open && (std::ptr::eq(own, others) || own == others)
    }
}

/// Splits a path such as `metadata.name`. On such short texts, `str::split` takes several times as
/// long.
pub(crate) fn split_dotted(keys: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    keys.as_bytes().split(|byte| *byte == b'.').map(move |bytes| {
        let key = &keys[start..start + bytes.len()];
        start += bytes.len() + 1;
        key
    })
}

/// If several entries have the same key, the last one wins.
impl FromIterator<(SmolStr, Json)> for JsonMap {
    fn from_iter<I: IntoIterator<Item = (SmolStr, Json)>>(entries: I) -> JsonMap {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            // The sort is stable, and `dedup_by` keeps the first of each run.
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        JsonMap::from_sorted(entries.into_iter(), false)
    }
}

impl Json {
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_map()?.get(key)
    }

    pub fn child(&self, step: &Step) -> Option<&Json> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.items().get(*index),
        }
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Json> {
        path.0.iter().try_fold(self, Json::child)
    }

    /// Follows keys that are joined by dots, as in `object.at_dotted("metadata.name")`.
    pub fn at_dotted(&self, keys: &str) -> Option<&Json> {
        split_dotted(keys).try_fold(self, Json::get)
    }

    /// Returns a copy of the string at these dotted keys.
    pub(crate) fn string_at(&self, keys: &str) -> Option<SmolStr> {
        self.at_dotted(keys)?.as_str().map(SmolStr::from)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Json::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Json::Int(number) => Some(*number),
            Json::Float(number) if number.fract() == 0.0 && number.abs() < 2_f64.powi(63) => {
                Some(*number as i64)
            }
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Json::Int(number) => Some(*number as f64),
            Json::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&JsonMap> {
        match self {
            Json::Map(map) => Some(map),
            _ => None,
        }
    }

    /// Returns the items of a list, and none for any other value.
    pub fn items(&self) -> &[Json] {
        match self {
            Json::List(items) => items,
            _ => &[],
        }
    }

    /// Returns the entries of a map, and none for any other value.
    pub fn entries(&self) -> &[(SmolStr, Json)] {
        self.as_map().map_or(&[], JsonMap::entries)
    }

    /// Returns the members of a map or the items of a list, each with the step that leads to it.
    pub fn children(&self) -> impl Iterator<Item = (Step, &Json)> {
        let members = self.entries().iter().map(|(key, member)| (Step::Key(key.clone()), member));
        let items = self.items().iter().enumerate();
        members.chain(items.map(|(index, item)| (Step::Index(index), item)))
    }

    /// Whether this is a map that may have more keys.
    pub fn is_open(&self) -> bool {
        self.as_map().is_some_and(|map| map.open)
    }

    /// Compares as JSON does. Unlike `==`, this takes `1` and `1.0` to be the same number.
    pub fn equals(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::Int(_), Json::Float(_)) | (Json::Float(_), Json::Int(_)) => {
                self.as_number() == other.as_number()
            }
            (Json::List(a), Json::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.equals(b))
            }
            (Json::Map(a), Json::Map(b)) => {
                let mut pairs = a.entries().iter().zip(b.entries());
                a.entries().len() == b.entries().len()
                    && pairs.all(|((a_key, a), (b_key, b))| a_key == b_key && a.equals(b))
            }
            _ => self == other,
        }
    }

    /// Returns the value as JSON, cut to a length that suits a message.
    pub fn to_short_string(&self) -> String {
        const MAX_CHARS: usize = 60;

        let text = self.to_string();
        match text.char_indices().nth(MAX_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    /// Whether nothing at or below this value is unknown or open.
    pub fn is_known(&self) -> bool {
        match self {
            Json::Unknown => false,
            Json::List(items) => items.iter().all(Json::is_known),
            Json::Map(map) => {
                !map.open && map.entries().iter().all(|(_, member)| member.is_known())
            }
            _ => true,
        }
    }
}

impl Hash for Json {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::mem::discriminant(self).hash(hasher);
        match self {
            Json::Unknown | Json::Null => {}
            Json::Bool(flag) => flag.hash(hasher),
            Json::Int(number) => number.hash(hasher),
            Json::Float(number) => number.to_bits().hash(hasher),
            Json::String(text) => text.hash(hasher),
            Json::List(items) => items.hash(hasher),
            Json::Map(map) => map.entries().hash(hasher),
        }
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Json {
        Json::String(text.into())
    }
}

/// A value prints as JSON on one line.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
