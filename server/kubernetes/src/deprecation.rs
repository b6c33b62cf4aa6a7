//! The built-in API versions that are deprecated or removed. This is a table, since a server
//! publishes nothing about a version that it no longer serves.

mod fields;

pub use self::fields::deprecated_fields;
use crate::identity::Gvk;

/// Each release is a minor version of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deprecation {
    pub deprecated_in: u32,
    /// The first release that does not serve it.
    pub removed_in: Option<u32>,
    /// The `apiVersion` that serves the same kind.
    pub replacement: Option<&'static str>,
    /// What to do, if changing `apiVersion` is not enough.
    pub note: Option<&'static str>,
}

impl Deprecation {
    pub fn is_removed_in(&self, minor: u32) -> bool {
        self.removed_in.is_some_and(|removed| removed <= minor)
    }

    pub fn is_deprecated_in(&self, minor: u32) -> bool {
        self.deprecated_in <= minor
    }

    fn removed(self, minor: u32) -> Deprecation {
        Deprecation { removed_in: Some(minor), ..self }
    }

    fn replaced_by(self, api_version: &'static str) -> Deprecation {
        Deprecation { replacement: Some(api_version), ..self }
    }

    fn with_note(self, note: &'static str) -> Deprecation {
        Deprecation { note: Some(note), ..self }
    }
}

fn deprecated(minor: u32) -> Deprecation {
    Deprecation { deprecated_in: minor, removed_in: None, replacement: None, note: None }
}

const AUTOSCALER_NOTE: &str = "each metric's goal moves into `target`";
const CRD_NOTE: &str = "each of `spec.versions` has its own structural `schema` there";
const CSR_NOTE: &str = "`spec.signerName` and `spec.usages` are required there";
const DEVICE_REQUEST_NOTE: &str = "a request's fields move into `exactly`";
const DISRUPTION_BUDGET_NOTE: &str =
    "an empty `selector` there selects every pod of the namespace, not none";
const ENDPOINTS_NOTE: &str = "use EndpointSlice in discovery.k8s.io/v1";
const ENDPOINT_SLICE_NOTE: &str = "`topology` becomes `nodeName` and `zone`";
const INGRESS_NOTE: &str =
    "backends become `service.name` and `service.port`, and each path needs a `pathType`";
const POD_SECURITY_NOTE: &str = "use Pod Security Admission labels on the namespace";
const SELECTOR_NOTE: &str = "`spec.selector` is required there";
const SHARES_NOTE: &str = "`assuredConcurrencyShares` becomes `nominalConcurrencyShares`";
const WEBHOOK_NOTE: &str = "`sideEffects` and `admissionReviewVersions` are required there";

