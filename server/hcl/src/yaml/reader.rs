//! Builds values from the parser's events.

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

/// The documents in a range of the draft: one, unless it is empty or uses `...`.
pub(super) fn read(
    draft: &ParserInput,
    range: Range<usize>,
    dialect: Dialect,
) -> Result<Vec<Value>, DecodeError> {
    // The options make the parser agree with libyaml, from which the Go parsers descend.
    let options = granit_parser::options! {
        emit_comments: false,
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    let parser = Parser::new_from_str_with_options(&draft.text()[range.clone()], options);
    let (base, anchors) = (range.start, FxHashMap::default());
    let mut reader = Reader {
        input: draft,
        dialect,
        parser,
        base,
        read_to: base,
        anchors,
        merged_keys: 0,
        weight: 0,
    };
    let unknown = || match draft.holes(range.clone()).first() {
        Some(hole) => Value { origin: draft.span(range.clone()), ..hole.value.clone() },
        None => Value::unknown(
            "kubetf cannot tell how Terraform reads this YAML",
            draft.span(range.clone()),
        ),
    };
    let error = |at: usize, message, past_limit| DecodeError {
        span: draft.span(at..at + 1),
        message,
        exceeds_limit: past_limit,
    };
    match reader.documents() {
        Ok(documents)
            if documents.iter().all(Value::is_null) && !draft.holes(range.clone()).is_empty() =>
        {
            Ok(vec![unknown()])
        }
        Ok(documents) => Ok(documents),
        Err(ReadError::Invalid(at, why)) if !draft.may_cause_error(&range, at) => {
            // A fault at the very end belongs to the last line that holds anything.
            let last = draft.text()[..range.end]
                .trim_end()
                .char_indices()
                .next_back()
                .map_or(0, |(at, _)| at);
            Err(error(at.min(last), format!("invalid YAML: {why}"), false))
        }
        Err(ReadError::Invalid(..) | ReadError::Ambiguous) => Ok(vec![unknown()]),
        Err(ReadError::ExceedsLimit(at)) => {
            Err(error(at, "the YAML is too large or too deeply nested".into(), true))
        }
    }
}

enum ReadError {
    Invalid(usize, String),
    /// The specification forbids it, but the Go parsers may not.
    Ambiguous,
    ExceedsLimit(usize),
}

struct Reader<'a> {
    input: &'a ParserInput,
    dialect: Dialect,
    parser: Parser<'a, StrInput<'a>>,
    /// Where in the draft the parser's input starts.
    base: usize,
    /// The end of the last thing read that takes up text.
    read_to: usize,
    anchors: FxHashMap<usize, Value>,
    merged_keys: usize,
    weight: usize,
}

type SpannedEvent<'a> = (Event<'a>, Range<usize>);

impl<'a> Reader<'a> {
    fn documents(&mut self) -> Result<Vec<Value>, ReadError> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (
                    Event::StreamStart { .. }
                    | Event::DocumentStart { .. }
                    | Event::DocumentEnd { .. },
                    _,
                ) => {}
                event => documents.push(self.node(event, 0)?.0),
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

