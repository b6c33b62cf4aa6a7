//! Tells what is being typed from the text alone, since the parser cannot be trusted on a
//! half-typed line.
//!
//! It also completes that line around a [`PROBE`], so that the file can be evaluated.

mod hcl;
mod yaml;

use std::ops::Range;
use std::path::Path;

/// This word stands in for the one being typed. It is valid as a name in HCL, as a plain scalar in
/// YAML and as a Kubernetes name.
pub(crate) const PROBE: &str = "kubetf-probe";

#[derive(Debug)]
pub(crate) struct Cursor {
    pub language: Language,
    /// The bytes that a completion replaces. They are inside the quotes, if there are any.
    pub word: Range<usize>,
    pub quotes: Quotes,
    /// Whether an `=` or a `:` follows the word already.
    pub has_separator: bool,
    /// The file with the probe in place of the word.
    pub patched: String,
    /// If other lines of YAML seem unfinished too, this is `patched` with those parts blanked out.
    pub repaired: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Hcl,
    Yaml,
    /// YAML within `[ ]` or `{ }`.
    FlowYaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quotes {
    None,
    Unclosed(char),
    Closed(char),
}

impl Cursor {
    /// Returns `None` where neither a key nor a literal value is being typed.
    pub fn at(file: &Path, text: &str, offset: usize) -> Option<Cursor> {
        if !text.is_char_boundary(offset) {
            return None;
        }
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("tf" | "tofu" | "tfvars" | "hcl") => hcl::cursor(text, offset),
            Some("json") => None,
            _ => {
                let mut cursor = yaml::cursor(text, offset)?;
                cursor.repaired = yaml::repaired(&cursor, 0..cursor.patched.len());
                Some(cursor)
            }
        }
    }
}

/// The range of a word together with the quotes that it has.
fn with_quotes(word: &Range<usize>, quotes: Quotes) -> Range<usize> {
    match quotes {
        Quotes::None => word.clone(),
        Quotes::Unclosed(_) => word.start - 1..word.end,
        Quotes::Closed(_) => word.start - 1..word.end + 1,
    }
}

fn replaced(text: &str, range: Range<usize>, replacement: &str) -> String {
    [&text[..range.start], replacement, &text[range.end..]].concat()
}
