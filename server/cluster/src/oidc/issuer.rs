//! Asks an identity provider for new tokens.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{Request, Response, StatusCode};
use serde::Deserialize;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::auth_provider::{AuthProviderConfig, Tokens};
use crate::http_client::{HttpClient, HttpError};
use crate::rest_config::KubeconfigFields;
use crate::transport::JSON;

const ISSUER_URL: &str = "idp-issuer-url";
const CLIENT_ID: &str = "client-id";

pub(super) struct Issuer {
    url: String,
    token_endpoint: HttpClient,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum IssuerError {
    #[error("it has no `{0}`")]
    MissingSetting(&'static str),
    #[error("the identity provider cannot be used: {0}")]
    Http(#[from] HttpError),
    #[error("the identity provider cannot be used: it answered {0}")]
    DiscoveryFailed(StatusCode),
    #[error("the identity provider cannot be used: it names no token endpoint")]
    NoTokenEndpoint,
    #[error("the identity provider cannot be used: it gave no tokens")]
    NoTokens,
    #[error("the identity provider refuses the refresh token ({0}): sign in again")]
    Refused(StatusCode),
}

/// Where a request carries the client's ID and secret, as in Go's `oauth2.AuthStyle`.
#[derive(Clone, Copy)]
enum AuthStyle {
    Header,
    Form,
}

impl Issuer {
    pub async fn discover(config: &AuthProviderConfig) -> Result<Issuer, IssuerError> {
        #[derive(Deserialize)]
        struct ProviderMetadata {
            token_endpoint: String,
        }

        let url = config.get(ISSUER_URL).ok_or(IssuerError::MissingSetting(ISSUER_URL))?;
        let metadata_url =
            format!("{}/.well-known/openid-configuration", url.trim_end_matches('/'));
        let client = HttpClient::new(&metadata_url, certificate_authority(config)).await?;
        let request = Request::get(&client.path_and_query).header(ACCEPT, JSON).body(Vec::new());
        let response = client.send(request).await?;
        if !response.status().is_success() {
            return Err(IssuerError::DiscoveryFailed(response.status()));
        }

        let ProviderMetadata { token_endpoint } =
            serde_json::from_slice(response.body()).map_err(|_| IssuerError::NoTokenEndpoint)?;
        let token_endpoint =
            HttpClient::new(&token_endpoint, certificate_authority(config)).await?;
        Ok(Issuer { url: url.to_owned(), token_endpoint })
    }

    /// Whether the configuration still names this issuer.
    pub fn matches(&self, config: &AuthProviderConfig) -> bool {
        config.get(ISSUER_URL) == Some(&self.url)
    }

    /// As in client-go, the client authenticates by a header first, and by the form if the identity
    /// provider refuses that.
    pub async fn refresh(
        &self,
        config: &AuthProviderConfig,
        refresh_token: &str,
    ) -> Result<Tokens, IssuerError> {
        let mut response = self.request_tokens(config, refresh_token, AuthStyle::Header).await?;
        if response.status().is_client_error() {
            response = self.request_tokens(config, refresh_token, AuthStyle::Form).await?;
        }
        if !response.status().is_success() {
            return Err(IssuerError::Refused(response.status()));
        }

        let mut tokens: Tokens =
            serde_json::from_slice(response.body()).map_err(|_| IssuerError::NoTokens)?;
        tokens.id_token.take_if(|token| token.is_empty());
        tokens.refresh_token.take_if(|token| token.is_empty());
        Ok(tokens)
    }

    async fn request_tokens(
        &self,
        config: &AuthProviderConfig,
        refresh_token: &str,
        auth_style: AuthStyle,
    ) -> Result<Response<Vec<u8>>, IssuerError> {
        let id = config.get(CLIENT_ID).ok_or(IssuerError::MissingSetting(CLIENT_ID))?;
        let secret = config.get("client-secret");

        let mut request = Request::post(&self.token_endpoint.path_and_query)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, JSON);
        let mut fields = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        match auth_style {
            AuthStyle::Header => {
                request = request.header(AUTHORIZATION, basic_auth(id, secret.unwrap_or_default()));
            }
            AuthStyle::Form => {
                fields.push(("client_id", id));
                if let Some(secret) = secret {
                    fields.push(("client_secret", secret));
                }
            }
        }

        let form = Serializer::new(String::new()).extend_pairs(fields).finish();
        Ok(self.token_endpoint.send(request.body(form.into_bytes())).await?)
    }
}

/// Spells the `idp-certificate-authority` settings as a kubeconfig's `cluster` does.
fn certificate_authority(config: &AuthProviderConfig) -> KubeconfigFields {
    let mut fields = KubeconfigFields::new();
    for name in ["certificate-authority", "certificate-authority-data"] {
        if let Some(value) = config.get(&format!("idp-{name}")) {
            fields.insert(name.into(), value.into());
        }
    }
    fields
}

/// OAuth 2 form-encodes both parts before it joins them (RFC 6749, section 2.3.1).
fn basic_auth(id: &str, secret: &str) -> String {
    let id: String = byte_serialize(id.as_bytes()).collect();
    let secret: String = byte_serialize(secret.as_bytes()).collect();
    format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")))
}
