//! Which cluster each provider configuration of a root module is checked against, and why. Never a
//! guess.

mod ambient;
mod backend;
mod connections;
mod decision;
mod destinations;
mod identity;
mod kubeconfigs;
mod providers;
mod route;
#[cfg(test)]
mod tests;
mod watcher;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_provider::State;
use kubetf_provider::connection_config::ProviderConnectionConfig;

pub use self::ambient::AmbientKubeconfigs;
pub use self::backend::pull_state;
pub use self::connections::Connections;
use self::decision::Selected;
pub use self::destinations::{Destination, DestinationFinder};
pub use self::identity::{ClusterIdentity, identify};
use self::kubeconfigs::{Kubeconfigs, UserEnvironment};

/// Data sources whose tokens last an hour at most, so that the copy in a state is of no use.
const SHORT_LIVED_TOKENS: [(&str, &str); 3] = [
    ("aws_eks_cluster_auth", "token"),
    ("google_client_config", "access_token"),
    ("google_service_account_access_token", "access_token"),
];

#[derive(Clone, Copy)]
pub struct BindingRequest<'a> {
    pub evaluation: &'a Evaluation,
    pub state: Option<&'a State>,
    /// The setting or the flag.
    pub context: Option<&'a str>,
    /// That of the chosen environment in `kubetf.toml`.
    pub environment_context: Option<&'a str>,
    pub saved_context: Option<&'a str>,
    pub kubeconfig: Option<&'a Path>,
    pub offline: bool,
    pub trusted: bool,
    /// Such as Terragrunt.
    pub driver: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub provider: ProviderAddress,
    pub cluster: Option<SelectedCluster>,
    /// One line, whether or not there is a cluster.
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SelectedCluster {
    /// The context, or else the server.
    pub name: String,
    pub server: String,
}

/// Reads the kubeconfigs afresh, and connects to nothing.
pub fn choose(request: &BindingRequest<'_>) -> Vec<Explanation> {
    let surroundings = UserEnvironment::of_process();
    let question = SelectionInput::new(request, &surroundings);
    let mut kubeconfigs = Kubeconfigs::new(&surroundings, request.kubeconfig, &|_| {});
    let decisions = decision::decide(&question, &mut kubeconfigs).into_iter();
    decisions
        .map(|decision| Explanation {
            provider: decision.provider,
            cluster: match decision.outcome {
                Selected::Bound(chosen, _) => Some(chosen),
                Selected::Unbound { .. } | Selected::Offline => None,
            },
            why: decision.why,
        })
        .collect()
}

/// The names of the user's own contexts.
pub fn contexts(kubeconfig: Option<&Path>) -> Result<Vec<String>, String> {
    let surroundings = UserEnvironment::of_process();
    let mut kubeconfigs = Kubeconfigs::new(&surroundings, kubeconfig, &|_| {});
    let names: Vec<_> = kubeconfigs.contexts().into_iter().map(|context| context.name).collect();
    kubeconfigs.fault().filter(|_| names.is_empty()).map_or(Ok(names), Err)
}

/// Fails if the user named a kubeconfig that cannot be read, or a context that they do not have.
pub fn check_settings(context: Option<&str>, kubeconfig: Option<&Path>) -> Result<(), String> {
    let surroundings = UserEnvironment::of_process();
    let mut kubeconfigs = Kubeconfigs::new(&surroundings, kubeconfig, &|_| {});
    if let Some(fault) = kubeconfig.and_then(|_| kubeconfigs.fault()) {
        return Err(fault);
    }
    context.map_or(Ok(()), |name| kubeconfigs.context(name).map(drop))
}

/// All that a decision depends on, besides the kubeconfigs.
#[derive(Clone, Default, PartialEq)]
struct SelectionInput {
    root: PathBuf,
    targets: Vec<(ProviderAddress, ProviderConnectionConfig)>,
    /// A context that the user chose, and how.
    choice: Option<(String, &'static str)>,
    kubeconfig: Option<PathBuf>,
    offline: bool,
    trusted: bool,
    driver: Option<String>,
}

impl SelectionInput {
    fn new(request: &BindingRequest<'_>, surroundings: &UserEnvironment) -> SelectionInput {
        let BindingRequest { evaluation, state, .. } = *request;
        let choices = [
            (request.context, "the `context` setting or flag"),
            (request.environment_context, "the environment in kubetf.toml"),
            (request.saved_context, "your saved choice for this root and workspace"),
        ];
        SelectionInput {
            root: evaluation.root.clone(),
            targets: targets(
                kubetf_provider::in_use(evaluation, state),
                evaluation,
                state,
                surroundings,
            ),
            choice: choices
                .into_iter()
                .find_map(|(name, how)| Some((name.filter(|name| !name.is_empty())?.into(), how))),
            kubeconfig: request.kubeconfig.map(Path::to_owned),
            offline: request.offline,
            trusted: request.trusted,
            driver: request.driver.map(String::from),
        }
    }
}

fn targets(
    providers: BTreeSet<ProviderAddress>,
    evaluation: &Evaluation,
    state: Option<&State>,
    surroundings: &UserEnvironment,
) -> Vec<(ProviderAddress, ProviderConnectionConfig)> {
    let mut targets = Vec::new();
    for provider in providers {
        let body = evaluation
            .providers
            .iter()
            .find(|block| block.address == provider)
            .map(|block| &block.body);
        let mut target = if providers::is_helm(&provider) {
            let version = evaluation.provider_versions.get(&provider.source);
            let is_version_2 = version
                .is_some_and(|version| version.starts_with("1.") || version.starts_with("2."));
            ProviderConnectionConfig::of_helm(
                body,
                is_version_2,
                &evaluation.root,
                &surroundings.environment,
            )
        } else {
            ProviderConnectionConfig::of(
                &provider,
                body,
                &evaluation.root,
                &surroundings.environment,
            )
        };
        if state.is_some_and(|state| has_short_lived_token(&target, state)) {
            target.user.remove("token");
            target.unknown.push(("token", "the one in the state is short-lived".into()));
        }
        targets.push((provider, target));
    }
    targets
}

fn has_short_lived_token(target: &ProviderConnectionConfig, state: &State) -> bool {
    let Some(token) = target.user.get("token").and_then(|token| token.as_str()) else {
        return false;
    };
    state.sample().iter().any(|(address, recorded)| {
        SHORT_LIVED_TOKENS.iter().any(|(source, attribute)| {
            address.resource_type == *source
                && recorded.attributes.get(attribute).and_then(|node| node.as_str()) == Some(token)
        })
    })
}
