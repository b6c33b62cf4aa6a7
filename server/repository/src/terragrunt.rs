//! Evaluates Terragrunt units against the disk, the environment and the states of their
//! dependencies.

mod outputs;

use std::path::{Path, PathBuf};

use kubetf_hcl::{Host, Span, Value};
use kubetf_provider::secrets::is_secret_variable;
use kubetf_terragrunt::{Environment, ParseCache};

pub(crate) use self::outputs::{DependencyOutputs, OutputsCache, are_dependencies_safe_to_read};
use crate::files::{Access, FileView};

/// Gives the outputs of the unit in a folder, or says why they are not known.
pub(crate) type FindOutputs<'a> = &'a dyn Fn(&Path) -> Result<Value, String>;

/// What one unit's configuration may see.
pub(crate) struct UnitEnvironment<'a> {
    /// This is confined to what the unit may read.
    pub view: &'a FileView<'a>,
    pub access: &'a Access,
    pub outputs: FindOutputs<'a>,
}

impl<'a> UnitEnvironment<'a> {
    pub fn without_outputs(view: &'a FileView<'a>, access: &'a Access) -> UnitEnvironment<'a> {
        UnitEnvironment { view, access, outputs: &|_| Err("they are not read here".into()) }
    }
}

impl Environment for UnitEnvironment<'_> {
    fn files(&self) -> &dyn Host {
        self.view
    }

    fn parse_cache(&self) -> &ParseCache {
        &self.view.files().terragrunt_files
    }

    fn exists(&self, path: &Path) -> bool {
        self.view.exists_in_or_above_repository(path)
    }

    fn home(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }

    fn git_root(&self, folder: &Path) -> Option<PathBuf> {
        folder.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned)
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let text = std::env::var(name).ok()?;
        let is_secret = is_secret_variable(name, &text);
        Some(Value::string(text, Span::NOWHERE).sensitive_if(is_secret))
    }

    fn is_trusted(&self) -> bool {
        *self.access == Access::Anywhere
    }

    fn outputs(&self, unit: &Path) -> Result<Value, String> {
        (self.outputs)(unit)
    }
}
