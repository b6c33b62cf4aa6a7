//! Resource quantities such as `500m` and `1Gi`: their exact value, and how the API server spells
//! them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};
use smol_str::{SmolStr, ToSmolStr};

use crate::json::Json;

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const MAX_TEXT_BYTES: usize = 200;
/// Any larger exponent overflows anyway, and would be slow to compute.
const MAX_EXPONENT: i64 = 300;

/// The suffixes for each power of 1000, from 10⁻⁹ up.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// The suffixes for each power of 1024, from 1 up.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// A quantity compares by its value, and prints in its canonical spelling.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    nanos: i128,
    format: Format,
    /// Whether the server keeps the text that it was sent, canonical or not.
    keeps_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    /// As in `12M`.
    Decimal,
    /// As in `12Mi`.
    Binary,
    /// As in `12e6`.
    Exponent,
}

impl Quantity {
    pub const ZERO: Quantity = Quantity { nanos: 0, format: Format::Decimal, keeps_text: false };

    /// Mirrors `ParseQuantity` in `k8s.io/apimachinery/pkg/api/resource`.
    pub fn parse(text: &str) -> Option<Quantity> {
        let text = text.trim_matches(' ');
        if text.is_empty() || text.len() > MAX_TEXT_BYTES {
            return None;
        }
        let (whole, fraction, suffix) = split_number(text)?;
        let (format, power) = parse_suffix(suffix)?;

        // The magnitude is `digits` × 10^`scale` × `factor`.
        let digits: Cow<str> =
            if fraction.is_empty() { whole.into() } else { [whole, fraction].concat().into() };
        let (factor, exponent) = match format {
            Format::Binary => (1_i64 << power, 0),
            Format::Decimal | Format::Exponent => (1, power.clamp(-MAX_EXPONENT, MAX_EXPONENT)),
        };
        let scale = exponent - fraction.len() as i64;
        let exact_nanos = nanos_of(&digits, scale + 9, factor);
        let max_nanos = match format {
            Format::Binary => i128::from(i64::MAX) * NANOS_PER_UNIT,
            Format::Decimal | Format::Exponent => i128::MAX,
        };
        let magnitude = exact_nanos.unwrap_or(max_nanos).min(max_nanos);

        // The server keeps a text that passes a quick test for being canonical. That test also
        // lets some others through, such as `1.250`.
        let looks_canonical = if format == Format::Binary {
            fraction.is_empty() && digits.parse::<u16>().is_ok_and(|count| count % 8 != 0)
        } else {
            !whole.is_empty()
                && !digits.ends_with("000")
                && digits.len() <= 18
                && scale % 3 == 0
                && scale >= -9
        };

        Some(Quantity {
            nanos: if text.starts_with('-') { -magnitude } else { magnitude },
            format,
            keeps_text: looks_canonical || exact_nanos.is_none(),
        })
    }

    /// Parses a string or a number.
    pub fn from_json(value: &Json) -> Option<Quantity> {
        Quantity::parse(&text_of(value)?)
    }

    /// Returns the text that the server stores for this value. In a list of resources, such as a
    /// container's limits, it rounds up to thousandths.
    ///
    /// Mirrors `Quantity.MarshalJSON` in `k8s.io/apimachinery/pkg/api/resource`, and
    /// `SetDefaults_ResourceList` in `pkg/apis/core/v1`.
    pub fn stored_text(value: &Json, in_resource_list: bool) -> Option<String> {
        let text = text_of(value)?;
        let quantity = Quantity::parse(&text)?;
        let precision = if in_resource_list { NANOS_PER_UNIT / 1000 } else { 1 };
        let remainder = quantity.nanos % precision;
        let has_overflowed = quantity.nanos.abs() == i128::MAX;
        if quantity.keeps_text && (remainder == 0 || has_overflowed) {
            return Some(text.trim_matches(' ').to_owned());
        }

        let nanos = (quantity.nanos - remainder).saturating_add(remainder.signum() * precision);
        Some(Quantity { nanos, ..quantity }.to_string())
    }

    pub fn is_whole(self) -> bool {
        self.nanos % NANOS_PER_UNIT == 0
    }
}

fn text_of(value: &Json) -> Option<SmolStr> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Int(number) => Some(number.to_smolstr()),
        Json::Float(number) => Some(number.to_smolstr()),
        _ => None,
    }
}

/// Returns `digits` × 10^`scale` × `factor`, rounded up, or `None` if that overflows.
fn nanos_of(digits: &str, scale: i64, factor: i64) -> Option<i128> {
    // Nearly every quantity is a whole number of nanos, which needs no decimal arithmetic.
    if let (Ok(count), Ok(scale)) = (digits.parse::<i128>(), u32::try_from(scale))
        && let Some(power) = 10_i128.checked_pow(scale)
    {
        return count.checked_mul(power)?.checked_mul(factor.into());
    }
    let unscaled: BigDecimal = format!("0{digits}e{scale}").parse().ok()?;
    (unscaled * BigDecimal::from(factor)).with_scale_round(0, RoundingMode::Up).to_i128()
}

/// Splits `-01.5Gi` into `1`, `5` and `Gi`. The sign and any leading zeros are dropped.
///
/// Mirrors `parseQuantityString` in `k8s.io/apimachinery/pkg/api/resource`.
fn split_number(text: &str) -> Option<(&str, &str, &str)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = unsigned.strip_suffix(suffix)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') {
        return None;
    }
    Some((whole.trim_start_matches('0'), fraction, suffix))
}

/// Returns the format and the power, which is of two for the binary format and otherwise of ten.
fn parse_suffix(suffix: &str) -> Option<(Format, i64)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Format::Decimal, decimal_power(index)));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Format::Binary, index as i64 * 10));
    }
    Some((Format::Exponent, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

/// Returns the power of ten for an index into [`DECIMAL_SUFFIXES`].
fn decimal_power(index: usize) -> i64 {
    index as i64 * 3 - 9
}

/// Divides by `base` while that is exact, at most `max_times`. Returns the quotient and the count.
fn factor_out(mut number: i128, base: i128, max_times: usize) -> (i128, usize) {
    let mut times = 0;
    while number % base == 0 && times < max_times {
        number /= base;
        times += 1;
    }
    (number, times)
}

/// Mirrors `Quantity.CanonicalizeBytes` in `k8s.io/apimachinery/pkg/api/resource`.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }

        // A binary quantity that is small or fractional is printed as a decimal one.
        let units = self.nanos / NANOS_PER_UNIT;
        if self.format == Format::Binary && self.is_whole() && units.abs() >= 1024 {
            let (mantissa, index) = factor_out(units, 1024, BINARY_SUFFIXES.len() - 1);
            return write!(f, "{mantissa}{}", BINARY_SUFFIXES[index]);
        }

        let (mantissa, index) = factor_out(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
        let power = decimal_power(index);
        if self.format == Format::Exponent && power != 0 {
            write!(f, "{mantissa}e{power}")
        } else {
            write!(f, "{mantissa}{}", DECIMAL_SUFFIXES[index])
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}
