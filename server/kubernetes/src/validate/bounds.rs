//! The limits that a CRD's schema puts on numbers, sizes and the form of strings.

use regex::RegexBuilder;

use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::FieldEdit;
use crate::json::Json;
use crate::schema::Constraints;

const MAX_COMPILED_REGEX_BYTES: usize = 1 << 22;

pub(super) fn check(field: &Field<'_>, constraints: &Constraints, errors: &mut ErrorList<'_>) {
    check_number(field, constraints, errors);
    check_size(field, constraints, errors);
    check_pattern(field, constraints, errors);
}

/// Mirrors `numberValidator.Validate` in `k8s.io/kube-openapi/pkg/validation/validate`.
fn check_number(field: &Field<'_>, constraints: &Constraints, errors: &mut ErrorList<'_>) {
    let Some(number) = field.value.as_number() else { return };

    if let Some(min) = constraints.minimum {
        if constraints.exclusive_minimum && number <= min {
            errors.invalid(field, format_args!("be above {min}"));
        } else if number < min {
            errors.invalid(field, format_args!("be at least {min}")).edit = Some(set_to(min));
        }
    }
    if let Some(max) = constraints.maximum {
        if constraints.exclusive_maximum && number >= max {
            errors.invalid(field, format_args!("be below {max}"));
        } else if number > max {
            errors.invalid(field, format_args!("be at most {max}")).edit = Some(set_to(max));
        }
    }
    if let Some(factor) = constraints.multiple_of
        && factor > 0.0
        && !is_multiple(number, factor)
    {
        errors.invalid(field, format_args!("be a multiple of {factor}"));
    }
}

/// A whole number is written without a fraction.
fn set_to(number: f64) -> FieldEdit {
    let float = Json::Float(number);
    FieldEdit::Set(float.as_int().map_or(float, Json::Int))
}

fn is_multiple(number: f64, factor: f64) -> bool {
    let quotient = number / factor;
    (quotient - quotient.round()).abs() < 1e-6
}

/// Mirrors `stringValidator.Validate`, `schemaSliceValidator.Validate` and
/// `objectValidator.Validate` in `k8s.io/kube-openapi/pkg/validation/validate`.
fn check_size(field: &Field<'_>, constraints: &Constraints, errors: &mut ErrorList<'_>) {
    let (size, unit) = match field.value {
        Json::String(text) => (text.chars().count(), "character"),
        Json::List(items) => (items.len(), "item"),
        // An unknown member may turn out to be null, and the server would then drop it.
        Json::Map(map)
            if !map.open && map.entries().iter().all(|(_, member)| *member != Json::Unknown) =>
        {
            (map.entries().len(), "key")
        }
        _ => return,
    };

    let (comparison, limit) = match (constraints.min_size, constraints.max_size) {
        (Some(min), _) if size < min => ("at least", min),
        (_, Some(max)) if size > max => ("at most", max),
        _ => return,
    };
    let plural = if limit == 1 { "" } else { "s" };
    errors.invalid(field, format_args!("have {comparison} {limit} {unit}{plural}"));
}

/// Mirrors `Pattern` in `k8s.io/kube-openapi/pkg/validation/validate`.
fn check_pattern(field: &Field<'_>, constraints: &Constraints, errors: &mut ErrorList<'_>) {
    let Some(pattern) = &constraints.pattern else { return };
    let Some(text) = field.value.as_str() else { return };
    if may_differ_from_go(pattern, text) {
        return;
    }

    let regex = constraints.regex.get_or_init(|| {
        RegexBuilder::new(pattern).size_limit(MAX_COMPILED_REGEX_BYTES).build().ok()
    });
    if regex.as_ref().is_some_and(|regex| !regex.is_match(text)) {
        errors.invalid(field, format_args!("match `{}`", pattern.replace('\n', " ")));
    }
}

/// Whether Rust's regular expressions might reject a text that Go's accept.
fn may_differ_from_go(pattern: &str, text: &str) -> bool {
    /// Inside a class, Rust reads these as set operations and Go does not.
    const CLASS_OPERATORS: [&str; 3] = ["&&", "--", "~~"];
    /// Go's classes such as `\w` are ASCII and Rust's are not, so their negations match less here.
    const NEGATIONS: [&str; 6] = [r"\W", r"\D", r"\S", r"\b", r"\B", "[^"];

    CLASS_OPERATORS.iter().any(|operator| pattern.contains(operator))
        || (!text.is_ascii() && NEGATIONS.iter().any(|negation| pattern.contains(negation)))
}
