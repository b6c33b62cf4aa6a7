//! A string made fit for the parser: a hole within a line becomes a placeholder, a hole that stands
//! for whole lines is noted and left out, and every byte leads back to where it was written.

use std::ops::Range;

use crate::span::Span;
use crate::syntax::token;
use crate::value::{MappedText, Piece, PieceKind, TextBuilder, Value};

const PLACEHOLDER: &str = "x";

pub(super) struct ParserInput {
    traced: MappedText,
    /// In order.
    holes: Vec<Hole>,
    origin: Span,
}

pub(super) struct Hole {
    pub at: usize,
    /// For whole lines, the least indentation that the first of them can have.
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
            let (has_placeholder, lines_from) = classify(piece, before, &source.text[at..]);
            if has_placeholder {
                holes.push(Hole {
                    at: builder.text().len(),
                    lines_from: None,
                    value: value.clone(),
                });
                builder.push_rendered(PLACEHOLDER, value, piece.span);
            }
            if lines_from.is_some() {
                holes.push(Hole { at: builder.text().len(), lines_from, value: value.clone() });
            }
        }
        if holes.is_empty() {
            return ParserInput { traced: source.clone(), holes, origin };
        }
        builder.copy_with_holes(source, done..source.text.len(), |_| false);
        ParserInput { traced: MappedText::built(builder), holes, origin }
    }

    pub fn text(&self) -> &str {
        &self.traced.text
    }

    /// With those at both ends.
    pub fn holes(&self, range: Range<usize>) -> &[Hole] {
        let first = self.holes.partition_point(|hole| hole.at < range.start);
        &self.holes[first..self.holes.partition_point(|hole| hole.at <= range.end).max(first)]
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let part = |piece: &Piece| {
            let Range { start, end } = piece.bytes();
            piece.span_of(range.start.clamp(start, end)..range.end.clamp(start, end))
        };
        let mut pieces = self.overlapping(&range);
        let Some(first) = pieces.next().or(self.traced.pieces_touching(&range).last()).map(part)
        else {
            return self.origin;
        };
        match pieces.next_back().map(part) {
            Some(last) if last.anchor == first.anchor && last.end >= first.end => {
                Span { end: last.end, ..first }
            }
            _ => first.or(self.origin),
        }
    }

    /// The interpolation that gave exactly these bytes.
    pub fn interpolation(&self, range: Range<usize>) -> Option<(&Value, Span)> {
        let piece = self.overlapping(&range).next().filter(|piece| piece.bytes() == range)?;
        Some((piece.value()?, piece.span))
    }

    /// The string in these bytes with its pieces, if an interpolation is a part of it and not the
    /// whole.
    pub fn template(&self, range: Range<usize>) -> Option<Value> {
        let has_interpolation = self.overlapping(&range).any(|piece| piece.value().is_some());
        if !has_interpolation
            || self.overlapping(&range).nth(1).is_none()
            || self.is_sensitive(range.clone())
        {
            return None;
        }
        let (mut builder, mut done) = (TextBuilder::default(), range.start);
        for piece in self.overlapping(&range) {
            if let Some(unknown) = piece.hole() {
                builder.copy(&self.traced, done..piece.bytes().start.max(done));
                builder.push_hole(unknown, piece.span);
                done = piece.bytes().end.min(range.end);
            }
        }
        builder.copy(&self.traced, done..range.end);
        Some(builder.finish(Span::NOWHERE))
    }

    pub fn is_sensitive(&self, range: Range<usize>) -> bool {
        self.overlapping(&range).any(Piece::is_sensitive)
    }

    pub fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    /// Whether what a hole holds could make the text parse where, with a placeholder, it does not.
    pub fn may_cause_error(&self, document: &Range<usize>, fault: usize) -> bool {
        let line_end =
            self.text()[fault..].find('\n').map_or(document.end, |length| fault + length);
        self.holes(document.start..line_end).iter().any(|hole| {
            let between = self.text().get(hole.at..self.line_start(fault)).unwrap_or_default();
            let is_in_value = self.text()[self.line_start(hole.at)..hole.at].contains(": ");
            hole.lines_from.is_some()
                || !is_in_value
                || between.lines().filter(|line| super::has_content(line)).nth(1).is_none()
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
        self.traced
            .pieces_touching(range)
            .iter()
            .filter(move |piece| piece.bytes().start < end && start < piece.bytes().end)
    }
}

/// Whether a hole is part of a scalar, and the indentation from which it may add lines.
fn classify(piece: &Piece, before: &str, after: &str) -> (bool, Option<usize>) {
    let is_directive = matches!(piece.kind, PieceKind::UnknownLines(_));
    let rest = after.split('\n').next().unwrap_or_default();
    let ends_line = !super::has_content(rest);
    if before.trim().is_empty() {
        // What follows with an indentation or a dash of its own is the next line, not the rest of a
        // key.
        let precedes_line = before.is_empty() && (rest.starts_with(' ') || rest.starts_with("- "));
        match is_directive {
            true => (false, Some(0)),
            false if ends_line || precedes_line => (false, Some(before.len())),
            false => (true, None),
        }
    } else if before.ends_with(':') && ends_line && !before.contains(": ") && !before.contains("- ")
    {
        (false, Some(0))
    } else if is_directive {
        (!before.trim_end().ends_with([':', '"', '\'', ']', '}']), Some(0))
    } else {
        (true, None)
    }
}
