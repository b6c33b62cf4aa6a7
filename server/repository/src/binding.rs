//! Decides which cluster each provider configuration of a unit is checked against, and says why. It
//! never guesses.
//!
//! `route` follows a provider's settings as Terraform would, `decision` weighs that against the
//! user's choice, and [`Connections`] opens the clusters. For a job, [`DestinationFinder`] tells
//! where Terraform itself will go.

mod ambient;
mod connections;
mod decision;
mod destinations;
mod direct;
mod identity;
mod input;
mod kubeconfigs;
mod naming;
mod providers;
mod route;
#[cfg(test)]
mod tests;
mod watcher;

use std::path::Path;

use anyhow::{Result, bail};
use kubetf_analysis::ClusterBinding;
use kubetf_cluster::RestConfig;
use kubetf_conversion::from_json;
use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::Json;
use kubetf_kubernetes::snapshot::ConnectionStatus;
use kubetf_provider::connection_config::ProviderConnectionConfig;

pub use self::ambient::AmbientKubeconfigs;
pub use self::connections::Connections;
pub use self::decision::SelectedCluster;
pub use self::destinations::{Destination, DestinationFinder};
pub use self::direct::default_cluster;
pub(crate) use self::identity::request_object;
pub use self::identity::{ClusterIdentity, identify};
pub use self::input::BindingRequest;
use self::input::SelectionInput;
use self::kubeconfigs::{Kubeconfigs, UserEnvironment};
use self::route::RouteError;

/// Says why a binding gives no live findings, if it gives none.
pub fn why_no_cluster(binding: &ClusterBinding) -> Option<String> {
    match binding {
        ClusterBinding::Offline => Some("offline, so no cluster is asked".into()),
        ClusterBinding::Unbound { reason, .. } => Some(format!("no cluster is bound: {reason}")),
        ClusterBinding::Bound { name, snapshot, .. } => match &snapshot.connection {
            ConnectionStatus::Connected => None,
            ConnectionStatus::Connecting => {
                Some(format!("the cluster {name} has not answered yet"))
            }
            ConnectionStatus::Failed(why) => {
                Some(format!("the cluster {name} cannot be used: {why}"))
            }
        },
    }
}

/// Like [`why_no_cluster`], but only for a cluster that is bound and does not answer.
pub fn why_unreachable(binding: &ClusterBinding) -> Option<String> {
    why_no_cluster(binding).filter(|_| matches!(binding, ClusterBinding::Bound { .. }))
}

/// Says for each provider configuration why it is bound as it is. This reads the kubeconfigs
/// afresh, and connects to nothing.
pub(crate) fn explain(request: &BindingRequest<'_>) -> Vec<(ProviderAddress, String)> {
    let environment = UserEnvironment::of_process();
    let input = SelectionInput::new(request, &environment);
    let mut kubeconfigs = Kubeconfigs::new(&environment, request.kubeconfig);
    let decisions = decision::decide(&input, &mut kubeconfigs);
    decisions.into_iter().map(|decision| (decision.provider, decision.why)).collect()
}

/// Lists the user's own contexts. A kubeconfig that cannot be read is an error only if that leaves
/// none.
pub fn context_names(kubeconfig: Option<&Path>) -> Result<Vec<String>> {
    let environment = UserEnvironment::of_process();
    let mut kubeconfigs = Kubeconfigs::new(&environment, kubeconfig);
    let contexts = kubeconfigs.contexts();
    if contexts.is_empty()
        && let Some(error) = kubeconfigs.first_error()
    {
        bail!("{error}");
    }
    Ok(contexts.into_iter().map(|context| context.name).collect())
}

/// Fails if the user named a kubeconfig that cannot be read, or a context that they do not have.
pub fn check_settings(context: Option<&str>, kubeconfig: Option<&Path>) -> Result<()> {
    let environment = UserEnvironment::of_process();
    let mut kubeconfigs = Kubeconfigs::new(&environment, kubeconfig);
    if kubeconfig.is_some()
        && let Some(error) = kubeconfigs.first_error()
    {
        bail!("{error}");
    }
    if let Some(name) = context {
        kubeconfigs.context(name)?;
    }
    Ok(())
}

/// Finds the cluster of a trusted unit's `kubernetes` backend, which follows the provider's rules.
pub(crate) fn backend_rest_config(
    working_folder: &Path,
    settings: &Json,
) -> Result<RestConfig, RouteError> {
    let environment = UserEnvironment::of_process();
    let provider = providers::default_configuration("hashicorp/kubernetes", None);
    let body = from_json(&settings.without_nulls());
    let config =
        ProviderConnectionConfig::of(&provider, Some(&body), working_folder, &environment.process);

    let input = SelectionInput {
        working_folder: working_folder.into(),
        trusted: true,
        ..SelectionInput::default()
    };
    route::follow(&config, &input, &mut Kubeconfigs::new(&environment, None))?.rest_config
}
