//! The hover on a value of a Helm release: what the chart says of it, and what is deployed.

use kubetf_chart::values::copies;
use kubetf_chart::values::documentation::{self, ValueDocumentation};
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::helm::{Release, is_secret_default, within_values};
use kubetf_provider::secrets::MASK;

use super::field::is_path_sensitive;
use crate::context::IdeContext;
use crate::fields::Field;
use crate::markdown::{self, code};
use crate::redaction::hides_live_value;

/// One paragraph each for the value's name and type, its description and its default. Returns
/// `None` for the resource's own arguments, which terraform-ls describes.
pub(super) fn documentation(
    ide: IdeContext,
    release: &Release,
    field: &Field,
) -> Option<Vec<String>> {
    let path = within_values(&field.path).filter(|path| !path.0.is_empty())?;
    let chart = release.chart.any();
    let described = chart.map(|chart| documentation::describe(chart, &path)).unwrap_or_default();

    // The keys of a sensitive map are sensitive too, unless the chart has them.
    let is_hidden = described.default.is_none()
        && (is_path_sensitive(field.object, &field.path)
            || release.config().values.is_stray(&path));
    let mut title = if is_hidden { code(MASK) } else { code(&path.to_string()) };
    if !described.types.is_empty() {
        title += &format!(": {}", markdown::line(&described.types.join(" or ")));
    }
    let description = described.description.clone().or_else(|| of_field(ide, release, &path));
    let facts = facts(&path, &described);
    Some(vec![title, markdown::lines(&description.unwrap_or_default()), markdown::bullets(&facts)])
}

/// Describes the built-in field that the chart copies the value into.
fn of_field(ide: IdeContext, release: &Release, path: &FieldPath) -> Option<String> {
    let parents = copies::destinations(release.chart.any()?, &release.values, &path.parent()?);
    let parent = parents.first()?.schema;
    ide.field_description(parent.items().unwrap_or(parent), path.0.last()?.as_key()?)
}

fn facts(path: &FieldPath, described: &ValueDocumentation) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(default) = described.default.as_ref().filter(|value| value.entries().is_empty()) {
        let is_hidden = is_secret_default(path, default);
        let shown = if is_hidden { MASK.into() } else { default.to_short_string() };
        lines.push(format!("Default: {}", code(&shown)));
    }
    if !described.choices.is_empty() {
        let choices = described.choices.iter().map(|value| code(&value.to_short_string()));
        lines.push(format!("One of {}", choices.collect::<Vec<_>>().join(", ")));
    }
    lines
}

/// Says what the installed release has for the value.
pub(super) fn deployed(release: &Release, field: &Field) -> Option<String> {
    let installed = release.inputs.installed.current()?;
    let shown = match installed.values.at(&within_values(&field.path)?) {
        Some(Json::Map(_)) => return None,
        None if field.object.desired.is_sensitive(&field.path) => return None,
        None => "not set".to_owned(),
        Some(value) if hides_live_value(field.object, &field.path, value) => code(MASK),
        Some(value) => code(&value.to_short_string()),
    };
    Some(format!("Deployed: {shown}, in revision {}", installed.revision))
}
