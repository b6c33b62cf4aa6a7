//! Converts tree-sitter's tree of the normalized text to the `ast`. Names and literals are cut from
//! the original source.

mod operation;
mod template;

use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;

use super::normalized::{Node, NormalizedSource};
use super::parse_error::ParseError;
use super::token::{self, TokenKind};
use super::{literal, remove_duplicates};
use crate::ast::{
    Attribute, Block, Body, Call, Expr, ExprKind, For, Name, ObjectItem, SyntaxError,
};
use crate::span::Span;
use crate::value::to_nfc;

/// Maps offsets in the parsed text to spans in its file.
pub(super) struct SpanMap<'a> {
    start: Span,
    /// If the text was decoded from a JSON string, this is the source offset of each byte and of
    /// the end.
    offsets: Option<&'a [u32]>,
}

impl<'a> SpanMap<'a> {
    pub fn at(start: Span) -> SpanMap<'a> {
        SpanMap { start, offsets: None }
    }

    pub fn decoded(start: Span, offsets: &'a [u32]) -> SpanMap<'a> {
        SpanMap { start, offsets: Some(offsets) }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        if self.start.is_nowhere() {
            return Span::NOWHERE;
        }
        let end = self.offset(range.end.max(range.start));
        Span { anchor: self.start.anchor, start: self.offset(range.start), end }
    }

    fn offset(&self, at: usize) -> u32 {
        self.start.start + self.offsets.map_or(at as u32, |offsets| offsets[at])
    }

    pub fn error(&self, error: ParseError) -> SyntaxError {
        SyntaxError {
            span: self.span(error.range),
            message: error.message,
            exceeds_limit: error.exceeds_limit,
        }
    }
}

/// Lowers a top-level item. The parser has already accepted it, so if the grammar rejects it, that
/// is not the author's error and nothing is reported.
pub(super) fn body(
    text: &str,
    normalized: &NormalizedSource,
    spans: &SpanMap<'_>,
) -> (Body, Vec<SyntaxError>) {
    let nodes = normalized.nodes().unwrap_or_default();
    let mut lowering = Lowering { text, nodes: &nodes, spans, errors: Vec::new() };
    let body = if nodes.is_empty() { None } else { lowering.body(0) };
    (body.unwrap_or(Body { has_syntax_errors: true, ..Body::default() }), lowering.errors)
}

/// Lowers the value of the only attribute in `normalized`.
pub(super) fn value(text: &str, normalized: &NormalizedSource, spans: &SpanMap<'_>) -> Expr {
    let (mut body, _) = body(text, normalized, spans);
    match body.attributes.pop() {
        Some(attribute) => attribute.value,
        None => Expr { kind: ExprKind::Invalid, span: spans.span(0..text.len()) },
    }
}

/// An index into the list of nodes.
type NodeId = usize;

struct Lowering<'a> {
    text: &'a str,
    nodes: &'a [Node],
    spans: &'a SpanMap<'a>,
    errors: Vec<SyntaxError>,
}

impl<'a> Lowering<'a> {
    fn body(&mut self, id: NodeId) -> Option<Body> {
        let mut body = Body::default();
        for item in self.children(id) {
            if self.nodes[item].starts_invalid {
                body.has_syntax_errors = true;
            } else if self.nodes[item].kind == "block" {
                body.blocks.push(Arc::new(self.block(item)?));
            } else {
                let value = self.expression(self.child(item, "expression")?)?;
                body.attributes.push(Attribute { name: self.name(item + 1), value });
            }
        }
        remove_duplicates(&mut body.attributes, &mut self.errors);
        body.attributes.shrink_to_fit();
        body.blocks.shrink_to_fit();
        Some(body)
    }

    fn block(&mut self, id: NodeId) -> Option<Block> {
        let header = self.children(id).take_while(|child| self.nodes[*child].kind != "block_start");
        let mut names = header.map(|child| self.name(child));
        let kind = names.next()?;
        let labels: Vec<Name> = names.collect();
        let header = join(kind.span, labels.last().unwrap_or(&kind).span);
        let body = match self.child(id, "body") {
            Some(body) => self.body(body)?,
            None => Body::default(),
        };
        Some(Block { kind, labels, body, header, span: self.span(id) })
    }

