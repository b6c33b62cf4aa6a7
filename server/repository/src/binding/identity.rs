//! Finds out which cluster a connection leads to. A URL does not tell: a gateway routes by
//! credentials, and a tunnel can move.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kubetf_cluster::{Cluster, ClusterOptions, FetchMode, RequesterId, RestConfig};
use kubetf_kubernetes::{ClusterRequests, Json, Live, ObjectRef};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;

/// A credential plugin may take several seconds.
const TIMEOUT: Duration = Duration::from_secs(20);

/// These fields of a kubeconfig name a file.
const FILE_FIELDS: [&str; 3] = ["certificate-authority", "client-certificate", "tokenFile"];

/// These fields of an `auth-provider` change whenever its token is refreshed.
const REFRESHED_FIELDS: [&str; 5] =
    ["access-token", "expires-on", "expiry", "id-token", "refresh-token"];

#[derive(Clone, PartialEq, Eq)]
pub struct ClusterIdentity {
    /// The UID of the namespace `kube-system`, which lasts as long as its cluster. This is `None`
    /// if it could not be read.
    pub uid: Option<String>,
    /// A hash of the address and the credentials. It is all there is to compare if the UID is not
    /// known.
    pub fingerprint: [u8; 32],
}

/// Blocks while it asks the clusters, all at once and over new connections. With no runtime it asks
/// none.
pub fn identify(configs: &[&RestConfig], runtime: Option<&Handle>) -> Vec<ClusterIdentity> {
    let uids = match runtime {
        Some(runtime) => read_uids(configs, runtime),
        None => Vec::new(),
    };
    configs
        .iter()
        .map(|config| ClusterIdentity {
            uid: uids.iter().find(|(asked, _)| asked == config).map(|(_, uid)| uid.clone()),
            fingerprint: fingerprint(config),
        })
        .collect()
}

/// Opens a connection of its own, and asks it for one object.
pub(crate) fn request_object(config: RestConfig, object: &ObjectRef, runtime: &Handle) -> Cluster {
    let options = ClusterOptions {
        runtime: runtime.clone(),
        mode: FetchMode::Once,
        cache_dir: None,
        start_delay: Duration::ZERO,
        on_change: Arc::new(|| ()),
    };
    let cluster = Cluster::open(config, options);
    let requests = ClusterRequests { objects: [object.clone()].into(), ..Default::default() };
    cluster.set_requests(RequesterId::unique(), &[requests.into()]);
    cluster
}

pub(super) fn fingerprint(config: &RestConfig) -> [u8; 32] {
    let mut user = config.user.clone();
    if let Some(provider) = user.get_mut("auth-provider")
        && let Some(Value::Object(settings)) = provider.get_mut("config")
    {
        settings.retain(|name, _| !REFRESHED_FIELDS.contains(&name.as_str()));
    }

    let mut hasher = Sha256::new();
    if let Some(entry) = &config.oidc_user {
        hasher.update(&entry.name);
    }
    for fields in [config.cluster.clone(), user] {
        for path in FILE_FIELDS.iter().filter_map(|name| fields.get(*name)?.as_str()) {
            // A pipe or a device might never end.
            if Path::new(path).is_file() {
                hasher.update(std::fs::read(path).unwrap_or_default());
            }
        }
        hasher.update(Value::Object(fields).to_string());
    }
    hasher.finalize().into()
}

/// Asks over each distinct connection once, and leaves out those that give no UID.
fn read_uids<'a>(configs: &[&'a RestConfig], runtime: &Handle) -> Vec<(&'a RestConfig, String)> {
    let kube_system = ObjectRef::namespace("kube-system");
    let mut clusters = Vec::new();
    for &config in configs {
        if !clusters.iter().any(|(asked, _)| *asked == config) {
            clusters.push((config, request_object(config.clone(), &kube_system, runtime)));
        }
    }

    let answers = clusters.iter().map(|(_, cluster)| cluster.wait_until_synced());
    let all_answers = futures::future::join_all(answers);
    _ = runtime.block_on(async { tokio::time::timeout(TIMEOUT, all_answers).await });

    let mut uids = Vec::new();
    for (config, cluster) in clusters {
        if let Some(Live::Present(live)) = cluster.snapshot().objects.get(&kube_system)
            && let Some(uid) = live.body.at_dotted("metadata.uid").and_then(Json::as_str)
        {
            uids.push((config, uid.to_owned()));
        }
    }
    uids
}
