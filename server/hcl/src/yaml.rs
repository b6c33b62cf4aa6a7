//! Decodes YAML to values that keep their origins, even where the text has holes.

mod documents;
mod input;
mod reader;
mod scalars;

use self::documents::document_ranges;
pub use self::documents::{split, split_at_dashes};
use self::input::ParserInput;
use crate::span::Span;
use crate::value::{Data, ListKind, MappedText, TextSource, Value};

/// Each hole costs a scan of its line, and a string that doubles itself can put any number of holes
/// on one line.
const MAX_HOLES: usize = 10_000;

/// The readers of YAML differ in what a plain scalar means, and in how they treat merge keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// YAML as `yamldecode` reads it.
    Terraform,
    /// YAML 1.1 as kubectl and `manifest_decode` read it. Empty documents are left out.
    Kubernetes,
    /// Text that is already known to be JSON.
    Json,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    pub span: Span,
    /// The message never quotes the text, which may be a secret.
    pub message: String,
    /// The text may be valid, but it is too large or too deep for kubetf.
    pub exceeds_limit: bool,
}

/// Decodes the documents of a string.
///
/// A hole gives an unknown value, an open object or a list of unknown length. A document that does
/// not parse is unknown if a hole may be the cause. If the string is sensitive only through what
/// was interpolated into it, only those parts of the result are sensitive.
pub fn decode(text: &Value, dialect: Dialect) -> Result<Vec<Value>, DecodeError> {
    if text.is_unknown() && text.as_text().is_none() {
        return Ok(vec![text.clone()]);
    }
    let mut documents = Vec::new();
    match text.text_source() {
        Some(TextSource::Encoded(value, _)) if dialect == Dialect::Kubernetes => {
            documents.push(value.clone());
        }
        Some(TextSource::Encoded(value, _)) => documents.push(as_decoded(value)),
        Some(TextSource::Pieces(_)) | None => {
            let mapped = MappedText::of(text);
            if mapped.pieces().iter().filter(|piece| piece.hole().is_some()).count() > MAX_HOLES {
                return Ok(vec![text.to_unknown()]);
            }
            // Each document is read by itself, so that a hole which spoils one leaves the others.
            let input = ParserInput::of(&mapped, text.origin);
            for range in document_ranges(input.text()) {
                documents.extend(reader::read(&input, range, dialect)?);
            }
        }
    }

    if dialect == Dialect::Kubernetes {
        documents.retain(|document| !document.is_null());
    }
    let is_sensitive = text.is_wholly_sensitive();
    Ok(documents.into_iter().map(|document| document.sensitive_if(is_sensitive)).collect())
}

/// Whether a string needs no quotes, because both Terraform and Kubernetes read it back unchanged,
/// even inside brackets.
pub fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c))
        && decodes_to_itself(text, Dialect::Terraform)
        && decodes_to_itself(text, Dialect::Kubernetes)
}

fn decodes_to_itself(text: &str, dialect: Dialect) -> bool {
    let documents = decode(&Value::string(text, Span::NOWHERE), dialect).unwrap_or_default();
    documents.first().and_then(Value::as_str) == Some(text)
}

/// Returns where a byte of a string was written.
pub(crate) fn locate(text: &Value, offset: usize) -> Span {
    ParserInput::of(&MappedText::of(text), text.origin).span(offset..offset + 1)
}

/// Returns what encoding and decoding would make of a value: every list becomes a tuple, and every
/// map an object.
fn as_decoded(value: &Value) -> Value {
    let data = match &value.data {
        Data::List(list) if list.has_known_length() => {
            Value::list(ListKind::Tuple, list.items.iter().map(as_decoded), value.origin).data
        }
        Data::Object(object) => {
            let entries =
                object.entries().iter().map(|entry| entry.with_value(as_decoded(&entry.value)));
            Value::object(entries.collect(), object.is_open, value.origin).data
        }
        other => other.clone(),
    };
    Value { data, ..*value }
}