/// Upstream, each Go type gives these facts in its generated `APILifecycle*` methods.
///
/// Mirrors `WarningMessage` in `k8s.io/apiserver/pkg/endpoints/deprecation`.
pub fn lookup(gvk: &Gvk) -> Option<Deprecation> {
    let deprecation = match (gvk.api_version().as_str(), gvk.kind.as_str()) {
        ("v1", "Endpoints") => deprecated(33).with_note(ENDPOINTS_NOTE),
        ("v1", "ComponentStatus") => deprecated(19),
        ("extensions/v1beta1", "Deployment" | "DaemonSet" | "ReplicaSet") => {
            deprecated(8).removed(16).replaced_by("apps/v1").with_note(SELECTOR_NOTE)
        }
        ("extensions/v1beta1", "NetworkPolicy") => {
            deprecated(9).removed(16).replaced_by("networking.k8s.io/v1")
        }
        ("extensions/v1beta1", "PodSecurityPolicy") => {
            deprecated(11).removed(16).with_note(POD_SECURITY_NOTE)
        }
        ("extensions/v1beta1", "Ingress") => {
            deprecated(14).removed(22).replaced_by("networking.k8s.io/v1").with_note(INGRESS_NOTE)
        }
        (
            "apps/v1beta1",
            "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet" | "ControllerRevision",
        ) => deprecated(8).removed(16).replaced_by("apps/v1").with_note(SELECTOR_NOTE),
        (
            "apps/v1beta2",
            "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet" | "ControllerRevision",
        ) => deprecated(9).removed(16).replaced_by("apps/v1"),
        (
            "admissionregistration.k8s.io/v1beta1",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => deprecated(16)
            .removed(22)
            .replaced_by("admissionregistration.k8s.io/v1")
            .with_note(WEBHOOK_NOTE),
        (
            "admissionregistration.k8s.io/v1alpha1",
            "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding",
        ) => deprecated(29).removed(32).replaced_by("admissionregistration.k8s.io/v1"),
        (
            "admissionregistration.k8s.io/v1beta1",
            "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding",
        ) => deprecated(31).removed(34).replaced_by("admissionregistration.k8s.io/v1"),
        ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition") => {
            deprecated(16).removed(22).replaced_by("apiextensions.k8s.io/v1").with_note(CRD_NOTE)
        }
        ("apiregistration.k8s.io/v1beta1", "APIService") => {
            deprecated(19).removed(22).replaced_by("apiregistration.k8s.io/v1")
        }
        ("authentication.k8s.io/v1beta1", "TokenReview") => {
            deprecated(19).removed(22).replaced_by("authentication.k8s.io/v1")
        }
        (
            "authorization.k8s.io/v1beta1",
            "SubjectAccessReview"
            | "LocalSubjectAccessReview"
            | "SelfSubjectAccessReview"
            | "SelfSubjectRulesReview",
        ) => deprecated(19).removed(22).replaced_by("authorization.k8s.io/v1"),
        ("autoscaling/v2beta1", "HorizontalPodAutoscaler") => {
            deprecated(22).removed(25).replaced_by("autoscaling/v2").with_note(AUTOSCALER_NOTE)
        }
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler") => {
            deprecated(23).removed(26).replaced_by("autoscaling/v2")
        }
        ("batch/v2alpha1", "CronJob") => deprecated(8).removed(21).replaced_by("batch/v1"),
        ("batch/v1beta1", "CronJob") => deprecated(21).removed(25).replaced_by("batch/v1"),
        ("certificates.k8s.io/v1beta1", "CertificateSigningRequest") => {
            deprecated(19).removed(22).replaced_by("certificates.k8s.io/v1").with_note(CSR_NOTE)
        }
        ("coordination.k8s.io/v1beta1", "Lease") => {
            deprecated(19).removed(22).replaced_by("coordination.k8s.io/v1")
        }
        ("discovery.k8s.io/v1beta1", "EndpointSlice") => deprecated(21)
            .removed(25)
            .replaced_by("discovery.k8s.io/v1")
            .with_note(ENDPOINT_SLICE_NOTE),
        ("events.k8s.io/v1beta1", "Event") => {
            deprecated(22).removed(25).replaced_by("events.k8s.io/v1")
        }
        ("flowcontrol.apiserver.k8s.io/v1alpha1", "FlowSchema" | "PriorityLevelConfiguration") => {
            deprecated(20)
                .removed(21)
                .replaced_by("flowcontrol.apiserver.k8s.io/v1")
                .with_note(SHARES_NOTE)
        }
        ("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema" | "PriorityLevelConfiguration") => {
            deprecated(23)
                .removed(26)
                .replaced_by("flowcontrol.apiserver.k8s.io/v1")
                .with_note(SHARES_NOTE)
        }
        ("flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema" | "PriorityLevelConfiguration") => {
            deprecated(26)
                .removed(29)
                .replaced_by("flowcontrol.apiserver.k8s.io/v1")
                .with_note(SHARES_NOTE)
        }
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema" | "PriorityLevelConfiguration") => {
            deprecated(29).removed(32).replaced_by("flowcontrol.apiserver.k8s.io/v1")
        }
        ("networking.k8s.io/v1beta1", "Ingress") => {
            deprecated(19).removed(22).replaced_by("networking.k8s.io/v1").with_note(INGRESS_NOTE)
        }
        ("networking.k8s.io/v1beta1", "IngressClass") => {
            deprecated(19).removed(22).replaced_by("networking.k8s.io/v1")
        }
        ("networking.k8s.io/v1beta1", "IPAddress" | "ServiceCIDR") => {
            deprecated(34).removed(37).replaced_by("networking.k8s.io/v1")
        }
        ("node.k8s.io/v1beta1", "RuntimeClass") => {
            deprecated(22).removed(25).replaced_by("node.k8s.io/v1")
        }
        ("policy/v1beta1", "PodDisruptionBudget") => {
            deprecated(21).removed(25).replaced_by("policy/v1").with_note(DISRUPTION_BUDGET_NOTE)
        }
        ("policy/v1beta1", "PodSecurityPolicy") => {
            deprecated(21).removed(25).with_note(POD_SECURITY_NOTE)
        }
        (
            "rbac.authorization.k8s.io/v1beta1",
            "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding",
        ) => deprecated(17).removed(22).replaced_by("rbac.authorization.k8s.io/v1"),
        (
            "resource.k8s.io/v1beta1",
            "DeviceClass" | "ResourceClaim" | "ResourceClaimTemplate" | "ResourceSlice",
        ) => deprecated(35)
            .removed(38)
            .replaced_by("resource.k8s.io/v1")
            .with_note(DEVICE_REQUEST_NOTE),
        (
            "resource.k8s.io/v1beta2",
            "DeviceClass" | "ResourceClaim" | "ResourceClaimTemplate" | "ResourceSlice",
        ) => deprecated(36).removed(39).replaced_by("resource.k8s.io/v1"),
        ("scheduling.k8s.io/v1beta1", "PriorityClass") => {
            deprecated(14).removed(22).replaced_by("scheduling.k8s.io/v1")
        }
        (
            "storage.k8s.io/v1beta1",
            "CSIDriver" | "CSINode" | "StorageClass" | "VolumeAttachment",
        ) => deprecated(19).removed(22).replaced_by("storage.k8s.io/v1"),
        ("storage.k8s.io/v1beta1", "CSIStorageCapacity") => {
            deprecated(24).removed(27).replaced_by("storage.k8s.io/v1")
        }
        ("storage.k8s.io/v1beta1", "VolumeAttributesClass") => {
            deprecated(34).removed(37).replaced_by("storage.k8s.io/v1")
        }
        _ => return None,
    };
    Some(deprecation)
}

/// Returns 34 for `1.34`, `v1.34.3` or `v1.34.3-eks-1`.
pub fn parse_minor_version(version: &str) -> Option<u32> {
    let rest = version.strip_prefix('v').unwrap_or(version).strip_prefix("1.")?;
    rest.split(['.', '-', '+']).next()?.parse().ok()
}
