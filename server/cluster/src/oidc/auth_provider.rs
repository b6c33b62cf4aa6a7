//! The `config` of an `oidc` auth-provider, and the tokens in it.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;

use crate::kubeconfig::ID_TOKEN;

/// As in client-go (`expiryDelta`), a token counts as expired a little early, since clocks differ.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);

pub(super) struct AuthProviderConfig(pub HashMap<String, String>);

/// What an identity provider gives for a refresh token.
#[derive(Deserialize)]
pub(super) struct Tokens {
    pub id_token: Option<String>,
    pub refresh_token: Option<String>,
}

impl AuthProviderConfig {
    /// An empty value counts as not set.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn valid_id_token(&self) -> Option<String> {
        let token = self.get(ID_TOKEN)?;
        future_expiry(token)?;
        Some(token.to_owned())
    }
}

/// Reads the JWT's `exp` claim, and returns `None` if that time has passed. Checking the signature
/// is left to the API server.
pub(super) fn future_expiry(token: &str) -> Option<SystemTime> {
    #[derive(Deserialize)]
    struct Claims {
        exp: f64,
    }

    let payload = token.split('.').nth(1)?.trim_end_matches('=');
    let payload = BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?;
    let claims: Claims = serde_json::from_slice(&payload).ok()?;
    let since_epoch = Duration::try_from_secs_f64(claims.exp).ok()?;
    let expiry = SystemTime::UNIX_EPOCH.checked_add(since_epoch.saturating_sub(EXPIRY_MARGIN));
    expiry.filter(|expiry| *expiry > SystemTime::now())
}
