//! Follows a provider's own settings to a server, as far as they are known and trust allows.

use std::path::PathBuf;

use kubetf_cluster::{KubeconfigFields, KubeconfigOptions, RestConfig, normalise_server};
use kubetf_provider::connection_config::ProviderConnectionConfig;

use super::SelectionInput;
use super::kubeconfigs::{KubeContext, Kubeconfigs, UserEnvironment};

pub(super) struct Route {
    pub server: String,
    /// What leads to the server, as in "the provider's `host`".
    pub source: String,
    /// The context that the provider starts from, if it has this server.
    pub context: Option<KubeContext>,
    /// The provider's own credentials, or why kubetf does not use them.
    pub endpoint: Result<RestConfig, RouteError>,
}

#[derive(Clone)]
pub(super) struct RouteError {
    pub reason: String,
    pub needs_trust: bool,
}

impl From<String> for RouteError {
    fn from(reason: String) -> RouteError {
        RouteError { reason, needs_trust: false }
    }
}

impl RouteError {
    fn untrusted(what: &str) -> RouteError {
        RouteError {
            reason: format!("{what} is not used until you trust this folder"),
            needs_trust: true,
        }
    }
}

pub(super) fn follow(
    target: &ProviderConnectionConfig,
    question: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<Route, RouteError> {
    if let Some(driver) = &question.driver {
        return Err(format!(
            "{driver} drives this root, so its provider's settings are not known: choose a context"
        )
        .into());
    }
    if let Some(reason) = target.unknown_server() {
        return Err(reason.into());
    }
    let mut base = base(target, question, kubeconfigs);
    let (server, source) = match &target.host {
        Some(host) => {
            let source = if target.written.contains(&"host") {
                "the provider's `host`"
            } else {
                "KUBE_HOST"
            };
            (
                normalise_server(host).ok_or_else(|| format!("{source} is not a URL"))?,
                source.to_owned(),
            )
        }
        None => {
            let base = base.as_mut().map_err(|obstacle| obstacle.clone())?;
            if base.endpoint.cluster.is_empty() {
                *base = service_account(kubeconfigs.surroundings)
                    .ok_or_else(|| nothing_named(target))?;
            }
            (
                base.endpoint
                    .server()
                    .ok_or_else(|| format!("{} gives no server's URL", base.source))?,
                base.source.clone(),
            )
        }
    };
    let context = base
        .as_mut()
        .ok()
        .and_then(|base| base.context.take())
        .filter(|context| context.server == server);
    let endpoint = match (
        target.explicit_connection_argument().filter(|_| !question.trusted),
        target.unknown_credentials(),
        base,
    ) {
        (_, Some(reason), _) => Err(reason.into()),
        (Some(name), ..) => Err(RouteError::untrusted(&format!("the provider's `{name}`"))),
        (.., Err(obstacle)) if obstacle.needs_trust => Err(obstacle),
        (.., base) => {
            Ok(overlay(base.map(|base| base.endpoint).unwrap_or_default(), target, question))
        }
    };
    Ok(Route { server, source, context, endpoint })
}

/// What the provider has before its other settings are laid over it.
#[derive(Default)]
struct Base {
    endpoint: RestConfig,
    source: String,
    context: Option<KubeContext>,
}

fn base(
    target: &ProviderConnectionConfig,
    question: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<Base, RouteError> {
    let Some(first) = target.kubeconfigs.first() else { return Ok(Base::default()) };
    let paths = readable(target, question, kubeconfigs)?;
    let kubeconfig = kubeconfigs.read(&paths)?;
    let selection = KubeconfigOptions {
        context: target.context.as_deref(),
        cluster: target.cluster_name.as_deref(),
        user: target.user_name.as_deref(),
    };
    let endpoint = kubeconfig
        .rest_config(selection)
        .map_err(|fault| format!("{fault} ({})", first.display()))?;
    let context = selection
        .context
        .or(kubeconfig.current_context())
        .and_then(|name| KubeContext::of(&kubeconfig, name));
    let which =
        selection.context.map_or("the current context".into(), |name| format!("context `{name}`"));
    Ok(Base { endpoint, source: format!("{which} of {}", first.display()), context })
}

/// The provider's kubeconfigs, if trust allows all of them.
pub(super) fn readable(
    target: &ProviderConnectionConfig,
    question: &SelectionInput,
    kubeconfigs: &Kubeconfigs<'_>,
) -> Result<Vec<PathBuf>, RouteError> {
    if question.trusted {
        return Ok(target.kubeconfigs.clone());
    }
    let own = |path: &PathBuf| {
        kubeconfigs
            .own(path)
            .ok_or_else(|| RouteError::untrusted(&format!("the kubeconfig {}", path.display())))
    };
    target.kubeconfigs.iter().map(own).collect()
}

/// Where the provider is given no server at all, its client library looks for a pod's own account.
fn service_account(surroundings: &UserEnvironment) -> Option<Base> {
    let UserEnvironment { environment, service_account } = surroundings;
    let (host, port) =
        (environment.get("KUBERNETES_SERVICE_HOST")?, environment.get("KUBERNETES_SERVICE_PORT")?);
    let server = if host.contains(':') {
        format!("https://[{host}]:{port}")
    } else {
        format!("https://{host}:{port}")
    };
    let file =
        |key: &str, name| (key.to_owned(), service_account.join(name).to_string_lossy().into());
    let endpoint = RestConfig {
        cluster: KubeconfigFields::from_iter([
            ("server".into(), server.into()),
            file("certificate-authority", "ca.crt"),
        ]),
        user: KubeconfigFields::from_iter([file("tokenFile", "token")]),
        ..RestConfig::default()
    };
    service_account.join("token").is_file().then(|| Base {
        endpoint,
        source: "this pod's service account".into(),
        context: None,
    })
}

fn nothing_named(target: &ProviderConnectionConfig) -> String {
    match target.kubeconfigs.first() {
        Some(path) => format!("the kubeconfig {} has no current context", path.display()),
        None => {
            "the provider names no cluster (it has no `host` or `config_path`, and does not read KUBECONFIG)".into()
        }
    }
}

fn overlay(
    mut endpoint: RestConfig,
    target: &ProviderConnectionConfig,
    question: &SelectionInput,
) -> RestConfig {
    let mut cluster = target.cluster.clone();
    // The provider's proxy is only a default.
    cluster.extend(endpoint.cluster.remove_entry("proxy-url"));
    if cluster.contains_key("certificate-authority-data") {
        endpoint.cluster.remove("insecure-skip-tls-verify");
    }
    endpoint.cluster.extend(cluster);
    endpoint.cluster.extend(target.host.clone().map(|host| ("server".into(), host.into())));
    if target.user.contains_key("token") {
        endpoint.user.remove("tokenFile");
    }
    endpoint.user.extend(target.user.clone());
    endpoint.exec_plugin_dir = target.user.contains_key("exec").then(|| question.root.clone());
    endpoint
}
