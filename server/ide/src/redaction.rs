//! Keeps secrets out of the live values and the cluster's messages that an editor shows.

use kubetf_analysis::CheckedObject;
use kubetf_conversion::children;
use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::secrets::MASK;

/// Whether a live value must stay hidden. One that differs from the configuration may be a secret
/// that was configured until this edit, or one that has moved within its list.
pub(crate) fn hides_live_value(object: &CheckedObject, path: &FieldPath, live: &Json) -> bool {
    if object.hides(path, live) {
        return true;
    }
    if object.prepared.object.at(path).is_some_and(|configured| configured.equals(live)) {
        return false;
    }
    is_in_sensitive_list(object, path) || object.was_marked() && !has_visible_diff(object, path)
}

fn is_in_sensitive_list(object: &CheckedObject, path: &FieldPath) -> bool {
    let list_depth = path.0.iter().rposition(|step| matches!(step, Step::Index(_)));
    list_depth.is_some_and(|depth| object.desired.is_sensitive(&path.prefix(depth)))
}

/// Whether the planned change has a diff at this path whose live side may be shown.
fn has_visible_diff(object: &CheckedObject, path: &FieldPath) -> bool {
    let Some(planned) = &object.planned_change else { return false };
    planned.diffs.iter().any(|diff| diff.path == *path && !object.hides_live(diff))
}

/// Masks the object's secrets in text that a controller wrote, which may quote the object.
pub(crate) fn without_secrets(object: &CheckedObject, text: &str) -> String {
    let mut text = object.secrets().redact(text);
    mask_sensitive_strings(object, &object.desired.written, &FieldPath::default(), &mut text);
    text
}

fn mask_sensitive_strings(
    object: &CheckedObject,
    value: &Value,
    path: &FieldPath,
    text: &mut String,
) {
    if !object.desired.is_sensitive(path) {
        return;
    }
    if let Some(secret) = value.as_str()
        && !secret.is_empty()
    {
        *text = text.replace(secret, MASK);
    }
    for (step, child) in children(value) {
        mask_sensitive_strings(object, child, &path.child(step), text);
    }
}
