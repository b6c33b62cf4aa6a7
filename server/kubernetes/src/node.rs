//! JSON that may be partly unknown. It is shared and compact, since thousands of live objects stay
//! in memory.

use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use crate::path::{FieldPath, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Node {
    Unknown,
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(SmolStr),
    List(Arc<[Node]>),
    Map(Map),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map {
    entries: Arc<[(SmolStr, Node)]>,
    /// There may be more keys.
    pub open: bool,
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Node> {
        let index = self.entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok()?;
        Some(&self.entries[index].1)
    }

    /// Sorted by key.
    pub fn entries(&self) -> &[(SmolStr, Node)] {
        &self.entries
    }

    pub fn with_open(self, open: bool) -> Map {
        Map { open, ..self }
    }
}

/// Of entries with one key the last counts.
impl FromIterator<(SmolStr, Node)> for Map {
    fn from_iter<I: IntoIterator<Item = (SmolStr, Node)>>(entries: I) -> Map {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Map { entries: entries.into(), open: false }
    }
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    pub fn step(&self, step: &Step) -> Option<&Node> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.items().get(*index),
        }
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Node> {
        path.0.iter().try_fold(self, Node::step)
    }

    /// Follows keys alone, as in `node.dotted("metadata.name")`.
    pub fn dotted(&self, keys: &str) -> Option<&Node> {
        keys.split('.').try_fold(self, Node::get)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Node::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Node::Int(number) => Some(*number),
            Node::Float(number) if number.fract() == 0.0 && number.abs() < 2_f64.powi(63) => {
                Some(*number as i64)
            }
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Node::Int(number) => Some(*number as f64),
            Node::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Node::Map(map) => Some(map),
            _ => None,
        }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Node] {
        match self {
            Node::List(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is a map.
    pub fn entries(&self) -> &[(SmolStr, Node)] {
        self.as_map().map_or(&[], Map::entries)
    }

    /// A copy with the field set, and its parents added; or, given `None`, with the field taken out
    /// of its map.
    pub fn with(&self, path: &[Step], value: Option<Node>) -> Node {
        let Some((step, rest)) = path.split_first() else { return value.unwrap_or_default() };
        match (step, self) {
            (Step::Index(at), Node::List(items))
                if *at < items.len() + usize::from(value.is_some()) =>
            {
                let mut items = items.to_vec();
                items.resize(items.len().max(at + 1), Node::Null);
                items[*at] = items[*at].with(rest, value);
                Node::List(items.into())
            }
            (Step::Index(0), Node::Null) if value.is_some() => {
                Node::List([self.with(rest, value)].into())
            }
            (Step::Key(key), Node::Map(_) | Node::Null)
                if value.is_some() || self.get(key).is_some() =>
            {
                let is_kept = value.is_some() || !rest.is_empty();
                let member = is_kept
                    .then(|| (key.clone(), self.get(key).unwrap_or(&Node::Null).with(rest, value)));
                let others = self.entries().iter().filter(|(name, _)| name != key).cloned();
                Node::Map(others.chain(member).collect::<Map>().with_open(self.is_open()))
            }
            _ => self.clone(),
        }
    }

    /// Whether this is a map that may have more keys.
    pub fn is_open(&self) -> bool {
        self.as_map().is_some_and(|map| map.open)
    }

    /// Equality as JSON has it, where `1` and `1.0` are one number.
    pub fn equals(&self, other: &Node) -> bool {
        match (self, other) {
            (Node::Int(_), Node::Float(_)) | (Node::Float(_), Node::Int(_)) => {
                self.as_number() == other.as_number()
            }
            (Node::List(a), Node::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.equals(b))
            }
            (Node::Map(a), Node::Map(b)) => {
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
    pub fn without_nulls(&self) -> Node {
        match self {
            Node::List(items) => Node::List(items.iter().map(Node::without_nulls).collect()),
            Node::Map(map) => {
                let set = map.entries.iter().filter(|(_, node)| *node != Node::Null);
                Node::Map(
                    set.map(|(key, node)| (key.clone(), node.without_nulls()))
                        .collect::<Map>()
                        .with_open(map.open),
                )
            }
            other => other.clone(),
        }
    }

    /// As JSON, cut to a length that suits a message.
    pub fn brief(&self) -> String {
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
            Node::Unknown => false,
            Node::List(items) => items.iter().all(Node::is_known),
            Node::Map(map) => !map.open && map.entries.iter().all(|(_, node)| node.is_known()),
            _ => true,
        }
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Node {
        Node::String(text.into())
    }
}

/// Prints as JSON on one line.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// An unknown member is left out of a map; an unknown item is `null`, which keeps the later
/// indexes.
impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Node::Unknown | Node::Null => serializer.serialize_unit(),
            Node::Bool(value) => serializer.serialize_bool(*value),
            Node::Int(value) => serializer.serialize_i64(*value),
            Node::Float(value) => serializer.serialize_f64(*value),
            Node::String(text) => serializer.serialize_str(text),
            Node::List(items) => serializer.collect_seq(items.iter()),
            Node::Map(map) => {
                let known = map.entries.iter().filter(|(_, node)| !matches!(node, Node::Unknown));
                serializer.collect_map(known.map(|(key, node)| (key, node)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(i64::try_from(value).map_or(Node::Float(value as f64), Node::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Float(value))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Node::Map)
    }
}
