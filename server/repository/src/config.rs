//! `kubetf.toml`. It comes with the repository, so it can neither grant trust nor name a program.

mod cache;
mod reader;
mod schemas;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use kubetf_analysis::{Code, Severity};
use kubetf_hcl::files::relative;
use kubetf_hcl::{Location, SourceFile};

pub(crate) use self::cache::ConfigCache;
pub(crate) use self::schemas::{crds_in, kinds_defined_by};
use crate::lines::LineIndex;

pub const FILE_NAME: &str = "kubetf.toml";

/// A pattern that matches a file of this name matches every file in its folder.
pub(crate) const ANY_FILE: &str = "any name";

#[derive(Debug)]
pub struct Config {
    pub source: Arc<SourceFile>,
    exclude: GlobSet,
    /// `None` switches a code off.
    pub(crate) severities: BTreeMap<Code, Option<Severity>>,
    schemas: Vec<SchemaPath>,
    pub(crate) environments: BTreeMap<String, Environment>,
}

/// A file or folder of saved schemas or CRDs.
#[derive(Debug)]
struct SchemaPath {
    path: PathBuf,
    /// Where `kubetf.toml` names it.
    range: Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Environment {
    /// These paths are relative to the root module.
    pub var_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    pub context: Option<String>,
}

/// An error in what kubetf was told, as opposed to one in the Terraform configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    pub location: Option<Location>,
    pub message: String,
}

impl Config {
    /// A pattern that matches a folder excludes everything in it.
    pub(crate) fn excludes(&self, file: &Path) -> bool {
        if self.exclude.is_empty() {
            return false;
        }
        let Some(folder) = self.source.path.parent() else { return false };
        let Ok(below) = file.strip_prefix(folder) else { return false };
        below.ancestors().any(|path| path != Path::new("") && self.exclude.is_match(path))
    }

    /// Whether every file in a folder is excluded, whatever its name.
    pub(crate) fn excludes_folder(&self, folder: &Path) -> bool {
        self.excludes(&folder.join(ANY_FILE))
    }

    /// Lists the environments that name a Terraform workspace.
    pub fn environments_with_workspace(&self) -> impl Iterator<Item = &str> {
        let named = self.environments.iter().filter(|(_, settings)| settings.workspace.is_some());
        named.map(|(name, _)| name.as_str())
    }

    pub(crate) fn error_at(&self, range: Range<usize>, message: String) -> ConfigError {
        ConfigError { location: Some(Location { file: self.source.clone(), range }), message }
    }
}

impl ConfigError {
    pub(crate) fn new(message: String) -> ConfigError {
        ConfigError { location: None, message }
    }

    /// Writes the message after its line and its file, which is named relative to `base`.
    pub fn describe(&self, base: &Path) -> String {
        let Some(Location { file, range }) = &self.location else { return self.message.clone() };
        let line = LineIndex::new(&file.text).position(range.start).line;
        format!("{}:{line}: {}", relative(base, &file.path), self.message)
    }
}
