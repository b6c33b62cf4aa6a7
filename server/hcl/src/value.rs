//! Evaluated values: cheap to clone, possibly unknown, and aware of where they were written.

use std::ops::Range;
use std::sync::Arc;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

use crate::span::Span;

#[derive(Clone, Debug)]
pub struct Value {
    pub data: Data,
    /// The literal or the expression that made the value. A reference passes it on unchanged.
    pub origin: Span,
    /// Covers everything below, too.
    pub sensitive: bool,
}

#[derive(Clone, Debug)]
pub enum Data {
    Unknown(Arc<Unknown>),
    Null,
    Bool(bool),
    Number(Arc<BigDecimal>),
    String(Text),
    List(List),
    Object(Object),
}

#[derive(Clone, Debug)]
pub struct Unknown {
    /// For the user, as in "`var.region` has no value". Never holds a sensitive value.
    pub reason: SmolStr,
    /// What is known of a string that is not known whole.
    pub partial: Option<Text>,
}

/// A string, and how it was made, so that decoding it as YAML or JSON keeps origins.
#[derive(Clone, Debug)]
pub struct Text {
    pub text: SmolStr,
    pub source: Option<Arc<TextSource>>,
}

#[derive(Debug)]
pub enum TextSource {
    /// A template or a file, in order.
    Pieces(Vec<Piece>),
    /// The argument of `yamlencode` or `jsonencode`.
    Encoded(Value),
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// Bytes of the string. Empty for an unknown piece.
    pub range: Range<u32>,
    pub span: Span,
    pub kind: PieceKind,
}

#[derive(Clone, Debug)]
pub enum PieceKind {
    /// Stands in the source at `span`, byte for byte unless it holds an escape.
    Literal,
    /// Came from the expression at `span`. The value may be unknown, or have a source of its own.
    Interpolated(Value),
}

#[derive(Clone, Debug)]
pub struct List {
    pub kind: ListKind,
    pub items: Arc<[Value]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Tuple,
    List,
    Set,
    /// Nested blocks of one type. Each item's origin is its block's header.
    Blocks,
    /// Nested blocks of which there may be more or fewer, as a `dynamic` block's `for_each` is unknown.
    /// That block's content is there once.
    OpenBlocks,
}

#[derive(Clone, Debug)]
pub struct Object {
    entries: Arc<[Entry]>,
    /// There may be more keys: it was merged with something unknown, or a key is unknown.
    pub open: bool,
    /// A map to Terraform's type system, not an object.
    pub is_map: bool,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: SmolStr,
    /// Where the key is written: for a computed key its expression, for nested blocks the first one's header.
    pub key_span: Span,
    /// The expression written at the key.
    pub value_span: Span,
    pub value: Value,
}

impl Object {
    /// Of entries with one key the last counts, as in Terraform.
    pub fn new(mut entries: Vec<Entry>, open: bool) -> Object {
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        Object { entries: entries.into(), open, is_map: false }
    }

    /// Sorted by key.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok()?;
        Some(&self.entries[index])
    }
}

impl Value {
    pub fn new(data: Data, origin: Span) -> Value {
        Value { data, origin, sensitive: false }
    }

    pub fn unknown(reason: impl Into<SmolStr>, origin: Span) -> Value {
        Value::new(Data::Unknown(Arc::new(Unknown { reason: reason.into(), partial: None })), origin)
    }

    pub fn string(text: impl Into<SmolStr>, origin: Span) -> Value {
        Value::new(Data::String(Text { text: text.into(), source: None }), origin)
    }

    pub fn number(number: impl Into<BigDecimal>, origin: Span) -> Value {
        Value::new(Data::Number(Arc::new(number.into())), origin)
    }

    pub fn list(kind: ListKind, items: impl IntoIterator<Item = Value>, origin: Span) -> Value {
        Value::new(Data::List(List { kind, items: items.into_iter().collect() }), origin)
    }

    pub fn object(entries: Vec<Entry>, open: bool, origin: Span) -> Value {
        Value::new(Data::Object(Object::new(entries, open)), origin)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::String(text) => Some(&text.text),
            _ => None,
        }
    }

    pub fn as_items(&self) -> Option<&[Value]> {
        match &self.data {
            Data::List(list) => Some(&list.items),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&Object> {
        match &self.data {
            Data::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.as_object()?.entry(key)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value)
    }
}
