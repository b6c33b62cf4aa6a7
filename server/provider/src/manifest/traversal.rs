//! The paths in `computed_fields` and `wait.fields`, where `a.b` and `a["b"]` are not
//! interchangeable.

use std::fmt::Write;

use kubetf_hcl::ast::{Expr, ExprKind};
use kubetf_hcl::evaluation::Step;
use kubetf_hcl::syntax::parse_expression;
use kubetf_kubernetes::{self as kubernetes, FieldPath, Node, Schema};

use super::shape::Shape;

/// `None` where the provider fails to parse it.
pub(crate) fn parse(text: &str) -> Option<Vec<Step>> {
    // HCL's expressions take `a.0` for `a[0]`, but its traversals do not.
    let unquoted = text.split('"').step_by(2);
    if unquoted
        .flat_map(|part| part.split('.').skip(1))
        .any(|step| step.starts_with(|c: char| c.is_ascii_digit()))
    {
        return None;
    }
    steps(&parse_expression(text).ok()?)
}

fn steps(expr: &Expr) -> Option<Vec<Step>> {
    let (mut before, last) = match &expr.kind {
        ExprKind::Variable(name) => (Vec::new(), Step::Attribute(name.clone())),
        ExprKind::Attribute(of, name) => (steps(of)?, Step::Attribute(name.text.clone())),
        ExprKind::Index(of, key) => match &key.kind {
            ExprKind::String(key) => (steps(of)?, Step::Key(key.clone())),
            ExprKind::Number(index) => (steps(of)?, Step::Index(index.to_string().parse().ok()?)),
            _ => return None,
        },
        _ => return None,
    };
    before.push(last);
    Some(before)
}

pub(crate) fn field_path(steps: &[Step]) -> FieldPath {
    let step = |step: &Step| match step {
        Step::Attribute(key) | Step::Key(key) => kubernetes::Step::Key(key.clone()),
        Step::Index(index) => kubernetes::Step::Index(*index),
    };
    FieldPath(steps.iter().map(step).collect())
}

/// The steps by which the provider reaches the field: brackets for a map's keys, dots for all other
/// names.
pub(crate) fn steps_to(path: &FieldPath, schema: Option<&Schema>) -> Vec<Step> {
    let mut shape = Shape::of(schema);
    let step = |step: &kubernetes::Step| {
        let written = match step {
            kubernetes::Step::Index(index) => Step::Index(*index),
            kubernetes::Step::Key(key) if matches!(shape, Shape::Map(_)) => Step::Key(key.clone()),
            kubernetes::Step::Key(key) => Step::Attribute(key.clone()),
        };
        shape = Shape::of(shape.below(step));
        written
    };
    path.0.iter().map(step).collect()
}

pub(crate) fn spell(steps: &[Step]) -> String {
    let mut text = String::new();
    for step in steps {
        let _infallible = match step {
            Step::Attribute(name) if text.is_empty() => write!(text, "{name}"),
            Step::Attribute(name) => write!(text, ".{name}"),
            Step::Key(key) => write!(text, "[{}]", serde_json::json!(Node::String(key.clone()))),
            Step::Index(index) => write!(text, "[{index}]"),
        };
    }
    text
}
