//! Reads the API server's answer to a dry run: which fields it rejects, and why, each in one line.
//!
//! Much of that is only in the wording of the server's messages. Every function here takes
//! `redact`, which removes secrets from those messages.

mod location;

pub use location::resolve_field_path;

use crate::field::Field;
use crate::field_error::FieldErrorKind;
use crate::json::Json;
use crate::message::one_line;
use crate::path::FieldPath;

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    /// The object itself is wrong.
    Causes(Vec<StatusCause>),
    /// Admission needs another object, such as a service account or a class, which the same apply
    /// may yet create.
    MissingDependency(String),
    /// The rejection is about permissions, timing or the namespace, and says nothing of the object.
    Inconclusive(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct StatusCause {
    pub kind: FieldErrorKind,
    /// The field in the body that was sent. Its last steps may be missing from that body.
    pub path: Option<FieldPath>,
    /// The server's message, without the path and the value that it starts with.
    pub message: String,
}

type Redact<'a> = &'a dyn Fn(&str) -> String;

/// How a webhook's and an admission policy's denials are worded.
const DENIAL_PHRASES: &[&str] = &["denied the request", "denied request"];

const NOT_FOUND_PHRASES: &[&str] = &["not found", "was found", "does not exist", "no params found"];

/// These report something as missing that cannot be traced to the configuration: a policy does not
/// name its parameters, a controller creates the default service account, and RBAC uses the same
/// words for a missing role.
const UNTRACEABLE_PHRASES: &[&str] = &["no params found", "serviceaccount \"default\"", "RBAC: "];

const PERMISSION_AND_TIMING_PHRASES: &[&str] = &[
    " cannot ",
    "attempting to grant",
    "not currently held",
    "terminat",
    "status unknown for quota",
    "not yet ready",
    "not permitted",
    "does not have access",
];

/// These mark an invalid value that the server finds outside validation, and so gives no field for.
const INVALID_VALUE_PHRASES: &[&str] =
    &["quantities must", "cannot be handled as", "duplicate nodePort", "illegal base64"];

const IMMUTABLE_PHRASES: &[&str] = &[
    "immutable",
    "may not change",
    "cannot change",
    "may not be changed",
    "are forbidden",
    "pod updates may",
];

/// Interprets the HTTP status code and the `Status` object with which the server rejected `body`.
pub fn parse_rejection(code: u16, status: &Json, body: &Json, redact: Redact<'_>) -> Rejection {
    let status = Field::root(status);
    let message = status.get("message").text().unwrap_or("no reason given");
    let is_denial = contains_any(message, DENIAL_PHRASES);
    let is_about_permission_or_timing = contains_any(message, PERMISSION_AND_TIMING_PHRASES);

    if (is_denial || code == 403) && contains_any(message, NOT_FOUND_PHRASES) {
        if is_about_permission_or_timing || contains_any(message, UNTRACEABLE_PHRASES) {
            return Rejection::Inconclusive(one_line(&redact(message)));
        }
        return Rejection::MissingDependency(one_line(&redact(without_subject(message))));
    }

    let causes: Vec<_> = status
        .get("details.causes")
        .items()
        .filter_map(|cause| parse_cause(&cause, body, redact))
        .collect();
    let (kind, text) = match code {
        _ if is_denial && causes.iter().any(|cause| cause.path.is_some()) => {
            return Rejection::Causes(causes);
        }
        _ if is_denial => (FieldErrorKind::Admission, without_subject(message)),
        422 if !causes.is_empty() => return Rejection::Causes(causes),
        422 => (FieldErrorKind::InvalidValue, without_subject(message)),
        403 if !is_about_permission_or_timing => {
            (FieldErrorKind::Admission, without_subject(message))
        }
        400 | 500 if message.contains("failed to create typed patch object") => {
            return Rejection::Causes(parse_decoding_errors(message, body, redact));
        }
        400 | 500 if message.contains("cannot unmarshal") => (FieldErrorKind::WrongType, message),
        400 | 500 if contains_any(message, INVALID_VALUE_PHRASES) => {
            (FieldErrorKind::InvalidValue, without_conversion_prefix(message))
        }
        413 => (FieldErrorKind::InvalidValue, message),
        _ => return Rejection::Inconclusive(one_line(&redact(message))),
    };
    Rejection::Causes(vec![StatusCause { kind, path: None, message: one_line(&redact(text)) }])
}

/// Interprets the text of a `Warning` header, which may start with a path.
pub fn parse_warning(text: &str, body: &Json, redact: Redact<'_>) -> StatusCause {
    let (path, message) = match split_leading_path(text, body) {
        Some((path, message)) => (Some(path), message),
        None => (None, text),
    };
    StatusCause { kind: FieldErrorKind::Warning, path, message: one_line(&redact(message)) }
}

/// Splits `spec.x: message`, if its first word is a path whose first key is in `body`.
fn split_leading_path<'a>(text: &'a str, body: &Json) -> Option<(FieldPath, &'a str)> {
    let (field, message) = text.split_once(": ")?;
    if field.contains(' ') {
        return None;
    }
    let path = resolve_field_path(field, body)?;
    body.child(path.0.first()?)?;
    Some((path, message))
}

