//! Terraform's JSON syntax, as the same tree that the native syntax gives.
//!
//! JSON does not say which objects are blocks, so only the top-level ones become blocks here. All
//! inside them is left as attributes, for those who know the schema.

use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::lower::SpanMap;
use super::parser::ParseError;
use super::{MAX_NESTING, block_types, literal, remove_duplicates};
use crate::ast::{Attribute, Block, Body, Expr, ExprKind, File, Name, ObjectItem, SyntaxError};
use crate::files::bom_length;
use crate::span::{Anchor, SourceFile, Span};
use crate::value::to_nfc;

pub(super) fn parse(source: &Arc<SourceFile>, anchor: Anchor) -> File {
    let text = &*source.text;
    let mut lowering = JsonLowering {
        text,
        file: SpanMap::at(Span { anchor, start: 0, end: 0 }),
        errors: Vec::new(),
    };
    let is_configuration = source
        .path
        .to_string_lossy()
        .rsplit('.')
        .nth(1)
        .is_some_and(|it| matches!(it, "tf" | "tofu"));
    let body = match read(text) {
        Ok(root) => lowering.body(&root, if is_configuration { FILE } else { VARIABLES }),
        Err(fault) => lowering.invalid_body(fault),
    };
    File { source: source.clone(), body, errors: lowering.errors }
}

/// Stand for the kind of block around the top level.
const FILE: &str = "";
const VARIABLES: &str = "tfvars";

/// What the strings in an attribute's value stand for.
#[derive(Clone, Copy, PartialEq)]
enum StringMode {
    Literals,
    Templates,
}

struct JsonNode {
    range: Range<usize>,
    kind: JsonKind,
}

enum JsonKind {
    Scalar,
    Array(Vec<JsonNode>),
    Object(Vec<(JsonNode, JsonNode)>),
}

fn read(text: &str) -> Result<JsonNode, ParseError> {
    let start = bom_length(text);
    if let Err(error) = serde_json::from_str::<&RawValue>(&text[start..]) {
        let at = start + error_offset(&text[start..], &error);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        return Err(ParseError::new(
            at..text.ceil_char_boundary(at + 1),
            format!("this is not valid JSON: {cause}"),
        ));
    }
    value_at(text.as_bytes(), skip_separators(text.as_bytes(), start), 0)
}

/// The start of the character that serde_json stopped at, or of the last one where the text ends
/// too soon.
pub(crate) fn error_offset(text: &str, error: &serde_json::Error) -> usize {
    let line: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    text.floor_char_boundary((line + error.column()).min(text.trim_end().len()).saturating_sub(1))
}

/// Finds the extent of a value and of its parts, which serde_json does not tell, in text that it
/// has accepted.
fn value_at(bytes: &[u8], start: usize, depth: usize) -> Result<JsonNode, ParseError> {
    let mut at = start + 1;
    let shape = match bytes[start] {
        b'[' | b'{' if depth >= MAX_NESTING => return Err(ParseError::too_deep(start..at)),
        opener @ (b'[' | b'{') => {
            let mut items = Vec::new();
            at = skip_separators(bytes, at);
            while !matches!(bytes[at], b']' | b'}') {
                let item = value_at(bytes, at, depth + 1)?;
                at = skip_separators(bytes, item.range.end);
                items.push(item);
            }
            at += 1;
            let mut items = items.into_iter();
            match opener {
                b'[' => JsonKind::Array(items.collect()),
                _ => JsonKind::Object(
                    std::iter::from_fn(|| items.next().zip(items.next())).collect(),
                ),
            }
        }
        b'"' => {
            while bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            at += 1;
            JsonKind::Scalar
        }
        _ => {
            at += bytes[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
                .count();
            JsonKind::Scalar
        }
    };
    Ok(JsonNode { range: start..at, kind: shape })
}

fn skip_separators(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..]
        .iter()
        .take_while(|byte| byte.is_ascii_whitespace() || b",:".contains(byte))
        .count()
}

struct JsonLowering<'a> {
    text: &'a str,
    file: SpanMap<'a>,
    errors: Vec<SyntaxError>,
}

