//! Walks over the syntax tree.

use crate::ast::{Body, Expr, ExprKind, TemplatePart};

impl Expr {
    /// Returns this expression and all those inside it, each before its parts.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// Returns the expressions directly inside this one, in source order.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Invalid
            | ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Variable(_)
            | ExprKind::SplatItem => Vec::new(),
            ExprKind::Template(parts) => parts.iter().flat_map(TemplatePart::expressions).collect(),
            ExprKind::Tuple(items) => items.iter().collect(),
            ExprKind::Object(items) => {
                items.iter().flat_map(|item| [&item.key, &item.value]).collect()
            }
            ExprKind::Call(call) => call.arguments.iter().collect(),
            ExprKind::Attribute(inner, _) | ExprKind::Unary(_, inner) | ExprKind::Parens(inner) => {
                vec![inner]
            }
            ExprKind::Index(left, right)
            | ExprKind::Splat(left, right)
            | ExprKind::Binary(_, left, right) => {
                vec![left, right]
            }
            ExprKind::Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
            ExprKind::For(for_expr) => {
                let mut children = vec![&for_expr.collection];
                children.extend(&for_expr.key);
                children.push(&for_expr.value);
                children.extend(&for_expr.condition);
                children
            }
        }
    }
}

impl TemplatePart {
    /// Returns the outermost expressions in this part.
    pub fn expressions(&self) -> Vec<&Expr> {
        let (first, parts, more): (&Expr, &[TemplatePart], &[TemplatePart]) = match self {
            TemplatePart::Literal(..) => return Vec::new(),
            TemplatePart::Interpolation(value) => (value, &[], &[]),
            TemplatePart::If { condition, then, otherwise } => (condition, then, otherwise),
            TemplatePart::For { collection, body, .. } => (collection, body, &[]),
        };
        [first]
            .into_iter()
            .chain(parts.iter().chain(more).flat_map(TemplatePart::expressions))
            .collect()
    }
}

impl Body {
    /// Returns the values of the body's attributes, and of those in its blocks at any depth.
    pub fn values(&self) -> Vec<&Expr> {
        let own = self.attributes.iter().map(|attribute| &attribute.value);
        own.chain(self.blocks.iter().flat_map(|block| block.body.values())).collect()
    }
}
