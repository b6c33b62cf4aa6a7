//! What the user asks for, by flags or by the editor's settings.

use std::path::{Path, PathBuf};

use kubetf_hcl::files::join;
use kubetf_hcl::host::VariableArgument;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub context: Option<String>,
    /// This path is absolute.
    pub kubeconfig: Option<PathBuf>,
    pub offline: bool,
    /// Two revisions are compared, so no cluster is contacted and no state is read. Charts may still
    /// be downloaded.
    pub is_review: bool,
    pub dry_run: bool,
    /// The name of an environment in `kubetf.toml`, or of a variable file of the root module.
    pub environment: Option<String>,
    /// A file with a relative path is looked for in each root module.
    pub variables: Vec<VariableArgument>,
    pub kubernetes_minor: Option<u32>,
    /// Every folder is trusted, whatever has been saved.
    pub trusted: bool,
    /// No folder is trusted, whatever has been saved or set. The editor itself distrusts them.
    pub restricted: bool,
    /// The Terraform or OpenTofu program.
    pub terraform: Option<String>,
    pub terragrunt: Option<String>,
    /// The path of `helm`, for an editor that does not have the PATH of the user's shell.
    pub helm: Option<PathBuf>,
}

impl Settings {
    pub fn uses_clusters(&self) -> bool {
        !self.offline && !self.is_review
    }

    pub fn has_variable_file(&self) -> bool {
        self.variables.iter().any(|argument| matches!(argument, VariableArgument::File(_)))
    }

    /// Takes `file` from `base` if it exists there. Otherwise it stays relative, and so means each
    /// root module's own file of that name.
    pub fn variable_file(base: &Path, file: &Path) -> VariableArgument {
        let in_base = join(base, file);
        VariableArgument::File(if in_base.exists() { in_base } else { file.into() })
    }
}
