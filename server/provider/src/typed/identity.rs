//! How the state and an `import` block name a typed resource's object.

use kubetf_hcl::Value;
use kubetf_kubernetes::{Json, ObjectRef};
use smol_str::SmolStr;

use super::compare::blocks::items_of;
use super::schema::{self, Role};
use super::{ProviderVersion, SCHEMA_VERSION, is_never_refreshed, resource_of};
use crate::desired::DesiredObject;
use crate::state::InstanceState;

/// The object that the state holds, and its UID where that is recorded.
pub fn recorded_object(
    resource_type: &str,
    recorded: &InstanceState,
) -> Option<(ObjectRef, Option<SmolStr>)> {
    let resource =
        schema::resource(resource_type).filter(|_| !is_never_refreshed(resource_type))?;
    let metadata = items_of(recorded.attributes.get("metadata")).first();
    let member = |name| metadata?.get(name)?.as_str().filter(|text| !text.is_empty());
    // A create that failed half-way records little but the ID.
    let id = id_of(recorded).filter(|_| resource.role != Role::Part);
    let (id_namespace, id_name) = id.map(|id| id.split_once('/').unwrap_or(("", id))).unzip();
    let namespace = member("namespace").or(id_namespace.filter(|namespace| !namespace.is_empty()));
    let namespace = match resource.is_namespaced() {
        Some(true) => Some(namespace.unwrap_or("default")),
        Some(false) => None,
        None => namespace,
    };
    let gvk = resource.gvk(&recorded.attributes)?;
    let object = ObjectRef {
        gvk,
        namespace: namespace.map(SmolStr::from),
        name: member("name").or(id_name)?.into(),
    };
    Some((object, member("uid").map(SmolStr::from)))
}

/// Why the state's entry fails every plan. Forgetting it and importing the object again mends that.
pub fn state_error(
    resource_type: &str,
    recorded: &InstanceState,
    version: ProviderVersion,
) -> Option<String> {
    let resource =
        schema::resource(resource_type).filter(|resource| resource.role == Role::Owns)?;
    let id = id_of(recorded)?;
    // The provider never reads a Secret with write-only data, so it neither sets nor checks its
    // identity.
    let is_revised = |name| matches!(recorded.attributes.get(name), Some(Json::Int(1..)));
    let is_write_only = is_revised("data_wo_revision") || is_revised("binary_data_wo_revision");
    let identity = if is_write_only { &[] } else { recorded.identity.entries() };
    if let (Some(name), Some(false)) = (id.strip_prefix('/'), resource.is_namespaced()) {
        Some(format!(
            "the state holds the ID \"{id}\", which an old provider release wrote for \"{name}\", and every plan fails on the slash"
        ))
    } else if !id.contains('/') && resource.is_namespaced() == Some(true) {
        Some(format!(
            "the state holds the ID \"{id}\", and every plan fails because it lacks the namespace"
        ))
    } else if !identity.is_empty()
        && identity.iter().all(|(_, member)| *member == Json::Null)
        && version.is_none_or(|it| it < SCHEMA_VERSION)
    {
        Some("the state holds an empty identity, left by a create that timed out, and every plan fails with \"Unexpected Identity Change\"".to_owned())
    } else {
        None
    }
}

/// `None` where the type cannot be imported.
pub fn import_id(desired: &DesiredObject, object: &ObjectRef) -> Option<String> {
    let role = resource_of(&desired.instance)?.role;
    let has_importer = matches!(role, Role::Owns | Role::Adopts)
        && !object.gvk.is("discovery.k8s.io", "EndpointSlice");
    has_importer.then(|| id(object.namespace.as_deref(), &object.name))
}

/// The object that an `import` block's `id` or `identity` names, where the resource's own is
/// `target`.
pub fn imported(id: &Value, target: &ObjectRef) -> Option<ObjectRef> {
    let member = |name| id.get(name).and_then(Value::as_str);
    let (namespace, name) = match (id.as_str(), &target.namespace) {
        (Some(id), Some(_)) => {
            id.split_once('/').map(|(namespace, name)| (Some(namespace), name))?
        }
        (Some(name), None) => (None, name),
        (None, Some(_)) => (Some(member("namespace")?), member("name")?),
        (None, None) => (None, member("name")?),
    };
    let object = ObjectRef {
        gvk: target.gvk.clone(),
        namespace: namespace.map(SmolStr::from),
        name: name.into(),
    };
    Some(object).filter(|_| !id.contains_sensitive() && !name.is_empty() && !name.contains('/'))
}

pub(super) fn id(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

fn id_of(recorded: &InstanceState) -> Option<&str> {
    recorded.attributes.get("id")?.as_str()
}
