//! How a key or a value is written at the cursor.

use kubetf_hcl::syntax::token::{indent_at, line_start};
use kubetf_hcl::{write, yaml};
use kubetf_kubernetes::Json;

use super::{Completion, CompletionContext, CompletionKind};
use crate::cursor::{Language, Quotes};

impl CompletionContext<'_> {
    pub(super) fn value_item(
        &self,
        kind: CompletionKind,
        value: &Json,
        detail: impl Into<String>,
    ) -> Completion {
        let label = value.as_str().map_or_else(|| value.to_string(), String::from);
        let text = match (self.cursor.quotes, value.as_str()) {
            (Quotes::None, None) => label.clone(),
            (Quotes::None, Some(text)) => string(self.cursor.language, text),
            _ => self.within_quotes(&label),
        };
        Completion::new(kind, label, text, detail)
    }

    /// A key with nothing after it.
    pub(super) fn bare_key(&self, name: &str) -> String {
        if self.cursor.quotes == Quotes::None {
            key(self.cursor.language, name)
        } else {
            self.within_quotes(name)
        }
    }

    /// Whether what follows a key can be inserted with it.
    pub(super) fn may_add_value(&self) -> bool {
        !self.cursor.has_separator && !matches!(self.cursor.quotes, Quotes::Closed(_))
    }

    /// The spaces that take a following line from this line's indentation, which editors add, to
    /// the key's column.
    pub(super) fn hanging_indent(&self) -> String {
        let start = self.cursor.word.start - usize::from(self.cursor.quotes != Quotes::None);
        let column = start - line_start(self.text, start);
        let is_aligned = self.cursor.language == Language::Yaml;
        " ".repeat(if is_aligned { column.saturating_sub(indent_at(self.text, start)) } else { 0 })
    }

    fn within_quotes(&self, text: &str) -> String {
        let escaped = match (self.cursor.language, self.cursor.quotes) {
            (_, Quotes::Closed('\'') | Quotes::Unclosed('\'')) => {
                format!("'{}'", write::escape_sequences(&text.replace('\'', "''")))
            }
            _ => write::quote(text),
        };
        let closing = usize::from(matches!(self.cursor.quotes, Quotes::Closed(_)));
        escaped[1..escaped.len() - closing].to_owned()
    }
}

pub(super) fn key(language: Language, name: &str) -> String {
    if language == Language::Hcl { write::key(name) } else { string(language, name) }
}

pub(super) fn separator(language: Language) -> &'static str {
    if language == Language::Hcl { " = " } else { ": " }
}

/// YAML is quoted only where it must be: `True` and `1.0` would not be strings.
pub(super) fn string(language: Language, text: &str) -> String {
    if language != Language::Hcl && yaml::is_plain(text) {
        text.to_owned()
    } else {
        write::quote(text)
    }
}

pub(super) fn snippet_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('$', "\\$")
}
