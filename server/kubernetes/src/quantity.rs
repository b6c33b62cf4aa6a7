//! Resource quantities such as `500m` and `1Gi`: their exact value, and how the API server spells
//! them.

use std::cmp::Ordering;
use std::fmt;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use crate::json::Json;

const NANOS: i128 = 1_000_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// Compares by value, and prints in the canonical spelling.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    nanos: i128,
    notation: Format,
    /// The server keeps the text that it was sent.
    verbatim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    pub const ZERO: Quantity = Quantity { nanos: 0, notation: Format::Decimal, verbatim: false };

    pub fn parse(text: &str) -> Option<Quantity> {
        let text = text.trim_matches(' ');
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) = unsigned.split_at(
            unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()),
        );
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if text.is_empty() || text.len() > 200 || fraction.contains('.') {
            return None;
        }
        let (notation, power) = parse_suffix(suffix)?;
        let digits = format!("{}{fraction}", whole.trim_start_matches('0'));
        let (factor, exponent) =
            if notation == Format::Binary { (1_i64 << power, 0) } else { (1, power) };
        let scale = exponent.clamp(-300, 300) - fraction.len() as i64;
        let value: BigDecimal = format!("0{digits}e{}", scale + 9).parse().ok()?;
        let exact =
            (value * BigDecimal::from(factor)).with_scale_round(0, RoundingMode::Up).to_i128();
        let cap = if notation == Format::Binary { i128::from(i64::MAX) * NANOS } else { i128::MAX };
        let size = exact.unwrap_or(cap).min(cap);
        // The server skips respelling where a quick look finds the text canonical, which also lets
        // `1.250` through.
        let looks_canonical = match notation {
            Format::Binary => {
                fraction.is_empty() && digits.parse::<u16>().is_ok_and(|count| count % 8 != 0)
            }
            _ => {
                let is_tidy = !digits.ends_with("000") && !whole.trim_start_matches('0').is_empty();
                is_tidy && scale % 3 == 0 && scale >= -9 && digits.len() <= 18
            }
        };
        let nanos = if text.starts_with('-') { -size } else { size };
        Some(Quantity { nanos, notation, verbatim: looks_canonical || exact.is_none() })
    }

    /// From a string or a number.
    pub fn from_json(node: &Json) -> Option<Quantity> {
        Quantity::parse(&text_of(node)?)
    }

    /// The text that the server stores for this value. In a list of resources it rounds up to
    /// thousandths.
    pub fn stored_text(node: &Json, in_resource_list: bool) -> Option<String> {
        let text = text_of(node)?;
        let quantity = Quantity::parse(&text)?;
        let step = if in_resource_list { NANOS / 1000 } else { 1 };
        let excess = quantity.nanos % step;
        if quantity.verbatim && (excess == 0 || quantity.nanos.abs() == i128::MAX) {
            return Some(text.trim_matches(' ').to_owned());
        }
        let nanos = (quantity.nanos - excess).saturating_add(excess.signum() * step);
        Some(Quantity { nanos, ..quantity }.to_string())
    }

    pub fn is_whole(self) -> bool {
        self.nanos % NANOS == 0
    }
}

fn text_of(node: &Json) -> Option<String> {
    match node {
        Json::String(text) => Some(text.to_string()),
        Json::Int(number) => Some(number.to_string()),
        Json::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The notation, and the power of two (binary) or of ten.
fn parse_suffix(suffix: &str) -> Option<(Format, i64)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Format::Decimal, index as i64 * 3 - 9));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Format::Binary, index as i64 * 10));
    }
    Some((Format::Exponent, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut count: i128, base: i128, most: usize| {
            let mut steps = 0;
            while count % base == 0 && steps < most {
                (count, steps) = (count / base, steps + 1);
            }
            (count, steps)
        };
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.notation == Format::Binary && self.is_whole() && self.nanos.abs() >= 1024 * NANOS {
            let (count, steps) = reduce(self.nanos / NANOS, 1024, BINARY_SUFFIXES.len() - 1);
            return write!(f, "{count}{}", BINARY_SUFFIXES[steps]);
        }
        match (self.notation, reduce(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1)) {
            (Format::Exponent, (count, steps)) if steps != 3 => {
                write!(f, "{count}e{}", steps as i64 * 3 - 9)
            }
            (_, (count, steps)) => write!(f, "{count}{}", DECIMAL_SUFFIXES[steps]),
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
