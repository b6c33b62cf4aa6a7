//! Collects a unit's variables from its environment, the settings and the process.

use std::path::{Path, PathBuf};

use kubetf_hcl::files::join;
use kubetf_hcl::host::VariableArgument;

use super::{CliArgs, TerragruntSpec};
use crate::files::FileView;
use crate::settings::Settings;

const PREFIX: &str = "TF_VAR_";

/// The `-var` and `-var-file` arguments of a unit. All paths are absolute.
#[derive(Default)]
pub(super) struct VariableSources {
    /// The arguments in order, without the missing files.
    pub arguments: Vec<VariableArgument>,
    /// The arguments that Terraform gets neither from `TF_CLI_ARGS` nor from a wrapper.
    pub own_arguments: Vec<VariableArgument>,
    pub requested_files: Vec<PathBuf>,
    pub missing_files: Vec<PathBuf>,
}

impl VariableSources {
    /// The settings come last, and so override the environment's files and `TF_CLI_ARGS`.
    pub fn find(
        cli_args: &CliArgs,
        of_wrapper: &[VariableArgument],
        environment_files: &[PathBuf],
        settings: &Settings,
        root: &Path,
        view: &FileView<'_>,
    ) -> VariableSources {
        let mut sources = VariableSources::default();
        sources.add_all(&cli_args.variables, root, view);
        sources.arguments.extend_from_slice(of_wrapper);
        let passed_by_others = sources.arguments.len();
        sources.add_all(&CliArgs::variables_of_apply_alone(root), root, view);
        for file in environment_files {
            sources.add_file(join(root, file), view);
        }
        sources.add_all(&settings.variables, root, view);
        sources.own_arguments = sources.arguments[passed_by_others..].to_vec();
        sources
    }

    /// Whether a file that the user has asked for exists.
    pub fn has_file(&self) -> bool {
        self.requested_files.len() > self.missing_files.len()
    }

    /// Whether the root module has some of the files and lacks the rest. One that has none of them
    /// needs none, or has its own.
    pub fn is_incomplete(&self) -> bool {
        self.has_file() && !self.missing_files.is_empty()
    }

    fn add_all(&mut self, arguments: &[VariableArgument], root: &Path, view: &FileView<'_>) {
        for argument in arguments {
            match argument {
                VariableArgument::File(file) => self.add_file(join(root, file), view),
                VariableArgument::Value { .. } => self.arguments.push(argument.clone()),
            }
        }
    }

    fn add_file(&mut self, file: PathBuf, view: &FileView<'_>) {
        self.requested_files.push(file.clone());
        if view.exists(&file) {
            self.arguments.push(VariableArgument::File(file));
        } else {
            self.missing_files.push(file);
        }
    }
}

/// Returns the name and value of each `TF_VAR_` variable, without that prefix. The last one wins.
pub(super) fn from_environment(terragrunt: Option<&TerragruntSpec>) -> Vec<(String, String)> {
    let of_process = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix(PREFIX)?.into(), value.into_string().ok()?))
    });
    of_process.chain(of_wrapper(terragrunt)).collect()
}

/// Like [`from_environment`], but only for the variables that Terragrunt's `env_vars` set.
pub(super) fn of_wrapper(
    terragrunt: Option<&TerragruntSpec>,
) -> impl Iterator<Item = (String, String)> {
    let variables = terragrunt.into_iter().flat_map(TerragruntSpec::known_variables);
    variables.filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?.into(), value.into())))
}
