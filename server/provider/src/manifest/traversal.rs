//! The paths in `computed_fields` and `wait.fields`. They are HCL traversals, in which `a.b` and
//! `a["b"]` are not interchangeable.

use kubetf_hcl::ast::{Expr, ExprKind};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::syntax::parse_expression;
use kubetf_kubernetes::{ApiResource, FieldPath, Schema, Step};

use super::schema_of;
use super::shape::Shape;

/// Mirrors `FieldPathToTftypesPath` in the provider's `manifest/provider/waiter.go`.
pub(super) fn parse(text: &str) -> Option<Vec<TraversalStep>> {
    if has_dotted_index(text) {
        return None;
    }
    expression_steps(&parse_expression(text).ok()?)
}

/// HCL's expressions take `a.0` for `a[0]`, but its traversals do not.
fn has_dotted_index(text: &str) -> bool {
    let unquoted_parts = text.split('"').step_by(2);
    let mut after_dots = unquoted_parts.flat_map(|part| part.split('.').skip(1));
    after_dots.any(|step| step.starts_with(|c: char| c.is_ascii_digit()))
}

fn expression_steps(expr: &Expr) -> Option<Vec<TraversalStep>> {
    let (parent, last) = match &expr.kind {
        ExprKind::Variable(name) => return Some(vec![TraversalStep::Attribute(name.clone())]),
        ExprKind::Attribute(parent, name) => (parent, TraversalStep::Attribute(name.text.clone())),
        ExprKind::Index(parent, key) => match &key.kind {
            ExprKind::String(key) => (parent, TraversalStep::Key(key.clone())),
            ExprKind::Number(index) => {
                (parent, TraversalStep::Index(index.to_string().parse().ok()?))
            }
            _ => return None,
        },
        _ => return None,
    };
    let mut steps = expression_steps(parent)?;
    steps.push(last);
    Some(steps)
}

/// Returns the steps by which the provider reaches a field: brackets for a map's keys, and dots for
/// all other names.
pub(super) fn steps_to(path: &FieldPath, schema: Option<&Schema>) -> Vec<TraversalStep> {
    let mut steps = Vec::with_capacity(path.0.len());
    let mut shape = Shape::of(schema);
    for step in &path.0 {
        steps.push(match (step, shape) {
            (Step::Index(index), _) => TraversalStep::Index(*index),
            (Step::Key(key), Shape::Map(_)) => TraversalStep::Key(key.clone()),
            (Step::Key(key), _) => TraversalStep::Attribute(key.clone()),
        });
        shape = Shape::of(shape.child(step));
    }
    steps
}

/// Spells a field's path in the only way that matches it.
pub(crate) fn format_path(path: &FieldPath, kind: Option<&ApiResource>) -> String {
    format_steps(&steps_to(path, schema_of(kind)))
}

pub(super) fn format_steps(steps: &[TraversalStep]) -> String {
    let mut text = String::new();
    for step in steps {
        text += &match step {
            TraversalStep::Attribute(name) if text.is_empty() => name.to_string(),
            TraversalStep::Attribute(name) => format!(".{name}"),
            TraversalStep::Key(key) => format!("[{}]", serde_json::Value::from(key.as_str())),
            TraversalStep::Index(index) => format!("[{index}]"),
        };
    }
    text
}
