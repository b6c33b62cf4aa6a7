//! The words that the rules of a Role can have, besides the groups and resources of discovery.

use crate::identity::Gvk;

/// The verbs of requests for resources, and those that only authorization and admission ask about.
pub const VERBS: [&str; 16] = [
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "approve",
    "attest",
    "bind",
    "escalate",
    "impersonate",
    "proxy",
    "sign",
    "use",
];

/// Authorization asks about these resources, or once did, though discovery does not list them.
pub const UNLISTED_RESOURCES: [&str; 6] =
    ["groups", "podsecuritypolicies", "signers", "uids", "userextras", "users"];

pub fn is_role(gvk: &Gvk) -> bool {
    gvk.group == "rbac.authorization.k8s.io" && matches!(gvk.kind.as_str(), "Role" | "ClusterRole")
}
