//! What a fix does for the values that the variables do not have today.
//!
//! A second analysis sees one set of variables. With them `tolerations = var.tolerations` may be an
//! empty list that can go, and with others the reason why the pod runs at all.

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::{Expr, ExprKind};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::{Evaluation, Span, Value};
use kubetf_kubernetes::FieldPath;
use kubetf_provider::Family;
use kubetf_provider::convert::children;
use rustc_hash::FxHashSet;

use super::operation::{Operation, Verb, tree, value_at};
use super::{Candidate, syntax};
use crate::object::Object;

/// Whether the fix removes or overwrites an expression that gives another value in another
/// environment.
pub(super) fn drops_an_input(evaluation: &Evaluation, candidate: &Candidate) -> bool {
    let discards = candidate
        .operation
        .as_ref()
        .is_some_and(|it| matches!(it.verb, Verb::Set(_) | Verb::Remove));
    discards
        && candidate
            .edits
            .iter()
            .any(|edit| reads_an_input(evaluation, &edit.path, edit.range.clone()))
}

/// Whether a field that does nothing today would do nothing for any value of the variables, and has
/// no right spelling.
pub(super) fn is_always_dead(
    evaluation: &Evaluation,
    object: &Object,
    removal: &Operation,
) -> bool {
    let tree = tree(object);
    let may_vary = |span| {
        evaluation
            .sources
            .locate(span)
            .is_some_and(|at| reads_an_input(evaluation, &at.file.path, at.range))
    };
    // What the server drops depends on the kind.
    if ["apiVersion", "kind"]
        .iter()
        .any(|key| may_vary(object.desired.locate(&FieldPath::from_dotted(key)).expression))
    {
        return false;
    }
    // In a `merge`, an empty value hides what a variable may put at the same key.
    let parent = removal
        .path
        .parent()
        .and_then(|parent| value_at(&tree, &parent.0))
        .map(|parent| parent.origin);
    let is_merged = |span| {
        syntax::expression(&evaluation.sources, span)
            .is_some_and(|it| matches!(it.kind, ExprKind::Call(_)))
    };
    if parent.is_some_and(|parent| is_merged(parent) && may_vary(parent)) {
        return false;
    }
    match object.desired.family {
        // An argument that the provider does not send was meant all the same, and a neighbour may
        // be what is wrong.
        Family::Typed | Family::Partial => {
            value_at(&tree, &removal.path.0).is_some_and(is_empty_block)
        }
        // Whoever gave a ClusterRole a namespace may have meant a Role.
        Family::Manifest | Family::Kubectl => {
            let is_namespace =
                removal.path.0[1..] == FieldPath::from_dotted("metadata.namespace").0;
            !(is_namespace && object.gvk().is_some_and(|gvk| gvk.kind.starts_with("Cluster")))
        }
    }
}

fn is_empty_block(value: &Value) -> bool {
    match value.as_items() {
        Some(blocks) => blocks.iter().all(is_empty_block),
        None => value.as_object().is_some() && children(value).next().is_none(),
    }
}

fn reads_an_input(evaluation: &Evaluation, file: &Path, range: Range<usize>) -> bool {
    let sources = &evaluation.sources;
    if sources.is_template(file) {
        let text = sources.source(file).map_or("", |source| &source.text[range]);
        return text.contains("${") || text.contains("%{");
    }
    let (Some(start), Some(module)) =
        (sources.span_at(file, range.start), syntax::module(evaluation, file))
    else {
        return false;
    };
    let span = Span { end: start.start + range.len() as u32, ..start };
    let values = syntax::blocks_around(sources, start)
        .first()
        .map(|block| block.body.values())
        .unwrap_or_default();
    leads_to_an_input(module, values.into_iter().flat_map(|value| within(value, span)).collect())
}

/// The outermost expressions inside the span.
fn within(expression: &Expr, span: Span) -> Vec<&Expr> {
    if span.contains(expression.span) {
        return vec![expression];
    }
    expression.children().into_iter().flat_map(|child| within(child, span)).collect()
}

/// Any name counts but `path` and the locals that lead to no other.
fn leads_to_an_input<'a>(module: &'a Module, mut pending: Vec<&'a Expr>) -> bool {
    let locals = || module.files.iter().flat_map(|file| file.body.blocks_of("locals"));
    let mut seen = FxHashSet::default();
    while let Some(expression) = pending.pop() {
        for names in syntax::references(expression) {
            match names[..] {
                ["path", ..] => {}
                ["local", name, ..] if !seen.insert(name) => {}
                ["local", name, ..] => {
                    pending.extend(locals().filter_map(|it| Some(&it.body.attribute(name)?.value)))
                }
                _ => return true,
            }
        }
    }
    false
}
