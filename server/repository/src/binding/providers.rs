//! Which of a root's providers reach a cluster. It takes an evaluation that has every `provider`
//! block.

use std::collections::BTreeSet;

use kubetf_hcl::{Address, Evaluation, ModulePath, ProviderAddress, ResourceMode};
use kubetf_provider::{InstanceState, State};

/// The providers whose rules for finding a cluster kubetf knows.
const MODELLED: [&str; 3] = ["kubernetes", "kubectl", "helm"];

/// Common providers that are known to read no kubeconfig. Any other may.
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

pub(super) fn is_helm(provider: &ProviderAddress) -> bool {
    type_of(&provider.source) == "helm"
}

/// The modelled configurations that a plan may use, for a resource in the configuration or only in
/// the state.
pub(super) fn modelled(
    evaluation: &Evaluation,
    state: Option<&State>,
) -> BTreeSet<ProviderAddress> {
    let mut used = BTreeSet::new();
    for instance in evaluation.instances.iter() {
        if reaches_cluster(&instance.address) {
            used.insert(instance.provider.clone());
        }
    }
    if let Some(state) = state {
        for (address, recorded) in state.sample() {
            if address.mode == ResourceMode::Managed && reaches_cluster(address) {
                add_maker(&mut used, evaluation, address, recorded);
            }
        }
        return used;
    }

    // A state that kubetf has not read may hold resources of any provider that is configured or
    // installed.
    let configured = evaluation.providers.iter().map(|provider| &provider.address);
    used.extend(
        configured.filter(|provider| MODELLED.contains(&type_of(&provider.source))).cloned(),
    );
    for source in evaluation.provider_versions.keys() {
        if MODELLED.contains(&type_of(source))
            && !used.iter().any(|provider| provider.source == *source)
        {
            used.insert(without_block(source, None));
        }
    }
    used
}

/// The sources of the providers that may read a kubeconfig by rules of their own.
pub(super) fn unmodelled(evaluation: &Evaluation) -> BTreeSet<&str> {
    let configured = evaluation.providers.iter().map(|provider| &provider.address.source);
    let mut sources: BTreeSet<_> =
        configured.chain(evaluation.provider_versions.keys()).map(|it| it.as_str()).collect();
    sources.retain(|source| {
        !MODELLED.contains(&type_of(source)) && !WITHOUT_KUBECONFIG.contains(source)
    });
    sources
}

/// `helm` for `hashicorp/helm`.
pub(super) fn type_of(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or_default()
}

fn provider_type_of(address: &Address) -> &str {
    address.resource_type.split('_').next().unwrap_or_default()
}

/// The data sources of the other two only work on text.
fn reaches_cluster(address: &Address) -> bool {
    match address.mode {
        ResourceMode::Managed => MODELLED.contains(&provider_type_of(address)),
        ResourceMode::Data => provider_type_of(address) == "kubernetes",
    }
}

/// The state's entry belongs to the innermost block with its alias in the modules around it.
fn add_maker(
    used: &mut BTreeSet<ProviderAddress>,
    evaluation: &Evaluation,
    address: &Address,
    recorded: &InstanceState,
) {
    let provider_type = provider_type_of(address);
    let may_have_made = |provider: &&ProviderAddress| {
        let calls = address.module.0.iter().map(|step| &step.name).take(provider.module.0.len());
        type_of(&provider.source) == provider_type
            && provider.alias == recorded.provider_alias
            && calls.eq(provider.module.0.iter().map(|step| &step.name))
    };
    let known = evaluation.providers.iter().map(|provider| &provider.address).chain(used.iter());
    let maker = known.filter(may_have_made).max_by_key(|provider| provider.module.0.len()).cloned();
    used.insert(maker.unwrap_or_else(|| {
        let installed =
            evaluation.provider_versions.keys().find(|source| type_of(source) == provider_type);
        let source =
            installed.map_or_else(|| format!("hashicorp/{provider_type}"), ToString::to_string);
        without_block(&source, recorded.provider_alias.as_deref())
    }));
}

fn without_block(source: &str, alias: Option<&str>) -> ProviderAddress {
    ProviderAddress {
        module: ModulePath::default(),
        name: type_of(source).into(),
        alias: alias.map(Into::into),
        source: source.into(),
    }
}
