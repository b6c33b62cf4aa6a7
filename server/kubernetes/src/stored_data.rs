//! Which objects take stored data with them when they are deleted.

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;

/// Says what is lost when any object of this kind is deleted, as in "everything in it".
pub fn lost_with_kind(gvk: &Gvk) -> Option<&'static str> {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Namespace") => Some("everything in it"),
        ("", "PersistentVolume" | "PersistentVolumeClaim") => Some("the data on its volume"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("every object of its kind"),
        _ => None,
    }
}

/// Says what is lost when this object is deleted, which may depend on its retention policy.
pub fn lost_with_object(gvk: &Gvk, body: &Json) -> Option<&'static str> {
    if gvk.is("apps", "StatefulSet") && deletes_claims(body, "whenDeleted") {
        return Some("the data in its claims");
    }
    lost_with_kind(gvk)
}

/// Whether a StatefulSet has claims and deletes them. `when` is a field of its retention policy:
/// `whenDeleted` or `whenScaled`.
pub fn deletes_claims(stateful_set: &Json, when: &str) -> bool {
    let spec = Field::root(stateful_set).get("spec");
    let has_claims = !spec.get("volumeClaimTemplates").value.items().is_empty();
    has_claims && spec.get("persistentVolumeClaimRetentionPolicy").key(when).is("Delete")
}
