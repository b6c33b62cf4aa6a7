//! Whether an edit takes out an expression that gives another value in another environment.
//!
//! A second analysis sees one set of variables. With them `tolerations = var.tolerations` may be an empty list that
//! can go, and with others the reason why the pod runs at all.

use kubetf_hcl::ast::Expr;
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::{Evaluation, Span};
use rustc_hash::FxHashSet;

use super::{Edit, site};

pub(super) fn drops_one(evaluation: &Evaluation, edit: &Edit) -> bool {
    let sources = &evaluation.sources;
    if sources.is_template(&edit.path) {
        let gone = sources.source(&edit.path).map_or("", |file| &file.text[edit.range.clone()]);
        return gone.contains("${") || gone.contains("%{");
    }
    let Some((start, module)) = sources.span_at(&edit.path, edit.range.start).zip(site::module(evaluation, &edit.path))
    else {
        return false;
    };
    let gone = Span { end: start.start + edit.range.len() as u32, ..start };
    let values = site::blocks_around(sources, start).first().map(|block| block.body.values()).unwrap_or_default();
    leads_to_one(module, values.into_iter().flat_map(|value| within(value, gone)).collect())
}

/// The outermost expressions inside the span.
fn within(expression: &Expr, span: Span) -> Vec<&Expr> {
    if span.contains(expression.span) {
        return vec![expression];
    }
    expression.children().into_iter().flat_map(|child| within(child, span)).collect()
}

/// Any name counts but `path` and the locals that lead to no other.
fn leads_to_one<'a>(module: &'a Module, mut pending: Vec<&'a Expr>) -> bool {
    let locals = || module.files.iter().flat_map(|file| file.body.blocks_of("locals"));
    let mut seen = FxHashSet::default();
    while let Some(expression) = pending.pop() {
        for names in site::references(expression) {
            match names[..] {
                ["path", ..] => {}
                ["local", name, ..] if !seen.insert(name) => {}
                ["local", name, ..] => pending.extend(locals().filter_map(|it| Some(&it.body.attribute(name)?.value))),
                _ => return true,
            }
        }
    }
    false
}
