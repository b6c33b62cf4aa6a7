//! Evaluates operators and the conditional.

use std::sync::Arc;

use super::frame::{Frame, unknown_from};
use crate::ast::{BinaryOp, Expr, UnaryOp};
use crate::number;
use crate::span::Span;
use crate::types::{to_bool, to_number, unify};
use crate::value::{Data, Value};

impl Frame<'_, '_> {
    pub fn unary(&mut self, operator: UnaryOp, operand: &Expr, at: Span) -> Value {
        let operand = self.eval(operand);
        let result = match operator {
            UnaryOp::Not => to_bool(&operand).map(|flag| {
                flag.or_else(|| self.guess_condition(&operand)).map(|flag| Data::Bool(!flag))
            }),
            UnaryOp::Negate => to_number(&operand)
                .map(|number| number.map(|number| Data::Number(Arc::new(-&*number)))),
        };
        self.outcome(result, &operand, at).sensitive_if(operand.sensitive)
    }

    pub fn binary(&mut self, operator: BinaryOp, left: &Expr, right: &Expr, at: Span) -> Value {
        if matches!(operator, BinaryOp::And | BinaryOp::Or) {
            return self.logical(operator == BinaryOp::Or, left, right, at);
        }
        let left = self.eval(left);
        let right = self.eval(right);
        let smaller = if left.weight() < right.weight() { &left } else { &right };
        if let Err(unknown) = self.charge_for_reading(smaller, at) {
            return unknown;
        }

        let result = match operator {
            BinaryOp::Equal => Ok(left.equals(&right).map(Data::Bool)),
            BinaryOp::NotEqual => Ok(left.equals(&right).map(|equal| Data::Bool(!equal))),
            _ => numeric_operation(operator, &left, &right),
        };
        let result = result.map(|data| {
            data.or_else(|| self.guess_comparison(operator, &left, &right).map(Data::Bool))
        });
        let cause = if left.is_wholly_known() { &right } else { &left };
        let is_sensitive = left.contains_sensitive() || right.contains_sensitive();
        self.outcome(result, cause, at).sensitive_if(is_sensitive)
    }

    /// Turns an operator's result into a value. An unknown result gets the reason of `cause`.
    fn outcome(&mut self, result: Result<Option<Data>, String>, cause: &Value, at: Span) -> Value {
        match result {
            Ok(Some(data)) => Value::new(data, at),
            Ok(None) => unknown_from(cause, at),
            Err(reason) => self.error(reason, at),
        }
    }

    /// Evaluates `||` if `decisive` is true, and `&&` otherwise. An operand that equals `decisive`
    /// settles the result, even if the other one fails.
    fn logical(&mut self, decisive: bool, left: &Expr, right: &Expr, at: Span) -> Value {
        let before_left = self.raised.len();
        let left = self.eval(left);
        let before_right = self.raised.len();
        let right = self.eval(right);
        let (left_flag, right_flag) = match (logical_operand(&left), logical_operand(&right)) {
            (Ok(left_flag), Ok(right_flag)) => (left_flag, right_flag),
            (Err(reason), _) | (_, Err(reason)) => return self.error(reason, at),
        };

        let left_flag = left_flag.or_else(|| self.guess_condition(&left));
        let right_flag = right_flag.or_else(|| self.guess_condition(&right));
        let left_may_settle = left_flag != Some(!decisive) && before_right == before_left;
        let right_may_settle = right_flag != Some(!decisive) && self.raised.len() == before_right;
        if left_may_settle || right_may_settle {
            self.raised.truncate(before_left);
        }

        let result = if left_flag == Some(decisive) || right_flag == Some(decisive) {
            Value::bool(decisive, at)
        } else if left_flag.is_none() {
            unknown_from(&left, at)
        } else if right_flag.is_none() {
            unknown_from(&right, at)
        } else {
            Value::bool(!decisive, at)
        };
        result.sensitive_if(left.sensitive || right.sensitive)
    }

    pub fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
        at: Span,
    ) -> Value {
        let condition = self.eval(condition);
        let (taken, other_branch) = match self.condition_value(&condition, at) {
            Ok(true) => (then, otherwise),
            Ok(false) => (otherwise, then),
            Err(unknown) => return unknown,
        };
        let taken = self.eval(taken);

        // The other branch may fail freely, but its type counts: `true ? 1 : "a"` is a string.
        let raised_before = self.raised.len();
        let mut other = self.eval(other_branch);
        self.raised.truncate(raised_before);

        let sensitive = condition.sensitive || (other.sensitive && !taken.sensitive);
        if (other.is_null() || other.is_unknown())
            && matches!(taken.data, Data::Number(_) | Data::Bool(_))
        {
            other = self.sample_of_type(other_branch).unwrap_or(other);
        }
        self.in_common_type(taken, other, at).sensitive_if(sensitive)
    }

    /// Converts the branch that is taken to the type that both branches have in common.
    fn in_common_type(&mut self, taken: Value, other: Value, at: Span) -> Value {
        let are_strings = taken.as_str().is_some() && other.as_str().is_some();
        if taken.is_null() || other.is_null() || taken.is_unknown() || are_strings {
            return taken;
        }
        let branches = [taken, other];
        for branch in &branches {
            if let Err(unknown) = self.charge_for_reading(branch, at) {
                return unknown;
            }
        }

        match unify(&branches) {
            Ok(mut unified) => unified.swap_remove(0),
            Err(reason) if branches.iter().all(Value::is_wholly_known) => self.error(reason, at),
            Err(_) => branches[0].clone(),
        }
    }

    /// Converts a condition to a bool, or fails with the unknown that replaces whatever depends on
    /// it.
    pub fn condition_value(&mut self, condition: &Value, at: Span) -> Result<bool, Value> {
        self.note_switch();
        match to_bool(condition) {
            Ok(Some(flag)) => Ok(flag),
            Ok(None) => self.guess_condition(condition).ok_or_else(|| unknown_from(condition, at)),
            Err(reason) => Err(self.error(reason, at)),
        }
    }
}

fn numeric_operation(
    operator: BinaryOp,
    left: &Value,
    right: &Value,
) -> Result<Option<Data>, String> {
    let (Some(a), Some(b)) = (to_number(left)?, to_number(right)?) else { return Ok(None) };
    let compute = match operator {
        BinaryOp::Less => return Ok(Some(Data::Bool(a < b))),
        BinaryOp::LessOrEqual => return Ok(Some(Data::Bool(a <= b))),
        BinaryOp::Greater => return Ok(Some(Data::Bool(a > b))),
        BinaryOp::GreaterOrEqual => return Ok(Some(Data::Bool(a >= b))),
        BinaryOp::Subtract => number::subtract,
        BinaryOp::Multiply => number::multiply,
        BinaryOp::Divide => number::divide,
        BinaryOp::Modulo => number::modulo,
        _ => number::add,
    };
    Ok(Some(Data::Number(Arc::new(compute(&a, &b)?))))
}

/// Null counts as false in `&&` and `||`.
fn logical_operand(value: &Value) -> Result<Option<bool>, String> {
    if value.is_null() { Ok(Some(false)) } else { to_bool(value) }
}
