//! Evaluated values: cheap to clone, possibly unknown, and aware of where they were written.

mod compare;
pub(crate) mod json;
mod limits;
pub(crate) mod primitives;
mod reason;
mod summary;
mod text;
pub(crate) mod yaml;

use std::ops::Range;
use std::sync::Arc;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

use crate::span::Span;
pub(crate) use limits::MAX_DEPTH;
pub use limits::ValueError;
pub use reason::UnknownReason;
use summary::Summary;
pub use text::TextBuilder;
pub(crate) use text::{MappedText, to_nfc};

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
    pub reason: UnknownReason,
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
    /// A template or a file, in order. Bytes between pieces, such as those that `indent` adds, were
    /// written nowhere.
    Pieces(Vec<Piece>),
    /// The argument of `yamlencode` or `jsonencode`.
    Encoded(Value, Encoding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Yaml,
    Json,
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
    /// Came from the expression at `span`. The value may be unknown.
    Interpolated(Value),
    /// A directive at `span` that may write whole lines, and the unknown value that decides which.
    UnknownLines(Value),
}

#[derive(Clone, Debug)]
pub struct List {
    pub kind: ListKind,
    /// It comes from a `concat` of lists that may differ in type, of which Terraform makes a tuple.
    pub is_kind_unsure: bool,
    pub items: Arc<[Value]>,
    summary: Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Tuple,
    List,
    Set,
    /// Nested blocks of one type. Each item's origin is its block's header.
    Blocks,
    /// Nested blocks of which there may be more or fewer, as a `dynamic` block's `for_each` is
    /// unknown. That block's content is there once.
    OpenBlocks,
}

#[derive(Clone, Debug)]
pub struct Object {
    entries: Arc<[Entry]>,
    /// There may be more keys: it was merged with something unknown, or a key is unknown.
    pub is_open: bool,
    /// A map to Terraform's type system, not an object.
    pub is_map: bool,
    /// It comes from a `merge` of maps that may differ in type, of which Terraform makes an object.
    pub is_kind_unsure: bool,
    summary: Summary,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: SmolStr,
    /// Where the key is written: for a computed key its expression, for nested blocks the first
    /// one's header.
    pub key_span: Span,
    /// The expression written at the key.
    pub value_span: Span,
    pub value: Value,
}

impl Entry {
    /// An entry whose key is written nowhere but at `at`.
    pub fn at(key: impl Into<SmolStr>, value: Value, at: Span) -> Entry {
        Entry { key: key.into(), key_span: at, value_span: at, value }
    }

    pub fn with_value(&self, value: Value) -> Entry {
        Entry { key: self.key.clone(), key_span: self.key_span, value_span: self.value_span, value }
    }
}

impl List {
    /// False where there may be more or fewer items: unknown items of a set may turn out equal.
    pub fn has_known_length(&self) -> bool {
        match self.kind {
            ListKind::OpenBlocks => false,
            ListKind::Set => self.items.len() < 2 || !self.summary.has_unknown,
            _ => true,
        }
    }
}

impl Object {
    /// Of entries with one key the last counts, as in Terraform.
    pub fn new(mut entries: Vec<Entry>, open: bool) -> Object {
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        let summary = Summary::of(entries.iter().map(|entry| (entry.key.len(), &entry.value)));
        Object {
            entries: entries.into(),
            is_open: open,
            is_map: false,
            is_kind_unsure: false,
            summary,
        }
    }

    /// Sorted by key.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok()?;
        Some(&self.entries[index])
    }

    pub(crate) fn has_keys_of(&self, other: &Object) -> bool {
        self.entries.iter().map(|entry| &entry.key).eq(other.entries.iter().map(|entry| &entry.key))
    }
}

impl Value {
    pub fn new(data: Data, origin: Span) -> Value {
        Value { data, origin, sensitive: false }
    }

    pub fn unknown(reason: impl Into<UnknownReason>, origin: Span) -> Value {
        Value::new(
            Data::Unknown(Arc::new(Unknown { reason: reason.into(), partial: None })),
            origin,
        )
    }

    pub fn string(text: impl Into<SmolStr>, origin: Span) -> Value {
        Value::new(Data::String(Text { text: text.into(), source: None }), origin)
    }

    pub fn number(number: impl Into<BigDecimal>, origin: Span) -> Value {
        Value::new(Data::Number(Arc::new(number.into())), origin)
    }

    pub fn list(kind: ListKind, items: impl IntoIterator<Item = Value>, origin: Span) -> Value {
        let items: Arc<[Value]> = items.into_iter().collect();
        let summary = Summary::of(items.iter().map(|item| (0, item)));
        Value::new(Data::List(List { kind, is_kind_unsure: false, items, summary }), origin)
    }

    pub fn map(entries: Vec<Entry>, open: bool, origin: Span) -> Value {
        Value::new(Data::Object(Object { is_map: true, ..Object::new(entries, open) }), origin)
    }

    pub fn is_kind_unsure(&self) -> bool {
        matches!(
            self.data,
            Data::List(List { is_kind_unsure: true, .. })
                | Data::Object(Object { is_kind_unsure: true, .. })
        )
    }

    /// Has no effect but on a list or a map.
    pub(crate) fn of_unsure_kind(mut self, is_unsure: bool) -> Value {
        match &mut self.data {
            Data::List(list) => list.is_kind_unsure |= is_unsure && list.kind == ListKind::List,
            Data::Object(object) => object.is_kind_unsure |= is_unsure && object.is_map,
            _ => {}
        }
        self
    }

    pub fn bool(truth: bool, origin: Span) -> Value {
        Value::new(Data::Bool(truth), origin)
    }

    pub fn null(origin: Span) -> Value {
        Value::new(Data::Null, origin)
    }

    pub fn object(entries: Vec<Entry>, open: bool, origin: Span) -> Value {
        Value::new(Data::Object(Object::new(entries, open)), origin)
    }

    /// Makes the whole value sensitive if `sensitive` is set.
    pub fn sensitive_if(mut self, sensitive: bool) -> Value {
        // A source with a sensitive part says that the other parts may be shown, which is no longer
        // so.
        if sensitive && self.as_text().is_some_and(Text::has_sensitive_part) {
            self = match &self.data {
                Data::Unknown(unknown) => Value::unknown(unknown.reason.clone(), self.origin),
                _ => Value::string(self.as_str().unwrap_or_default(), self.origin),
            };
        }
        self.sensitive |= sensitive;
        self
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

    /// A string, or what is known of one.
    pub fn as_text(&self) -> Option<&Text> {
        match &self.data {
            Data::String(text) => Some(text),
            Data::Unknown(unknown) => unknown.partial.as_ref(),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(truth) => Some(truth),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&BigDecimal> {
        match &self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    /// As in "a string", for messages.
    pub fn type_name(&self) -> &'static str {
        match &self.data {
            Data::Unknown(_) => "an unknown value",
            Data::Null => "null",
            Data::Bool(_) => "a bool",
            Data::Number(_) => "a number",
            Data::String(_) => "a string",
            Data::List(list) if list.kind == ListKind::Set => "a set",
            Data::List(_) => "a list",
            Data::Object(_) => "an object",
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
