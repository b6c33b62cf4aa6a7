//! `format` and `formatlist`.

use bigdecimal::{BigDecimal, RoundingMode, Signed};
use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{
    CallResult, EarlyReturn, Invocation, decimal, list, text, unknown, wholly_known,
};
use crate::value::{TextBuilder, Value, ValueError, json};
use crate::{number, types};

const DEFAULT_PRECISION: usize = 6;
/// With many more digits, Terraform's output would show that its numbers are binary.
const MAX_PRECISION: usize = 100;

pub(super) fn format(call: &mut Invocation) -> CallResult {
    call.charge_for_reading_all(call.args)?;
    render(call, &call.text(0)?, &call.args[1..])
}

pub(super) fn formatlist(call: &mut Invocation) -> CallResult {
    call.charge_for_reading_all(call.args)?;
    let layout = call.text(0)?;
    let arguments = &call.args[1..];

    let mut rows = Vec::new();
    let mut weight = 0;
    for row in 0..common_length(arguments)? {
        let values: Vec<_> = arguments
            .iter()
            .map(|value| value.as_items().map_or(value, |items| &items[row]).clone())
            .collect();
        let text = render(call, &layout, &values)?;
        weight += text.weight();
        ValueError::check_size(weight)?;
        rows.push(text);
    }
    Ok(call.list(rows))
}

/// Returns the length of the arguments that are lists, or 1 if there are none.
fn common_length(arguments: &[Value]) -> CallResult<usize> {
    let mut common = None;
    for argument in arguments {
        let may_be_list = argument.is_unknown() && argument.as_text().is_none();
        if argument.as_items().is_none() && !may_be_list {
            continue;
        }
        let length = list(argument)?.items.len();
        if common.is_some_and(|common| common != length) {
            return Err("the lists differ in length".into());
        }
        common = Some(length);
    }
    Ok(common.unwrap_or(1))
}

/// Formats one string. An unknown argument leaves a hole in it.
fn render(call: &Invocation, layout: &str, arguments: &[Value]) -> CallResult {
    let mut out = TextBuilder::default();
    let mut rest = layout;
    let mut next_index = 0;
    let mut arguments_used = 0;
    while let Some((before, after)) = rest.split_once('%') {
        out.push_unmapped(before);
        if let Some(after) = after.strip_prefix('%') {
            out.push_unmapped("%");
            rest = after;
            continue;
        }

        let (verb, after) = Verb::parse(after).ok_or("the format has a malformed verb")?;
        let index = verb.argument.unwrap_or(next_index);
        let value = arguments.get(index).ok_or("there are too few arguments")?;
        let padding = verb.width.max(verb.precision).unwrap_or(0);
        ValueError::check_size(out.weight().saturating_add(padding))?;

        match verb.apply(call, value) {
            Ok(text) => out.push_rendered(&text, value, value.origin),
            // A plain `%s` copies its argument, so the hole can keep that argument's origin.
            Err(EarlyReturn::Unknown(_)) if value.is_unknown() && verb.is_plain_string() => {
                out.interpolate(value, call.at)?
            }
            Err(EarlyReturn::Unknown(reason)) => {
                out.push_hole(&Value::unknown(reason, call.at), call.at)
            }
            Err(error) => return Err(error),
        }
        rest = after;
        next_index = index + 1;
        arguments_used = arguments_used.max(next_index);
    }
    out.push_unmapped(rest);

    if arguments_used < arguments.len() {
        return Err("there are too many arguments".into());
    }
    Ok(out.finish(call.at))
}

