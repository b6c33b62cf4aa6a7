//! Gives a block of a JSON file the shape that it would have in the native syntax. JSON alone does
//! not tell a nested block from an argument, nor a reference from a string.

use std::path::Path;
use std::sync::Arc;

use super::literals::string_literal;
use crate::ast::{Attribute, Block, Body, Expr, ExprKind, Name};
use crate::files::is_json;
use crate::syntax::parse_expression;

/// Whether a resource type has a nested block at this path of block types.
pub(crate) type IsBlock<'a> = &'a dyn Fn(&str, &[&str]) -> bool;

/// Converts a top-level block of `file`. A block of a native file is returned as it is.
pub(super) fn to_native(file: &Path, block: &Arc<Block>, is_block: IsBlock<'_>) -> Arc<Block> {
    if !is_json(file) {
        return block.clone();
    }
    let label = block.labels.first().map_or("", |label| label.text.as_str());
    let schema = BlockSchema { kind: &block.kind.text, label, is_block };

    let mut body = schema.body(&block.body.attributes, &[]);
    body.has_syntax_errors |= block.body.has_syntax_errors;
    body.blocks.extend(block.body.blocks.iter().cloned());
    Arc::new(Block { kind: block.kind.clone(), labels: block.labels.clone(), body, ..**block })
}

/// Knows which properties of one top-level block are nested blocks.
struct BlockSchema<'a> {
    kind: &'a str,
    label: &'a str,
    is_block: IsBlock<'a>,
}

impl BlockSchema<'_> {
    /// `path` holds the types of the nested blocks that lead to this body.
    fn body(&self, properties: &[Attribute], path: &[&str]) -> Body {
        let mut body = Body::default();
        for property in properties {
            let Attribute { name, value } = property;
            if name.text == "//" {
                continue;
            }
            if let Some(label_count) = self.label_count(path, &name.text) {
                self.add_blocks(&mut body, name, Vec::new(), label_count, value, path);
            } else if self.holds_references(path, &name.text) {
                body.attributes.push(Attribute { name: name.clone(), value: unquoted(value) });
            } else {
                body.attributes.push(property.clone());
            }
        }
        body
    }

    /// Returns how many labels the nested block `name` has, or `None` if it is an argument.
    fn label_count(&self, path: &[&str], name: &str) -> Option<usize> {
        match (self.kind, path, name) {
            ("terraform", [], "backend") | ("resource" | "data", [], "provisioner") => Some(1),
            ("resource" | "data" | "provider", _, "dynamic") => Some(1),
            ("terraform", [], "cloud" | "required_providers")
            | ("terraform", [_], "workspaces")
            | ("resource" | "data" | "removed", [], "lifecycle" | "connection")
            | ("provider", [], "exec" | "experiments") => Some(0),
            ("resource" | "data", ..) if (self.is_block)(self.label, &[path, &[name]].concat()) => {
                Some(0)
            }
            _ => None,
        }
    }

    fn holds_references(&self, path: &[&str], name: &str) -> bool {
        matches!(
            (self.kind, path, name),
            ("variable", [], "type")
                | ("resource" | "data" | "module" | "output", [], "depends_on")
                | ("resource", ["lifecycle"], "ignore_changes" | "replace_triggered_by")
                | ("moved" | "removed" | "import", [], "from" | "to")
        )
    }

    /// Adds the blocks in `value`. Each level of objects supplies one of the missing labels.
    fn add_blocks(
        &self,
        body: &mut Body,
        kind: &Name,
        labels: Vec<Name>,
        missing_labels: usize,
        value: &Expr,
        path: &[&str],
    ) {
        if let ExprKind::Tuple(items) = &value.kind {
            for item in items {
                self.add_blocks(body, kind, labels.clone(), missing_labels, item, path);
            }
            return;
        }
        let Some(properties) = properties(value) else {
            body.has_syntax_errors |= !matches!(value.kind, ExprKind::Null);
            return;
        };
        if missing_labels > 0 {
            for Attribute { name, value } in &properties {
                let mut labels = labels.clone();
                labels.push(name.clone());
                self.add_blocks(body, kind, labels, missing_labels - 1, value, path);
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
            if let Some(content) = properties(only) {
                body.blocks.push(Arc::new(Block {
                    kind: name.clone(),
                    labels: Vec::new(),
                    body: self.body(&content, path),
                    header: name.span,
                    span: only.span,
                }));
            }
        }
        body
    }
}

fn properties(value: &Expr) -> Option<Vec<Attribute>> {
    let ExprKind::Object(items) = &value.kind else { return None };
    let mut properties = Vec::with_capacity(items.len());
    for item in items {
        let name = Name { text: string_literal(&item.key)?, span: item.key.span };
        properties.push(Attribute { name, value: item.value.clone() });
    }
    Some(properties)
}

/// Parses a string as an expression, as Terraform does where JSON needs a reference or a type.
fn unquoted(value: &Expr) -> Expr {
    let kind = match (&value.kind, string_literal(value)) {
        (ExprKind::Tuple(items), _) => ExprKind::tuple(items.iter().map(unquoted).collect()),
        (_, Some(text)) => parse_expression(&text).map_or(ExprKind::Invalid, |parsed| parsed.kind),
        (other, None) => other.clone(),
    };
    Expr { kind, span: value.span }
}
