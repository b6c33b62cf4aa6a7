//! Which provider configurations go to one cluster. Behind a gateway, many clusters have one
//! server.

use std::sync::Arc;

use kubetf_hcl::{ModulePath, ProviderAddress};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, Live, ObjectRef, Snapshot};

use crate::input::{AnalysisInput, ClusterBinding, Connection};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ClusterId<'a> {
    /// With the UID of its [`landmark`], where several connections have this server and all can
    /// read that.
    Server(&'a str, Option<&'a str>),
    /// One of several connections to a server, until all have answered.
    Awaited(&'a Connection),
    /// The module and alias of a provider that is not bound.
    Provider(&'a ModulePath, Option<&'a str>),
}

/// Kubernetes has no ID for a cluster, but this object lasts as long as its cluster does.
pub(crate) fn kube_system() -> ObjectRef {
    ObjectRef::namespace("kube-system")
}

impl ClusterId<'_> {
    pub fn is_known(self) -> bool {
        matches!(self, ClusterId::Server(..))
    }

    pub fn may_prove_to_be(self, other: ClusterId<'_>) -> bool {
        self == other
            || matches!((self, other), (ClusterId::Awaited(a), ClusterId::Awaited(b)) if a.server == b.server)
    }
}

impl AnalysisInput {
    /// `None` unless the provider is bound.
    pub(crate) fn connection(&self, provider: &ProviderAddress) -> Option<&Connection> {
        Some(self.bindings.get(provider)?.bound()?.0)
    }

    pub(crate) fn cluster_id<'a>(&'a self, provider: &'a ProviderAddress) -> ClusterId<'a> {
        let Some((own, snapshot)) = self.bindings.get(provider).and_then(ClusterBinding::bound)
        else {
            return ClusterId::Provider(&provider.module, provider.alias.as_deref());
        };
        if !self.shares_server(own) {
            return ClusterId::Server(&own.server, None);
        }
        let snapshots = || self.at(&own.server).map(|(_, snapshot)| snapshot.as_ref());
        if snapshots().any(is_awaited) {
            return ClusterId::Awaited(own);
        }
        ClusterId::Server(
            &own.server,
            uid(snapshot).filter(|_| snapshots().all(|it| uid(it).is_some())),
        )
    }

    pub fn may_share_cluster(&self, a: &ProviderAddress, b: &ProviderAddress) -> bool {
        let (a, b) = (self.cluster_id(a), self.cluster_id(b));
        a == b || !a.is_known() || !b.is_known()
    }

    /// Whether another connection has its server, so that only their [`landmark`] can tell them
    /// apart.
    pub(crate) fn shares_server(&self, connection: &Connection) -> bool {
        self.at(&connection.server).any(|(other, _)| other != connection)
    }

    fn at(&self, server: &str) -> impl Iterator<Item = (&Connection, &Arc<Snapshot>)> {
        self.bindings
            .values()
            .filter_map(ClusterBinding::bound)
            .filter(move |(connection, _)| connection.server == server)
    }
}

fn is_awaited(snapshot: &Snapshot) -> bool {
    let seen = snapshot.objects.get(&kube_system());
    matches!(seen, None | Some(Live::Unobserved(Unobserved::Pending | Unobserved::Offline)))
}

fn uid(snapshot: &Snapshot) -> Option<&str> {
    let Live::Present(live) = snapshot.objects.get(&kube_system())? else { return None };
    live.body.at_dotted("metadata.uid").and_then(Json::as_str)
}
