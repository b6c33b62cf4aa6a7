//! Signs in with a kubeconfig's `oidc` auth-provider, as client-go does.
//!
//! Many identity providers accept a refresh token only once. Spending one without storing its
//! successor would sign the user out of kubectl, so a token is refreshed only under the
//! kubeconfig's lock, and only if it can be stored.

mod edit;
mod issuer;
mod store;

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use tokio::runtime;
use tokio::sync::{RwLock, oneshot};

use self::issuer::Issuer;
use self::store::Lock;
use crate::rest_config::KubeconfigUser;

pub(crate) const ID_TOKEN: &str = "id-token";
pub(crate) const REFRESH_TOKEN: &str = "refresh-token";
/// As in client-go, a token counts as expired a little early, for the sake of clocks that differ.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
const ADVICE: &str = "run `kubectl get --raw /api` to refresh it";

/// Each refresh holds this for reading, so that the process can wait for them all before it ends.
static REFRESHES: RwLock<()> = RwLock::const_new(());

/// The `config` of an auth-provider.
type ProviderConfig = HashMap<String, String>;

/// What an identity provider gives for a refresh token.
#[derive(Deserialize)]
struct Tokens {
    id_token: Option<String>,
    refresh_token: Option<String>,
}

/// Blocks until no refresh is under way. Ending the process during one would lose the new token,
/// and leave the lock.
pub fn finish_token_refreshes() {
    // It is never released, so that no other refresh starts.
    std::mem::forget(REFRESHES.blocking_write());
}

/// A valid ID token, and when to ask for another.
pub(crate) async fn id_token(
    user: &KubeconfigUser,
) -> Result<(String, Option<SystemTime>), String> {
    let settings = store::read(user)?;
    let token = match valid_token(&settings) {
        Some(token) => token,
        None => {
            let refreshed = refresh_on_own_thread(user.clone(), settings).await;
            refreshed.map_err(|why| {
                format!("the OIDC token of user `{}` has expired, and {why}", user.name)
            })?
        }
    };
    // One that seems expired when it is issued is used until the server refuses it.
    let expiry = expiry(&token).filter(|expiry| *expiry > SystemTime::now());
    Ok((token, expiry))
}

/// The refresh goes on even if the connection that asked is closed, or its runtime is shut down.
async fn refresh_on_own_thread(
    user: KubeconfigUser,
    settings: ProviderConfig,
) -> Result<String, String> {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        if let Ok(runtime) = runtime::Builder::new_current_thread().enable_all().build() {
            let _ = sender.send(runtime.block_on(refresh(user, settings)));
        }
    });
    receiver.await.unwrap_or_else(|_| Err("kubetf failed while refreshing it".into()))
}

async fn refresh(user: KubeconfigUser, settings: ProviderConfig) -> Result<String, String> {
    let Some(file) = &user.writable_path else {
        let file = user.file.display();
        return Err(format!(
            "kubetf stores no token in {file}, which is not one of your own kubeconfigs: {ADVICE}"
        ));
    };
    refresh_token(&settings)?;
    let issuer = Issuer::discover(&settings).await?;

    let _under_way = REFRESHES.read().await;
    let cannot_store = |why| format!("a new one could not be stored: {why}");
    let _lock = Lock::take(file).await.map_err(cannot_store)?;
    // Another process may have refreshed it meanwhile.
    let current = store::read(&user)?;
    if let Some(token) = valid_token(&current) {
        return Ok(token);
    }
    if !issuer.matches(&current) {
        return Err("its identity provider has just changed".into());
    }
    store::check_writable(file, &user.name).map_err(cannot_store)?;
    let tokens = issuer.refresh(&current, refresh_token(&current)?).await?;
    // A new refresh token is stored even if no ID token came with it: the old one is spent.
    store::write(file, &user.name, &tokens).map_err(cannot_store)?;
    tokens.id_token.ok_or_else(|| "the identity provider gave no `id_token`: sign in again".into())
}

fn refresh_token(settings: &ProviderConfig) -> Result<&str, String> {
    setting(settings, REFRESH_TOKEN)
        .ok_or_else(|| "it has no `refresh-token`: sign in again".into())
}

fn setting<'a>(settings: &'a ProviderConfig, name: &str) -> Option<&'a str> {
    settings.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

fn valid_token(settings: &ProviderConfig) -> Option<String> {
    let token = setting(settings, ID_TOKEN)?;
    if expiry(token)? > SystemTime::now() { Some(token.to_owned()) } else { None }
}

/// From the JWT's `exp` claim. The API server checks its signature.
fn expiry(token: &str) -> Option<SystemTime> {
    #[derive(Deserialize)]
    struct Claims {
        exp: f64,
    }

    let payload =
        BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let claims: Claims = serde_json::from_slice(&payload).ok()?;
    let since_epoch = Duration::try_from_secs_f64(claims.exp).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(since_epoch.saturating_sub(EXPIRY_MARGIN))
}
