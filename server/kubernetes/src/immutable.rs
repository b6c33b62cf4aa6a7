//! Changes to a live object that the API server forbids.

use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::Json;
use crate::path::{FieldPath, Step};
use crate::stored_form;
use crate::validate::cel;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForbiddenUpdate {
    /// The field that may not change: `changed`, or one that holds it.
    pub field: FieldPath,
    /// A clause that quotes no value, such as "`spec.selector` of this Deployment cannot change".
    pub reason: String,
}

/// Whether an update from the live object `old` to `new` is refused for what it does at `changed`.
pub fn check_update(
    old: &Json,
    new: &Json,
    kind: &ApiResource,
    changed: &FieldPath,
) -> Option<ForbiddenUpdate> {
    let (before, after) = (old.at(changed), new.at(changed));
    if stored_form::semantically_equal(before, after, kind, changed)
        || falls_back_to_default(before, after, kind, changed)
    {
        return None;
    }
    if kind.is_custom {
        let (field, rule) = cel::broken_transition(old, new, kind, changed)?;
        return Some(ForbiddenUpdate {
            reason: format!("a rule of its CRD forbids the change: {rule}"),
            field,
        });
    }
    let change = Update { old: Field::root(old), new: Field::root(new), path: changed };
    let (field, when) = match (kind.gvk.group.as_str(), kind.gvk.kind.as_str()) {
        ("batch", "Job") => change.job(),
        ("", "Pod") => change.pod(),
        ("", "PersistentVolumeClaim") => change.claim(),
        ("", "PersistentVolume") => change.volume(),
        ("", "Service") => change.service(),
        ("", "Secret" | "ConfigMap") => change.data(),
        ("", "Node") => change.once_set("spec.podCIDR spec.podCIDRs spec.providerID"),
        (group, name) => {
            change.always(IMMUTABLE_FIELDS.iter().find(|row| (row.0, row.1) == (group, name))?.2)
        }
    }?;
    Some(ForbiddenUpdate { reason: format!("`{field}` of this {} {when}", kind.gvk.kind), field })
}

