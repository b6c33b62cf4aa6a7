//! Follows a provider's own settings to a server, as far as they are known and trust allows.

use std::path::PathBuf;

use kubetf_cluster::{KubeconfigFields, KubeconfigOptions, RestConfig, normalise_server};
use kubetf_provider::connection_config::ProviderConnectionConfig;

use super::input::SelectionInput;
use super::kubeconfigs::{KubeContext, Kubeconfigs, UserEnvironment};

#[derive(Clone)]
pub(super) struct Route {
    pub server: String,
    /// What leads to the server, such as "the provider's `host`".
    pub source: String,
    /// The context that the provider starts from, if it has this server.
    pub context: Option<KubeContext>,
    /// The provider's own credentials, or why kubetf does not use them.
    pub rest_config: Result<RestConfig, RouteError>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct RouteError {
    pub reason: String,
    /// Trusting the folder would remove the error.
    pub needs_trust: bool,
}

/// What the provider starts from, before its other settings are laid over it.
#[derive(Default)]
struct BaseConfig {
    rest_config: RestConfig,
    source: String,
    context: Option<KubeContext>,
}

impl Route {
    pub fn context_name(&self) -> Option<&str> {
        Some(&self.context.as_ref()?.name)
    }
}

impl RouteError {
    pub fn new(reason: impl ToString) -> RouteError {
        RouteError { reason: reason.to_string(), needs_trust: false }
    }

