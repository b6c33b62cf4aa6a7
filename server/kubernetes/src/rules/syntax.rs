//! The forms that names, keys, addresses and paths must have.

use std::net::IpAddr;

use crate::field::Field;
use crate::node::Node;
use crate::validate::Report;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Label,
    /// A label that starts with a letter.
    ServiceName,
    Subdomain,
    PathSegment,
    Qualified,
    LabelValue,
    PortName,
    DataKey,
    EnvName,
    Ip,
    Cidr,
    RelativePath,
}

impl Form {
    pub fn accepts(self, text: &str) -> bool {
        match self {
            Form::Label => text.len() <= 63 && is_dns_label(text),
            Form::ServiceName => {
                Form::Label.accepts(text) && !text.starts_with(|c: char| c.is_ascii_digit())
            }
            Form::Subdomain => text.len() <= 253 && text.split('.').all(is_dns_label),
            Form::PathSegment => !matches!(text, "." | "..") && !text.contains(['/', '%']),
            Form::Qualified => match text.split_once('/') {
                Some((prefix, name)) => Form::Subdomain.accepts(prefix) && is_word(name),
                None => is_word(text),
            },
            Form::LabelValue => text.is_empty() || is_word(text),
            Form::PortName => {
                text.len() <= 15
                    && is_dns_label(text)
                    && !text.contains("--")
                    && text.contains(char::is_alphabetic)
            }
            Form::DataKey => {
                (1..=253).contains(&text.len())
                    && text.chars().all(is_word_character)
                    && text != "."
                    && !text.starts_with("..")
            }
            Form::EnvName => text.chars().all(|c| matches!(c, ' '..='~') && c != '='),
            Form::Ip => is_ip(text),
            Form::Cidr => is_cidr(text),
            Form::RelativePath => {
                !text.starts_with('/') && !text.split('/').any(|part| part == "..")
            }
        }
    }

    pub fn must(self) -> &'static str {
        match self {
            Form::Label => "be at most 63 lower-case letters, digits and inner `-`",
            Form::ServiceName => {
                "be at most 63 lower-case letters, digits and inner `-`, starting with a letter"
            }
            Form::Subdomain => "be at most 253 lower-case letters, digits and inner `-` and `.`",
            Form::PathSegment => "not contain `/` or `%`, or be `.` or `..`",
            Form::Qualified => {
                "be at most 63 letters, digits and inner `-`, `_` and `.`, after an optional `domain/`"
            }
            Form::LabelValue => "be at most 63 letters, digits and inner `-`, `_` and `.`",
            Form::PortName => {
                "be a port name: at most 15 lower-case letters, digits and single inner `-`, with a letter"
            }
            Form::DataKey => {
                "be at most 253 letters, digits, `-`, `_` and `.`, and not start with `..`"
            }
            Form::EnvName => "be printable ASCII without `=`",
            Form::Ip => "be an IP address",
            Form::Cidr => "be a CIDR block, such as 10.0.0.0/8",
            Form::RelativePath => "be a relative path without `..`",
        }
    }

    /// Holds a string that is set to this form.
    pub fn check(self, field: &Field<'_>, report: &mut Report<'_>) {
        let Some(text) = field.text().filter(|text| !self.accepts(text)) else { return };
        let violation = report.invalid(field, self.must());
        let is_name =
            matches!(self, Form::Label | Form::ServiceName | Form::Subdomain | Form::PortName);
        let dashed = text.trim().to_lowercase().replace(['_', ' '], "-");
        let mended = [dashed.clone(), dashed.replace('.', "-")]
            .into_iter()
            .find(|name| is_name && self.accepts(name));
        if let Some(name) = mended.or_else(|| {
            (self == Form::Cidr && text.contains('.') && is_ip(text)).then(|| format!("{text}/32"))
        }) {
            violation.propose(name.as_str().into());
        }
    }

    /// For a list's item or a Go pointer, where `""` is a value and not the lack of one.
    pub fn check_even_empty(self, field: &Field<'_>, report: &mut Report<'_>) {
        if field.is("") {
            report.require(field, "");
        }
        self.check(field, report);
    }

    pub fn check_each(self, from: &Field<'_>, pattern: &str, report: &mut Report<'_>) {
        let check = if pattern.ends_with('*') && self != Form::LabelValue {
            Form::check_even_empty
        } else {
            Form::check
        };
        from.each(pattern).iter().for_each(|field| check(self, field, report));
    }

    pub fn check_keys(self, map: &Field<'_>, report: &mut Report<'_>) {
        for (_, member) in
            map.entries().filter(|(key, member)| !self.accepts(key) && *member.node != Node::Null)
        {
            report.invalid_key(&member, self.must());
        }
    }
}

pub(super) fn port_number(field: &Field<'_>, report: &mut Report<'_>) {
    report.range(field, 1, 65535);
}

/// For a field in which 0 means unset.
pub(super) fn optional_port_number(field: &Field<'_>, report: &mut Report<'_>) {
    if field.int() != Some(0) {
        port_number(field, report);
    }
}

pub(super) fn port_number_or_name(field: &Field<'_>, report: &mut Report<'_>) {
    match field.text().and_then(|text| text.parse::<u16>().ok()) {
        Some(number) => report
            .invalid(
                field,
                "be a number or a port's name: as a string it is a name, and needs a letter",
            )
            .propose(Node::Int(number.into())),
        None => Form::PortName.check(field, report),
    }
    port_number(field, report);
}

/// A count or a percentage, which is returned.
pub(super) fn count_or_percent(
    field: &Field<'_>,
    most_percent: Option<i64>,
    report: &mut Report<'_>,
) -> Option<i64> {
    report.at_least(field, 0);
    let Some(text) = field.node.as_str() else { return field.int() };
    let digits =
        text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let percent = digits.and_then(|digits| digits.parse().ok());
    match (percent, most_percent) {
        (None, _) => {
            let violation =
                report.invalid(field, "be a whole number, or a percentage such as \"25%\"");
            text.parse().into_iter().for_each(|count| violation.propose(Node::Int(count)));
        }
        (Some(percent), Some(most)) if percent > most => {
            _ = report.invalid(field, format_args!("be at most {most}%"))
        }
        _ => {}
    }
    percent
}

/// Older fields accept leading zeros, which Rust's parser does not.
pub(crate) fn is_ip(text: &str) -> bool {
    let is_octet =
        |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()) && part.parse::<u8>().is_ok();
    text.parse::<IpAddr>().is_ok() || text.split('.').count() == 4 && text.split('.').all(is_octet)
}

pub(crate) fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, bits)| {
        is_ip(address)
            && bits
                .parse::<u8>()
                .is_ok_and(|bits| bits <= if address.contains(':') { 128 } else { 32 })
    })
}

/// Lower-case letters, digits and inner dashes, of any length.
pub fn is_dns_label(text: &str) -> bool {
    has_plain_ends(text) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

fn is_word(text: &str) -> bool {
    text.len() <= 63 && has_plain_ends(text) && text.chars().all(is_word_character)
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn has_plain_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}
