//! What the waits of `kubernetes_manifest` and `kubectl_manifest` share.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{ApiResource, nearest};

pub(crate) const TIMES_OUT: &str = "so apply waits until it times out";

/// The kinds whose conditions only their own controller sets: the group, the kind and the types.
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

pub(crate) fn fault(span: Span, message: String) -> Finding {
    Finding::new(Code::WaitField, span, message)
}

pub(crate) fn condition_fault(condition: &Value, kind: Option<&ApiResource>) -> Option<Finding> {
    kind.and_then(|kind| no_conditions(condition, kind).or_else(|| type_fault(condition, kind)))
        .or_else(|| status_fault(condition))
}

fn no_conditions(condition: &Value, kind: &ApiResource) -> Option<Finding> {
    let may_have = match kind.schema.property("status") {
        Some(status) => status.preserve_unknown_fields || status.member("conditions").is_some(),
        None => kind.schema.preserve_unknown_fields,
    };
    (!may_have).then(|| {
        fault(
            condition.origin,
            format!("a {} has no `status.conditions`, {TIMES_OUT}", kind.gvk.kind),
        )
    })
}

fn type_fault(condition: &Value, kind: &ApiResource) -> Option<Finding> {
    let (_, name, types) =
        KNOWN_CONDITIONS.iter().find(|(group, name, _)| kind.gvk.is(group, name))?;
    let entry = condition.entry("type")?;
    // A name with a domain is an add-on's.
    let written = entry
        .value
        .as_str()
        .filter(|written| !types.contains(written) && !written.contains('/'))?;
    let message =
        format!("a {name} has no condition {written}, only {}, {TIMES_OUT}", types.join(", "));
    let meant = nearest(written, types.iter().copied()).unwrap_or(types[0]);
    Some(fault(entry.key_span, message).with_fixes([ProposedFix::set_at(entry.key_span, meant)]))
}

fn status_fault(condition: &Value) -> Option<Finding> {
    let status = condition.entry("status")?;
    let written = status
        .value
        .as_str()
        .map(str::to_owned)
        .or_else(|| Some(status.value.as_bool()?.to_string()))?;
    let meant = ["True", "False", "Unknown"]
        .into_iter()
        .find(|meant| meant.eq_ignore_ascii_case(&written) && *meant != written)?;
    let message = format!("a condition's status is \"{meant}\", and case counts, {TIMES_OUT}");
    Some(fault(status.key_span, message).with_fixes([ProposedFix::set_at(status.key_span, meant)]))
}
