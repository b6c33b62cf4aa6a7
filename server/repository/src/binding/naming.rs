//! Says which cluster each provider configuration names, without reading a kubeconfig. That tells
//! which units share a cluster where none is contacted.

use std::collections::BTreeMap;
use std::path::Path;

use kubetf_analysis::neighbours::{ClusterName, ClusterNaming, NamedCluster};
use kubetf_cluster::normalise_server;
use kubetf_hcl::ProviderAddress;
use kubetf_hcl::files::join;
use kubetf_provider::connection_config::ProviderConnectionConfig;

use super::decision::DISTINCTIVE_FIELDS;
use super::input::{BindingRequest, SelectionInput};
use super::kubeconfigs::UserEnvironment;

/// Inside any cluster, this host leads to that cluster.
const IN_CLUSTER_HOST: &str = "https://kubernetes.default";

pub(super) fn of_providers(
    request: &BindingRequest<'_>,
    environment: &UserEnvironment,
) -> BTreeMap<ProviderAddress, ClusterNaming> {
    let input = SelectionInput::new(request, environment);
    let own_choice = request.environment_context.or(request.saved_context);

    let mut namings = BTreeMap::new();
    for (provider, config) in &input.providers {
        let by_provider = if input.unknown_providers.is_some() { None } else { named_by(config) };
        // Only a kubeconfig could tell whether an alias goes to the chosen context's server.
        let is_default = provider.alias.is_none() && provider.module.is_root();
        let by_choice = own_choice
            .filter(|name| is_default && !name.is_empty())
            .map(|name| NamedCluster { name: context(name), details: BTreeMap::new() });
        let is_overridden = input.choice.as_ref().is_some_and(|choice| {
            let own = by_provider.as_ref().or(by_choice.as_ref());
            own.is_none_or(|own| own.name != context(&choice.name))
        });
        namings.insert(provider.clone(), ClusterNaming { by_provider, by_choice, is_overridden });
    }
    namings
}

/// `KUBE_CTX` and `KUBE_HOST` do not count, since they are set anew for each run of Terraform.
fn named_by(config: &ProviderConnectionConfig) -> Option<NamedCluster> {
    if config.unknown_server().is_some() {
        return None;
    }
    let mut details = BTreeMap::new();
    if let Some(host) = &config.host {
        let server =
            normalise_server(host).filter(|server| !server.starts_with(IN_CLUSTER_HOST))?;
        for field in DISTINCTIVE_FIELDS {
            details.extend(config.cluster.get(field).map(|value| (field, value.to_string())));
        }
        let named = NamedCluster { name: ClusterName::Host(server), details };
        return config.written.contains(&"host").then_some(named);
    }

    let name = config.context.as_ref().filter(|_| config.written.contains(&"config_context"))?;
    // Many kubeconfigs have a context called `default`.
    if config.written.iter().any(|argument| argument.starts_with("config_path")) {
        let paths: Vec<_> =
            config.kubeconfigs.iter().map(|path| join(Path::new("/"), path)).collect();
        details.insert("kubeconfigs", format!("{paths:?}"));
    }
    details.extend(config.cluster_name.clone().map(|cluster| ("cluster", cluster)));
    Some(NamedCluster { name: context(name), details })
}

fn context(name: &str) -> ClusterName {
    ClusterName::Context(name.into())
}
