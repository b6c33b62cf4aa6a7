//! Finds the environments that a configuration mentions. For example,
//! `local.sizes[terraform.workspace]` mentions each key of its map.
//!
//! The workspace or a variable is given a placeholder as its value. Whatever is then compared with
//! the placeholder, or looked up by it, is the name of an environment.

use std::collections::BTreeSet;

use kubetf_hcl::ast::{BinaryOp, Expr, ExprKind};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::{Evaluation, Value};
use kubetf_provider::ResourceValues;

#[derive(Default)]
pub(super) struct Mentions {
    pub names: BTreeSet<String>,
    /// A map is indexed by the placeholder with no fallback, so a plan fails for any other name.
    pub is_complete: bool,
}

pub(super) fn find(evaluation: &Evaluation, placeholder: &str) -> Mentions {
    let values = ResourceValues::new(None);
    let mut search = Search { evaluation, values, placeholder, found: Mentions::default() };

    let mut folders = BTreeSet::new();
    for module in evaluation.modules.iter() {
        let is_first_instance = folders.insert(&module.folder);
        if !is_first_instance {
            continue;
        }
        for argument in module.files.iter().flat_map(|file| file.body.values()) {
            search.visit(argument, module);
        }
    }

    search.found.names.remove(placeholder);
    search.found
}

struct Search<'a> {
    evaluation: &'a Evaluation,
    values: ResourceValues,
    placeholder: &'a str,
    found: Mentions,
}

impl Search<'_> {
    fn visit(&mut self, argument: &Expr, module: &Module) {
        for expression in argument.descendants() {
            for (key, candidates) in comparisons(expression) {
                if !reads_an_input(key)
                    || self.value_of(key, module).as_str() != Some(self.placeholder)
                {
                    continue;
                }
                let names = names_in(&self.value_of(candidates, module));
                let is_index = matches!(expression.kind, ExprKind::Index(..)) && !names.is_empty();
                self.found.is_complete |=
                    is_index && module.path.is_root() && !has_fallback(argument);
                self.found.names.extend(names);
            }
        }
    }

    fn value_of(&self, expression: &Expr, module: &Module) -> Value {
        self.evaluation.value_of(&module.path, None, expression, &self.values)
    }
}

/// Pairs each operand that may be the placeholder with the operand that would then hold names.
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

/// Whether the expression reads the workspace, a variable or a local. Evaluating any other would
/// only cost time.
fn reads_an_input(expression: &Expr) -> bool {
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
    if let Some(object) = value.as_object() {
        return object.entries().iter().map(|entry| entry.key.to_string()).collect();
    }
    if let Some(items) = value.as_items() {
        return items.iter().flat_map(names_in).collect();
    }
    match value.as_str() {
        Some(name) if !name.is_empty() => vec![name.to_owned()],
        _ => Vec::new(),
    }
}
