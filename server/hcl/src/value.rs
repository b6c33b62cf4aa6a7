//! Evaluated values. They are cheap to clone, may be unknown, and know where they were written.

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

pub(crate) use self::limits::MAX_DEPTH;
pub use self::limits::ValueError;
pub use self::reason::UnknownReason;
pub(crate) use self::summary::Summary;
pub use self::text::TextBuilder;
pub(crate) use self::text::{MappedText, to_nfc};
use crate::span::Span;

#[derive(Clone, Debug)]
pub struct Value {
    pub data: Data,
    /// The literal or the expression that made the value. A reference passes it on unchanged.
    pub origin: Span,
    /// If a collection is sensitive, so is everything inside it.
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
    /// The known parts of a string that is only partly known.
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
    /// The pieces of a template or a file, in order. Bytes between pieces, such as those that
    /// `indent` adds, are not written in any file.
    Pieces(Vec<Piece>),
    /// The argument of `yamlencode` or `jsonencode`.
    Encoded(Value, Encoding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Yaml,
    Json,
}

impl Encoding {
    /// Writes a value as `yamlencode` or `jsonencode` does. An unknown part becomes a hole.
    pub(crate) fn emit(self, value: &Value, out: &mut TextBuilder) {
        match self {
            Encoding::Yaml => yaml::emit(value, out),
            Encoding::Json => json::emit(value, out),
        }
    }
}

/// A part of a string, with the place that it came from. An unknown piece is called a hole.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The piece's bytes in the string. The range of a hole is empty.
    pub range: Range<u32>,
    pub span: Span,
    pub kind: PieceKind,
}

#[derive(Clone, Debug)]
pub enum PieceKind {
    /// The text is written at `span`, byte for byte unless it contains an escape.
    Literal,
    /// The text came from the expression at `span`. The value may be unknown.
    Interpolated(Value),
    /// The directive at `span` may write whole lines, depending on this unknown value.
    UnknownLines(Value),
}

#[derive(Clone, Debug)]
pub struct List {
    pub kind: ListKind,
    /// The list may be a tuple to Terraform, because it is a `concat` of lists that may differ in
    /// type.
    pub is_kind_unsure: bool,
    pub items: Arc<[Value]>,
    pub(crate) summary: Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Tuple,
    List,
    Set,
    /// Nested blocks of one type. Each item's origin is its block's header.
    Blocks,
    /// Nested blocks whose number is not known, because a `dynamic` block's `for_each` is unknown.
    /// The content of that block appears once. A partly known YAML sequence has this kind too.
    Open,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) entries: Arc<[Entry]>,
    /// The object may have more keys, because it was merged with an unknown or has an unknown key.
    pub is_open: bool,
    /// Terraform's type system calls this a map, and not an object.
    pub is_map: bool,
    /// The map may be an object to Terraform, because it is a `merge` of maps that may differ in
    /// type.
    pub is_kind_unsure: bool,
    pub(crate) summary: Summary,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: SmolStr,
    /// Where the key is written. That is the expression of a computed key, or the header of the
    /// first of several nested blocks.
    pub key_span: Span,
    /// The expression that is written after the key.
    pub value_span: Span,
    pub value: Value,
}

impl Entry {
    /// Creates an entry whose key and value are both attributed to `at`.
    pub fn at(key: impl Into<SmolStr>, value: Value, at: Span) -> Entry {
        Entry { key: key.into(), key_span: at, value_span: at, value }
    }

    pub fn with_value(&self, value: Value) -> Entry {
        Entry { key: self.key.clone(), key_span: self.key_span, value_span: self.value_span, value }
    }
}

impl List {
    /// Whether the number of items is certain. Unknown items of a set may turn out to be equal.
    pub fn has_known_length(&self) -> bool {
        match self.kind {
            ListKind::Open => false,
            ListKind::Set => self.items.len() < 2 || !self.summary.has_unknown,
            _ => true,
        }
    }
}

