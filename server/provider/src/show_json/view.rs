//! Decides, for each resource type, which attributes of a planned change are shown and which are
//! masked.

use kubetf_kubernetes::Json;

use super::manifest;
use super::values::{Change, filter_keys, map_values, mark_leaves, with_unknowns, without_blanks};
use crate::redactor::{helm, parts};
use crate::secrets::{Secrets, is_secret_object, is_typed_secret};

/// The two sides of a change, ready to be compared.
pub struct ChangeView {
    pub before: Json,
    pub after: Json,
    /// A part of either side must be masked if any of these has `true` there.
    pub marks: Vec<Json>,
}

#[derive(Clone, Copy)]
pub struct ViewOptions {
    /// Whether the instance is updated in place, and not created or replaced.
    pub is_update: bool,
    /// Whether the instance's YAML body is known to hold nothing sensitive.
    pub has_plain_body: bool,
}

pub fn view(resource_type: &str, change: &Change, options: ViewOptions) -> ChangeView {
    let raw = ChangeView {
        before: change.before.clone(),
        after: with_unknowns(&change.after, &change.after_unknown),
        marks: vec![change.before_sensitive.clone(), change.after_sensitive.clone()],
    };
    match resource_type {
        "kubernetes_manifest" => manifest_view(&raw, options.is_update),
        "kubectl_manifest" => kubectl_view(raw, options.has_plain_body),
        _ if helm::is_helm_type(resource_type) => helm_view(raw, change),
        _ if is_typed_secret(resource_type) => typed_secret_view(raw),
        _ if resource_type.starts_with("kubernetes_") => raw.map_sides(without_blanks),
        _ => foreign_view(raw, change),
    }
}

impl ChangeView {
    fn map_sides(self, convert: impl Fn(&Json) -> Json) -> ChangeView {
        ChangeView { before: convert(&self.before), after: convert(&self.after), marks: self.marks }
    }
}

fn manifest_view(raw: &ChangeView, is_update: bool) -> ChangeView {
    let planned = raw.after.get("object");
    let before = manifest::shown_attributes(&raw.before, planned, is_update);
    let after = manifest::shown_attributes(&raw.after, planned, is_update);
    let marks = manifest::marks(&raw.marks, [&before, &after]);
    ChangeView { before, after, marks }
}

/// The provider marks every `yaml_body`, and repeats it with no mark in `yaml_body_parsed`. So only
/// one of the two is kept: the masked one, unless the body is known to be harmless.
fn kubectl_view(raw: ChangeView, has_plain_body: bool) -> ChangeView {
    let may_show =
        has_plain_body && !is_secret_object(&raw.before) && !is_secret_object(&raw.after);
    let left_out = if may_show { "yaml_body" } else { "yaml_body_parsed" };
    raw.map_sides(|side| {
        without_blanks(&filter_keys(side, |key| key != left_out && !key.ends_with("_incluster")))
    })
}

fn helm_view(raw: ChangeView, change: &Change) -> ChangeView {
    // A setting that is secret on one side is masked on both.
    let after = raw.after.clone();
    let mut secret_names = helm::secret_setting_names(&change.before, &change.before_sensitive);
    secret_names.extend(helm::secret_setting_names(&after, &change.after_sensitive));

    // `metadata` only repeats the arguments, and has the values in clear.
    let mut view =
        raw.map_sides(|side| without_blanks(&filter_keys(side, |key| key != "metadata")));
    view.marks.push(helm::marks(&view.before, &secret_names));
    view.marks.push(helm::marks(&view.after, &secret_names));
    view
}

/// The provider marks the data as a whole. Its keys say what changes and are no secret, so only its
/// values are masked here.
fn typed_secret_view(mut raw: ChangeView) -> ChangeView {
    for marks in &mut raw.marks {
        *marks = filter_keys(marks, |key| !matches!(key, "data" | "binary_data"));
    }
    for side in [&raw.before, &raw.after] {
        let data = filter_keys(side, |key| key.ends_with("data") && key != "metadata");
        raw.marks.push(mark_leaves(&data));
    }
    raw.map_sides(without_blanks)
}

/// Another provider's resource may repeat part of a sensitive attribute with no mark, as the
/// `output` of `terraform_data` does.
fn foreign_view(mut raw: ChangeView, change: &Change) -> ChangeView {
    let mut sensitive = parts::marked(&change.before, &change.before_sensitive);
    sensitive.extend(parts::marked(&change.after, &change.after_sensitive));
    let mut scalars = Secrets::default();
    for scalar in sensitive.iter().flat_map(|value| parts::scalars(value)) {
        scalars.add(&scalar.text);
    }

    for side in [&change.before, &change.after] {
        raw.marks.push(mark_repeats(side, &sensitive, &scalars));
    }
    raw.map_sides(without_blanks)
}

/// Marks what equals one of the `sensitive` values, or holds one of their `scalars`.
fn mark_repeats(value: &Json, sensitive: &[&Json], scalars: &Secrets) -> Json {
    match value {
        Json::Unknown | Json::Null | Json::Bool(_) => Json::Bool(false),
        _ if sensitive.contains(&value) => Json::Bool(true),
        Json::String(text) => Json::Bool(scalars.occur_in(text)),
        Json::Int(_) | Json::Float(_) => Json::Bool(scalars.contains(&value.to_string())),
        Json::List(items) => {
            Json::List(items.iter().map(|item| mark_repeats(item, sensitive, scalars)).collect())
        }
        Json::Map(_) => map_values(value, |member| mark_repeats(member, sensitive, scalars)),
    }
}
