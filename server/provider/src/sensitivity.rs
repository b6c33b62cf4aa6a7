//! Marks the attributes of a referenced resource that may be secrets.
//!
//! The state's own marks are not enough. OpenTofu and older Terraform leave out what only a
//! provider's schema calls sensitive, and no version marks the outputs of another state or the
//! values in a Helm release's metadata. So an attribute of a provider that kubetf does not know is
//! sensitive unless it is plainly not a secret.

mod copies;

use kubetf_hcl::{Data, Instance, ResourceMode, Value};

pub use copies::may_give_unmarked_secrets;

use crate::resource_type::{KUBECTL, MANIFEST};
use crate::secrets::{LAST_APPLIED, is_typed_secret, names};
use crate::{arguments, kubectl, untyped};
use kubetf_conversion::entries;

/// These types hold no secret but what their arguments give them.
const PUBLIC_TYPES: [&str; 24] = [
    "archive_file",
    "helm_template",
    "http",
    "kubectl_file_documents",
    "kubectl_filename_list",
    "kubectl_kustomize_documents",
    "kubectl_path_documents",
    "kubectl_server_version",
    "kustomization_build",
    "kustomization_overlay",
    "local_file",
    "null_resource",
    "random_id",
    "random_integer",
    "random_pet",
    "random_shuffle",
    "random_string",
    "random_uuid",
    "template_file",
    "terraform_data",
    "time_offset",
    "time_rotating",
    "time_sleep",
    "time_static",
];

/// The members of these attributes are judged by their own names. Any other map may be one secret
/// as a whole.
const OBJECT_ATTRIBUTES: [(&str, &str); 5] = [
    ("external", "result"),
    ("helm_release", "metadata"),
    ("terraform_remote_state", "defaults"),
    ("terraform_remote_state", "outputs"),
    ("tfe_outputs", "nonsensitive_values"),
];

/// `resource` is the value of a reference to the instance.
pub(crate) fn mark(instance: &Instance, resource: Value) -> Value {
    let resource_type = instance.address.resource_type.as_str();
    if resource_type.starts_with("kubernetes_") {
        return mark_kubernetes(resource_type, resource);
    }
    if resource_type == KUBECTL && instance.address.mode == ResourceMode::Managed {
        return mark_kubectl_manifest(resource);
    }
    let is_public = PUBLIC_TYPES.contains(&resource_type);
    // kubetf renders kubectl's documents itself, so their parts already have the marks of their
    // inputs.
    let is_rendered = kubectl::DATA_SOURCES.contains(&resource_type);
    if is_rendered || (is_public && !instance.body.contains_sensitive()) {
        return resource;
    }
    map_members(&resource, |name, attribute| {
        if repeats_a_secret(&resource, attribute) {
            attribute.clone().sensitive_if(true)
        } else if OBJECT_ATTRIBUTES.contains(&(resource_type, name)) {
            mark_by_name("", attribute, KeyKind::Names)
        } else {
            mark_by_name(name, attribute, KeyKind::Data)
        }
    })
}

/// What the keys of an object are.
#[derive(Clone, Copy, PartialEq)]
enum KeyKind {
    /// They are the keys of a map, and say nothing of what it holds. A secret store's map may well
    /// have a key `name`.
    Data,
    /// They are the attribute names of a nested block.
    Attributes,
    /// They are names at every depth, as in an output.
    Names,
}

