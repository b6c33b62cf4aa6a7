//! The formats of strings and numbers. Each test errs towards accepting.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::ErrorList;
use crate::field::Field;
use crate::json::Json;
use crate::quantity::Quantity;
use crate::rules::syntax::{is_cidr, is_ip};
use crate::schema::{Schema, SchemaType};

const TIME: &str = "be a time in RFC 3339, such as 2030-01-31T12:00:00Z";

/// What a Go type cannot be decoded from.
pub(super) fn check_go(field: &Field<'_>, schema: &Schema, report: &mut ErrorList<'_>) {
    if schema.ty == SchemaType::Quantity && field.quantity().is_none() {
        let violation = report.invalid(field, "be a quantity, such as 250m, 2 or 512Mi");
        if let Some(meant) = field.text().and_then(intended_quantity) {
            violation.propose(meant.as_str().into());
        }
    }
    match (schema.format.as_str(), field.value) {
        ("int32" | "int-or-string", _) => report.range(field, i32::MIN.into(), i32::MAX.into()),
        ("byte", Json::String(text)) if decode_base64(text).is_none() => {
            _ = report.invalid(field, "be base64")
        }
        ("date-time", Json::String(text)) if !is_time(text) => _ = report.invalid(field, TIME),
        _ => {}
    }
}

pub(super) fn check_custom(field: &Field<'_>, schema: &Schema, report: &mut ErrorList<'_>) {
    let Some(text) = field.value.as_str() else { return };
    let hex_digits = || text.chars().filter(char::is_ascii_hexdigit).count();
    let (is_valid, must) = match schema.format.replace('-', "").as_str() {
        "byte" => (decode_base64(text).is_some(), "be base64"),
        "date" => (
            text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(),
            "be a date, such as 2030-01-31",
        ),
        "datetime" => (is_time(text), TIME),
        "duration" => (
            text.contains(|c: char| c.is_ascii_digit())
                && (text == "0" || text.contains(char::is_alphabetic)),
            "be a duration, such as 1h30m",
        ),
        "ipv4" => (is_ip(text) && text.contains('.'), "be an IPv4 address"),
        "ipv6" => (text.parse::<IpAddr>().is_ok() && text.contains(':'), "be an IPv6 address"),
        "cidr" => (is_cidr(text), "be a CIDR block, such as 10.0.0.0/8"),
        "uuid" | "uuid3" | "uuid4" | "uuid5" => {
            (hex_digits() == 32 && text.replace('-', "").len() == 32, "be a UUID")
        }
        "mac" => ([12, 16, 40].contains(&hex_digits()), "be a MAC address"),
        "email" => (text.contains('@'), "be an email address"),
        "hostname" => (
            !text.is_empty() && text.len() <= 255 && !text.contains([' ', '/', ':', '_', '@', '*']),
            "be a host name",
        ),
        "uri" => (text.starts_with(['/', '*']) || text.contains(':'), "be an absolute URI"),
        _ => return,
    };
    if !is_valid {
        report.invalid(field, must);
    }
}

/// As Go reads it: padded, with line breaks skipped and stray bits allowed.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LENIENT.decode(text.replace(['\r', '\n'], "")).ok()
}

fn is_time(text: &str) -> bool {
    text.parse::<jiff::Timestamp>().is_ok()
}

/// `512Mi` for `512MiB` or `512 mi`, and `1G` for `1GB`.
fn intended_quantity(text: &str) -> Option<String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let unit = unit.trim().to_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let suffix = ["k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"]
        .into_iter()
        .find(|it| it.eq_ignore_ascii_case(unit))?;
    // A lone `m` may as well have meant thousandths.
    let is_clear = !number.is_empty() && !text.ends_with('m');
    Some(format!("{number}{suffix}")).filter(|meant| is_clear && Quantity::parse(meant).is_some())
}
