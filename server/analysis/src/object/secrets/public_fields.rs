//! The fields that name, size or schedule something. Only a mark in the configuration makes one of
//! them a secret.

use kubetf_kubernetes::{ApiResource, FieldPath, Step};

const PUBLIC_FIELDS: &[&str] = &[
    "apiVersion",
    "claimName",
    "clusterIP",
    "clusterIPs",
    "finalizers",
    "image",
    "ingressClassName",
    "kind",
    "maxSurge",
    "maxUnavailable",
    "minAvailable",
    "mountPath",
    "name",
    "namespace",
    "priorityClassName",
    "schedule",
    "schedulerName",
    "secretName",
    "serviceAccount",
    "serviceAccountName",
    "storageClassName",
    "targetPort",
    "terminationMessagePath",
];

/// The values of these maps are quantities, or select by label.
const PUBLIC_MAPS: &[&str] =
    &["hard", "limits", "matchLabels", "nodeSelector", "requests", "selector"];

/// The keys of these maps are the user's own, so a key such as `name` says nothing.
const FREE_FORM_MAPS: &[&str] = &["annotations", "binaryData", "data", "labels", "stringData"];

pub(super) fn is_public(path: &FieldPath, resource: Option<&ApiResource>) -> bool {
    let mut keys = path.0.iter().rev().filter_map(Step::as_key);
    let name = keys.next().unwrap_or_default();
    let parent = keys.next().unwrap_or_default();
    if FREE_FORM_MAPS.contains(&parent) {
        return false;
    }
    let schema = resource.and_then(|resource| resource.schema.at(path));
    let is_enum = schema.is_some_and(|schema| !schema.enum_values.is_empty());
    is_enum || PUBLIC_FIELDS.contains(&name) || PUBLIC_MAPS.contains(&parent)
}
