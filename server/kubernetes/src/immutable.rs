//! Finds the changes to a live object that the API server forbids.

use crate::api_resource::ApiResource;
use crate::defaults;
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::{FieldPath, Step};
use crate::stored_form::semantically_equal;
use crate::validate::cel;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForbiddenUpdate {
    /// The field that may not change. It is the changed field, or one that contains it.
    pub field: FieldPath,
    /// A clause that quotes no value, such as "`spec.selector` of this Deployment cannot change".
    pub reason: String,
}

/// Checks whether the server rejects the update from `old` to `new` for the change at `changed`.
pub fn check_update(
    old: &Json,
    new: &Json,
    resource: &ApiResource,
    changed: &FieldPath,
) -> Option<ForbiddenUpdate> {
    let before = old.at(changed);
    let after = new.at(changed);
    if semantically_equal(before, after, resource, changed) {
        return None;
    }

    if resource.is_custom {
        let failure = cel::failed_transition(old, new, resource, changed)?;
        let reason = format!("a rule of its CRD forbids the change: {}", failure.message);
        return Some(ForbiddenUpdate { field: failure.field, reason });
    }
    if falls_back_to_default(before, new, changed) {
        return None;
    }

    let gvk = &resource.gvk;
    let update = Update { old: Field::root(old), new: Field::root(new), changed };
    let Restriction { field, clause } = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("batch", "Job") => update.job(),
        ("", "Pod") => update.pod(),
        ("", "PersistentVolumeClaim") => update.claim(),
        ("", "PersistentVolume") => update.persistent_volume(),
        ("", "Service") => update.service(),
        ("", "Secret" | "ConfigMap") => update.secret_or_config_map(),
        ("", "Node") => update.node(),
        _ => update.immutable(immutable_fields(gvk)),
    }?;
    Some(ForbiddenUpdate { reason: format!("`{field}` of this {} {clause}", gvk.kind), field })
}

/// Returns the fields that never change, for the kinds that have no other restriction.
///
/// Each arm mirrors the `Validate<Kind>Update` function of the kind's group, such as
/// `ValidateStatefulSetUpdate` in `pkg/apis/apps/validation`.
fn immutable_fields(gvk: &Gvk) -> &'static [&'static str] {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ResourceQuota") => &["spec.scopes"],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            &["spec.group", "spec.scope", "spec.names.plural", "spec.names.kind"]
        }
        ("apps", "ControllerRevision") => &["data"],
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet") => &["spec.selector"],
        ("apps", "StatefulSet") => &[
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
            "spec.podManagementPolicy",
        ],
        ("discovery.k8s.io", "EndpointSlice") => &["addressType"],
        ("networking.k8s.io", "IngressClass") => &["spec.controller"],
        ("node.k8s.io", "RuntimeClass") => &["handler"],
        ("rbac.authorization.k8s.io", "ClusterRoleBinding" | "RoleBinding") => &["roleRef"],
        ("resource.k8s.io", "ResourceClaim" | "ResourceClaimTemplate") => &["spec"],
        ("scheduling.k8s.io", "PriorityClass") => &["value", "preemptionPolicy"],
        ("storage.k8s.io", "CSIDriver") => &["spec.attachRequired", "spec.volumeLifecycleModes"],
        ("storage.k8s.io", "CSIStorageCapacity") => &["nodeTopology", "storageClassName"],
        ("storage.k8s.io", "StorageClass") => {
            &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]
        }
        ("storage.k8s.io", "VolumeAttachment") => &["spec"],
        ("storage.k8s.io", "VolumeAttributesClass") => &["driverName", "parameters"],
        _ => &[],
    }
}