    /// The value, and the place where it is written.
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
                let (value, span) = self.scalar(
                    Scalar { text: &value, style: style.kind(), tag: tag.as_deref() },
                    range,
                )?;
                self.keep(anchor_id, &value, start)?;
                return Ok((value, span));
            }
            Event::Alias { anchor_id, .. } => {
                let value = self.anchors.get(&anchor_id).cloned();
                let value = value.ok_or_else(|| {
                    ReadError::Invalid(start, "an alias is inside its own anchor".into())
                })?;
                self.read_to = range.end;
                self.keep(0, &value, start)?;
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
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        value.check_limits().map_err(|_| ReadError::ExceedsLimit(start))?;
        let span = value.origin;
        Ok((value, span))
    }

    /// Counts a leaf or an alias towards the size of the document.
    fn keep(&mut self, anchor: usize, value: &Value, at: usize) -> Result<(), ReadError> {
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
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
                    .map_err(|why| ReadError::Invalid(range.start, why.into()))?
            }
        };
        // A fix follows the pieces of `web:${var.tag}` to the variable.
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

    /// Lines that follow may be more of a block scalar, or the value of a key that has none: then
    /// `may_go_on` is set.
    fn hole_in(&mut self, written: &Range<usize>, may_go_on: bool) -> Option<&'a Hole> {
        let draft = self.input;
        if may_go_on {
            let next =
                self.parser.peek().and_then(Result::ok).and_then(|(_, span)| span.byte_range());
            let holes =
                draft.holes(self.read_to..next.map_or(written.end, |next| self.base + next.start));
            return holes
                .iter()
                .find(|hole| hole.lines_from.is_some() || written.contains(&hole.at));
        }
        let is_inside = |hole: &&Hole| {
            hole.at < written.end && (hole.lines_from.is_none() || hole.at > written.start)
        };
        draft.holes(written.clone()).iter().find(is_inside)
    }

    /// A hole between the last thing read and `until` that may add members to the collection at
    /// `start`.
    fn gap(&self, start: usize, style: StructureStyle, until: usize) -> Option<&'a Hole> {
        let draft = self.input;
        let reaches = |from| style == StructureStyle::Flow || from <= draft.column(start);
        draft.holes(self.read_to..until).iter().find(|hole| hole.lines_from.is_some_and(reaches))
    }

    fn sequence(
        &mut self,
        start: usize,
        style: StructureStyle,
        depth: usize,
    ) -> Result<Value, ReadError> {
        let (mut items, mut kind) = (Vec::new(), ListKind::Tuple);
        loop {
            let (event, range) = self.next()?;
            if self.gap(start, style, range.start).is_some() {
                kind = ListKind::OpenBlocks;
            }
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(Value::list(kind, items, self.close(start, style, range)));
            }
            items.push(self.node((event, range), depth + 1)?.0);
        }
    }

    fn mapping(
        &mut self,
        start: usize,
        style: StructureStyle,
        depth: usize,
    ) -> Result<Value, ReadError> {
        let (mut entries, mut open, mut sensitive) = (Vec::new(), false, false);
        loop {
            let (event, range) = self.next()?;
            open |= self.gap(start, style, range.start).is_some();
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok(Value::object(entries, open, self.close(start, style, range))
                    .sensitive_if(sensitive));
            }
            let (at, is_merge) = (range.start, self.is_merge_key(&event));
            let (key, key_span) = self.node((event, range), depth + 1)?;
            let event = self.next()?;
            let (value, value_span) = self.node(event, depth + 1)?;
            sensitive |= key.sensitive;
            if is_merge {
                open |= self.merge(&value, at, &mut entries)?;
                continue;
            }
            match types::to_text(&key)
                .map_err(|_| ReadError::Invalid(at, "a key must be a string".into()))?
            {
                Some(key) => entries.push(Entry { key, key_span, value_span, value }),
                None => open = true,
            }
        }
    }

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

    /// In both dialects merged keys override those written before them. Tells whether there may be
    /// more.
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
        let mut open = false;
        for source in value.as_items().unwrap_or(std::slice::from_ref(value)).iter().rev() {
            match source.as_object() {
                Some(object) => {
                    let marked = |entry: &Entry| {
                        entry.with_value(entry.value.clone().sensitive_if(source.sensitive))
                    };
                    entries.extend(object.entries().iter().map(marked));
                    self.merged_keys += object.entries().len();
                    open |= object.is_open;
                }
                None if source.is_unknown() => open = true,
                None => return Err(ReadError::Invalid(at, "only mappings can be merged".into())),
            }
        }
        if self.merged_keys > MAX_MERGED_KEYS { Err(ReadError::ExceedsLimit(at)) } else { Ok(open) }
    }
}
