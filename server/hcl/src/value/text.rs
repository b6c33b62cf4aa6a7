//! Builds and cuts strings so that each byte keeps the place where it was written.

use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::primitives::to_text;
use super::{Data, Piece, PieceKind, Text, TextSource, Unknown, UnknownReason, Value};
use crate::span::Span;

/// Joins literals and values into a string. An unknown value leaves a hole.
#[derive(Debug, Default)]
pub struct TextBuilder {
    text: String,
    pieces: Vec<Piece>,
}

impl TextBuilder {
    /// Adds text that is written at `span`.
    pub fn literal(&mut self, text: &str, span: Span) {
        if is_nfc(text) {
            if !text.is_empty() {
                self.push(text, span, PieceKind::Literal);
            }
            return;
        }

        // Normalization moves bytes. With a piece for each line, only the lines that it changes
        // lose their exact positions.
        let whole = Piece { range: 0..text.len() as u32, span, kind: PieceKind::Literal };
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let end = start + line.len();
            self.push(&to_nfc(line), whole.span_of(start..end), PieceKind::Literal);
            start = end;
        }
    }

    /// Adds the value of the expression at `span`. Fails if it cannot be converted to a string.
    pub fn interpolate(&mut self, value: &Value, span: Span) -> Result<(), String> {
        let text = to_text(value)?;
        // A string that may hold YAML of its own keeps its pieces. Any other becomes one piece.
        let has_structure = match value.text_source() {
            Some(TextSource::Encoded(..)) => true,
            Some(TextSource::Pieces(_)) => text.as_ref().is_none_or(|text| text.contains('\n')),
            None => false,
        };
        if has_structure && !value.is_wholly_sensitive() {
            let mapped = MappedText::of(value);
            self.copy(&mapped, 0..mapped.text.len());
        } else {
            self.push_rendered(&text.unwrap_or_default(), value, span);
        }
        Ok(())
    }

    /// Leaves a hole for an `if` or `for` directive of several lines whose outcome depends on
    /// `unknown`.
    pub fn unknown_lines(&mut self, unknown: &Value, span: Span) {
        self.push("", span, PieceKind::UnknownLines(unknown.to_unknown()));
    }

    /// Estimates the [`Value::weight`] of the string so far.
    pub fn weight(&self) -> usize {
        self.text.len() + self.pieces.len() * size_of::<Span>() * 2
    }

    pub fn finish(self, origin: Span) -> Value {
        let sensitive = self.pieces.iter().any(Piece::is_sensitive);
        let reason = self.pieces.iter().find_map(|piece| piece.hole()?.unknown_reason());
        if reason.is_none() && !is_nfc(&self.text) {
            return Value::string(to_nfc(&self.text), origin).sensitive_if(sensitive);
        }
        let text = Text {
            text: self.text.into(),
            source: Some(Arc::new(TextSource::Pieces(self.pieces))),
        };
        Value { sensitive, ..Value::from_text(text, reason, origin) }
    }

    /// Adds text that is not written in any file.
    pub(crate) fn push_unmapped(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Adds `text` as one piece that represents `value`.
    pub(crate) fn push_rendered(&mut self, text: &str, value: &Value, span: Span) {
        // The value's own pieces are dropped, so that a chain of templates does not keep every link
        // alive.
        let bare = match &value.data {
            Data::String(inner) => Data::String(Text { text: inner.text.clone(), source: None }),
            Data::Unknown(unknown) if unknown.partial.is_some() => {
                Data::Unknown(Arc::new(Unknown { reason: unknown.reason.clone(), partial: None }))
            }
            other => other.clone(),
        };
        self.push(text, span, PieceKind::Interpolated(Value { data: bare, ..*value }));
    }

    /// Leaves one hole for the whole of a value that is not wholly known.
    pub(crate) fn push_hole(&mut self, value: &Value, span: Span) {
        self.push("", span, PieceKind::Interpolated(value.to_unknown()));
    }

    /// Adds some bytes of another string, with the holes among them and at both ends.
    pub(crate) fn copy(&mut self, from: &MappedText, range: Range<usize>) {
        self.copy_with_holes(from, range, |_| true);
    }

    /// Adds some bytes of another string, and those holes whose offset `keeps` accepts.
    pub(crate) fn copy_with_holes(
        &mut self,
        from: &MappedText,
        range: Range<usize>,
        keeps: impl Fn(usize) -> bool,
    ) {
        let base = self.text.len();
        self.text.push_str(&from.text[range.clone()]);
        for piece in from.pieces_touching(&range) {
            let cut = piece.bytes().start.max(range.start)..piece.bytes().end.min(range.end);
            if !cut.is_empty() || (piece.range.is_empty() && keeps(cut.start)) {
                let start = base + cut.start - range.start;
                self.pieces.push(Piece {
                    range: start as u32..(start + cut.len()) as u32,
                    span: piece.span_of(cut),
                    kind: piece.kind.clone(),
                });
            }
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn push(&mut self, text: &str, span: Span, kind: PieceKind) {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.pieces.push(Piece { range: start..self.text.len() as u32, span, kind });
    }
}

/// The known bytes of a string with their pieces, however the string was made.
#[derive(Clone, Debug)]
pub(crate) struct MappedText {
    pub(crate) text: SmolStr,
    source: Arc<TextSource>,
}

impl MappedText {
    pub(crate) fn of(value: &Value) -> MappedText {
        let mut builder = TextBuilder::default();
        match value.as_text() {
            Some(Text { text, source: Some(source) }) => match &**source {
                TextSource::Pieces(_) => {
                    return MappedText { text: text.clone(), source: source.clone() };
                }
                TextSource::Encoded(inner, encoding) => encoding.emit(inner, &mut builder),
            },
            _ => {
                let text = to_text(value).ok().flatten().unwrap_or_default();
                builder.push_rendered(&text, value, value.origin);
            }
        }
        MappedText::from_builder(builder)
    }

    pub(crate) fn from_builder(builder: TextBuilder) -> MappedText {
        MappedText {
            text: builder.text.into(),
            source: Arc::new(TextSource::Pieces(builder.pieces)),
        }
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        match &*self.source {
            TextSource::Pieces(pieces) => pieces,
            TextSource::Encoded(..) => &[],
        }
    }

    /// Returns the pieces that overlap the range or border on it.
    pub(crate) fn pieces_touching(&self, range: &Range<usize>) -> &[Piece] {
        let pieces = self.pieces();
        let first = pieces.partition_point(|piece| piece.bytes().end < range.start);
        let end = pieces.partition_point(|piece| piece.bytes().start <= range.end);
        &pieces[first..end.max(first)]
    }

    /// Returns the position of `part`, which must be a slice of this text.
    pub(crate) fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    /// Cuts the text down to its slice `part`, but keeps every hole, since the trimming might have
    /// stopped inside one.
    pub(crate) fn trimmed_to(&self, part: &str, origin: Span) -> Value {
        let mut range = self.range_of(part);
        for hole in self.pieces().iter().filter(|piece| piece.hole().is_some()) {
            let at = hole.bytes().start;
            range = range.start.min(at)..range.end.max(at);
        }
        self.slice(range, origin)
    }

    pub(crate) fn slice(&self, range: Range<usize>, origin: Span) -> Value {
        let mut builder = TextBuilder::default();
        builder.copy(self, range);
        builder.finish(origin)
    }
}

impl Piece {
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.range.start as usize..self.range.end as usize
    }

    pub(crate) fn value(&self) -> Option<&Value> {
        match &self.kind {
            PieceKind::Interpolated(value) | PieceKind::UnknownLines(value) => Some(value),
            PieceKind::Literal => None,
        }
    }

    pub(crate) fn hole(&self) -> Option<&Value> {
        self.value().filter(|value| value.is_unknown())
    }

    pub(crate) fn is_sensitive(&self) -> bool {
        self.value().is_some_and(|value| value.sensitive)
    }

    /// Returns where some of the piece's bytes were written. For an expression, or a literal with
    /// an escape, that is the span of the whole piece.
    pub(crate) fn span_of(&self, bytes: Range<usize>) -> Span {
        let is_verbatim = (self.span.end - self.span.start) as usize == self.bytes().len();
        if self.value().is_some() || !is_verbatim {
            return self.span;
        }
        let start = self.span.start + (bytes.start - self.bytes().start) as u32;
        let end = self.span.start + (bytes.end - self.bytes().start) as u32;
        Span { start, end, ..self.span }
    }
}

impl Text {
    pub(crate) fn has_sensitive_part(&self) -> bool {
        match self.source.as_deref() {
            Some(TextSource::Pieces(pieces)) => pieces.iter().any(Piece::is_sensitive),
            Some(TextSource::Encoded(value, _)) => value.contains_sensitive(),
            None => false,
        }
    }
}

impl Value {
    /// Builds a string, which is only partly known if a reason is given.
    pub(crate) fn from_text(
        text: Text,
        unknown_because: Option<UnknownReason>,
        origin: Span,
    ) -> Value {
        match unknown_because {
            Some(reason) => {
                Value::new(Data::Unknown(Arc::new(Unknown { reason, partial: Some(text) })), origin)
            }
            None => Value::new(Data::String(text), origin),
        }
    }

    /// Returns a string up to its first hole. Any other value gives an empty text.
    pub fn known_prefix(&self) -> &str {
        let Some(known) = self.as_text() else { return "" };
        &known.text[..self.hole_offsets().next().unwrap_or(known.text.len())]
    }

    /// Returns a string from its last hole on. Any other value gives an empty text.
    pub fn known_suffix(&self) -> &str {
        let Some(known) = self.as_text() else { return "" };
        &known.text[self.hole_offsets().last().unwrap_or(0)..]
    }

    fn hole_offsets(&self) -> impl Iterator<Item = usize> {
        let pieces = match self.text_source() {
            Some(TextSource::Pieces(pieces)) => pieces.as_slice(),
            Some(TextSource::Encoded(..)) | None => &[],
        };
        pieces.iter().filter(|piece| piece.hole().is_some()).map(|piece| piece.bytes().start)
    }

    /// Replaces a value that is not wholly known with an unknown that keeps nothing but the reason.
    pub(crate) fn to_unknown(&self) -> Value {
        Value::unknown(self.unknown_reason().unwrap_or_default(), self.origin)
            .sensitive_if(self.contains_sensitive())
    }

    /// This is false for a string that is sensitive only through some of its pieces. Once it is
    /// decoded, the other pieces may be shown.
    pub(crate) fn is_wholly_sensitive(&self) -> bool {
        self.sensitive && !self.as_text().is_some_and(Text::has_sensitive_part)
    }
}

/// Normalizes a string as Terraform does, to Unicode's composed form.
pub(crate) fn to_nfc(text: &str) -> SmolStr {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}
