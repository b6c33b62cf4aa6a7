//! Rules for names, labels, annotations and label selectors.

use super::syntax::Syntax;
use crate::api_resource::ApiResource;
use crate::error_list::ErrorList;
use crate::field::Field;

const KINDS_WITH_SUBDOMAIN_NAMES: &[&str] = &[
    "CSINode",
    "ConfigMap",
    "ControllerRevision",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "EndpointSlice",
    "Endpoints",
    "FlowSchema",
    "HorizontalPodAutoscaler",
    "Ingress",
    "IngressClass",
    "Job",
    "Lease",
    "LimitRange",
    "MutatingWebhookConfiguration",
    "NetworkPolicy",
    "Node",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodTemplate",
    "PriorityClass",
    "ReplicaSet",
    "ReplicationController",
    "ResourceQuota",
    "RuntimeClass",
    "Secret",
    "ServiceAccount",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

/// Mirrors `ValidateObjectMetaAccessor` in `k8s.io/apimachinery/pkg/api/validation`.
pub(super) fn object(object: &Field<'_>, resource: &ApiResource, errors: &mut ErrorList<'_>) {
    // The server answers a TokenReview or the like without storing it, so it needs no name.
    if resource.gvk.kind.ends_with("Review") && !resource.is_custom {
        return;
    }

    let metadata = object.get("metadata");
    name(&metadata, resource, errors);
    job_name_length(object, resource, errors);
    if resource.namespaced {
        Syntax::DnsLabel.check(&metadata.get("namespace"), errors);
    }
    labels_and_annotations(&metadata, errors);
    Syntax::QualifiedName.check_each(&metadata, "finalizers.*", errors);

    let flags = metadata.select("ownerReferences.*.controller");
    if let Some(second) = flags.iter().filter(|flag| flag.is_true()).nth(1) {
        errors.invalid(second, "be false: an object has only one controller");
    }
}

fn name(metadata: &Field<'_>, resource: &ApiResource, errors: &mut ErrorList<'_>) {
    let name = metadata.get("name");
    let prefix = metadata.get("generateName");
    if prefix.is_unset() {
        errors.require(&name);
    }

    let syntax = name_syntax(resource);
    syntax.check(&name, errors);
    if prefix.text().is_some_and(|prefix| !syntax.accepts(&mask_trailing_dash(prefix))) {
        errors.invalid(&prefix, syntax.requirement());
    }
}

fn name_syntax(resource: &ApiResource) -> Syntax {
    if resource.is_custom {
        return Syntax::DnsSubdomain;
    }
    if !resource.schema.name.starts_with("io.k8s.api.") {
        return Syntax::PathSegment;
    }
    match resource.gvk.kind.as_str() {
        // From 1.36 on, a Service's name may start with a digit.
        "Service" if resource.server_minor_version.is_none_or(|minor| minor < 36) => {
            Syntax::Dns1035Label
        }
        "Namespace" | "Service" | "StatefulSet" => Syntax::DnsLabel,
        kind if KINDS_WITH_SUBDOMAIN_NAMES.contains(&kind) => Syntax::DnsSubdomain,
        _ => Syntax::PathSegment,
    }
}

/// A prefix may end in a dash, since the server appends to it.
///
/// Mirrors `maskTrailingDash` in `k8s.io/apimachinery/pkg/api/validation`.
fn mask_trailing_dash(prefix: &str) -> String {
    match prefix.strip_suffix('-') {
        Some(stem) => format!("{stem}a"),
        None => prefix.to_owned(),
    }
}

fn job_name_length(object: &Field<'_>, resource: &ApiResource, errors: &mut ErrorList<'_>) {
    let (max_length, reason) = match (resource.gvk.group.as_str(), resource.gvk.kind.as_str()) {
        ("batch", "CronJob") => (52, "its Jobs' names are made from it"),
        ("batch", "Job") if object.get("spec.manualSelector").is_null_or_false() => {
            (63, "it becomes a label of its pods")
        }
        _ => return,
    };
    let name = object.get("metadata.name");
    if name.text().is_some_and(|name| name.len() > max_length) {
        errors.invalid(&name, format_args!("have at most {max_length} characters: {reason}"));
    }
}

pub(super) fn labels_and_annotations(metadata: &Field<'_>, errors: &mut ErrorList<'_>) {
    labels(&metadata.get("labels"), errors);
    annotations(&metadata.get("annotations"), errors);
}

/// Mirrors `ValidateLabels` in `k8s.io/apimachinery/pkg/apis/meta/v1/validation`.
pub(super) fn labels(labels: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::QualifiedName.check_keys(labels, errors);
    for (_, value) in labels.entries() {
        Syntax::LabelValue.check(&value, errors);
    }
}

/// Mirrors `ValidateAnnotations` in `k8s.io/apimachinery/pkg/api/validation`.
fn annotations(annotations: &Field<'_>, errors: &mut ErrorList<'_>) {
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        if value.is_null() {
            continue;
        }
        bytes += key.len() + value.text().map_or(0, str::len);
        if !Syntax::QualifiedName.accepts(&key.to_lowercase()) {
            errors.invalid_key(&value, Syntax::QualifiedName.requirement());
        }
    }
    if bytes > MAX_ANNOTATION_BYTES {
        errors.invalid(annotations, "hold at most 256 KiB");
    }
}

