//! Regroups operators and traversals.
//!
//! The grammar reads `!var.a` as `(!var).a`, nests conditionals to the left and takes an index into
//! `.*`. So its grouping is dropped: an expression is laid out flat, and grouped again by
//! Terraform's precedence.

use std::iter::Peekable;

use super::{Lowering, NodeId, join, number};
use crate::ast::{Expr, ExprKind, UnaryOp};
use crate::span::Span;
use crate::syntax::normalized::Node;
use crate::syntax::{literal, token};

/// The operands, operators and traversal steps of one expression, in source order.
struct FlatTerms<'a> {
    nodes: &'a [Node],
    next: NodeId,
    end: NodeId,
}

type Terms<'a> = Peekable<FlatTerms<'a>>;

impl Iterator for FlatTerms<'_> {
    type Item = (NodeId, &'static str);

    fn next(&mut self) -> Option<Self::Item> {
        while self.next < self.end {
            let id = self.next;
            let node = &self.nodes[self.next];
            self.next = match node.kind {
                "expression" | "conditional" | "operation" | "unary_operation"
                | "binary_operation" | "literal_value" | "template_expr" | "collection_value"
                | "for_expr" | "index" | "splat" | "attr_splat" | "full_splat" => {
                    self.next += 1;
                    continue;
                }
                _ => node.after,
            };
            return Some((id, node.kind));
        }
        None
    }
}

impl Lowering<'_> {
    pub(super) fn expression(&self, id: NodeId) -> Option<Expr> {
        self.conditional(
            &mut FlatTerms { nodes: self.nodes, next: id, end: self.nodes[id].after }.peekable(),
        )
    }

    fn conditional(&self, terms: &mut Terms<'_>) -> Option<Expr> {
        let condition = self.binary(terms, 0)?;
        if terms.next_if(|(_, kind)| *kind == "?").is_none() {
            return Some(condition);
        }
        let then = self.conditional(terms)?;
        terms.next()?;
        let otherwise = self.conditional(terms)?;
        let span = join(condition.span, otherwise.span);
        Some(Expr {
            kind: ExprKind::Conditional(condition.into(), then.into(), otherwise.into()),
            span,
        })
    }

    /// Reads operands as long as their operators bind more tightly than `floor`.
    fn binary(&self, terms: &mut Terms<'_>, floor: u8) -> Option<Expr> {
        let mut left = self.unary(terms)?;
        while let Some((operator, precedence)) =
            terms.peek().and_then(|(_, kind)| literal::binary_operator(kind))
            && precedence > floor
        {
            terms.next();
            let right = self.binary(terms, precedence)?;
            let span = join(left.span, right.span);
            left = Expr { kind: ExprKind::Binary(operator, left.into(), right.into()), span };
        }
        Some(left)
    }

    fn unary(&self, terms: &mut Terms<'_>) -> Option<Expr> {
        let signs: Vec<_> =
            std::iter::from_fn(|| terms.next_if(|(_, kind)| matches!(*kind, "-" | "!"))).collect();
        let operand = match terms.next()? {
            (opener, "(") => {
                let inner = self.conditional(terms)?;
                let (closer, _) = terms.next()?;
                let span = join(self.span(opener), self.span(closer));
                Expr { kind: ExprKind::Parens(inner.into()), span }
            }
            (id, _) => self.operand(id)?,
        };

        let mut expr = self.traversal(operand, terms, false)?;
        for (id, sign) in signs.into_iter().rev() {
            let operator = if sign == "-" { UnaryOp::Negate } else { UnaryOp::Not };
            let span = join(self.span(id), expr.span);
            expr = Expr { kind: ExprKind::Unary(operator, expr.into()), span };
        }
        Some(expr)
    }

    /// Applies the steps that follow `source`. `[*]` applies all later steps to each element, and
    /// `.*` only those that are written with a dot.
    fn traversal(&self, mut source: Expr, terms: &mut Terms<'_>, dots_only: bool) -> Option<Expr> {
        while let Some((id, step)) = terms.next_if(|(_, kind)| is_step(kind, dots_only)) {
            let mut span = join(source.span, self.span(id));
            let kind = match step {
                "get_attr" => {
                    ExprKind::Attribute(source.into(), self.name(self.child(id, "identifier")?))
                }
                "new_index" => ExprKind::Index(
                    source.into(),
                    self.expression(self.child(id, "expression")?)?.into(),
                ),
                "legacy_index" => ExprKind::Index(source.into(), self.legacy_index(id)?.into()),
                _ => {
                    let item = Expr { kind: ExprKind::SplatItem, span: self.span(id) };
                    let each = self.traversal(item, terms, step == ".*")?;
                    span = Span { end: each.span.end, ..span };
                    ExprKind::Splat(source.into(), each.into())
                }
            };
            source = Expr { kind, span };
        }
        Some(source)
    }

    /// Reads the `0` of `.0` from the source, since the tree has no node for it.
    fn legacy_index(&self, id: NodeId) -> Option<Expr> {
        let digits = token::next_in_code(self.text, self.nodes[id].source.start + 1);
        Some(Expr { kind: number(digits.text)?, span: self.spans.span(digits.range()) })
    }
}

fn is_step(node_kind: &str, dots_only: bool) -> bool {
    match node_kind {
        "get_attr" | "legacy_index" => true,
        "new_index" | ".*" | "[*]" => !dots_only,
        _ => false,
    }
}