/// A field that is no longer written gets its default again. That is no change if the live value
/// is the default.
fn falls_back_to_default(before: Option<&Json>, new: &Json, changed: &FieldPath) -> bool {
    /// The name of a field, and its default as JSON.
    const DEFAULTS: &[(&str, &str)] = &[
        ("apiGroup", r#""rbac.authorization.k8s.io""#),
        ("attachRequired", "true"),
        ("completionMode", r#""NonIndexed""#),
        ("completions", "1"),
        ("dnsPolicy", r#""ClusterFirst""#),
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

    let Some(before) = before else { return false };
    let Some(name) = changed.0.last().and_then(Step::as_key) else { return false };
    let is_default = match changed.parent().and_then(|parent| new.at(&parent)) {
        Some(container) if name == "imagePullPolicy" => {
            defaults::of_field("Container", name, container).is_none_or(|policy| policy == *before)
        }
        _ => DEFAULTS.contains(&(name, before.to_string().as_str())),
    };
    is_default && new.at(changed).is_none_or(|after| Field::root(after).is_unset())
}

/// One change within an update of a built-in object.
struct Update<'a> {
    old: Field<'a>,
    new: Field<'a>,
    changed: &'a FieldPath,
}

/// The restriction that a change breaks.
struct Restriction {
    field: FieldPath,
    /// The rest of a sentence about the field.
    clause: &'static str,
}

impl Update<'_> {
    /// Mirrors `ValidateJobSpecUpdate` in `pkg/apis/batch/validation`.
    fn job(&self) -> Option<Restriction> {
        const SCHEDULING_FIELDS: &[&str] = &[
            "spec.template.metadata",
            "spec.template.spec.nodeSelector",
            "spec.template.spec.tolerations",
            "spec.template.spec.affinity",
            "spec.template.spec.schedulingGates",
        ];

        // An indexed Job may be resized, if `completions` stays equal to `parallelism`.
        let parallelism = self.new.get("spec.parallelism").int().unwrap_or(1);
        let is_elastic = self.old.get("spec.completionMode").is("Indexed")
            && self.new.get("spec.completions").int().is_none_or(|count| count == parallelism);
        if is_elastic && self.touches(&["spec.completions"]) {
            return None;
        }

        let has_never_started =
            self.old.get("spec.suspend").is_true() && self.old.get("status.startTime").is_unset();
        if has_never_started && self.touches(SCHEDULING_FIELDS) {
            return None;
        }

        self.immutable(&[
            "spec.template",
            "spec.selector",
            "spec.completions",
            "spec.completionMode",
            "spec.podFailurePolicy",
            "spec.backoffLimitPerIndex",
            "spec.managedBy",
            "spec.successPolicy",
        ])
    }

    /// Mirrors `ValidatePodUpdate` in `pkg/apis/core/validation`.
    fn pod(&self) -> Option<Restriction> {
        const MUTABLE: &[&str] = &[
            "spec.containers.*.image",
            "spec.initContainers.*.image",
            "spec.tolerations",
            "spec.schedulingGates",
        ];
        const MUTABLE_WHILE_GATED: &[&str] = &["spec.nodeSelector", "spec.affinity"];

        let is_gated = self.old.get("spec.schedulingGates").is_set();
        if self.touches(MUTABLE) || (is_gated && self.touches(MUTABLE_WHILE_GATED)) {
            return None;
        }

        if let Some(field) = self.changed_field(&["spec.activeDeadlineSeconds"]) {
            let before = self.old.get("spec.activeDeadlineSeconds").int()?;
            let after = self.new.get("spec.activeDeadlineSeconds").int();
            if after.is_some_and(|after| after <= before) {
                return None;
            }
            return Some(Restriction { field, clause: "can only be lowered" });
        }
        self.restrict(&["spec.*"], "cannot change: little but the images of a Pod can")
    }

    /// Mirrors `ValidatePersistentVolumeClaimUpdate` in `pkg/apis/core/validation`.
    fn claim(&self) -> Option<Restriction> {
        if self.touches(&["spec.volumeName"]) {
            return self.immutable_once_set(&["spec.volumeName"]);
        }
        if let Some(field) = self.changed_field(&["spec.storageClassName"]) {
            // An empty class means "no class", so only an absent one can be filled in.
            self.old.value.at(&field)?;
            return Some(Restriction { field, clause: "cannot change once it is set" });
        }

        let mutable_once_bound = ["spec.resources.requests", "spec.volumeAttributesClassName"];
        let Some(field) = self.changed_field(&mutable_once_bound) else {
            return self.immutable(&["spec.*"]);
        };
        if !self.old.get("status.phase").is("Bound") {
            return Some(Restriction { field, clause: "cannot change until the claim is bound" });
        }

        // A request may be lowered after a failed expansion, but only to above the real capacity.
        let old_size = self.old.get("spec.resources.requests.storage").quantity()?;
        let new_size = self.new.get("spec.resources.requests.storage").quantity()?;
        let capacity = self.old.get("status.capacity.storage").quantity();
        let shrinks = new_size < old_size && capacity.is_none_or(|capacity| new_size <= capacity);
        if shrinks && self.touches(&["spec.resources"]) {
            return Some(Restriction { field, clause: "cannot shrink" });
        }
        None
    }

    /// Mirrors `ValidatePersistentVolumeUpdate` in `pkg/apis/core/validation`.
    fn persistent_volume(&self) -> Option<Restriction> {
        const MUTABLE: &[&str] = &[
            "spec.capacity",
            "spec.accessModes",
            "spec.claimRef",
            "spec.persistentVolumeReclaimPolicy",
            "spec.storageClassName",
            "spec.mountOptions",
            "spec.volumeAttributesClassName",
        ];
        const SET_ONCE: &[&str] = &["spec.nodeAffinity", "spec.csi.controllerExpandSecretRef"];

        if self.touches(MUTABLE) {
            None
        } else if self.touches(SET_ONCE) {
            self.immutable_once_set(SET_ONCE)
        } else {
            self.immutable(&["spec.*"])
        }
    }

    /// Mirrors `ValidateServiceUpdate` and `validateUpgradeDowngradeClusterIPs` in
    /// `pkg/apis/core/validation`.
    fn service(&self) -> Option<Restriction> {
        let old_type = self.old.get("spec.type").text_or("ClusterIP")?;
        let new_type = self.new.get("spec.type").text_or("ClusterIP")?;
        if old_type == "ExternalName" || new_type == "ExternalName" {
            return None;
        }
        let stays_load_balancer = old_type == "LoadBalancer" && new_type == "LoadBalancer";
        if stays_load_balancer && self.touches(&["spec.loadBalancerClass"]) {
            return self.immutable(&["spec.loadBalancerClass"]);
        }

        // The server keeps what it has allocated, if the update leaves it out.
        let after = Field::root(self.new.value.at(self.changed)?);
        if !after.is_set() || after.int() == Some(0) {
            return None;
        }
        // A second address may be added or removed.
        if self.touches(&["spec.clusterIPs"]) && primary_ip(&self.old) == primary_ip(&self.new) {
            return None;
        }
        self.immutable_once_set(&["spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort"])
    }

    /// Mirrors `ValidateSecretUpdate` and `ValidateConfigMapUpdate` in `pkg/apis/core/validation`.
    fn secret_or_config_map(&self) -> Option<Restriction> {
        const CONTENT: &[&str] = &["data", "binaryData", "stringData", "immutable"];

        if self.old.get("immutable").is_true() && self.touches(CONTENT) {
            return self.restrict(CONTENT, "cannot change while `immutable` is true");
        }
        self.immutable(&["type"])
    }

    /// Mirrors `ValidateNodeUpdate` in `pkg/apis/core/validation`.
    fn node(&self) -> Option<Restriction> {
        self.immutable_once_set(&["spec.podCIDR", "spec.podCIDRs", "spec.providerID"])
    }

    fn immutable(&self, patterns: &[&str]) -> Option<Restriction> {
        self.restrict(patterns, "cannot change")
    }

    fn immutable_once_set(&self, patterns: &[&str]) -> Option<Restriction> {
        let restriction = self.restrict(patterns, "cannot change once it is set")?;
        let before = Field::root(self.old.value.at(&restriction.field)?);
        if before.is_set() { Some(restriction) } else { None }
    }

    fn restrict(&self, patterns: &[&str], clause: &'static str) -> Option<Restriction> {
        Some(Restriction { field: self.changed_field(patterns)?, clause })
    }

    fn touches(&self, patterns: &[&str]) -> bool {
        self.changed_field(patterns).is_some()
    }

    /// Returns the field that contains the change, if it matches one of the dotted patterns. A `*`
    /// matches any key or index.
    fn changed_field(&self, patterns: &[&str]) -> Option<FieldPath> {
        for pattern in patterns {
            let keys = pattern.split('.');
            let Some(steps) = self.changed.0.get(..keys.clone().count()) else { continue };
            if keys.zip(steps).all(|(key, step)| key == "*" || step.as_key() == Some(key)) {
                return Some(FieldPath(steps.to_vec()));
            }
        }
        None
    }
}

fn primary_ip<'a>(service: &Field<'a>) -> Option<&'a Json> {
    service.get("spec.clusterIPs").value.items().first()
}
