//! The syntax of names, keys, addresses, ports and paths.

use std::net::IpAddr;

use crate::error_list::ErrorList;
use crate::field::Field;
use crate::json::Json;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Mirrors `IsDNS1123Label` in `k8s.io/apimachinery/pkg/util/validation`.
    DnsLabel,
    /// Mirrors `IsDNS1035Label` in `k8s.io/apimachinery/pkg/util/validation`.
    Dns1035Label,
    /// Mirrors `IsDNS1123Subdomain` in `k8s.io/apimachinery/pkg/util/validation`.
    DnsSubdomain,
    /// Mirrors `IsPathSegmentName` in `k8s.io/apimachinery/pkg/api/validate/content`.
    PathSegment,
    /// Mirrors `IsLabelKey` in `k8s.io/apimachinery/pkg/api/validate/content`.
    QualifiedName,
    /// Mirrors `IsLabelValue` in `k8s.io/apimachinery/pkg/api/validate/content`.
    LabelValue,
    /// Mirrors `IsValidPortName` in `k8s.io/apimachinery/pkg/util/validation`.
    PortName,
    /// Mirrors `IsConfigMapKey` in `k8s.io/apimachinery/pkg/util/validation`.
    ConfigMapKey,
    /// Mirrors `IsRelaxedEnvVarName` in `k8s.io/apimachinery/pkg/util/validation`.
    EnvVarName,
    Ip,
    Cidr,
    /// Mirrors `validateLocalDescendingPath` in `pkg/apis/core/validation`.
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
                Some((prefix, name)) => Syntax::DnsSubdomain.accepts(prefix) && is_label_name(name),
                None => is_label_name(text),
            },
            Syntax::LabelValue => text.is_empty() || is_label_name(text),
            Syntax::PortName => {
                text.len() <= 15
                    && is_dns_label(text)
                    && !text.contains("--")
                    && text.contains(char::is_alphabetic)
            }
            Syntax::ConfigMapKey => {
                (1..=253).contains(&text.len())
                    && text.chars().all(is_name_character)
                    && text != "."
                    && !text.starts_with("..")
            }
            Syntax::EnvVarName => text.chars().all(|c| matches!(c, ' '..='~') && c != '='),
            Syntax::Ip => is_ip(text),
            Syntax::Cidr => is_cidr(text),
            Syntax::RelativePath => !text.starts_with('/') && !has_parent_segment(text),
        }
    }

    /// Returns the words that follow "must" in a message.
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
                "be at most 63 letters, digits and inner `-`, `_` and `.`, after an optional \
                 `domain/`"
            }
            Syntax::LabelValue => "be at most 63 letters, digits and inner `-`, `_` and `.`",
            Syntax::PortName => {
                "be a port name: at most 15 lower-case letters, digits and single inner `-`, with \
                 a letter"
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

    /// Checks the field's string. An empty string counts as unset, and passes.
    pub fn check(self, field: &Field<'_>, errors: &mut ErrorList<'_>) {
        let Some(text) = field.text() else { return };
        if self.accepts(text) {
            return;
        }
        let error = errors.invalid(field, self.requirement());
        if let Some(corrected) = self.correct(text) {
            error.propose(corrected.as_str().into());
        }
    }

    /// Checks a list's item or a Go pointer, where the server takes `""` as a value and rejects it.
    pub fn check_non_empty(self, field: &Field<'_>, errors: &mut ErrorList<'_>) {
        if field.is("") {
            errors.require(field);
        }
        self.check(field, errors);
    }

    /// Checks each field that [`Field::select`] finds for `pattern`.
    pub fn check_each(self, parent: &Field<'_>, pattern: &str, errors: &mut ErrorList<'_>) {
        let rejects_empty = pattern.ends_with('*') && self != Syntax::LabelValue;
        for field in parent.select(pattern) {
            if rejects_empty {
                self.check_non_empty(&field, errors);
            } else {
                self.check(&field, errors);
            }
        }
    }

    pub fn check_keys(self, map: &Field<'_>, errors: &mut ErrorList<'_>) {
        for (key, member) in map.entries() {
            if !self.accepts(key) && !member.is_null() {
                errors.invalid_key(&member, self.requirement());
            }
        }
    }

    /// Returns the valid text that the user probably meant.
    fn correct(self, text: &str) -> Option<String> {
        match self {
            Syntax::DnsLabel | Syntax::Dns1035Label | Syntax::DnsSubdomain | Syntax::PortName => {
                let dashed = text.trim().to_lowercase().replace(['_', ' '], "-");
                let without_dots = dashed.replace('.', "-");
                [dashed, without_dots].into_iter().find(|name| self.accepts(name))
            }
            Syntax::Cidr if text.contains('.') && is_ip(text) => Some(format!("{text}/32")),
            _ => None,
        }
    }
}

