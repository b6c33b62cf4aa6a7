//! Builds values from the YAML parser's events.

use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarKind, ScanError, StrInput, StructureStyle};
use rustc_hash::FxHashMap;

use super::input::{Hole, ParserInput};
use super::scalars::Scalar;
use super::{DecodeError, Dialect};
use crate::span::Span;
use crate::types;
use crate::value::{Data, Entry, ListKind, MAX_DEPTH, Value, ValueError};

const MAX_MERGED_KEYS: usize = 1_000_000;

/// Reads the documents in a range of the input. There is one, unless the range is empty or uses
/// `...`.
pub(super) fn read(
    input: &ParserInput,
    range: Range<usize>,
    dialect: Dialect,
) -> Result<Vec<Value>, DecodeError> {
    let has_holes = !input.holes(range.clone()).is_empty();
    match Reader::new(input, range.clone(), dialect).documents() {
        Ok(documents) if has_holes && documents.iter().all(Value::is_null) => {
            Ok(vec![unknown_document(input, range)])
        }
        Ok(documents) => Ok(documents),
        Err(ReadError::Invalid(at, reason)) if !input.may_cause_error(&range, at) => {
            // An error at the very end belongs to the last line that has any text.
            let text = input.text()[..range.end].trim_end();
            let at = at.min(text.floor_char_boundary(text.len().saturating_sub(1)));
            let message = format!("invalid YAML: {reason}");
            Err(DecodeError { span: input.span(at..at + 1), message, exceeds_limit: false })
        }
        Err(ReadError::Invalid(..) | ReadError::Ambiguous) => {
            Ok(vec![unknown_document(input, range)])
        }
        Err(ReadError::ExceedsLimit(at)) => {
            let message = "the YAML is too large or too deeply nested".into();
            Err(DecodeError { span: input.span(at..at + 1), message, exceeds_limit: true })
        }
    }
}

fn unknown_document(input: &ParserInput, range: Range<usize>) -> Value {
    let origin = input.span(range.clone());
    match input.holes(range).first() {
        Some(hole) => Value { origin, ..hole.value.clone() },
        None => Value::unknown("kubetf cannot tell how Terraform reads this YAML", origin),
    }
}

/// Why a document could not be read. The numbers are offsets in the input.
enum ReadError {
    Invalid(usize, String),
    /// The specification forbids the text, but the Go parsers may accept it.
    Ambiguous,
    ExceedsLimit(usize),
}

struct Reader<'a> {
    input: &'a ParserInput,
    dialect: Dialect,
    parser: Parser<'a, StrInput<'a>>,
    /// The offset in `input` at which the parser starts.
    base: usize,
    /// The end of the last node that has any text.
    read_to: usize,
    anchors: FxHashMap<usize, Value>,
    merged_keys: usize,
    weight: usize,
}

type SpannedEvent<'a> = (Event<'a>, Range<usize>);

impl<'a> Reader<'a> {
    fn new(input: &'a ParserInput, range: Range<usize>, dialect: Dialect) -> Reader<'a> {
        // The options make the parser agree with libyaml, from which the Go parsers descend.
        let options = granit_parser::options! {
            emit_comments: false,
            bom_inside_document_as_content: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
            flow_nesting_limit: MAX_DEPTH,
            block_nesting_limit: MAX_DEPTH,
        };
        Reader {
            input,
            dialect,
            base: range.start,
            read_to: range.start,
            parser: Parser::new_from_str_with_options(&input.text()[range], options),
            anchors: FxHashMap::default(),
            merged_keys: 0,
            weight: 0,
        }
    }

    fn documents(&mut self) -> Result<Vec<Value>, ReadError> {
        let mut documents = Vec::new();
        loop {
            let (event, range) = self.next()?;
            match event {
                Event::StreamEnd { .. } => return Ok(documents),
                Event::StreamStart { .. }
                | Event::DocumentStart { .. }
                | Event::DocumentEnd { .. } => {}
                _ => {
                    let (document, _) = self.node((event, range), 0)?;
                    documents.push(document);
                }
            }
        }
    }

    fn next(&mut self) -> Result<SpannedEvent<'a>, ReadError> {
        let (event, span) = self
            .parser
            .next_event()
            .ok_or(ReadError::Ambiguous)?
            .map_err(|error| self.read_error(&error))?;
        let range = span.byte_range().ok_or(ReadError::Ambiguous)?;
        Ok((event, self.base + range.start..self.base + range.end))
    }

