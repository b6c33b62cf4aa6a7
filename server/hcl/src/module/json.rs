//! Gives a block of a JSON file the shape of its native twin. JSON alone does not tell a nested
//! block from an argument, nor a reference from a string.

use std::sync::Arc;

use super::statements::string_literal;
use crate::ast::{Attribute, Block, Body, Expr, ExprKind, Name};
use crate::syntax::parse_expression;

/// Whether a resource type has a nested block at this path of block types.
pub(crate) type IsBlock<'a> = &'a dyn Fn(&str, &[&str]) -> bool;

pub(super) fn lower(block: &Block, is_block: IsBlock<'_>) -> Arc<Block> {
    let label = block.labels.first().map_or("", |label| label.text.as_str());
    let shape = BlockSchema { kind: &block.kind.text, label, is_block };
    let mut body = shape.body(&block.body.attributes, &[]);
    body.has_syntax_errors |= block.body.has_syntax_errors;
    body.blocks.extend(block.body.blocks.iter().cloned());
    Arc::new(Block { kind: block.kind.clone(), labels: block.labels.clone(), body, ..*block })
}

struct BlockSchema<'a> {
    kind: &'a str,
    label: &'a str,
    is_block: IsBlock<'a>,
}

impl BlockSchema<'_> {
    fn body(&self, properties: &[Attribute], path: &[&str]) -> Body {
        let mut body = Body::default();
        for Attribute { name, value } in
            properties.iter().filter(|property| property.name.text != "//")
        {
            match self.label_count(path, &name.text) {
                Some(labels) => self.add_blocks(&mut body, name, Vec::new(), labels, value, path),
                None if self.holds_references(path, &name.text) => {
                    body.attributes.push(Attribute { name: name.clone(), value: unquoted(value) });
                }
                None => {
                    body.attributes.push(Attribute { name: name.clone(), value: value.clone() })
                }
            }
        }
        body
    }

    /// `None` for an argument.
    fn label_count(&self, path: &[&str], name: &str) -> Option<usize> {
        match (self.kind, path, name) {
            ("terraform", [], "backend") | ("resource" | "data", [], "provisioner") => Some(1),
            ("resource" | "data" | "provider", _, "dynamic") => Some(1),
            ("terraform", [], "cloud" | "required_providers")
            | ("terraform", [_], "workspaces")
            | ("resource" | "data" | "removed", [], "lifecycle" | "connection")
            | ("provider", [], "exec" | "experiments") => Some(0),
            ("resource" | "data", ..) => {
                (self.is_block)(self.label, &[path, &[name]].concat()).then_some(0)
            }
            _ => None,
        }
    }

    fn holds_references(&self, path: &[&str], name: &str) -> bool {
        matches!(
            (self.kind, path, name),
            ("variable", [], "type")
                | ("resource", ["lifecycle"], "ignore_changes")
                | ("moved" | "removed" | "import", [], "from" | "to")
        )
    }

    fn add_blocks(
        &self,
        body: &mut Body,
        kind: &Name,
        labels: Vec<Name>,
        missing: usize,
        value: &Expr,
        path: &[&str],
    ) {
        if let ExprKind::Tuple(items) = &value.kind {
            return items
                .iter()
                .for_each(|item| self.add_blocks(body, kind, labels.clone(), missing, item, path));
        }
        let Some(properties) = properties(value) else {
            body.has_syntax_errors |= !matches!(value.kind, ExprKind::Null);
            return;
        };
        if missing > 0 {
            for Attribute { name, value } in &properties {
                self.add_blocks(
                    body,
                    kind,
                    [labels.as_slice(), std::slice::from_ref(name)].concat(),
                    missing - 1,
                    value,
                    path,
                );
            }
            return;
        }
        let inner = match labels.first() {
            Some(label) if kind.text == "dynamic" => {
                self.dynamic_body(&properties, &[path, &[&label.text]].concat())
            }
            _ => self.body(&properties, &[path, &[&kind.text]].concat()),
        };
        let block =
            Block { kind: kind.clone(), labels, body: inner, header: kind.span, span: value.span };
        body.blocks.push(Arc::new(block));
    }

    fn dynamic_body(&self, properties_of_dynamic: &[Attribute], path: &[&str]) -> Body {
        let mut body = Body::default();
        for Attribute { name, value } in properties_of_dynamic {
            if name.text != "content" {
                body.attributes.push(Attribute { name: name.clone(), value: value.clone() });
                continue;
            }
            let only = match &value.kind {
                ExprKind::Tuple(items) => items.first().unwrap_or(value),
                _ => value,
            };
            body.blocks.extend(properties(only).map(|content| {
                let body = self.body(&content, path);
                Arc::new(Block {
                    kind: name.clone(),
                    labels: Vec::new(),
                    body,
                    header: name.span,
                    span: only.span,
                })
            }));
        }
        body
    }
}

fn properties(value: &Expr) -> Option<Vec<Attribute>> {
    let ExprKind::Object(items) = &value.kind else { return None };
    let property = |item: &crate::ast::ObjectItem| {
        Some(Attribute {
            name: Name { text: string_literal(&item.key)?, span: item.key.span },
            value: item.value.clone(),
        })
    };
    items.iter().map(property).collect()
}

/// The expression that a string spells.
fn unquoted(value: &Expr) -> Expr {
    let kind = match (&value.kind, string_literal(value)) {
        (ExprKind::Tuple(items), _) => ExprKind::Tuple(items.iter().map(unquoted).collect()),
        (_, Some(text)) => parse_expression(&text).map_or(ExprKind::Invalid, |parsed| parsed.kind),
        (other, None) => other.clone(),
    };
    Expr { kind, span: value.span }
}
