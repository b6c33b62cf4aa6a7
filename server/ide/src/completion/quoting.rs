//! Quotes, escapes and indents a key or a value to suit the place of the cursor.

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
        let insert_text = match (self.cursor.quotes, value.as_str()) {
            (Quotes::None, None) => label.clone(),
            (Quotes::None, Some(text)) => string(self.cursor.language, text),
            _ => self.within_quotes(&label),
        };
        Completion::new(kind, label, insert_text, detail)
    }

    pub(super) fn string_items<'s>(
        &self,
        values: impl IntoIterator<Item = &'s str>,
    ) -> Vec<Completion> {
        let values = values.into_iter().map(Json::from);
        values.map(|value| self.value_item(CompletionKind::Value, &value, "")).collect()
    }

    /// The text for a key, without a separator or a value.
    pub(super) fn bare_key(&self, name: &str) -> String {
        if self.cursor.quotes == Quotes::None {
            key(self.cursor.language, name)
        } else {
            self.within_quotes(name)
        }
    }

    /// Whether the separator and the value can be inserted together with a key.
    pub(super) fn may_add_value(&self) -> bool {
        !self.cursor.has_separator && !matches!(self.cursor.quotes, Quotes::Closed(_))
    }

    /// A client indents the later lines of a snippet like the cursor's line. In YAML they must line
    /// up with the key, which may follow a dash.
    pub(super) fn align_to_key(&self, snippet: &str) -> String {
        if self.cursor.language != Language::Yaml {
            return snippet.to_owned();
        }
        let key_start = self.cursor.word.start - usize::from(self.cursor.quotes != Quotes::None);
        let column = key_start - line_start(self.text, key_start);
        let padding = " ".repeat(column.saturating_sub(indent_at(self.text, key_start)));
        snippet.replace('\n', &format!("\n{padding}"))
    }

    /// Escapes text that follows an opening quote, and adds the closing quote if it is missing.
    fn within_quotes(&self, text: &str) -> String {
        let quoted = match self.cursor.quotes {
            Quotes::Closed('\'') | Quotes::Unclosed('\'') => {
                format!("'{}'", write::escape_sequences(&text.replace('\'', "''")))
            }
            _ => write::quote(text),
        };
        match self.cursor.quotes {
            Quotes::Closed(_) => quoted[1..quoted.len() - 1].to_owned(),
            Quotes::Unclosed(_) | Quotes::None => quoted[1..].to_owned(),
        }
    }
}

pub(super) fn key(language: Language, name: &str) -> String {
    if language == Language::Hcl { write::key(name) } else { string(language, name) }
}

pub(super) fn separator(language: Language) -> &'static str {
    if language == Language::Hcl { " = " } else { ": " }
}

/// YAML is quoted only where it must be: a bare `True` or `1.0` would not be a string.
pub(super) fn string(language: Language, text: &str) -> String {
    if language != Language::Hcl && yaml::is_plain(text) {
        text.to_owned()
    } else {
        write::quote(text)
    }
}

pub(super) fn escape_snippet(text: &str) -> String {
    text.replace('\\', "\\\\").replace('$', "\\$")
}
