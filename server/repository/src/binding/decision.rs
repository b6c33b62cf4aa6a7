//! Selects the cluster for each provider configuration. The user's choice comes first, then the
//! provider's own rules, and then any context of the user's that has the provider's server.

use anyhow::Result;
use kubetf_cluster::RestConfig;
use kubetf_hcl::ProviderAddress;
use kubetf_provider::connection_config::ProviderConnectionConfig;
use sha2::{Digest, Sha256};

use super::input::SelectionInput;
use super::kubeconfigs::{KubeContext, Kubeconfigs};
use super::route::{self, Route, RouteError};

/// These fields of a kubeconfig's `cluster` tell apart the clusters behind one gateway or tunnel.
pub(super) const DISTINCTIVE_FIELDS: [&str; 3] =
    ["certificate-authority-data", "proxy-url", "tls-server-name"];

pub(super) struct Decision {
    pub provider: ProviderAddress,
    pub selection: Selection,
    /// The reason for the selection, in one line.
    pub why: String,
    /// Where Terraform itself would go, spelled like [`SelectedCluster::server`], or why that is
    /// not known.
    pub terraform_server: Result<String, String>,
    /// The context that takes Terraform there. Behind a gateway, many clusters have one server.
    pub terraform_context: Option<String>,
    /// How Terraform connects, if the provider's own credentials are known.
    pub terraform_rest_config: Option<RestConfig>,
}

