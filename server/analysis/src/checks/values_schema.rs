//! Reports the values that a chart's `values.schema.json` refuses: `wrong-type`, `invalid-value`,
//! `missing-field`, and `unknown-value` as an error.

use kubetf_chart::values::documentation;
use kubetf_chart::values::schema::Violation;
use kubetf_finding::{Action, Code, Finding, ProposedFix, Severity, Skip};
use kubetf_kubernetes::{FieldEdit, FieldErrorKind, Json, Step, nearest};
use kubetf_provider::helm::{Operation, Release, in_values};

use super::schema::code_of;
use crate::check::CheckContext;
use crate::object::Object;
use crate::release::value_span;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(release) = &object.release else { return };
    if let Some(why) = &release.validation.skipped {
        let reason = format!("the values are not checked against the chart's schema: {why}");
        cx.skip(Skip::of_part(object.address().clone(), reason));
    }
    // Helm has accepted what is installed, whatever kubetf's validator makes of it.
    if release.operation == Operation::Nothing
        && release.upgraded_revision().is_some()
        && !release.has_local_edits()
    {
        return;
    }
    for violation in &release.validation.violations {
        cx.report(finding(object, release, violation));
    }
}

fn finding(object: &Object, release: &Release, violation: &Violation) -> Finding {
    let Violation { kind, path, rule, .. } = violation;
    let is_stray = release.config().values.is_stray(path);
    let subject = match path.0.as_slice() {
        [] => "the values".to_owned(),
        _ if is_stray => "the key that a comma in this value starts".to_owned(),
        _ => format!("`{path}`"),
    };
    let mut message = format!("by the chart's schema, {subject} {rule}");
    let mut edit = replacement(release, violation)
        .map(|value| (format!("Change to {}", value.to_short_string()), FieldEdit::Set(value)));

    let mut code = code_of(*kind);
    if *kind == FieldErrorKind::UnknownField {
        code = Code::UnknownValue;
        if let Some(name) = nearest_key(release, violation).filter(|_| !is_stray) {
            message += &format!("; did you mean `{name}`?");
            edit = Some((format!("Change to `{name}`"), FieldEdit::Rename(name.into())));
        }
    }

    let span = value_span(release, path).unwrap_or(object.header());
    let fix =
        edit.map(|(title, edit)| ProposedFix::new(title, Action::EditField(in_values(path), edit)));
    Finding {
        severity: Severity::Error,
        path: (!is_stray).then(|| in_values(path)),
        ..object.finding_on(code, span, message).with_fixes(fix)
    }
}

fn nearest_key(release: &Release, violation: &Violation) -> Option<String> {
    let key = violation.path.0.last().and_then(Step::as_key)?;
    let keys = documentation::keys(release.chart.exact()?, &violation.path.parent()?);
    nearest(key, keys.iter().map(AsRef::as_ref)).map(String::from)
}

/// Gives the value in the type that the schema wants, or the nearest of its choices.
fn replacement(release: &Release, violation: &Violation) -> Option<Json> {
    let value = release.values.at(&violation.path)?;
    if release.hides_value(&violation.path, value) {
        return None;
    }
    let wants = |name: &str| violation.types.iter().any(|wanted| wanted == name);
    match value {
        Json::String(text) if wants("integer") || wants("number") => {
            text.parse().ok().map(Json::Int)
        }
        Json::String(text) if wants("boolean") => text.parse().ok().map(Json::Bool),
        Json::String(text) => {
            nearest(text, violation.choices.iter().filter_map(Json::as_str)).map(Json::from)
        }
        Json::Int(_) | Json::Bool(_) if wants("string") => Some(value.to_string().as_str().into()),
        _ => None,
    }
}
