//! Asks the cluster of a `kubernetes` backend whether it holds a default workspace.
//!
//! Terraform lists `default` whether or not it exists, and locks and creates it when asked for its
//! state. A team that only ever selects named workspaces has none.

use std::path::Path;

use anyhow::{Result, bail};
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{Gvk, Json, Live, ObjectRef};
use tokio::runtime::Handle;

use crate::binding;

pub(super) fn has_default_workspace(
    working_folder: &Path,
    settings: &Json,
    runtime: &Handle,
) -> Result<bool> {
    let config = binding::backend_rest_config(working_folder, settings)?;
    let secret = default_state_secret(settings);
    let cluster = binding::request_object(config, &secret, runtime);
    runtime.block_on(cluster.wait_until_synced());

    let snapshot = cluster.snapshot();
    match (snapshot.objects.get(&secret), &snapshot.connection) {
        // The backend finds its Secrets by their labels.
        (Some(Live::Present(live)), _) => {
            Ok(live.body.at_dotted("metadata.labels.tfstate").is_some())
        }
        (Some(Live::Absent), _) => Ok(false),
        (Some(Live::Unobserved(Unobserved::Refused(why))), _) => bail!("{why}"),
        (_, ConnectionStatus::Failed(why)) => bail!("{why}"),
        _ => bail!("its cluster gave no answer"),
    }
}

fn default_state_secret(settings: &Json) -> ObjectRef {
    let inherited = std::env::var("KUBE_NAMESPACE").ok().filter(|name| !name.is_empty());
    let namespace = settings.get("namespace").and_then(Json::as_str).or(inherited.as_deref());
    let suffix = settings.get("secret_suffix").and_then(Json::as_str).unwrap_or_default();
    ObjectRef {
        gvk: Gvk::new("v1", "Secret"),
        namespace: Some(namespace.unwrap_or("default").into()),
        name: format!("tfstate-default-{suffix}").into(),
    }
}