/// Only scalars are marked, so that `for_each` can still read the keys of a map.
fn mark_by_name(name: &str, value: &Value, keys: KeyKind) -> Value {
    match &value.data {
        Data::Null | Data::Bool(_) => value.clone(),
        Data::String(text) => value.clone().sensitive_if(!names::is_public(name, &text.text)),
        Data::Number(_) | Data::Unknown(_) => {
            value.clone().sensitive_if(!names::is_public(name, ""))
        }
        Data::List(_) => {
            // The state holds nested blocks as lists of objects.
            let keys = if keys == KeyKind::Data { KeyKind::Attributes } else { keys };
            map_items(value, |item| mark_by_name(name, item, keys))
        }
        Data::Object(_) => map_members(value, |key, member| {
            if names::is_map_of_public_values(name)
                && member.as_str().is_some()
                && !names::is_secret(key)
            {
                mark_by_name(name, member, KeyKind::Data)
            } else if keys == KeyKind::Data || names::is_secret(name) {
                mark_scalars(member)
            } else if keys == KeyKind::Attributes {
                mark_by_name(key, member, KeyKind::Data)
            } else {
                mark_by_name(key, member, KeyKind::Names)
            }
        }),
    }
}

fn mark_scalars(value: &Value) -> Value {
    match &value.data {
        Data::Null => value.clone(),
        Data::List(_) => map_items(value, mark_scalars),
        Data::Object(_) => map_members(value, |_, member| mark_scalars(member)),
        _ => value.clone().sensitive_if(true),
    }
}

/// Some resources use the secret that they make as their `id`.
fn repeats_a_secret(resource: &Value, attribute: &Value) -> bool {
    let Some(text) = attribute.as_str() else { return false };
    entries(resource)
        .iter()
        .any(|entry| names::is_credential(&entry.key) && entry.value.as_str() == Some(text))
}

fn mark_kubernetes(resource_type: &str, resource: Value) -> Value {
    if is_typed_secret(resource_type) {
        return mark_secret(&resource);
    }
    match resource_type {
        "kubernetes_token_request_v1" => {
            map_members(&resource, |name, value| value.clone().sensitive_if(name == "token"))
        }
        MANIFEST | "kubernetes_resource" | "kubernetes_resources" => {
            map_members(&resource, |name, value| match name {
                "manifest" | "object" => mark_object(value),
                "objects" => map_items(value, mark_object),
                _ => value.clone(),
            })
        }
        _ => resource,
    }
}

fn mark_object(object: &Value) -> Value {
    if untyped::is_secret(object) { mark_secret(object) } else { object.clone() }
}

/// The Secret may have the API's shape, or that of a typed resource.
fn mark_secret(secret: &Value) -> Value {
    map_members(secret, |name, value| match name {
        "data" | "stringData" | "binary_data" => value.clone().sensitive_if(true),
        "metadata" if value.as_items().is_some() => map_items(value, mark_secret),
        "metadata" | "annotations" => mark_secret(value),
        _ => value.clone().sensitive_if(name == LAST_APPLIED),
    })
}

/// The provider calls every `yaml_body` sensitive, but kubetf can see what it holds.
fn mark_kubectl_manifest(resource: Value) -> Value {
    let may_be_secret =
        resource.get("kind").and_then(Value::as_str).is_none_or(|kind| kind == "Secret");
    let lists_fields = arguments::non_null(&resource, "sensitive_fields").is_some();
    if !may_be_secret && !lists_fields {
        return resource;
    }
    map_members(&resource, |name, value| value.clone().sensitive_if(name == "yaml_body"))
}

fn map_members(value: &Value, change: impl Fn(&str, &Value) -> Value) -> Value {
    let Some(object) = value.as_object() else { return value.clone() };
    let entries = object
        .entries()
        .iter()
        .map(|entry| entry.with_value(change(&entry.key, &entry.value)))
        .collect();
    let changed = if object.is_map {
        Value::map(entries, object.is_open, value.origin)
    } else {
        Value::object(entries, object.is_open, value.origin)
    };
    changed.sensitive_if(value.sensitive)
}

fn map_items(value: &Value, change: impl Fn(&Value) -> Value) -> Value {
    let Data::List(list) = &value.data else { return value.clone() };
    Value::list(list.kind, list.items.iter().map(change), value.origin)
        .sensitive_if(value.sensitive)
}

#[cfg(test)]
mod tests;
