//! On which backends `state pull` only reads, and what must be known to exist before it does.
//!
//! Terraform and OpenTofu open a state in the same way for reading as for writing, and most
//! backends then lock and create one that is missing. [`super::pull`] therefore looks for a named
//! workspace in `workspace list`. That is not enough for the backends below: `default` is listed
//! whether or not it exists, and `remote` may have no list.

use kubetf_kubernetes::Json;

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

/// `settings` are those that `init` recorded. The error says why the state is never pulled.
pub fn pull_precondition(
    kind: &str,
    settings: &Json,
    workspace: &str,
) -> Result<PullPrecondition, String> {
    let is_default = workspace == "default";
    match kind {
        // These create only a workspace that is not in their own list, and `default` always is.
        "cos" | "oci" | "oss" | "pg" | "s3" => Ok(PullPrecondition::None),
        "http" => Ok(PullPrecondition::None),
        "consul" if is_default || settings.get("lock") == Some(&Json::Bool(false)) => {
            Ok(PullPrecondition::None)
        }
        "consul" => Err(
            "it locks a named workspace whenever that is read, which could fail someone's apply"
                .into(),
        ),
        "kubernetes" if is_default => Ok(PullPrecondition::Secret),
        "gcs" if is_default => Ok(PullPrecondition::GcsObject),
        "azurerm" if is_default => Ok(PullPrecondition::AzureBlob),
        "kubernetes" | "gcs" | "azurerm" => Ok(PullPrecondition::None),
        // It refuses a `TF_WORKSPACE` that does not exist, and kubetf always sets that.
        "cloud" => Ok(PullPrecondition::None),
        "remote" => remote_precondition(settings),
        _ => Err("kubetf does not know that it leaves a state alone when it is read".into()),
    }
}

/// With a `prefix`, the list of workspaces comes from the server.
fn remote_precondition(settings: &Json) -> Result<PullPrecondition, String> {
    let mapping =
        settings.get("workspaces").map(|mapping| mapping.items().first().unwrap_or(mapping));
    let setting = |key| mapping?.get(key)?.as_str().filter(|text| !text.is_empty());
    match (setting("name"), setting("prefix")) {
        (Some(name), _) => Ok(PullPrecondition::HcpWorkspace(name.into())),
        (None, Some(_)) => Ok(PullPrecondition::None),
        (None, None) => Err("it names no workspace".into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of(
        kind: &str,
        settings: serde_json::Value,
        workspace: &str,
    ) -> Result<PullPrecondition, String> {
        pull_precondition(kind, &serde_json::from_value(settings).unwrap(), workspace)
    }

    #[test]
    fn a_backend_that_is_not_known_is_never_pulled() {
        for workspace in ["default", "prod"] {
            assert!(of("swift", json!({}), workspace).is_err());
            assert_eq!(of("s3", json!({}), workspace), Ok(PullPrecondition::None));
        }
    }

    #[test]
    fn the_remote_backend_lists_its_workspaces_only_with_a_prefix() {
        let named = json!({ "workspaces": { "name": "a", "prefix": null } });
        assert_eq!(of("remote", named, "default"), Ok(PullPrecondition::HcpWorkspace("a".into())));
        assert_eq!(
            of("remote", json!({ "workspaces": { "prefix": "shop-" } }), "b"),
            Ok(PullPrecondition::None)
        );
    }
}
