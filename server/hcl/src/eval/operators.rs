//! Operators and the conditional.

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
            UnaryOp::Not => to_bool(&operand).map(|flag| flag.map(|flag| Data::Bool(!flag))),
            UnaryOp::Negate => to_number(&operand)
                .map(|number| number.map(|number| Data::Number(Arc::new(-&*number)))),
        };
        self.outcome(result, &operand, at).sensitive_if(operand.sensitive)
    }

    pub fn binary(&mut self, operator: BinaryOp, left: &Expr, right: &Expr, at: Span) -> Value {
        if matches!(operator, BinaryOp::And | BinaryOp::Or) {
            return self.logical(operator == BinaryOp::Or, left, right, at);
        }
        let (left, right) = (self.eval(left), self.eval(right));
        if let Err(failure) =
            self.charge_for_reading(if left.weight() < right.weight() { &left } else { &right })
        {
            return self.fail(failure, at);
        }
        let result = match operator {
            BinaryOp::Equal => Ok(left.equals(&right).map(Data::Bool)),
            BinaryOp::NotEqual => Ok(left.equals(&right).map(|equal| Data::Bool(!equal))),
            _ => numeric_operation(operator, &left, &right),
        };
        let cause = if left.is_wholly_known() { &right } else { &left };
        self.outcome(result, cause, at)
            .sensitive_if(left.contains_sensitive() || right.contains_sensitive())
    }

    fn outcome(&mut self, result: Result<Option<Data>, String>, cause: &Value, at: Span) -> Value {
        match result {
            Ok(Some(data)) => Value::new(data, at),
            Ok(None) => unknown_from(cause, at),
            Err(why) => self.error(why, at),
        }
    }

    /// Either operand settles the result by being `decisive`, even if the other fails. Null counts
    /// as false.
    fn logical(&mut self, decisive: bool, left: &Expr, right: &Expr, at: Span) -> Value {
        let start = self.raised.len();
        let left = self.eval(left);
        let middle = self.raised.len();
        let right = self.eval(right);
        let truth = |value: &Value| if value.is_null() { Ok(Some(false)) } else { to_bool(value) };
        let (a, b) = match (truth(&left), truth(&right)) {
            (Ok(a), Ok(b)) => (a, b),
            (Err(why), _) | (_, Err(why)) => return self.error(why, at),
        };
        let may_settle =
            |flag: Option<bool>, has_failed: bool| flag != Some(!decisive) && !has_failed;
        if may_settle(a, middle > start) || may_settle(b, self.raised.len() > middle) {
            self.raised.truncate(start);
        }
        match (a, b) {
            _ if a == Some(decisive) || b == Some(decisive) => Value::bool(decisive, at),
            (None, _) => unknown_from(&left, at),
            (_, None) => unknown_from(&right, at),
            _ => Value::bool(!decisive, at),
        }
        .sensitive_if(left.sensitive || right.sensitive)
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
        let kept = self.raised.len();
        let mut other = self.eval(other_branch);
        self.raised.truncate(kept);
        let sensitive = condition.sensitive || (other.sensitive && !taken.sensitive);
        if (other.is_null() || other.is_unknown())
            && matches!(taken.data, Data::Number(_) | Data::Bool(_))
        {
            other = self.sample_of_type(other_branch).unwrap_or(other);
        }
        self.in_common_type(taken, other, at).sensitive_if(sensitive)
    }

    fn in_common_type(&mut self, taken: Value, other: Value, at: Span) -> Value {
        if taken.is_null()
            || other.is_null()
            || taken.is_unknown()
            || taken.as_str().is_some() && other.as_str().is_some()
        {
            return taken;
        }
        if let Err(failure) =
            self.charge_for_reading(&taken).and_then(|()| self.charge_for_reading(&other))
        {
            return self.fail(failure, at);
        }
        let both = [taken, other];
        match unify(&both) {
            Ok(unified) => unified.into_iter().next(),
            Err(why) if both.iter().all(Value::is_wholly_known) => Some(self.error(why, at)),
            Err(_) => None,
        }
        .unwrap_or_else(|| both[0].clone())
    }

    /// What a condition says, or else the unknown that whatever depends on it becomes.
    pub fn condition_value(&mut self, condition: &Value, at: Span) -> Result<bool, Value> {
        match to_bool(condition) {
            Ok(Some(flag)) => Ok(flag),
            Ok(None) => Err(unknown_from(condition, at)),
            Err(why) => Err(self.error(why, at)),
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
