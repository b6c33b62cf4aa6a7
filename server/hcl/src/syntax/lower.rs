//! tree-sitter's tree of an outline to the `ast`, with names and literals cut from the source.

mod operation;
mod template;

use std::ops::Range;
use std::sync::Arc;

use super::normalized::{Node, NormalizedSource};
use super::parser::ParseError;
use super::token::{self, TokenKind};
use super::{literal, remove_duplicates};
use crate::ast::{
    Attribute, Block, Body, Call, Expr, ExprKind, For, Name, ObjectItem, SyntaxError,
};
use crate::span::Span;
use crate::value::to_nfc;

/// Where parsed text stands in its file.
pub(super) struct SpanMap<'a> {
    start: Span,
    /// The source offset of each byte and of the end, for text that was decoded from a JSON string.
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
        let place =
            |at: usize| self.start.start + self.offsets.map_or(at as u32, |offsets| offsets[at]);
        Span {
            anchor: self.start.anchor,
            start: place(range.start),
            end: place(range.end.max(range.start)),
        }
    }

    pub fn error(&self, fault: ParseError) -> SyntaxError {
        SyntaxError {
            span: self.span(fault.range),
            message: fault.message,
            exceeds_limit: fault.exceeds_limit,
        }
    }
}

/// An outline has passed the screen, so if the grammar rejects it the fault is not the author's:
/// nothing is reported.
pub(super) fn body(
    text: &str,
    outline: &NormalizedSource,
    placement: &SpanMap<'_>,
) -> (Body, Vec<SyntaxError>) {
    let nodes = outline.nodes().unwrap_or_default();
    let mut lowering = Lowering { text, nodes: &nodes, spans: placement, errors: Vec::new() };
    let body = if nodes.is_empty() { None } else { lowering.body(0) };
    (body.unwrap_or(Body { has_syntax_errors: true, ..Body::default() }), lowering.errors)
}

/// The value of an outline's one attribute.
pub(super) fn value(text: &str, outline: &NormalizedSource, placement: &SpanMap<'_>) -> Expr {
    let damaged = Expr { kind: ExprKind::Invalid, span: placement.span(0..text.len()) };
    body(text, outline, placement).0.attributes.pop().map_or(damaged, |attribute| attribute.value)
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
        let body = self.child(id, "body").map_or(Some(Body::default()), |body| self.body(body))?;
        Some(Block { kind, labels, body, header, span: self.span(id) })
    }

    /// An identifier or a quoted label.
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
            "tuple" => ExprKind::Tuple(self.expressions(id)?),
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
        Some(ExprKind::Object(items))
    }

    fn call(&self, id: NodeId) -> Option<ExprKind> {
        let mut name = self.name(id + 1);
        if !token::is_name(&name.text) {
            let source = self.source(id + 1);
            let tokens = std::iter::successors(Some(token::next(source, 0)), |it| {
                Some(token::next(source, it.end()))
            });
            let parts = tokens
                .take_while(|token| token.kind != TokenKind::End)
                .filter(|token| token.kind != TokenKind::Newline);
            name.text = parts.map(|token| token.text).collect();
        }
        let list = self.child(id, "function_arguments");
        let arguments = list.map_or(Some(Vec::new()), |list| self.expressions(list))?;
        let expands_last = list.is_some_and(|list| self.child(list, "ellipsis").is_some());
        Some(ExprKind::Call(Box::new(Call {
            name,
            arguments,
            expands_last_argument: expands_last,
        })))
    }

    fn for_expression(&self, id: NodeId) -> Option<ExprKind> {
        let (key_name, value_name, collection) = self.for_clause(self.child(id, "for_intro")?)?;
        let mut results = self.expressions(id)?;
        let (value, key) = (results.pop()?, results.pop());
        let condition = match self.child(id, "for_cond") {
            Some(condition) => self.expressions(condition)?.pop(),
            None => None,
        };
        let groups = self.child(id, "ellipsis").is_some();
        Some(ExprKind::For(Box::new(For {
            key_name,
            value_name,
            collection,
            key,
            value,
            condition,
            is_grouped: groups,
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
        let below = move |child: NodeId| (child < nodes[id].after).then_some(child);
        std::iter::successors(below(id + 1), move |child| below(nodes[*child].after))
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
