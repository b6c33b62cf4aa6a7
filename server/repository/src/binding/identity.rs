//! Which cluster an endpoint leads to. A URL does not tell: a gateway routes by credentials, and a
//! tunnel can move.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kubetf_cluster::{Cluster, ClusterOptions, FetchMode, RestConfig};
use kubetf_kubernetes::{ClusterRequests, Json, Live, ObjectRef};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;

/// A credential plugin may take several seconds.
const DEADLINE: Duration = Duration::from_secs(20);
/// The fields of a kubeconfig that name a file.
const FILE_FIELDS: [&str; 3] = ["certificate-authority", "client-certificate", "tokenFile"];
/// The fields of an `auth-provider` that change whenever its token is refreshed.
const REFRESHED_FIELDS: [&str; 5] =
    ["access-token", "expires-on", "expiry", "id-token", "refresh-token"];

#[derive(Clone, PartialEq, Eq)]
pub struct ClusterIdentity {
    /// That of the namespace `kube-system`, which lasts as long as its cluster. `None` if it could
    /// not be read.
    pub uid: Option<String>,
    /// Of the address and the credentials. It is all there is to compare where the UID is not
    /// known.
    pub fingerprint: [u8; 32],
}

/// Blocks while it asks the clusters, all at once and over new connections. With no runtime it asks
/// none.
pub fn identify(endpoints: &[&RestConfig], runtime: Option<&Handle>) -> Vec<ClusterIdentity> {
    let mut distinct = Vec::new();
    for endpoint in endpoints {
        if !distinct.contains(endpoint) {
            distinct.push(*endpoint);
        }
    }
    let uids = runtime.map_or_else(Vec::new, |runtime| read_uids(&distinct, runtime));

    let mut identities = Vec::new();
    for endpoint in endpoints {
        let answer = distinct.iter().zip(&uids).find(|(asked, _)| *asked == endpoint);
        identities.push(ClusterIdentity {
            uid: answer.and_then(|(_, uid)| uid.clone()),
            fingerprint: fingerprint(endpoint),
        });
    }
    identities
}

pub(super) fn fingerprint(endpoint: &RestConfig) -> [u8; 32] {
    let mut user = endpoint.user.clone();
    if let Some(Value::Object(config)) =
        user.get_mut("auth-provider").and_then(|provider| provider.get_mut("config"))
    {
        config.retain(|name, _| !REFRESHED_FIELDS.contains(&name.as_str()));
    }
    let mut hasher = Sha256::new();
    if let Some(entry) = &endpoint.oidc_user {
        hasher.update(&entry.name);
    }
    for fields in [endpoint.cluster.clone(), user] {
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

fn read_uids(endpoints: &[&RestConfig], runtime: &Handle) -> Vec<Option<String>> {
    let namespace = ObjectRef::namespace("kube-system");
    let options = ClusterOptions {
        runtime: runtime.clone(),
        mode: FetchMode::Once,
        cache_dir: None,
        start_delay: Duration::ZERO,
        on_change: Arc::new(|| ()),
    };
    let mut clusters = Vec::new();
    for endpoint in endpoints {
        let cluster = Cluster::open((*endpoint).clone(), options.clone());
        cluster.set_requests(
            Path::new(""),
            &[ClusterRequests {
                objects: [namespace.clone()].into(),
                ..ClusterRequests::default()
            }
            .into()],
        );
        clusters.push(cluster);
    }
    let all_settled = futures::future::join_all(clusters.iter().map(Cluster::wait_until_synced));
    _ = runtime.block_on(async { tokio::time::timeout(DEADLINE, all_settled).await });

    let mut uids = Vec::new();
    for cluster in clusters {
        uids.push(match cluster.snapshot().objects.get(&namespace) {
            Some(Live::Present(live)) => {
                live.body.at_dotted("metadata.uid").and_then(Json::as_str).map(String::from)
            }
            _ => None,
        });
    }
    uids
}
