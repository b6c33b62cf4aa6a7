//! Functions on numbers.

use std::cmp::Ordering;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive};

use super::arguments::{CallResult, Invocation, decimal, list, unknown};
use crate::number;
use crate::types::mismatch;
use crate::value::Value;

/// Terraform itself refuses a longer `range`.
const MAX_RANGE: usize = 1024;

pub(super) fn abs(call: &mut Invocation) -> CallResult {
    call.numeric(call.number(0)?.abs())
}

pub(super) fn round(call: &mut Invocation, mode: RoundingMode) -> CallResult {
    call.numeric(call.number(0)?.with_scale_round(0, mode))
}

pub(super) fn signum(call: &mut Invocation) -> CallResult {
    call.numeric(call.integer(0)?.signum())
}

pub(super) fn min_or_max(
    call: &mut Invocation,
    pick: fn(BigDecimal, BigDecimal) -> BigDecimal,
) -> CallResult {
    call.numeric(numbers(call.args)?.into_iter().reduce(pick).unwrap_or_default())
}

pub(super) fn sum(call: &mut Invocation) -> CallResult {
    let terms = numbers(&list(&call.args[0])?.items)?;
    let (first, rest) = terms.split_first().ok_or("the list is empty")?;
    call.cx.spend(terms.len())?;
    call.numeric(rest.iter().try_fold(first.clone(), |sum, term| number::add(&sum, term))?)
}

/// Go's floating-point routines differ from Rust's in the last digit, so only exact results are
/// computed.
pub(super) fn pow(call: &mut Invocation) -> CallResult {
    let base = number::to_i64(&*call.number(0)?);
    let exponent = number::to_i64(&*call.number(1)?);
    if let Some(base) = base
        && let Some(Ok(exponent)) = exponent.map(u32::try_from)
        && let Some(power) = base.checked_pow(exponent)
        && power.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
    {
        return call.numeric(power);
    }
    Err(call.unsupported("inexactly"))
}

/// As with [`pow`], only exact results are computed: the logarithms of small powers of two.
pub(super) fn log(call: &mut Invocation) -> CallResult {
    let number = call.number(0)?.to_f64().unwrap_or(f64::NAN);
    let base = call.number(1)?.to_f64().unwrap_or(f64::NAN);
    let exponent = (0..=20).find(|exponent| base == 2.0 && number == f64::from(1 << exponent));
    call.numeric(exponent.ok_or_else(|| call.unsupported("inexactly"))?)
}

pub(super) fn parseint(call: &mut Invocation) -> CallResult {
    let value = &call.args[0];
    if value.is_unknown() {
        return Err(unknown(value));
    }
    let text = value.as_str().ok_or_else(|| mismatch("a string", value))?;
    let radix = call.integer(1)?;
    match radix {
        2..=36 if text.len() <= 1000 => match BigInt::parse_bytes(text.as_bytes(), radix as u32) {
            Some(number) if !text.contains('_') => call.numeric(number),
            _ => Err("the text is not a number in that base".into()),
        },
        2..=62 => Err(call.unsupported("of such a number")),
        _ => Err("the base must be from 2 to 62".into()),
    }
}

pub(super) fn range(call: &mut Invocation) -> CallResult {
    let mut bounds = numbers(call.args)?;
    if bounds.len() == 1 {
        bounds.insert(0, 0.into());
    }
    let mut next = bounds[0].clone();
    let end = &bounds[1];
    let step = match bounds.get(2) {
        Some(step) => step.clone(),
        None if *end < next => BigDecimal::from(-1),
        None => BigDecimal::from(1),
    };
    let before_end = if step.is_negative() { Ordering::Greater } else { Ordering::Less };
    if next.cmp(end) == before_end.reverse() {
        return Err("the step leads away from the end".into());
    }

    let mut items = Vec::new();
    while next.cmp(end) == before_end {
        if items.len() == MAX_RANGE {
            return Err(format!("there would be more than {MAX_RANGE} numbers").into());
        }
        items.push(Value::number(next.clone(), call.at));
        next = number::add(&next, &step)?;
    }
    Ok(call.list(items))
}

fn numbers(values: &[Value]) -> CallResult<Vec<BigDecimal>> {
    values.iter().map(|value| Ok((*decimal(value)?).clone())).collect()
}
