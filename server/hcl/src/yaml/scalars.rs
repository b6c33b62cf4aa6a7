//! What a scalar means: `0644` is 644 to Terraform and 420 to Kubernetes, and only Terraform
//! rewrites dates.

use std::sync::{Arc, LazyLock};

use bigdecimal::BigDecimal;
use granit_parser::{ScalarKind, Tag};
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
        let text = self.text;
        let tag =
            self.tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
        match tag.as_deref() {
            Some("str") => Ok(string(text)),
            Some("binary") if dialect == Dialect::Terraform => Ok(string(text)),
            Some(tag) => {
                let data = Scalar { tag: None, ..self }.resolve(dialect)?;
                let holds = self.reads_as_untagged(tag, &data, dialect);
                Ok(if holds { data } else { unknown("kubetf does not evaluate this YAML tag") })
            }
            None if self.is_block() && text.is_empty() && dialect == Dialect::Terraform => {
                Ok(Data::Null)
            }
            None if self.style != ScalarKind::Plain => Ok(string(text)),
            None => match (word(text), dialect) {
                (Some(data), _) => Ok(data),
                _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
                    Ok(string(text))
                }
                _ if matches!(text, ".nan" | ".NaN" | ".NAN") => {
                    Err("`.nan` is not a number that can be stored")
                }
                _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") => {
                    Ok(unknown("it is infinite"))
                }
                (_, Dialect::Terraform) => Ok(timestamp(text)
                    .or_else(|| terraform_number(text))
                    .unwrap_or_else(|| string(text))),
                (_, Dialect::Kubernetes) => {
                    Ok(kubernetes_number(text).map_or_else(|| string(text), numeric))
                }
                (_, Dialect::Json) => {
                    Ok(number::parse(text).map_or_else(|| unknown("a number is too long"), numeric))
                }
            },
        }
    }

    /// The Go parsers differ on a tag that says more than the text does.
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

fn word(text: &str) -> Option<Data> {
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
        // It looks like a number, but has too many digits.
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
        None => number::parse(&plain)
            .and(plain.parse::<f64>().ok())
            .and_then(|float| number::parse(&float.to_string())),
    }
}

fn whole(digits: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// As RFC 3339, to the second.
fn timestamp(text: &str) -> Option<Data> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"(?:([Tt]| +)([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?:[.,][0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})?)?";
        Regex::new(&format!("^([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}}){time}$"))
            .expect("the pattern is valid")
    });
    let parts = (text.as_bytes().get(4) == Some(&b'-')).then(|| FORM.captures(text))??;
    let has_t = parts.get(4).is_some_and(|separator| !separator.as_str().starts_with(' '));
    if has_t != parts.get(8).is_some() {
        return None;
    }
    let field =
        |index| parts.get(index).map_or(Some(0), |digits| digits.as_str().parse::<i8>().ok());
    let time = jiff::civil::DateTime::new(
        parts[1].parse().ok()?,
        field(2)?,
        field(3)?,
        field(5)?,
        field(6)?,
        field(7)?,
        0,
    );
    let zone = parts
        .get(8)
        .map(|zone| zone.as_str())
        .filter(|zone| !zone.ends_with("00:00"))
        .unwrap_or("Z");
    Some(string(&format!("{}{zone}", time.ok()?)))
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
