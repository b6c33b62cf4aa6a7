//! Where each provider will take a plan or an apply, beside the cluster that kubetf checks it
//! against.

use kubetf_cluster::{Kubeconfig, KubeconfigOptions, RestConfig};
use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_provider::State;
use kubetf_provider::connection_config::ProviderConnectionConfig;

use super::decision::{self, SelectedCluster, Selection};
use super::input::{BindingRequest, SelectionInput};
use super::kubeconfigs::{Kubeconfigs, UserEnvironment};
use super::providers;
use crate::wording::server_with_context;

/// Keeps what a [`BindingRequest`] says of clusters, so that a job's thread can use it.
pub struct DestinationFinder(SelectionInput);

#[derive(Clone)]
pub struct Destination {
    pub provider: ProviderAddress,
    /// The server, spelled like [`SelectedCluster::server`], or why it is not known.
    pub server: Result<String, String>,
    /// The context that leads there. Behind a gateway, many clusters have one server.
    context: Option<String>,
    /// How the provider connects, if its own credentials are known.
    pub rest_config: Option<RestConfig>,
    /// The cluster that kubetf checks against, or would if it checked this provider's resources.
    pub checked: Option<(SelectedCluster, RestConfig)>,
    pub(super) config: ProviderConnectionConfig,
}

impl DestinationFinder {
    pub fn new(request: &BindingRequest<'_>) -> DestinationFinder {
        DestinationFinder(SelectionInput::new(request, &UserEnvironment::of_process()))
    }

    pub fn is_offline(&self) -> bool {
        self.0.offline
    }

    /// `evaluation` must have every provider, and Terraform's own variables. This reads the
    /// kubeconfigs, and connects to nothing.
    pub fn find(&self, evaluation: &Evaluation, state: Option<&State>) -> Vec<Destination> {
        let environment = UserEnvironment::of_process();
        let mut kubeconfigs = Kubeconfigs::new(&environment, self.0.kubeconfig.as_deref());
        let mut for_analysis = decision::decide(&self.0, &mut kubeconfigs);

        let mut input = self.0.clone();
        let used = providers::modelled(evaluation, state);
        input.set_providers(used, evaluation, state, &environment);
        let for_terraform = decision::decide(&input, &mut kubeconfigs);

        let mut destinations = Vec::new();
        for (decision, (provider, config)) in for_terraform.into_iter().zip(input.providers) {
            // Names are compared, since the source of a provider that only the state uses is a
            // guess.
            let name = provider.to_string();
            let position = for_analysis.iter().position(|other| other.provider.to_string() == name);
            let selection = match position {
                Some(index) => for_analysis.swap_remove(index).selection,
                None => decision.selection,
            };
            destinations.push(Destination {
                provider,
                server: decision.terraform_server,
                context: decision.terraform_context,
                rest_config: decision.terraform_rest_config,
                checked: match selection {
                    Selection::Bound(selected, config) => Some((selected, config)),
                    Selection::Unbound { .. } | Selection::Offline => None,
                },
                config,
            });
        }
        destinations
    }
}

impl Destination {
    /// Names the server with its context, or says that it is not known.
    pub fn describe(&self) -> String {
        match (&self.server, &self.context) {
            (Ok(server), Some(context)) => server_with_context(server, context),
            (Ok(server), None) => server.clone(),
            (Err(_), _) => "an unknown server".into(),
        }
    }

    /// Returns Terraform's own context, or else the name that kubetf knows the server by.
    pub fn name(&self) -> Option<&str> {
        let checked = self.checked.as_ref().map(|(selected, _)| selected.name.as_str());
        self.context.as_deref().or(checked)
    }

    /// The Helm provider reads its kubeconfig again for each release. The others read it once, as
    /// they start.
    pub fn rereads_kubeconfig(&self) -> bool {
        kubetf_provider::is_helm_provider(&self.provider) && !self.config.kubeconfigs.is_empty()
    }

    /// Whether the block or `KUBE_CTX` names a context, so that the current one does not matter.
    pub fn names_context(&self) -> bool {
        self.config.context.is_some()
    }

    /// Whether `KUBE_CTX` could name this context without changing where the provider goes.
    pub fn would_accept(&self, context: &str) -> bool {
        self.rest_config.is_some()
            && (self.names_context()
                || self.read_selection(None).is_some_and(|selected| selected.name == context))
    }

    /// Reads which context and server the provider's kubeconfigs give now. `default_context` takes
    /// the place of their current context.
    pub fn read_selection(&self, default_context: Option<&str>) -> Option<SelectedCluster> {
        let kubeconfig = Kubeconfig::load(&self.config.kubeconfigs).ok()?;
        let context =
            self.config.context.as_deref().or(default_context).or(kubeconfig.current_context())?;
        let options = KubeconfigOptions {
            context: Some(context),
            cluster: self.config.cluster_name.as_deref(),
            user: None,
        };
        let server = kubeconfig.rest_config(options).ok()?.server()?;
        Some(SelectedCluster { name: context.to_owned(), server })
    }
}
