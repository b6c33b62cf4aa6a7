//! What the user asks for, by flags or by the editor's settings.

use std::path::{Path, PathBuf};

use kubetf_hcl::files::join;
use kubetf_hcl::host::VariableArgument;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub context: Option<String>,
    /// Absolute.
    pub kubeconfig: Option<PathBuf>,
    pub offline: bool,
    pub dry_run: bool,
    /// An environment of `kubetf.toml`, or a variable file of the root.
    pub environment: Option<String>,
    /// A relative file is looked for in each root.
    pub variables: Vec<VariableArgument>,
    pub kubernetes_minor: Option<u32>,
    /// Every folder is trusted, whatever has been saved.
    pub trusted: bool,
    /// The Terraform or OpenTofu program.
    pub terraform: Option<String>,
}

impl Settings {
    /// The file in `base` if there is one, and otherwise each root's own file of that name.
    pub fn variable_file(base: &Path, file: &Path) -> VariableArgument {
        VariableArgument::File(
            Some(join(base, file)).filter(|it| it.exists()).unwrap_or(file.into()),
        )
    }
}
