//! Authenticates with a kubeconfig's `oidc` auth-provider, as client-go's
//! `plugin/pkg/client/auth/oidc` does.
//!
//! Many identity providers accept a refresh token only once. Spending one without storing its
//! successor would sign the user out of kubectl. So a token is refreshed only under the
//! kubeconfig's lock, and only if the new one can be stored.

mod auth_provider;
mod edit;
mod issuer;
mod store;

use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use tokio::runtime;
use tokio::sync::{RwLock, oneshot};

use self::auth_provider::{AuthProviderConfig, future_expiry};
use self::issuer::{Issuer, IssuerError};
use self::store::{KubeconfigLock, ReadError, WriteError};
use crate::kubeconfig::REFRESH_TOKEN;
use crate::rest_config::KubeconfigUser;

/// Each refresh holds this for reading, so that the process can wait for them all before it ends.
static REFRESHES: RwLock<()> = RwLock::const_new(());

#[derive(Debug, thiserror::Error)]
pub(crate) enum OidcError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("the OIDC token of user `{user}` has expired, and {error}")]
    Refresh { user: String, error: RefreshError },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RefreshError {
    #[error(
        "kubetf stores no token in {}, which is not one of your own kubeconfigs: \
         run `kubectl get --raw /api` to refresh it",
        .0.display()
    )]
    ForeignKubeconfig(PathBuf),
    #[error("it has no `refresh-token`: sign in again")]
    NoRefreshToken,
    #[error("its identity provider has just changed")]
    IssuerChanged,
    #[error("the identity provider gave no `id_token`: sign in again")]
    NoIdToken,
    #[error(transparent)]
    Issuer(#[from] IssuerError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("a new one could not be stored: {0}")]
    Write(#[from] WriteError),
    #[error("kubetf failed while refreshing it")]
    ThreadFailed,
}

/// Blocks until no refresh is under way. If the process ended during one, it would lose the new
/// token and leave the kubeconfig locked.
pub fn finish_token_refreshes() {
    // The lock is never released, so that no other refresh starts.
    std::mem::forget(REFRESHES.blocking_write());
}

/// Returns a valid ID token, and the time at which to ask for another.
pub(crate) async fn id_token(
    user: &KubeconfigUser,
) -> Result<(String, Option<SystemTime>), OidcError> {
    let config = store::read(user)?;
    let token = match config.valid_id_token() {
        Some(token) => token,
        None => refresh_on_own_thread(user.clone(), config)
            .await
            .map_err(|error| OidcError::Refresh { user: user.name.clone(), error })?,
    };
    // A token that seems expired when it is issued is used until the server refuses it.
    let expiry = future_expiry(&token);
    Ok((token, expiry))
}

/// The refresh goes on even if the connection that asked is closed, or its runtime is shut down.
async fn refresh_on_own_thread(
    user: KubeconfigUser,
    config: AuthProviderConfig,
) -> Result<String, RefreshError> {
    let start = Instant::now();
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        if let Ok(runtime) = runtime::Builder::new_current_thread().enable_all().build() {
            let _ = sender.send(runtime.block_on(refresh(&user, &config)));
        }
    });
    let result = receiver.await.unwrap_or(Err(RefreshError::ThreadFailed));
    tracing::info!(took = ?start.elapsed(), is_ok = result.is_ok(), "refreshed an OIDC token");
    result
}

async fn refresh(
    user: &KubeconfigUser,
    config: &AuthProviderConfig,
) -> Result<String, RefreshError> {
    let Some(path) = &user.writable_path else {
        return Err(RefreshError::ForeignKubeconfig(user.file.clone()));
    };
    if config.get(REFRESH_TOKEN).is_none() {
        return Err(RefreshError::NoRefreshToken);
    }
    let issuer = Issuer::discover(config).await?;

    let _under_way = REFRESHES.read().await;
    let _lock = KubeconfigLock::acquire(path).await?;
    // Another process may have refreshed the token meanwhile.
    let config = store::read(user)?;
    if let Some(token) = config.valid_id_token() {
        return Ok(token);
    }
    if !issuer.matches(&config) {
        return Err(RefreshError::IssuerChanged);
    }
    store::check_writable(path, &user.name)?;

    let refresh_token = config.get(REFRESH_TOKEN).ok_or(RefreshError::NoRefreshToken)?;
    let tokens = issuer.refresh(&config, refresh_token).await?;
    // A new refresh token is stored even if no ID token came with it, since the old one is spent.
    store::write(path, &user.name, &tokens)?;
    tokens.id_token.ok_or(RefreshError::NoIdToken)
}
