//! Finds the value that is the cause of a rendered field, or of a change to a release.

use kubetf_chart::Inputs;
use kubetf_chart::trace::{Relation, ValueSource};
use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::helm::{Release, in_values};

use crate::object::Object;

/// Gives the value that the user has set, and that makes a rendered field what it is. Where the
/// field differs from the live one, this is the value behind the part that differs.
pub fn value_behind(release: &Release, object: &Object, path: &FieldPath) -> Option<ValueSource> {
    let trace = object.desired.rendered()?.trace(path);
    let mut sources = sources_among(&release.values, object, path);
    let has_changed =
        |path: &FieldPath| release.changed_values().iter().any(|other| other.overlaps(path));
    if let Some(position) = sources.iter().position(|source| has_changed(&source.path))
        && !object.has_drift_at(path)
    {
        return Some(sources.swap_remove(position));
    }
    // A map that a line only reads says too little to be the place of a finding.
    let is_scalar = |source: &ValueSource| {
        release
            .values
            .at(&source.path)
            .is_some_and(|value| !matches!(value, Json::Map(_) | Json::List(_)))
    };
    let best =
        sources.into_iter().find(|source| source.relation != Relation::Read || is_scalar(source));
    best.or_else(|| {
        let path =
            changed_value_among(release, &trace.inputs).filter(|_| !object.has_drift_at(path))?;
        Some(ValueSource { path: path.clone(), relation: Relation::Read })
    })
}

/// Lists the values that a field comes from, without those that the live field still has.
pub(super) fn sources_among(values: &Json, object: &Object, path: &FieldPath) -> Vec<ValueSource> {
    let Some(rendered) = object.desired.rendered() else { return Vec::new() };
    let field = rendered.object.body.at(path).filter(|field| !field.is_null());
    let mut sources = rendered.trace(path).sources(values, field);

    let diffs = object.planned_change.as_ref().map_or(&[][..], |planned| &planned.diffs);
    let live =
        diffs.iter().find(|diff| diff.path == *path).and_then(|diff| diff.live.as_ref()?.as_str());
    if let (Some(live), Some(field)) = (live, field.and_then(Json::as_str)) {
        sources.retain(|source| {
            source.relation != Relation::Part
                || values
                    .at(&source.path)
                    .is_some_and(|value| is_in_changed_part(value, field, live))
        });
    }
    sources
}

/// Whether the value's text in `field` overlaps the part that differs from `live`, or ends at it.
fn is_in_changed_part(value: &Json, field: &str, live: &str) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let same_start = field.bytes().zip(live.bytes()).take_while(|(a, b)| a == b).count();
    let ends = field.bytes().rev().zip(live.bytes().rev());
    let same_end =
        ends.take(field.len().min(live.len()) - same_start).take_while(|(a, b)| a == b).count();
    let changed = same_start..field.len() - same_end;
    field.match_indices(&text).any(|(start, _)| {
        let end = start + text.len();
        if changed.is_empty() {
            start <= changed.start && changed.start <= end
        } else {
            start < changed.end && changed.start < end
        }
    })
}

/// Gives a value that differs from the installed release's, and that the inputs read.
pub(crate) fn changed_value_among<'a>(
    release: &'a Release,
    inputs: &Inputs,
) -> Option<&'a FieldPath> {
    let mut changed = release.changed_values().iter();
    let exact = changed.clone().find(|path| inputs.values.iter().any(|read| read.is_within(path)));
    exact.or_else(|| changed.find(|path| inputs.values.iter().any(|read| read.overlaps(path))))
}

/// Gives the key that sets a value, or the nearest one around it among the values.
pub(crate) fn value_span(release: &Release, path: &FieldPath) -> Option<Span> {
    let desired = &release.inputs.desired;
    let key = desired.locate(&in_values(path)).key;
    (key != desired.locate(&in_values(&FieldPath::default())).key).then_some(key)
}