/// Mirrors `IsValidPortNum` in `k8s.io/apimachinery/pkg/util/validation`.
pub(super) fn port_number(field: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.range(field, 1, 65535);
}

/// Checks a port in a field where 0 means unset.
pub(super) fn optional_port_number(field: &Field<'_>, errors: &mut ErrorList<'_>) {
    if field.int() != Some(0) {
        port_number(field, errors);
    }
}

/// Mirrors `ValidatePortNumOrName` in `pkg/apis/core/validation`.
pub(super) fn port_number_or_name(field: &Field<'_>, errors: &mut ErrorList<'_>) {
    match field.text().and_then(|text| text.parse::<u16>().ok()) {
        Some(number) => {
            let must = "be a number or a port's name: as a string it is a name, and needs a letter";
            errors.invalid(field, must).propose(Json::Int(number.into()));
        }
        None => Syntax::PortName.check(field, errors),
    }
    port_number(field, errors);
}

/// Checks a count or a percentage, and returns its number.
///
/// Mirrors `ValidatePositiveIntOrPercent` and `IsNotMoreThan100Percent` in
/// `pkg/apis/apps/validation`.
pub(super) fn count_or_percent(
    field: &Field<'_>,
    max_percent: Option<i64>,
    errors: &mut ErrorList<'_>,
) -> Option<i64> {
    errors.at_least(field, 0);
    let Some(text) = field.value.as_str() else { return field.int() };

    let Some(percent) = parse_percent(text) else {
        let error = errors.invalid(field, "be a whole number, or a percentage such as \"25%\"");
        if let Ok(count) = text.parse() {
            error.propose(Json::Int(count));
        }
        return None;
    };
    if let Some(max) = max_percent
        && percent > max
    {
        errors.invalid(field, format_args!("be at most {max}%"));
    }
    Some(percent)
}

fn parse_percent(text: &str) -> Option<i64> {
    text.strip_suffix('%').filter(|digits| is_digits(digits))?.parse().ok()
}

/// Unlike Rust's parser, this accepts leading zeros, as the server does in its older fields.
///
/// Mirrors `IsValidIPForLegacyField` in `k8s.io/apimachinery/pkg/util/validation`.
pub(crate) fn is_ip(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
        || (text.split('.').count() == 4 && text.split('.').all(is_octet))
}

/// Mirrors `IsValidCIDRForLegacyField` in `k8s.io/apimachinery/pkg/util/validation`.
pub(crate) fn is_cidr(text: &str) -> bool {
    let Some((address, prefix_length)) = text.split_once('/') else { return false };
    let max_length = if address.contains(':') { 128 } else { 32 };
    is_ip(address) && prefix_length.parse::<u8>().is_ok_and(|length| length <= max_length)
}

/// Whether the text is lower-case letters, digits and inner dashes. Its length is not checked.
pub fn is_dns_label(text: &str) -> bool {
    has_alphanumeric_ends(text) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

/// Mirrors `validatePathNoBacksteps` in `pkg/apis/core/validation`.
pub(super) fn has_parent_segment(path: &str) -> bool {
    path.split('/').any(|segment| segment == "..")
}

fn is_octet(text: &str) -> bool {
    is_digits(text) && text.parse::<u8>().is_ok()
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the text is valid as the part of a label's key that follows the optional prefix.
fn is_label_name(text: &str) -> bool {
    text.len() <= 63 && has_alphanumeric_ends(text) && text.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn has_alphanumeric_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}
