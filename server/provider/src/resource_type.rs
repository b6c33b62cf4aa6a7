//! What is known of a resource from its type and its entry in the state, with no configuration.

use std::collections::BTreeSet;

use kubetf_hcl::{Address, Evaluation, ModulePath, ProviderAddress, ResourceMode};
use kubetf_kubernetes::{Json, ObjectRef};
use smol_str::SmolStr;

use crate::desired::{DesiredObject, Family};
use crate::state::{InstanceState, State};
use crate::{kubectl, manifest, typed};

pub(crate) const MANIFEST: &str = "kubernetes_manifest";
pub(crate) const KUBECTL: &str = "kubectl_manifest";

/// The names that the providers write under by default.
pub const DEFAULT_FIELD_MANAGERS: [&str; 2] = ["HashiCorp", "Terraform"];

/// These types put objects into a cluster that kubetf cannot read from the configuration.
const OPAQUE_INSTALLERS: [&str; 10] = [
    "helm_release",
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

/// Whether a resource of this type may create any object, with no way for kubetf to tell which.
pub fn is_opaque_installer(resource_type: &str) -> bool {
    OPAQUE_INSTALLERS.contains(&resource_type)
}

/// The attribute through which other expressions read the object as the server returned it.
pub fn object_attribute(resource_type: &str) -> Option<&'static str> {
    (resource_type == MANIFEST).then_some("object")
}

/// Whether resources of this type are Kubernetes objects, or parts of one.
pub fn handles(resource_type: &str) -> bool {
    resource_type == MANIFEST || resource_type == KUBECTL || typed::handles(resource_type)
}

/// For a type that puts objects into a cluster, and that kubetf does not read: why not.
pub fn why_unread(resource_type: &str) -> Option<&'static str> {
    if resource_type == "helm_release" {
        return Some("Helm charts are not read, so the release's objects are not checked");
    }
    let is_kubernetes =
        resource_type.starts_with("kubernetes_") || resource_type.starts_with("kubectl_");
    (is_kubernetes && !handles(resource_type)).then_some("kubetf does not know this resource type")
}

/// Whether plan fails on a `moved` block that takes the state's entry from one type to the other.
pub fn refuses_move(from: &str, to: &str, provider_version: typed::ProviderVersion) -> bool {
    from != to && handles(to) && (to == KUBECTL || typed::has_known_quirks(provider_version))
}

/// Whether a data source of this type may give the text of manifests.
pub fn is_manifest_data_source(resource_type: &str) -> bool {
    resource_type.starts_with("kubectl_")
}

/// Whether the state's entry makes every plan fail, when the provider's version is not known.
pub fn needs_state_repair(resource_type: &str, state: &InstanceState) -> bool {
    typed::state_error(resource_type, state, None).is_some()
}

/// Whether the provider is hashicorp/kubernetes, one of the kubectl providers, or a fork of these.
pub fn is_kubernetes_provider(provider: &ProviderAddress) -> bool {
    provider.source.contains("/kube")
}

/// Whether creating the resource succeeds though the object exists.
pub fn adopts(resource_type: &str) -> bool {
    resource_type == KUBECTL || typed::adopts(resource_type)
}

/// Whether destroying the resource deletes the object.
pub fn deletes(resource_type: &str, recorded: &InstanceState) -> bool {
    match resource_type {
        KUBECTL => recorded.attributes.get("apply_only") != Some(&Json::Bool(true)),
        other => !typed::adopts(other),
    }
}

/// The objects that a state holds at an address, each with its UID if that is recorded.
pub fn recorded_objects(
    address: &Address,
    recorded: &InstanceState,
) -> Vec<(ObjectRef, Option<SmolStr>)> {
    Vec::from_iter(recorded_object(address, recorded))
}

/// The object that a state holds at an address, and its UID if that is recorded.
pub fn recorded_object(
    address: &Address,
    recorded: &InstanceState,
) -> Option<(ObjectRef, Option<SmolStr>)> {
    match address.resource_type.as_str() {
        _ if address.mode == ResourceMode::Data => None,
        MANIFEST => Some((manifest::recorded_object(recorded)?, None)),
        KUBECTL => kubectl::recorded_object(recorded),
        other => typed::recorded_object(other, recorded),
    }
}

/// The object as the state last saw it.
pub fn recorded_body(resource_type: &str, recorded: &InstanceState) -> Option<Json> {
    match resource_type {
        MANIFEST => manifest::recorded_body(recorded).cloned(),
        KUBECTL => kubectl::applied(recorded, None),
        other => typed::recorded_body(other, recorded),
    }
}

/// The object as it was configured at the last apply. A typed resource's state does not tell.
pub fn applied_configuration(resource_type: &str, recorded: &InstanceState) -> Option<Json> {
    match resource_type {
        MANIFEST => recorded
            .attributes
            .get("manifest")
            .filter(|manifest| manifest.as_map().is_some())
            .cloned(),
        KUBECTL => kubectl::applied(recorded, None),
        _ => None,
    }
}

/// `None` where the type cannot be imported.
pub fn import_id(desired: &DesiredObject, object: &ObjectRef) -> Option<String> {
    let (api_version, kind, name) = (object.gvk.api_version(), &object.gvk.kind, &object.name);
    let namespace = |prefix: &str| {
        object.namespace.as_ref().map(|name| format!("{prefix}{name}")).unwrap_or_default()
    };
    match desired.family {
        Family::Manifest => Some(format!(
            "apiVersion={api_version},kind={kind}{},name={name}",
            namespace(",namespace=")
        )),
        Family::Kubectl => Some(format!("{api_version}//{kind}//{name}{}", namespace("//"))),
        Family::Typed | Family::Partial => typed::import_id(desired, object),
    }
}

/// The provider configurations that Kubernetes resources use, in the configuration or only in the
/// state.
pub fn in_use(evaluation: &Evaluation, state: Option<&State>) -> BTreeSet<ProviderAddress> {
    let mut used = evaluation.used_providers.clone();
    let held = state.into_iter().flat_map(State::sample);
    for (address, recorded) in held.filter(|(address, _)| address.mode == ResourceMode::Managed) {
        if !used.iter().any(|provider| may_have_made(provider, address, recorded))
            && handles(&address.resource_type)
        {
            used.insert(implied_provider(evaluation, address, recorded));
        }
    }
    used
}

/// Whether the state's entry could belong to this provider configuration.
pub fn may_have_made(
    provider: &ProviderAddress,
    address: &Address,
    recorded: &InstanceState,
) -> bool {
    let in_scope = address.module.0.iter().map(|step| &step.name).take(provider.module.0.len());
    provider.alias == recorded.provider_alias
        && provider.source.ends_with("kubectl") == (address.resource_type == KUBECTL)
        && in_scope.eq(provider.module.0.iter().map(|step| &step.name))
}

fn implied_provider(
    evaluation: &Evaluation,
    address: &Address,
    recorded: &InstanceState,
) -> ProviderAddress {
    let mut written = evaluation.providers.iter().map(|provider| &provider.address);
    written.find(|provider| may_have_made(provider, address, recorded)).cloned().unwrap_or_else(
        || {
            let name = if address.resource_type == KUBECTL { "kubectl" } else { "kubernetes" };
            let (module, alias) = (ModulePath::default(), recorded.provider_alias.clone());
            ProviderAddress {
                module,
                name: name.into(),
                alias,
                source: format!("hashicorp/{name}").into(),
            }
        },
    )
}
