//! All that evaluation needs from outside.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Files as the user sees them, unsaved buffers included. Asked on every evaluation, so it answers
/// from memory where it can, with the same `Arc` while a file is unchanged. An error is a reason to
/// show to the user.
pub trait Host {
    /// A Terraform, variable or module-manifest file.
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError>;
    /// A file that an expression names.
    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError>;
    /// Sorted by name, with symlinks followed.
    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError>;
    /// A folder that an expression names.
    fn list_data(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        self.list(folder)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderEntry {
    pub name: String,
    pub is_folder: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("it does not exist")]
    Missing,
    /// Too large, or not a regular file.
    #[error("{0}")]
    ExceedsLimit(String),
    #[error("{0}")]
    Other(String),
}

/// Files that exist only in memory, by absolute path.
#[derive(Clone, Debug, Default)]
pub struct MemoryHost(pub BTreeMap<PathBuf, Arc<str>>);

impl MemoryHost {
    pub fn write(&mut self, path: impl Into<PathBuf>, text: &str) {
        self.0.insert(path.into(), text.into());
    }
}

impl Host for MemoryHost {
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError> {
        self.0.get(path).cloned().ok_or(FileError::Missing)
    }

    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        self.read_configuration(path).map(Arc::from)
    }

    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        let entry = |path: &PathBuf| {
            let mut below = path.strip_prefix(folder).ok()?.iter();
            Some(FolderEntry {
                name: below.next()?.to_string_lossy().into(),
                is_folder: below.next().is_some(),
            })
        };
        let mut entries: Vec<_> = self.0.keys().filter_map(entry).collect();
        entries.dedup();
        if entries.is_empty() { Err(FileError::Missing) } else { Ok(entries.into()) }
    }
}

/// What Terraform would be told on its command line and in its environment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// `None` where it is not known.
    pub workspace: Option<String>,
    /// `TF_VAR_NAME`, keyed by `NAME`.
    pub environment: Vec<(String, String)>,
    /// `-var` and `-var-file`, in order.
    pub arguments: Vec<VariableArgument>,
    /// Until they are, a variable is unknown if a `.tfvars` file that Terraform would not load sets
    /// it.
    pub var_files_chosen: bool,
    /// Terragrunt or Terramate supplies the variables, so all are unknown.
    pub external_variables: bool,
    pub home: Option<PathBuf>,
    /// `TF_DATA_DIR`, where it is not `.terraform`.
    pub data_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariableArgument {
    Value { name: String, text: String },
    File(PathBuf),
}
