//! What the caller tells about the machine and about other units.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use kubetf_hcl::{ExpressionEvaluator, Host, Sources, Value};

pub trait Environment {
    fn files(&self) -> &dyn Host;

    fn parse_cache(&self) -> &ParseCache;

    /// Whether there is a file or a folder at the path.
    fn exists(&self, path: &Path) -> bool;

    fn home(&self) -> Option<PathBuf>;

    /// Returns the top of the Git repository around a folder.
    fn git_root(&self, folder: &Path) -> Option<PathBuf>;

    /// Returns an environment variable of the user's, which is sensitive if it may be a secret.
    fn variable(&self, name: &str) -> Option<Value>;

    /// Whether the configuration may read environment variables.
    fn is_trusted(&self) -> bool;

    /// Returns the outputs in the state of the unit in a folder as an object, or why they are not
    /// known.
    fn outputs(&self, unit: &Path) -> Result<Value, String>;
}

/// The files that have been parsed for any unit. Most units of a repository include the same few.
#[derive(Default)]
pub struct ParseCache(Mutex<Sources>);

/// Runs `evaluate`, and returns its result with the files that it has read.
pub(crate) fn with_evaluator<T>(
    environment: &dyn Environment,
    evaluate: impl FnOnce(&mut ExpressionEvaluator<'_>) -> T,
) -> (T, Sources) {
    let cache = &environment.parse_cache().0;
    let mut sources = Sources::reusing(&cache.lock().unwrap_or_else(PoisonError::into_inner));
    let home = environment.home();
    let result =
        evaluate(&mut ExpressionEvaluator::new(environment.files(), &mut sources, home.as_deref()));
    sources.store_in(&mut cache.lock().unwrap_or_else(PoisonError::into_inner));
    (result, sources)
}
