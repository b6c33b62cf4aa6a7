//! The deprecated fields, labels and annotations of the built-in kinds. A server warns of them only
//! when it is sent an object.

use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::Json;
use crate::path::FieldPath;
use crate::references::pod_spec_path;

/// A name, the minor release that deprecated it, and what to do. A name that ends in `/` is a prefix.
type Row = (&'static str, u32, &'static str);

const NODE_LABELS: &[Row] = &[
    ("beta.kubernetes.io/arch", 14, "use `kubernetes.io/arch`"),
    ("beta.kubernetes.io/os", 14, "use `kubernetes.io/os`"),
    ("beta.kubernetes.io/instance-type", 17, "use `node.kubernetes.io/instance-type`"),
    ("failure-domain.beta.kubernetes.io/region", 17, "use `topology.kubernetes.io/region`"),
    ("failure-domain.beta.kubernetes.io/zone", 17, "use `topology.kubernetes.io/zone`"),
    ("node-role.kubernetes.io/master", 20, "use `node-role.kubernetes.io/control-plane`"),
];

const POD_ANNOTATIONS: &[Row] = &[
    ("scheduler.alpha.kubernetes.io/critical-pod", 13, "use `priorityClassName`"),
    ("security.alpha.kubernetes.io/sysctls", 11, "use `securityContext.sysctls`"),
    ("security.alpha.kubernetes.io/unsafe-sysctls", 11, "use `securityContext.sysctls`"),
    ("seccomp.security.alpha.kubernetes.io/pod", 19, "use `securityContext.seccompProfile`"),
    ("container.seccomp.security.alpha.kubernetes.io/", 19, "use `securityContext.seccompProfile`"),
    (
        "container.apparmor.security.beta.kubernetes.io/",
        30,
        "use `securityContext.appArmorProfile`",
    ),
];

const USE_CSI: &str = "use a CSI driver";
const VOLUME_TYPES: &[Row] = &[
    ("cephfs", 28, USE_CSI),
    ("flocker", 22, USE_CSI),
    ("gitRepo", 11, "clone into an `emptyDir` from an init container"),
    ("glusterfs", 25, USE_CSI),
    ("photonPersistentDisk", 11, USE_CSI),
    ("quobyte", 22, USE_CSI),
    ("rbd", 28, USE_CSI),
    ("scaleIO", 16, USE_CSI),
    ("storageos", 22, USE_CSI),
];

const INGRESS_CLASS: Row = ("kubernetes.io/ingress.class", 18, "use `spec.ingressClassName`");
const STORAGE_CLASS: Row =
    ("volume.beta.kubernetes.io/storage-class", 8, "use `spec.storageClassName`");
const TOPOLOGY_HINTS: Row =
    ("service.kubernetes.io/topology-aware-hints", 27, "use `service.kubernetes.io/topology-mode`");
const MOUNTABLE_SECRETS: Row =
    ("kubernetes.io/enforce-mountable-secrets", 32, "keep Secrets apart with namespaces");
const EXTERNAL_IPS: Row = ("externalIPs", 36, "use a load balancer or the Gateway API");
const RECYCLE: Row = ("Recycle", 15, "use dynamic provisioning");

/// Lists what the release `minor` deprecates in an object, each with a message.
pub fn deprecated_fields(
    object: &Json,
    kind: &ApiResource,
    minor: u32,
) -> Vec<(FieldPath, String)> {
    if kind.is_custom {
        return Vec::new();
    }
    let mut found = Found { minor, fields: Vec::new() };
    let object = Field::root(object);
    let annotations = object.get("metadata.annotations");
    match kind.gvk.kind.as_str() {
        // The server is silent where both are set, since some controllers read only the annotation.
        "Ingress" if object.get("spec.ingressClassName").is_unset() => {
            found.keys(&annotations, &[INGRESS_CLASS]);
        }
        "Service" => {
            found.keys(&annotations, &[TOPOLOGY_HINTS]);
            found.keys(&object.key("spec"), &[EXTERNAL_IPS]);
        }
        "ServiceAccount" => found.keys(&annotations, &[MOUNTABLE_SECRETS]),
        "PersistentVolumeClaim" => found.keys(&annotations, &[STORAGE_CLASS]),
        "PersistentVolume" => {
            found.keys(&annotations, &[STORAGE_CLASS]);
            found.keys(&object.key("spec"), VOLUME_TYPES);
            found.values(object.select("spec.persistentVolumeReclaimPolicy"), &[RECYCLE]);
            let keys = "spec.nodeAffinity.required.nodeSelectorTerms.*.matchExpressions.*.key";
            found.values(object.select(keys), NODE_LABELS);
        }
        _ => {}
    }
    if let Some(path) = pod_spec_path(&kind.gvk) {
        let pod = path.strip_suffix(".spec").map_or(object.clone(), |pod| object.get(pod));
        found.keys(&pod.get("metadata.annotations"), POD_ANNOTATIONS);
        found.in_pod_spec(&object.get(path));
    }
    found.fields
}

struct Found {
    minor: u32,
    fields: Vec<(FieldPath, String)>,
}

impl Found {
    fn in_pod_spec(&mut self, spec: &Field<'_>) {
        self.keys(&spec.key("nodeSelector"), NODE_LABELS);
        let affinity = spec.get("affinity.nodeAffinity");
        for terms in [
            "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.*",
            "preferredDuringSchedulingIgnoredDuringExecution.*.preference",
        ] {
            self.values(affinity.select(&format!("{terms}.matchExpressions.*.key")), NODE_LABELS);
        }
        self.values(spec.select("topologySpreadConstraints.*.topologyKey"), NODE_LABELS);
        for volume in spec.select("volumes.*") {
            self.keys(&volume, VOLUME_TYPES);
        }
    }

    fn keys(&mut self, map: &Field<'_>, rows: &[Row]) {
        for (key, field) in map.entries().filter(|(_, field)| !field.is_unset()) {
            self.add(key, &field, rows);
        }
    }

    fn values(&mut self, fields: Vec<Field<'_>>, rows: &[Row]) {
        for field in fields {
            self.add(field.text().unwrap_or_default(), &field, rows);
        }
    }

    fn add(&mut self, text: &str, field: &Field<'_>, rows: &[Row]) {
        for (name, since, advice) in rows {
            let is_named = if name.ends_with('/') { text.starts_with(name) } else { text == *name };
            if is_named && *since <= self.minor {
                let message =
                    format!("`{name}` is deprecated since Kubernetes 1.{since}; {advice}");
                self.fields.push((field.path(), message));
            }
        }
    }
}
