//! The provider's own rules for a value. Some of them are stricter than the API's.

use std::net::IpAddr;

use kubetf_conversion::to_json;
use kubetf_finding::Code;
use kubetf_hcl::Value;
use kubetf_kubernetes::{Json, decode_base64, is_dns_label, nearest};

use super::schema::{FieldFlag, FieldSchema, StringFormat, WireFormat};

/// A message does not quote a longer value.
const MAX_QUOTED_LEN: usize = 80;

pub(super) struct Rejection {
    pub code: Code,
    /// This follows the argument's name in the message.
    pub reason: String,
    pub suggestion: Option<Json>,
}

/// `value` has already been converted to the argument's type.
pub(super) fn validate(field: &FieldSchema, value: &Value) -> Option<Rejection> {
    let (code, expected, suggestion) = match to_json(value) {
        Json::Int(number) => (Code::InvalidValue, expected_range(field, number)?, None),
        Json::String(text) if text.is_empty() && field.has(FieldFlag::NotEmpty) => {
            let reason = "must not be empty: use `null` to leave it out".to_owned();
            return Some(Rejection { code: Code::InvalidValue, reason, suggestion: None });
        }
        // Mirrors `validateTypeStringNullableInt` in the provider's `kubernetes/validators.go`.
        Json::String(text) if field.wire == Some(WireFormat::Integer) && !text.is_empty() => {
            match text.parse() {
                Ok(number) => (Code::InvalidValue, expected_range(field, number)?, None),
                Err(_) => (Code::WrongType, "a whole number".to_owned(), None),
            }
        }
        Json::String(text) => {
            let (expected, suggestion) = expected_text(field, &text)?;
            (Code::InvalidValue, expected, suggestion)
        }
        _ => return None,
    };

    let advice = match &suggestion {
        Some(suggestion) if !value.sensitive => format!("; did you mean {suggestion}?"),
        _ => String::new(),
    };
    let reason = format!("must be {expected}, not {}{advice}", describe(value));
    Some(Rejection { code, reason, suggestion })
}

/// Quotes a scalar that is short and may be shown. Any other value is only described.
pub(super) fn describe(value: &Value) -> String {
    if value.as_items().is_some() || value.as_object().is_some() {
        return value.type_name().to_owned();
    }
    let text = to_json(value).to_string();
    if value.sensitive || text.len() > MAX_QUOTED_LEN {
        return "what is written".to_owned();
    }
    text
}

/// Describes the allowed range, if the number is outside it.
fn expected_range(field: &FieldSchema, number: i64) -> Option<String> {
    match (field.min, field.max) {
        (Some(min), Some(max)) if !(min..=max).contains(&number) => {
            Some(format!("between {min} and {max}"))
        }
        (Some(min), None) if number < min => Some(format!("at least {min}")),
        _ => None,
    }
}

/// If the text is not allowed, describes what is, and gives the text that was probably meant.
fn expected_text(field: &FieldSchema, text: &str) -> Option<(String, Option<Json>)> {
    let allowed = field.one_of.iter().map(String::as_str);
    let ignores_case = field.has(FieldFlag::AnyCase);
    if allowed.clone().any(|one| one == text || (ignores_case && one.eq_ignore_ascii_case(text))) {
        return None;
    }
    if let Some(format) = field.format {
        return Some((expected_format(format, text)?.to_owned(), None));
    }

    match field.wire {
        // Mirrors `validateBase64Encoded` in the provider's `kubernetes/validators.go`.
        Some(WireFormat::Encoded) if decode_base64(text).is_none() => {
            Some(("base64".to_owned(), None))
        }
        Some(WireFormat::Octal) if !is_file_mode(text) => {
            let expected = "an octal string from \"0\" to \"0777\"".to_owned();
            Some((expected, with_leading_zero(text)))
        }
        _ if !field.one_of.is_empty() => {
            let quoted: Vec<_> = allowed.clone().map(|one| Json::from(one).to_string()).collect();
            let suggestion = nearest(text, allowed).map(Json::from);
            Some((format!("one of {}", quoted.join(", ")), suggestion))
        }
        _ => None,
    }
}

/// Describes the format, if the text does not have it.
fn expected_format(format: StringFormat, text: &str) -> Option<&'static str> {
    match format {
        StringFormat::Address if text.parse::<IpAddr>().is_err() => Some("an IP address"),
        // Mirrors `validateName` in the provider's `kubernetes/validators.go`.
        StringFormat::Subdomain if text.len() > 253 || !text.split('.').all(is_dns_label) => Some(
            "at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each \
             end",
        ),
        // Mirrors `validateGenerateName` in the provider's `kubernetes/validators.go`.
        StringFormat::LabelPrefix
            if text.len() > 64 || !is_dns_label(text.trim_end_matches('-')) =>
        {
            Some("at most 63 lower-case letters, digits and `-`, starting with a letter or digit")
        }
        _ => None,
    }
}

/// Mirrors `validateModeBits` in the provider's `kubernetes/validators.go`.
fn is_file_mode(text: &str) -> bool {
    text.starts_with('0') && u32::from_str_radix(text, 8).is_ok_and(|mode| mode <= 0o777)
}

/// Turns `644` into `0644`.
fn with_leading_zero(text: &str) -> Option<Json> {
    let mode = format!("0{text}");
    if text.len() == 3 && is_file_mode(&mode) { Some(mode.as_str().into()) } else { None }
}
