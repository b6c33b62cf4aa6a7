//! Shows a `kubernetes_manifest` with one body, in place of its `manifest` and its `object`.

use kubetf_kubernetes::{Json, Step};

use super::values::{filter_keys, mark_leaves, single_entry, without_blanks};
use crate::secrets::{LAST_APPLIED, is_secret_object};

/// Gives one side of a change, with its body under `manifest`. `planned` is the new `object`.
///
/// For an update the body comes from `object`. That compares the live object with what will be
/// sent, and so shows the drift that the update undoes.
pub(super) fn shown_attributes(attributes: &Json, planned: Option<&Json>, is_update: bool) -> Json {
    let configured = attributes.get("manifest").filter(|manifest| !manifest.is_null());
    let body = if is_update {
        effective_object(attributes.get("object"), planned, configured)
    } else {
        configured.map(Json::without_nulls)
    };

    let arguments = filter_keys(attributes, |key| !matches!(key, "manifest" | "object"));
    let mut entries = without_blanks(&arguments).entries().to_vec();
    if let Some(body) = body {
        entries.push(("manifest".into(), body));
    }
    Json::Map(entries.into_iter().collect())
}

/// Gives `object` without the fields that only the schema has put there. Where the provider plans
/// an unknown, it gives what is configured.
fn effective_object(
    object: Option<&Json>,
    planned: Option<&Json>,
    configured: Option<&Json>,
) -> Option<Json> {
    if planned == Some(&Json::Unknown) {
        return configured.filter(|configured| !configured.is_null()).map(Json::without_nulls);
    }

    let parents = [object, planned, configured];
    match object? {
        Json::Null => None,
        Json::Map(map) => {
            let mut entries = Vec::new();
            for (key, _) in map.entries() {
                if let Some(value) = effective_child(parents, &Step::Key(key.clone())) {
                    entries.push((key.clone(), value));
                }
            }
            if entries.is_empty() && configured.is_none() {
                return None;
            }
            Some(Json::Map(entries.into_iter().collect()))
        }
        Json::List(items) => {
            let items = (0..items.len())
                .map(|index| effective_child(parents, &Step::Index(index)).unwrap_or_default());
            Some(Json::List(items.collect()))
        }
        scalar => Some(scalar.clone()),
    }
}

fn effective_child(parents: [Option<&Json>; 3], step: &Step) -> Option<Json> {
    let [object, planned, configured] = parents.map(|parent| parent?.child(step));
    effective_object(object, planned, configured)
}

/// Gives the marks for two results of [`shown_attributes`]. Terraform's own marks are not enough:
/// it knows nothing of Secrets, and may mark only one of `manifest` and `object`.
pub(super) fn marks(terraform_marks: &[Json], sides: [&Json; 2]) -> Vec<Json> {
    let bodies: Vec<_> = sides.iter().filter_map(|side| side.get("manifest")).collect();
    let last_applied = single_entry(LAST_APPLIED, Json::Bool(true));
    let mut body_marks = vec![single_entry("metadata", single_entry("annotations", last_applied))];
    for marks in terraform_marks {
        for attribute in ["manifest", "object"] {
            match marks.get(attribute) {
                // The keys of a body that is sensitive as a whole can still be shown.
                Some(Json::Bool(true)) => {
                    body_marks.extend(bodies.iter().copied().map(mark_leaves))
                }
                Some(marks) => body_marks.push(marks.clone()),
                None => {}
            }
        }
    }
    if bodies.iter().copied().any(is_secret_object) {
        for body in &bodies {
            let data = filter_keys(body, |key| matches!(key, "data" | "stringData"));
            body_marks.push(mark_leaves(&data));
        }
    }

    let argument_marks =
        terraform_marks.iter().map(|marks| filter_keys(marks, |key| key != "manifest"));
    let body_marks = body_marks.into_iter().map(|marks| single_entry("manifest", marks));
    argument_marks.chain(body_marks).collect()
}
