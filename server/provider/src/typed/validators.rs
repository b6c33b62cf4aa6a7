//! The provider's own rules for a value, some of them stricter than the API's.

use std::net::IpAddr;

use kubetf_finding::Code;
use kubetf_hcl::Value;
use kubetf_kubernetes::{Json, decode_base64, is_dns_label, nearest};

use super::schema::{FieldFlag, FieldSchema, StringFormat, WireFormat};
use crate::convert::to_json;

pub(super) struct Rejection {
    pub kind: Code,
    /// Follows the argument's name.
    pub reason: String,
    pub meant: Option<Json>,
}

/// `value` has the argument's type already.
pub(super) fn refusal(field: &FieldSchema, value: &Value) -> Option<Rejection> {
    let (kind, wanted, meant) = match to_json(value) {
        Json::Int(number) => (Code::InvalidValue, out_of_range(field, number)?, None),
        Json::String(text) if field.wire == Some(WireFormat::Integer) && !text.is_empty() => {
            match text.parse() {
                Ok(number) => (Code::InvalidValue, out_of_range(field, number)?, None),
                Err(_) => (Code::WrongType, "a whole number".to_owned(), None),
            }
        }
        Json::String(text) => {
            let (wanted, meant) = unacceptable(field, &text)?;
            (Code::InvalidValue, wanted, meant)
        }
        _ => return None,
    };
    let advice =
        meant.as_ref().filter(|_| !value.sensitive).map(|meant| format!("; did you mean {meant}?"));
    Some(Rejection {
        kind,
        reason: format!("must be {wanted}, not {}{}", shown(value), advice.unwrap_or_default()),
        meant,
    })
}

/// The value itself where it is short and may be shown; else its type.
pub(super) fn shown(value: &Value) -> String {
    const LONGEST: usize = 80;
    let is_scalar = value.as_items().is_none() && value.as_object().is_none();
    let text = is_scalar.then(|| to_json(value).to_string()).filter(|text| text.len() <= LONGEST);
    match text {
        Some(text) if !value.sensitive => text,
        _ if is_scalar => "what is written".to_owned(),
        _ => value.type_name().to_owned(),
    }
}

fn out_of_range(field: &FieldSchema, number: i64) -> Option<String> {
    match (field.min, field.max) {
        (Some(min), Some(max)) if !(min..=max).contains(&number) => {
            Some(format!("between {min} and {max}"))
        }
        (Some(min), None) if number < min => Some(format!("at least {min}")),
        _ => None,
    }
}

/// What is wanted in place of the text, and the text that was probably meant.
fn unacceptable(field: &FieldSchema, text: &str) -> Option<(String, Option<Json>)> {
    let allowed = || field.one_of.iter().map(String::as_str);
    if allowed()
        .any(|one| one == text || field.is(FieldFlag::AnyCase) && one.eq_ignore_ascii_case(text))
    {
        return None;
    }
    let wanted = match (field.format, field.wire) {
        (Some(StringFormat::Address), _) if text.parse::<IpAddr>().is_err() => "an IP address",
        (Some(StringFormat::Subdomain), _)
            if text.len() > 253 || !text.split('.').all(is_dns_label) =>
        {
            "at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
        }
        (Some(StringFormat::LabelPrefix), _)
            if text.len() > 64 || !is_dns_label(text.trim_end_matches('-')) =>
        {
            "at most 63 lower-case letters, digits and `-`, starting with a letter or digit"
        }
        (None, Some(WireFormat::Encoded)) if decode_base64(text).is_none() => "base64",
        (None, Some(WireFormat::Octal)) if !is_mode(text) => {
            let meant = Some(format!("0{text}")).filter(|meant| text.len() == 3 && is_mode(meant));
            return Some((
                "an octal string from \"0\" to \"0777\"".to_owned(),
                meant.as_deref().map(Json::from),
            ));
        }
        (None, _) if !field.one_of.is_empty() => {
            let listed: Vec<_> = allowed().map(|one| Json::from(one).to_string()).collect();
            return Some((
                format!("one of {}", listed.join(", ")),
                nearest(text, allowed()).map(Json::from),
            ));
        }
        _ => return None,
    };
    Some((wanted.to_owned(), None))
}

fn is_mode(text: &str) -> bool {
    text.starts_with('0') && u32::from_str_radix(text, 8).is_ok_and(|mode| mode <= 0o777)
}
