//! YAML text to values that keep their origins, even where the text has holes, and values back to
//! text.

mod input;
mod reader;
mod scalars;

use std::ops::Range;

use crate::files::BOM;
use crate::span::Span;
use crate::value::{Data, ListKind, MappedText, TextSource, Value};

use input::ParserInput;

/// Each costs a look along its line, and a string that doubles can put any number on one.
const MAX_HOLES: usize = 10_000;

/// They differ in what a plain scalar means, and in merge keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `yamldecode`.
    Terraform,
    /// YAML 1.1 as kubectl and `manifest_decode` read it. Empty documents are left out.
    Kubernetes,
    /// Text that is already known to be JSON.
    Json,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    pub span: Span,
    /// Never quotes the text.
    pub message: String,
    /// The text may be fine, but is too much for kubetf.
    pub exceeds_limit: bool,
}

/// The documents of a string. A hole gives an unknown value, an open object or a list of unknown
/// length, and a document that does not parse is unknown if a hole may be the cause. If the string
/// is sensitive only through what was interpolated into it, only those parts of the result are.
pub fn decode(text: &Value, dialect: Dialect) -> Result<Vec<Value>, DecodeError> {
    let mut documents = match text.as_text().map(|known| known.source.as_deref()) {
        None if text.is_unknown() => return Ok(vec![text.clone()]),
        Some(Some(TextSource::Encoded(value, _))) if dialect == Dialect::Kubernetes => {
            vec![value.clone()]
        }
        Some(Some(TextSource::Encoded(value, _))) => vec![as_decoded(value)],
        _ => {
            let traced = MappedText::of(text);
            if traced.pieces().iter().filter(|piece| piece.hole().is_some()).count() > MAX_HOLES {
                return Ok(vec![text.to_unknown()]);
            }
            let draft = ParserInput::of(&traced, text.origin);
            let read = document_ranges(draft.text())
                .into_iter()
                .map(|range| reader::read(&draft, range, dialect));
            read.collect::<Result<Vec<_>, _>>()?.concat()
        }
    };
    documents.retain(|document| dialect != Dialect::Kubernetes || !document.is_null());
    let sensitive = text.is_wholly_sensitive();
    Ok(documents.into_iter().map(|document| document.sensitive_if(sensitive)).collect())
}

/// Each document that is not empty, as a string that keeps its origins.
pub fn split(text: &Value) -> Vec<Value> {
    if !matches!(
        text.as_text().map(|known| known.source.as_deref()),
        Some(None | Some(TextSource::Pieces(_)))
    ) {
        return vec![text.clone()];
    }
    let (traced, sensitive) = (MappedText::of(text), text.is_wholly_sensitive());
    let documents = document_ranges(&traced.text).into_iter().map(|range| {
        let whole = &traced.text[range.clone()];
        let marker = whole
            .split_inclusive('\n')
            .next()
            .filter(|line| line.trim_end() == "---")
            .map_or(0, str::len);
        traced.slice(range.start + marker..range.end, text.origin).sensitive_if(sensitive)
    });
    documents
        .filter(|document| document.as_str().is_none_or(|text| text.lines().any(has_content)))
        .collect()
}

/// The documents as the kubectl provider cuts them: at each later line that starts with `---`, and
/// trimmed. So the first one keeps a `---` that the text starts with.
pub fn split_at_dashes(text: &Value) -> Vec<Value> {
    // One that is wholly unknown, or encoded from a value that is partly so, has no text to cut.
    if text.is_unknown()
        && !matches!(
            text.as_text().and_then(|it| it.source.as_deref()),
            Some(TextSource::Pieces(_))
        )
    {
        return vec![text.clone()];
    }
    let traced = MappedText::of(text);
    let mut documents = Vec::new();
    let mut start = 0;
    while start < traced.text.len() {
        let rest = &traced.text[start..];
        let length = rest.find("\n---").unwrap_or(rest.len());
        let part = MappedText::of(&traced.slice(start..start + length, text.origin));
        let document =
            part.trimmed_to(part.text.trim(), text.origin).sensitive_if(text.is_wholly_sensitive());
        if document.as_str().is_none_or(|document| document.lines().any(has_content)) {
            documents.push(document);
        }
        // The rest of the separator's line is dropped.
        let end_of_line = rest.get(length + 1..).and_then(|separator| separator.find('\n'));
        start += end_of_line.map_or(rest.len(), |end| length + end + 2);
    }
    documents
}

/// Whether the string needs no quotes: Terraform and Kubernetes both read it back, inside brackets
/// too.
pub fn is_plain(text: &str) -> bool {
    let reads_back = |dialect| {
        let documents = decode(&Value::string(text, Span::NOWHERE), dialect).unwrap_or_default();
        documents.first().and_then(Value::as_str) == Some(text)
    };
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '/')
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_./:@".contains(character))
        && [Dialect::Terraform, Dialect::Kubernetes].into_iter().all(reads_back)
}

/// Where a byte of a string was written.
pub(crate) fn locate(text: &Value, offset: usize) -> Span {
    ParserInput::of(&MappedText::of(text), text.origin).span(offset..offset + 1)
}

/// Documents are read one by one, so that a hole which spoils one leaves the others known.
fn document_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = text.len() - text.trim_start_matches(BOM).len();
    let (mut offset, mut has_begun) = (start, false);
    for line in text[start..].split_inclusive('\n') {
        let is_marker = line
            .strip_prefix("---")
            .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if is_marker && has_begun {
            ranges.push(start..offset);
            start = offset;
        }
        has_begun |= is_marker || has_content(line);
        offset += line.len();
    }
    ranges.push(start..offset);
    ranges
}

fn has_content(line: &str) -> bool {
    let trimmed = line.trim();
    !(trimmed.is_empty()
        || trimmed.starts_with('#')
        || line.starts_with('%')
        || line.split('#').next().map(str::trim_end) == Some("---"))
}

/// What encoding and decoding makes of a value: every list a tuple, and every map an object.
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
