//! All that evaluation needs from outside.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use crate::address::{Address, InstanceKey, ModulePath};
use crate::evaluation::{Instance, TraversalStep};
use crate::functions::{FunctionContext, ValueError};
use crate::value::Value;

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

/// What the providers and the state add to the configuration.
pub trait ResourceResolver {
    /// Whether blocks of this type are evaluated even if nothing refers to them.
    fn should_evaluate(&self, resource_type: &str) -> bool;
    /// Whether the blocks of every other type, and of every provider, are evaluated too.
    fn evaluates_everything(&self) -> bool {
        false
    }
    /// Whether the `count` or `for_each` of this type is evaluated, though the type is not wanted.
    fn should_expand(&self, _resource_type: &str) -> bool {
        false
    }
    /// Whether `provider` blocks of this type, such as `kubernetes`, are evaluated.
    fn should_evaluate_provider(&self, provider_type: &str) -> bool {
        self.should_evaluate(&format!("{provider_type}_manifest"))
    }
    /// Whether the resource type has a nested block at this path, which a JSON file cannot tell
    /// from an argument.
    fn is_block(&self, _resource_type: &str, _path: &[&str]) -> bool {
        false
    }
    /// What a reference to the instance gives: an open object, whose absent attributes are unknown.
    /// Files are to be read through `cx`.
    fn value(&self, instance: &Instance, cx: &mut dyn FunctionContext)
    -> Result<Value, ValueError>;
    /// What a reference to a data source gives if it is read only during apply. `None` if that
    /// makes no difference.
    fn deferred_value(&self, _instance: &Instance) -> Option<Value> {
        None
    }
    /// Why the next plan may find other values for the instance than `value` gives.
    fn assumption(&self, _instance: &Instance) -> Option<SmolStr> {
        None
    }
    /// Whether the next plan does anything to the instance. `None` where that is not known.
    fn has_pending_change(&self, _instance: &Instance) -> Option<bool> {
        None
    }
    /// Whether the state holds instances of the block under other keys than these, which are
    /// sorted.
    fn has_other_instances(&self, _block: &Address, _keys: &[InstanceKey]) -> bool {
        false
    }
    /// The same for the instances of a module call.
    fn has_other_modules(&self, _caller: &ModulePath, _call: &str, _keys: &[InstanceKey]) -> bool {
        false
    }
    /// Whether the instance, or an attribute of it, fires as a trigger. `None` where that is not
    /// known.
    fn triggers_replacement(
        &self,
        _instance: &Instance,
        _attribute: &[TraversalStep],
    ) -> Option<bool> {
        None
    }
    /// Changes whenever the answers above might change for any instance.
    fn revision(&self) -> u64;
    /// Changes whenever they might change for this one alone. It does not cover the `value` of a
    /// wanted resource.
    fn revision_of(&self, _address: &Address) -> u64 {
        0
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
