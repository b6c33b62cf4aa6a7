//! Rewrites a file so that evaluation reaches the probe. It takes away all that could switch the
//! probe off: a `count` of zero, an empty loop, or a false condition.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::{Block, Body, Expr, ExprKind};
use kubetf_hcl::{Evaluation, Sources, Span};

/// An expression whose value is never known.
const UNKNOWN: &str = "timestamp()";
const ONE_UNKNOWN_ITEM: &str = "[timestamp()]";

/// Returns `None` if there is nothing to take away.
pub(super) fn force(
    evaluation: &Evaluation,
    file: &Path,
    text: &str,
    probe_offset: usize,
) -> Option<String> {
    let sources = &evaluation.sources;
    let mut rewriter =
        Rewriter { sources, probe: sources.span_at(file, probe_offset)?, edits: Vec::new() };
    rewriter.visit_body(&sources.file(file)?.body);
    let mut edits = rewriter.edits;
    if edits.is_empty() {
        return None;
    }

    edits.sort_by_key(|(range, _)| Reverse((range.start, range.end)));
    let mut text = text.to_owned();
    for (range, replacement) in edits {
        // `replace_range` would panic on a range that is not in the text.
        text.get(range.clone())?;
        text.replace_range(range, replacement);
    }
    Some(text)
}

struct Rewriter<'a> {
    sources: &'a Sources,
    probe: Span,
    edits: Vec<(Range<usize>, &'static str)>,
}

impl Rewriter<'_> {
    fn visit_body(&mut self, body: &Body) {
        for attribute in &body.attributes {
            self.visit_expression(&attribute.value);
        }
        for block in &body.blocks {
            if block.span.contains(self.probe) {
                self.visit_block(block);
            }
        }
    }

    fn visit_block(&mut self, block: &Block) {
        let replacement = if block.kind.text == "dynamic" { ONE_UNKNOWN_ITEM } else { UNKNOWN };
        for name in ["count", "for_each"] {
            if let Some(argument) = block.body.attribute(name) {
                self.replace(argument.value.span, replacement);
            }
        }
        self.visit_body(&block.body);
    }

    fn visit_expression(&mut self, expression: &Expr) {
        let children = expression.children();
        let Some(child) = children.into_iter().find(|child| child.span.contains(self.probe)) else {
            return;
        };
        match &expression.kind {
            ExprKind::Conditional(condition, ..) if !condition.span.contains(self.probe) => {
                // Only the branch with the probe stays.
                self.replace(Span { end: child.span.start, ..expression.span }, "(");
                self.replace(Span { start: child.span.end, ..expression.span }, ")");
            }
            ExprKind::For(for_expr) if !for_expr.collection.span.contains(self.probe) => {
                self.replace(for_expr.collection.span, ONE_UNKNOWN_ITEM);
                if let Some(key) = &for_expr.key {
                    self.replace(key.span, "\"key\"");
                }
                if let Some(condition) = &for_expr.condition {
                    self.replace(condition.span, "true");
                }
            }
            _ => {}
        }
        self.visit_expression(child);
    }

    /// Leaves the span alone if it holds the probe.
    fn replace(&mut self, span: Span, replacement: &'static str) {
        let holds_probe = (span.start..span.end).contains(&self.probe.start);
        if !holds_probe && let Some(location) = self.sources.locate(span) {
            self.edits.push((location.range, replacement));
        }
    }
}
