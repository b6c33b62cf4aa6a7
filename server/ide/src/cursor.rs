//! What is being typed, read from the text alone: the parser cannot be trusted on a half-typed
//! line.
//!
//! The result includes the file with that line made whole around a [`PROBE`].

mod hcl;
mod lexemes;
mod yaml;

use std::ops::Range;
use std::path::Path;

/// Valid as a name in HCL, as a plain scalar in YAML and as a Kubernetes name.
pub(super) const PROBE: &str = "kubetf-probe";

#[derive(Debug)]
pub(super) struct Cursor {
    pub language: Language,
    /// What a completion replaces. It is inside the quotes, if there are any.
    pub word: Range<usize>,
    pub quotes: Quotes,
    /// For a key: its `=` or `:` is there already.
    pub has_separator: bool,
    pub patched: String,
    /// For YAML: `patched` with blanks for what seems unfinished on other lines, if anything does.
    pub repaired: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Hcl,
    Yaml,
    /// Within `[ ]` or `{ }`.
    FlowYaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quotes {
    None,
    Unclosed(char),
    Closed(char),
}

impl Cursor {
    /// `None` where neither a key nor a literal value is being typed.
    pub fn at(path: &Path, text: &str, offset: usize) -> Option<Cursor> {
        text.is_char_boundary(offset).then_some(())?;
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("tf" | "tofu" | "tfvars") => hcl::cursor(text, offset),
            Some("json") => None,
            _ => {
                let cursor = yaml::cursor(text, offset)?;
                Some(Cursor {
                    repaired: yaml::repaired(&cursor, 0..cursor.patched.len()),
                    ..cursor
                })
            }
        }
    }
}

/// The word with the quotes that it has.
fn with_quotes(word: &Range<usize>, quotes: Quotes) -> Range<usize> {
    match quotes {
        Quotes::None => word.clone(),
        Quotes::Unclosed(_) => word.start - 1..word.end,
        Quotes::Closed(_) => word.start - 1..word.end + 1,
    }
}

fn replaced(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}
