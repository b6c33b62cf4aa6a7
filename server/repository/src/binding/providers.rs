//! Tells which of a unit's providers reach a cluster, from an evaluation that has every `provider`
//! block.

use std::collections::BTreeSet;

use kubetf_hcl::address::provider_type;
use kubetf_hcl::{Address, Evaluation, ModulePath, ProviderAddress, ResourceMode};
use kubetf_provider::{InstanceState, State};

/// kubetf knows how these providers find their cluster.
const MODELLED: [&str; 3] = ["kubernetes", "kubectl", "helm"];

/// These common providers are known to read no kubeconfig. Any other may.
const WITHOUT_KUBECONFIG: [&str; 22] = [
    "cloudflare/cloudflare",
    "digitalocean/digitalocean",
    "hashicorp/archive",
    "hashicorp/aws",
    "hashicorp/awscc",
    "hashicorp/azuread",
    "hashicorp/azurerm",
    "hashicorp/cloudinit",
    "hashicorp/dns",
    "hashicorp/google",
    "hashicorp/google-beta",
    "hashicorp/http",
    "hashicorp/local",
    "hashicorp/null",
    "hashicorp/random",
    "hashicorp/template",
    "hashicorp/tfe",
    "hashicorp/time",
    "hashicorp/tls",
    "hashicorp/vault",
    "hetznercloud/hcloud",
    "integrations/github",
];

/// Lists the configurations of modelled providers that a plan may use, for a resource in the
/// configuration or only in the state.
pub(super) fn modelled(
    evaluation: &Evaluation,
    state: Option<&State>,
) -> BTreeSet<ProviderAddress> {
    let mut used: BTreeSet<_> = evaluation
        .instances
        .iter()
        .filter(|instance| reaches_cluster(&instance.address))
        .map(|instance| instance.provider.clone())
        .collect();

    if let Some(state) = state {
        for (address, instance) in state.sample() {
            if address.mode == ResourceMode::Managed && reaches_cluster(address) {
                used.insert(provider_of(address, instance, evaluation, &used));
            }
        }
        return used;
    }

    // A state that kubetf has not read may hold resources of any provider that is configured or
    // installed.
    for block in &evaluation.providers {
        if is_modelled(&block.address.source) {
            used.insert(block.address.clone());
        }
    }
    for source in evaluation.provider_versions.keys() {
        if is_modelled(source) && !used.iter().any(|provider| provider.source == *source) {
            used.insert(default_configuration(source, None));
        }
    }
    used
}

/// Lists the sources of the providers that may read a kubeconfig by rules of their own.
pub(super) fn unmodelled(evaluation: &Evaluation) -> BTreeSet<&str> {
    let configured = evaluation.providers.iter().map(|block| &block.address.source);
    configured
        .chain(evaluation.provider_versions.keys())
        .map(|source| source.as_str())
        .filter(|source| !is_modelled(source) && !WITHOUT_KUBECONFIG.contains(source))
        .collect()
}

/// Addresses a provider configuration in the root module that has no `provider` block.
pub(super) fn default_configuration(source: &str, alias: Option<&str>) -> ProviderAddress {
    ProviderAddress {
        module: ModulePath::default(),
        name: provider_type(source).into(),
        alias: alias.map(Into::into),
        source: source.into(),
    }
}

fn is_modelled(source: &str) -> bool {
    MODELLED.contains(&provider_type(source))
}

fn provider_type_of(address: &Address) -> &str {
    address.resource_type.split('_').next().unwrap_or_default()
}

/// The data sources of the kubectl and Helm providers only work on text.
fn reaches_cluster(address: &Address) -> bool {
    match address.mode {
        ResourceMode::Managed => MODELLED.contains(&provider_type_of(address)),
        ResourceMode::Data => provider_type_of(address) == "kubernetes",
    }
}

/// Finds the configuration that manages a state instance: the innermost one with its alias, in the
/// modules around it.
fn provider_of(
    address: &Address,
    instance: &InstanceState,
    evaluation: &Evaluation,
    used: &BTreeSet<ProviderAddress>,
) -> ProviderAddress {
    let wanted_type = provider_type_of(address);
    let configured = evaluation.providers.iter().map(|block| &block.address);
    let innermost = configured
        .chain(used)
        .filter(|provider| provider_type(&provider.source) == wanted_type)
        .filter(|provider| provider.alias == instance.provider_alias)
        .filter(|provider| encloses(&provider.module, &address.module))
        .max_by_key(|provider| provider.module.0.len());
    if let Some(provider) = innermost {
        return provider.clone();
    }

    let installed =
        evaluation.provider_versions.keys().find(|source| provider_type(source) == wanted_type);
    let source = installed.map_or_else(|| format!("hashicorp/{wanted_type}"), ToString::to_string);
    default_configuration(&source, instance.provider_alias.as_deref())
}

/// Compares the names of the module calls, and ignores their instance keys.
fn encloses(outer: &ModulePath, inner: &ModulePath) -> bool {
    outer.0.len() <= inner.0.len()
        && outer.0.iter().zip(inner.0.iter()).all(|(outer, inner)| outer.name == inner.name)
}