    fn read_error(&self, error: &ScanError) -> ReadError {
        let at = self.base + error.marker().byte_offset().unwrap_or(0);
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => ReadError::ExceedsLimit(at),
            ErrorKind::CommentNotSeparated
            | ErrorKind::InvalidQuotedScalarIndent
            | ErrorKind::InvalidFlowScalarIndent
            | ErrorKind::PlainScalarStartsWithDashFlowIndicator
            | ErrorKind::FlowMappingValueAdjacentCollection
            | ErrorKind::InvalidMappingValueWhitespace
            | ErrorKind::MissingDocumentEndBeforeDirective => ReadError::Ambiguous,
            ErrorKind::UnknownAnchor if !self.input.holes(self.base..at).is_empty() => {
                ReadError::Ambiguous
            }
            ErrorKind::UnexpectedCharacter { .. } => {
                ReadError::Invalid(at, "this character cannot start a value".into())
            }
            _ if self.dialect == Dialect::Json => ReadError::Ambiguous,
            kind => ReadError::Invalid(at, kind.to_string()),
        }
    }

    /// Reads the node that starts with an event. Returns its value, and where it is written.
    fn node(
        &mut self,
        (event, range): SpannedEvent<'a>,
        depth: usize,
    ) -> Result<(Value, Span), ReadError> {
        let start = range.start;
        if depth > MAX_DEPTH {
            return Err(ReadError::ExceedsLimit(start));
        }
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let scalar = Scalar { text: &value, style: style.kind(), tag: tag.as_deref() };
                let (value, span) = self.scalar(scalar, range)?;
                self.define_anchor(anchor_id, &value);
                self.add_weight(&value, start)?;
                return Ok((value, span));
            }
            Event::Alias { anchor_id, .. } => {
                let value = self.anchors.get(&anchor_id).cloned();
                let value = value.ok_or_else(|| {
                    ReadError::Invalid(start, "an alias is inside its own anchor".into())
                })?;
                self.read_to = range.end;
                self.add_weight(&value, start)?;
                return Ok((value, self.input.span(range)));
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                (self.sequence(start, style, depth)?, anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                (self.mapping(start, style, depth)?, anchor_id)
            }
            _ => return Err(ReadError::Ambiguous),
        };

        self.define_anchor(anchor, &value);
        value.check_limits().map_err(|_| ReadError::ExceedsLimit(start))?;
        let span = value.origin;
        Ok((value, span))
    }

    fn define_anchor(&mut self, anchor: usize, value: &Value) {
        // The parser gives 0 for a node without an anchor.
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
    }

    /// Counts a scalar or an alias towards the size of the document.
    fn add_weight(&mut self, value: &Value, at: usize) -> Result<(), ReadError> {
        self.weight += value.weight();
        ValueError::check_size(self.weight).map_err(|_| ReadError::ExceedsLimit(at))
    }

    fn scalar(&mut self, scalar: Scalar, range: Range<usize>) -> Result<(Value, Span), ReadError> {
        let source = self.input.text().get(range.clone()).unwrap_or_default().trim_end();
        // The parser gives `~` for a value that is left out.
        let is_absent =
            scalar.style == ScalarKind::Plain && matches!(scalar.text, "" | "~") && source != "~";
        let written = if is_absent || source.is_empty() {
            self.read_to..self.read_to
        } else {
            range.start..range.start + source.len()
        };
        // In `{a: b:, c: d}`, the Go parsers take the second colon as part of the value.
        if scalar.style == ScalarKind::Plain
            && matches!(self.input.text().get(range.end..range.end + 2), Some(":," | ":]" | ":}"))
        {
            return Err(ReadError::Ambiguous);
        }

        let content = if scalar.is_quoted() {
            written.start + 1..written.end.saturating_sub(1)
        } else {
            written.clone()
        };
        let is_verbatim =
            !scalar.is_block() && self.input.text().get(content.clone()) == Some(scalar.text);
        let mut data = match self.hole_in(&written, is_absent || scalar.is_block()) {
            Some(hole) => hole.value.data.clone(),
            None => {
                let scalar = if is_absent { Scalar { text: "", ..scalar } } else { scalar };
                scalar
                    .resolve(self.dialect)
                    .map_err(|reason| ReadError::Invalid(range.start, reason.into()))?
            }
        };
        // The pieces are kept so that a fix can follow `web:${var.tag}` to the variable.
        if is_verbatim
            && matches!(data, Data::String(_) | Data::Unknown(_))
            && let Some(template) = self.input.template(content.clone())
        {
            data = template.data;
        }

        self.read_to = written.end;
        let interpolation =
            self.input.interpolation(written.clone()).or_else(|| self.input.interpolation(content));
        let span = interpolation.map_or_else(|| self.input.span(written.clone()), |(_, span)| span);
        let origin = interpolation.map_or(span, |(value, _)| value.origin.or(span));
        Ok((Value { data, origin, sensitive: self.input.is_sensitive(written) }, span))
    }

    /// Finds a hole that makes a scalar unknown. With `may_continue`, a hole in the lines after it
    /// counts too, since they may be more of a block scalar, or the value of a key that has none.
    fn hole_in(&mut self, written: &Range<usize>, may_continue: bool) -> Option<&'a Hole> {
        let input = self.input;
        if may_continue {
            let next =
                self.parser.peek().and_then(Result::ok).and_then(|(_, span)| span.byte_range());
            let holes =
                input.holes(self.read_to..next.map_or(written.end, |next| self.base + next.start));
            return holes
                .iter()
                .find(|hole| hole.lines_from.is_some() || written.contains(&hole.at));
        }
        input.holes(written.clone()).iter().find(|hole| {
            hole.at < written.end && (hole.lines_from.is_none() || hole.at > written.start)
        })
    }

    /// Whether a hole between the last node and `until` may add members to the collection that
    /// begins at `start`.
    fn may_have_more(&self, start: usize, style: StructureStyle, until: usize) -> bool {
        let holes = self.input.holes(self.read_to..until).iter();
        let mut indents = holes.filter_map(|hole| hole.lines_from);
        indents.any(|indent| style == StructureStyle::Flow || indent <= self.input.column(start))
    }

    fn sequence(
        &mut self,
        start: usize,
        style: StructureStyle,
        depth: usize,
    ) -> Result<Value, ReadError> {
        let mut items = Vec::new();
        let mut kind = ListKind::Tuple;
        loop {
            let (event, range) = self.next()?;
            if self.may_have_more(start, style, range.start) {
                kind = ListKind::Open;
            }
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(Value::list(kind, items, self.close(start, style, range)));
            }
            let (item, _) = self.node((event, range), depth + 1)?;
            items.push(item);
        }
    }

    fn mapping(
        &mut self,
        start: usize,
        style: StructureStyle,
        depth: usize,
    ) -> Result<Value, ReadError> {
        let mut entries = Vec::new();
        let mut is_open = false;
        let mut sensitive = false;
        loop {
            let (event, range) = self.next()?;
            is_open |= self.may_have_more(start, style, range.start);
            if matches!(event, Event::MappingEnd { .. }) {
                let span = self.close(start, style, range);
                return Ok(Value::object(entries, is_open, span).sensitive_if(sensitive));
            }

            let at = range.start;
            let is_merge = self.is_merge_key(&event);
            let (key, key_span) = self.node((event, range), depth + 1)?;
            let event = self.next()?;
            let (value, value_span) = self.node(event, depth + 1)?;
            sensitive |= key.sensitive;
            if is_merge {
                is_open |= self.merge(&value, at, &mut entries)?;
                continue;
            }
            match types::to_text(&key) {
                Ok(Some(key)) => entries.push(Entry { key, key_span, value_span, value }),
                Ok(None) => is_open = true,
                Err(_) => return Err(ReadError::Invalid(at, "a key must be a string".into())),
            }
        }
    }

    /// Ends the collection that began at `start`, and returns its span.
    fn close(&mut self, start: usize, style: StructureStyle, end: Range<usize>) -> Span {
        if style == StructureStyle::Flow {
            self.read_to = self.read_to.max(end.end);
        }
        self.input.span(start..self.read_to.max(start))
    }

    fn is_merge_key(&self, event: &Event) -> bool {
        let may_be_quoted = self.dialect == Dialect::Terraform;
        event.scalar().is_some_and(|(text, style)| {
            text == "<<" && (may_be_quoted || style.kind() == ScalarKind::Plain)
        })
    }

    /// Applies `<<: value`, and returns whether it may add keys that are not known. In both
    /// dialects, merged keys override those written before them.
    fn merge(
        &mut self,
        value: &Value,
        at: usize,
        entries: &mut Vec<Entry>,
    ) -> Result<bool, ReadError> {
        // Whether `yamldecode` takes a list here depends on its version.
        if self.dialect == Dialect::Terraform && value.as_items().is_some() {
            return Err(ReadError::Ambiguous);
        }
        let mut is_open = false;
        for source in value.as_items().unwrap_or(std::slice::from_ref(value)).iter().rev() {
            match source.as_object() {
                Some(object) => {
                    for entry in object.entries() {
                        let value = entry.value.clone().sensitive_if(source.sensitive);
                        entries.push(entry.with_value(value));
                    }
                    self.merged_keys += object.entries().len();
                    is_open |= object.is_open;
                }
                None if source.is_unknown() => is_open = true,
                None => return Err(ReadError::Invalid(at, "only mappings can be merged".into())),
            }
        }
        if self.merged_keys > MAX_MERGED_KEYS {
            Err(ReadError::ExceedsLimit(at))
        } else {
            Ok(is_open)
        }
    }
}
