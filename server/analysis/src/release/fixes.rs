//! Turns a fix for a rendered field into one for the value behind it.

use kubetf_chart::trace::{Relation, ValueSource};
use kubetf_chart::values::with_defaults;
use kubetf_finding::{Action, Command, ProposedFix};
use kubetf_kubernetes::{FieldEdit, FieldPath, Json};
use kubetf_provider::helm::{Release, in_values};

use super::cause::sources_among;
use crate::object::Object;

/// Gives `None` for a fix that no edit of one value can make.
pub(super) fn for_value(
    release: &Release,
    object: &Object,
    fix: &ProposedFix,
) -> Option<ProposedFix> {
    let (path, edit) = match &fix.action {
        Action::Run(Command::Plan) => return Some(fix.clone()),
        Action::EditField(path, edit) => (path, edit),
        _ => return None,
    };
    let field = object.desired.rendered()?.object.body.at(path)?;

    // A value that the user has not set can be set, but not renamed or removed.
    let values = match edit {
        FieldEdit::Set(_) => with_defaults(release.chart.exact()?, &release.values),
        _ => release.values.clone(),
    };
    let source = only_source(&values, object, path)?;
    let old = values.at(&source.path)?;
    let is_copied_key = source.relation == Relation::Equal && source.path.0.last() == path.0.last();
    let (title, edit) = match edit {
        FieldEdit::Set(new) => {
            let value = value_for(old, field, new)?;
            if release.hides_value(&source.path, &value) {
                return None;
            }
            (format!("{} (sets `{}`)", fix.title, source.path), FieldEdit::Set(value))
        }
        FieldEdit::Rename(_) | FieldEdit::WrapInList if is_copied_key => {
            (fix.title.clone(), edit.clone())
        }
        FieldEdit::Remove if is_copied_key && !has_default(release, &source.path) => {
            (fix.title.clone(), FieldEdit::Remove)
        }
        _ => return None,
    };
    // The value may feed other objects too, so no such fix is safe.
    Some(ProposedFix::new(title, Action::EditField(in_values(&source.path), edit)))
}

fn only_source(values: &Json, object: &Object, path: &FieldPath) -> Option<ValueSource> {
    let sources = sources_among(values, object, path);
    let mut shown = sources.into_iter().filter(|source| source.relation <= Relation::Part);
    shown.next().filter(|_| shown.next().is_none())
}

fn has_default(release: &Release, path: &FieldPath) -> bool {
    release.chart.exact().is_none_or(|chart| chart.defaults.at(path).is_some())
}

/// Gives the value that would make the field `new`, where `old` has made it `field`.
fn value_for(old: &Json, field: &Json, new: &Json) -> Option<Json> {
    if old.equals(field) {
        return Some(new.clone());
    }
    let text_of = |value: &Json| match value {
        Json::Map(_) | Json::List(_) => None,
        _ => Some(value.as_str().map_or_else(|| value.to_string(), String::from)),
    };
    let (old_text, field_text, new_text) = (text_of(old)?, text_of(field)?, text_of(new)?);
    let mut places = field_text.rmatch_indices(&old_text);
    let part = places.find_map(|(start, _)| {
        new_text
            .strip_prefix(&field_text[..start])?
            .strip_suffix(&field_text[start + old_text.len()..])
    })?;
    match old {
        // A template that only retypes the value would give the same field again.
        _ if part == old_text || part.is_empty() => None,
        Json::Int(_) => Some(part.parse().map_or_else(|_| part.into(), Json::Int)),
        Json::Bool(_) => part.parse().ok().map(Json::Bool),
        _ => Some(part.into()),
    }
}

/// Proposes to restore the installed release's value, or to remove the key if that release did not
/// set it.
pub(crate) fn keep_deployed_value(release: &Release, path: &FieldPath) -> Option<ProposedFix> {
    let (title, edit) = match release.upgraded_revision()?.values.at(path) {
        Some(deployed) if release.hides_value(path, deployed) => return None,
        Some(deployed) => (
            format!("Keep the deployed value {}", deployed.to_short_string()),
            FieldEdit::Set(deployed.clone()),
        ),
        None => (format!("Remove `{path}`, as it is deployed"), FieldEdit::Remove),
    };
    Some(ProposedFix::new(title, Action::EditField(in_values(path), edit)))
}
