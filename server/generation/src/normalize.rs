//! Takes from an object what the cluster sets, and spells the rest as the server stores it.

use kubetf_kubernetes::{ApiResource, Field, FieldPath, Gvk, Json, stored_form};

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
    "kubernetes.io/legacy-token-last-used",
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

const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";
const RESTART_ANNOTATION: &str = "kubectl.kubernetes.io/restartedAt";

/// Prepares an object for a resource that creates it.
pub fn normalize(object: &Json, gvk: &Gvk, resource: Option<&ApiResource>) -> Json {
    let mut object = object.without_nulls();
    if is_from_cluster(&object) {
        remove_cluster_assigned_fields(&mut object, gvk);
        remove_keys(&mut object, "spec.template.metadata.annotations", |key| {
            key == RESTART_ANNOTATION
        });
        if gvk.is("", "Pod") {
            remove_injected_items(&mut object);
        }
    }
    remove_server_fields(&mut object);

    let Some(resource) = resource else { return object };
    let namespace_path = FieldPath::from_dotted("metadata.namespace");
    let namespace = match object.at(&namespace_path) {
        _ if !resource.namespaced => None,
        Some(written) if written.as_str() != Some("") => Some(written.clone()),
        _ => Some("default".into()),
    };
    stored_form::normalize(&object.with_field(&namespace_path.0, namespace), resource)
}

/// Prepares a live object for a resource that imports it. That keeps more than [`normalize`] does,
/// since to remove anything from a pod would restart it or fail.
pub(crate) fn normalize_live(live: &Json, gvk: &Gvk) -> Json {
    let mut object = live.without_nulls();
    remove_cluster_assigned_fields(&mut object, gvk);
    remove_server_fields(&mut object);
    if gvk.is("", "Pod") {
        for list in injected_lists(&object) {
            if object.at(&list).is_some_and(|list| list.items().iter().all(is_injected)) {
                object = object.with_field(&list.0, None);
            }
        }
    }
    object
}

pub(crate) fn is_from_cluster(object: &Json) -> bool {
    ["metadata.uid", "metadata.resourceVersion"]
        .iter()
        .any(|path| object.at_dotted(path).is_some_and(|value| !value.is_null()))
}

fn remove_server_fields(object: &mut Json) {
    remove(object, "status");
    for key in SERVER_METADATA {
        remove(object, &format!("metadata.{key}"));
    }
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

    for map in LABEL_AND_ANNOTATION_MAPS {
        remove_keys(object, map, |key| is_generated_key(key, has_generated_selector));
    }

    let claim_templates = Field::root(object).select("spec.volumeClaimTemplates.*");
    let paths: Vec<_> = claim_templates.iter().map(Field::path).collect();
    for template in paths.iter().filter(|_| gvk.is("apps", "StatefulSet")) {
        for key in ["apiVersion", "kind", "status"] {
            *object = object.with_field(&template.key(key).0, None);
        }
    }
}

/// The lists of a Pod to which the server adds.
fn injected_lists(pod: &Json) -> Vec<FieldPath> {
    let patterns =
        ["tolerations", "volumes", "containers.*.volumeMounts", "initContainers.*.volumeMounts"];
    let spec = Field::root(pod).get("spec");
    patterns.iter().flat_map(|pattern| spec.select(pattern)).map(|list| list.path()).collect()
}

/// Whether an item is the volume or mount of the account's token, or a default toleration.
fn is_injected(item: &Json) -> bool {
    let item = Field::root(item);
    let is_node_condition = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]
        .iter()
        .any(|taint| item.get("key").is(taint));
    item.get("name").text().is_some_and(|name| name.starts_with("kube-api-access-"))
        || (is_node_condition && item.get("tolerationSeconds").int() == Some(300))
}

fn remove_injected_items(pod: &mut Json) {
    for path in injected_lists(pod) {
        let items = pod.at(&path).map_or(&[][..], Json::items);
        let own: Vec<_> = items.iter().filter(|item| !is_injected(item)).cloned().collect();
        *pod = pod.with_field(&path.0, (!own.is_empty()).then(|| Json::List(own.into())));
    }
}

fn allocated_fields(object: &Json, gvk: &Gvk) -> &'static [&'static str] {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Service") if object.at_dotted("spec.clusterIP") == Some(&"None".into()) => {
            &["spec.clusterIPs"]
        }
        ("", "Service") => &["spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort"],
        ("", "Namespace") => &["spec"],
        ("", "PersistentVolumeClaim") if is_bound_by_controller(object) => &["spec.volumeName"],
        ("", "PersistentVolume") if is_bound_by_controller(object) => &["spec.claimRef"],
        ("", "PersistentVolume") => &["spec.claimRef.uid", "spec.claimRef.resourceVersion"],
        ("", "Pod") => &["spec.nodeName", "spec.priority"],
        ("", "Secret") if object.get("type") == Some(&TOKEN_TYPE.into()) => &["data"],
        ("rbac.authorization.k8s.io", "ClusterRole") if object.get("aggregationRule").is_some() => {
            &["rules"]
        }
        _ => &[],
    }
}

/// Otherwise someone has chosen the volume, and a new claim must get the same one.
fn is_bound_by_controller(object: &Json) -> bool {
    Field::root(object)
        .get("metadata.annotations")
        .key("pv.kubernetes.io/bound-by-controller")
        .is_set()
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

/// Removes some keys of a map, and the map itself if none is left.
fn remove_keys(object: &mut Json, dotted: &str, is_removed: impl Fn(&str) -> bool) {
    let Some(map) = object.at_dotted(dotted) else { return };
    let kept: Vec<_> = map.entries().iter().filter(|(key, _)| !is_removed(key)).cloned().collect();
    let map = if kept.is_empty() { None } else { Some(Json::Map(kept.into_iter().collect())) };
    *object = object.with_field(&FieldPath::from_dotted(dotted).0, map);
}