pub(super) enum Selection {
    Bound(SelectedCluster, RestConfig),
    Unbound { needs_trust: bool },
    Offline,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SelectedCluster {
    /// The name of the context, or else the server.
    pub name: String,
    pub server: String,
}

/// A selection, with the reason for it.
type Explained = (Selection, String);

pub(super) fn decide(input: &SelectionInput, kubeconfigs: &mut Kubeconfigs<'_>) -> Vec<Decision> {
    let routes: Vec<_> = input
        .providers
        .iter()
        .map(|(_, config)| route::follow(config, input, kubeconfigs))
        .collect();

    let mut decisions = Vec::new();
    for (index, (provider, config)) in input.providers.iter().enumerate() {
        let (selection, why) = select(index, &routes, input, kubeconfigs);
        let route = routes[index].as_ref();
        let mut decision = Decision {
            provider: provider.clone(),
            selection,
            why,
            terraform_server: route.map(|route| route.server.clone()).map_err(ToString::to_string),
            terraform_context: route.ok().and_then(Route::context_name).map(String::from),
            terraform_rest_config: route.ok().and_then(|route| route.rest_config.clone().ok()),
        };
        mask_sensitive_values(&mut decision, config, kubeconfigs);
        decisions.push(decision);
    }
    decisions
}

/// Selects the cluster for the provider configuration at `index`.
fn select(
    index: usize,
    routes: &[Result<Route, RouteError>],
    input: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Explained {
    if input.offline {
        return (Selection::Offline, "you asked to work offline".into());
    }
    let (_, config) = &input.providers[index];

    if let Some(choice) = &input.choice {
        let source = choice.source;
        match find_context(&choice.name, config, input, kubeconfigs) {
            Err(why) => {
                return unbound(RouteError::new(format!("{source} cannot be followed: {why}")));
            }
            Ok(context) if choice_applies(&context, index, routes, input) => {
                return bound_to(context, format!("{source} names it"));
            }
            Ok(_) => {}
        }
    }

    if let Some(config) = with_kubeconfig_setting(config, kubeconfigs) {
        let route = route::follow(&config, input, kubeconfigs);
        return select_by_route(route, "the `kubeconfig` setting leads to", kubeconfigs);
    }
    select_by_route(routes[index].clone(), "the provider uses", kubeconfigs)
}

/// Many kubeconfigs have a context called `default`, so the provider's own file is tried first.
fn find_context(
    name: &str,
    config: &ProviderConnectionConfig,
    input: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<KubeContext> {
    if kubeconfigs.setting.is_none()
        && let Ok(paths) = route::readable_kubeconfigs(config, input, kubeconfigs)
        && let Ok(kubeconfig) = kubeconfigs.read(&paths)
        && let Some(context) = KubeContext::of(&kubeconfig, name)
    {
        return Ok(context);
    }
    kubeconfigs.context(name)
}

/// Whether the user's context applies to the provider configuration at `index`.
///
/// One context cannot serve for several clusters. It applies to the configuration that already
/// names it. If none does, it applies to those with the same server. If none has that server, it
/// takes the place of the default provider's cluster. It also applies to each configuration whose
/// server is not known.
fn choice_applies(
    context: &KubeContext,
    index: usize,
    routes: &[Result<Route, RouteError>],
    input: &SelectionInput,
) -> bool {
    let Ok(own) = &routes[index] else { return true };
    let name = Some(context.name.as_str());

    let same_server: Vec<_> =
        routes.iter().flatten().filter(|route| route.server == context.server).collect();
    if !same_server.is_empty() {
        let is_named_by_any = same_server.iter().any(|route| route.context_name() == name);
        return own.server == context.server
            && (own.context_name() == name || own.context.is_none() || !is_named_by_any);
    }

    let default = input.providers.iter().position(|(provider, _)| provider.alias.is_none());
    match &routes[default.unwrap_or(0)] {
        Ok(default) => default.server == own.server,
        Err(_) => {
            let (provider, _) = &input.providers[index];
            provider.alias.is_none()
        }
    }
}

/// Applies the `kubeconfig` setting, which replaces a file that the provider takes from the user's
/// environment. It does not replace a host or a particular file, since the setting's current
/// context may be any cluster.
fn with_kubeconfig_setting(
    config: &ProviderConnectionConfig,
    kubeconfigs: &Kubeconfigs<'_>,
) -> Option<ProviderConnectionConfig> {
    let setting = kubeconfigs.setting.clone()?;
    if config.host.is_some() {
        return None;
    }

    let names_a_file = config.written.iter().any(|name| name.starts_with("config_path"));
    let is_default_file =
        config.kubeconfigs.iter().eq(&kubeconfigs.environment.default_kubeconfig());
    let is_on_another_machine =
        config.context.is_some() && !config.kubeconfigs.iter().any(|path| path.exists());
    if names_a_file && !is_default_file && !is_on_another_machine {
        return None;
    }
    Some(ProviderConnectionConfig { kubeconfigs: vec![setting], ..config.clone() })
}

/// Uses the route's own credentials if it has any, and otherwise a context with the same server.
fn select_by_route(
    route: Result<Route, RouteError>,
    lead_in: &str,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Explained {
    let Route { server, source, context, rest_config } = match route {
        Ok(route) => route,
        Err(error) => return unbound(error),
    };
    let name = context.as_ref().map_or(&server, |context| &context.name).clone();

    let has_credentials = rest_config.as_ref().is_ok_and(|config| !config.user.is_empty());
    if !has_credentials {
        let substitute = match context {
            Some(context) => Ok(Some(context)),
            None => context_with_server(&server, kubeconfigs),
        };
        match substitute {
            Ok(Some(context)) => {
                let cause = match rest_config {
                    Ok(_) => "the provider has no credentials".into(),
                    Err(error) => error.reason,
                };
                return bound_to(context, format!("its server is that of {source}, and {cause}"));
            }
            Ok(None) => {}
            Err(ambiguity) => {
                let needs_trust = rest_config.is_err_and(|error| error.needs_trust);
                return unbound(RouteError { needs_trust, ..ambiguity });
            }
        }
    }

    match rest_config {
        Ok(config) => (
            Selection::Bound(SelectedCluster { name, server }, config),
            format!("{lead_in} {source}"),
        ),
        Err(mut error) => {
            error.reason += &format!(", and none of your contexts has the server {server}");
            if let Some(unreadable) = kubeconfigs.first_error() {
                error.reason += &format!(" ({unreadable})");
            }
            unbound(error)
        }
    }
}

/// Contexts that differ only in their users, such as an administrator's and a viewer's, are taken
/// for one cluster.
fn context_with_server(
    server: &str,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<Option<KubeContext>, RouteError> {
    let mut contexts =
        kubeconfigs.contexts().into_iter().filter(|context| context.server == server);
    let Some(first) = contexts.next() else { return Ok(None) };
    if let Some(other) = contexts.find(|other| may_be_different_clusters(&first, other)) {
        return Err(RouteError::new(format!(
            "your contexts `{}` and `{}` both have the provider's server, and may lead to \
             different clusters: choose one",
            first.name, other.name
        )));
    }
    Ok(Some(first))
}

fn may_be_different_clusters(a: &KubeContext, b: &KubeContext) -> bool {
    DISTINCTIVE_FIELDS.iter().any(|field| {
        let values = a.rest_config.cluster.get(*field).zip(b.rest_config.cluster.get(*field));
        values.is_some_and(|(a, b)| a != b)
    })
}

fn bound_to(KubeContext { name, server, rest_config }: KubeContext, why: String) -> Explained {
    (Selection::Bound(SelectedCluster { name, server }, rest_config), why)
}

fn unbound(RouteError { reason, needs_trust }: RouteError) -> Explained {
    (Selection::Unbound { needs_trust }, reason)
}

/// Takes sensitive values out of every text that may be shown. A host that is also in the user's
/// own kubeconfig is no secret of the repository's.
fn mask_sensitive_values(
    decision: &mut Decision,
    config: &ProviderConnectionConfig,
    kubeconfigs: &mut Kubeconfigs<'_>,
) {
    let mut masks = Vec::new();
    if let Ok(server) = &decision.terraform_server
        && config.sensitive.iter().any(|(argument, _)| *argument == "host")
        && !kubeconfigs.contexts().iter().any(|context| context.server == *server)
    {
        // The hash is there because servers are told apart by this text.
        masks.push((server.clone(), format!("(sensitive host {:.8x})", Sha256::digest(server))));
    }
    for (argument, value) in &config.sensitive {
        if argument.starts_with("config_") {
            masks.push((value.trim_start_matches("~/").to_owned(), "(sensitive)".into()));
        }
    }

    let (Ok(terraform_server) | Err(terraform_server)) = &mut decision.terraform_server;
    let mut texts = vec![terraform_server, &mut decision.why];
    texts.extend(&mut decision.terraform_context);
    if let Selection::Bound(SelectedCluster { name, server }, _) = &mut decision.selection {
        texts.extend([name, server]);
    }
    for text in texts {
        for (secret, mask) in &masks {
            *text = text.replace(secret, mask);
        }
    }
}
