//! Interprets a resource's attributes as `terraform show -json` prints them: which object they
//! name, what destroying the resource loses, and what of a change may be shown.

mod manifest;
mod values;
mod view;

use kubetf_kubernetes::{Json, stored_data};
use smol_str::SmolStr;

pub use self::values::{Change, single_entry, with_unknowns, without_blanks};
pub use self::view::{ChangeView, ViewOptions, view};
use crate::state::InstanceState;

/// Whether the type belongs to the kubernetes or the kubectl provider, whether or not kubetf
/// knows it.
pub fn is_kubernetes_type(resource_type: &str) -> bool {
    resource_type.starts_with("kubernetes_") || resource_type.starts_with("kubectl_")
}

/// The name of the type's provider, if that keeps its resources in a cluster.
pub fn cluster_provider(resource_type: &str) -> Option<&str> {
    let provider = resource_type.split('_').next();
    provider.filter(|provider| matches!(*provider, "kubernetes" | "kubectl" | "helm"))
}

/// How the attributes name their object. A typed resource's attributes have no kind.
pub struct ObjectName<'a> {
    pub kind: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

pub fn object_name<'a>(resource_type: &str, attributes: &'a Json) -> Option<ObjectName<'a>> {
    if !resource_type.starts_with("kube") {
        return None;
    }
    // A manifest has `object.metadata`, and a typed resource has a list of one `metadata` block.
    // `kubectl_manifest` has the kind, the namespace and the name among its own attributes.
    let object = attributes.get("object").filter(|object| object.as_map().is_some());
    let object = object.unwrap_or(attributes);
    let metadata = match object.get("metadata") {
        Some(metadata) => metadata.items().first().unwrap_or(metadata),
        None => object,
    };
    Some(ObjectName {
        kind: non_empty_text(object, "kind"),
        namespace: non_empty_text(metadata, "namespace"),
        name: non_empty_text(metadata, "name")?,
    })
}

fn non_empty_text<'a>(parent: &'a Json, key: &str) -> Option<&'a str> {
    parent.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// What is lost when a resource instance is destroyed.
pub enum Loss {
    /// A Helm release is uninstalled, and kubetf does not know what its chart holds.
    Release,
    /// An object is deleted, and `data` says what goes with it.
    Data { kind: SmolStr, data: String },
}

pub fn loss_on_destroy(resource_type: &str, address: &str, attributes: &Json) -> Option<Loss> {
    if resource_type == "helm_release" {
        return Some(Loss::Release);
    }
    let state = InstanceState {
        provider_alias: None,
        tainted: false,
        attributes: attributes.clone(),
        sensitive: Vec::new(),
        sensitive_paths: Vec::new(),
        identity: Json::Null,
    };
    if !crate::deletes(resource_type, &state) {
        return None;
    }

    let (object, _uid) = crate::object_in_state(&address.parse().ok()?, &state)?;
    let body = crate::body_in_state(resource_type, &state).unwrap_or_default();
    let data = stored_data::lost_with_object(&object.gvk, &body)?.to_string();
    Some(Loss::Data { kind: object.gvk.kind, data })
}