/// The group, the kind, and its fields that never change.
const IMMUTABLE_FIELDS: &[(&str, &str, &str)] = &[
    ("", "ResourceQuota", "spec.scopes"),
    (
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        "spec.group spec.scope spec.names.plural spec.names.kind",
    ),
    ("apps", "ControllerRevision", "data"),
    ("apps", "DaemonSet", "spec.selector"),
    ("apps", "Deployment", "spec.selector"),
    ("apps", "ReplicaSet", "spec.selector"),
    (
        "apps",
        "StatefulSet",
        "spec.selector spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy",
    ),
    ("discovery.k8s.io", "EndpointSlice", "addressType"),
    ("networking.k8s.io", "IngressClass", "spec.controller"),
    ("node.k8s.io", "RuntimeClass", "handler"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding", "roleRef"),
    ("rbac.authorization.k8s.io", "RoleBinding", "roleRef"),
    ("resource.k8s.io", "ResourceClaim", "spec"),
    ("resource.k8s.io", "ResourceClaimTemplate", "spec"),
    ("scheduling.k8s.io", "PriorityClass", "value preemptionPolicy"),
    ("storage.k8s.io", "CSIDriver", "spec.attachRequired spec.volumeLifecycleModes"),
    ("storage.k8s.io", "CSIStorageCapacity", "nodeTopology storageClassName"),
    ("storage.k8s.io", "StorageClass", "provisioner parameters reclaimPolicy volumeBindingMode"),
    ("storage.k8s.io", "VolumeAttachment", "spec"),
    ("storage.k8s.io", "VolumeAttributesClass", "driverName parameters"),
];

/// A field that is no longer written gets its default again, which is no change if the live value
/// is that default.
fn falls_back_to_default(
    before: Option<&Json>,
    after: Option<&Json>,
    kind: &ApiResource,
    changed: &FieldPath,
) -> bool {
    const DEFAULTS: &[(&str, &str)] = &[
        ("apiGroup", r#""rbac.authorization.k8s.io""#),
        ("attachRequired", "true"),
        ("completionMode", r#""NonIndexed""#),
        ("completions", "1"),
        ("dnsPolicy", r#""ClusterFirst""#),
        ("imagePullPolicy", r#""IfNotPresent""#),
        ("podManagementPolicy", r#""OrderedReady""#),
        ("preemptionPolicy", r#""PreemptLowerPriority""#),
        ("protocol", r#""TCP""#),
        ("reclaimPolicy", r#""Delete""#),
        ("restartPolicy", r#""Always""#),
        ("terminationGracePeriodSeconds", "30"),
        ("type", r#""Opaque""#),
        ("volumeBindingMode", r#""Immediate""#),
        ("volumeLifecycleModes", r#"["Persistent"]"#),
        ("volumeMode", r#""Filesystem""#),
    ];
    let (Some(before), Some(Step::Key(name))) = (before, changed.0.last()) else { return false };
    !kind.is_custom
        && after.is_none_or(|after| Field::root(after).is_unset())
        && DEFAULTS.contains(&(name.as_str(), before.to_string().as_str()))
}

struct Update<'a> {
    old: Field<'a>,
    new: Field<'a>,
    path: &'a FieldPath,
}

/// The field, and the rest of a sentence about it.
type Refusal = Option<(FieldPath, &'static str)>;

impl Update<'_> {
    /// Which of the space-separated fields holds the change. `*` stands for any index.
    fn within(&self, fields: &str) -> Option<FieldPath> {
        fields.split(' ').find_map(|field| {
            let steps = self.path.0.get(..field.split('.').count())?;
            let fits = |(step, key): (&Step, &str)| {
                matches!(step, Step::Key(name) if name == key) || key == "*"
            };
            steps.iter().zip(field.split('.')).all(fits).then(|| FieldPath(steps.to_vec()))
        })
    }

    fn touches(&self, fields: &str) -> bool {
        self.within(fields).is_some()
    }

    fn always(&self, fields: &str) -> Refusal {
        Some((self.within(fields)?, "cannot change"))
    }

    fn once_set(&self, fields: &str) -> Refusal {
        let field = self.within(fields)?;
        Field::root(self.old.value.at(&field)?)
            .is_set()
            .then_some((field, "cannot change once it is set"))
    }

    fn job(&self) -> Refusal {
        let spec = self.new.get("spec");
        let is_elastic = self.old.get("spec.completionMode").is("Indexed")
            && spec
                .get("completions")
                .int()
                .is_none_or(|count| spec.get("parallelism").int().unwrap_or(1) == count);
        let is_unstarted =
            self.old.get("spec.suspend").is_true() && self.old.get("status.startTime").is_unset();
        let steers_scheduling = self.touches(
            "spec.template.metadata spec.template.spec.nodeSelector spec.template.spec.tolerations \
             spec.template.spec.affinity spec.template.spec.schedulingGates",
        );
        if is_elastic && self.touches("spec.completions") || is_unstarted && steers_scheduling {
            return None;
        }
        self.always(
            "spec.template spec.selector spec.completions spec.completionMode spec.podFailurePolicy \
             spec.backoffLimitPerIndex spec.managedBy spec.successPolicy",
        )
    }

    fn pod(&self) -> Refusal {
        let is_gated = self.old.get("spec.schedulingGates").is_set();
        let free = "spec.containers.*.image spec.initContainers.*.image spec.tolerations spec.schedulingGates";
        if self.touches(free) || is_gated && self.touches("spec.nodeSelector spec.affinity") {
            return None;
        }
        if let Some(field) = self.within("spec.activeDeadlineSeconds") {
            let before = self.old.get("spec.activeDeadlineSeconds").int()?;
            let after = self.new.get("spec.activeDeadlineSeconds").int();
            return after
                .is_none_or(|after| after > before)
                .then_some((field, "can only be lowered"));
        }
        Some((self.within("spec.*")?, "cannot change: little but the images of a Pod can"))
    }

    fn claim(&self) -> Refusal {
        if self.touches("spec.volumeName spec.storageClassName") {
            // The empty class is a choice, and only an absent one can be filled in.
            let field = self
                .within("spec.storageClassName")
                .filter(|field| self.old.value.at(field).is_some());
            return field
                .map(|field| (field, "cannot change once it is set"))
                .or(self.once_set("spec.volumeName"));
        }
        let Some(field) = self.within("spec.resources.requests spec.volumeAttributesClassName")
        else {
            return self.always("spec.*");
        };
        if !self.old.get("status.phase").is("Bound") {
            return Some((field, "cannot change until the claim is bound"));
        }
        let size = self.new.get("spec.resources.requests.storage").quantity()?;
        let shrinks = size < self.old.get("spec.resources.requests.storage").quantity()?
            && self
                .old
                .get("status.capacity.storage")
                .quantity()
                .is_none_or(|capacity| size <= capacity);
        (shrinks && self.touches("spec.resources")).then_some((field, "cannot shrink"))
    }

    fn volume(&self) -> Refusal {
        const FREE: &str = "spec.capacity spec.accessModes spec.claimRef spec.persistentVolumeReclaimPolicy \
                            spec.storageClassName spec.mountOptions spec.volumeAttributesClassName";
        const ONCE: &str = "spec.nodeAffinity spec.csi.controllerExpandSecretRef";
        match (self.touches(FREE), self.touches(ONCE)) {
            (true, _) => None,
            (_, true) => self.once_set(ONCE),
            _ => self.always("spec.*"),
        }
    }

    fn service(&self) -> Refusal {
        let types =
            [&self.old, &self.new].map(|object| object.get("spec.type").text_or("ClusterIP"));
        if types.contains(&None) || types.contains(&Some("ExternalName")) {
            return None;
        }
        if types == [Some("LoadBalancer"); 2] && self.touches("spec.loadBalancerClass") {
            return self.always("spec.loadBalancerClass");
        }
        // The server keeps what it allocated where the update leaves it out, and a second address
        // may be added.
        let after = Field::root(self.new.value.at(self.path)?);
        let first = |object: &Field<'_>| {
            object.get("spec.clusterIPs").items().next().map(|ip| ip.value.clone())
        };
        if !after.is_set()
            || after.int() == Some(0)
            || self.touches("spec.clusterIPs") && first(&self.old) == first(&self.new)
        {
            return None;
        }
        self.once_set("spec.clusterIP spec.clusterIPs spec.healthCheckNodePort")
    }

    fn data(&self) -> Refusal {
        let frozen = self
            .within("data binaryData stringData immutable")
            .filter(|_| self.old.get("immutable").is_true());
        frozen
            .map(|field| (field, "cannot change while `immutable` is true"))
            .or(self.always("type"))
    }
}