    fn untrusted(subject: &str) -> RouteError {
        let reason = format!("{subject} is not used until you trust this folder");
        RouteError { reason, needs_trust: true }
    }
}

pub(super) fn follow(
    config: &ProviderConnectionConfig,
    input: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<Route, RouteError> {
    if let Some(reason) = &input.unknown_providers {
        return Err(RouteError::new(reason));
    }
    if let Some(reason) = config.unknown_server() {
        return Err(RouteError::new(reason));
    }

    let mut base = base_from_kubeconfigs(config, input, kubeconfigs);
    let (server, source) = match &config.host {
        Some(host) => server_from_host(host, config)?,
        None => {
            let base = base.as_mut().map_err(|error| error.clone())?;
            if base.rest_config.cluster.is_empty() {
                *base = base_from_service_account(kubeconfigs.environment)
                    .ok_or_else(|| no_cluster_named(config))?;
            }
            let Some(server) = base.rest_config.server() else {
                return Err(RouteError::new(format!("{} gives no server's URL", base.source)));
            };
            (server, base.source.clone())
        }
    };

    let context = base.as_mut().ok().and_then(|base| base.context.take());
    Ok(Route {
        context: context.filter(|context| context.server == server),
        server,
        source,
        rest_config: own_rest_config(config, input, base),
    })
}

/// Returns the provider's kubeconfigs, if trust allows all of them.
pub(super) fn readable_kubeconfigs(
    config: &ProviderConnectionConfig,
    input: &SelectionInput,
    kubeconfigs: &Kubeconfigs<'_>,
) -> Result<Vec<PathBuf>, RouteError> {
    if input.trusted {
        return Ok(config.kubeconfigs.clone());
    }
    let mut own_paths = Vec::new();
    for path in &config.kubeconfigs {
        let Some(own) = kubeconfigs.own_path(path) else {
            return Err(RouteError::untrusted(&format!("the kubeconfig {}", path.display())));
        };
        own_paths.push(own);
    }
    Ok(own_paths)
}

/// Returns the server, and what names it.
fn server_from_host(
    host: &str,
    config: &ProviderConnectionConfig,
) -> Result<(String, String), RouteError> {
    let source =
        if config.written.contains(&"host") { "the provider's `host`" } else { "KUBE_HOST" };
    match normalise_server(host) {
        Some(server) => Ok((server, source.into())),
        None => Err(RouteError::new(format!("{source} is not a URL"))),
    }
}

fn base_from_kubeconfigs(
    config: &ProviderConnectionConfig,
    input: &SelectionInput,
    kubeconfigs: &mut Kubeconfigs<'_>,
) -> Result<BaseConfig, RouteError> {
    let Some(first) = config.kubeconfigs.first() else { return Ok(BaseConfig::default()) };
    let paths = readable_kubeconfigs(config, input, kubeconfigs)?;
    let kubeconfig = kubeconfigs.read(&paths).map_err(RouteError::new)?;

    let options = KubeconfigOptions {
        context: config.context.as_deref(),
        cluster: config.cluster_name.as_deref(),
        user: config.user_name.as_deref(),
    };
    let rest_config = kubeconfig
        .rest_config(options)
        .map_err(|error| RouteError::new(format!("{error} ({})", first.display())))?;

    let context_name = options.context.or(kubeconfig.current_context());
    let context = context_name.and_then(|name| KubeContext::of(&kubeconfig, name));
    let source = match options.context {
        Some(name) => format!("context `{name}` of {}", first.display()),
        None => format!("the current context of {}", first.display()),
    };
    Ok(BaseConfig { rest_config, source, context })
}

/// If the provider is given no server at all, its client library looks for a pod's own account.
fn base_from_service_account(environment: &UserEnvironment) -> Option<BaseConfig> {
    let host = environment.process.get("KUBERNETES_SERVICE_HOST")?;
    let port = environment.process.get("KUBERNETES_SERVICE_PORT")?;
    let token = environment.service_account.join("token");
    if !token.is_file() {
        return None;
    }

    let is_ipv6 = host.contains(':');
    let server =
        if is_ipv6 { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") };
    let authority = environment.service_account.join("ca.crt");
    let rest_config = RestConfig {
        cluster: KubeconfigFields::from_iter([
            ("server".into(), server.into()),
            ("certificate-authority".into(), authority.to_string_lossy().into()),
        ]),
        user: KubeconfigFields::from_iter([("tokenFile".into(), token.to_string_lossy().into())]),
        ..RestConfig::default()
    };
    Some(BaseConfig { rest_config, source: "this pod's service account".into(), context: None })
}

fn no_cluster_named(config: &ProviderConnectionConfig) -> RouteError {
    match config.kubeconfigs.first() {
        Some(path) => {
            RouteError::new(format!("the kubeconfig {} has no current context", path.display()))
        }
        None => RouteError::new(
            "the provider names no cluster (it has no `host` or `config_path`, and does not read \
             KUBECONFIG)",
        ),
    }
}

/// Works out how the provider itself connects, if that is known and trust allows it.
fn own_rest_config(
    config: &ProviderConnectionConfig,
    input: &SelectionInput,
    base: Result<BaseConfig, RouteError>,
) -> Result<RestConfig, RouteError> {
    if let Some(reason) = config.unknown_credentials() {
        return Err(RouteError::new(reason));
    }
    if !input.trusted
        && let Some(argument) = config.explicit_connection_argument()
    {
        return Err(RouteError::untrusted(&format!("the provider's `{argument}`")));
    }
    match base {
        Ok(base) => Ok(overlay(base.rest_config, config, input)),
        Err(error) if error.needs_trust => Err(error),
        Err(_) => Ok(overlay(RestConfig::default(), config, input)),
    }
}

/// Lays the provider's settings over those of its kubeconfig.
fn overlay(
    mut base: RestConfig,
    config: &ProviderConnectionConfig,
    input: &SelectionInput,
) -> RestConfig {
    let mut cluster = config.cluster.clone();
    // The provider's proxy is only a default, so the kubeconfig's wins.
    cluster.extend(base.cluster.remove_entry("proxy-url"));
    if cluster.contains_key("certificate-authority-data") {
        base.cluster.remove("insecure-skip-tls-verify");
    }
    base.cluster.extend(cluster);
    if let Some(host) = &config.host {
        base.cluster.insert("server".into(), host.clone().into());
    }

    if config.user.contains_key("token") {
        base.user.remove("tokenFile");
    }
    base.user.extend(config.user.clone());
    base.exec_plugin_dir =
        if config.user.contains_key("exec") { Some(input.working_folder.clone()) } else { None };
    base
}
