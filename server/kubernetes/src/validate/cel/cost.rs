//! Bounds the work of a CEL expression before it runs, since the interpreter cannot be stopped.
//!
//! This is kubetf's own estimate. It protects kubetf, and does not predict the server's cost limit.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue};

use crate::json::Json;

/// For comparison, the server allows each rule a million of its own units.
const MAX_STEPS_PER_OBJECT: u64 = 5_000_000;

/// A deeper expression would overflow the interpreter's stack.
const MAX_DEPTH: usize = 64;

/// The steps of evaluation that an object's rules may still take.
pub(super) struct Budget {
    steps_left: u64,
}

impl Budget {
    pub fn for_object() -> Budget {
        Budget { steps_left: MAX_STEPS_PER_OBJECT }
    }

    /// Spends the steps if that many are left, and says whether it did.
    pub fn try_spend(&mut self, steps: u64) -> bool {
        if steps > self.steps_left {
            return false;
        }
        self.steps_left -= steps;
        true
    }
}

/// The size of the values that an expression works on.
pub(super) struct InputSize {
    /// The size of the largest list or map.
    max_items: u64,
    max_string_bytes: u64,
    pub is_ascii: bool,
}

/// The upper bounds for one expression.
#[derive(Clone, Copy)]
struct Estimate {
    steps: u64,
    /// The length of the list or string that the expression evaluates to.
    length: u64,
}

impl InputSize {
    pub fn measure(new: &Json, old: Option<&Json>) -> InputSize {
        let mut size = InputSize { max_items: 1, max_string_bytes: 1, is_ascii: true };
        let mut pending = vec![new];
        pending.extend(old);
        while let Some(value) = pending.pop() {
            let text = value.as_str().unwrap_or_default();
            let item_count = value.items().len() + value.entries().len();
            size.max_items = size.max_items.max(item_count as u64);
            size.max_string_bytes = size.max_string_bytes.max(text.len() as u64);
            size.is_ascii &= text.is_ascii();

            pending.extend(value.items());
            pending.extend(value.entries().iter().map(|(_, member)| member));
        }
        size
    }

    /// Returns an upper bound for the steps that the expression takes on this input.
    pub fn cost(&self, expression: &IdedExpr) -> u64 {
        self.estimate(expression, self.max_items, 0).steps
    }

    /// `variable_length` is an upper bound for the length of any variable in scope.
    fn estimate(&self, expression: &IdedExpr, variable_length: u64, depth: usize) -> Estimate {
        if depth > MAX_DEPTH {
            return Estimate { steps: u64::MAX, length: u64::MAX };
        }

        let estimate_child = |child| self.estimate(child, variable_length, depth + 1);
        match &expression.expr {
            Expr::Call(call) => {
                let operands = call.target.as_deref().into_iter().chain(&call.args);
                self.estimate_call(call, &operands.map(estimate_child).collect::<Vec<_>>())
            }
            Expr::Comprehension(comprehension) => {
                self.estimate_comprehension(comprehension, variable_length, depth + 1)
            }
            Expr::Select(select) => combine([estimate_child(&select.operand)], 0),
            Expr::List(list) => {
                combine(list.elements.iter().map(estimate_child), list.elements.len())
            }
            Expr::Map(map) => {
                let children = map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                });
                combine(children.map(estimate_child), map.entries.len())
            }
            Expr::Literal(LiteralValue::String(text)) => {
                Estimate { steps: 1, length: text.len() as u64 }
            }
            // A name that starts with `@` is the accumulator of a macro.
            Expr::Ident(name) if !name.starts_with('@') => {
                Estimate { steps: 1, length: variable_length }
            }
            _ => Estimate { steps: 1, length: 1 },
        }
    }

    fn estimate_call(&self, call: &CallExpr, operands: &[Estimate]) -> Estimate {
        let steps = operands.iter().map(|operand| operand.steps).fold(1, u64::saturating_add);
        let mut lengths = operands.iter().map(|operand| operand.length);
        // The receiver of a string function may be any string of the input.
        let receiver_length =
            operands.first().map_or(1, |receiver| receiver.length.max(self.max_string_bytes));

        let length = match call.func_name.as_str() {
            "_+_" | "format" => lengths.fold(0, u64::saturating_add),
            "split" | "findAll" => receiver_length,
            "replace" | "join" | "flatten" => {
                let growth = lengths.next_back().unwrap_or(1).max(2);
                receiver_length.saturating_mul(growth)
            }
            "range" => match call.args.last().map(|count| &count.expr) {
                Some(Expr::Literal(LiteralValue::Int(count))) => count.unsigned_abs(),
                _ => u64::MAX,
            },
            // These choose among existing values, and copy nothing.
            "_[_]" | "_?_:_" | "_?._" | "_[?_]" => {
                return Estimate { steps, length: lengths.max().unwrap_or(1) };
            }
            // The other operators give a number or a boolean.
            name if !name.starts_with(char::is_alphabetic) => 1,
            _ => lengths.max().unwrap_or(1),
        };
        // Copying a byte or an item costs far less than a step.
        Estimate { steps: steps.saturating_add(length / 16), length }
    }

    fn estimate_comprehension(
        &self,
        comprehension: &ComprehensionExpr,
        variable_length: u64,
        depth: usize,
    ) -> Estimate {
        let range = self.estimate(&comprehension.iter_range, variable_length, depth);
        let body =
            self.estimate(&comprehension.loop_step, variable_length.max(range.length), depth);
        // `map` and `filter` build a list, whose items are as long as the body makes them.
        let builds_list = matches!(comprehension.accu_init.expr, Expr::List(_));
        Estimate {
            steps: range.length.saturating_mul(body.steps).saturating_add(range.steps),
            length: if builds_list { range.length.max(body.length) } else { 1 },
        }
    }
}

/// Adds up the children of an expression whose result has at least `min_length` items.
fn combine(children: impl IntoIterator<Item = Estimate>, min_length: usize) -> Estimate {
    let mut total = Estimate { steps: 1, length: 0 };
    for child in children {
        total.steps = total.steps.saturating_add(child.steps);
        total.length = total.length.saturating_add(child.length);
    }
    Estimate { length: total.length.max(min_length as u64), ..total }
}
