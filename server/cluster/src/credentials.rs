//! Makes a signed-in HTTP client from an endpoint.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use http::header::USER_AGENT;
use kube::config::{AuthInfo, Kubeconfig};
use kube::{Client, Config};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::error::{RequestError, root_cause};
use crate::rest_config::RestConfig;
use crate::{exec_plugin, oidc};

const BUILD_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct AuthenticatedClient {
    pub client: Client,
    user: AuthInfo,
    expiry: Option<SystemTime>,
}

impl AuthenticatedClient {
    pub async fn new(endpoint: &RestConfig) -> Result<AuthenticatedClient, RequestError> {
        let signed_in = async {
            let mut config = kube_config(endpoint)?;
            let expiry = resolve_credentials(&mut config.auth_info, endpoint).await?;
            Ok(AuthenticatedClient {
                user: config.auth_info.clone(),
                client: build_client(config).await?,
                expiry,
            })
        };
        signed_in.await.map_err(RequestError::Credentials)
    }

    /// A new client with the same credentials.
    pub async fn reconnect(&self, endpoint: &RestConfig) -> Result<AuthenticatedClient, String> {
        let mut config = kube_config(endpoint)?;
        config.auth_info = self.user.clone();
        Ok(AuthenticatedClient {
            client: build_client(config).await?,
            user: self.user.clone(),
            expiry: self.expiry,
        })
    }

    pub fn has_expired(&self) -> bool {
        self.expiry.is_some_and(|expiry| expiry <= SystemTime::now())
    }
}

pub(crate) fn kube_config(endpoint: &RestConfig) -> Result<Config, String> {
    let mut cluster = endpoint.cluster.clone();
    cluster.insert(
        "server".into(),
        endpoint.server().ok_or("the server's address is not a URL")?.into(),
    );
    let kubeconfig = json!({
        "clusters": [{ "name": "only", "cluster": cluster }],
        "users": [{ "name": "only", "user": endpoint.user }],
        "contexts": [{ "name": "only", "context": { "cluster": "only", "user": "only" } }],
        "current-context": "only",
    });
    let kubeconfig: Kubeconfig =
        serde_json::from_value(kubeconfig).map_err(|_| "the credentials are malformed")?;
    let mut config = Config::try_from(kubeconfig).map_err(|error| error.to_string())?;
    // kube's own retries can take minutes.
    config.default_retry = false;
    config.headers.push((
        USER_AGENT,
        HeaderValue::from_static(concat!("kubetf/", env!("CARGO_PKG_VERSION"))),
    ));
    Ok(config)
}

/// Replaces a token file, an `oidc` auth-provider or a plugin with the credentials that it gives,
/// and says when those expire.
async fn resolve_credentials(
    user: &mut AuthInfo,
    endpoint: &RestConfig,
) -> Result<Option<SystemTime>, String> {
    if let Some(path) = user.token_file.take() {
        let token = tokio::fs::read_to_string(&path).await;
        user.token = Some(
            token
                .map_err(|error| format!("the token file {path} cannot be read: {error}"))?
                .trim()
                .into(),
        );
    }
    // kube would refresh the token and not store it.
    if user.auth_provider.take_if(|provider| provider.name == "oidc").is_some()
        && user.token.is_none()
        && let Some(entry) = &endpoint.oidc_user
    {
        let (token, expiry) = oidc::id_token(entry).await?;
        user.token = Some(token.into());
        user.exec = None;
        return Ok(expiry);
    }
    // As in kubectl, a plugin runs only if there are no other credentials.
    let has_certificate =
        user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let Some(plugin) = user.exec.take().filter(|_| user.token.is_none() && !has_certificate) else {
        return Ok(None);
    };
    let issued = exec_plugin::run(&plugin, endpoint).await?;
    user.token = issued.token.map(Into::into);
    user.client_certificate_data =
        issued.client_certificate_data.map(|pem| BASE64_STANDARD.encode(pem));
    user.client_key_data = issued.client_key_data.map(|pem| BASE64_STANDARD.encode(pem).into());
    Ok(issued.expiration_timestamp.map(|time| time.0.into()))
}

/// Building reads files and may run a legacy `auth-provider` command, so it gets a thread that can
/// be left behind.
pub(crate) async fn build_client(config: Config) -> Result<Client, String> {
    let (sender, receiver) = oneshot::channel();
    let runtime = Handle::current();
    std::thread::spawn(move || {
        let _entered = runtime.enter();
        let _ = sender.send(Client::try_from(config));
    });
    match tokio::time::timeout(BUILD_TIMEOUT, receiver).await {
        Ok(Ok(Ok(client))) => Ok(client),
        // These errors quote what a command printed.
        Ok(Ok(Err(kube::Error::Auth(_)))) => {
            Err("the token or the auth-provider cannot be used".into())
        }
        Ok(Ok(Err(kube::Error::ProxyProtocolUnsupported { .. }))) => {
            Err("the proxy's protocol is not supported".into())
        }
        Ok(Ok(Err(error))) => {
            Err(format!("the certificates cannot be used: {}", root_cause(&error)))
        }
        Ok(Err(_)) | Err(_) => Err("the credentials could not be loaded in time".into()),
    }
}
