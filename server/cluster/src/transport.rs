//! Builds kube's HTTP client, and reads response bodies under a deadline.

use std::time::Duration;

use http::HeaderValue;
use http::header::USER_AGENT;
use http_body_util::BodyExt;
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::Kubeconfig;
use kube::{Client, Config};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use crate::error::{RequestError, root_cause};
use crate::rest_config::RestConfig;

pub(crate) const JSON: &str = "application/json";
/// How long to wait for the start of a response, and for each further chunk of it.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
const BUILD_TIMEOUT: Duration = Duration::from_secs(20);

/// Why no HTTP client could be built. No variant quotes a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    #[error("the server's address is not a URL")]
    InvalidServer,
    #[error("the credentials are malformed")]
    MalformedCredentials,
    #[error("{0}")]
    InvalidConfig(String),
    #[error("the token or the auth-provider cannot be used")]
    Auth,
    #[error("the proxy's protocol is not supported")]
    UnsupportedProxy,
    #[error("the certificates cannot be used: {0}")]
    Certificates(String),
    #[error("the credentials could not be loaded in time")]
    Timeout,
}

pub(crate) fn kube_config(rest_config: &RestConfig) -> Result<Config, ClientError> {
    let server = rest_config.server().ok_or(ClientError::InvalidServer)?;
    let mut cluster = rest_config.cluster.clone();
    cluster.insert("server".into(), server.into());
    let kubeconfig = json!({
        "clusters": [{ "name": "only", "cluster": cluster }],
        "users": [{ "name": "only", "user": rest_config.user }],
        "contexts": [{ "name": "only", "context": { "cluster": "only", "user": "only" } }],
        "current-context": "only",
    });
    let kubeconfig: Kubeconfig =
        serde_json::from_value(kubeconfig).map_err(|_| ClientError::MalformedCredentials)?;

    let mut config = Config::try_from(kubeconfig)
        .map_err(|error| ClientError::InvalidConfig(error.to_string()))?;
    // kube's own retries can take minutes.
    config.default_retry = false;
    let user_agent = HeaderValue::from_static(concat!("kubetf/", env!("CARGO_PKG_VERSION")));
    config.headers.push((USER_AGENT, user_agent));
    Ok(config)
}

/// Building a client reads files and may run a legacy `auth-provider` command. Neither can be
/// interrupted, so it happens on a thread that can be abandoned.
pub(crate) async fn build_client(config: Config) -> Result<Client, ClientError> {
    let (sender, receiver) = oneshot::channel();
    let runtime = Handle::current();
    std::thread::spawn(move || {
        let _entered = runtime.enter();
        let has_proxy = config.proxy_url.is_some();
        let _ = sender.send(if has_proxy { Client::try_from(config) } else { direct(&config) });
    });

    let Ok(Ok(built)) = timeout(BUILD_TIMEOUT, receiver).await else {
        return Err(ClientError::Timeout);
    };
    built.map_err(|error| match error {
        // kube's message quotes what the command printed.
        kube::Error::Auth(_) => ClientError::Auth,
        kube::Error::ProxyProtocolUnsupported { .. } => ClientError::UnsupportedProxy,
        error => ClientError::Certificates(root_cause(&error)),
    })
}

/// kube's own client leaves Nagle's algorithm on, which holds up the first request of each
/// connection for 40 ms. Apart from that, this one is the same.
fn direct(config: &Config) -> kube::Result<Client> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    let connector = config.rustls_https_connector_with_connector(connector)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(Client::new(service, &config.default_namespace))
}

pub(crate) async fn read_body(mut body: Body) -> Result<Vec<u8>, RequestError> {
    let read_all = async {
        let mut bytes = Vec::new();
        while read_chunk(&mut body, &mut bytes, TIMEOUT).await? {}
        Ok(bytes)
    };
    timeout(BODY_TIMEOUT, read_all).await.map_err(|_| RequestError::timeout(BODY_TIMEOUT))?
}

/// Appends the next chunk to `bytes`, or returns false at the end of the body. It is cancel safe.
pub(crate) async fn read_chunk(
    body: &mut Body,
    bytes: &mut Vec<u8>,
    limit: Duration,
) -> Result<bool, RequestError> {
    let frame = timeout(limit, body.frame()).await.map_err(|_| RequestError::timeout(limit))?;
    let Some(frame) = frame else { return Ok(false) };
    let frame = frame.map_err(|error| RequestError::transport(&error))?;
    if let Some(data) = frame.data_ref() {
        bytes.extend_from_slice(data);
    }
    Ok(true)
}
