//! Builds kube's HTTP client, and reads response bodies under a deadline.

use std::time::Duration;

use http::HeaderValue;
use http::header::USER_AGENT;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::AuthInfo;
use kube::{Client, Config};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::error::RequestError;
use crate::rest_config::KubeconfigFields;
use crate::{connector, normalise_server, proxy, tls};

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
    #[error("`tls-server-name` is not a host's name")]
    InvalidServerName,
    #[error("the proxy's address is not a URL")]
    InvalidProxy,
    #[error("the token or the auth-provider cannot be used")]
    Auth,
    #[error("the proxy's protocol is not supported")]
    UnsupportedProxy,
    #[error("the certificates cannot be used: {0}")]
    Certificates(String),
    #[error("the credentials could not be loaded in time")]
    Timeout,
}

/// Building a client reads files and may run a legacy `auth-provider` command. Neither can be
/// interrupted, so it happens on a thread that can be abandoned.
pub(crate) async fn build_client(
    cluster: KubeconfigFields,
    user: AuthInfo,
) -> Result<Client, ClientError> {
    let (sender, receiver) = oneshot::channel();
    let runtime = Handle::current();
    std::thread::spawn(move || {
        let _entered = runtime.enter();
        let _ = sender.send(build_now(&cluster, user));
    });
    let Ok(Ok(built)) = timeout(BUILD_TIMEOUT, receiver).await else {
        return Err(ClientError::Timeout);
    };
    built
}

fn build_now(cluster: &KubeconfigFields, user: AuthInfo) -> Result<Client, ClientError> {
    let text = |name: &str| cluster.get(name).and_then(Value::as_str);
    let server = text("server").and_then(normalise_server).ok_or(ClientError::InvalidServer)?;
    let url = server.parse().map_err(|_| ClientError::InvalidServer)?;
    let proxy = proxy::proxy_for(&url, text("proxy-url"), |name| std::env::var(name).ok())?;
    let tls = tls::client_config(cluster, &crate::kubeconfig::to_fields(&user))
        .map_err(|error| ClientError::Certificates(error.to_string()))?;

    let mut config = Config::new(server.parse().map_err(|_| ClientError::InvalidServer)?);
    config.auth_info = user;
    config.tls_server_name = text("tls-server-name").map(String::from);
    config.disable_compression = cluster.get("disable-compression") == Some(&Value::Bool(true));
    let user_agent = HeaderValue::from_static(concat!("kubetf/", env!("CARGO_PKG_VERSION")));
    config.headers.push((USER_AGENT, user_agent));
    connector::client(&config, tls, proxy.as_ref())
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
