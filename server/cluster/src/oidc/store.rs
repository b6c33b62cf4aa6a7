//! Reads and writes a user's tokens in a kubeconfig, under client-go's lock.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::auth_provider::{AuthProviderConfig, Tokens};
use super::edit;
use crate::kubeconfig::{self, KubeconfigError};
use crate::rest_config::KubeconfigUser;
use crate::transport;

/// Another kubetf holds the lock for as long as it waits for the identity provider.
const LOCK_TIMEOUT: Duration = transport::TIMEOUT;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_KUBECONFIG_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Kubeconfig(#[from] KubeconfigError),
    #[error("{} no longer has an auth-provider for the user `{}`", .0.file.display(), .0.name)]
    UserGone(KubeconfigUser),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error("{} cannot be changed: {reason}", .path.display())]
    Unwritable { path: PathBuf, reason: String },
    #[error("{} cannot be created: {error}", .lock_file.display())]
    CannotLock { lock_file: PathBuf, error: io::Error },
    #[error("the kubeconfig is locked; if no kubectl is running, remove {}", .lock_file.display())]
    Locked { lock_file: PathBuf },
}

pub(super) fn read(user: &KubeconfigUser) -> Result<AuthProviderConfig, ReadError> {
    let config = kubeconfig::read_file(&user.file)?;
    let entry = config.auth_infos.into_iter().find(|entry| entry.name == user.name);
    match entry.and_then(|entry| entry.auth_info?.auth_provider) {
        Some(provider) => Ok(AuthProviderConfig(provider.config)),
        None => Err(ReadError::UserGone(user.clone())),
    }
}

/// Does all that [`write`] does, except for the writing.
pub(super) fn check_writable(path: &Path, user: &str) -> Result<(), WriteError> {
    let (_, text) = open(path).map_err(|error| unwritable(path, error))?;
    let trial = Tokens { id_token: Some("trial".into()), refresh_token: Some("trial".into()) };
    edit::with_tokens(&text, user, &trial).map_err(|error| unwritable(path, error))?;
    Ok(())
}

pub(super) fn write(path: &Path, user: &str, tokens: &Tokens) -> Result<(), WriteError> {
    let (mut file, text) = open(path).map_err(|error| unwritable(path, error))?;
    let edited = edit::with_tokens(&text, user, tokens).map_err(|error| unwritable(path, error))?;
    overwrite(&mut file, text.len(), &edited).map_err(|error| unwritable(path, error))
}

/// Opens the file for writing, and returns it with its text.
fn open(path: &Path) -> io::Result<(File, String)> {
    let mut file = OpenOptions::new().read(true).write(true).open(path)?;
    let metadata = file.metadata()?;
    // The superuser could write it, but its owner has asked that nobody does.
    if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    if metadata.len() > MAX_KUBECONFIG_BYTES {
        return Err(io::Error::other("it is over 16 MiB"));
    }

    let mut text = String::new();
    file.read_to_string(&mut text)?;
    Ok((file, text))
}

/// Writes in place, as client-go does, which keeps the file's mode, owner, links and mounts.
fn overwrite(file: &mut File, old_length: usize, text: &str) -> io::Result<()> {
    // Blank lines claim the space first, so that a full disk leaves the old kubeconfig whole.
    file.write_all("\n".repeat(text.len().saturating_sub(old_length)).as_bytes())?;
    file.rewind()?;
    // Blank lines also cover the old text's end, so that a reader never finds it after the new one.
    let padding = "\n".repeat(old_length.saturating_sub(text.len()));
    file.write_all(format!("{text}{padding}").as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

fn unwritable(path: &Path, reason: impl Display) -> WriteError {
    WriteError::Unwritable { path: path.to_owned(), reason: reason.to_string() }
}

/// client-go (`clientcmd.lockFile`) locks a kubeconfig by creating `NAME.lock` beside it.
pub(super) struct KubeconfigLock {
    lock_files: Vec<PathBuf>,
}

impl KubeconfigLock {
    /// Behind a symlink the real file is locked too, since another process may know it by that
    /// name.
    pub async fn acquire(kubeconfig: &Path) -> Result<KubeconfigLock, WriteError> {
        let mut paths = vec![kubeconfig.to_owned()];
        if kubeconfig.is_symlink() {
            paths.push(kubeconfig.canonicalize().map_err(|error| unwritable(kubeconfig, error))?);
        }

        let mut lock = KubeconfigLock { lock_files: Vec::new() };
        for path in paths {
            let lock_file = path.with_added_extension("lock");
            create_when_free(&lock_file).await?;
            lock.lock_files.push(lock_file);
        }
        Ok(lock)
    }
}

impl Drop for KubeconfigLock {
    fn drop(&mut self) {
        for lock_file in self.lock_files.iter().rev() {
            let _ = fs::remove_file(lock_file);
        }
    }
}

async fn create_when_free(lock_file: &Path) -> Result<(), WriteError> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while let Err(error) = kubetf_platform::create_private_file(lock_file) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(WriteError::CannotLock { lock_file: lock_file.to_owned(), error });
        }
        if Instant::now() > deadline {
            return Err(WriteError::Locked { lock_file: lock_file.to_owned() });
        }
        sleep(LOCK_POLL_INTERVAL).await;
    }
    Ok(())
}