/// One formatting directive, such as `%-8.2[1]f`. "Verb" is Go's word for it.
struct Verb<'a> {
    flags: &'a str,
    width: Option<usize>,
    precision: Option<usize>,
    argument: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn is_plain_string(&self) -> bool {
        self.letter == 's' && self.width.is_none() && self.precision.is_none()
    }

    /// Parses the text after a `%`, and returns what follows the verb too.
    fn parse(text: &'a str) -> Option<(Verb<'a>, &'a str)> {
        let (flags, mut rest) = text.split_at(text.find(|c| !"0#-+ ".contains(c))?);
        let width = take_number(&mut rest);

        let mut precision = None;
        if let Some(after_dot) = rest.strip_prefix('.') {
            rest = after_dot;
            precision = Some(take_number(&mut rest).unwrap_or(0));
        }

        let mut argument = None;
        if let Some(inside) = rest.strip_prefix('[') {
            rest = inside;
            argument = Some(take_number(&mut rest)?.checked_sub(1)?);
            rest = rest.strip_prefix(']')?;
        }

        let letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
        Some((Verb { flags, width, precision, argument, letter }, &rest[1..]))
    }

    fn apply(&self, call: &Invocation, value: &Value) -> CallResult<String> {
        match self.letter {
            'v' => Ok(self.padded(self.natural(wholly_known(value)?))),
            't' => Ok(types::to_bool(value)?.ok_or_else(|| unknown(value))?.to_string()),
            's' | 'q' => {
                let length = self.precision.filter(|length| *length > 0).unwrap_or(usize::MAX);
                let cut: String = text(value)?.graphemes(true).take(length).collect();
                Ok(self.padded(if self.letter == 'q' { json::quoted(&cut) } else { cut }))
            }
            'd' | 'b' | 'o' | 'x' | 'X' => self.whole(&*decimal(value)?),
            'e' | 'E' | 'f' | 'g' | 'G' => {
                let number = decimal(value)?;
                let digits = self
                    .fractional(&number.abs())
                    .ok_or_else(|| call.unsupported("to this precision"))?;
                Ok(self.signed(&number, "", &digits, true))
            }
            _ => Err("the format has a verb that means nothing".into()),
        }
    }

    /// Formats a value for `%v`.
    fn natural(&self, value: &Value) -> String {
        match (value.as_str(), value.as_number()) {
            (Some(text), _) if !self.has('#') => text.into(),
            (_, Some(number)) if !self.has('#') => shortest(number, DEFAULT_PRECISION),
            _ => {
                let mut out = TextBuilder::default();
                json::emit(value, &mut out);
                out.text().into()
            }
        }
    }

    fn whole(&self, number: &BigDecimal) -> CallResult<String> {
        if !number.is_integer() {
            return Err("a whole number is required".into());
        }
        let (magnitude, _) = number.abs().with_scale(0).into_bigint_and_exponent();
        let (prefix, digits) = match self.letter {
            'b' => ("0b", magnitude.to_str_radix(2)),
            'o' => ("0", magnitude.to_str_radix(8)),
            'x' => ("0x", magnitude.to_str_radix(16)),
            'X' => ("0X", magnitude.to_str_radix(16).to_uppercase()),
            _ => ("", magnitude.to_string()),
        };
        if self.precision == Some(0) && digits == "0" {
            return Ok(String::new());
        }
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let prefix = if self.has('#') { prefix } else { "" };
        Ok(self.signed(number, prefix, &digits, self.precision.is_none()))
    }

    /// Returns `None` if the result might differ from Terraform's.
    fn fractional(&self, magnitude: &BigDecimal) -> Option<String> {
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION);
        if precision > MAX_PRECISION {
            return None;
        }
        let text = match self.letter.to_ascii_lowercase() {
            'f' => rounded(magnitude, precision as i64)?.to_plain_string(),
            'e' => {
                let magnitude = with_significant_digits(magnitude, precision + 1)?;
                scientific(&magnitude, |mantissa| mantissa.with_scale(precision as i64))
            }
            _ if self.precision.is_none() => shortest(magnitude, DEFAULT_PRECISION),
            _ => shortest(&with_significant_digits(magnitude, precision.max(1))?, precision.max(1)),
        };
        Some(if self.letter.is_ascii_uppercase() { text.to_uppercase() } else { text })
    }

    fn signed(
        &self,
        number: &BigDecimal,
        prefix: &str,
        digits: &str,
        may_pad_with_zeros: bool,
    ) -> String {
        let sign = if number.is_negative() {
            Some('-')
        } else {
            ['+', ' '].into_iter().find(|flag| self.has(*flag))
        };
        let lead: String = sign.into_iter().chain(prefix.chars()).collect();
        let missing = self.width.unwrap_or(0).saturating_sub(lead.len() + digits.len());
        if self.has('-') {
            format!("{lead}{digits}{}", " ".repeat(missing))
        } else if self.has('0') && may_pad_with_zeros {
            format!("{lead}{}{digits}", "0".repeat(missing))
        } else {
            format!("{}{lead}{digits}", " ".repeat(missing))
        }
    }

    fn padded(&self, text: String) -> String {
        let missing =
            self.width.map_or(0, |width| width.saturating_sub(text.graphemes(true).count()));
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') { text + &padding } else { padding + &text }
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }
}

/// Removes the digits that `text` starts with, and returns their value.
fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    if digits.is_empty() { None } else { Some(digits.parse().unwrap_or(usize::MAX)) }
}

/// Returns `None` for a tie, which Terraform breaks by binary digits that are not kept here.
fn rounded(number: &BigDecimal, places: i64) -> Option<BigDecimal> {
    let up = number.with_scale_round(places, RoundingMode::HalfUp);
    let down = number.with_scale_round(places, RoundingMode::HalfDown);
    if up == down { Some(up) } else { None }
}

fn with_significant_digits(number: &BigDecimal, digits: usize) -> Option<BigDecimal> {
    rounded(number, digits as i64 - 1 - number.order_of_magnitude())
}

/// Writes a number with no needless zeros. It gets an exponent if it is tiny, or if it has more
/// than `whole_digits` digits before the point.
fn shortest(number: &BigDecimal, whole_digits: usize) -> String {
    if (-4..whole_digits as i64).contains(&number.order_of_magnitude()) {
        number::format(number)
    } else {
        scientific(number, BigDecimal::normalized)
    }
}

/// Writes a number with an exponent. `fit` gives the mantissa its number of decimal places.
fn scientific(number: &BigDecimal, fit: impl Fn(&BigDecimal) -> BigDecimal) -> String {
    let power = number.order_of_magnitude();
    let mantissa = fit(&(number * BigDecimal::new(1.into(), power)));
    format!("{}e{power:+03}", mantissa.to_plain_string())
}
