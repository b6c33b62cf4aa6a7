//! Bounds the work of a CEL expression before it runs, since the interpreter cannot be stopped.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue};

use crate::json::Json;

/// Deeper expressions would overflow the interpreter's stack.
const MAX_DEPTH: usize = 64;

/// How large the values are that an expression works on.
pub(super) struct InputSize {
    /// The most items or members of one list or map.
    max_items: u64,
    /// The bytes of the longest string.
    max_string_bytes: u64,
    pub is_ascii: bool,
}

/// Upper bounds for one expression.
#[derive(Clone, Copy)]
struct Bound {
    steps: u64,
    /// Of the list or string that it gives.
    length: u64,
}

impl InputSize {
    pub fn of<'a>(values: impl Iterator<Item = &'a Json>) -> InputSize {
        let mut extent = InputSize { max_items: 1, max_string_bytes: 1, is_ascii: true };
        let mut pending: Vec<_> = values.collect();
        while let Some(value) = pending.pop() {
            let text = value.as_str().unwrap_or_default();
            extent.max_items =
                extent.max_items.max((value.items().len() + value.entries().len()) as u64);
            extent.max_string_bytes = extent.max_string_bytes.max(text.len() as u64);
            extent.is_ascii &= text.is_ascii();
            pending.extend(
                value.items().iter().chain(value.entries().iter().map(|(_, member)| member)),
            );
        }
        extent
    }

    pub fn cost(&self, expression: &IdedExpr) -> u64 {
        self.bound(expression, self.max_items, 0).steps
    }

    /// `variable` bounds the length of whatever a name in scope holds.
    fn bound(&self, expression: &IdedExpr, variable: u64, depth: usize) -> Bound {
        if depth > MAX_DEPTH {
            return Bound { steps: u64::MAX, length: u64::MAX };
        }
        let below = |expression| self.bound(expression, variable, depth + 1);
        match &expression.expr {
            Expr::Call(call) => self.call(
                call,
                call.target.as_deref().into_iter().chain(&call.args).map(below).collect(),
            ),
            Expr::Comprehension(each) => self.comprehension(each, variable, depth + 1),
            Expr::Select(select) => collection([below(&select.operand)].into_iter(), 0),
            Expr::List(list) => collection(list.elements.iter().map(below), list.elements.len()),
            Expr::Map(map) => {
                let parts = map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                });
                collection(parts.map(below), map.entries.len())
            }
            Expr::Literal(LiteralValue::String(text)) => {
                Bound { steps: 1, length: text.len() as u64 }
            }
            Expr::Ident(name) if !name.starts_with('@') => Bound { steps: 1, length: variable },
            _ => Bound { steps: 1, length: 1 },
        }
    }

    fn call(&self, call: &CallExpr, parts: Vec<Bound>) -> Bound {
        let lengths = || parts.iter().map(|part| part.length);
        let as_text = || lengths().map(|length| length.max(self.max_string_bytes));
        let steps = parts.iter().map(|part| part.steps).fold(1, u64::saturating_add);
        let length = match call.func_name.as_str() {
            "_+_" | "format" => lengths().fold(0, u64::saturating_add),
            "split" | "findAll" => as_text().next().unwrap_or(1),
            "replace" | "join" | "flatten" => {
                let growth = lengths().next_back().unwrap_or(1).max(2);
                as_text().next().unwrap_or(1).saturating_mul(growth)
            }
            "range" => match call.args.last().map(|count| &count.expr) {
                Some(Expr::Literal(LiteralValue::Int(count))) => count.unsigned_abs(),
                _ => u64::MAX,
            },
            "_[_]" | "_?_:_" | "_?._" | "_[?_]" => {
                return Bound { steps, length: lengths().max().unwrap_or(1) };
            }
            // Operators, which give a number or a truth.
            name if !name.starts_with(char::is_alphabetic) => 1,
            _ => lengths().max().unwrap_or(1),
        };
        // Copying a byte or an item costs far less than a step.
        Bound { steps: steps.saturating_add(length / 16), length }
    }

    fn comprehension(&self, each: &ComprehensionExpr, variable: u64, depth: usize) -> Bound {
        let range = self.bound(&each.iter_range, variable, depth);
        let step = self.bound(&each.loop_step, variable.max(range.length), depth);
        // `map` and `filter` build a list, whose items are as long as the step makes them.
        let builds_list = matches!(each.accu_init.expr, Expr::List(_));
        Bound {
            steps: range.length.saturating_mul(step.steps).saturating_add(range.steps),
            length: if builds_list { range.length.max(step.length) } else { 1 },
        }
    }
}

fn collection(parts: impl Iterator<Item = Bound>, count: usize) -> Bound {
    let sum = |total: Bound, part: Bound| Bound {
        steps: total.steps.saturating_add(part.steps),
        length: total.length.saturating_add(part.length),
    };
    let total = parts.fold(Bound { steps: 1, length: 0 }, sum);
    Bound { length: total.length.max(count as u64), ..total }
}
