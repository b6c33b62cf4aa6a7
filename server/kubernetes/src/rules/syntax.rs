//! The forms that names, keys, addresses and paths must have.

use std::net::IpAddr;

use crate::field::Field;
use crate::json::Json;
use crate::validate::ErrorList;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    DnsLabel,
    /// A label that starts with a letter.
    Dns1035Label,
    DnsSubdomain,
    PathSegment,
    QualifiedName,
    LabelValue,
    PortName,
    ConfigMapKey,
    EnvVarName,
    Ip,
    Cidr,
    RelativePath,
}

impl Syntax {
    pub fn accepts(self, text: &str) -> bool {
        match self {
            Syntax::DnsLabel => text.len() <= 63 && is_dns_label(text),
            Syntax::Dns1035Label => {
                Syntax::DnsLabel.accepts(text) && !text.starts_with(|c: char| c.is_ascii_digit())
            }
            Syntax::DnsSubdomain => text.len() <= 253 && text.split('.').all(is_dns_label),
            Syntax::PathSegment => !matches!(text, "." | "..") && !text.contains(['/', '%']),
            Syntax::QualifiedName => match text.split_once('/') {
                Some((prefix, name)) => Syntax::DnsSubdomain.accepts(prefix) && is_word(name),
                None => is_word(text),
            },
            Syntax::LabelValue => text.is_empty() || is_word(text),
            Syntax::PortName => {
                text.len() <= 15
                    && is_dns_label(text)
                    && !text.contains("--")
                    && text.contains(char::is_alphabetic)
            }
            Syntax::ConfigMapKey => {
                (1..=253).contains(&text.len())
                    && text.chars().all(is_word_character)
                    && text != "."
                    && !text.starts_with("..")
            }
            Syntax::EnvVarName => text.chars().all(|c| matches!(c, ' '..='~') && c != '='),
            Syntax::Ip => is_ip(text),
            Syntax::Cidr => is_cidr(text),
            Syntax::RelativePath => {
                !text.starts_with('/') && !text.split('/').any(|part| part == "..")
            }
        }
    }

    pub fn requirement(self) -> &'static str {
        match self {
            Syntax::DnsLabel => "be at most 63 lower-case letters, digits and inner `-`",
            Syntax::Dns1035Label => {
                "be at most 63 lower-case letters, digits and inner `-`, starting with a letter"
            }
            Syntax::DnsSubdomain => {
                "be at most 253 lower-case letters, digits and inner `-` and `.`"
            }
            Syntax::PathSegment => "not contain `/` or `%`, or be `.` or `..`",
            Syntax::QualifiedName => {
                "be at most 63 letters, digits and inner `-`, `_` and `.`, after an optional `domain/`"
            }
            Syntax::LabelValue => "be at most 63 letters, digits and inner `-`, `_` and `.`",
            Syntax::PortName => {
                "be a port name: at most 15 lower-case letters, digits and single inner `-`, with a letter"
            }
            Syntax::ConfigMapKey => {
                "be at most 253 letters, digits, `-`, `_` and `.`, and not start with `..`"
            }
            Syntax::EnvVarName => "be printable ASCII without `=`",
            Syntax::Ip => "be an IP address",
            Syntax::Cidr => "be a CIDR block, such as 10.0.0.0/8",
            Syntax::RelativePath => "be a relative path without `..`",
        }
    }

    /// Holds a string that is set to this form.
    pub fn check(self, field: &Field<'_>, report: &mut ErrorList<'_>) {
        let Some(text) = field.text().filter(|text| !self.accepts(text)) else { return };
        let violation = report.invalid(field, self.requirement());
        let is_name = matches!(
            self,
            Syntax::DnsLabel | Syntax::Dns1035Label | Syntax::DnsSubdomain | Syntax::PortName
        );
        let dashed = text.trim().to_lowercase().replace(['_', ' '], "-");
        let mended = [dashed.clone(), dashed.replace('.', "-")]
            .into_iter()
            .find(|name| is_name && self.accepts(name));
        if let Some(name) = mended.or_else(|| {
            (self == Syntax::Cidr && text.contains('.') && is_ip(text))
                .then(|| format!("{text}/32"))
        }) {
            violation.propose(name.as_str().into());
        }
    }

    /// For a list's item or a Go pointer, where `""` is a value and not the lack of one.
    pub fn check_non_empty(self, field: &Field<'_>, report: &mut ErrorList<'_>) {
        if field.is("") {
            report.require(field, "");
        }
        self.check(field, report);
    }

    pub fn check_each(self, from: &Field<'_>, pattern: &str, report: &mut ErrorList<'_>) {
        let check = if pattern.ends_with('*') && self != Syntax::LabelValue {
            Syntax::check_non_empty
        } else {
            Syntax::check
        };
        from.select(pattern).iter().for_each(|field| check(self, field, report));
    }

    pub fn check_keys(self, map: &Field<'_>, report: &mut ErrorList<'_>) {
        for (_, member) in
            map.entries().filter(|(key, member)| !self.accepts(key) && *member.value != Json::Null)
        {
            report.invalid_key(&member, self.requirement());
        }
    }
}

pub(super) fn port_number(field: &Field<'_>, report: &mut ErrorList<'_>) {
    report.range(field, 1, 65535);
}

/// For a field in which 0 means unset.
pub(super) fn optional_port_number(field: &Field<'_>, report: &mut ErrorList<'_>) {
    if field.int() != Some(0) {
        port_number(field, report);
    }
}

pub(super) fn port_number_or_name(field: &Field<'_>, report: &mut ErrorList<'_>) {
    match field.text().and_then(|text| text.parse::<u16>().ok()) {
        Some(number) => report
            .invalid(
                field,
                "be a number or a port's name: as a string it is a name, and needs a letter",
            )
            .propose(Json::Int(number.into())),
        None => Syntax::PortName.check(field, report),
    }
    port_number(field, report);
}

/// A count or a percentage, which is returned.
pub(super) fn count_or_percent(
    field: &Field<'_>,
    most_percent: Option<i64>,
    report: &mut ErrorList<'_>,
) -> Option<i64> {
    report.at_least(field, 0);
    let Some(text) = field.value.as_str() else { return field.int() };
    let digits =
        text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let percent = digits.and_then(|digits| digits.parse().ok());
    match (percent, most_percent) {
        (None, _) => {
            let violation =
                report.invalid(field, "be a whole number, or a percentage such as \"25%\"");
            text.parse().into_iter().for_each(|count| violation.propose(Json::Int(count)));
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
    has_alphanumeric_ends(text) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

fn is_word(text: &str) -> bool {
    text.len() <= 63 && has_alphanumeric_ends(text) && text.chars().all(is_word_character)
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn has_alphanumeric_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}
