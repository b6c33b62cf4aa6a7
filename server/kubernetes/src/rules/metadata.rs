//! Names, labels, annotations and label selectors.

use super::syntax::Syntax;
use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::Json;
use crate::validate::ErrorList;

pub(super) fn object(object: &Field<'_>, kind: &ApiResource, report: &mut ErrorList<'_>) {
    let metadata = object.get("metadata");
    // Reviews and the like are answered and not stored, and need no name.
    if kind.gvk.kind.ends_with("Review") && !kind.is_custom {
        return;
    }
    name(&metadata, kind, object, report);
    if kind.namespaced {
        Syntax::DnsLabel.check(&metadata.get("namespace"), report);
    }
    labels_and_annotations(&metadata, report);
    Syntax::QualifiedName.check_each(&metadata, "finalizers.*", report);
    if let Some(second) =
        metadata.select("ownerReferences.*.controller").iter().filter(|flag| flag.is_true()).nth(1)
    {
        report.invalid(second, "be false: an object has only one controller");
    }
}

fn name(metadata: &Field<'_>, kind: &ApiResource, object: &Field<'_>, report: &mut ErrorList<'_>) {
    const SUBDOMAINS: &str = "CSINode ConfigMap ControllerRevision CronJob DaemonSet Deployment EndpointSlice Endpoints \
        FlowSchema HorizontalPodAutoscaler Ingress IngressClass Job Lease LimitRange MutatingWebhookConfiguration \
        NetworkPolicy Node PersistentVolume PersistentVolumeClaim Pod PodTemplate PriorityClass ReplicaSet \
        ReplicationController ResourceQuota RuntimeClass Secret ServiceAccount StorageClass \
        ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration";
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    if prefix.is_unset() {
        report.require(&name, "");
    }
    let form = match kind.gvk.kind.as_str() {
        _ if kind.is_custom => Syntax::DnsSubdomain,
        _ if !kind.schema.name.starts_with("io.k8s.api.") => Syntax::PathSegment,
        // From 1.36 on a Service's name may start with a digit.
        "Service" if kind.server_minor_version.is_none_or(|minor| minor < 36) => {
            Syntax::Dns1035Label
        }
        "Namespace" | "Service" | "StatefulSet" => Syntax::DnsLabel,
        name if SUBDOMAINS.split(' ').any(|known| known == name) => Syntax::DnsSubdomain,
        _ => Syntax::PathSegment,
    };
    form.check(&name, report);
    if prefix.text().is_some_and(|prefix| {
        !form
            .accepts(&prefix.strip_suffix('-').map_or(prefix.to_owned(), |stem| format!("{stem}a")))
    }) {
        report.invalid(&prefix, form.requirement());
    }
    let (longest, why) = match (kind.gvk.group.as_str(), kind.gvk.kind.as_str()) {
        ("batch", "CronJob") => (52, "its Jobs' names are made from it"),
        ("batch", "Job") if object.get("spec.manualSelector").is_unset() => {
            (63, "it becomes a label of its pods")
        }
        _ => return,
    };
    if name.text().is_some_and(|name| name.len() > longest) {
        report.invalid(&name, format_args!("have at most {longest} characters: {why}"));
    }
}

pub(super) fn template(template: &Field<'_>, report: &mut ErrorList<'_>) {
    labels_and_annotations(&template.get("metadata"), report);
    report.require(&template.get("spec"), "");
}

fn labels_and_annotations(metadata: &Field<'_>, report: &mut ErrorList<'_>) {
    const MAX_ANNOTATION_BYTES: usize = 256 * 1024;
    labels(&metadata.get("labels"), report);
    let annotations = metadata.get("annotations");
    let mut bytes = 0;
    for (key, value) in annotations.entries().filter(|(_, value)| *value.value != Json::Null) {
        bytes += key.len() + value.text().map_or(0, str::len);
        if !Syntax::QualifiedName.accepts(&key.to_lowercase()) {
            report.invalid_key(&value, Syntax::QualifiedName.requirement());
        }
    }
    if bytes > MAX_ANNOTATION_BYTES {
        report.invalid(&annotations, "hold at most 256 KiB");
    }
}

pub(super) fn labels(labels: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::QualifiedName.check_keys(labels, report);
    labels.entries().for_each(|(_, value)| Syntax::LabelValue.check(&value, report));
}

pub(super) fn selector(selector: &Field<'_>, report: &mut ErrorList<'_>) {
    labels(&selector.get("matchLabels"), report);
    for requirement in selector.get("matchExpressions").items() {
        report.one_of(&requirement.get("operator"), &["In", "NotIn", "Exists", "DoesNotExist"]);
        self::requirement(&requirement, report);
        Syntax::LabelValue.check_each(&requirement, "values.*", report);
    }
}

pub(super) fn requirement(requirement: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::QualifiedName.check(&requirement.get("key"), report);
    let values = requirement.get("values");
    match requirement.get("operator").text() {
        Some("In" | "NotIn") => report.require(&values, " with the operators `In` and `NotIn`"),
        Some("Exists" | "DoesNotExist") => {
            report.forbid(&values, " with the operators `Exists` and `DoesNotExist`")
        }
        _ => {}
    }
}

/// Faults the first term of a workload's selector that its pods' labels do not meet.
pub(super) fn selector_matches(
    selector: &Field<'_>,
    labels: &Field<'_>,
    report: &mut ErrorList<'_>,
) {
    for (key, wanted) in selector.get("matchLabels").entries() {
        let label = labels.key(key);
        let Some(text) = wanted.value.as_str().filter(|_| !label.is_unknown()) else { continue };
        if !label.is(text) {
            let lack = if *label.value == Json::Null { ", which is not set" } else { "" };
            report
                .invalid(&wanted, format_args!("match the pods' label `{}`{lack}", label.path()))
                .quoting(&label);
            return;
        }
    }
    for requirement in
        selector.get("matchExpressions").items().filter(|requirement| requirement.value.is_known())
    {
        let Some(label) = requirement.get("key").text().map(|key| labels.key(key)) else {
            continue;
        };
        let (values, exists) = (requirement.get("values"), *label.value != Json::Null);
        let is_listed = values.value.items().contains(label.value);
        let is_met = match requirement.get("operator").text() {
            Some("In") => is_listed || values.is_unset(),
            Some("NotIn") => !is_listed,
            Some("Exists") => exists,
            Some("DoesNotExist") => !exists,
            _ => true,
        };
        if !is_met && !label.is_unknown() {
            report
                .invalid(&requirement, format_args!("match the pods' labels, `{}`", labels.path()));
            return;
        }
    }
}