impl JsonLowering<'_> {
    fn body(&mut self, json: &JsonNode, parent: &str) -> Body {
        let JsonKind::Object(properties) = &json.kind else {
            return self.invalid_body(ParseError::new(
                json.range.start..json.range.start + 1,
                "expected a JSON object",
            ));
        };
        let mut body = Body::default();
        for (key, value) in properties {
            let name = self.name(key);
            let strings = match parent {
                _ if name.text == "//" => continue,
                FILE => {
                    self.blocks(value, &mut vec![name], &mut body.blocks);
                    continue;
                }
                VARIABLES | "variable" | "terraform" => StringMode::Literals,
                _ => StringMode::Templates,
            };
            body.attributes.push(Attribute { name, value: self.expression(value, strings) });
        }
        remove_duplicates(&mut body.attributes, &mut self.errors);
        body
    }

    fn invalid_body(&mut self, fault: ParseError) -> Body {
        self.errors.push(self.file.error(fault));
        Body { has_syntax_errors: true, ..Body::default() }
    }

    /// `header` holds the kind and the labels read so far.
    fn blocks(&mut self, json: &JsonNode, header: &mut Vec<Name>, out: &mut Vec<Arc<Block>>) {
        match &json.kind {
            JsonKind::Array(items) => items.iter().for_each(|item| self.blocks(item, header, out)),
            JsonKind::Object(properties)
                if header.len() <= block_types::label_count(&header[0].text).unwrap_or(0) =>
            {
                for (key, value) in properties {
                    header.push(self.name(key));
                    self.blocks(value, header, out);
                    header.pop();
                }
            }
            JsonKind::Object(_) => {
                // Blocks share their kind and first labels, so only the last name is this block's
                // own.
                let own = header[header.len() - 1].span;
                let (kind, labels) = (header[0].clone(), header[1..].to_vec());
                let body = self.body(json, &kind.text);
                let span = Span { end: json.range.end as u32, ..own };
                out.push(Arc::new(Block { kind, labels, body, header: own, span }));
            }
            JsonKind::Scalar
                if &self.text[json.range.clone()] == "null"
                    || header[header.len() - 1].text == "//" => {}
            JsonKind::Scalar => self.errors.push(
                self.file.error(ParseError::new(json.range.clone(), "expected a JSON object")),
            ),
        }
    }

    fn name(&self, key: &JsonNode) -> Name {
        let text = self.decode(key).unwrap_or_default();
        Name { text: to_nfc(&text), span: self.file.span(key.range.clone()) }
    }

    fn decode(&self, string: &JsonNode) -> Option<String> {
        serde_json::from_str(&self.text[string.range.clone()]).ok()
    }

    fn expression(&mut self, json: &JsonNode, strings: StringMode) -> Expr {
        let kind = match (&json.kind, &self.text[json.range.clone()]) {
            (JsonKind::Array(items), _) => {
                ExprKind::Tuple(items.iter().map(|it| self.expression(it, strings)).collect())
            }
            (JsonKind::Object(properties), _) => {
                let item = |(key, value): &(JsonNode, JsonNode)| ObjectItem {
                    key: self.expression(key, strings),
                    value: self.expression(value, strings),
                };
                ExprKind::Object(properties.iter().map(item).collect())
            }
            (_, "null") => ExprKind::Null,
            (_, "true") => ExprKind::Bool(true),
            (_, "false") => ExprKind::Bool(false),
            (_, source) if source.starts_with('"') => {
                self.string(json, strings).unwrap_or(ExprKind::Invalid)
            }
            (_, source) => match literal::number(source, json.range.clone()) {
                Ok(number) => ExprKind::Number(Arc::new(number)),
                Err(fault) => {
                    self.errors.push(self.file.error(fault));
                    ExprKind::Invalid
                }
            },
        };
        Expr { kind, span: self.file.span(json.range.clone()) }
    }

    fn string(&mut self, json: &JsonNode, strings: StringMode) -> Option<ExprKind> {
        let text = self.decode(json)?;
        let has_sequences = text.contains("${") || text.contains("%{");
        if strings == StringMode::Literals || !has_sequences {
            return Some(ExprKind::String(to_nfc(&text)));
        }
        let offsets = source_offsets(&self.text[json.range.clone()], &text);
        let placement = SpanMap::decoded(self.file.span(json.range.clone()), &offsets);
        let mut template = super::template(&text, &placement);
        self.errors.append(&mut template.errors);
        Some(ExprKind::Template(template.parts))
    }
}

/// Where in a quoted JSON string each byte of its value, and the end, is written.
fn source_offsets(quoted: &str, value: &str) -> Vec<u32> {
    let mut offsets = Vec::with_capacity(value.len() + 1);
    let mut at = 1;
    for character in value.chars() {
        offsets.resize(offsets.len() + character.len_utf8(), at as u32);
        at += match &quoted.as_bytes()[at..] {
            [b'\\', b'u', ..] => 6 * character.len_utf16(),
            [b'\\', ..] => 2,
            _ => character.len_utf8(),
        };
    }
    offsets.push(at as u32);
    offsets
}
