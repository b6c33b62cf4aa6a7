//! Asks an identity provider for new tokens.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode};
use serde::Deserialize;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::{ProviderConfig, Tokens, setting};
use crate::api_client::JSON;
use crate::http_client::HttpClient;
use crate::rest_config::KubeconfigFields;

const ISSUER_URL: &str = "idp-issuer-url";

pub(super) struct Issuer {
    url: String,
    token_endpoint: HttpClient,
}

/// Where a request has the client's ID and secret.
#[derive(Clone, Copy, PartialEq)]
enum AuthStyle {
    Header,
    Form,
}

impl Issuer {
    pub async fn discover(settings: &ProviderConfig) -> Result<Issuer, String> {
        let url = setting(settings, ISSUER_URL).ok_or("it has no `idp-issuer-url`")?;
        let token_endpoint = find_token_endpoint(url, settings).await.map_err(unusable)?;
        Ok(Issuer { url: url.to_owned(), token_endpoint })
    }

    pub fn matches(&self, settings: &ProviderConfig) -> bool {
        setting(settings, ISSUER_URL) == Some(&self.url)
    }

    /// As in client-go, the client signs in by a header first, and by the form if the provider
    /// refuses that.
    pub async fn refresh(
        &self,
        settings: &ProviderConfig,
        refresh_token: &str,
    ) -> Result<Tokens, String> {
        let mut answer = self.request_tokens(settings, refresh_token, AuthStyle::Header).await?;
        if answer.0.is_client_error() {
            answer = self.request_tokens(settings, refresh_token, AuthStyle::Form).await?;
        }
        let (status, body) = answer;
        if !status.is_success() {
            return Err(format!(
                "the identity provider refuses the refresh token ({status}): sign in again"
            ));
        }
        let mut tokens: Tokens =
            serde_json::from_slice(&body).map_err(|_| unusable("it gave no tokens".into()))?;
        tokens.id_token.take_if(|token| token.is_empty());
        tokens.refresh_token.take_if(|token| token.is_empty());
        Ok(tokens)
    }

    async fn request_tokens(
        &self,
        settings: &ProviderConfig,
        refresh_token: &str,
        client_in: AuthStyle,
    ) -> Result<(StatusCode, Vec<u8>), String> {
        let id = setting(settings, "client-id").ok_or("it has no `client-id`")?;
        let secret = setting(settings, "client-secret");
        let mut request = Request::post(&self.token_endpoint.target)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, JSON);
        let mut fields = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        if client_in == AuthStyle::Header {
            let pair = format!("{}:{}", form_escape(id), form_escape(secret.unwrap_or_default()));
            request =
                request.header(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(pair)));
        } else {
            fields.push(("client_id", id));
            fields.extend(secret.map(|secret| ("client_secret", secret)));
        }
        let form = Serializer::new(String::new()).extend_pairs(fields).finish();
        self.token_endpoint.send(request.body(form.into_bytes())).await.map_err(unusable)
    }
}

async fn find_token_endpoint(
    issuer: &str,
    settings: &ProviderConfig,
) -> Result<HttpClient, String> {
    #[derive(Deserialize)]
    struct Metadata {
        token_endpoint: String,
    }

    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let site = HttpClient::new(&url, certificate_authority(settings)).await?;
    let (status, body) =
        site.send(Request::get(&site.target).header(ACCEPT, JSON).body(Vec::new())).await?;
    if !status.is_success() {
        return Err(format!("it answered {status}"));
    }
    let metadata: Metadata =
        serde_json::from_slice(&body).map_err(|_| "it names no token endpoint")?;
    HttpClient::new(&metadata.token_endpoint, certificate_authority(settings)).await
}

fn certificate_authority(settings: &ProviderConfig) -> KubeconfigFields {
    let mut fields = KubeconfigFields::new();
    for name in ["certificate-authority", "certificate-authority-data"] {
        if let Some(value) = setting(settings, &format!("idp-{name}")) {
            fields.insert(name.into(), value.into());
        }
    }
    fields
}

fn form_escape(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

fn unusable(why: String) -> String {
    format!("the identity provider cannot be used: {why}")
}
