//! Text to syntax tree, one top-level item at a time.
//!
//! tree-sitter-hcl builds the tree, but it ignores line breaks, rejects some valid spellings, and
//! after a fault can lose the rest of the file. So it never sees the text as written. `screen`
//! finds an item's end and its first fault, and writes an `outline` of it that the grammar reads
//! without error. `lower` turns that tree into the `ast`.

mod block_types;
mod json;
pub mod lexemes;
mod literal;
mod lower;
mod normalized;
mod parser;
pub mod token;
mod tree_cache;
mod walk;

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{
    Attribute, Block, Body, Expr, ExprKind, File, SyntaxError, Template, TemplatePart,
};
use crate::span::{Anchor, SourceFile, Span};
use crate::{files, parallel};
pub(crate) use json::error_offset as json_error_offset;
use lower::SpanMap;
pub(crate) use parser::string_end;

/// How deeply brackets, blocks, conditionals and directives may nest.
const MAX_NESTING: usize = 200;
/// How many operators and traversal steps may stand above any one operand.
const MAX_OPERATIONS: usize = 1000;
/// The most digits of a number, and its largest exponent.
const MAX_DIGITS: usize = 4000;
/// In bytes: a few milliseconds of the grammar's time.
const MIN_BYTES_FOR_THREADS: usize = 8 << 10;

/// A file, with what its next version can reuse.
#[derive(Debug)]
pub(crate) struct ParsedFile {
    pub file: Arc<File>,
    pub items: Vec<TopLevelItem>,
}

/// A top-level block or attribute, with the rest of its last line.
#[derive(Clone, Debug)]
pub(crate) struct TopLevelItem {
    pub anchor: Anchor,
    pub range: Range<usize>,
    content: Arc<(Body, Vec<SyntaxError>)>,
}

/// Parses an expression that no file holds, such as the value of `--var`.
pub fn parse_expression(text: &str) -> Result<Expr, String> {
    let outline = parser::expression(text).map_err(|fault| fault.message)?;
    Ok(lower::value(text, &outline, &SpanMap::at(Span::NOWHERE)))
}

/// Parses a template whose text stands at `span`, which may be [`Span::NOWHERE`].
pub(crate) fn parse_template(text: &str, span: Span) -> Template {
    template(text, &SpanMap::at(span))
}

fn template(text: &str, placement: &SpanMap<'_>) -> Template {
    let span = placement.span(0..text.len());
    let (value, errors) = match parser::template(text) {
        Ok(outline) => (lower::value(text, &outline, placement), Vec::new()),
        Err(fault) => (Expr { kind: ExprKind::Invalid, span }, vec![placement.error(fault)]),
    };
    let parts = match value.kind {
        ExprKind::Template(parts) => parts,
        _ => vec![TemplatePart::Interpolation(value)],
    };
    Template { parts, span, errors }
}

/// `whole` is the anchor of the file's whole text.
pub(crate) fn parse_file(
    source: &Arc<SourceFile>,
    whole: Anchor,
    previous: Option<&ParsedFile>,
) -> ParsedFile {
    if files::is_json(&source.path) {
        return ParsedFile { file: Arc::new(json::parse(source, whole)), items: Vec::new() };
    }
    let items = items(&source.text, ReusableItems::of(previous), |_| true);
    let mut file = File { source: source.clone(), body: Body::default(), errors: Vec::new() };
    for item in &items {
        let (body, errors) = &*item.content;
        file.body.attributes.extend_from_slice(&body.attributes);
        file.body.blocks.extend_from_slice(&body.blocks);
        file.body.has_syntax_errors |= body.has_syntax_errors;
        file.errors.extend_from_slice(errors);
    }
    remove_duplicates(&mut file.body.attributes, &mut file.errors);
    ParsedFile { file: Arc::new(file), items }
}

/// The top-level blocks of one type in a native file, with the others left unparsed.
pub(crate) fn blocks_of(text: &str, kind: &str) -> Vec<Arc<Block>> {
    let may_be_one = |item: &str| item.starts_with(kind) || !item.starts_with(char::is_alphabetic);
    let items = items(text, ReusableItems::default(), may_be_one);
    items.iter().flat_map(|item| item.content.0.blocks_of(kind)).cloned().collect()
}

