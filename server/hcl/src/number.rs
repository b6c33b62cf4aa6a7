//! Terraform's numbers. Terraform computes in binary with 512 bits, and prints the shortest decimal
//! that reads back as the same number. A number here is that decimal, and arithmetic rounds as
//! Terraform's does.

use std::num::NonZeroU64;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};

const PRECISION: i64 = 512;
/// Any decimal with this many digits is unchanged by a conversion to binary and back.
const SAFE_DIGITS: u64 = 153;
/// Beyond this power of ten, writing a number out would cost too much.
const MAX_EXPONENT: u64 = 5000;

/// Writes a number as `tostring` does.
pub fn format(number: &BigDecimal) -> String {
    if is_within_limits(number) {
        number.normalized().to_plain_string()
    } else {
        number.to_scientific_notation()
    }
}

/// Parses a decimal with an optional sign, fraction and exponent.
pub fn parse(text: &str) -> Option<BigDecimal> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mantissa = unsigned.split(['e', 'E']).next()?;
    let is_decimal = mantissa.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && mantissa.bytes().any(|byte| byte.is_ascii_digit());
    if !is_decimal || text.len() as u64 > MAX_EXPONENT {
        return None;
    }
    text.parse().ok().filter(is_within_limits)
}

/// Returns `None` unless the number is whole and fits.
pub fn to_i64(number: &BigDecimal) -> Option<i64> {
    if is_within_limits(number) && number.is_integer() { number.to_i64() } else { None }
}

pub(crate) fn add(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal, String> {
    compute(a, b, |a, b| a + b, BinaryFloat::add)
}

pub(crate) fn subtract(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal, String> {
    add(a, &-b)
}

pub(crate) fn multiply(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal, String> {
    compute(a, b, |a, b| a * b, BinaryFloat::multiply)
}

/// Fails on zero. Terraform gives an infinity there, which no Kubernetes object can hold.
pub(crate) fn divide(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal, String> {
    if b.is_zero() {
        return Err("division by zero".into());
    }
    Ok(BinaryFloat::of(a)?.divide(&BinaryFloat::of(b)?).to_decimal())
}

pub(crate) fn modulo(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal, String> {
    if b.is_zero() {
        return Ok(a.clone());
    }
    if let (Some(a), Some(b)) = (to_i64(a), to_i64(b)) {
        return Ok(a.wrapping_rem(b).into());
    }
    subtract(a, &multiply(b, &divide(a, b)?.with_scale_round(0, RoundingMode::Down))?)
}

pub(crate) fn is_within_limits(number: &BigDecimal) -> bool {
    number.fractional_digit_count().unsigned_abs() <= MAX_EXPONENT
        && number.digits() <= MAX_EXPONENT
}

/// Uses exact integer arithmetic where both numbers allow it, since that is much faster.
fn compute(
    a: &BigDecimal,
    b: &BigDecimal,
    whole: fn(i128, i128) -> i128,
    binary: fn(&BinaryFloat, &BinaryFloat) -> BinaryFloat,
) -> Result<BigDecimal, String> {
    match (to_i64(a), to_i64(b)) {
        (Some(a), Some(b)) => Ok(whole(a.into(), b.into()).into()),
        _ => Ok(binary(&BinaryFloat::of(a)?, &BinaryFloat::of(b)?).to_decimal()),
    }
}

/// `mantissa * 2^exponent`, with a mantissa of exactly [`PRECISION`] bits, or zero.
#[derive(PartialEq)]
struct BinaryFloat {
    mantissa: BigInt,
    exponent: i64,
}

impl BinaryFloat {
    fn of(number: &BigDecimal) -> Result<BinaryFloat, String> {
        if !is_within_limits(number) {
            return Err(format!("a number has more than {MAX_EXPONENT} digits"));
        }
        let (digits, scale) = number.as_bigint_and_exponent();
        let power = BigInt::from(10).pow(scale.unsigned_abs() as u32);
        Ok(if scale > 0 {
            BinaryFloat::ratio(&digits, &power, 0)
        } else {
            BinaryFloat::ratio(&(digits * power), &1.into(), 0)
        })
    }

    /// Returns the number nearest to `numerator / denominator * 2^exponent`, with ties to even.
    fn ratio(numerator: &BigInt, denominator: &BigInt, exponent: i64) -> BinaryFloat {
        if numerator.is_zero() {
            return BinaryFloat { mantissa: BigInt::zero(), exponent: 0 };
        }

        let headroom = (PRECISION + 2 + denominator.bits() as i64 - numerator.bits() as i64).max(0);
        let scaled = numerator.abs() << headroom;
        let divisor = denominator.abs();
        let quotient = &scaled / &divisor;

        let mut excess = quotient.bits() - PRECISION as u64;
        let is_tie = (scaled % divisor).is_zero() && quotient.trailing_zeros() == Some(excess - 1);
        let mut mantissa = &quotient >> excess;
        if quotient.bit(excess - 1) && (!is_tie || mantissa.bit(0)) {
            mantissa += 1;
        }
        if mantissa.bits() > PRECISION as u64 {
            mantissa >>= 1;
            excess += 1;
        }

        let mantissa = mantissa * numerator.signum() * denominator.signum();
        BinaryFloat { mantissa, exponent: exponent - headroom + excess as i64 }
    }

    fn add(&self, other: &BinaryFloat) -> BinaryFloat {
        let exponent = self.exponent.min(other.exponent);
        let left = &self.mantissa << (self.exponent - exponent);
        let right = &other.mantissa << (other.exponent - exponent);
        BinaryFloat::ratio(&(left + right), &1.into(), exponent)
    }

    fn multiply(&self, other: &BinaryFloat) -> BinaryFloat {
        BinaryFloat::ratio(
            &(&self.mantissa * &other.mantissa),
            &1.into(),
            self.exponent + other.exponent,
        )
    }

    fn divide(&self, other: &BinaryFloat) -> BinaryFloat {
        BinaryFloat::ratio(&self.mantissa, &other.mantissa, self.exponent - other.exponent)
    }

    /// Returns the shortest decimal that converts back to this number.
    fn to_decimal(&self) -> BigDecimal {
        let exact = match u32::try_from(-self.exponent) {
            Ok(places) => {
                BigDecimal::new(&self.mantissa * BigInt::from(5).pow(places), places.into())
            }
            Err(_) => BigDecimal::from(&self.mantissa << self.exponent),
        };
        (SAFE_DIGITS..SAFE_DIGITS + 4)
            .filter_map(NonZeroU64::new)
            .map(|digits| exact.with_precision_round(digits, RoundingMode::HalfEven).normalized())
            .find(|shorter| BinaryFloat::of(shorter).is_ok_and(|again| again == *self))
            .unwrap_or(exact)
    }
}
