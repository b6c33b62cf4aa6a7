//! Reads and writes a user's tokens in a kubeconfig, under client-go's lock.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{ProviderConfig, Tokens, edit};
use crate::rest_config::KubeconfigUser;
use crate::{http_client, kubeconfig};

/// Another kubetf holds the lock while it asks the identity provider.
const LOCK_TIMEOUT: Duration = http_client::TIMEOUT;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_KUBECONFIG_BYTES: u64 = 16 << 20;

pub(super) fn read(user: &KubeconfigUser) -> Result<ProviderConfig, String> {
    let config = kubeconfig::read_file(&user.file)?;
    let named = config.auth_infos.into_iter().find(|named| named.name == user.name);
    match named.and_then(|named| named.auth_info?.auth_provider) {
        Some(provider) => Ok(provider.config),
        None => Err(format!("the user `{}` has left {}", user.name, user.file.display())),
    }
}

/// Tries all of [`write`] but the writing.
pub(super) fn check_writable(path: &Path, user: &str) -> Result<(), String> {
    let (_, text) = open(path).map_err(|error| unwritable(path, error))?;
    let trial = Tokens { id_token: Some("trial".into()), refresh_token: Some("trial".into()) };
    edit::with_tokens(&text, user, &trial).map_err(|why| unwritable(path, why))?;
    Ok(())
}

pub(super) fn write(path: &Path, user: &str, tokens: &Tokens) -> Result<(), String> {
    let (mut file, text) = open(path).map_err(|error| unwritable(path, error))?;
    let edited = edit::with_tokens(&text, user, tokens).map_err(|why| unwritable(path, why))?;
    overwrite(&mut file, text.len(), &edited).map_err(|error| unwritable(path, error))
}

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
    // They also cover the old end, so that a reader never finds it after the new one.
    let padding = "\n".repeat(old_length.saturating_sub(text.len()));
    file.write_all(format!("{text}{padding}").as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("{} cannot be changed: {cause}", path.display())
}

/// client-go locks a kubeconfig by creating `NAME.lock` beside it.
pub(super) struct Lock {
    files: Vec<PathBuf>,
}

impl Lock {
    /// Behind a symlink the real file is locked too, since another process may know it by that
    /// name.
    pub async fn take(kubeconfig: &Path) -> Result<Lock, String> {
        let mut names = vec![kubeconfig.to_owned()];
        if kubeconfig.is_symlink() {
            names.push(kubeconfig.canonicalize().map_err(|error| unwritable(kubeconfig, error))?);
        }
        let mut lock = Lock { files: Vec::new() };
        for name in names {
            let file = name.with_added_extension("lock");
            create_when_free(&file).await?;
            lock.files.push(file);
        }
        Ok(lock)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        for file in self.files.iter().rev() {
            let _ = fs::remove_file(file);
        }
    }
}

async fn create_when_free(file: &Path) -> Result<(), String> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match kubetf_platform::create_private_file(file) {
            Ok(_) => return Ok(()),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(format!("{} cannot be created: {error}", file.display()));
            }
            Err(_) if Instant::now() > deadline => {
                return Err(format!(
                    "the kubeconfig is locked; if no kubectl is running, remove {}",
                    file.display()
                ));
            }
            Err(_) => sleep(LOCK_POLL_INTERVAL).await,
        }
    }
}
