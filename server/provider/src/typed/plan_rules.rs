//! The provider's rules between arguments, which fail a plan and which its schema does not show.

use kubetf_finding::{Code, Finding};
use kubetf_hcl::Value;

use crate::arguments::blocks;

/// `body` is the resource's validated body.
pub(super) fn check(resource_type: &str, body: &Value) -> Vec<Finding> {
    let finding = match resource_type.trim_end_matches("_v1") {
        "kubernetes_node_taint" => repeated_taint(body),
        "kubernetes_persistent_volume" => azure_disk_kind(body),
        "kubernetes_annotations" => needs_one_of(body, ["annotations", "template_annotations"]),
        "kubernetes_env" => needs_one_of(body, ["container", "init_container"]),
        "kubernetes_secret" => revision_without_data(body),
        _ => None,
    };
    Vec::from_iter(finding)
}

/// Mirrors the `CustomizeDiff` in the provider's `kubernetes/resource_kubernetes_node_taint.go`.
fn repeated_taint(body: &Value) -> Option<Finding> {
    let keys: Vec<_> =
        blocks(body, "taint").iter().filter_map(|taint| taint.entry("key")).collect();
    let (first, second) = keys.iter().enumerate().find_map(|(index, key)| {
        let name = key.value.as_str()?;
        Some((keys[..index].iter().find(|earlier| earlier.value.as_str() == Some(name))?, key))
    })?;
    let message = "the provider refuses two taints with one `key`, even if their effects differ";
    let mut finding = Finding::new(Code::InvalidValue, second.key_span, message);
    finding.related.push((first.key_span, "the other one".into()));
    Some(finding)
}

/// Mirrors the `CustomizeDiff` in the provider's
/// `kubernetes/resource_kubernetes_persistent_volume_v1.go`.
fn azure_disk_kind(body: &Value) -> Option<Finding> {
    let path = ["spec", "persistent_volume_source", "azure_disk"];
    let disk = path.iter().try_fold(body, |parent, name| blocks(parent, name).first())?;
    let uri = disk.entry("data_disk_uri")?;
    let is_managed = match disk.get("kind") {
        Some(kind) => kind.as_str()? == "Managed",
        None => false,
    };
    let message = match uri.value.as_str()? {
        text if is_managed && text.contains("blob.core.windows.net") => {
            "the provider refuses a blob's URI where `kind` is \"Managed\""
        }
        text if !is_managed && text.contains("/providers/Microsoft.Compute/disks/") => {
            "the provider refuses a managed disk's URI unless `kind` is \"Managed\""
        }
        _ => return None,
    };
    Some(Finding::new(Code::InvalidValue, uri.key_span, message))
}

fn needs_one_of(body: &Value, [first, second]: [&str; 2]) -> Option<Finding> {
    let lacks_both = lacks(body, first) && lacks(body, second);
    let message = format!("the resource needs `{first}` or `{second}`");
    lacks_both.then(|| Finding::new(Code::MissingField, body.origin, message))
}

fn revision_without_data(body: &Value) -> Option<Finding> {
    ["data_wo", "binary_data_wo"].into_iter().filter(|data| lacks(body, data)).find_map(|data| {
        let revision = body.entry(&format!("{data}_revision"))?;
        let message = format!("`{data}_revision` needs `{data}`");
        let is_set = revision.value.is_wholly_known();
        is_set.then(|| Finding::new(Code::MissingField, revision.key_span, message))
    })
}

fn lacks(body: &Value, name: &str) -> bool {
    kubetf_conversion::is_closed_object(body) && body.get(name).is_none()
}