    /// Lowers an identifier or a quoted label.
    fn name(&self, id: NodeId) -> Name {
        let source = self.source(id);
        let text = match source.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => literal::text(quoted, true),
            None => source.into(),
        };
        Name { text, span: self.span(id) }
    }

    fn operand(&self, id: NodeId) -> Option<Expr> {
        let kind = match self.nodes[id].kind {
            "variable_expr" if self.nodes[id].starts_invalid => ExprKind::Invalid,
            "variable_expr" => match self.source(id) {
                "null" => ExprKind::Null,
                "true" => ExprKind::Bool(true),
                "false" => ExprKind::Bool(false),
                name => ExprKind::Variable(name.into()),
            },
            "numeric_lit" => number(self.source(id))?,
            "string_lit" | "quoted_template" => self.template(id)?,
            "tuple" => ExprKind::tuple(self.expressions(id)?),
            "object" => self.object(id)?,
            "function_call" => self.call(id)?,
            "for_tuple_expr" | "for_object_expr" => self.for_expression(id)?,
            _ => return None,
        };
        Some(Expr { kind, span: self.span(id) })
    }

    fn object(&self, id: NodeId) -> Option<ExprKind> {
        let mut items = Vec::with_capacity(self.children_of(id, "object_elem").count());
        for item in self.children_of(id, "object_elem") {
            let mut sides = self.children_of(item, "expression");
            let key_id = sides.next()?;
            let mut key = self.expression(key_id)?;
            if matches!(key.kind, ExprKind::Variable(_) | ExprKind::Null | ExprKind::Bool(_)) {
                key.kind = ExprKind::String(to_nfc(self.source(key_id)));
            }
            items.push(ObjectItem { key, value: self.expression(sides.next()?)? });
        }
        Some(ExprKind::object(items))
    }

    fn call(&self, id: NodeId) -> Option<ExprKind> {
        let mut name = self.name(id + 1);
        if !token::is_name(&name.text) {
            name.text = without_spaces(self.source(id + 1));
        }

        let list = self.child(id, "function_arguments");
        let arguments = match list {
            Some(list) => self.expressions(list)?,
            None => Vec::new(),
        };
        let expands_last_argument = list.is_some_and(|list| self.child(list, "ellipsis").is_some());
        Some(ExprKind::Call(Box::new(Call { name, arguments, expands_last_argument })))
    }

    fn for_expression(&self, id: NodeId) -> Option<ExprKind> {
        let (key_name, value_name, collection) = self.for_clause(self.child(id, "for_intro")?)?;
        let mut results = self.expressions(id)?;
        let value = results.pop()?;
        let key = results.pop();
        let condition = match self.child(id, "for_cond") {
            Some(condition) => self.expressions(condition)?.pop(),
            None => None,
        };
        let is_grouped = self.child(id, "ellipsis").is_some();
        Some(ExprKind::For(Box::new(For {
            key_name,
            value_name,
            collection,
            key,
            value,
            condition,
            is_grouped,
        })))
    }

    fn for_clause(&self, id: NodeId) -> Option<(Option<Name>, Name, Expr)> {
        let mut names: Vec<Name> =
            self.children_of(id, "identifier").map(|name| self.name(name)).collect();
        let value_name = names.pop()?;
        Some((names.pop(), value_name, self.expression(self.child(id, "expression")?)?))
    }

    fn expressions(&self, id: NodeId) -> Option<Vec<Expr>> {
        let mut expressions = Vec::with_capacity(self.children_of(id, "expression").count());
        for child in self.children_of(id, "expression") {
            expressions.push(self.expression(child)?);
        }
        Some(expressions)
    }

    fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> + use<'a> {
        let nodes = self.nodes;
        let mut next = id + 1;
        std::iter::from_fn(move || {
            let child = next;
            if child >= nodes[id].after {
                return None;
            }
            next = nodes[child].after;
            Some(child)
        })
    }

    fn children_of(
        &self,
        id: NodeId,
        kind: &'static str,
    ) -> impl Iterator<Item = NodeId> + use<'a> {
        let nodes = self.nodes;
        self.children(id).filter(move |child| nodes[*child].kind == kind)
    }

    fn child(&self, id: NodeId, kind: &'static str) -> Option<NodeId> {
        self.children_of(id, kind).next()
    }

    fn source(&self, id: NodeId) -> &'a str {
        self.text.get(self.nodes[id].source.clone()).unwrap_or_default()
    }

    fn span(&self, id: NodeId) -> Span {
        self.spans.span(self.nodes[id].source.clone())
    }
}

fn number(text: &str) -> Option<ExprKind> {
    Some(ExprKind::Number(Arc::new(literal::number(text, 0..0).ok()?)))
}

fn join(first: Span, last: Span) -> Span {
    Span { end: last.end, ..first }
}

/// Joins the tokens of a name such as `provider :: kubernetes :: manifest_decode`.
fn without_spaces(source: &str) -> SmolStr {
    let mut name = String::new();
    let mut token = token::next_in_code(source, 0);
    while token.kind != TokenKind::End {
        name.push_str(token.text);
        token = token::next_in_code(source, token.end());
    }
    name.into()
}
