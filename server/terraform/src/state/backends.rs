//! Knows on which backends `state pull` only reads, and what must exist for that to hold.
//!
//! Terraform and OpenTofu open a state in the same way for reading as for writing (each backend's
//! `StateMgr`), and most backends then lock and create a state that is missing. So
//! [`pull`](super::pull) first looks for a named workspace in `workspace list`. That is not always
//! enough: `default` is listed whether or not it exists, and `remote` may have no list.

use kubetf_kubernetes::Json;

use crate::working_dir::DEFAULT_WORKSPACE;

/// What must be checked before a state is pulled.
#[derive(Debug, PartialEq, Eq)]
pub enum PullPrecondition {
    None,
    /// The `kubernetes` backend has a Secret for the default workspace.
    Secret,
    /// The `gcs` backend has an object for the default workspace.
    GcsObject,
    /// The `azurerm` backend has a blob for the default workspace.
    AzureBlob,
    /// HCP Terraform or Terraform Enterprise has a workspace of this name.
    HcpWorkspace(String),
}

/// Why a backend's state is never pulled. Each message follows the backend's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnsafePull {
    #[error("it locks a named workspace whenever that is read, which could fail someone's apply")]
    LocksOnRead,
    #[error("it names no workspace")]
    NoWorkspace,
    #[error("kubetf does not know that it leaves a state alone when it is read")]
    UnknownBackend,
}

/// `settings` are those that `init` recorded.
pub fn pull_precondition(
    kind: &str,
    settings: &Json,
    workspace: &str,
) -> Result<PullPrecondition, UnsafePull> {
    let is_default = workspace == DEFAULT_WORKSPACE;
    match kind {
        // These create only a workspace that is not in their own list, and `default` always is.
        "cos" | "oci" | "oss" | "pg" | "s3" => Ok(PullPrecondition::None),
        "http" => Ok(PullPrecondition::None),
        "consul" if is_default || settings.get("lock") == Some(&Json::Bool(false)) => {
            Ok(PullPrecondition::None)
        }
        "consul" => Err(UnsafePull::LocksOnRead),
        "kubernetes" if is_default => Ok(PullPrecondition::Secret),
        "gcs" if is_default => Ok(PullPrecondition::GcsObject),
        "azurerm" if is_default => Ok(PullPrecondition::AzureBlob),
        "kubernetes" | "gcs" | "azurerm" => Ok(PullPrecondition::None),
        // This one refuses a `TF_WORKSPACE` that does not exist, and kubetf always sets that.
        "cloud" => Ok(PullPrecondition::None),
        "remote" => remote_precondition(settings),
        _ => Err(UnsafePull::UnknownBackend),
    }
}

fn remote_precondition(settings: &Json) -> Result<PullPrecondition, UnsafePull> {
    if let Some(name) = workspaces_setting(settings, "name") {
        return Ok(PullPrecondition::HcpWorkspace(name.into()));
    }
    // With a prefix, the list of workspaces comes from the server.
    match workspaces_setting(settings, "prefix") {
        Some(_) => Ok(PullPrecondition::None),
        None => Err(UnsafePull::NoWorkspace),
    }
}

/// The `workspaces` block is recorded either as an object or as a list of one.
fn workspaces_setting<'a>(settings: &'a Json, name: &str) -> Option<&'a str> {
    let workspaces = settings.get("workspaces")?;
    let block = workspaces.items().first().unwrap_or(workspaces);
    block.get(name)?.as_str().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn precondition(
        kind: &str,
        settings: serde_json::Value,
        workspace: &str,
    ) -> Result<PullPrecondition, UnsafePull> {
        pull_precondition(kind, &serde_json::from_value(settings).unwrap(), workspace)
    }

    #[test]
    fn a_backend_that_is_not_known_is_never_pulled() {
        for workspace in ["default", "prod"] {
            assert!(precondition("swift", json!({}), workspace).is_err());
            assert_eq!(precondition("s3", json!({}), workspace), Ok(PullPrecondition::None));
        }
    }

    #[test]
    fn the_remote_backend_lists_its_workspaces_only_with_a_prefix() {
        let named = json!({ "workspaces": { "name": "a", "prefix": null } });
        assert_eq!(
            precondition("remote", named, "default"),
            Ok(PullPrecondition::HcpWorkspace("a".into()))
        );
        assert_eq!(
            precondition("remote", json!({ "workspaces": { "prefix": "shop-" } }), "b"),
            Ok(PullPrecondition::None)
        );
    }
}
