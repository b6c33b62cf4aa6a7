//! Which provider configurations the Kubernetes resources of a unit belong to.

use std::collections::BTreeSet;

use kubetf_hcl::address::provider_type;
use kubetf_hcl::{Address, Evaluation, ModulePath, ProviderAddress, ResourceMode};

use crate::helm::RELEASE;
use crate::resource_type::{KUBECTL, handles};
use crate::state::{InstanceState, State};

/// Whether the provider is hashicorp/kubernetes, hashicorp/helm, one of the kubectl providers, or
/// a fork of these.
pub fn is_kubernetes_provider(provider: &ProviderAddress) -> bool {
    provider.source.contains("/kube") || is_helm_provider(provider)
}

pub fn is_helm_provider(provider: &ProviderAddress) -> bool {
    provider_type(&provider.source) == "helm"
}

/// Whether the provider is any of the forks that have `kubectl_manifest`.
pub(crate) fn is_kubectl_provider(provider: &ProviderAddress) -> bool {
    provider.source.ends_with("kubectl")
}

/// Returns the provider configurations that Kubernetes resources use, including the resources that
/// are only in the state.
pub fn providers_in_use(
    evaluation: &Evaluation,
    state: Option<&State>,
) -> BTreeSet<ProviderAddress> {
    let mut used = evaluation.used_providers.clone();
    let Some(state) = state else { return used };
    for (address, instance) in state.sample() {
        if address.mode == ResourceMode::Managed
            && !used.iter().any(|provider| may_be_provider_of(provider, address, instance))
            && handles(&address.resource_type)
        {
            used.insert(provider_of_orphan(evaluation, address, instance));
        }
    }
    used
}

/// Whether the state instance could belong to this provider configuration.
pub fn may_be_provider_of(
    provider: &ProviderAddress,
    address: &Address,
    state: &InstanceState,
) -> bool {
    let provider_calls = provider.module.0.iter().map(|step| &step.name);
    let resource_calls = address.module.0.iter().map(|step| &step.name);
    provider.alias == state.provider_alias
        && is_kubectl_provider(provider) == (address.resource_type == KUBECTL)
        && is_helm_provider(provider) == (address.resource_type == RELEASE)
        && resource_calls.take(provider.module.0.len()).eq(provider_calls)
}

/// Without a matching `provider` block, Terraform implies an empty one in the root module.
fn provider_of_orphan(
    evaluation: &Evaluation,
    address: &Address,
    state: &InstanceState,
) -> ProviderAddress {
    let mut configured = evaluation.providers.iter().map(|provider| &provider.address);
    if let Some(provider) = configured.find(|provider| may_be_provider_of(provider, address, state))
    {
        return provider.clone();
    }
    let name = match address.resource_type.as_str() {
        KUBECTL => "kubectl",
        RELEASE => "helm",
        _ => "kubernetes",
    };
    ProviderAddress {
        module: ModulePath::default(),
        name: name.into(),
        alias: state.provider_alias.clone(),
        source: format!("hashicorp/{name}").into(),
    }
}
