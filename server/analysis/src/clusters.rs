//! The clusters that a unit is checked against. A bound cluster that has none of the state's
//! objects is taken for the wrong one, and is not used: every finding from it would mislead.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_chart::storage::ALL_REVISIONS;
use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{ClusterRequests, Json, Live, LiveObject, ObjectRef, Snapshot};
use kubetf_provider::helm;

use crate::cluster_id::{ClusterId, connection_of, kube_system, shares_server};
use crate::input::{AnalysisInput, ClusterBinding, ClusterBindings, Connection};
use crate::installed;
use crate::state_index::{StateIndex, StateObject};

/// With fewer objects than this, it is as likely that someone deleted them all by hand.
const MIN_MISSING_OBJECTS: usize = 3;

type Requests = BTreeMap<Connection, ClusterRequests>;

#[derive(Debug)]
pub(crate) struct Clusters {
    pub bindings: ClusterBindings,
    pub wrong: Vec<WrongCluster>,
    /// These objects tell the clusters apart, and show whether each is the right one.
    pub requests: Vec<(Connection, Arc<ClusterRequests>)>,
}

#[derive(Debug)]
pub(crate) struct WrongCluster {
    /// The first provider configuration that is bound to the cluster.
    pub provider: ProviderAddress,
    pub missing_objects: usize,
}

impl Clusters {
    pub fn new(input: &AnalysisInput, state: Option<&StateIndex>) -> Clusters {
        let bindings = &input.bindings;
        let mut wrong = Vec::new();
        let mut requests = Requests::new();
        let mut visited = Vec::new();
        for (provider, binding) in bindings {
            let Some((connection, _)) = binding.bound() else { continue };
            if shares_server(connection, bindings) {
                requests.entry(connection.clone()).or_default().objects.insert(kube_system());
            }
            let cluster = ClusterId::of(provider, bindings);
            if visited.contains(&cluster) {
                continue;
            }
            visited.push(cluster);
            if let Some(state) = state
                && let Some(count) = count_missing(state, cluster, input, &mut requests)
                && count >= MIN_MISSING_OBJECTS
            {
                wrong.push(WrongCluster { provider: provider.clone(), missing_objects: count });
            }
        }
        let requests =
            requests.into_iter().map(|(connection, part)| (connection, Arc::new(part))).collect();
        Clusters { bindings: bindings.clone(), wrong, requests }
    }

    pub fn id<'a>(&'a self, provider: &'a ProviderAddress) -> ClusterId<'a> {
        ClusterId::of(provider, &self.bindings)
    }

    pub fn connection(&self, provider: &ProviderAddress) -> Option<&Connection> {
        connection_of(provider, &self.bindings)
    }

    /// Gives `None` unless the provider is bound, and to the right cluster.
    pub fn snapshot(&self, provider: &ProviderAddress) -> Option<&Snapshot> {
        let (_, snapshot) = self.bindings.get(provider)?.bound()?;
        if self.wrong.iter().any(|wrong| self.id(&wrong.provider) == self.id(provider)) {
            return None;
        }
        Some(snapshot)
    }
}

pub(crate) fn observed(snapshot: &Snapshot, object: &ObjectRef) -> Live {
    let unanswered = match snapshot.connection {
        ConnectionStatus::Failed(_) => Unobserved::Offline,
        _ => Unobserved::Pending,
    };
    snapshot.objects.get(object).cloned().unwrap_or(Live::Unobserved(unanswered))
}

/// Counts the state's objects that belong in the cluster. Gives `None` unless every one of them is
/// known not to be there.
fn count_missing(
    state: &StateIndex,
    cluster: ClusterId<'_>,
    input: &AnalysisInput,
    requests: &mut Requests,
) -> Option<usize> {
    let bindings = &input.bindings;
    let mut count = 0;
    let mut is_settled = true;
    for object in state.objects.iter().filter(|object| object.is_whole()) {
        let Some(provider) = object.provider(bindings) else { continue };
        if ClusterId::of(provider, bindings) != cluster {
            continue;
        }
        let (connection, snapshot) = bindings.get(provider).and_then(ClusterBinding::bound)?;
        let Some(object_ref) = object.in_cluster(snapshot.catalog.as_ref()?) else { continue };
        let requests = requests.entry(connection.clone()).or_default();
        let is_there = if helm::is_release(&object_ref.gvk) {
            let block = input.evaluation.providers.iter().find(|block| block.address == *provider);
            let storage = helm::storage_kind(block.map(AsRef::as_ref), &input.options.helm).ok()?;
            let listing = installed::listing_of(&storage, &object_ref, ALL_REVISIONS);
            let latest = installed::latest_in(snapshot, &listing, &object_ref);
            requests.listings.insert(listing);
            latest.ok().map(|revision| revision.is_some())
        } else {
            let live = observed(snapshot, &object_ref);
            requests.objects.insert(object_ref);
            match live {
                Live::Present(live) => Some(!has_another_uid(object, &live)),
                Live::Absent => Some(false),
                Live::Unobserved(_) => None,
            }
        };
        match is_there {
            Some(true) => return None,
            Some(false) => count += 1,
            None => is_settled = false,
        }
    }
    is_settled.then_some(count)
}

fn has_another_uid(object: &StateObject, live: &LiveObject) -> bool {
    let live_uid = live.body.at_dotted("metadata.uid").and_then(Json::as_str);
    object.uid.as_deref().is_some_and(|uid| live_uid != Some(uid))
}
