//! Cuts YAML text into documents, without parsing them.

use std::ops::Range;

use crate::files::BOM;
use crate::value::{MappedText, TextSource, Value};

/// Returns each document that is not empty, as a string that keeps its origins.
pub fn split(text: &Value) -> Vec<Value> {
    if text.as_text().is_none() || matches!(text.text_source(), Some(TextSource::Encoded(..))) {
        return vec![text.clone()];
    }
    let mapped = MappedText::of(text);
    let is_sensitive = text.is_wholly_sensitive();

    let mut documents = Vec::new();
    for mut range in document_ranges(&mapped.text) {
        if let Some(first_line) = mapped.text[range.clone()].split_inclusive('\n').next()
            && first_line.trim_end() == "---"
        {
            range.start += first_line.len();
        }
        let document = mapped.slice(range, text.origin).sensitive_if(is_sensitive);
        if may_have_content(&document) {
            documents.push(document);
        }
    }
    documents
}

/// Cuts the text as the kubectl provider does: at each line but the first that starts with `---`.
/// Each document is trimmed, and the first keeps a `---` that the text starts with.
pub fn split_at_dashes(text: &Value) -> Vec<Value> {
    // A string that is wholly unknown, or encoded from a partly unknown value, has no text to cut.
    if text.is_unknown() && !matches!(text.text_source(), Some(TextSource::Pieces(_))) {
        return vec![text.clone()];
    }
    let mapped = MappedText::of(text);

    let mut documents = Vec::new();
    let mut start = 0;
    while start < mapped.text.len() {
        let rest = &mapped.text[start..];
        let length = rest.find("\n---").unwrap_or(rest.len());
        let part = MappedText::of(&mapped.slice(start..start + length, text.origin));
        let document =
            part.trimmed_to(part.text.trim(), text.origin).sensitive_if(text.is_wholly_sensitive());
        if may_have_content(&document) {
            documents.push(document);
        }

        // The rest of the separator's line is dropped.
        let end_of_line = rest.get(length + 1..).and_then(|separator| separator.find('\n'));
        start += end_of_line.map_or(rest.len(), |end| length + end + 2);
    }
    documents
}

/// Returns the bytes of each document, its opening `---` included.
pub(super) fn document_ranges(text: &str) -> Vec<Range<usize>> {
    // Text that is joined from several files can start with a byte order mark from each.
    let mut start = text.len() - text.trim_start_matches(BOM).len();
    let mut end = start;
    let mut has_begun = false;
    let mut ranges = Vec::new();
    for line in text[start..].split_inclusive('\n') {
        let is_marker = line
            .strip_prefix("---")
            .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if is_marker && has_begun {
            ranges.push(start..end);
            start = end;
        }
        has_begun |= is_marker || has_content(line);
        end += line.len();
    }
    ranges.push(start..end);
    ranges
}

fn may_have_content(document: &Value) -> bool {
    document.as_str().is_none_or(|text| text.lines().any(has_content))
}

/// Whether a line is anything but blank, a comment, a directive or a bare `---`.
pub(super) fn has_content(line: &str) -> bool {
    let trimmed = line.trim();
    !(trimmed.is_empty()
        || trimmed.starts_with('#')
        || line.starts_with('%')
        || line.split('#').next().map(str::trim_end) == Some("---"))
}
