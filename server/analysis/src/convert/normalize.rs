//! Takes from an object what the cluster sets, and spells the rest as the server stores it.

use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, stored_form};

/// The keys of `metadata` that only the server writes.
pub const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// The labels and annotations that kubectl and the built-in controllers write. One that ends in `/`
/// is a prefix.
const GENERATED_KEYS: [&str; 12] = [
    "batch.kubernetes.io/",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/last-change-trigger-time",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/metadata.name",
    "kubernetes.io/service-account.uid",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/selected-node",
    "volume.kubernetes.io/storage-provisioner",
];

const LABEL_AND_ANNOTATION_MAPS: [&str; 4] = [
    "metadata.labels",
    "metadata.annotations",
    "spec.template.metadata.labels",
    "spec.template.metadata.annotations",
];

pub(crate) fn normalize(object: &Json, gvk: &Gvk, resource: Option<&ApiResource>) -> Json {
    let mut object = object.without_nulls();
    let is_from_cluster = object.at_dotted("metadata.uid").is_some()
        || object.at_dotted("metadata.resourceVersion").is_some();
    if is_from_cluster {
        remove_cluster_assigned_fields(&mut object, gvk);
    }
    remove(&mut object, "status");
    for key in SERVER_METADATA {
        remove(&mut object, &format!("metadata.{key}"));
    }

    let Some(resource) = resource else { return object };
    let namespace_path = FieldPath::from_dotted("metadata.namespace");
    let namespace = match object.at(&namespace_path) {
        _ if !resource.namespaced => None,
        Some(written) if written.as_str() != Some("") => Some(written.clone()),
        _ => Some("default".into()),
    };
    stored_form::normalize(&object.with_field(&namespace_path.0, namespace), resource)
}

/// People write some of these fields too, so they are removed only from an object that was read
/// from a cluster.
fn remove_cluster_assigned_fields(object: &mut Json, gvk: &Gvk) {
    let has_generated_selector = gvk.is("batch", "Job")
        && object.at_dotted("spec.manualSelector") != Some(&Json::Bool(true));
    if has_generated_selector {
        remove(object, "spec.selector");
    }
    for field in allocated_fields(object, gvk) {
        remove(object, field);
    }
    remove(object, "metadata.ownerReferences");
    remove(object, "metadata.finalizers");

    for path in LABEL_AND_ANNOTATION_MAPS.map(FieldPath::from_dotted) {
        let Some(map) = object.at(&path) else { continue };
        let mut kept = map.entries().to_vec();
        kept.retain(|(key, _)| !is_generated_key(key, has_generated_selector));
        let map = if kept.is_empty() { None } else { Some(Json::Map(kept.into_iter().collect())) };
        *object = object.with_field(&path.0, map);
    }

    if gvk.is("apps", "StatefulSet") {
        let templates = FieldPath::from_dotted("spec.volumeClaimTemplates");
        for index in 0..object.at(&templates).map_or(0, |list| list.items().len()) {
            *object = object.with_field(&templates.index(index).key("status").0, None);
        }
    }
}

fn allocated_fields(object: &Json, gvk: &Gvk) -> &'static [&'static str] {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Service") if object.at_dotted("spec.clusterIP") == Some(&"None".into()) => {
            &["spec.clusterIPs"]
        }
        ("", "Service") => &["spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort"],
        ("", "Namespace") => &["spec"],
        ("", "PersistentVolumeClaim") => &["spec.volumeName"],
        ("", "PersistentVolume") => &["spec.claimRef.uid", "spec.claimRef.resourceVersion"],
        ("", "Pod") => &["spec.nodeName"],
        ("rbac.authorization.k8s.io", "ClusterRole") if object.get("aggregationRule").is_some() => {
            &["rules"]
        }
        _ => &[],
    }
}

fn is_generated_key(key: &str, has_generated_selector: bool) -> bool {
    let is_listed = GENERATED_KEYS
        .iter()
        .any(|known| key == *known || (known.ends_with('/') && key.starts_with(known)));
    is_listed || (has_generated_selector && matches!(key, "controller-uid" | "job-name"))
}

fn remove(object: &mut Json, dotted: &str) {
    if object.at_dotted(dotted).is_some() {
        *object = object.with_field(&FieldPath::from_dotted(dotted).0, None);
    }
}
