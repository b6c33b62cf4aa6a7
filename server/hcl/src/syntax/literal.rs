//! Gives single tokens their meaning: numbers, operators and the text of strings.

use std::ops::Range;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

use super::MAX_DIGITS;
use super::parse_error::ParseError;
use crate::ast::BinaryOp;
use crate::value::to_nfc;

pub(super) fn number(text: &str, range: Range<usize>) -> Result<BigDecimal, ParseError> {
    if let Ok(small) = text.parse::<i64>() {
        return Ok(small.into());
    }
    let exponent =
        text.split_once(['e', 'E']).and_then(|(_, exponent)| exponent.parse::<f64>().ok());
    if text.len() > MAX_DIGITS
        || exponent.is_some_and(|exponent| exponent.abs() > MAX_DIGITS as f64)
    {
        return Err(ParseError::limit(range, "this number has too many digits", MAX_DIGITS));
    }
    text.parse().map_err(|_| {
        ParseError::new(range, "this is not a number; a version or an address needs quotes")
    })
}

/// Returns an operator and its precedence.
pub(super) fn binary_operator(text: &str) -> Option<(BinaryOp, u8)> {
    Some(match text {
        "||" => (BinaryOp::Or, 1),
        "&&" => (BinaryOp::And, 2),
        "==" => (BinaryOp::Equal, 3),
        "!=" => (BinaryOp::NotEqual, 3),
        "<" => (BinaryOp::Less, 4),
        "<=" => (BinaryOp::LessOrEqual, 4),
        ">" => (BinaryOp::Greater, 4),
        ">=" => (BinaryOp::GreaterOrEqual, 4),
        "+" => (BinaryOp::Add, 5),
        "-" => (BinaryOp::Subtract, 5),
        "*" => (BinaryOp::Multiply, 6),
        "/" => (BinaryOp::Divide, 6),
        "%" => (BinaryOp::Modulo, 6),
        _ => return None,
    })
}

/// Returns the character and the length of the backslash escape that `text` starts with.
pub(super) fn escape(text: &str) -> Option<(char, usize)> {
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'"' => Some(('"', 2)),
        b'\\' => Some(('\\', 2)),
        b'u' => unicode_escape(text, 6),
        b'U' => unicode_escape(text, 10),
        _ => None,
    }
}

fn unicode_escape(text: &str, length: usize) -> Option<(char, usize)> {
    let digits = text.get(2..length)?;
    if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
}

/// Returns the value of a template's literal text. A backslash escapes only inside quotes.
pub(super) fn text(mut source: &str, is_quoted: bool) -> SmolStr {
    if memchr::memchr3(b'\\', b'$', b'%', source.as_bytes()).is_none() {
        return to_nfc(source);
    }
    let mut value = String::with_capacity(source.len());
    while let Some(first) = source.chars().next() {
        let (character, length) = match source.as_bytes() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (first, 2),
            [b'\\', ..] if is_quoted => escape(source).unwrap_or((first, 1)),
            _ => (first, first.len_utf8()),
        };
        value.push(character);
        source = &source[length..];
    }
    to_nfc(&value)
}
