//! The formats of strings and numbers. Where a check is inexact, it accepts too much.

use std::net::IpAddr;

use crate::encoding::decode_base64;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::json::Json;
use crate::quantity::Quantity;
use crate::rules::syntax::{is_cidr, is_ip};
use crate::schema::{Schema, SchemaType};

const MUST_BE_TIME: &str = "be a time in RFC 3339, such as 2030-01-31T12:00:00Z";

/// Reports a value that the server cannot decode into the field's Go type.
pub(super) fn check_go(field: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    if schema.ty == SchemaType::Quantity && field.quantity().is_none() {
        let error = errors.invalid(field, "be a quantity, such as 250m, 2 or 512Mi");
        if let Some(intended) = field.text().and_then(intended_quantity) {
            error.propose(intended.as_str().into());
        }
    }

    match (schema.format.as_str(), field.value) {
        ("int32" | "int-or-string", _) => errors.range(field, i32::MIN.into(), i32::MAX.into()),
        ("byte", Json::String(text)) if decode_base64(text).is_none() => {
            errors.invalid(field, "be base64");
        }
        ("date-time", Json::String(text)) if !is_time(text) => {
            errors.invalid(field, MUST_BE_TIME);
        }
        _ => {}
    }
}

/// Mirrors `formatValidator.Validate` in `k8s.io/kube-openapi/pkg/validation/validate`.
pub(super) fn check_custom(field: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    let Some(text) = field.value.as_str() else { return };
    // The server ignores dashes in the name of a format.
    let must = match schema.format.replace('-', "").as_str() {
        "byte" if decode_base64(text).is_none() => "be base64",
        "date" if !is_date(text) => "be a date, such as 2030-01-31",
        "datetime" if !is_time(text) => MUST_BE_TIME,
        "duration" if !is_duration(text) => "be a duration, such as 1h30m",
        "ipv4" if !is_ipv4(text) => "be an IPv4 address",
        "ipv6" if !is_ipv6(text) => "be an IPv6 address",
        "cidr" if !is_cidr(text) => "be a CIDR block, such as 10.0.0.0/8",
        "uuid" | "uuid3" | "uuid4" | "uuid5" if !is_uuid(text) => "be a UUID",
        "mac" if !is_mac_address(text) => "be a MAC address",
        "email" if !text.contains('@') => "be an email address",
        "hostname" if !is_hostname(text) => "be a host name",
        "uri" if !is_absolute_uri(text) => "be an absolute URI",
        _ => return,
    };
    errors.invalid(field, must);
}

fn is_date(text: &str) -> bool {
    text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_time(text: &str) -> bool {
    text.parse::<jiff::Timestamp>().is_ok()
}

fn is_duration(text: &str) -> bool {
    text == "0"
        || (text.contains(|c: char| c.is_ascii_digit()) && text.contains(char::is_alphabetic))
}

fn is_ipv4(text: &str) -> bool {
    is_ip(text) && text.contains('.')
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok() && text.contains(':')
}

fn is_uuid(text: &str) -> bool {
    count_hex_digits(text) == 32 && text.replace('-', "").len() == 32
}

fn is_mac_address(text: &str) -> bool {
    matches!(count_hex_digits(text), 12 | 16 | 40)
}

fn is_hostname(text: &str) -> bool {
    (1..=255).contains(&text.len()) && !text.contains([' ', '/', ':', '_', '@', '*'])
}

fn is_absolute_uri(text: &str) -> bool {
    text.starts_with(['/', '*']) || text.contains(':')
}

fn count_hex_digits(text: &str) -> usize {
    text.chars().filter(char::is_ascii_hexdigit).count()
}

/// Corrects a unit: `512MiB` and `512 mi` become `512Mi`, and `1GB` becomes `1G`.
fn intended_quantity(text: &str) -> Option<String> {
    const SUFFIXES: [&str; 8] = ["k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"];

    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    // A lone `m` could mean either thousandths or megabytes.
    if number.is_empty() || text.ends_with('m') {
        return None;
    }

    let unit = unit.trim().to_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let suffix = SUFFIXES.into_iter().find(|suffix| suffix.eq_ignore_ascii_case(unit))?;
    Some(format!("{number}{suffix}")).filter(|intended| Quantity::parse(intended).is_some())
}
