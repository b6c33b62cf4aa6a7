//! Calls the CEL parser and interpreter, and guards against their panics and stack overflows.

use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use kube_cel::KubeCelExt;
use kube_cel::cel::parser::Parser;
use kube_cel::cel::{Context, IdedExpr, Value};

const MAX_OPERATORS: usize = 400;
const MAX_BRACKET_DEPTH: usize = 20;

/// Returns a scope that has Kubernetes' functions and no variables.
pub(super) fn new_scope() -> Context<'static> {
    static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());
    FUNCTIONS.new_inner_scope()
}

pub(super) fn parse(text: &str) -> Option<IdedExpr> {
    if is_too_complex(text) {
        return None;
    }
    // The generated parser panics on some syntax errors.
    let result = panic::catch_unwind(|| {
        Parser::new().enable_optional_syntax(true).max_recursion_depth(32).parse(text).ok()
    });
    result.ok().flatten()
}

pub(super) fn evaluate(scope: &Context<'_>, expression: &IdedExpr) -> Option<Value> {
    panic::catch_unwind(AssertUnwindSafe(|| scope.resolve(expression).ok())).ok().flatten()
}

/// Whether the text could overflow the parser's stack. The parser recurses for each bracket, even
/// past its own limit, and for each operator of a chain such as `a + b + c`.
pub(super) fn is_too_complex(text: &str) -> bool {
    let operators = text.matches(['.', '+', '-', '*', '/', '%', '(', '[', '<', '>', '=', '?']);
    operators.count() > MAX_OPERATORS || bracket_depth(text) > MAX_BRACKET_DEPTH
}

fn bracket_depth(text: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for c in text.chars() {
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