/// Mirrors `ValidateLabelSelector` in `k8s.io/apimachinery/pkg/apis/meta/v1/validation`.
pub(super) fn selector(selector: &Field<'_>, errors: &mut ErrorList<'_>) {
    labels(&selector.get("matchLabels"), errors);
    for requirement in selector.get("matchExpressions").items() {
        errors.one_of(&requirement.get("operator"), &["In", "NotIn", "Exists", "DoesNotExist"]);
        selector_requirement(&requirement, errors);
        Syntax::LabelValue.check_each(&requirement, "values.*", errors);
    }
}

/// Mirrors `ValidateLabelSelectorRequirement` in `k8s.io/apimachinery/pkg/apis/meta/v1/validation`.
pub(super) fn selector_requirement(requirement: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::QualifiedName.check(&requirement.get("key"), errors);
    let values = requirement.get("values");
    match requirement.get("operator").text() {
        Some("In" | "NotIn") => {
            errors.require_when(&values, " with the operators `In` and `NotIn`");
        }
        Some("Exists" | "DoesNotExist") => {
            errors.forbid(&values, " with the operators `Exists` and `DoesNotExist`");
        }
        _ => {}
    }
}

/// Reports the first term of a workload's selector that the labels of its pods do not meet.
///
/// Mirrors `Requirement.Matches` in `k8s.io/apimachinery/pkg/labels`.
pub(super) fn selector_matches(
    selector: &Field<'_>,
    labels: &Field<'_>,
    errors: &mut ErrorList<'_>,
) {
    for (key, wanted) in selector.get("matchLabels").entries() {
        let label = labels.key(key);
        let Some(text) = wanted.value.as_str() else { continue };
        if label.is_unknown() || label.is(text) {
            continue;
        }
        let note = if label.is_null() { ", which is not set" } else { "" };
        errors
            .invalid(&wanted, format_args!("match the pods' label `{}`{note}", label.path()))
            .quoting(&label);
        return;
    }

    let mut requirements = selector.get("matchExpressions").items();
    if let Some(unmet) = requirements.find(|requirement| is_known_unmet(requirement, labels)) {
        errors.invalid(&unmet, format_args!("match the pods' labels, `{}`", labels.path()));
    }
}

fn is_known_unmet(requirement: &Field<'_>, labels: &Field<'_>) -> bool {
    let Some(key) = requirement.get("key").text() else { return false };
    let label = labels.key(key);
    if !requirement.value.is_known() || label.is_unknown() {
        return false;
    }

    let values = requirement.get("values");
    let is_listed = values.value.items().contains(label.value);
    match requirement.get("operator").text() {
        // An `In` without values has an error of its own.
        Some("In") => !is_listed && !values.is_unset(),
        Some("NotIn") => is_listed,
        Some("Exists") => label.is_null(),
        Some("DoesNotExist") => !label.is_null(),
        _ => false,
    }
}
