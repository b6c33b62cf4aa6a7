//! The paths in `computed_fields` and `wait.fields`, where `a.b` and `a["b"]` are not
//! interchangeable.

use std::fmt::Write;

use kubetf_hcl::ast::{Expr, ExprKind};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::syntax::parse_expression;
use kubetf_kubernetes::{self as kubernetes, FieldPath, Json, Schema};

use super::shape::Shape;

/// `None` where the provider fails to parse it.
pub(crate) fn parse(text: &str) -> Option<Vec<TraversalStep>> {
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

fn steps(expr: &Expr) -> Option<Vec<TraversalStep>> {
    let (mut before, last) = match &expr.kind {
        ExprKind::Variable(name) => (Vec::new(), TraversalStep::Attribute(name.clone())),
        ExprKind::Attribute(of, name) => (steps(of)?, TraversalStep::Attribute(name.text.clone())),
        ExprKind::Index(of, key) => match &key.kind {
            ExprKind::String(key) => (steps(of)?, TraversalStep::Key(key.clone())),
            ExprKind::Number(index) => {
                (steps(of)?, TraversalStep::Index(index.to_string().parse().ok()?))
            }
            _ => return None,
        },
        _ => return None,
    };
    before.push(last);
    Some(before)
}

pub(crate) fn field_path(steps: &[TraversalStep]) -> FieldPath {
    let step = |step: &TraversalStep| match step {
        TraversalStep::Attribute(key) | TraversalStep::Key(key) => {
            kubernetes::Step::Key(key.clone())
        }
        TraversalStep::Index(index) => kubernetes::Step::Index(*index),
    };
    FieldPath(steps.iter().map(step).collect())
}

/// The steps by which the provider reaches the field: brackets for a map's keys, dots for all other
/// names.
pub(crate) fn steps_to(path: &FieldPath, schema: Option<&Schema>) -> Vec<TraversalStep> {
    let mut shape = Shape::of(schema);
    let step = |step: &kubernetes::Step| {
        let written = match step {
            kubernetes::Step::Index(index) => TraversalStep::Index(*index),
            kubernetes::Step::Key(key) if matches!(shape, Shape::Map(_)) => {
                TraversalStep::Key(key.clone())
            }
            kubernetes::Step::Key(key) => TraversalStep::Attribute(key.clone()),
        };
        shape = Shape::of(shape.below(step));
        written
    };
    path.0.iter().map(step).collect()
}

pub(crate) fn format_steps(steps: &[TraversalStep]) -> String {
    let mut text = String::new();
    for step in steps {
        let _infallible = match step {
            TraversalStep::Attribute(name) if text.is_empty() => write!(text, "{name}"),
            TraversalStep::Attribute(name) => write!(text, ".{name}"),
            TraversalStep::Key(key) => {
                write!(text, "[{}]", serde_json::json!(Json::String(key.clone())))
            }
            TraversalStep::Index(index) => write!(text, "[{index}]"),
        };
    }
    text
}
