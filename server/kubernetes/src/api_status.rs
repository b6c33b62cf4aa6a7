//! Reads what the API server said of a dry run: which fields it faults, and why, each in one line.

mod location;

pub use location::resolve_field_path;

use crate::field::Field;
use crate::json::Json;
use crate::path::FieldPath;
use crate::validate::FieldErrorKind;
use crate::validate::cel::one_line;

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    Causes(Vec<StatusCause>),
    /// Admission misses something, such as an account or a class, which the same apply may yet
    /// create.
    MissingDependency(String),
    /// It is about rights, time or the namespace, and says nothing of the object.
    Inconclusive(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct StatusCause {
    pub kind: FieldErrorKind,
    /// In the body that was sent. It may end on a field that the body lacks.
    pub path: Option<FieldPath>,
    /// The server's words, less the path and the value that they start with.
    pub message: String,
}

/// From the HTTP status code and the `Status` object. `scrub` takes secrets out of the server's
/// words.
pub fn parse_rejection(
    code: u16,
    status: &Json,
    body: &Json,
    scrub: &dyn Fn(&str) -> String,
) -> Rejection {
    let status = Field::root(status);
    let message = status.get("message").text().unwrap_or("no reason given");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let whole = |kind, words| {
        Rejection::Causes(vec![StatusCause { kind, path: None, message: one_line(&scrub(words)) }])
    };
    let inconclusive = || Rejection::Inconclusive(one_line(&scrub(message)));
    let is_denial = says(&["denied the request", "denied request"]);
    let causes: Vec<_> = status
        .select("details.causes.*")
        .iter()
        .filter_map(|it| parse_cause(it, body, scrub))
        .collect();
    match code {
        _ if (is_denial || code == 403) && says(&NOT_FOUND_PHRASES) => {
            match says(&UNTRACEABLE_PHRASES) || says(&PERMISSION_AND_TIMING_PHRASES) {
                true => inconclusive(),
                false => Rejection::MissingDependency(one_line(&scrub(without_subject(message)))),
            }
        }
        _ if is_denial && causes.iter().any(|cause| cause.path.is_some()) => {
            Rejection::Causes(causes)
        }
        _ if is_denial => whole(FieldErrorKind::Admission, without_subject(message)),
        422 if !causes.is_empty() => Rejection::Causes(causes),
        422 => whole(FieldErrorKind::InvalidValue, without_subject(message)),
        403 if !says(&PERMISSION_AND_TIMING_PHRASES) => {
            whole(FieldErrorKind::Admission, without_subject(message))
        }
        400 | 500 if says(&["failed to create typed patch object"]) => {
            Rejection::Causes(parse_decoding_errors(message, body, scrub))
        }
        400 | 500 if says(&["cannot unmarshal"]) => whole(FieldErrorKind::WrongType, message),
        400 | 500
            if says(&[
                "quantities must",
                "cannot be handled as",
                "duplicate nodePort",
                "illegal base64",
            ]) =>
        {
            let words =
                message.split_once("unable to convert").and_then(|(_, rest)| rest.split_once(": "));
            whole(FieldErrorKind::InvalidValue, words.map_or(message, |(_, words)| words))
        }
        413 => whole(FieldErrorKind::InvalidValue, message),
        _ => inconclusive(),
    }
}

const NOT_FOUND_PHRASES: [&str; 4] =
    ["not found", "was found", "does not exist", "no params found"];

/// A policy does not name its parameters, a controller brings the default account, and RBAC answers
/// in these words too.
const UNTRACEABLE_PHRASES: [&str; 3] = ["no params found", "serviceaccount \"default\"", "RBAC: "];

const PERMISSION_AND_TIMING_PHRASES: [&str; 8] = [
    " cannot ",
    "attempting to grant",
    "not currently held",
    "terminat",
    "status unknown for quota",
    "not yet ready",
    "not permitted",
    "does not have access",
];

/// From the text of a `Warning` header, which may start with a path.
pub fn parse_warning(text: &str, body: &Json, scrub: &dyn Fn(&str) -> String) -> StatusCause {
    let located = text.split_once(": ").filter(|(field, _)| !field.contains(' ')).and_then(
        |(field, words)| {
            let path = resolve_field_path(field, body)?;
            body.child(path.0.first()?).map(|_| (Some(path), words))
        },
    );
    let (path, words) = located.unwrap_or((None, text));
    StatusCause { kind: FieldErrorKind::Warning, path, message: one_line(&scrub(words)) }
}

fn parse_cause(
    cause: &Field<'_>,
    body: &Json,
    scrub: &dyn Fn(&str) -> String,
) -> Option<StatusCause> {
    const FIXED: [&str; 6] = [
        "immutable",
        "may not change",
        "cannot change",
        "may not be changed",
        "are forbidden",
        "pod updates may",
    ];
    let message = cause.get("message").text()?;
    if message.contains("some validation rules were not checked") {
        return None;
    }
    let (label, value, detail) = split_message(message);
    let path = cause
        .get("field")
        .text()
        .filter(|field| *field != "<nil>")
        .and_then(|field| resolve_field_path(field, body));
    let path = path
        .map(|path| value.and_then(|value| location::narrow(&path, value, body)).unwrap_or(path));
    // A diff of the whole value may follow on further lines.
    let detail = scrub(detail);
    let words = detail
        .lines()
        .next()
        .filter(|line| !line.is_empty())
        .map_or_else(|| label.to_lowercase(), one_line);
    let kind = match cause.get("reason").text() {
        _ if FIXED.iter().any(|phrase| words.contains(phrase)) => FieldErrorKind::Immutable,
        Some("FieldValueRequired") => FieldErrorKind::MissingField,
        Some("FieldValueTypeInvalid") if words.contains("must be of type") => {
            FieldErrorKind::WrongType
        }
        _ => FieldErrorKind::InvalidValue,
    };
    Some(StatusCause { kind, path, message: words })
}

/// The parts of `Invalid value: "x": must be a number`. The value may be a dump of a whole struct.
fn split_message(message: &str) -> (&str, Option<&str>, &str) {
    let (label, rest) = message.split_once(": ").unwrap_or((message, ""));
    match label {
        "Invalid value" | "Unsupported value" | "Duplicate value" | "Not found" | "Too many" => {
            let end = location::find_outside_brackets(rest, ": ").unwrap_or(rest.len());
            // Newer servers leave a large value out.
            let is_value = end < rest.len() || label != "Invalid value";
            if is_value {
                (label, Some(&rest[..end]), rest.get(end + 2..).unwrap_or_default())
            } else {
                (label, None, rest)
            }
        }
        "Required value" | "Forbidden" | "Too long" => (label, None, rest),
        _ => (label, None, message),
    }
}

/// The faults in
/// `failed to create typed patch object (...): .spec.replica: field not declared in schema`.
fn parse_decoding_errors(
    message: &str,
    body: &Json,
    scrub: &dyn Fn(&str) -> String,
) -> Vec<StatusCause> {
    let faults = message.split_once("): ").map_or(message, |(_, faults)| faults);
    let fault = |line: &str| {
        let end = location::find_outside_brackets(line, ": ");
        let (field, words) = end.map_or(("", line), |end| (&line[..end], &line[end + 2..]));
        let (kind, words) = match words.split_once(", got ") {
            Some((expected, _)) => (FieldErrorKind::WrongType, expected),
            None if words.contains("not declared") => (FieldErrorKind::UnknownField, words),
            None => (FieldErrorKind::InvalidValue, words),
        };
        StatusCause {
            kind,
            path: resolve_field_path(field, body),
            message: one_line(&scrub(words)),
        }
    };
    faults.lines().map(str::trim).filter(|line| *line != "errors:").map(fault).collect()
}

/// Drops the `pods "web" is forbidden: ` that a message starts with.
fn without_subject(message: &str) -> &str {
    let mut rests = ["\" is forbidden: ", "\" is invalid: "]
        .into_iter()
        .filter_map(|lead| message.split_once(lead));
    rests
        .find(|(subject, _)| !subject.contains(": "))
        .map_or(message, |(_, rest)| rest.trim_start_matches([':', ' ']))
}
