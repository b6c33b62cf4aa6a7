//! JSON that may be partly unknown. Values are compact and cheap to clone, since thousands of live
//! objects stay in memory.

use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JsonMap {
    entries: Arc<[(SmolStr, Json)]>,
    /// Whether the map may have more keys than those that are known.
    pub open: bool,
}

impl JsonMap {
    pub fn get(&self, key: &str) -> Option<&Json> {
        find_sorted(&self.entries, key)
    }

    /// Returns the entries, sorted by key.
    pub fn entries(&self) -> &[(SmolStr, Json)] {
        &self.entries
    }

    pub fn with_open(self, open: bool) -> JsonMap {
        JsonMap { open, ..self }
    }
}

/// Looks a key up in entries that are sorted by key. Checks spend much of their time here.
pub(crate) fn find_sorted<'a, T>(entries: &'a [(SmolStr, T)], key: &str) -> Option<&'a T> {
    // Most keys differ in length, so in a short list most comparisons end at once.
    const MAX_LINEAR_SEARCH: usize = 64;
    let index = if entries.len() <= MAX_LINEAR_SEARCH {
        entries.iter().position(|(name, _)| name.len() == key.len() && name == key)?
    } else {
        entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok()?
    };
    Some(&entries[index].1)
}

/// Splits a path such as `metadata.name`. For short texts, an array is a quicker pattern than a `char`.
pub(crate) fn split_dotted(keys: &str) -> impl Iterator<Item = &str> {
    keys.split(['.'])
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

    /// Follows keys that are joined by dots, as in `object.at_dotted("metadata.name")`.
    pub fn at_dotted(&self, keys: &str) -> Option<&Json> {
        split_dotted(keys).try_fold(self, Json::get)
    }

    /// Returns a copy of the string at these dotted keys.
    pub(crate) fn string_at(&self, keys: &str) -> Option<SmolStr> {
        self.at_dotted(keys)?.as_str().map(SmolStr::from)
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

    /// Returns a copy with the field set to `value`, adding any parents that are missing. If
    /// `value` is `None`, a map loses the key and a list's item becomes null.
    pub fn with_field(&self, path: &[Step], value: Option<Json>) -> Json {
        match path {
            [] => value.unwrap_or_default(),
            [Step::Index(index), rest @ ..] => self.with_item(*index, rest, value),
            [Step::Key(key), rest @ ..] => self.with_member(key, rest, value),
        }
    }

    fn with_item(&self, index: usize, rest: &[Step], value: Option<Json>) -> Json {
        let length = self.items().len();
        let appends = index == length && value.is_some();
        if !matches!(self, Json::List(_) | Json::Null) || (index >= length && !appends) {
            return self.clone();
        }

        let mut items = self.items().to_vec();
        if appends {
            items.push(Json::Null);
        }
        items[index] = items[index].with_field(rest, value);
        Json::List(items.into())
    }

    fn with_member(&self, key: &SmolStr, rest: &[Step], value: Option<Json>) -> Json {
        let old = self.get(key);
        if !matches!(self, Json::Map(_) | Json::Null) || (old.is_none() && value.is_none()) {
            return self.clone();
        }

        let entry = if value.is_none() && rest.is_empty() {
            None
        } else {
            Some((key.clone(), old.unwrap_or(&Json::Null).with_field(rest, value)))
        };
        let others = self.entries().iter().filter(|(name, _)| name != key).cloned();
        Json::Map(JsonMap::from_iter(others.chain(entry)).with_open(self.is_open()))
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
                a.entries.len() == b.entries.len()
                    && pairs.all(|((a_key, a), (b_key, b))| a_key == b_key && a.equals(b))
            }
            _ => self == other,
        }
    }

    /// Drops the null members of maps, at any depth.
    pub fn without_nulls(&self) -> Json {
        match self {
            _ if !self.has_null_member() => self.clone(),
            Json::List(items) => Json::List(items.iter().map(Json::without_nulls).collect()),
            Json::Map(map) => {
                let entries = map
                    .entries
                    .iter()
                    .filter(|(_, member)| *member != Json::Null)
                    .map(|(key, member)| (key.clone(), member.without_nulls()));
                Json::Map(JsonMap::from_iter(entries).with_open(map.open))
            }
            other => other.clone(),
        }
    }

    fn has_null_member(&self) -> bool {
        let mut members = self.entries().iter().map(|(_, member)| member);
        members.any(|member| *member == Json::Null || member.has_null_member())
            || self.items().iter().any(Json::has_null_member)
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
            Json::Map(map) => !map.open && map.entries.iter().all(|(_, member)| member.is_known()),
            _ => true,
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

/// An unknown member is left out of its map. An unknown item becomes `null`, so that later items
/// keep their indexes.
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
                let known =
                    map.entries.iter().filter(|(_, member)| !matches!(member, Json::Unknown));
                serializer.collect_map(known.map(|(key, member)| (key, member)))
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
