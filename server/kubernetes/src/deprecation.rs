//! Built-in API versions that are removed or on their way out. A server publishes nothing of those
//! it has dropped.

use crate::identity::Gvk;

/// Releases are minor versions of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deprecation {
    pub deprecated_in: u32,
    /// The first release that does not serve it.
    pub removed_in: Option<u32>,
    /// The `apiVersion` that serves the same kind.
    pub replacement: Option<&'static str>,
    /// What to do, where changing `apiVersion` is not enough.
    pub note: Option<&'static str>,
}

impl Deprecation {
    pub fn is_removed_in(&self, minor: u32) -> bool {
        self.removed_in.is_some_and(|removed| removed <= minor)
    }

    pub fn is_deprecated_in(&self, minor: u32) -> bool {
        self.deprecated_in <= minor
    }
}

pub fn lookup(gvk: &Gvk) -> Option<Deprecation> {
    let api_version = gvk.api_version();
    let matches =
        |row: &&Row| row.0 == api_version && row.1.split(' ').any(|kind| kind == gvk.kind);
    let &(_, _, deprecated, removed, successor, note) = DEPRECATIONS.iter().find(matches)?;
    let given = |text: &'static str| (!text.is_empty()).then_some(text);
    Some(Deprecation {
        deprecated_in: deprecated,
        removed_in: (removed != NEVER).then_some(removed),
        replacement: given(successor),
        note: given(note),
    })
}

/// 34 from `1.34`, `v1.34.3` or `v1.34.3-eks-1`.
pub fn parse_minor_version(version: &str) -> Option<u32> {
    let rest = version.strip_prefix('v').unwrap_or(version).strip_prefix("1.")?;
    rest.split(['.', '-', '+']).next()?.parse().ok()
}

/// The `apiVersion`, its kinds, deprecated in, removed in, the successor, and a note.
type Row = (&'static str, &'static str, u32, u32, &'static str, &'static str);

const NEVER: u32 = u32::MAX;
const WORKLOADS: &str = "Deployment DaemonSet ReplicaSet StatefulSet ControllerRevision";
const SELECTOR: &str = "`spec.selector` is required there";
const BACKENDS: &str =
    "backends become `service.name` and `service.port`, and each path needs a `pathType`";
const POD_SECURITY: &str = "use Pod Security Admission labels on the namespace";
const WEBHOOKS: &str = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";
const POLICIES: &str = "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const ROLES: &str = "Role RoleBinding ClusterRole ClusterRoleBinding";
const FLOWS: &str = "FlowSchema PriorityLevelConfiguration";
const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io/v1";
const SHARES: &str = "`assuredConcurrencyShares` becomes `nominalConcurrencyShares`";
const DEVICES: &str = "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice";

