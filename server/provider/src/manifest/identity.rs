//! How the state and an `import` block name the object of a `kubernetes_manifest`.

use std::collections::BTreeSet;

use kubetf_conversion::non_empty_str;
use kubetf_hcl::Value;
use kubetf_kubernetes::{Gvk, Json, ObjectRef};
use smol_str::SmolStr;

use crate::state::InstanceState;

pub(crate) fn object_in_state(state: &InstanceState) -> Option<ObjectRef> {
    let object = body_in_state(state)?;
    Some(ObjectRef {
        gvk: Gvk::new(object.get("apiVersion")?.as_str()?, object.get("kind")?.as_str()?),
        namespace: non_empty_str(object.at_dotted("metadata.namespace")).map(SmolStr::from),
        name: object.at_dotted("metadata.name")?.as_str()?.into(),
    })
}

/// Returns the state's `object`, or its `manifest` if it has none.
pub(crate) fn body_in_state(state: &InstanceState) -> Option<&Json> {
    ["object", "manifest"]
        .into_iter()
        .filter_map(|name| state.attributes.get(name))
        .find(|body| body.as_map().is_some())
}

/// Mirrors `ParseResourceID` in the provider's `util/util.go`.
pub(crate) fn import_id(object: &ObjectRef) -> String {
    let gvk = format!("apiVersion={},kind={}", object.gvk.api_version(), object.gvk.kind);
    match &object.namespace {
        Some(namespace) => format!("{gvk},namespace={namespace},name={}", object.name),
        None => format!("{gvk},name={}", object.name),
    }
}

/// Returns the configured object if the ID names it. The parts of an ID may be in any order.
pub(crate) fn imported_object(id: &Value, configured: &ObjectRef) -> Option<ObjectRef> {
    if id.contains_sensitive() {
        return None;
    }
    let parts: BTreeSet<_> = id.as_str()?.split(',').collect();
    let own_id = import_id(configured);
    if parts == own_id.split(',').collect() { Some(configured.clone()) } else { None }
}
