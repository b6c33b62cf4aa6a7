//! The finding and the fix for an entry of `set` that does not parse.

use kubetf_chart::values::set::{self, SetError};
use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::{Entry, write};

use crate::redactor::is_named_secret;

/// The message quotes nothing of the value, which may be a secret.
pub(super) fn unparsable(
    argument: &str,
    name: &str,
    error: SetError,
    name_entry: &Entry,
    value_entry: Option<&Entry>,
) -> Finding {
    let is_name_valid = set::parse(&format!("{name}="), true).is_ok();
    let (span, why) = match (error, value_entry.filter(|_| is_name_valid)) {
        (SetError::ExceedsLimit, _) => {
            (name_entry.key_span, "it is too deep, or an index is too large")
        }
        (SetError::UnclosedList, Some(value)) => {
            (value.key_span, "its value starts a list with `{`, and does not end it")
        }
        (_, Some(value)) => (value.key_span, "a comma in its value needs a backslash before it"),
        (_, None) => (name_entry.key_span, "its name is not a path such as `a.b[0].c`"),
    };
    let message = format!("apply fails to parse this entry of `{argument}`: {why}");
    Finding::new(Code::InvalidValue, span, message)
}

/// A literal is escaped in place. An expression is wrapped, so that it keeps its other values, and
/// so is a secret, which no fix may hold.
pub(super) fn with_escape_fix(
    finding: Finding,
    error: SetError,
    name: &str,
    value_entry: Option<&Entry>,
    is_sensitive: bool,
) -> Finding {
    let Some(entry) = value_entry.filter(|entry| entry.key_span == finding.span) else {
        return finding;
    };
    let Some(text) = entry.value.as_str().filter(|text| !text.contains('\\')) else {
        return finding;
    };
    let span = entry.value_span;
    let is_literal =
        entry.value.origin == span && (span.end - span.start) as usize == write::quote(text).len();
    let is_secret = is_sensitive || is_named_secret(name, text);
    let (title, action) = match error {
        SetError::ExceedsLimit => return finding,
        _ if is_literal && !is_secret => {
            ("Escape the value", Action::SetAt(span, set::format_value(text).as_str().into()))
        }
        _ => {
            ("Escape the commas with `replace`", Action::Wrap(span, "replace(", r#", ",", "\\,")"#))
        }
    };
    finding.with_fix(ProposedFix::new(title, action))
}
