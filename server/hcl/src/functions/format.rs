//! `format` and `formatlist`.

use bigdecimal::{BigDecimal, RoundingMode, Signed};
use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{
    CallResult, EarlyReturn, Invocation, decimal, list, text, unknown, wholly_known,
};
use crate::value::{TextBuilder, Value, ValueError, json};
use crate::{number, types};

const DEFAULT_PRECISION: usize = 6;
/// Much further on, the binary digits of Terraform's numbers show.
const MAX_PRECISION: usize = 100;

pub(super) fn format(call: &mut Invocation) -> CallResult {
    call.args.iter().try_for_each(|argument| call.charge_for_reading(argument))?;
    render(call, &call.text(0)?, &call.args[1..])
}

pub(super) fn formatlist(call: &mut Invocation) -> CallResult {
    call.args.iter().try_for_each(|argument| call.charge_for_reading(argument))?;
    let (layout, arguments) = (call.text(0)?, &call.args[1..]);
    let mut length = None;
    for argument in arguments.iter().filter(|value| {
        value.as_items().is_some() || value.is_unknown() && value.as_text().is_none()
    }) {
        let own = list(argument)?.items.len();
        if *length.get_or_insert(own) != own {
            return Err("the lists differ in length".into());
        }
    }
    let mut weight = 0;
    let rows = (0..length.unwrap_or(1)).map(|row| {
        let values: Vec<_> = arguments
            .iter()
            .map(|value| value.as_items().map_or(value, |items| &items[row]).clone())
            .collect();
        let text = render(call, &layout, &values)?;
        weight += text.weight();
        ValueError::check_size(weight)?;
        Ok(text)
    });
    Ok(call.list(rows.collect::<CallResult<Vec<_>>>()?))
}

/// An unknown argument leaves a hole.
fn render(call: &Invocation, layout: &str, arguments: &[Value]) -> CallResult {
    let mut out = TextBuilder::default();
    let (mut rest, mut next, mut used) = (layout, 0, 0);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_unmapped(before);
        if let Some(after) = after.strip_prefix('%') {
            out.push_unmapped("%");
            rest = after;
            continue;
        }
        let (verb, after) = Verb::parse(after).ok_or("the format has a malformed verb")?;
        let index = verb.argument.unwrap_or(next);
        let value = arguments.get(index).ok_or("there are too few arguments")?;
        ValueError::check_size(
            out.weight().saturating_add(verb.width.max(verb.precision).unwrap_or(0)),
        )?;
        match verb.apply(call, value) {
            Ok(text) => out.push_rendered(&text, value, value.origin),
            // A plain `%s` copies its argument, so the hole can keep that argument's origin.
            Err(EarlyReturn::Unknown(_)) if value.is_unknown() && verb.is_plain_string() => {
                out.interpolate(value, call.at)?
            }
            Err(EarlyReturn::Unknown(reason)) => {
                out.push_hole(&Value::unknown(reason, call.at), call.at)
            }
            Err(failure) => return Err(failure),
        }
        (rest, next, used) = (after, index + 1, used.max(index + 1));
    }
    out.push_unmapped(rest);
    if used < arguments.len() {
        Err("there are too many arguments".into())
    } else {
        Ok(out.finish(call.at))
    }
}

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

    /// From after the `%`. Gives the rest of the text too.
    fn parse(text: &'a str) -> Option<(Verb<'a>, &'a str)> {
        fn digits(text: &str) -> (Option<usize>, &str) {
            let (digits, rest) =
                text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            ((!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX)), rest)
        }
        let (flags, rest) = text.split_at(text.find(|c| !"0#-+ ".contains(c))?);
        let (width, rest) = digits(rest);
        let (precision, rest) = rest
            .strip_prefix('.')
            .map(digits)
            .map_or((None, rest), |(size, rest)| (size.or(Some(0)), rest));
        let (argument, rest) = match rest.strip_prefix('[').map(digits) {
            Some((number, rest)) => (Some(number?.checked_sub(1)?), rest.strip_prefix(']')?),
            None => (None, rest),
        };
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
        let size = number.with_scale(0).into_bigint_and_exponent().0.abs();
        let (prefix, digits) = match self.letter {
            'b' => ("0b", size.to_str_radix(2)),
            'o' => ("0", size.to_str_radix(8)),
            'x' => ("0x", size.to_str_radix(16)),
            'X' => ("0X", size.to_str_radix(16).to_uppercase()),
            _ => ("", size.to_string()),
        };
        if self.precision == Some(0) && digits == "0" {
            return Ok(String::new());
        }
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        Ok(self.signed(
            number,
            if self.has('#') { prefix } else { "" },
            &digits,
            self.precision.is_none(),
        ))
    }

    fn fractional(&self, size: &BigDecimal) -> Option<String> {
        let precision =
            Some(self.precision.unwrap_or(DEFAULT_PRECISION)).filter(|it| *it <= MAX_PRECISION)?;
        let significant =
            |digits: usize| rounded(size, digits as i64 - 1 - size.order_of_magnitude());
        let text = match (self.letter.to_ascii_lowercase(), self.precision) {
            ('f', _) => rounded(size, precision as i64)?.to_plain_string(),
            ('e', _) => {
                scientific(&significant(precision + 1)?, |it| it.with_scale(precision as i64))
            }
            (_, None) => shortest(size, DEFAULT_PRECISION),
            (_, Some(_)) => shortest(&significant(precision.max(1))?, precision.max(1)),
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
        match (self.has('-'), self.has('0') && may_pad_with_zeros) {
            (true, _) => format!("{lead}{digits}{}", " ".repeat(missing)),
            (_, true) => format!("{lead}{}{digits}", "0".repeat(missing)),
            _ => format!("{}{lead}{digits}", " ".repeat(missing)),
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

/// `None` for a tie: which way it goes depends on binary digits that are not kept here.
fn rounded(number: &BigDecimal, places: i64) -> Option<BigDecimal> {
    let [up, down] = [RoundingMode::HalfUp, RoundingMode::HalfDown]
        .map(|mode| number.with_scale_round(places, mode));
    (up == down).then_some(up)
}

/// With no needless zeros, and with an exponent if it is tiny or has more than `whole_digits`
/// before the point.
fn shortest(number: &BigDecimal, whole_digits: usize) -> String {
    if (-4..whole_digits as i64).contains(&number.order_of_magnitude()) {
        number::format(number)
    } else {
        scientific(number, BigDecimal::normalized)
    }
}

/// `fit` gives the part before the exponent its number of places.
fn scientific(number: &BigDecimal, fit: impl Fn(&BigDecimal) -> BigDecimal) -> String {
    let power = number.order_of_magnitude();
    format!("{}e{power:+03}", fit(&(number * BigDecimal::new(1.into(), power))).to_plain_string())
}
