//! Predicts which maps and lists the API server adds to when it creates an object.
//!
//! A dry run shows the same, but none is possible in a namespace that does not exist yet, with
//! read-only access, or for an object that will be replaced.

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addition {
    /// The map or list that grows. It may be unset in the object.
    pub path: FieldPath,
    /// What is added, worded for a message.
    pub description: String,
}

/// Returns the additions that are certain, whatever the object's unknown parts turn out to be.
pub fn predict(gvk: &Gvk, object: &Json) -> Vec<Addition> {
    let object = Field::root(object);
    let addition = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Pod") => return pod(&object.get("spec")),
        ("", "LimitRange") => return limit_range(&object.get("spec")),
        // Mirrors `SetDefaults_Namespace` in `pkg/apis/core/v1`.
        ("", "Namespace") => {
            missing_key(&object.get("metadata.labels"), "kubernetes.io/metadata.name")
        }
        // Mirrors `Convert_apps_DaemonSet_To_v1_DaemonSet` in `pkg/apis/apps/v1`.
        ("apps", "DaemonSet") => {
            let annotations = object.get("metadata.annotations");
            missing_key(&annotations, "deprecated.daemonset.template.generation")
        }
        // Mirrors `generateSelector` in `pkg/registry/batch/job`.
        ("batch", "Job") if object.get("spec.manualSelector").is_null_or_false() => {
            missing_key(&object.get("spec.template.metadata.labels"), "controller-uid")
        }
        // These two mirror `admitPV` and `admitPVC` in
        // `plugin/pkg/admission/storage/storageobjectinuseprotection`.
        ("", "PersistentVolume") => missing_finalizer(&object, "kubernetes.io/pv-protection"),
        ("", "PersistentVolumeClaim") => missing_finalizer(&object, "kubernetes.io/pvc-protection"),
        _ => None,
    };
    Vec::from_iter(addition)
}

/// A container's requests default to its limits.
///
/// Mirrors `SetDefaults_Pod` in `pkg/apis/core/v1`.
fn pod(spec: &Field<'_>) -> Vec<Addition> {
    let mut additions = Vec::new();
    for pattern in ["initContainers.*.resources", "containers.*.resources"] {
        for resources in spec.select(pattern) {
            let limits = resources.get("limits");
            additions.extend(missing_key_from(&resources.get("requests"), &[&limits]));
        }
    }
    additions.extend(default_tolerations(&spec.get("tolerations")));
    additions
}

/// Mirrors the admission plugin in `plugin/pkg/admission/defaulttolerationseconds`.
fn default_tolerations(tolerations: &Field<'_>) -> Option<Addition> {
    let has_both = tolerates(tolerations, "node.kubernetes.io/not-ready")
        && tolerates(tolerations, "node.kubernetes.io/unreachable");
    if has_both || !tolerations.value.is_known() {
        return None;
    }
    let description = "its tolerations of a failed node".to_owned();
    Some(Addition { path: tolerations.path(), description })
}

/// A toleration without a key or an effect matches any.
fn tolerates(tolerations: &Field<'_>, taint: &str) -> bool {
    tolerations.items().any(|toleration| {
        toleration.get("key").text_or(taint) == Some(taint)
            && toleration.get("effect").text_or("NoExecute") == Some("NoExecute")
    })
}

/// Mirrors `SetDefaults_LimitRangeItem` in `pkg/apis/core/v1`.
fn limit_range(spec: &Field<'_>) -> Vec<Addition> {
    let mut additions = Vec::new();
    for item in spec.get("limits").items() {
        if !item.get("type").is("Container") {
            continue;
        }
        let default = item.get("default");
        let max = item.get("max");
        let min = item.get("min");
        additions.extend(missing_key_from(&default, &[&max]));
        additions.extend(missing_key_from(&item.get("defaultRequest"), &[&default, &max, &min]));
    }
    additions
}

fn missing_key(map: &Field<'_>, key: &str) -> Option<Addition> {
    if !map.key(key).is_null() {
        return None;
    }
    Some(Addition { path: map.path(), description: format!("`{key}`") })
}

/// Finds the first key that the server would copy into `map` from one of the sources.
fn missing_key_from(map: &Field<'_>, sources: &[&Field<'_>]) -> Option<Addition> {
    sources
        .iter()
        .flat_map(|source| source.entries())
        .filter(|(_, amount)| amount.is_set())
        .find_map(|(key, _)| missing_key(map, key))
}

fn missing_finalizer(object: &Field<'_>, name: &str) -> Option<Addition> {
    let finalizers = object.get("metadata.finalizers");
    if !finalizers.value.is_known() || finalizers.items().any(|finalizer| finalizer.is(name)) {
        return None;
    }
    Some(Addition { path: finalizers.path(), description: format!("`{name}`") })
}
