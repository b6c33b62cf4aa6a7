//! Turns a [`RestConfig`] into an authenticated HTTP client.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Client;
use kube::config::AuthInfo;

use crate::exec_plugin::{self, ExecPluginError};
use crate::kubeconfig::OIDC_PROVIDER;
use crate::oidc::{self, OidcError};
use crate::rest_config::RestConfig;
use crate::transport::{ClientError, build_client};

pub(crate) struct AuthenticatedClient {
    pub client: Client,
    /// The credentials themselves. Token files, OIDC and plugins have been resolved.
    auth_info: AuthInfo,
    expiry: Option<SystemTime>,
}

/// No variant quotes a credential.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CredentialsError {
    #[error("the token file {path} cannot be read: {error}")]
    TokenFile { path: String, error: std::io::Error },
    #[error(transparent)]
    Oidc(#[from] OidcError),
    #[error(transparent)]
    ExecPlugin(#[from] ExecPluginError),
    #[error(transparent)]
    Client(#[from] ClientError),
}

impl AuthenticatedClient {
    pub async fn new(rest_config: &RestConfig) -> Result<AuthenticatedClient, CredentialsError> {
        let mut auth_info = serde_json::from_value(rest_config.user.clone().into())
            .map_err(|_| ClientError::MalformedCredentials)?;
        let expiry = resolve_credentials(&mut auth_info, rest_config).await?;
        let client = build_client(rest_config.cluster.clone(), auth_info.clone()).await?;
        Ok(AuthenticatedClient { client, auth_info, expiry })
    }

    /// Builds a new client with the same credentials.
    pub async fn reconnect(
        &self,
        rest_config: &RestConfig,
    ) -> Result<AuthenticatedClient, ClientError> {
        Ok(AuthenticatedClient {
            client: build_client(rest_config.cluster.clone(), self.auth_info.clone()).await?,
            auth_info: self.auth_info.clone(),
            expiry: self.expiry,
        })
    }

    pub fn has_expired(&self) -> bool {
        self.expiry.is_some_and(|expiry| expiry <= SystemTime::now())
    }
}

/// Replaces a token file, an `oidc` auth-provider or a credential plugin with the credentials that
/// it gives. Returns when those expire.
async fn resolve_credentials(
    user: &mut AuthInfo,
    rest_config: &RestConfig,
) -> Result<Option<SystemTime>, CredentialsError> {
    if let Some(path) = user.token_file.take() {
        match tokio::fs::read_to_string(&path).await {
            Ok(token) => user.token = Some(token.trim().into()),
            Err(error) => return Err(CredentialsError::TokenFile { path, error }),
        }
    }

    // These two are taken away from kube. It would refresh an OIDC token without storing the new
    // one, and would run a plugin with no deadline.
    let oidc_provider = user.auth_provider.take_if(|provider| provider.name == OIDC_PROVIDER);
    let plugin = user.exec.take();
    if user.token.is_some() {
        return Ok(None);
    }

    if oidc_provider.is_some()
        && let Some(oidc_user) = &rest_config.oidc_user
    {
        let (token, expiry) = oidc::id_token(oidc_user).await?;
        user.token = Some(token.into());
        return Ok(expiry);
    }

    // As in kubectl, a plugin runs only if there are no other credentials.
    let Some(plugin) = plugin else { return Ok(None) };
    if user.client_certificate.is_some() || user.client_certificate_data.is_some() {
        return Ok(None);
    }
    let status = exec_plugin::run(&plugin, rest_config).await?;
    // Many plugins print every field, and leave the unused ones empty.
    let [token, certificate, key] =
        [status.token, status.client_certificate_data, status.client_key_data]
            .map(|field| field.filter(|text| !text.is_empty()));
    user.token = token.map(Into::into);
    user.client_certificate_data = certificate.map(|pem| BASE64_STANDARD.encode(pem));
    user.client_key_data = key.map(|pem| BASE64_STANDARD.encode(pem).into());
    Ok(status.expiration_timestamp.map(|time| time.0.into()))
}
