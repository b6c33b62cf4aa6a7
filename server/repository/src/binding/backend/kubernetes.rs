//! Whether the `kubernetes` state backend holds a default workspace.
//!
//! Terraform lists `default` whether or not it exists, and locks and creates it when asked for its
//! state. A team that only ever selects named workspaces has none, so the backend's cluster is
//! asked first.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kubetf_cluster::{Cluster, ClusterOptions, FetchMode};
use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{ClusterRequests, Gvk, Json, Live, ObjectRef};
use kubetf_provider::connection_config::ProviderConnectionConfig;
use kubetf_provider::convert::from_json;
use tokio::runtime::Handle;

use crate::binding::kubeconfigs::{Kubeconfigs, UserEnvironment};
use crate::binding::{SelectionInput, route};

pub(super) fn has_default_workspace(
    root: &Path,
    settings: &Json,
    runtime: &Handle,
) -> Result<bool, String> {
    let surroundings = UserEnvironment::of_process();
    // The backend finds its cluster by the provider's rules.
    let source = "hashicorp/kubernetes".into();
    let provider = ProviderAddress {
        module: Default::default(),
        name: "kubernetes".into(),
        alias: None,
        source,
    };
    let target = ProviderConnectionConfig::of(
        &provider,
        Some(&from_json(&settings.without_nulls())),
        root,
        &surroundings.environment,
    );
    let question = SelectionInput { root: root.into(), trusted: true, ..SelectionInput::default() };
    let route =
        route::follow(&target, &question, &mut Kubeconfigs::new(&surroundings, None, &|_| {}));
    let endpoint = route.and_then(|route| route.endpoint).map_err(|obstacle| obstacle.reason)?;

    let setting = |name| settings.get(name).and_then(Json::as_str);
    let namespace = setting("namespace")
        .or(surroundings.environment.get("KUBE_NAMESPACE"))
        .unwrap_or("default");
    let name = format!("tfstate-default-{}", setting("secret_suffix").unwrap_or_default());
    let secret = ObjectRef {
        gvk: Gvk::new("v1", "Secret"),
        namespace: Some(namespace.into()),
        name: name.into(),
    };

    let (runtime, on_change) = (runtime.clone(), Arc::new(|| ()));
    let options = ClusterOptions {
        runtime: runtime.clone(),
        mode: FetchMode::Once,
        cache_dir: None,
        start_delay: Duration::ZERO,
        on_change,
    };
    let cluster = Cluster::open(endpoint, options);
    cluster.set_requests(
        root,
        &[ClusterRequests { objects: [secret.clone()].into(), ..ClusterRequests::default() }
            .into()],
    );
    runtime.block_on(cluster.wait_until_synced());
    let snapshot = cluster.snapshot();
    match (snapshot.objects.get(&secret), &snapshot.connection) {
        // The backend finds its Secrets by their labels.
        (Some(Live::Present(live)), _) => {
            Ok(live.body.at_dotted("metadata.labels.tfstate").is_some())
        }
        (Some(Live::Absent), _) => Ok(false),
        (Some(Live::Unobserved(Unobserved::Refused(why))), _) => Err(why.to_string()),
        (_, ConnectionStatus::Failed(why)) => Err(why.clone()),
        _ => Err("its cluster gave no answer".into()),
    }
}
