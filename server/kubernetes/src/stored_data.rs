//! Which objects take stored data with them when they are deleted.

use crate::identity::Gvk;
use crate::json::Json;

/// What is lost with any object of the kind, as in "everything in it".
pub fn lost_with_kind(gvk: &Gvk) -> Option<&'static str> {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Namespace") => Some("everything in it"),
        ("", "PersistentVolume" | "PersistentVolumeClaim") => Some("the data on its volume"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("every object of its kind"),
        _ => None,
    }
}

/// The same for one object, whose retention policy may matter.
pub fn lost_with_object(gvk: &Gvk, body: &Json) -> Option<&'static str> {
    if gvk.is("apps", "StatefulSet") && deletes_claims(body, "whenDeleted") {
        return Some("the data in its claims");
    }
    lost_with_kind(gvk)
}

/// `when` is a field of the retention policy: `whenDeleted` or `whenScaled`.
pub fn deletes_claims(stateful_set: &Json, when: &str) -> bool {
    let policy = stateful_set
        .at_dotted("spec.persistentVolumeClaimRetentionPolicy")
        .and_then(|policy| policy.get(when));
    let has_claims = stateful_set
        .at_dotted("spec.volumeClaimTemplates")
        .is_some_and(|it| !it.items().is_empty());
    has_claims && policy.and_then(Json::as_str) == Some("Delete")
}
