//! Text to syntax tree, one top-level item at a time.
//!
//! tree-sitter-hcl builds the tree, but it ignores line breaks, rejects some valid spellings, and after a fault can
//! lose the rest of the file. So it never sees the text as written. `screen` finds an item's end and its first fault,
//! and writes an `outline` of it that the grammar reads without error. `lower` turns that tree into the `ast`.

mod json;
mod literal;
mod lower;
mod outline;
mod screen;
mod shape;
pub mod token;
mod walk;

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::thread;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{Attribute, Block, Body, Expr, ExprKind, File, SyntaxError, Template, TemplatePart};
use crate::limits::STACK_SIZE;
use crate::span::{Anchor, SourceFile, Span};
use lower::Placement;
pub(crate) use screen::string_end;

/// How deeply brackets, blocks, conditionals and directives may nest.
pub const MAX_NESTING: usize = 200;
/// How many operators and traversal steps may stand above any one operand.
pub const MAX_OPERATIONS: usize = 1000;
/// The most digits of a number, and its largest exponent.
pub const MAX_DIGITS: usize = 4000;
/// In bytes: a few milliseconds of the grammar's time.
const OUTLINE_WORTH_A_THREAD: usize = 8 << 10;

/// A file, with what its next version can reuse.
#[derive(Debug)]
pub(crate) struct Parsed {
    pub file: Arc<File>,
    pub items: Vec<Item>,
}

/// A top-level block or attribute, with the rest of its last line.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub anchor: Anchor,
    pub range: Range<usize>,
    content: Arc<Content>,
}

type Content = (Body, Vec<SyntaxError>);

/// Parses an expression that no file holds, such as the value of `--var`.
pub fn parse_expression(text: &str) -> Result<Expr, String> {
    let outline = screen::expression(text).map_err(|fault| fault.message)?;
    Ok(lower::value(text, &outline, &Placement::at(Span::NOWHERE)))
}

/// Parses a template whose text stands at `span`, which may be [`Span::NOWHERE`].
pub fn parse_template(text: &str, span: Span) -> Template {
    template(text, &Placement::at(span))
}

fn template(text: &str, placement: &Placement<'_>) -> Template {
    let span = placement.span(0..text.len());
    let (value, errors) = match screen::template(text) {
        Ok(outline) => (lower::value(text, &outline, placement), Vec::new()),
        Err(fault) => (Expr { kind: ExprKind::Damaged, span }, vec![placement.error(fault)]),
    };
    let parts = match value.kind {
        ExprKind::Template(parts) => parts,
        _ => vec![TemplatePart::Interpolation(value)],
    };
    Template { parts, span, errors }
}

/// `whole` is the anchor of the file's whole text.
pub(crate) fn parse_file(source: &Arc<SourceFile>, whole: Anchor, previous: Option<&Parsed>) -> Parsed {
    if source.path.extension().is_some_and(|extension| extension == "json") {
        return Parsed { file: Arc::new(json::parse(source, whole)), items: Vec::new() };
    }
    let items = lowered(&pieces(&source.text, Reusable::of(previous)));
    let mut file = File { source: source.clone(), body: Body::default(), errors: Vec::new() };
    for item in &items {
        let (body, errors) = &*item.content;
        file.body.attributes.extend_from_slice(&body.attributes);
        file.body.blocks.extend_from_slice(&body.blocks);
        file.body.damaged |= body.damaged;
        file.errors.extend_from_slice(errors);
    }
    drop_repeated(&mut file.body.attributes, &mut file.errors);
    Parsed { file: Arc::new(file), items }
}

/// The top-level blocks of one type in a native file, with the others left unparsed.
pub(crate) fn blocks_of(text: &str, kind: &str) -> Vec<Arc<Block>> {
    let mut pieces = pieces(text, Reusable::default());
    let may_be_wanted = |new: &New<'_>| new.text.starts_with(kind) || !new.text.starts_with(char::is_alphabetic);
    pieces.retain(|(_, piece)| matches!(piece, Piece::New(new) if may_be_wanted(new)));
    lowered(&pieces).iter().flat_map(|item| item.content.0.blocks_of(kind)).cloned().collect()
}

enum Piece<'a> {
    Known(Item),
    New(New<'a>),
}

