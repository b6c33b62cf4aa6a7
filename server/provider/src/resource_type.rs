//! What is known of a resource from its type and its entry in the state, with no configuration.

use kubetf_hcl::{Address, ResourceMode};
use kubetf_kubernetes::{Json, ObjectRef, mistyped, nearest};
use smol_str::SmolStr;

use crate::helm::{self, RELEASE};
use crate::state::InstanceState;
use crate::typed::ProviderVersion;
use crate::{kubectl, manifest, typed};

pub(crate) const MANIFEST: &str = "kubernetes_manifest";
pub(crate) const KUBECTL: &str = "kubectl_manifest";

/// The providers write under these names by default.
pub const DEFAULT_FIELD_MANAGERS: [&str; 2] = ["HashiCorp", "Terraform"];

/// These types put objects into a cluster that kubetf cannot read from the configuration.
const OPAQUE_INSTALLERS: [&str; 9] = [
    "aws_eks_addon",
    "azurerm_kubernetes_cluster_extension",
    "carvel_kapp",
    "flux_bootstrap_git",
    "k8s_manifest",
    "kustomization_resource",
    "null_resource",
    "rancher2_app_v2",
    "rancher2_namespace",
];

/// Whether resources of this type are Kubernetes objects, parts of one, or Helm releases.
pub fn handles(resource_type: &str) -> bool {
    matches!(resource_type, MANIFEST | KUBECTL | RELEASE) || typed::handles(resource_type)
}

pub fn yields_many_objects(address: &Address) -> bool {
    address.resource_type == RELEASE
}

/// Returns why kubetf does not read a type that puts objects into a cluster.
pub fn why_unread(resource_type: &str) -> Option<&'static str> {
    let is_kubernetes =
        ["kubernetes_", "kubectl_", "helm_"].iter().any(|prefix| resource_type.starts_with(prefix));
    if is_kubernetes && !handles(resource_type) {
        return Some("kubetf does not know this resource type");
    }
    None
}

/// Whether the provider with this source certainly has no resource of this type.
pub fn lacks_type(source: &str, resource_type: &str, version: ProviderVersion) -> bool {
    match source {
        _ if handles(resource_type) => false,
        // Version 2 has these, and a unit with no lock file may still be on it.
        _ if resource_type.starts_with("kubernetes_pod_security_policy") => {
            version.is_some_and(|(major, _)| major >= 3)
        }
        "hashicorp/kubernetes" => typed::has_known_quirks(version),
        _ => mistyped(resource_type, [KUBECTL, RELEASE]).is_some(),
    }
}

/// Finds the type that one may be a misspelling of.
pub fn nearest_type(resource_type: &str) -> Option<&'static str> {
    let typed = typed::schema::resources().map(|(name, _)| name);
    nearest(resource_type, typed.chain([MANIFEST, KUBECTL, RELEASE]))
}

/// Whether a resource of this type may create any object, with no way for kubetf to tell which.
pub fn is_opaque_installer(resource_type: &str) -> bool {
    OPAQUE_INSTALLERS.contains(&resource_type)
}

/// Whether a data source of this type may give the text of manifests.
pub fn is_manifest_data_source(resource_type: &str) -> bool {
    resource_type.starts_with("kubectl_")
}

/// Returns the attribute through which other expressions read the object as the server returned it.
pub fn object_attribute(resource_type: &str) -> Option<&'static str> {
    match resource_type {
        MANIFEST => Some("object"),
        _ => None,
    }
}

/// Whether plan fails on a `moved` block that takes the state's entry from one type to the other.
///
/// Mirrors `GRPCProviderServer.MoveResourceState` in the plugin SDK's
/// `helper/schema/grpc_provider.go`, and `MoveResourceState` in the Kubernetes provider's
/// `manifest/provider/server.go`.
pub fn refuses_move(from: &str, to: &str, provider_version: ProviderVersion) -> bool {
    from != to
        && handles(to)
        && (matches!(to, KUBECTL | RELEASE) || typed::has_known_quirks(provider_version))
}

/// Returns the ID with which a resource of this type imports the object, if it can.
pub fn import_id(resource_type: &str, object: &ObjectRef) -> Option<String> {
    match resource_type {
        MANIFEST => Some(manifest::import_id(object)),
        KUBECTL => Some(kubectl::import_id(object)),
        RELEASE => Some(helm::import_id(object)),
        _ => typed::import_id(resource_type, object),
    }
}

/// Whether creating the resource succeeds though the object exists.
pub fn adopts(resource_type: &str) -> bool {
    resource_type == KUBECTL || typed::adopts(resource_type)
}

/// Whether destroying the resource deletes the object.
pub fn deletes(resource_type: &str, state: &InstanceState) -> bool {
    match resource_type {
        // Mirrors `resourceKubectlManifestDelete` in the kubectl provider's
        // `kubernetes/resource_kubectl_manifest.go`.
        KUBECTL => state.attributes.get("apply_only") != Some(&Json::Bool(true)),
        _ => !typed::adopts(resource_type),
    }
}

/// Whether the state's entry makes every plan fail, when the provider's version is not known.
pub fn needs_state_repair(resource_type: &str, state: &InstanceState) -> bool {
    typed::state_error(resource_type, state, None).is_some()
}

/// Returns the objects that the state holds at an address, each with its UID if that is recorded.
pub fn objects_in_state(
    address: &Address,
    state: &InstanceState,
) -> Vec<(ObjectRef, Option<SmolStr>)> {
    Vec::from_iter(object_in_state(address, state))
}

/// Returns the object that the state holds at an address, and its UID if that is recorded.
pub fn object_in_state(
    address: &Address,
    state: &InstanceState,
) -> Option<(ObjectRef, Option<SmolStr>)> {
    if address.mode == ResourceMode::Data {
        return None;
    }
    match address.resource_type.as_str() {
        MANIFEST => Some((manifest::object_in_state(state)?, None)),
        KUBECTL => kubectl::object_in_state(state),
        RELEASE => Some((helm::object_in_state(state)?, None)),
        other => typed::object_in_state(other, state),
    }
}

/// Returns the object as the state last saw it.
pub fn body_in_state(resource_type: &str, state: &InstanceState) -> Option<Json> {
    match resource_type {
        MANIFEST => manifest::body_in_state(state).cloned(),
        KUBECTL => kubectl::last_applied(state, None),
        _ => typed::body_in_state(resource_type, state),
    }
}

/// Returns the object as it was configured at the last apply. A typed resource's state does not
/// tell that.
pub fn applied_configuration(resource_type: &str, state: &InstanceState) -> Option<Json> {
    match resource_type {
        MANIFEST => {
            let manifest = state.attributes.get("manifest");
            manifest.filter(|manifest| manifest.as_map().is_some()).cloned()
        }
        KUBECTL => kubectl::last_applied(state, None),
        _ => None,
    }
}
