//! Whether the `kubernetes` state backend holds a default workspace.
//!
//! Terraform lists `default` whether or not it exists, and locks and creates it when asked for its
//! state. A team that only ever selects named workspaces has none, so the backend's cluster is
//! asked first.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kubetf_cluster::{Cluster, Mode, Options};
use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::snapshot::{Reach, Unobserved};
use kubetf_kubernetes::{Gvk, Live, Node, ObjectRef, Wants};
use kubetf_provider::convert::from_node;
use kubetf_provider::target::Target;
use tokio::runtime::Handle;

use crate::binding::kubeconfigs::{Kubeconfigs, Surroundings};
use crate::binding::{Question, route};

pub(super) fn has_default_workspace(
    root: &Path,
    settings: &Node,
    runtime: &Handle,
) -> Result<bool, String> {
    let surroundings = Surroundings::of_process();
    // The backend finds its cluster by the provider's rules.
    let source = "hashicorp/kubernetes".into();
    let provider = ProviderAddress {
        module: Default::default(),
        name: "kubernetes".into(),
        alias: None,
        source,
    };
    let target = Target::of(
        &provider,
        Some(&from_node(&settings.without_nulls())),
        root,
        &surroundings.environment,
    );
    let question = Question { root: root.into(), trusted: true, ..Question::default() };
    let route =
        route::follow(&target, &question, &mut Kubeconfigs::new(&surroundings, None, &|_| {}));
    let endpoint = route.and_then(|route| route.endpoint).map_err(|obstacle| obstacle.reason)?;

    let setting = |name| settings.get(name).and_then(Node::as_str);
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
    let options = Options {
        runtime: runtime.clone(),
        mode: Mode::Once,
        cache_dir: None,
        delay: Duration::ZERO,
        on_change,
    };
    let cluster = Cluster::open(endpoint, options);
    cluster.want(root, &[Wants { objects: [secret.clone()].into(), ..Wants::default() }.into()]);
    runtime.block_on(cluster.settled());
    let snapshot = cluster.snapshot();
    match (snapshot.objects.get(&secret), &snapshot.reach) {
        // The backend finds its Secrets by their labels.
        (Some(Live::Present(live)), _) => Ok(live.body.dotted("metadata.labels.tfstate").is_some()),
        (Some(Live::Absent), _) => Ok(false),
        (Some(Live::Unobserved(Unobserved::Refused(why))), _) => Err(why.to_string()),
        (_, Reach::Failed(why)) => Err(why.clone()),
        _ => Err("its cluster gave no answer".into()),
    }
}