/// An item that has been screened.
struct New<'a> {
    text: &'a str,
    anchor: Anchor,
    screened: screen::Screened,
    content: OnceLock<Arc<Content>>,
}

/// Cuts a file into its items.
fn pieces<'a>(text: &'a str, mut reusable: Reusable<'_>) -> Vec<(Range<usize>, Piece<'a>)> {
    let mut pieces = Vec::new();
    let mut start = token::skip_blank_lines(text, token::after_bom(text));
    while start < text.len() {
        let rest = &text[start..];
        let known = reusable.take(rest, |old, item| item.is_self_contained(old) && rest.starts_with(old));
        let piece = known.map(Piece::Known).unwrap_or_else(|| {
            let screened = screen::item(rest, token::indent_at(text, start));
            let text = &rest[..screened.end];
            let new = || Piece::New(New { text, anchor: Anchor::fresh(), screened, content: OnceLock::new() });
            reusable.take(text, |old, _| old == text).map_or_else(new, Piece::Known)
        });
        let length = match &piece {
            Piece::Known(item) => item.range.len(),
            Piece::New(new) => new.text.len(),
        };
        pieces.push((start..start + length, piece));
        start = token::skip_blank_lines(text, start + length);
    }
    pieces
}

/// Where much is new, a second thread works from the end until the two meet.
fn lowered(pieces: &[(Range<usize>, Piece<'_>)]) -> Vec<Item> {
    let new = pieces.iter().filter_map(|(_, piece)| if let Piece::New(new) = piece { Some(new) } else { None });
    let is_much = new.clone().skip(1).map(|new| new.screened.outline.len()).sum::<usize>() > OUTLINE_WORTH_A_THREAD;
    let item = |(range, piece): &(Range<usize>, Piece<'_>)| match piece {
        Piece::Known(item) => Item { range: range.clone(), ..item.clone() },
        Piece::New(new) => Item { anchor: new.anchor, range: range.clone(), content: new.content().clone() },
    };
    thread::scope(|scope| {
        if is_much {
            let from_the_end = || new.rev().for_each(|new| _ = new.content());
            _ = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, from_the_end);
        }
        pieces.iter().map(item).collect()
    })
}

impl New<'_> {
    fn content(&self) -> &Arc<Content> {
        self.content.get_or_init(|| {
            let placement = Placement::at(Span { anchor: self.anchor, start: 0, end: 0 });
            let (body, errors) = lower::body(self.text, &self.screened.outline, &placement);
            // What else looks wrong in a broken block may be an effect of the fault.
            Arc::new((body, self.screened.fault.clone().map_or(errors, |fault| vec![placement.error(fault)])))
        })
    }
}

impl Item {
    /// Whether it ends where it does whatever follows.
    fn is_self_contained(&self, text: &str) -> bool {
        self.content.1.is_empty() && text.ends_with('\n')
    }
}

/// The items of a file's previous version with their texts, by first line.
#[derive(Default)]
struct Reusable<'a>(FxHashMap<&'a str, VecDeque<(&'a str, &'a Item)>>);

impl<'a> Reusable<'a> {
    fn of(previous: Option<&'a Parsed>) -> Reusable<'a> {
        let mut reusable = Reusable::default();
        let Some(previous) = previous else { return reusable };
        for item in &previous.items {
            let text = &previous.file.source.text[item.range.clone()];
            reusable.0.entry(&text[..token::line_end(text, 0)]).or_default().push_back((text, item));
        }
        reusable
    }

    fn take(&mut self, text: &str, fits: impl Fn(&str, &Item) -> bool) -> Option<Item> {
        let candidates = self.0.get_mut(&text[..token::line_end(text, 0)])?;
        let index = candidates.iter().position(|(old, item)| fits(old, item))?;
        candidates.remove(index).map(|(_, item)| item.clone())
    }
}

/// Keeps the first attribute of each name, as Terraform does.
fn drop_repeated(attributes: &mut Vec<Attribute>, errors: &mut Vec<SyntaxError>) {
    if attributes.len() < 2 {
        return;
    }
    let mut seen = FxHashSet::default();
    attributes.retain(|Attribute { name, .. }| {
        let is_first = seen.insert(name.text.clone());
        if !is_first {
            let message = format!("`{}` is already set, and an argument may be set only once", name.text);
            errors.push(SyntaxError { span: name.span, message, past_limit: false });
        }
        is_first
    });
}
