//! Tells what a fix does for values that the variables do not have today.
//!
//! A second analysis sees one set of variables. With those, `tolerations = var.tolerations` may be
//! an empty list that can go. With others it may be the reason why the pod runs at all.

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::Expr;
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::{Evaluation, Sources, Span, Value, references};
use kubetf_kubernetes::FieldPath;
use rustc_hash::FxHashSet;

use super::operation::{ArgumentEdit, Operation, argument_path};
use super::values::value_at;
use super::{configuration, syntax};
use crate::object::Object;
use crate::text_edit::TextEdit;

/// Whether the edits remove or overwrite an expression that gives another value in another
/// environment.
pub(super) fn drops_an_input(
    evaluation: &Evaluation,
    operation: &Operation,
    edits: &[TextEdit],
) -> bool {
    matches!(operation.edit, ArgumentEdit::Set(_) | ArgumentEdit::Remove)
        && edits.iter().any(|edit| reads_an_input(evaluation, &edit.path, edit.range.clone()))
}

/// Whether an argument that does nothing today would do nothing for any value of the variables, and
/// is not a wrong way to say something else.
pub(super) fn never_has_an_effect(
    evaluation: &Evaluation,
    object: &Object,
    path: &FieldPath,
) -> bool {
    // What the server drops depends on the kind.
    for key in ["apiVersion", "kind"] {
        if may_vary(evaluation, object.desired.locate(&FieldPath::from_dotted(key)).expression) {
            return false;
        }
    }

    // In a `merge`, an empty value hides what a variable may put at the same key.
    let tree = object.desired.argument_tree();
    if let Some(parent) = path.parent().and_then(|parent| value_at(&tree, &parent.0))
        && syntax::is_call(&evaluation.sources, parent.origin)
        && may_vary(evaluation, parent.origin)
    {
        return false;
    }

    if object.desired.has_provider_schema() {
        // An argument that the provider does not send was meant all the same, and a neighbour may
        // be what is wrong.
        return value_at(&tree, &path.0).is_some_and(is_empty_block);
    }
    // Whoever gave a ClusterRole a namespace may have meant a Role.
    let namespace = argument_path(object, &FieldPath::from_dotted("metadata.namespace"));
    let has_namespaced_twin = object.gvk().is_some_and(|gvk| gvk.kind.starts_with("Cluster"));
    !(has_namespaced_twin && namespace.as_ref() == Some(path))
}

fn is_empty_block(value: &Value) -> bool {
    match value.as_items() {
        Some(blocks) => blocks.iter().all(is_empty_block),
        None => value.as_object().is_some_and(|body| body.entries().is_empty()),
    }
}

fn may_vary(evaluation: &Evaluation, span: Span) -> bool {
    let Some(location) = evaluation.sources.locate(span) else { return false };
    reads_an_input(evaluation, &location.file.path, location.range)
}

fn reads_an_input(evaluation: &Evaluation, file: &Path, range: Range<usize>) -> bool {
    let sources = &evaluation.sources;
    if sources.is_template(file) {
        let text = sources.source(file).map_or("", |source| &source.text[range]);
        return text.contains("${") || text.contains("%{");
    }

    let Some(span) = syntax::span_of(sources, file, range) else { return false };
    if evaluation.overlay().is_some_and(|overlay| overlay.sources.file(file).is_some()) {
        return is_computed(sources, span);
    }
    let Some(module) = configuration::module_of_file(evaluation, file) else { return false };
    let start = Span { end: span.start, ..span };
    let Some(block) = syntax::top_level_block(sources, start) else { return false };
    let values = block.body.values().into_iter();
    leads_to_an_input(module, values.flat_map(|value| outermost_within(value, span)).collect())
}

/// In a Terragrunt file, any reference or call may give each unit another value.
fn is_computed(sources: &Sources, span: Span) -> bool {
    let around = syntax::attribute_around(sources, Span { end: span.start, ..span });
    let mut within =
        around.into_iter().flat_map(|attribute| outermost_within(&attribute.value, span));
    within.any(|expression| !syntax::is_literal(expression))
}

fn outermost_within(expression: &Expr, span: Span) -> Vec<&Expr> {
    if span.contains(expression.span) {
        return vec![expression];
    }
    expression.children().into_iter().flat_map(|child| outermost_within(child, span)).collect()
}

/// Every reference counts as an input, except `path` and the locals that lead to no other.
fn leads_to_an_input<'a>(module: &'a Module, mut pending: Vec<&'a Expr>) -> bool {
    let mut seen_locals = FxHashSet::default();
    while let Some(expression) = pending.pop() {
        for reference in references::in_expr(expression) {
            match (reference.root.as_str(), reference.names().nth(1)) {
                ("path", _) => {}
                ("local", Some(name)) => {
                    if seen_locals.insert(name) {
                        pending.extend(configuration::local_values(module, name));
                    }
                }
                _ => return true,
            }
        }
    }
    false
}
