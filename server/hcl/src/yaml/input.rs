//! Prepares a string with holes for the YAML parser. A hole within a line becomes a placeholder,
//! and a hole that stands for whole lines is recorded and left out. Every byte still leads back to
//! where it was written.

use std::ops::Range;

use super::documents::has_content;
use crate::span::Span;
use crate::syntax::token;
use crate::value::{MappedText, Piece, PieceKind, TextBuilder, Value};

const PLACEHOLDER: &str = "x";

pub(super) struct ParserInput {
    mapped: MappedText,
    /// The holes are sorted by offset.
    holes: Vec<Hole>,
    origin: Span,
}

pub(super) struct Hole {
    pub at: usize,
    /// If the hole stands for whole lines, this is the least indentation that the first can have.
    pub lines_from: Option<usize>,
    pub value: Value,
}

impl ParserInput {
    pub fn of(source: &MappedText, origin: Span) -> ParserInput {
        let mut builder = TextBuilder::default();
        let mut holes = Vec::new();
        let mut done = 0;
        for piece in source.pieces() {
            let Some(value) = piece.hole() else { continue };
            let at = piece.bytes().start;
            if done < at {
                builder.copy_with_holes(source, done..at, |_| false);
            }
            done = at;

            let before = builder.text().rsplit('\n').next().unwrap_or_default();
            let HoleRole { is_in_scalar, lines_from } = classify(piece, before, &source.text[at..]);
            if is_in_scalar {
                let at = builder.text().len();
                holes.push(Hole { at, lines_from: None, value: value.clone() });
                builder.push_rendered(PLACEHOLDER, value, piece.span);
            }
            if lines_from.is_some() {
                holes.push(Hole { at: builder.text().len(), lines_from, value: value.clone() });
            }
        }

        if holes.is_empty() {
            return ParserInput { mapped: source.clone(), holes, origin };
        }
        builder.copy_with_holes(source, done..source.text.len(), |_| false);
        ParserInput { mapped: MappedText::from_builder(builder), holes, origin }
    }

    pub fn text(&self) -> &str {
        &self.mapped.text
    }

    /// Returns the holes in a range, those at both of its ends included.
    pub fn holes(&self, range: Range<usize>) -> &[Hole] {
        let first = self.holes.partition_point(|hole| hole.at < range.start);
        &self.holes[first..self.holes.partition_point(|hole| hole.at <= range.end).max(first)]
    }

    /// Returns where a range of the text was written.
    pub fn span(&self, range: Range<usize>) -> Span {
        let mut pieces = self.overlapping(&range);
        let Some(first) = pieces.next().or(self.mapped.pieces_touching(&range).last()) else {
            return self.origin;
        };
        let first = span_within(first, &range);
        match pieces.next_back().map(|last| span_within(last, &range)) {
            Some(last) if last.anchor == first.anchor && last.end >= first.end => {
                Span { end: last.end, ..first }
            }
            _ => first.or(self.origin),
        }
    }

    /// Returns the interpolation that produced exactly these bytes.
    pub fn interpolation(&self, range: Range<usize>) -> Option<(&Value, Span)> {
        let piece = self.overlapping(&range).next().filter(|piece| piece.bytes() == range)?;
        Some((piece.value()?, piece.span))
    }

    /// Returns the string in these bytes with its pieces, if an interpolation produced a part of it
    /// but not the whole.
    pub fn template(&self, range: Range<usize>) -> Option<Value> {
        let has_interpolation = self.overlapping(&range).any(|piece| piece.value().is_some());
        if !has_interpolation
            || self.overlapping(&range).nth(1).is_none()
            || self.is_sensitive(range.clone())
        {
            return None;
        }

        let mut builder = TextBuilder::default();
        let mut done = range.start;
        for piece in self.overlapping(&range) {
            if let Some(unknown) = piece.hole() {
                builder.copy(&self.mapped, done..piece.bytes().start.max(done));
                builder.push_hole(unknown, piece.span);
                done = piece.bytes().end.min(range.end);
            }
        }
        builder.copy(&self.mapped, done..range.end);
        Some(builder.finish(Span::NOWHERE))
    }

    pub fn is_sensitive(&self, range: Range<usize>) -> bool {
        self.overlapping(&range).any(Piece::is_sensitive)
    }

    pub fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    /// Whether a hole may be why the text does not parse at `error`: with its real content in place
    /// of the placeholder, the text might be valid.
    pub fn may_cause_error(&self, document: &Range<usize>, error: usize) -> bool {
        let text = self.text();
        let line_end = text[error..].find('\n').map_or(document.end, |length| error + length);
        self.holes(document.start..line_end).iter().any(|hole| {
            // A hole after `key: ` can affect only its own line and the next.
            let is_in_value = text[self.line_start(hole.at)..hole.at].contains(": ");
            let between = text.get(hole.at..self.line_start(error)).unwrap_or_default();
            hole.lines_from.is_some()
                || !is_in_value
                || between.lines().filter(|line| has_content(line)).nth(1).is_none()
        })
    }

    fn line_start(&self, offset: usize) -> usize {
        token::line_start(self.text(), offset)
    }

    fn overlapping(
        &self,
        range: &Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &Piece> + use<'_> {
        let Range { start, end } = *range;
        self.mapped
            .pieces_touching(range)
            .iter()
            .filter(move |piece| piece.bytes().start < end && start < piece.bytes().end)
    }
}

/// Returns where the part of `piece` that lies within `range` was written.
fn span_within(piece: &Piece, range: &Range<usize>) -> Span {
    let Range { start, end } = piece.bytes();
    piece.span_of(range.start.clamp(start, end)..range.end.clamp(start, end))
}

/// What a hole may stand for.
struct HoleRole {
    is_in_scalar: bool,
    /// The hole may add lines, from this indentation on.
    lines_from: Option<usize>,
}

/// Guesses the role of a hole from the text `before` it on its line, and the text `after` it.
fn classify(piece: &Piece, before: &str, after: &str) -> HoleRole {
    let starts_line = before.trim().is_empty();
    let rest_of_line = after.split('\n').next().unwrap_or_default();
    let ends_line = !has_content(rest_of_line);

    if matches!(piece.kind, PieceKind::UnknownLines(_)) {
        let is_in_scalar = !starts_line && !before.trim_end().ends_with([':', '"', '\'', ']', '}']);
        return HoleRole { is_in_scalar, lines_from: Some(0) };
    }

    // Text that follows with its own indentation or dash is the next line, not the rest of a key.
    let precedes_line =
        before.is_empty() && (rest_of_line.starts_with(' ') || rest_of_line.starts_with("- "));
    if starts_line && (ends_line || precedes_line) {
        return HoleRole { is_in_scalar: false, lines_from: Some(before.len()) };
    }

    let follows_key = before.ends_with(':') && !before.contains(": ") && !before.contains("- ");
    if follows_key && ends_line {
        return HoleRole { is_in_scalar: false, lines_from: Some(0) };
    }
    HoleRole { is_in_scalar: true, lines_from: None }
}
