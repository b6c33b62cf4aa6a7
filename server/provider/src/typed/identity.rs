//! How the state and an `import` block name a typed resource's object.

use kubetf_conversion::{items_of, non_empty_str};
use kubetf_hcl::Value;
use kubetf_kubernetes::{Json, ObjectRef};
use smol_str::SmolStr;

use super::schema::{self, Role};
use super::{ProviderVersion, SCHEMA_VERSION, is_never_refreshed, role};
use crate::state::InstanceState;

/// Mirrors `buildId` in the provider's `kubernetes/structures.go`. The ID of a cluster-scoped
/// object is its name.
pub(crate) fn format_id(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        Some(namespace) => format!("{namespace}/{name}"),
        None => name.to_owned(),
    }
}

/// Returns the namespace, if the ID has one, and the name.
fn parse_id(id: &str) -> (Option<&str>, &str) {
    match id.split_once('/') {
        Some(("", name)) => (None, name),
        Some((namespace, name)) => (Some(namespace), name),
        None => (None, id),
    }
}

/// Returns the object that the state holds, and its UID if that is recorded.
pub(crate) fn object_in_state(
    resource_type: &str,
    state: &InstanceState,
) -> Option<(ObjectRef, Option<SmolStr>)> {
    if is_never_refreshed(resource_type) {
        return None;
    }
    let resource = schema::resource(resource_type)?;
    let metadata = items_of(state.attributes.get("metadata")).first().unwrap_or(&Json::Null);
    let mut namespace = non_empty_str(metadata.get("namespace"));
    let mut name = non_empty_str(metadata.get("name"));
    // A create that failed half-way records little but the ID.
    if resource.role != Role::Partial
        && let Some(id) = id_in_state(state)
    {
        let (id_namespace, id_name) = parse_id(id);
        namespace = namespace.or(id_namespace);
        name = name.or(Some(id_name));
    }

    let namespace = match resource.is_namespaced() {
        Some(true) => Some(namespace.unwrap_or("default")),
        Some(false) => None,
        None => namespace,
    };
    let object = ObjectRef {
        gvk: resource.gvk(&state.attributes)?,
        namespace: namespace.map(SmolStr::from),
        name: name?.into(),
    };
    Some((object, non_empty_str(metadata.get("uid")).map(SmolStr::from)))
}

fn id_in_state(state: &InstanceState) -> Option<&str> {
    state.attributes.get("id")?.as_str()
}

/// Returns why the state's entry fails every plan. Removing it from the state and importing the
/// object again repairs that.
pub(crate) fn state_error(
    resource_type: &str,
    state: &InstanceState,
    version: ProviderVersion,
) -> Option<String> {
    let resource =
        schema::resource(resource_type).filter(|resource| resource.role == Role::Owns)?;
    let id = id_in_state(state)?;

    if resource.is_namespaced() == Some(false)
        && let Some(name) = id.strip_prefix('/')
    {
        return Some(format!(
            "the state holds the ID \"{id}\", which an old provider release wrote for \
             \"{name}\", and every plan fails on the slash"
        ));
    }
    // Mirrors `idParts` in the provider's `kubernetes/structures.go`.
    if resource.is_namespaced() == Some(true) && !id.contains('/') {
        return Some(format!(
            "the state holds the ID \"{id}\", and every plan fails because it lacks the namespace"
        ));
    }
    // Mirrors `GRPCProviderServer.ReadResource` in the plugin SDK's
    // `helper/schema/grpc_provider.go`.
    if version.is_none_or(|version| version < SCHEMA_VERSION)
        && has_null_identity(state)
        && !has_write_only_data(state)
    {
        let message = "the state holds an empty identity, left by a create that timed out, and \
                       every plan fails with \"Unexpected Identity Change\"";
        return Some(message.to_owned());
    }
    None
}

fn has_null_identity(state: &InstanceState) -> bool {
    let members = state.identity.entries();
    !members.is_empty() && members.iter().all(|(_, member)| member.is_null())
}

/// Release 3.1 stops reading such a Secret before it sets the identity. Mirrors
/// `resourceKubernetesSecretV1Read` in the provider's
/// `kubernetes/resource_kubernetes_secret_v1.go`.
fn has_write_only_data(state: &InstanceState) -> bool {
    ["data_wo_revision", "binary_data_wo_revision"]
        .iter()
        .any(|name| matches!(state.attributes.get(name), Some(Json::Int(1..))))
}

/// Returns `None` if the type cannot be imported.
pub(crate) fn import_id(resource_type: &str, object: &ObjectRef) -> Option<String> {
    let has_importer = matches!(role(resource_type), Some(Role::Owns | Role::Adopts))
        && !object.gvk.is("discovery.k8s.io", "EndpointSlice");
    if !has_importer {
        return None;
    }
    Some(format_id(object.namespace.as_deref(), &object.name))
}

/// Returns the object that an `import` block's `id` or `identity` names.
///
/// Mirrors `resourceIdentityImportNamespaced` and `resourceIdentityImportNonNamespaced` in the
/// provider's `kubernetes/resourceidentity.go`.
pub(crate) fn imported_object(id: &Value, configured: &ObjectRef) -> Option<ObjectRef> {
    let (namespace, name) = match (id.as_str(), &configured.namespace) {
        (Some(id), Some(_)) => {
            let (namespace, name) = id.split_once('/')?;
            (Some(namespace), name)
        }
        (Some(name), None) => (None, name),
        (None, Some(_)) => (Some(id.get("namespace")?.as_str()?), id.get("name")?.as_str()?),
        (None, None) => (None, id.get("name")?.as_str()?),
    };
    if id.contains_sensitive() || name.is_empty() || name.contains('/') {
        return None;
    }
    let namespace = namespace.map(SmolStr::from);
    Some(ObjectRef { gvk: configured.gvk.clone(), namespace, name: name.into() })
}
