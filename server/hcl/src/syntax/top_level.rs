//! Cuts a native file into top-level items, and reuses those whose text has not changed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lower::{self, SpanMap};
use super::parser::{self, ParsedItem};
use super::token;
use crate::ast::{Body, SyntaxError};
use crate::files::bom_length;
use crate::parallel;
use crate::span::{Anchor, Span};

/// tree-sitter takes a few milliseconds for this much normalized text.
const MIN_BYTES_FOR_THREADS: usize = 8 << 10;

/// A top-level block or attribute, with the rest of its last line.
#[derive(Clone, Debug)]
pub(crate) struct TopLevelItem {
    pub anchor: Anchor,
    pub range: Range<usize>,
    pub(super) content: Arc<ItemContent>,
}

#[derive(Debug, Default)]
pub(super) struct ItemContent {
    pub body: Body,
    pub errors: Vec<SyntaxError>,
}

/// Parses all items of a file. A new item stays empty unless `is_wanted` accepts its text.
pub(super) fn parse(
    text: &str,
    mut reusable: ReusableItems<'_>,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<TopLevelItem> {
    let mut items = Vec::new();
    let mut start = token::next_in_code(text, bom_length(text)).start;
    while start < text.len() {
        let (item, parsed) = item_at(text, start, &mut reusable);
        start = token::next_in_code(text, item.range.end).start;
        items.push((item, parsed));
    }

    let mut new_items = Vec::new();
    let mut new_bytes = 0;
    for (item, parsed) in &mut items {
        if let Some(parsed) = parsed.take()
            && is_wanted(&text[item.range.clone()])
        {
            new_bytes += parsed.normalized.len();
            new_items.push((item, parsed));
        }
    }
    parallel::for_each(new_items, new_bytes > MIN_BYTES_FOR_THREADS, |(item, parsed)| {
        item.lower(text, parsed);
    });
    items.into_iter().map(|(item, _)| item).collect()
}

/// Returns the item that starts at `start`. An item that could not be reused is still empty, and
/// comes with what is needed to lower it.
fn item_at(
    text: &str,
    start: usize,
    reusable: &mut ReusableItems<'_>,
) -> (TopLevelItem, Option<ParsedItem>) {
    let rest = &text[start..];
    let unchanged = reusable
        .take(rest, |old_text, old| old.is_self_contained(old_text) && rest.starts_with(old_text));
    if let Some(old) = unchanged {
        return (old.moved_to(start), None);
    }

    // Where a broken item ends depends on what follows, so it must be parsed before it is compared.
    let parsed = parser::item(rest, token::indent_at(text, start));
    let item_text = &rest[..parsed.end];
    if let Some(old) = reusable.take(item_text, |old_text, _| old_text == item_text) {
        return (old.moved_to(start), None);
    }

    let range = start..start + parsed.end;
    (TopLevelItem { anchor: Anchor::unique(), range, content: Arc::default() }, Some(parsed))
}

impl TopLevelItem {
    fn lower(&mut self, file_text: &str, parsed: ParsedItem) {
        let spans = SpanMap::at(Span { anchor: self.anchor, start: 0, end: 0 });
        let (body, mut errors) =
            lower::body(&file_text[self.range.clone()], &parsed.normalized, &spans);
        if let Some(error) = parsed.error {
            // Whatever else looks wrong in a broken block may be an effect of its first error.
            errors = vec![spans.error(error)];
        }
        self.content = Arc::new(ItemContent { body, errors });
    }

    fn moved_to(&self, start: usize) -> TopLevelItem {
        TopLevelItem { range: start..start + self.range.len(), ..self.clone() }
    }

    /// Whether the item would end in the same place whatever text followed it.
    fn is_self_contained(&self, text: &str) -> bool {
        self.content.errors.is_empty() && text.ends_with('\n')
    }
}

/// The items of a file's previous version, each with its text.
#[derive(Default)]
pub(super) struct ReusableItems<'a> {
    by_first_line: FxHashMap<&'a str, VecDeque<(&'a str, &'a TopLevelItem)>>,
}

impl<'a> ReusableItems<'a> {
    pub fn new(file_text: &'a str, items: &'a [TopLevelItem]) -> ReusableItems<'a> {
        let mut reusable = ReusableItems::default();
        for item in items {
            let text = &file_text[item.range.clone()];
            reusable.by_first_line.entry(first_line(text)).or_default().push_back((text, item));
        }
        reusable
    }

    /// Takes out the first item that starts with the same line as `text`, and that `fits`.
    fn take(
        &mut self,
        text: &str,
        fits: impl Fn(&str, &TopLevelItem) -> bool,
    ) -> Option<&'a TopLevelItem> {
        let candidates = self.by_first_line.get_mut(first_line(text))?;
        let index = candidates.iter().position(|(old_text, old)| fits(old_text, old))?;
        candidates.remove(index).map(|(_, old)| old)
    }
}

fn first_line(text: &str) -> &str {
    &text[..token::line_end(text, 0)]
}
