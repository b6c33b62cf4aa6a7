//! The maps and lists that the API server adds to when it creates an object. A dry run shows these
//! too, but there is none in a new namespace, for a reader, or for a replacement.

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addition {
    /// Of the map or list, which may be unset.
    pub path: FieldPath,
    /// As a message names it.
    pub description: String,
}

/// Only those that are certain, whatever the unknown parts of the object turn out to be.
pub fn predict(gvk: &Gvk, object: &Json) -> Vec<Addition> {
    let object = Field::root(object);
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Namespace") => Vec::from_iter(missing_key(
            &object.get("metadata.labels"),
            "kubernetes.io/metadata.name",
        )),
        ("apps", "DaemonSet") => Vec::from_iter(missing_key(
            &object.get("metadata.annotations"),
            "deprecated.daemonset.template.generation",
        )),
        ("batch", "Job")
            if matches!(
                object.get("spec.manualSelector").value,
                Json::Null | Json::Bool(false)
            ) =>
        {
            Vec::from_iter(missing_key(
                &object.get("spec.template.metadata.labels"),
                "controller-uid",
            ))
        }
        ("", "PersistentVolume") => {
            Vec::from_iter(missing_finalizer(&object, "kubernetes.io/pv-protection"))
        }
        ("", "PersistentVolumeClaim") => {
            Vec::from_iter(missing_finalizer(&object, "kubernetes.io/pvc-protection"))
        }
        ("", "Pod") => pod(&object.get("spec")),
        ("", "LimitRange") => {
            object.get("spec.limits").items().flat_map(|limit| container_defaults(&limit)).collect()
        }
        _ => Vec::new(),
    }
}

fn missing_key(map: &Field<'_>, name: &str) -> Option<Addition> {
    (*map.key(name).value == Json::Null)
        .then(|| Addition { path: map.path(), description: format!("`{name}`") })
}

/// The map gets each key that one of the others has.
fn missing_key_from(map: &Field<'_>, others: &[Field<'_>]) -> Option<Addition> {
    others
        .iter()
        .flat_map(Field::entries)
        .filter(|(_, amount)| amount.is_set())
        .find_map(|(name, _)| missing_key(map, name))
}

fn missing_finalizer(object: &Field<'_>, name: &str) -> Option<Addition> {
    let list = object.get("metadata.finalizers");
    (list.value.is_known() && !list.items().any(|item| item.is(name)))
        .then(|| Addition { path: list.path(), description: format!("`{name}`") })
}

fn pod(spec: &Field<'_>) -> Vec<Addition> {
    let tolerations = spec.get("tolerations");
    let fits = |field: Field<'_>, wanted| field.is_unset() || field.is(wanted);
    let tolerates = |key| {
        tolerations
            .items()
            .any(|it| fits(it.get("key"), key) && fits(it.get("effect"), "NoExecute"))
    };
    let has_both =
        tolerates("node.kubernetes.io/not-ready") && tolerates("node.kubernetes.io/unreachable");
    let tolerations = (tolerations.value.is_known() && !has_both).then(|| Addition {
        path: tolerations.path(),
        description: "its tolerations of a failed node".to_owned(),
    });

    let resources = ["initContainers.*.resources", "containers.*.resources"]
        .map(|pattern| spec.select(pattern));
    let requests = resources
        .iter()
        .flatten()
        .filter_map(|it| missing_key_from(&it.get("requests"), &[it.get("limits")]));
    requests.chain(tolerations).collect()
}

fn container_defaults(limit: &Field<'_>) -> Vec<Addition> {
    let [max, default, request, min] =
        ["max", "default", "defaultRequest", "min"].map(|name| limit.get(name));
    let additions = [
        missing_key_from(&default, std::slice::from_ref(&max)),
        missing_key_from(&request, &[default.clone(), max, min]),
    ];
    additions.into_iter().flatten().filter(|_| limit.get("type").is("Container")).collect()
}
