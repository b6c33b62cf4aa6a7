//! Parses text to the [`ast`](crate::ast), one top-level item at a time.
//!
//! Each item is read twice. [`parser`] is a recursive-descent parser that finds the item's end and
//! its first error as Terraform would, and writes a [`normalized`] copy of it. tree-sitter-hcl
//! builds a tree from that copy, and [`lower`] turns the tree into the `ast`.
//!
//! tree-sitter never sees the text as written, because its grammar ignores line breaks, rejects
//! some valid spellings, and can lose the rest of a file after an error.

mod block_types;
mod json;
pub mod lexemes;
mod literal;
mod lower;
mod normalized;
mod parse_error;
mod parser;
pub mod token;
mod top_level;
mod tree_cache;
mod walk;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use rustc_hash::FxHashSet;

pub(crate) use self::json::error_offset as json_error_offset;
use self::lower::SpanMap;
pub(crate) use self::parser::string_end;
use self::top_level::{ReusableItems, TopLevelItem};
use crate::ast::{
    Attribute, Block, Body, Expr, ExprKind, File, SyntaxError, Template, TemplatePart,
};
use crate::files;
use crate::span::{Anchor, SourceFile, Span};

/// How deeply brackets, blocks, conditionals and directives may nest.
const MAX_NESTING: usize = 200;
/// How many operators and traversal steps may apply to any one operand.
const MAX_OPERATIONS: usize = 1000;
/// The largest number of digits in a number, and its largest exponent.
const MAX_DIGITS: usize = 4000;

/// A file, with the items that its next version can reuse.
#[derive(Debug)]
pub(crate) struct ParsedFile {
    pub file: Arc<File>,
    pub items: Vec<TopLevelItem>,
}

/// Parses an expression that is not in a file, such as the value of `--var`. All its spans are
/// [`Span::NOWHERE`].
pub fn parse_expression(text: &str) -> Result<Expr, SyntaxError> {
    let spans = SpanMap::at(Span::NOWHERE);
    let normalized = parser::expression(text).map_err(|error| spans.error(error))?;
    Ok(lower::value(text, &normalized, &spans))
}

/// Parses a template whose text is at `span`, which may be [`Span::NOWHERE`].
pub(crate) fn parse_template(text: &str, span: Span) -> Template {
    template(text, &SpanMap::at(span))
}

fn template(text: &str, spans: &SpanMap<'_>) -> Template {
    let span = spans.span(0..text.len());
    let (value, errors) = match parser::template(text) {
        Ok(normalized) => (lower::value(text, &normalized, spans), Vec::new()),
        Err(error) => (Expr { kind: ExprKind::Invalid, span }, vec![spans.error(error)]),
    };
    let parts = match value.kind {
        ExprKind::Template(parts) => parts,
        _ => vec![TemplatePart::Interpolation(value)],
    };
    Template { parts, span, errors }
}

/// Parses a file, and reuses the unchanged items of its `previous` version. `whole` is the anchor
/// of the file's whole text.
pub(crate) fn parse_file(
    source: &Arc<SourceFile>,
    whole: Anchor,
    previous: Option<&ParsedFile>,
) -> ParsedFile {
    if files::is_json(&source.path) {
        return ParsedFile { file: Arc::new(json::parse(source, whole)), items: Vec::new() };
    }
    let reusable = match previous {
        Some(previous) => ReusableItems::new(&previous.file.source.text, &previous.items),
        None => ReusableItems::default(),
    };
    let items = top_level::parse(&source.text, reusable, |_| true);

    let mut file = File { source: source.clone(), body: Body::default(), errors: Vec::new() };
    for item in &items {
        let body = &item.content.body;
        file.body.attributes.extend_from_slice(&body.attributes);
        file.body.blocks.extend_from_slice(&body.blocks);
        file.body.has_syntax_errors |= body.has_syntax_errors;
        file.errors.extend_from_slice(&item.content.errors);
    }
    remove_duplicates(&mut file.body.attributes, &mut file.errors);
    ParsedFile { file: Arc::new(file), items }
}

/// Returns the top-level blocks of one type in a native file, and builds no tree for the others.
pub(crate) fn blocks_of(text: &str, kind: &str) -> Vec<Arc<Block>> {
    let items = top_level::parse(text, ReusableItems::default(), |item| {
        item.starts_with(kind) || !item.starts_with(char::is_alphabetic)
    });
    items.iter().flat_map(|item| item.content.body.blocks_of(kind)).cloned().collect()
}

/// Keeps the first attribute of each name, as Terraform does, and reports the others.
fn remove_duplicates(attributes: &mut Vec<Attribute>, errors: &mut Vec<SyntaxError>) {
    if attributes.len() < 2 {
        return;
    }
    let mut seen = FxHashSet::default();
    for Attribute { name, .. } in
        attributes.extract_if(.., |attribute| !seen.insert(attribute.name.text.clone()))
    {
        let message =
            format!("`{}` is already set, and an argument may be set only once", name.text);
        errors.push(SyntaxError { span: name.span, message, exceeds_limit: false });
    }
}
