//! The kinds that a reference can name without giving the kind's version or scope.

use crate::identity::Gvk;

#[derive(Clone, Copy)]
pub(super) struct TargetKind<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespaced: bool,
}

pub(super) const fn namespaced<'a>(api_version: &'a str, kind: &'a str) -> TargetKind<'a> {
    TargetKind { api_version, kind, namespaced: true }
}

const fn cluster_scoped<'a>(api_version: &'a str, kind: &'a str) -> TargetKind<'a> {
    TargetKind { api_version, kind, namespaced: false }
}

const CERT_MANAGER: &str = "cert-manager.io/v1";
const EXTERNAL_SECRETS: &str = "external-secrets.io/v1";
const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub(super) const CLAIM: TargetKind = namespaced("v1", "PersistentVolumeClaim");
pub(super) const CLUSTER_ISSUER: TargetKind = cluster_scoped(CERT_MANAGER, "ClusterIssuer");
pub(super) const CLUSTER_ROLE: TargetKind = cluster_scoped(RBAC, "ClusterRole");
pub(super) const CLUSTER_STORE: TargetKind = cluster_scoped(EXTERNAL_SECRETS, "ClusterSecretStore");
pub(super) const CONFIG_MAP: TargetKind = namespaced("v1", "ConfigMap");
pub(super) const DEPLOYMENT: TargetKind = namespaced("apps/v1", "Deployment");
pub(super) const GATEWAY: TargetKind = namespaced(GATEWAY_API, "Gateway");
pub(super) const GATEWAY_CLASS: TargetKind = cluster_scoped(GATEWAY_API, "GatewayClass");
pub(super) const INGRESS_CLASS: TargetKind = cluster_scoped("networking.k8s.io/v1", "IngressClass");
pub(super) const ISSUER: TargetKind = namespaced(CERT_MANAGER, "Issuer");
pub(super) const PERSISTENT_VOLUME: TargetKind = cluster_scoped("v1", "PersistentVolume");
pub(super) const PRIORITY_CLASS: TargetKind =
    cluster_scoped("scheduling.k8s.io/v1", "PriorityClass");
pub(super) const ROLE: TargetKind = namespaced(RBAC, "Role");
pub(super) const RUNTIME_CLASS: TargetKind = cluster_scoped("node.k8s.io/v1", "RuntimeClass");
pub(super) const SECRET: TargetKind = namespaced("v1", "Secret");
pub(super) const SERVICE: TargetKind = namespaced("v1", "Service");
pub(super) const SERVICE_ACCOUNT: TargetKind = namespaced("v1", "ServiceAccount");
const STATEFUL_SET: TargetKind = namespaced("apps/v1", "StatefulSet");
pub(super) const STORAGE_CLASS: TargetKind = cluster_scoped("storage.k8s.io/v1", "StorageClass");
pub(super) const STORE: TargetKind = namespaced(EXTERNAL_SECRETS, "SecretStore");

/// A reference that gives its own `kind` easily has the wrong one of each pair.
const CONFUSABLE: [(TargetKind, TargetKind); 4] = [
    (ISSUER, CLUSTER_ISSUER),
    (ROLE, CLUSTER_ROLE),
    (STORE, CLUSTER_STORE),
    (DEPLOYMENT, STATEFUL_SET),
];

impl TargetKind<'_> {
    pub fn gvk(self) -> Gvk {
        Gvk::new(self.api_version, self.kind)
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    fn is(self, gvk: &Gvk) -> bool {
        gvk.is(self.group(), self.kind)
    }
}

/// Whether a custom kind that references can name has no namespace. This needs no schema.
pub fn is_cluster_scoped(gvk: &Gvk) -> bool {
    [CLUSTER_ISSUER, CLUSTER_STORE, GATEWAY_CLASS].iter().any(|kind| kind.is(gvk))
}

/// Returns the kind that may have been meant in place of this one, and whether it is namespaced.
pub fn confusable_kind(gvk: &Gvk) -> Option<(Gvk, bool)> {
    let both_ways = CONFUSABLE.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    let (_, other) = both_ways.into_iter().find(|(kind, _)| kind.is(gvk))?;
    Some((other.gvk(), other.namespaced))
}