/// Reads a cause as written by `NewInvalid` in `k8s.io/apimachinery/pkg/api/errors`.
fn parse_cause(cause: &Field<'_>, body: &Json, redact: Redact<'_>) -> Option<StatusCause> {
    let full_message = cause.get("message").text()?;
    if full_message.contains("some validation rules were not checked") {
        return None;
    }
    let ErrorBody { error_type, value, detail } = ErrorBody::parse(full_message);

    // A diff of the whole value may follow on further lines.
    let message = match redact(detail).lines().next() {
        Some(line) if !line.is_empty() => one_line(line),
        _ => error_type.to_lowercase(),
    };
    let kind = match cause.get("reason").text() {
        _ if contains_any(&message, IMMUTABLE_PHRASES) => FieldErrorKind::Immutable,
        Some("FieldValueRequired") => FieldErrorKind::MissingField,
        Some("FieldValueTypeInvalid") if message.contains("must be of type") => {
            FieldErrorKind::WrongType
        }
        _ => FieldErrorKind::InvalidValue,
    };
    Some(StatusCause { kind, path: cause_path(cause, value, body), message })
}

fn cause_path(cause: &Field<'_>, value: Option<&str>, body: &Json) -> Option<FieldPath> {
    let field = cause.get("field").text().filter(|field| *field != "<nil>")?;
    let path = resolve_field_path(field, body)?;
    let child = value.and_then(|value| location::find_quoted_child(&path, value, body));
    Some(child.unwrap_or(path))
}

/// The parts of a message such as `Invalid value: "x": must be a number`.
struct ErrorBody<'a> {
    error_type: &'a str,
    /// This may be a dump of a whole struct.
    value: Option<&'a str>,
    detail: &'a str,
}

impl ErrorBody<'_> {
    /// Reverses `Error.ErrorBody` in `k8s.io/apimachinery/pkg/util/validation/field`.
    fn parse(message: &str) -> ErrorBody<'_> {
        let (error_type, rest) = message.split_once(": ").unwrap_or((message, ""));
        let (value, detail) = match error_type {
            "Invalid value" | "Unsupported value" | "Duplicate value" | "Not found"
            | "Too many" => match location::split_outside_brackets(rest, ": ") {
                Some((value, detail)) => (Some(value), detail),
                // Newer servers leave out a large value.
                None if error_type == "Invalid value" => (None, rest),
                None => (Some(rest), ""),
            },
            "Required value" | "Forbidden" | "Too long" => (None, rest),
            _ => (None, message),
        };
        ErrorBody { error_type, value, detail }
    }
}

/// Reads `failed to create typed patch object (...): .spec.replica: field not declared in schema`,
/// as written by `ValidationErrors.Error` in `sigs.k8s.io/structured-merge-diff/typed`.
fn parse_decoding_errors(message: &str, body: &Json, redact: Redact<'_>) -> Vec<StatusCause> {
    let errors = message.split_once("): ").map_or(message, |(_, errors)| errors);
    let lines = errors.lines().map(str::trim).filter(|line| *line != "errors:");
    lines.map(|line| parse_decoding_error(line, body, redact)).collect()
}

fn parse_decoding_error(line: &str, body: &Json, redact: Redact<'_>) -> StatusCause {
    let (field, detail) = location::split_outside_brackets(line, ": ").unwrap_or(("", line));
    let (kind, message) = match detail.split_once(", got ") {
        Some((expected, _)) => (FieldErrorKind::WrongType, expected),
        None if detail.contains("not declared") => (FieldErrorKind::UnknownField, detail),
        None => (FieldErrorKind::InvalidValue, detail),
    };
    StatusCause { kind, path: resolve_field_path(field, body), message: one_line(&redact(message)) }
}

/// Drops the `pods "web" is forbidden: ` that a message starts with.
fn without_subject(message: &str) -> &str {
    for separator in ["\" is forbidden: ", "\" is invalid: "] {
        if let Some((subject, rest)) = message.split_once(separator)
            && !subject.contains(": ")
        {
            return rest.trim_start_matches([':', ' ']);
        }
    }
    message
}

/// Drops everything up to the end of `unable to convert ...: `.
fn without_conversion_prefix(message: &str) -> &str {
    let Some((_, rest)) = message.split_once("unable to convert") else { return message };
    rest.split_once(": ").map_or(message, |(_, detail)| detail)
}

fn contains_any(message: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| message.contains(phrase))
}
