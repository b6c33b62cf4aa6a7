//! Parses Terraform's JSON syntax to the same tree that the native syntax gives.
//!
//! JSON does not say which objects are blocks, so only the top-level ones become blocks here.
//! Everything inside them stays an attribute until `module::json`, which knows the schema.

mod tree;

use std::sync::Arc;

pub(crate) use self::tree::error_offset;
use self::tree::{JsonKind, JsonNode};
use super::lower::SpanMap;
use super::parse_error::ParseError;
use super::{block_types, literal, remove_duplicates};
use crate::ast::{Attribute, Block, Body, Expr, ExprKind, File, Name, ObjectItem, SyntaxError};
use crate::span::{Anchor, SourceFile, Span};
use crate::value::to_nfc;

pub(super) fn parse(source: &Arc<SourceFile>, anchor: Anchor) -> File {
    let text = &*source.text;
    let spans = SpanMap::at(Span { anchor, start: 0, end: 0 });
    let mut lowering = JsonLowering { text, spans, errors: Vec::new() };

    let path = source.path.to_string_lossy();
    let is_configuration = matches!(path.rsplit('.').nth(1), Some("tf" | "tofu"));
    let body = match tree::read(text) {
        Ok(root) if is_configuration => lowering.top_level_blocks(&root),
        Ok(root) => lowering.attributes(&root, StringMode::Literals),
        Err(error) => lowering.invalid_body(error),
    };
    File { source: source.clone(), body, errors: lowering.errors }
}

/// A property of this name is a comment.
const COMMENT: &str = "//";

/// How the strings in an attribute's value are read.
#[derive(Clone, Copy, PartialEq)]
enum StringMode {
    Literals,
    Templates,
}

struct JsonLowering<'a> {
    text: &'a str,
    spans: SpanMap<'a>,
    errors: Vec<SyntaxError>,
}

impl JsonLowering<'_> {
    fn top_level_blocks(&mut self, json: &JsonNode) -> Body {
        let JsonKind::Object(properties) = &json.kind else { return self.not_an_object(json) };
        let mut body = Body::default();
        for (key, value) in properties {
            let kind = self.name(key);
            if kind.text != COMMENT {
                self.blocks(value, &mut vec![kind], &mut body.blocks);
            }
        }
        body
    }

    fn attributes(&mut self, json: &JsonNode, strings: StringMode) -> Body {
        let JsonKind::Object(properties) = &json.kind else { return self.not_an_object(json) };
        let mut body = Body::default();
        for (key, value) in properties {
            let name = self.name(key);
            if name.text != COMMENT {
                body.attributes.push(Attribute { name, value: self.expression(value, strings) });
            }
        }
        remove_duplicates(&mut body.attributes, &mut self.errors);
        body
    }

    fn not_an_object(&mut self, json: &JsonNode) -> Body {
        let start = json.range.start;
        self.invalid_body(ParseError::new(start..start + 1, "expected a JSON object"))
    }

    fn invalid_body(&mut self, error: ParseError) -> Body {
        self.errors.push(self.spans.error(error));
        Body { has_syntax_errors: true, ..Body::default() }
    }

    /// Collects the blocks below `json`. `header` holds the type and the labels read so far.
    fn blocks(&mut self, json: &JsonNode, header: &mut Vec<Name>, out: &mut Vec<Arc<Block>>) {
        let label_count = block_types::label_count(&header[0].text).unwrap_or(0);
        match &json.kind {
            JsonKind::Array(items) => {
                for item in items {
                    self.blocks(item, header, out);
                }
            }
            JsonKind::Object(properties) if header.len() <= label_count => {
                for (key, value) in properties {
                    header.push(self.name(key));
                    self.blocks(value, header, out);
                    header.pop();
                }
            }
            JsonKind::Object(_) => out.push(Arc::new(self.block(json, header))),
            JsonKind::Scalar => {
                let is_comment = header[header.len() - 1].text == COMMENT;
                if !is_comment && &self.text[json.range.clone()] != "null" {
                    let error = ParseError::new(json.range.clone(), "expected a JSON object");
                    self.errors.push(self.spans.error(error));
                }
            }
        }
    }

    fn block(&mut self, json: &JsonNode, header: &[Name]) -> Block {
        let kind = header[0].clone();
        let strings = match kind.text.as_str() {
            "variable" | "terraform" => StringMode::Literals,
            _ => StringMode::Templates,
        };
        // Blocks share their type and first labels, so only the last name is this block's own.
        let own_name = header[header.len() - 1].span;
        Block {
            kind,
            labels: header[1..].to_vec(),
            body: self.attributes(json, strings),
            header: own_name,
            span: Span { end: json.range.end as u32, ..own_name },
        }
    }

    fn name(&self, key: &JsonNode) -> Name {
        let text = self.decode(key).unwrap_or_default();
        Name { text: to_nfc(&text), span: self.spans.span(key.range.clone()) }
    }

    fn decode(&self, string: &JsonNode) -> Option<String> {
        serde_json::from_str(&self.text[string.range.clone()]).ok()
    }

    fn expression(&mut self, json: &JsonNode, strings: StringMode) -> Expr {
        let kind = match (&json.kind, &self.text[json.range.clone()]) {
            (JsonKind::Array(items), _) => {
                ExprKind::tuple(items.iter().map(|item| self.expression(item, strings)).collect())
            }
            (JsonKind::Object(properties), _) => {
                let items = properties.iter().map(|(key, value)| ObjectItem {
                    key: self.expression(key, strings),
                    value: self.expression(value, strings),
                });
                ExprKind::object(items.collect())
            }
            (_, "null") => ExprKind::Null,
            (_, "true") => ExprKind::Bool(true),
            (_, "false") => ExprKind::Bool(false),
            (_, source) if source.starts_with('"') => {
                self.string(json, strings).unwrap_or(ExprKind::Invalid)
            }
            (_, source) => match literal::number(source, json.range.clone()) {
                Ok(number) => ExprKind::Number(Arc::new(number)),
                Err(error) => {
                    self.errors.push(self.spans.error(error));
                    ExprKind::Invalid
                }
            },
        };
        Expr { kind, span: self.spans.span(json.range.clone()) }
    }

    fn string(&mut self, json: &JsonNode, strings: StringMode) -> Option<ExprKind> {
        let text = self.decode(json)?;
        let has_sequences = text.contains("${") || text.contains("%{");
        if strings == StringMode::Literals || !has_sequences {
            return Some(ExprKind::String(to_nfc(&text)));
        }
        let offsets = source_offsets(&self.text[json.range.clone()], &text);
        let spans = SpanMap::decoded(self.spans.span(json.range.clone()), &offsets);
        let mut template = super::template(&text, &spans);
        self.errors.append(&mut template.errors);
        Some(ExprKind::Template(template.parts))
    }
}

/// Maps each byte of a JSON string's value, and its end, to an offset in the quoted source.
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
