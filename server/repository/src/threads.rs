//! The runtime for network requests, and the means by which a panic ends only one task.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use kubetf_hcl::cancellation;
use kubetf_hcl::parallel::thread_builder;
use tokio::runtime::{Builder, Runtime};

/// A task has panicked. The panic's message is left out, since it may quote a secret.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("kubetf met an internal error; please report it")]
pub struct Panicked;

pub fn catch_panic<T>(task: impl FnOnce() -> T) -> Result<T, Panicked> {
    cancellation::catch_panic(task).ok_or(Panicked)
}

/// Frees a large value on another thread, or here if none can be started.
pub fn drop_in_background(value: impl Send + 'static) {
    _ = thread_builder("drop").spawn(move || drop(value));
}

/// Locks a mutex, even one that a task held when it panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the runtime for network requests. It is never dropped, since that would wait for a
/// hanging exec plugin or name lookup.
pub fn runtime() -> Result<&'static Runtime> {
    let runtime = Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .context("cannot start threads")?;
    Ok(Box::leak(Box::new(runtime)))
}
