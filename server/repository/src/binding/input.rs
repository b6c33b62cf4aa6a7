//! What the choice of a cluster depends on, besides the kubeconfigs.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_provider::State;
use kubetf_provider::connection_config::{ProcessEnvironment, ProviderConnectionConfig};

use super::kubeconfigs::UserEnvironment;
use crate::settings::Settings;
use crate::spec::{TerragruntSpec, UnitSpec};

/// These data sources have tokens that last an hour at most, so the copy in a state is of no use.
const SHORT_LIVED_TOKENS: [(&str, &str); 3] = [
    ("aws_eks_cluster_auth", "token"),
    ("google_client_config", "access_token"),
    ("google_service_account_access_token", "access_token"),
];

/// Describes a unit whose provider configurations are to be bound.
#[derive(Clone, Copy)]
pub struct BindingRequest<'a> {
    pub(crate) evaluation: &'a Evaluation,
    pub(crate) state: Option<&'a State>,
    pub(crate) working_folder: &'a Path,
    /// Terragrunt's `env_vars` reach the providers too.
    pub(crate) wrapper: Option<&'a TerragruntSpec>,
    /// The context that the setting or the flag names.
    pub(crate) context: Option<&'a str>,
    /// The context that the environment in `kubetf.toml` names.
    pub(crate) environment_context: Option<&'a str>,
    pub(crate) saved_context: Option<&'a str>,
    pub(crate) kubeconfig: Option<&'a Path>,
    pub(crate) offline: bool,
    pub(crate) trusted: bool,
    /// Why the `provider` blocks do not tell where Terraform goes, if they do not.
    pub(crate) unknown_providers: Option<&'a str>,
}

impl<'a> BindingRequest<'a> {
    pub(crate) fn new(
        spec: &'a UnitSpec,
        evaluation: &'a Evaluation,
        state: Option<&'a State>,
        settings: &'a Settings,
    ) -> BindingRequest<'a> {
        BindingRequest {
            evaluation,
            state,
            working_folder: spec.existing_working_folder(),
            wrapper: spec.terragrunt.as_deref(),
            context: settings.context.as_deref(),
            environment_context: spec.environment_context.as_deref(),
            saved_context: spec.saved_context.as_deref(),
            kubeconfig: settings.kubeconfig.as_deref(),
            // With an error in what selects the cluster, any cluster would be a guess.
            offline: !settings.uses_clusters() || !spec.errors.is_empty(),
            trusted: spec.is_trusted(),
            unknown_providers: spec.unknowns.providers.as_deref(),
        }
    }
}

/// The part of a request that matters. While it stays equal, the decisions hold.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SelectionInput {
    pub working_folder: PathBuf,
    /// The environment variables that a wrapper adds in a trusted folder.
    pub added_variables: Vec<(String, String)>,
    pub providers: Vec<(ProviderAddress, ProviderConnectionConfig)>,
    pub choice: Option<ContextChoice>,
    pub kubeconfig: Option<PathBuf>,
    pub offline: bool,
    pub trusted: bool,
    pub unknown_providers: Option<String>,
}

/// A context that the user chose.
#[derive(Clone, PartialEq)]
pub(super) struct ContextChoice {
    pub name: String,
    /// Where they chose it, in words.
    pub source: &'static str,
}

impl SelectionInput {
    pub fn new(request: &BindingRequest<'_>, environment: &UserEnvironment) -> SelectionInput {
        let mut input = SelectionInput {
            working_folder: request.working_folder.into(),
            added_variables: Vec::new(),
            providers: Vec::new(),
            choice: context_choice(request),
            kubeconfig: request.kubeconfig.map(Path::to_owned),
            offline: request.offline,
            trusted: request.trusted,
            unknown_providers: request.unknown_providers.map(String::from),
        };
        if request.trusted
            && let Some(wrapper) = request.wrapper
        {
            let variables =
                wrapper.known_variables().map(|(name, value)| (name.into(), value.into()));
            input.added_variables = variables.collect();
        }
        let providers_in_use = kubetf_provider::providers_in_use(request.evaluation, request.state);
        input.set_providers(providers_in_use, request.evaluation, request.state, environment);
        input
    }

    /// Reads the connection settings of these provider configurations, in place of any others.
    pub fn set_providers(
        &mut self,
        providers: BTreeSet<ProviderAddress>,
        evaluation: &Evaluation,
        state: Option<&State>,
        environment: &UserEnvironment,
    ) {
        let mut process = Cow::Borrowed(&environment.process);
        for (name, value) in &self.added_variables {
            process.to_mut().variables.insert(name.clone(), value.clone());
        }
        self.providers.clear();
        for provider in providers {
            let mut config =
                connection_config(&provider, evaluation, &self.working_folder, &process);
            if state.is_some_and(|state| has_short_lived_token(&config, state)) {
                config.user.remove("token");
                config.unknown.push(("token", "the one in the state is short-lived".into()));
            }
            self.providers.push((provider, config));
        }
    }
}

fn context_choice(request: &BindingRequest<'_>) -> Option<ContextChoice> {
    let by_precedence = [
        (request.context, "the `context` setting or flag"),
        (request.environment_context, "the environment in kubetf.toml"),
        (request.saved_context, "your saved choice for this root and workspace"),
    ];
    by_precedence.into_iter().find_map(|(name, source)| {
        let name = name.filter(|name| !name.is_empty())?;
        Some(ContextChoice { name: name.into(), source })
    })
}

fn connection_config(
    provider: &ProviderAddress,
    evaluation: &Evaluation,
    working_folder: &Path,
    process: &ProcessEnvironment,
) -> ProviderConnectionConfig {
    let block = evaluation.providers.iter().find(|block| block.address == *provider);
    let body = block.map(|block| &block.body);
    if !kubetf_provider::is_helm_provider(provider) {
        return ProviderConnectionConfig::of(provider, body, working_folder, process);
    }

    let version = evaluation.provider_versions.get(&provider.source);
    let is_before_version_3 =
        version.is_some_and(|version| version.starts_with("1.") || version.starts_with("2."));
    ProviderConnectionConfig::of_helm(body, is_before_version_3, working_folder, process)
}

fn has_short_lived_token(config: &ProviderConnectionConfig, state: &State) -> bool {
    let Some(token) = config.user.get("token").and_then(|token| token.as_str()) else {
        return false;
    };
    state.sample().iter().any(|(address, instance)| {
        SHORT_LIVED_TOKENS.iter().any(|(data_source, attribute)| {
            address.resource_type == *data_source
                && instance.attributes.get(attribute).and_then(|value| value.as_str())
                    == Some(token)
        })
    })
}
