//! Tells which provider configurations go to the same cluster. The server's address is not enough,
//! since many clusters can share one gateway.

use kubetf_hcl::{ModulePath, ProviderAddress};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, Live, ObjectRef, Snapshot};

use crate::input::{AnalysisInput, ClusterBinding, ClusterBindings, Connection};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ClusterId<'a> {
    /// The server, and the UID of [`kube_system`] if several connections share the server and all
    /// of them can read that UID.
    Server(&'a str, Option<&'a str>),
    /// One of several connections to a server, until all of them have answered.
    Pending(&'a Connection),
    /// The module and the alias of a provider configuration that is not bound.
    Unbound(&'a ModulePath, Option<&'a str>),
}

impl<'a> ClusterId<'a> {
    pub fn of(provider: &'a ProviderAddress, bindings: &'a ClusterBindings) -> ClusterId<'a> {
        let Some((connection, snapshot)) = bindings.get(provider).and_then(ClusterBinding::bound)
        else {
            return ClusterId::Unbound(&provider.module, provider.alias.as_deref());
        };
        if !shares_server(connection, bindings) {
            return ClusterId::Server(&connection.server, None);
        }

        let mut all_have_a_uid = true;
        for (_, other) in connections_to(&connection.server, bindings) {
            if is_pending(other) {
                return ClusterId::Pending(connection);
            }
            all_have_a_uid &= uid(other).is_some();
        }
        ClusterId::Server(&connection.server, if all_have_a_uid { uid(snapshot) } else { None })
    }

    pub fn is_known(self) -> bool {
        matches!(self, ClusterId::Server(..))
    }

    /// Whether the two are the same cluster, or may turn out to be once they have answered.
    pub fn may_prove_to_be(self, other: ClusterId<'_>) -> bool {
        match (self, other) {
            (ClusterId::Pending(ours), ClusterId::Pending(theirs)) => ours.server == theirs.server,
            _ => self == other,
        }
    }
}

impl AnalysisInput {
    /// Gives `None` unless the provider is bound.
    pub(crate) fn connection(&self, provider: &ProviderAddress) -> Option<&Connection> {
        connection_of(provider, &self.bindings)
    }

    pub(crate) fn cluster_id<'a>(&'a self, provider: &'a ProviderAddress) -> ClusterId<'a> {
        ClusterId::of(provider, &self.bindings)
    }

    pub fn may_share_cluster(&self, first: &ProviderAddress, second: &ProviderAddress) -> bool {
        let first = self.cluster_id(first);
        let second = self.cluster_id(second);
        first == second || !first.is_known() || !second.is_known()
    }
}

/// Gives `None` unless the provider is bound.
pub(crate) fn connection_of<'a>(
    provider: &ProviderAddress,
    bindings: &'a ClusterBindings,
) -> Option<&'a Connection> {
    let (connection, _) = bindings.get(provider)?.bound()?;
    Some(connection)
}

/// Kubernetes has no ID for a cluster, but this namespace lasts as long as its cluster does.
pub fn kube_system() -> ObjectRef {
    ObjectRef::namespace("kube-system")
}

/// Whether another connection has the same server, so that only [`kube_system`] tells them apart.
pub(crate) fn shares_server(connection: &Connection, bindings: &ClusterBindings) -> bool {
    connections_to(&connection.server, bindings).any(|(other, _)| other != connection)
}

fn connections_to<'a>(
    server: &str,
    bindings: &'a ClusterBindings,
) -> impl Iterator<Item = (&'a Connection, &'a Snapshot)> {
    let bound = bindings.values().filter_map(ClusterBinding::bound);
    bound.filter(move |(connection, _)| connection.server == server)
}

fn is_pending(snapshot: &Snapshot) -> bool {
    let seen = snapshot.objects.get(&kube_system());
    matches!(seen, None | Some(Live::Unobserved(Unobserved::Pending | Unobserved::Offline)))
}

pub(crate) fn uid(snapshot: &Snapshot) -> Option<&str> {
    let Live::Present(live) = snapshot.objects.get(&kube_system())? else { return None };
    live.body.at_dotted("metadata.uid").and_then(Json::as_str)
}
