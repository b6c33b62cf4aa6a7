//! JSON that may be partly unknown. It is shared and compact, since thousands of live objects stay
//! in memory.

use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use crate::path::{FieldPath, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json {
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JsonMap {
    entries: Arc<[(SmolStr, Json)]>,
    /// There may be more keys.
    pub open: bool,
}

impl JsonMap {
    pub fn get(&self, key: &str) -> Option<&Json> {
        let index = self.entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok()?;
        Some(&self.entries[index].1)
    }

    /// Sorted by key.
    pub fn entries(&self) -> &[(SmolStr, Json)] {
        &self.entries
    }

    pub fn with_open(self, open: bool) -> JsonMap {
        JsonMap { open, ..self }
    }
}

/// Of entries with one key the last counts.
impl FromIterator<(SmolStr, Json)> for JsonMap {
    fn from_iter<I: IntoIterator<Item = (SmolStr, Json)>>(entries: I) -> JsonMap {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        JsonMap { entries: entries.into(), open: false }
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

    /// Follows keys alone, as in `node.dotted("metadata.name")`.
    pub fn at_dotted(&self, keys: &str) -> Option<&Json> {
        keys.split('.').try_fold(self, Json::get)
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

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Json] {
        match self {
            Json::List(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is a map.
    pub fn entries(&self) -> &[(SmolStr, Json)] {
        self.as_map().map_or(&[], JsonMap::entries)
    }

    /// A copy with the field set, and its parents added; or, given `None`, with the field taken out
    /// of its map.
    pub fn with_field(&self, path: &[Step], value: Option<Json>) -> Json {
        let Some((step, rest)) = path.split_first() else { return value.unwrap_or_default() };
        match (step, self) {
            (Step::Index(at), Json::List(items))
                if *at < items.len() + usize::from(value.is_some()) =>
            {
                let mut items = items.to_vec();
                items.resize(items.len().max(at + 1), Json::Null);
                items[*at] = items[*at].with_field(rest, value);
                Json::List(items.into())
            }
            (Step::Index(0), Json::Null) if value.is_some() => {
                Json::List([self.with_field(rest, value)].into())
            }
            (Step::Key(key), Json::Map(_) | Json::Null)
                if value.is_some() || self.get(key).is_some() =>
            {
                let is_kept = value.is_some() || !rest.is_empty();
                let member = is_kept.then(|| {
                    (key.clone(), self.get(key).unwrap_or(&Json::Null).with_field(rest, value))
                });
                let others = self.entries().iter().filter(|(name, _)| name != key).cloned();
                Json::Map(others.chain(member).collect::<JsonMap>().with_open(self.is_open()))
            }
            _ => self.clone(),
        }
    }

    /// Whether this is a map that may have more keys.
    pub fn is_open(&self) -> bool {
        self.as_map().is_some_and(|map| map.open)
    }

    /// Equality as JSON has it, where `1` and `1.0` are one number.
    pub fn equals(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::Int(_), Json::Float(_)) | (Json::Float(_), Json::Int(_)) => {
                self.as_number() == other.as_number()
            }
            (Json::List(a), Json::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.equals(b))
            }
            (Json::Map(a), Json::Map(b)) => {
                a.entries.len() == b.entries.len()
                    && a.entries
                        .iter()
                        .zip(b.entries.iter())
                        .all(|(a, b)| a.0 == b.0 && a.1.equals(&b.1))
            }
            _ => self == other,
        }
    }

    /// Drops the null members of maps, at any depth.
    pub fn without_nulls(&self) -> Json {
        match self {
            Json::List(items) => Json::List(items.iter().map(Json::without_nulls).collect()),
            Json::Map(map) => {
                let set = map.entries.iter().filter(|(_, node)| *node != Json::Null);
                Json::Map(
                    set.map(|(key, node)| (key.clone(), node.without_nulls()))
                        .collect::<JsonMap>()
                        .with_open(map.open),
                )
            }
            other => other.clone(),
        }
    }

    /// As JSON, cut to a length that suits a message.
    pub fn to_short_string(&self) -> String {
        const LENGTH: usize = 60;
        let text = self.to_string();
        match text.char_indices().nth(LENGTH) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    /// Whether nothing at or below this node is unknown or open.
    pub fn is_known(&self) -> bool {
        match self {
            Json::Unknown => false,
            Json::List(items) => items.iter().all(Json::is_known),
            Json::Map(map) => !map.open && map.entries.iter().all(|(_, node)| node.is_known()),
            _ => true,
        }
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Json {
        Json::String(text.into())
    }
}

/// Prints as JSON on one line.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// An unknown member is left out of a map; an unknown item is `null`, which keeps the later
/// indexes.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Json::Unknown | Json::Null => serializer.serialize_unit(),
            Json::Bool(value) => serializer.serialize_bool(*value),
            Json::Int(value) => serializer.serialize_i64(*value),
            Json::Float(value) => serializer.serialize_f64(*value),
            Json::String(text) => serializer.serialize_str(text),
            Json::List(items) => serializer.collect_seq(items.iter()),
            Json::Map(map) => {
                let known = map.entries.iter().filter(|(_, node)| !matches!(node, Json::Unknown));
                serializer.collect_map(known.map(|(key, node)| (key, node)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(i64::try_from(value).map_or(Json::Float(value as f64), Json::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        Ok(Json::Float(value))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Json::Map)
    }
}
