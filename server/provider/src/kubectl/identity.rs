//! How the state and an `import` block name the object of a `kubectl_manifest`.

use kubetf_hcl::Value;
use kubetf_kubernetes::{Gvk, ObjectRef};
use smol_str::SmolStr;

use crate::state::InstanceState;

/// Returns the object that the state holds, and its UID. The namespace is as it was written, so it
/// may be absent for `default`, or set on a cluster-scoped kind.
pub(crate) fn object_in_state(state: &InstanceState) -> Option<(ObjectRef, Option<SmolStr>)> {
    let object = ObjectRef {
        gvk: Gvk::new(state.string("api_version")?, state.string("kind")?),
        namespace: state.string("namespace").map(SmolStr::from),
        name: state.string("name")?.into(),
    };
    let uid = state.string("live_uid").or(state.string("uid"));
    Some((object, uid.map(SmolStr::from)))
}

pub(crate) fn import_id(object: &ObjectRef) -> String {
    let id = format!("{}//{}//{}", object.gvk.api_version(), object.gvk.kind, object.name);
    match &object.namespace {
        Some(namespace) => format!("{id}//{namespace}"),
        None => id,
    }
}

/// Returns the object that an ID of the form `apiVersion//kind//name//namespace` names, if it is of
/// the configured kind.
///
/// Mirrors the `Importer` of `resourceKubectlManifest` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
pub(crate) fn imported_object(id: &Value, configured: &ObjectRef) -> Option<ObjectRef> {
    let parts: Vec<_> = id.as_str()?.split("//").collect();
    let (kind, name, namespace) = match (parts.as_slice(), &configured.namespace) {
        (&[_, kind, name], None) => (kind, name, None),
        (&[_, kind, name, namespace], Some(_)) => (kind, name, Some(SmolStr::from(namespace))),
        _ => return None,
    };
    if id.contains_sensitive() || kind != configured.gvk.kind || name.is_empty() {
        return None;
    }
    Some(ObjectRef { gvk: configured.gvk.clone(), namespace, name: name.into() })
}
