//! Takes from an object what the cluster sets, and spells the rest as the server stores it.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, stored_form};
use kubetf_provider::convert::from_json;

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

/// Labels and annotations that kubectl and the built-in controllers write. One that ends in `/` is
/// a prefix.
const SERVER_KEYS: [&str; 12] = [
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

const METADATA_PATHS: [&str; 2] = ["metadata", "spec.template.metadata"];

pub(crate) fn normalize(object: &Json, gvk: &Gvk, kind: Option<&ApiResource>) -> Json {
    let mut object = object.without_nulls();
    if object.at_dotted("metadata.uid").or(object.at_dotted("metadata.resourceVersion")).is_some() {
        object = without_cluster_assigned_fields(object, gvk);
    }
    let object =
        without(without(object, ["status"]), SERVER_METADATA.map(|key| format!("metadata.{key}")));
    let Some(kind) = kind else { return object };
    let written = object
        .at_dotted("metadata.namespace")
        .filter(|namespace| namespace.as_str() != Some(""))
        .cloned();
    let namespace = kind.namespaced.then(|| written.unwrap_or("default".into()));
    stored_form::normalize(
        &object.with_field(&FieldPath::from_dotted("metadata.namespace").0, namespace),
        kind,
    )
}

/// For an object that was read from a cluster: people write some of these fields too, and then they
/// stay.
fn without_cluster_assigned_fields(object: Json, gvk: &Gvk) -> Json {
    let is_job = gvk.is("batch", "Job")
        && object.at_dotted("spec.manualSelector") != Some(&Json::Bool(true));
    let allocated: &[&str] = match (gvk.group.as_str(), gvk.kind.as_str()) {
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
        _ if is_job => &["spec.selector"],
        _ => &[],
    };
    let mut object =
        without(without(object, allocated), ["metadata.ownerReferences", "metadata.finalizers"]);
    let is_server_key = |key: &str| {
        let matches =
            |known: &&str| key == *known || (known.ends_with('/') && key.starts_with(known));
        SERVER_KEYS.iter().any(matches) || (is_job && matches!(key, "controller-uid" | "job-name"))
    };
    for path in METADATA_PATHS
        .iter()
        .flat_map(|at| ["labels", "annotations"].map(|map| FieldPath::from_dotted(at).key(map)))
    {
        let Some(map) = object.at(&path) else { continue };
        let kept: Vec<_> =
            map.entries().iter().filter(|(key, _)| !is_server_key(key)).cloned().collect();
        object = object
            .with_field(&path.0, (!kept.is_empty()).then(|| Json::Map(kept.into_iter().collect())));
    }
    let templates = FieldPath::from_dotted("spec.volumeClaimTemplates");
    let count = object
        .at(&templates)
        .filter(|_| gvk.is("apps", "StatefulSet"))
        .map_or(0, |list| list.items().len());
    (0..count).fold(object, |object, index| {
        object.with_field(&templates.index(index).key("status").0, None)
    })
}

fn without(object: Json, fields: impl IntoIterator<Item: AsRef<str>>) -> Json {
    fields.into_iter().fold(object, |object, field| match object.at_dotted(field.as_ref()) {
        Some(_) => object.with_field(&FieldPath::from_dotted(field.as_ref()).0, None),
        None => object,
    })
}

/// The `computed_fields` of an object that sets a map or a list to which the server adds.
pub(super) fn computed_fields(object: &Json, gvk: &Gvk) -> Option<String> {
    let grown: &[&str] = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("batch", "Job") => &["spec.template.metadata.labels"],
        ("", "Pod") => &["spec.tolerations", "spec.volumes"],
        ("", "PersistentVolumeClaim" | "PersistentVolume") => &["metadata.finalizers"],
        _ => &[],
    };
    let set: String = grown
        .iter()
        .filter(|it| object.at_dotted(it).is_some())
        .map(|it| format!(", \"{it}\""))
        .collect();
    (!set.is_empty()).then(|| format!("[\"metadata.annotations\", \"metadata.labels\"{set}]"))
}

/// `node` with the key spans of `written`, which decide the order of writing. New keys come last.
pub(crate) fn in_written_order(node: &Json, written: Option<&Value>) -> Value {
    match node {
        Json::List(items) => {
            let known = written.and_then(Value::as_items).unwrap_or_default();
            let items = items
                .iter()
                .enumerate()
                .map(|(index, item)| in_written_order(item, known.get(index)));
            Value::list(ListKind::Tuple, items, Span::NOWHERE)
        }
        Json::Map(map) => {
            let last =
                Span { start: u32::MAX, ..written.map_or(Span::NOWHERE, |value| value.origin) };
            let entries = map.entries().iter().map(|(key, member)| {
                let known = written.and_then(|value| value.entry(key));
                let value = in_written_order(member, known.map(|entry| &entry.value));
                Entry::at(key.clone(), value, known.map_or(last, |entry| entry.key_span))
            });
            Value::object(entries.collect(), map.open, Span::NOWHERE)
        }
        scalar => from_json(scalar),
    }
}
