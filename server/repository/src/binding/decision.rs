//! The order of precedence: the user's choice, the provider's own rules, then a context with the
//! provider's server.

use kubetf_cluster::RestConfig;
use kubetf_hcl::ProviderAddress;
use kubetf_provider::connection_config::ProviderConnectionConfig;
use sha2::{Digest, Sha256};

use super::kubeconfigs::{KubeContext, Kubeconfigs};
use super::route::{self, Route, RouteError};
use super::{SelectedCluster, SelectionInput};

/// The fields of a kubeconfig's `cluster` that tell apart the clusters behind one gateway or
/// tunnel.
const DISTINCTIVE_FIELDS: [&str; 3] =
    ["certificate-authority-data", "proxy-url", "tls-server-name"];

pub(super) struct Decision {
    pub provider: ProviderAddress,
    pub outcome: Selected,
    pub why: String,
    /// Where Terraform itself would go, spelled like [`Chosen::server`], or why that is not known.
    pub terraform_server: Result<String, String>,
    /// The context that takes Terraform there. Behind a gateway, many clusters have one server.
    pub terraform_context: Option<String>,
    /// With the provider's own credentials, if they are known.
    pub terraform_endpoint: Option<RestConfig>,
}

pub(super) enum Selected {
    Bound(SelectedCluster, RestConfig),
    Unbound { needs_trust: bool },
    Offline,
}

/// An outcome, and the reason for it.
type Reasoned = (Selected, String);

/// Where Terraform itself would go.
struct RouteEnd {
    server: String,
    context: Option<String>,
}

impl RouteEnd {
    fn of(route: &Route) -> RouteEnd {
        RouteEnd {
            server: route.server.clone(),
            context: route.context.as_ref().map(|it| it.name.clone()),
        }
    }
}

