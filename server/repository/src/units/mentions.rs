//! The environments that a configuration mentions, as `local.sizes[terraform.workspace]` mentions
//! each key of its map.
//!
//! The input is given a made-up value. Whatever is then compared with that value, or looked up by
//! it, is a name.

use std::collections::BTreeSet;

use kubetf_hcl::ast::{BinaryOp, Expr, ExprKind};
use kubetf_hcl::{Evaluation, Value};
use kubetf_provider::ResourceValues;

#[derive(Default)]
pub(super) struct Mentions {
    pub names: BTreeSet<String>,
    /// A map is indexed by the input with no fallback, so that a plan fails for any other name.
    pub is_complete: bool,
}

pub(super) fn find(evaluation: &Evaluation, made_up: &str) -> Mentions {
    let (mut mentions, references) = (Mentions::default(), ResourceValues::new(None));
    let mut folders = BTreeSet::new();
    for module in evaluation.modules.iter().filter(|module| folders.insert(&module.folder)) {
        let value_of =
            |expression: &Expr| evaluation.value_of(&module.path, None, expression, &references);
        for written in module.files.iter().flat_map(|file| file.body.values()) {
            for part in written.descendants() {
                for (key, names) in comparisons(part) {
                    if !is_reference(key) || value_of(key).as_str() != Some(made_up) {
                        continue;
                    }
                    let names = names_in(&value_of(names));
                    let is_index = matches!(part.kind, ExprKind::Index(..)) && !names.is_empty();
                    mentions.is_complete |=
                        is_index && module.path.is_root() && !has_fallback(written);
                    mentions.names.extend(names);
                }
            }
        }
    }
    mentions.names.remove(made_up);
    mentions
}

/// Each operand that may be the input, with the operand that then holds names.
fn comparisons(expression: &Expr) -> Vec<(&Expr, &Expr)> {
    match &expression.kind {
        ExprKind::Index(collection, key) => vec![(key, collection)],
        ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, a, b) => vec![(a, b), (b, a)],
        ExprKind::Call(call) => match (call.name.text.as_str(), &call.arguments[..]) {
            ("lookup" | "contains", [collection, key, ..]) => vec![(key, collection)],
            ("startswith" | "endswith" | "strcontains", [key, part]) => vec![(key, part)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Whether it reads the workspace, a variable or a local. Evaluating anything else would only cost
/// time.
fn is_reference(expression: &Expr) -> bool {
    expression.descendants().any(|part| match &part.kind {
        ExprKind::Variable(name) => matches!(name.as_str(), "terraform" | "tofu" | "var" | "local"),
        _ => false,
    })
}

fn has_fallback(expression: &Expr) -> bool {
    expression.descendants().any(|part| match &part.kind {
        ExprKind::Call(call) => matches!(call.name.text.as_str(), "try" | "can"),
        other => matches!(other, ExprKind::Conditional(..)),
    })
}

/// A name goes into the title of a fix, so none is taken from a sensitive value.
fn names_in(value: &Value) -> Vec<String> {
    if value.sensitive {
        return Vec::new();
    }
    match (value.as_object(), value.as_items()) {
        (Some(object), _) => object.entries().iter().map(|entry| entry.key.to_string()).collect(),
        (_, Some(items)) => items.iter().flat_map(names_in).collect(),
        _ => {
            value.as_str().filter(|name| !name.is_empty()).map(str::to_owned).into_iter().collect()
        }
    }
}
