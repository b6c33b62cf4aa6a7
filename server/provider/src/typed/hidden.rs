//! The live keys and items that the provider leaves out of its state. They are never drift.

use kubetf_hcl::Value;
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::Json;
use regex::Regex;

use super::schema::{FieldFlag, FieldSchema};

/// Mirrors `builtInTolerations` in the provider's `kubernetes/structures_pod.go`.
const NODE_CONDITIONS: [&str; 7] = [
    "not-ready",
    "unreachable",
    "unschedulable",
    "memory-pressure",
    "disk-pressure",
    "pid-pressure",
    "network-unavailable",
];

/// Whether a label or annotation in an object's own metadata is hidden unless it is configured.
///
/// Mirrors `flattenMetadata` in the provider's `kubernetes/structures.go`.
pub(super) fn is_unmanaged_key(
    field: &FieldSchema,
    key: &str,
    provider: Option<&Provider>,
) -> bool {
    let setting = match field.name {
        "labels" => "ignore_labels",
        "annotations" => "ignore_annotations",
        _ => return false,
    };
    let patterns = provider.and_then(|provider| provider.body.get(setting));
    is_internal_key(key) || patterns.is_some_and(|patterns| may_match(patterns, key))
}

/// Mirrors `isInternalKey` in the provider's `kubernetes/structures.go`.
fn is_internal_key(key: &str) -> bool {
    let host = key.split('/').next().unwrap_or(key);
    if matches!(host, "app.kubernetes.io" | "service.beta.kubernetes.io") {
        return false;
    }
    host.ends_with("kubernetes.io") || key.contains("deprecated.daemonset.template.generation")
}

/// A pattern that is unknown may match anything. Mirrors `ignoreKey` in the provider's
/// `kubernetes/structures.go`.
fn may_match(patterns: &Value, key: &str) -> bool {
    let Some(patterns) = patterns.as_items() else { return patterns.is_unknown() };
    patterns.iter().any(|pattern| match pattern.as_str() {
        Some(pattern) => Regex::new(pattern).is_ok_and(|regex| regex.is_match(key)),
        None => pattern.is_unknown(),
    })
}

/// The server adds these labels to a Job, and the provider hides them even if they are configured.
///
/// Mirrors `removeGeneratedLabels` in the provider's `kubernetes/structure_job.go`.
pub(super) fn is_job_label(field: &FieldSchema, key: &str) -> bool {
    let name = key.strip_prefix("batch.kubernetes.io/").unwrap_or(key);
    field.has(FieldFlag::HidesJobLabels) && matches!(name, "controller-uid" | "job-name")
}

pub(super) fn is_hidden_item(field: &FieldSchema, item: &Json) -> bool {
    (field.has(FieldFlag::HidesNodeTolerations) && is_node_toleration(item))
        || (field.has(FieldFlag::HidesToken) && is_token(item))
}

/// Mirrors `flattenTolerations` in the provider's `kubernetes/structures_pod.go`.
pub(super) fn is_node_toleration(toleration: &Json) -> bool {
    let key = toleration.get("key").and_then(Json::as_str).unwrap_or_default();
    key.strip_prefix("node.kubernetes.io/")
        .is_some_and(|condition| NODE_CONDITIONS.contains(&condition))
}

/// Whether the item is the volume, mount or Secret that carries a service account's token.
///
/// Mirrors `flattenPodSpec` in the provider's `kubernetes/structures_pod.go`, and
/// `flattenContainers` in the provider's `kubernetes/structures_container.go`.
fn is_token(item: &Json) -> bool {
    let name = item.get("name").and_then(Json::as_str).unwrap_or_default();
    name.starts_with("kube-api-access")
        || name.rsplit_once("-token-").is_some_and(|(_, suffix)| suffix.len() == 5)
}
