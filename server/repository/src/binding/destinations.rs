//! Where each provider will take a plan or an apply, beside the cluster that kubetf was told to use
//! for it.

use kubetf_cluster::{Kubeconfig, KubeconfigOptions, RestConfig};
use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_provider::State;
use kubetf_provider::connection_config::ProviderConnectionConfig;

use super::decision::{self, Selected};
use super::kubeconfigs::{Kubeconfigs, UserEnvironment};
use super::{BindingRequest, SelectedCluster, SelectionInput, providers};

/// What a [`Request`] says of clusters, in a form that can be taken to another thread.
pub struct DestinationFinder(SelectionInput);

#[derive(Clone)]
pub struct Destination {
    pub provider: ProviderAddress,
    /// Spelled like [`Chosen::server`], or why it is not known.
    pub server: Result<String, String>,
    /// The context that leads there. Behind a gateway, many clusters have one server.
    pub context: Option<String>,
    /// With the provider's own credentials, if they are known.
    pub endpoint: Option<RestConfig>,
    /// The cluster that kubetf checks against, or would if it checked this provider's resources.
    pub checked: Option<(SelectedCluster, RestConfig)>,
    pub(super) target: ProviderConnectionConfig,
}

impl DestinationFinder {
    pub fn new(request: &BindingRequest<'_>) -> DestinationFinder {
        DestinationFinder(SelectionInput::new(request, &UserEnvironment::of_process()))
    }

    pub fn is_offline(&self) -> bool {
        self.0.offline
    }

    /// `evaluation` has every provider, and Terraform's own variables. Reads the kubeconfigs, and
    /// connects to nothing.
    pub fn destinations(&self, evaluation: &Evaluation, state: Option<&State>) -> Vec<Destination> {
        let surroundings = UserEnvironment::of_process();
        let mut kubeconfigs =
            Kubeconfigs::new(&surroundings, self.0.kubeconfig.as_deref(), &|_| {});
        let mut analysed = decision::decide(&self.0, &mut kubeconfigs);

        let used = providers::modelled(evaluation, state);
        let question = SelectionInput {
            targets: super::targets(used, evaluation, state, &surroundings),
            ..self.0.clone()
        };
        let decisions = decision::decide(&question, &mut kubeconfigs);

        let mut destinations = Vec::new();
        for (decision, (provider, target)) in decisions.into_iter().zip(question.targets) {
            // By name, since the source of a provider that only the state uses is a guess.
            let outcome = match analysed
                .iter()
                .position(|it| it.provider.to_string() == provider.to_string())
            {
                Some(index) => analysed.swap_remove(index).outcome,
                None => decision.outcome,
            };
            destinations.push(Destination {
                provider,
                server: decision.terraform_server,
                context: decision.terraform_context,
                endpoint: decision.terraform_endpoint,
                checked: match outcome {
                    Selected::Bound(chosen, endpoint) => Some((chosen, endpoint)),
                    Selected::Unbound { .. } | Selected::Offline => None,
                },
                target,
            });
        }
        destinations
    }
}

impl Destination {
    /// The server with its context, or that it is not known.
    pub fn route(&self) -> String {
        match (&self.server, &self.context) {
            (Ok(server), Some(context)) => format!("{server} (context {context})"),
            (Ok(server), None) => server.clone(),
            (Err(_), _) => "an unknown server".into(),
        }
    }

    /// Terraform's own context. Where it uses none, the name that kubetf knows its server by.
    pub fn name(&self) -> Option<&str> {
        self.context.as_deref().or(self.checked.as_ref().map(|(chosen, _)| chosen.name.as_str()))
    }

    /// The Helm provider reads its kubeconfig again for each release. The others read it once, as
    /// they start.
    pub fn rereads_kubeconfig(&self) -> bool {
        providers::is_helm(&self.provider) && !self.target.kubeconfigs.is_empty()
    }

    /// Whether its block or `KUBE_CTX` names a context, so that the current one does not matter.
    pub fn names_context(&self) -> bool {
        self.target.context.is_some()
    }

    /// Whether `KUBE_CTX` could name this context without changing where the provider goes.
    pub fn would_accept(&self, context: &str) -> bool {
        let selected = self.selection(None);
        self.endpoint.is_some()
            && (self.names_context() || selected.is_some_and(|(current, _)| current == context))
    }

    /// The context that its kubeconfigs give now, and that context's server. `default` stands in
    /// for the current one.
    pub fn selection(&self, default: Option<&str>) -> Option<(String, String)> {
        let kubeconfig = Kubeconfig::read(&self.target.kubeconfigs).ok()?;
        let context = self.target.context.as_deref().or(default).or(kubeconfig.current_context())?;
        let selection = KubeconfigOptions {
            context: Some(context),
            cluster: self.target.cluster_name.as_deref(),
            user: None,
        };
        Some((context.to_owned(), kubeconfig.rest_config(selection).ok()?.server()?))
    }
}