/// A new item whose text is not wanted is left empty.
fn items(
    text: &str,
    mut reusable: ReusableItems<'_>,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<TopLevelItem> {
    let mut items = Vec::new();
    let mut start = token::next_in_code(text, files::bom_length(text)).start;
    while start < text.len() {
        let (rest, mut pending) = (&text[start..], None);
        let item =
            reusable.take(rest, |old, item| item.is_self_contained(old) && rest.starts_with(old));
        let item = item.unwrap_or_else(|| {
            let screened = parser::item(rest, token::indent_at(text, start));
            let rest = &rest[..screened.end];
            reusable.take(rest, |old, _| old == rest).unwrap_or_else(|| {
                pending = is_wanted(rest).then_some(screened);
                TopLevelItem {
                    anchor: Anchor::unique(),
                    range: 0..rest.len(),
                    content: Arc::default(),
                }
            })
        });
        let range = start..start + item.range.len();
        start = token::next_in_code(text, range.end).start;
        items.push((TopLevelItem { range, ..item }, pending));
    }
    let new: Vec<_> =
        items.iter_mut().filter_map(|(item, pending)| Some((item, pending.take()?))).collect();
    let is_much = new.iter().map(|(_, screened)| screened.normalized.len()).sum::<usize>()
        > MIN_BYTES_FOR_THREADS;
    parallel::for_each(new, is_much, |(item, screened)| item.lower(text, screened));
    items.into_iter().map(|(item, _)| item).collect()
}

impl TopLevelItem {
    fn lower(&mut self, file: &str, screened: parser::ParsedItem) {
        let placement = SpanMap::at(Span { anchor: self.anchor, start: 0, end: 0 });
        let (body, mut errors) =
            lower::body(&file[self.range.clone()], &screened.normalized, &placement);
        if let Some(fault) = screened.error {
            // What else looks wrong in a broken block may be an effect of the fault.
            errors = vec![placement.error(fault)];
        }
        self.content = Arc::new((body, errors));
    }

    /// Whether it ends where it does whatever follows.
    fn is_self_contained(&self, text: &str) -> bool {
        self.content.1.is_empty() && text.ends_with('\n')
    }
}

/// The items of a file's previous version with their texts, by first line.
#[derive(Default)]
struct ReusableItems<'a>(FxHashMap<&'a str, VecDeque<(&'a str, &'a TopLevelItem)>>);

impl<'a> ReusableItems<'a> {
    fn of(previous: Option<&'a ParsedFile>) -> ReusableItems<'a> {
        let mut reusable = ReusableItems::default();
        let Some(previous) = previous else { return reusable };
        for item in &previous.items {
            let text = &previous.file.source.text[item.range.clone()];
            reusable
                .0
                .entry(&text[..token::line_end(text, 0)])
                .or_default()
                .push_back((text, item));
        }
        reusable
    }

    fn take(
        &mut self,
        text: &str,
        fits: impl Fn(&str, &TopLevelItem) -> bool,
    ) -> Option<TopLevelItem> {
        let candidates = self.0.get_mut(&text[..token::line_end(text, 0)])?;
        let index = candidates.iter().position(|(old, item)| fits(old, item))?;
        candidates.remove(index).map(|(_, item)| item.clone())
    }
}

/// Keeps the first attribute of each name, as Terraform does.
fn remove_duplicates(attributes: &mut Vec<Attribute>, errors: &mut Vec<SyntaxError>) {
    if attributes.len() < 2 {
        return;
    }
    let mut seen = FxHashSet::default();
    attributes.retain(|Attribute { name, .. }| {
        let is_first = seen.insert(name.text.clone());
        if !is_first {
            let message =
                format!("`{}` is already set, and an argument may be set only once", name.text);
            errors.push(SyntaxError { span: name.span, message, exceeds_limit: false });
        }
        is_first
    });
}
