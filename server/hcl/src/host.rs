//! What the caller gives the evaluator: access to files, and Terraform's inputs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::eval::Scenario;
use crate::overlay::Overlay;

/// The files as the user sees them, unsaved buffers included. The host is asked in every
/// evaluation, so it should answer from memory where it can, with the same `Arc` while a file is
/// unchanged. Its errors are shown to the user.
pub trait Host {
    /// Reads a Terraform file, a variable file or the module manifest.
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError>;
    /// Reads a file that an expression names.
    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError>;
    /// Lists a folder, sorted by name and with symlinks followed.
    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError>;
    /// Lists a folder that an expression names.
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
    /// The file is too large, or is not a regular file.
    #[error("{0}")]
    ExceedsLimit(String),
    #[error("it is encrypted")]
    Encrypted,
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
        let mut entries = Vec::new();
        for path in self.0.keys() {
            let Ok(inside) = path.strip_prefix(folder) else { continue };
            let mut parts = inside.iter();
            let Some(name) = parts.next() else { continue };
            let is_folder = parts.next().is_some();
            entries.push(FolderEntry { name: name.to_string_lossy().into(), is_folder });
        }
        entries.dedup();
        if entries.is_empty() { Err(FileError::Missing) } else { Ok(entries.into()) }
    }
}

/// What Terraform would be told on its command line and in its environment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The Terraform workspace, or `None` if it is not known.
    pub workspace: Option<String>,
    /// The name and the value of each `TF_VAR_NAME`.
    pub environment: Vec<(String, String)>,
    /// The `-var` and `-var-file` arguments, in order.
    pub arguments: Vec<VariableArgument>,
    /// Whether the user has chosen the variable files. Until then, a variable is unknown if it is
    /// set in a `.tfvars` file that Terraform would not load by itself.
    pub var_files_chosen: bool,
    /// A wrapper that kubetf cannot read supplies the variables, so they are unknown unless `-var`
    /// sets them.
    pub external_variables: bool,
    /// What a wrapper that kubetf can read adds to the root module.
    pub overlay: Option<Arc<Overlay>>,
    /// With a scenario, the root is any module by itself, and no variable has a value.
    pub scenario: Option<Scenario>,
    /// OpenTofu applies the configuration, and not Terraform.
    pub is_opentofu: bool,
    pub home: Option<PathBuf>,
    /// The value of `TF_DATA_DIR`, if it replaces `.terraform`.
    pub data_dir: Option<PathBuf>,
}

impl Inputs {
    /// Returns the folder in which Terraform runs the root module `root`.
    pub fn working_folder<'a>(&'a self, root: &'a Path) -> &'a Path {
        self.overlay.as_ref().map_or(root, |overlay| &overlay.working_copy.folder)
    }

    /// Whether the two differ only in what the evaluator reads through its input queries.
    pub(crate) fn keeps_memos_of(&self, earlier: &Inputs) -> bool {
        let [untracked, earlier_untracked] = [self, earlier].map(|inputs| {
            // Every field is listed, so that whoever adds one has to decide whether it matters here.
            let Inputs {
                overlay,
                scenario,
                is_opentofu,
                home,
                data_dir,
                workspace: _,
                environment: _,
                arguments: _,
                var_files_chosen: _,
                external_variables: _,
            } = inputs;
            let places = overlay.as_ref().map(|overlay| {
                (&overlay.file, &overlay.working_copy, overlay.downloaded_at.is_some())
            });
            (places, scenario.is_some(), is_opentofu, home, data_dir)
        });
        untracked == earlier_untracked
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariableArgument {
    /// A `-var`. Its value is in no file, so its origin is [`crate::Span::NOWHERE`].
    Value { name: String, text: String },
    /// A `-var-file`. Each value in it keeps its span as its origin, so a finding can point there.
    File(PathBuf),
}
