//! Decides what a scalar means. For example, `0644` is 644 to Terraform and 420 to Kubernetes, and
//! only Terraform rewrites dates.

use std::sync::{Arc, LazyLock};

use bigdecimal::BigDecimal;
use granit_parser::{ScalarKind, Tag};
use jiff::civil::DateTime;
use regex::Regex;

use super::Dialect;
use crate::number;
use crate::span::Span;
use crate::value::{Data, Value, to_nfc};

#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    pub text: &'a str,
    pub style: ScalarKind,
    pub tag: Option<&'a Tag>,
}

impl Scalar<'_> {
    pub fn resolve(self, dialect: Dialect) -> Result<Data, &'static str> {
        let tag =
            self.tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
        match tag.as_deref() {
            None => self.resolve_untagged(dialect),
            Some("str") => Ok(string(self.text)),
            Some("binary") if dialect == Dialect::Terraform => Ok(string(self.text)),
            Some(tag) => {
                let untagged = self.resolve_untagged(dialect)?;
                if self.reads_as_untagged(tag, &untagged, dialect) {
                    Ok(untagged)
                } else {
                    Ok(unknown("kubetf does not evaluate this YAML tag"))
                }
            }
        }
    }

    fn resolve_untagged(self, dialect: Dialect) -> Result<Data, &'static str> {
        let text = self.text;
        if self.is_block() && text.is_empty() && dialect == Dialect::Terraform {
            return Ok(Data::Null);
        }
        if self.style != ScalarKind::Plain {
            return Ok(string(text));
        }
        if let Some(data) = keyword(text) {
            return Ok(data);
        }
        if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
            return Ok(string(text));
        }

        if matches!(text, ".nan" | ".NaN" | ".NAN") {
            return Err("`.nan` is not a number that can be stored");
        }
        if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") {
            return Ok(unknown("it is infinite"));
        }
        let data = match dialect {
            Dialect::Terraform => timestamp(text).or_else(|| terraform_number(text)),
            Dialect::Kubernetes => kubernetes_number(text).map(numeric),
            Dialect::Json => {
                Some(number::parse(text).map_or_else(|| unknown("a number is too long"), numeric))
            }
        };
        Ok(data.unwrap_or_else(|| string(text)))
    }

    /// Whether the tag changes nothing. The Go parsers disagree about a tag that does.
    fn reads_as_untagged(self, tag: &str, untagged: &Data, dialect: Dialect) -> bool {
        match (tag, untagged) {
            ("int", Data::Number(number)) => number.is_integer(),
            ("float", Data::Number(_)) | ("bool", Data::Bool(_)) | ("null", Data::Null) => true,
            _ if dialect != Dialect::Terraform || self.is_block() => false,
            ("int" | "float" | "bool" | "null", _) => self.is_quoted(),
            ("timestamp", _) => self.is_quoted() || timestamp(self.text).is_some(),
            _ => false,
        }
    }

    pub fn is_quoted(self) -> bool {
        matches!(self.style, ScalarKind::SingleQuoted | ScalarKind::DoubleQuoted)
    }

    pub fn is_block(self) -> bool {
        matches!(self.style, ScalarKind::Literal | ScalarKind::Folded)
    }
}

fn keyword(text: &str) -> Option<Data> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Data::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Data::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Data::Bool(false))
        }
        _ => None,
    }
}

fn terraform_number(text: &str) -> Option<Data> {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        // The text looks like a number, but has too many digits.
        _ if number::parse(text).is_none()
            && text.parse::<f64>().is_ok()
            && text.ends_with(|c: char| c.is_ascii_digit()) =>
        {
            return Some(unknown("a number is too long"));
        }
        _ => return number::parse(text).map(numeric),
    };
    whole(digits, radix).map(|number| numeric(number.into()))
}

fn kubernetes_number(text: &str) -> Option<BigDecimal> {
    let plain = if text.starts_with('.') { text.to_owned() } else { text.replace('_', "") };
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let integer = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => whole(digits, 16),
        Some(("0o" | "0O", digits)) => whole(digits, 8),
        Some(("0b" | "0B", digits)) => whole(digits, 2),
        _ => whole(unsigned, if unsigned.starts_with('0') { 8 } else { 10 }),
    };
    match integer.map(BigDecimal::from) {
        Some(integer) => Some(if plain.starts_with('-') { -integer } else { integer }),
        None => {
            // Rust also parses words such as `inf`, so the text must be a decimal too.
            number::parse(&plain)?;
            number::parse(&plain.parse::<f64>().ok()?.to_string())
        }
    }
}

fn whole(digits: &str, radix: u32) -> Option<u64> {
    if digits.starts_with('+') { None } else { u64::from_str_radix(digits, radix).ok() }
}

/// Rewrites a YAML timestamp as Terraform does: in RFC 3339, to the second.
fn timestamp(text: &str) -> Option<Data> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = concat!(
            "^(?<year>[0-9]{4})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})",
            "(?:(?:(?<t>[Tt])| +)",
            "(?<hour>[0-9]{1,2}):(?<minute>[0-9]{1,2}):(?<second>[0-9]{1,2})(?:[.,][0-9]+)?",
            "(?<zone>Z|[+-][0-9]{2}:[0-9]{2})?)?$",
        );
        Regex::new(pattern).expect("the pattern is valid")
    });
    // This test saves compiling the pattern for an ordinary number.
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let parts = FORM.captures(text)?;
    let zone = parts.name("zone").map(|zone| zone.as_str());
    // A time after `T` must have a zone, and a time after a space must not.
    if parts.name("t").is_some() != zone.is_some() {
        return None;
    }

    let [month, day, hour, minute, second] = ["month", "day", "hour", "minute", "second"]
        .map(|name| parts.name(name).map_or(Some(0), |digits| digits.as_str().parse().ok()));
    let year = parts["year"].parse().ok()?;
    let time = DateTime::new(year, month?, day?, hour?, minute?, second?, 0).ok()?;
    let zone = zone.filter(|zone| !zone.ends_with("00:00")).unwrap_or("Z");
    Some(string(&format!("{time}{zone}")))
}

fn string(text: &str) -> Data {
    Value::string(to_nfc(text), Span::NOWHERE).data
}

fn numeric(number: BigDecimal) -> Data {
    Data::Number(Arc::new(number))
}

fn unknown(reason: &'static str) -> Data {
    Value::unknown(reason, Span::NOWHERE).data
}