#[rustfmt::skip]
const DEPRECATIONS: &[Row] = &[
    ("v1", "Endpoints", 33, NEVER, "", "use EndpointSlice in discovery.k8s.io/v1"),
    ("v1", "ComponentStatus", 19, NEVER, "", ""),
    ("extensions/v1beta1", "Deployment DaemonSet ReplicaSet", 8, 16, "apps/v1", SELECTOR),
    ("extensions/v1beta1", "NetworkPolicy", 9, 16, "networking.k8s.io/v1", ""),
    ("extensions/v1beta1", "PodSecurityPolicy", 11, 16, "", POD_SECURITY),
    ("extensions/v1beta1", "Ingress", 14, 22, "networking.k8s.io/v1", BACKENDS),
    ("apps/v1beta1", WORKLOADS, 8, 16, "apps/v1", SELECTOR),
    ("apps/v1beta2", WORKLOADS, 9, 16, "apps/v1", ""),
    ("admissionregistration.k8s.io/v1beta1", WEBHOOKS, 16, 22, ADMISSION, "`sideEffects` and `admissionReviewVersions` are required there"),
    ("admissionregistration.k8s.io/v1alpha1", POLICIES, 29, 32, ADMISSION, ""),
    ("admissionregistration.k8s.io/v1beta1", POLICIES, 31, 34, ADMISSION, ""),
    ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 16, 22, "apiextensions.k8s.io/v1", "each of `spec.versions` has its own structural `schema` there"),
    ("apiregistration.k8s.io/v1beta1", "APIService", 19, 22, "apiregistration.k8s.io/v1", ""),
    ("authentication.k8s.io/v1beta1", "TokenReview", 19, 22, "authentication.k8s.io/v1", ""),
    ("authorization.k8s.io/v1beta1", "SubjectAccessReview LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview", 19, 22, "authorization.k8s.io/v1", ""),
    ("autoscaling/v2beta1", "HorizontalPodAutoscaler", 22, 25, "autoscaling/v2", "each metric's goal moves into `target`"),
    ("autoscaling/v2beta2", "HorizontalPodAutoscaler", 23, 26, "autoscaling/v2", ""),
    ("batch/v2alpha1", "CronJob", 8, 21, "batch/v1", ""),
    ("batch/v1beta1", "CronJob", 21, 25, "batch/v1", ""),
    ("certificates.k8s.io/v1beta1", "CertificateSigningRequest", 19, 22, "certificates.k8s.io/v1", "`spec.signerName` and `spec.usages` are required there"),
    ("coordination.k8s.io/v1beta1", "Lease", 19, 22, "coordination.k8s.io/v1", ""),
    ("discovery.k8s.io/v1beta1", "EndpointSlice", 21, 25, "discovery.k8s.io/v1", "`topology` becomes `nodeName` and `zone`"),
    ("events.k8s.io/v1beta1", "Event", 22, 25, "events.k8s.io/v1", ""),
    ("flowcontrol.apiserver.k8s.io/v1alpha1", FLOWS, 20, 21, FLOW_CONTROL, SHARES),
    ("flowcontrol.apiserver.k8s.io/v1beta1", FLOWS, 23, 26, FLOW_CONTROL, SHARES),
    ("flowcontrol.apiserver.k8s.io/v1beta2", FLOWS, 26, 29, FLOW_CONTROL, SHARES),
    ("flowcontrol.apiserver.k8s.io/v1beta3", FLOWS, 29, 32, FLOW_CONTROL, ""),
    ("networking.k8s.io/v1beta1", "Ingress", 19, 22, "networking.k8s.io/v1", BACKENDS),
    ("networking.k8s.io/v1beta1", "IngressClass", 19, 22, "networking.k8s.io/v1", ""),
    ("networking.k8s.io/v1beta1", "IPAddress ServiceCIDR", 34, 37, "networking.k8s.io/v1", ""),
    ("node.k8s.io/v1beta1", "RuntimeClass", 22, 25, "node.k8s.io/v1", ""),
    ("policy/v1beta1", "PodDisruptionBudget", 21, 25, "policy/v1", "an empty `selector` there selects every pod of the namespace, not none"),
    ("policy/v1beta1", "PodSecurityPolicy", 21, 25, "", POD_SECURITY),
    ("rbac.authorization.k8s.io/v1beta1", ROLES, 17, 22, "rbac.authorization.k8s.io/v1", ""),
    ("resource.k8s.io/v1beta1", DEVICES, 35, 38, "resource.k8s.io/v1", "a request's fields move into `exactly`"),
    ("resource.k8s.io/v1beta2", DEVICES, 36, 39, "resource.k8s.io/v1", ""),
    ("scheduling.k8s.io/v1beta1", "PriorityClass", 14, 22, "scheduling.k8s.io/v1", ""),
    ("storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", 19, 22, "storage.k8s.io/v1", ""),
    ("storage.k8s.io/v1beta1", "CSIStorageCapacity", 24, 27, "storage.k8s.io/v1", ""),
    ("storage.k8s.io/v1beta1", "VolumeAttributesClass", 34, 37, "storage.k8s.io/v1", ""),
];
