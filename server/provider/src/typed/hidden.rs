//! The live keys and items that the provider leaves out of its state, and that are therefore never
//! drift.

use kubetf_hcl::Value;
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::Json;
use regex::Regex;

use super::schema::{FieldFlag, FieldSchema};

/// Whether a label or annotation in an object's own metadata is hidden unless it is configured.
pub(super) fn is_unmanaged_key(
    field: &FieldSchema,
    key: &str,
    provider: Option<&Provider>,
) -> bool {
    let patterns = match field.name {
        "labels" => "ignore_labels",
        "annotations" => "ignore_annotations",
        _ => return false,
    };
    is_internal(key)
        || provider
            .and_then(|provider| provider.body.get(patterns))
            .is_some_and(|it| may_match(it, key))
}

fn is_internal(key: &str) -> bool {
    let host = key.split('/').next().unwrap_or(key);
    match host {
        "app.kubernetes.io" | "service.beta.kubernetes.io" => false,
        _ => {
            host.ends_with("kubernetes.io")
                || key.contains("deprecated.daemonset.template.generation")
        }
    }
}

/// A pattern that is not known may match anything.
fn may_match(patterns: &Value, key: &str) -> bool {
    let matches = |pattern: &Value| match pattern.as_str() {
        Some(pattern) => Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(key)),
        None => pattern.is_unknown(),
    };
    patterns.is_unknown()
        || patterns.as_items().is_some_and(|patterns| patterns.iter().any(matches))
}

/// The server adds these to a Job. They are hidden even if configured.
pub(super) fn is_job_label(field: &FieldSchema, key: &str) -> bool {
    let name = key.strip_prefix("batch.kubernetes.io/").unwrap_or(key);
    field.is(FieldFlag::HidesJobLabels) && matches!(name, "controller-uid" | "job-name")
}

pub(super) fn is_hidden_item(field: &FieldSchema, item: &Json) -> bool {
    field.is(FieldFlag::HidesNodeTolerations) && is_node_toleration(item)
        || field.is(FieldFlag::HidesToken) && is_token(item)
}

pub(super) fn is_node_toleration(toleration: &Json) -> bool {
    const CONDITIONS: [&str; 7] = [
        "not-ready",
        "unreachable",
        "unschedulable",
        "memory-pressure",
        "disk-pressure",
        "pid-pressure",
        "network-unavailable",
    ];
    let condition = toleration
        .get("key")
        .and_then(Json::as_str)
        .and_then(|key| key.strip_prefix("node.kubernetes.io/"));
    condition.is_some_and(|condition| CONDITIONS.contains(&condition))
}

/// The volume, mount or Secret that carries a service account's token.
fn is_token(item: &Json) -> bool {
    let name = item.get("name").and_then(Json::as_str).unwrap_or_default();
    name.starts_with("kube-api-access")
        || name.rsplit_once("-token-").is_some_and(|(_, suffix)| suffix.len() == 5)
}