pub(super) fn decide(
    question: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Vec<Decision> {
    let routes: Vec<_> = question
        .targets
        .iter()
        .map(|(_, target)| route::follow(target, question, kubeconfigs))
        .collect();
    let route_ends: Vec<_> =
        routes.iter().map(|route| route.as_ref().ok().map(RouteEnd::of)).collect();
    let mut decisions = Vec::new();
    for (index, ((provider, target), route)) in question.targets.iter().zip(routes).enumerate() {
        let terraform_server =
            route.as_ref().map(|route| route.server.clone()).map_err(|it| it.reason.clone());
        let terraform_context = route_ends[index].as_ref().and_then(|it| it.context.clone());
        let terraform_endpoint = route.as_ref().ok().and_then(|route| route.endpoint.clone().ok());
        let choice = question
            .choice
            .as_ref()
            .map(|(name, how)| (chosen_context(name, target, question, kubeconfigs), how));
        let (outcome, why) = match choice {
            _ if question.offline => (Selected::Offline, "you asked to work offline".into()),
            Some((Err(fault), how)) => unbound(format!("{how} cannot be followed: {fault}").into()),
            Some((Ok(context), how)) if steers(&context, index, &route_ends, question) => {
                bound_to(context, format!("{how} names it"))
            }
            _ => match with_setting(target, kubeconfigs) {
                Some(target) => by_route(
                    route::follow(&target, question, kubeconfigs),
                    "the `kubeconfig` setting leads to",
                    kubeconfigs,
                ),
                None => by_route(route, "the provider uses", kubeconfigs),
            },
        };
        let mut decision = Decision {
            provider: provider.clone(),
            outcome,
            why,
            terraform_server,
            terraform_context,
            terraform_endpoint,
        };
        conceal(&mut decision, target, kubeconfigs);
        decisions.push(decision);
    }
    decisions
}

/// Many kubeconfigs have a context called `default`, so the provider's own file is tried first.
fn chosen_context(
    name: &str,
    target: &ProviderConnectionConfig,
    question: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<KubeContext, String> {
    let paths = route::readable(target, question, kubeconfigs)
        .ok()
        .filter(|_| kubeconfigs.setting.is_none());
    let in_providers_file =
        paths.and_then(|paths| KubeContext::of(&*kubeconfigs.read(&paths).ok()?, name));
    in_providers_file.map_or_else(|| kubeconfigs.context(name), Ok)
}

/// One context cannot stand for several clusters. It stands for the configuration that uses it,
/// else for those that have its server, else for that of the default provider. Those that are known
/// to go elsewhere keep their own.
fn steers(
    context: &KubeContext,
    index: usize,
    all: &[Option<RouteEnd>],
    question: &SelectionInput,
) -> bool {
    let Some(own) = &all[index] else { return true };
    let at_server = || all.iter().flatten().filter(|it| it.server == context.server);
    let uses_it = |it: &RouteEnd| it.context.as_ref() == Some(&context.name);
    if at_server().next().is_some() {
        return own.server == context.server
            && (uses_it(own) || own.context.is_none() || !at_server().any(uses_it));
    }
    let main = question
        .targets
        .iter()
        .position(|(provider, _)| provider.alias.is_none())
        .unwrap_or_default();
    let is_default = question.targets[index].0.alias.is_none();
    all[main].as_ref().map_or(is_default, |main| main.server == own.server)
}

/// The `kubeconfig` setting stands in for a file that the provider takes from its surroundings. It
/// does not replace a host or a particular file, since its current context may be any cluster.
fn with_setting(
    target: &ProviderConnectionConfig,
    kubeconfigs: &Kubeconfigs<'_>,
) -> Option<ProviderConnectionConfig> {
    let setting = kubeconfigs.setting.clone()?;
    let names_a_file = target.written.iter().any(|name| name.starts_with("config_path"));
    let is_default = target.kubeconfigs.iter().eq(&kubeconfigs.surroundings.default_kubeconfig());
    let is_elsewhere =
        target.context.is_some() && !target.kubeconfigs.iter().any(|path| path.exists());
    (target.host.is_none() && (!names_a_file || is_default || is_elsewhere))
        .then(|| ProviderConnectionConfig { kubeconfigs: vec![setting], ..target.clone() })
}

fn by_route(
    route: Result<Route, RouteError>,
    how: &str,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Reasoned {
    let Route { server, source, context, endpoint } = match route {
        Ok(route) => route,
        Err(obstacle) => return unbound(obstacle),
    };
    let is_signed_in = endpoint.as_ref().is_ok_and(|endpoint| !endpoint.user.is_empty());
    let name = context.as_ref().map_or(&server, |context| &context.name).clone();
    let stand_in = match context {
        _ if is_signed_in => None,
        Some(context) => Some(context),
        None => match context_with_server(&server, kubeconfigs) {
            Ok(context) => context,
            Err(reason) => {
                let needs_trust = endpoint.is_err_and(|obstacle| obstacle.needs_trust);
                return unbound(RouteError { reason, needs_trust });
            }
        },
    };
    match (stand_in, endpoint) {
        (Some(context), endpoint) => {
            let instead = endpoint
                .err()
                .map_or("the provider has no credentials".into(), |obstacle| obstacle.reason);
            bound_to(context, format!("its server is that of {source}, and {instead}"))
        }
        (None, Ok(endpoint)) => {
            (Selected::Bound(SelectedCluster { name, server }, endpoint), format!("{how} {source}"))
        }
        (None, Err(RouteError { reason, needs_trust })) => {
            let fault = kubeconfigs.fault().map(|fault| format!(" ({fault})")).unwrap_or_default();
            unbound(RouteError {
                reason: format!(
                    "{reason}, and none of your contexts has the server {server}{fault}"
                ),
                needs_trust,
            })
        }
    }
}

/// Contexts that differ only in their users are taken for one cluster, as those of an administrator
/// and a viewer are.
fn context_with_server(
    server: &str,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<Option<KubeContext>, String> {
    let mut contexts =
        kubeconfigs.contexts().into_iter().filter(|context| context.server == server);
    let Some(first) = contexts.next() else { return Ok(None) };
    let differs = |other: &KubeContext, field: &str| {
        first
            .endpoint
            .cluster
            .get(field)
            .zip(other.endpoint.cluster.get(field))
            .is_some_and(|(a, b)| a != b)
    };
    match contexts.find(|other| DISTINCTIVE_FIELDS.iter().any(|field| differs(other, field))) {
        Some(other) => Err(format!(
            "your contexts `{}` and `{}` both have the provider's server, and may lead to different clusters: choose one",
            first.name, other.name
        )),
        None => Ok(Some(first)),
    }
}

fn bound_to(KubeContext { name, server, endpoint }: KubeContext, why: String) -> Reasoned {
    (Selected::Bound(SelectedCluster { name, server }, endpoint), why)
}

fn unbound(RouteError { reason, needs_trust }: RouteError) -> Reasoned {
    (Selected::Unbound { needs_trust }, reason)
}

/// Takes sensitive values out of what is shown. A host that the user's own kubeconfig gives is no
/// secret of the folder.
fn conceal(
    decision: &mut Decision,
    target: &ProviderConnectionConfig,
    kubeconfigs: &mut Kubeconfigs<'_>,
) {
    let mut masks = Vec::new();
    if let Ok(server) = &decision.terraform_server
        && target.sensitive.iter().any(|(name, _)| *name == "host")
        && !kubeconfigs.contexts().iter().any(|context| context.server == *server)
    {
        // Servers are told apart by this text.
        masks.push((server.clone(), format!("(sensitive host {:.8x})", Sha256::digest(server))));
    }
    let selectors = target.sensitive.iter().filter(|(name, _)| name.starts_with("config_"));
    masks.extend(
        selectors.map(|(_, text)| (text.trim_start_matches("~/").to_owned(), "(sensitive)".into())),
    );

    let (Ok(terraform_server) | Err(terraform_server)) = &mut decision.terraform_server;
    let mut shown = vec![terraform_server, &mut decision.why];
    shown.extend(&mut decision.terraform_context);
    if let Selected::Bound(SelectedCluster { name, server }, _) = &mut decision.outcome {
        shown.extend([name, server]);
    }
    for text in shown {
        *text = masks.iter().fold(text.clone(), |text, (secret, mask)| text.replace(secret, mask));
    }
}