impl Object {
    /// If several entries have the same key, the last one wins, as in Terraform.
    pub fn new(mut entries: Vec<Entry>, is_open: bool) -> Object {
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        let summary = Summary::of(entries.iter().map(|entry| (entry.key.len(), &entry.value)));
        Object { entries: entries.into(), is_open, is_map: false, is_kind_unsure: false, summary }
    }

    /// Returns the entries, sorted by key.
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
        let unknown = Unknown { reason: reason.into(), partial: None };
        Value::new(Data::Unknown(Arc::new(unknown)), origin)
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

    pub fn map(entries: Vec<Entry>, is_open: bool, origin: Span) -> Value {
        Value::new(Data::Object(Object { is_map: true, ..Object::new(entries, is_open) }), origin)
    }

    pub fn is_kind_unsure(&self) -> bool {
        matches!(
            self.data,
            Data::List(List { is_kind_unsure: true, .. })
                | Data::Object(Object { is_kind_unsure: true, .. })
        )
    }

    /// Sets `is_kind_unsure` if the value is a list or a map.
    pub(crate) fn of_unsure_kind(mut self, is_unsure: bool) -> Value {
        match &mut self.data {
            Data::List(list) => list.is_kind_unsure |= is_unsure && list.kind == ListKind::List,
            Data::Object(object) => object.is_kind_unsure |= is_unsure && object.is_map,
            _ => {}
        }
        self
    }

    pub fn bool(flag: bool, origin: Span) -> Value {
        Value::new(Data::Bool(flag), origin)
    }

    pub fn null(origin: Span) -> Value {
        Value::new(Data::Null, origin)
    }

    pub fn object(entries: Vec<Entry>, is_open: bool, origin: Span) -> Value {
        Value::new(Data::Object(Object::new(entries, is_open)), origin)
    }

    /// Builds an object that is not written in any file, such as `each`.
    pub(crate) fn synthetic_object(
        fields: impl IntoIterator<Item = (SmolStr, Value)>,
        is_open: bool,
        at: Span,
    ) -> Value {
        let entries = fields.into_iter().map(|(key, value)| Entry {
            key,
            key_span: at,
            value_span: value.origin,
            value,
        });
        Value::object(entries.collect(), is_open, at)
    }

    /// Makes the whole value sensitive if `sensitive` is true.
    pub fn sensitive_if(mut self, sensitive: bool) -> Value {
        // A string that has a sensitive piece implies that its other pieces may be shown. That is
        // no longer so, and the pieces must go.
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

    /// Returns a string, or the known parts of an unknown one.
    pub fn as_text(&self) -> Option<&Text> {
        match &self.data {
            Data::String(text) => Some(text),
            Data::Unknown(unknown) => unknown.partial.as_ref(),
            _ => None,
        }
    }

    /// Returns the number of known bytes of a string, and 0 for any other value.
    pub(crate) fn text_length(&self) -> usize {
        self.as_text().map_or(0, |text| text.text.len())
    }

    pub(crate) fn text_source(&self) -> Option<&TextSource> {
        self.as_text()?.source.as_deref()
    }

    pub(crate) fn is_encoded_as_json(&self) -> bool {
        matches!(self.text_source(), Some(TextSource::Encoded(_, Encoding::Json)))
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&BigDecimal> {
        match &self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Names the type for a message, as in "a string".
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

    pub(crate) fn as_list(&self) -> Option<&List> {
        match &self.data {
            Data::List(list) => Some(list),
            _ => None,
        }
    }

    /// Whether the value is the list of a block's nested blocks of one type.
    pub fn is_block_list(&self) -> bool {
        let Data::List(list) = &self.data else { return false };
        matches!(list.kind, ListKind::Blocks | ListKind::Open)
    }

    pub fn as_items(&self) -> Option<&[Value]> {
        Some(&self.as_list()?.items)
    }

    pub fn as_object(&self) -> Option<&Object> {
        match &self.data {
            Data::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Returns the number of known items or entries, or `None` if the value is not a collection.
    pub(crate) fn child_count(&self) -> Option<usize> {
        match &self.data {
            Data::List(list) => Some(list.items.len()),
            Data::Object(object) => Some(object.entries.len()),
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
