//! What the waits of `kubernetes_manifest` and `kubectl_manifest` share: conditions that can never
//! be met.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{ApiResource, nearest};

pub(crate) const TIMES_OUT: &str = "so apply waits until it times out";

/// Only their own controller sets the conditions of these kinds. Each row has the group, the kind
/// and the condition types.
const KNOWN_CONDITIONS: [(&str, &str, &[&str]); 4] = [
    ("apps", "Deployment", &["Available", "Progressing", "ReplicaFailure"]),
    ("batch", "Job", &["Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet"]),
    ("apiregistration.k8s.io", "APIService", &["Available"]),
    (
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        &[
            "Established",
            "NamesAccepted",
            "NonStructuralSchema",
            "Terminating",
            "KubernetesAPIApprovalPolicyConformant",
            "StorageMigrating",
        ],
    ),
];

pub(crate) fn wait_finding(span: Span, message: String) -> Finding {
    Finding::new(Code::WaitField, span, message)
}

/// Both providers look in `status.conditions` for the exact type and status.
///
/// Mirrors `ConditionsWaiter.Wait` in the Kubernetes provider's `manifest/provider/waiter.go`, and
/// `waitForConditions` in the kubectl provider's `kubernetes/resource_kubectl_manifest.go`.
pub(crate) fn check_condition(condition: &Value, kind: Option<&ApiResource>) -> Option<Finding> {
    if let Some(kind) = kind {
        if !may_have_conditions(kind) {
            let message = format!("a {} has no `status.conditions`, {TIMES_OUT}", kind.gvk.kind);
            return Some(wait_finding(condition.origin, message));
        }
        if let Some(finding) = check_type(condition, kind) {
            return Some(finding);
        }
    }
    check_status(condition)
}

fn may_have_conditions(kind: &ApiResource) -> bool {
    match kind.schema.property("status") {
        Some(status) => status.preserve_unknown_fields || status.member("conditions").is_some(),
        None => kind.schema.preserve_unknown_fields,
    }
}

fn check_type(condition: &Value, kind: &ApiResource) -> Option<Finding> {
    let (_, name, types) =
        KNOWN_CONDITIONS.iter().find(|(group, name, _)| kind.gvk.is(group, name))?;
    let entry = condition.entry("type")?;
    let written = entry.value.as_str()?;
    // A type with a domain belongs to an add-on, which may set it on any kind.
    if types.contains(&written) || written.contains('/') {
        return None;
    }

    let message =
        format!("a {name} has no condition {written}, only {}, {TIMES_OUT}", types.join(", "));
    let suggestion = nearest(written, types.iter().copied()).unwrap_or(types[0]);
    let fix = ProposedFix::set_at(entry.key_span, suggestion);
    Some(wait_finding(entry.key_span, message).with_fix(fix))
}

fn check_status(condition: &Value) -> Option<Finding> {
    let entry = condition.entry("status")?;
    let written = match entry.value.as_bool() {
        Some(true) => "true",
        Some(false) => "false",
        None => entry.value.as_str()?,
    };
    let status = ["True", "False", "Unknown"]
        .into_iter()
        .find(|status| status.eq_ignore_ascii_case(written) && *status != written)?;

    let message = format!("a condition's status is \"{status}\", and case counts, {TIMES_OUT}");
    let fix = ProposedFix::set_at(entry.key_span, status);
    Some(wait_finding(entry.key_span, message).with_fix(fix))
}
