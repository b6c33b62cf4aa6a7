//! What one unit is made of, given the settings, `kubetf.toml`, the saved choices and trust.
//!
//! Everything else takes a unit's folders, variables, workspace, backend and program from its
//! [`UnitSpec`]. A new kind of unit therefore changes this module, and not its users.

mod cli_args;
mod environment;
mod runner;
mod terragrunt;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::host::{FileError, VariableArgument};
use kubetf_hcl::{Evaluation, Inputs, evaluation};
use kubetf_kubernetes::ApiResource;
use kubetf_terraform::{
    Backend, ProgramNotFound, StateLocation, Terraform, Terragrunt, WorkingDir,
};

pub use self::cli_args::CliArgs;
use self::environment::SelectedEnvironment;
pub(crate) use self::environment::refers_to_workspace;
use self::runner::Runner;
pub use self::runner::Unknowns;
use self::terragrunt::Purpose;
pub(crate) use self::terragrunt::TerragruntSpec;
use self::variables::VariableSources;
use crate::config::{Config, ConfigError};
use crate::discovery::Wrapper;
use crate::files::{Access, FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::saved::{SavedChoices, TrustedFolders};
use crate::settings::Settings;
use crate::store;
use crate::terragrunt::DependencyOutputs;
use crate::unit_id::{UnitId, UnitKind, UnitLocation};

/// The root modules below a folder with one of these names are alternatives to each other.
const EXAMPLE_FOLDERS: [&str; 7] =
    ["_examples", "example", "examples", "fixtures", "samples", "testdata", "tests"];

const UNKNOWN_WORKSPACE: &str = "(unknown)";

#[derive(Clone)]
pub struct UnitSpec {
    pub location: UnitLocation,
    /// The folder that holds the root module's files.
    pub module_folder: PathBuf,
    /// The folder in which Terraform runs. Its data folder and a local state are found from here.
    pub working_folder: PathBuf,
    pub(crate) runner: Runner,
    pub(crate) terragrunt: Option<Arc<TerragruntSpec>>,
    pub unknowns: Unknowns,

    pub(crate) access: Access,
    /// The saved folder that makes the unit trusted. A setting can also do that.
    pub(crate) trusted_by: Option<PathBuf>,

    pub config: Option<Arc<Config>>,
    /// The kinds that `schemas` in `kubetf.toml` adds.
    pub(crate) saved_api_resources: Vec<Arc<ApiResource>>,
    /// `exclude` covers the whole folder, so the user must have asked for it by name.
    is_exempt_from_exclude: bool,

    pub environment: Option<String>,
    /// The environment that was asked for, if it does not apply to this root module.
    pub ignored_environment: Option<String>,
    /// The name of the Terraform workspace, as it is shown.
    pub workspace: String,
    /// The variables by their origin: `TF_VAR_`, files and `-var`. Plan and apply get the same.
    pub inputs: Inputs,
    /// What a plan takes from `TF_CLI_ARGS` by itself.
    pub cli_args: CliArgs,
    /// The rest of the arguments in `inputs`, which kubetf has to pass.
    pub own_arguments: Vec<VariableArgument>,
    /// Every variable file that was asked for, in order.
    pub(crate) variable_files: Vec<PathBuf>,
    /// The variable files that were asked for and do not exist.
    pub missing_variable_files: Vec<PathBuf>,

    /// The kubeconfig context that the environment names.
    pub environment_context: Option<String>,
    /// The kubeconfig context that the user saved for this folder and workspace.
    pub(crate) saved_context: Option<String>,

    /// With any error, the unit's variables, cluster and state are not known.
    pub errors: Vec<ConfigError>,
    /// Each of these says what was asked for and had to be ignored.
    pub(crate) warnings: Vec<String>,
    /// The real paths that the spec was built from.
    pub(crate) dependencies: PathSet,
}

impl UnitSpec {
    /// Builds the spec of a unit. It reads files, and runs nothing.
    pub fn resolve(location: &UnitLocation, repository: &Repository) -> UnitSpec {
        UnitSpec::resolve_for(Purpose::Checking, location, repository)
    }

    /// Builds as much of a Terragrunt unit's spec as it takes to find its state.
    pub(crate) fn of_dependency(location: &UnitLocation, repository: &Repository) -> UnitSpec {
        UnitSpec::resolve_for(Purpose::Dependency, location, repository)
    }

    fn resolve_for(purpose: Purpose, location: &UnitLocation, repository: &Repository) -> UnitSpec {
        let settings = &repository.settings;
        let folder = &location.id.folder;
        let view = FileView::unrestricted(&repository.files);
        let mut errors = Vec::new();
        let mut warnings = Vec::new();

        let (access, trusted_by) =
            access(folder, &location.repository_folder, settings, &view, &mut warnings);
        let choices: SavedChoices = read_saved(SavedChoices::file(), &view, &mut warnings);
        let choices = choices.of(folder);
        let cli_args = CliArgs::of_process(folder);

        let confined_view = FileView::new(&repository.files, &access);
        let (config, saved_api_resources) =
            read_config(folder, repository, &view, &confined_view, &mut errors);

        // A name that the user gave for this run must be valid. A saved one may have gone stale.
        let requested = location.id.environment.as_ref().or(settings.environment.as_ref());
        let mut environment = SelectedEnvironment::default();
        if let Some(name) = requested.or(choices.environment.as_ref())
            && errors.is_empty()
        {
            match environment::select(name, folder, config.as_deref(), repository, &view) {
                Ok(selected) => environment = selected,
                Err(error) if requested.is_some() => errors.push(error),
                Err(error) => {
                    warnings.push(format!("the saved choice was ignored: {}", error.message));
                }
            }
        }
        warnings.extend(environment.warning());

        let terragrunt =
            TerragruntSpec::resolve(location, purpose, &access, repository, &confined_view);
        let (module_folder, working_folder) = match &terragrunt {
            Some(TerragruntSpec { unit, .. }) => {
                (&unit.module_folder, &unit.overlay.working_copy.folder)
            }
            None => (folder, folder),
        };
        let working_dir = WorkingDir::new(working_folder);
        let selected_workspace = selected_workspace(&working_dir, location, &access, &view);
        let names_workspace = environment.workspace.is_some();
        let workspace = match &terragrunt {
            Some(terragrunt) => {
                terragrunt.workspace(environment.workspace, selected_workspace, &working_dir)
            }
            None => environment.workspace.or(selected_workspace),
        };

        let of_wrapper = terragrunt
            .as_ref()
            .map_or(&[][..], |terragrunt| &terragrunt.unit.extra_arguments.variables);
        let variables = VariableSources::find(
            &cli_args,
            of_wrapper,
            &environment.var_files,
            settings,
            folder,
            &view,
        );
        if !environment.lacks_all_files || variables.is_incomplete() {
            for file in &variables.missing_files {
                let name = relative(folder, file);
                warnings.push(format!("the variable file {name} does not exist"));
            }
        }

        let runner = Runner {
            program: settings.terraform.clone(),
            terragrunt_program: settings.terragrunt.clone(),
            names_workspace,
            wrapper: Wrapper::of(location, &view),
        };
        let unknowns = match &terragrunt {
            Some(terragrunt) => {
                terragrunt.unknowns(access == Access::Anywhere, workspace.is_some())
            }
            None => runner.unknowns(),
        };
        if location.kind == UnitKind::TerragruntStack {
            warnings.push("the stack's units are not checked until they are generated: run `terragrunt stack generate`".into());
        }
        let is_environment_known = unknowns.environments.is_none() && errors.is_empty();
        let inputs = Inputs {
            workspace: if is_environment_known { workspace.clone() } else { None },
            environment: variables::from_environment(terragrunt.as_ref()),
            var_files_chosen: variables.missing_files.is_empty()
                && (variables.has_file() || environment.name.is_some() || terragrunt.is_some()),
            external_variables: unknowns.environments.is_some() || variables.is_incomplete(),
            arguments: variables.arguments,
            scenario: None,
            is_opentofu: is_opentofu(settings, terragrunt.as_ref(), folder, &view),
            overlay: terragrunt
                .as_ref()
                .map(|terragrunt| Arc::new(terragrunt.unit.overlay.clone())),
            home: std::env::home_dir(),
            data_dir: Some(working_dir.data_dir().into()),
        };

        let workspace = workspace.unwrap_or_else(|| UNKNOWN_WORKSPACE.into());
        let mut dependencies = view.into_dependencies();
        dependencies.extend(confined_view.into_dependencies());
        UnitSpec {
            location: location.clone(),
            module_folder: module_folder.clone(),
            working_folder: working_folder.clone(),
            runner,
            terragrunt: terragrunt.map(Arc::new),
            unknowns,
            access,
            trusted_by,
            is_exempt_from_exclude: config
                .as_ref()
                .is_some_and(|config| config.excludes_folder(folder)),
            config,
            saved_api_resources,
            environment: environment.name,
            ignored_environment: environment.ignored_name,
            inputs,
            cli_args,
            own_arguments: variables.own_arguments,
            variable_files: variables.requested_files,
            missing_variable_files: variables.missing_files,
            environment_context: environment.context,
            saved_context: choices.contexts.get(&workspace).cloned(),
            workspace,
            errors,
            warnings,
            dependencies,
        }
    }

    /// Derives the spec of another environment of the same root module, which has only `inputs`.
    /// The variables and contexts that the user selected are not meant for it.
    pub(crate) fn with_environment(&self, name: Option<String>, inputs: Inputs) -> UnitSpec {
        let mut location = self.location.clone();
        location.id.environment.clone_from(&name);
        UnitSpec {
            location,
            environment: name,
            ignored_environment: None,
            workspace: inputs.workspace.clone().unwrap_or_else(|| UNKNOWN_WORKSPACE.into()),
            inputs: Inputs {
                home: self.inputs.home.clone(),
                data_dir: self.inputs.data_dir.clone(),
                overlay: self.inputs.overlay.clone(),
                is_opentofu: self.inputs.is_opentofu,
                ..inputs
            },
            cli_args: CliArgs::default(),
            own_arguments: Vec::new(),
            variable_files: Vec::new(),
            missing_variable_files: Vec::new(),
            environment_context: None,
            saved_context: None,
            errors: Vec::new(),
            warnings: Vec::new(),
            ..self.clone()
        }
    }

    /// Derives the spec of a Terragrunt unit that has only the variables of its own files.
    pub(crate) fn without_users_variables(&self) -> UnitSpec {
        let terragrunt = self.terragrunt.as_deref();
        let of_wrapper = terragrunt.map(|terragrunt| &terragrunt.unit.extra_arguments.variables);
        let inputs = Inputs {
            workspace: self.inputs.workspace.clone(),
            environment: variables::of_wrapper(terragrunt).collect(),
            arguments: of_wrapper.cloned().unwrap_or_default(),
            var_files_chosen: true,
            ..Inputs::default()
        };
        self.with_environment(None, inputs)
    }

    pub fn id(&self) -> &UnitId {
        &self.location.id
    }

    /// Returns the folder that the user knows the unit by.
    pub fn folder(&self) -> &Path {
        &self.location.id.folder
    }

    pub fn repository_folder(&self) -> &Path {
        &self.location.repository_folder
    }

    /// Returns the unit's path in its repository. The unit at the top has that folder's own name.
    pub fn name(&self) -> String {
        let top = self.repository_folder();
        match top.file_name() {
            Some(name) if self.folder() == top => name.to_string_lossy().into(),
            _ => relative(top, self.folder()),
        }
    }

    /// Returns the name with the environment, as in `shop (prod)`.
    pub fn title(&self) -> String {
        match &self.environment {
            Some(environment) => format!("{} ({environment})", self.name()),
            None => self.name(),
        }
    }

    /// Names the unit's folder as the title of a fix does.
    pub fn folder_title(&self, repository_folder: &Path) -> String {
        if self.folder() == repository_folder {
            "the top folder".into()
        } else {
            relative(repository_folder, self.folder())
        }
    }

    /// Whether the unit is an example or a test, which is seldom applied together with others.
    pub(crate) fn is_example(&self) -> bool {
        let below = self.folder().strip_prefix(self.repository_folder());
        below.is_ok_and(|path| {
            path.iter().any(|name| EXAMPLE_FOLDERS.iter().any(|word| name == *word))
        })
    }

    pub fn is_trusted(&self) -> bool {
        self.access == Access::Anywhere
    }

    pub(crate) fn excludes(&self, file: &Path) -> bool {
        !self.is_exempt_from_exclude
            && self.config.as_ref().is_some_and(|config| config.excludes(file))
    }

    /// Lists the environments of `kubetf.toml`.
    pub(crate) fn configured_environments(&self) -> Vec<String> {
        let Some(config) = &self.config else { return Vec::new() };
        config.environments.keys().cloned().collect()
    }

    pub(crate) fn working_dir(&self) -> WorkingDir {
        WorkingDir::new(&self.working_folder)
    }

    /// Returns the unit's backend. It is written in the root module, so this takes an evaluation.
    pub fn backend(&self, evaluation: &Evaluation) -> Option<Backend> {
        evaluation.backend.as_ref().map(UnitSpec::backend_of)
    }

    pub(crate) fn backend_of(block: &evaluation::Backend) -> Backend {
        let [path, workspace_dir] = ["path", "workspace_dir"]
            .map(|argument| block.body.get(argument)?.as_str().map(PathBuf::from));
        Backend { kind: block.kind.to_string(), path, workspace_dir }
    }

    /// Returns the file in which the unit's backend keeps a workspace's state, if it is local.
    pub(crate) fn state_file(&self, evaluation: &Evaluation, workspace: &str) -> Option<PathBuf> {
        match self.working_dir().locate_state(self.backend(evaluation).as_ref(), workspace) {
            StateLocation::File(file) => Some(file),
            StateLocation::Remote(_) | StateLocation::NeedsInit(_) => None,
        }
    }

    /// Returns the flags that give Terraform the variables that the analysis has.
    pub fn variable_flags(&self) -> Vec<String> {
        let flag = |argument: &VariableArgument| match argument {
            VariableArgument::Value { name, text } => format!("-var={name}={text}"),
            VariableArgument::File(path) => format!("-var-file={}", path.display()),
        };
        self.own_arguments.iter().map(flag).collect()
    }

    /// Finds the Terraform or OpenTofu program, and runs nothing.
    pub fn terraform(&self) -> Result<Terraform, ProgramNotFound> {
        let setting = self.runner.program.as_deref();
        let Some(unit) = self.terragrunt_unit() else {
            return Terraform::locate(setting, &self.working_folder, &self.workspace);
        };
        let folder = self.folder();
        let terragrunt = Terragrunt::locate(self.runner.terragrunt_program.as_deref(), folder)?;
        let name = Terragrunt::terraform_name(unit.binary.as_deref(), folder);
        Ok(Terraform {
            root: self.working_folder.clone(),
            terragrunt: Some(Terragrunt {
                sets_workspace: self.runner.names_workspace,
                ..terragrunt
            }),
            ..Terraform::locate(setting.or(name.as_deref()), folder, &self.workspace)?
        })
    }

    /// Returns the unit's Terragrunt configuration, if it has one.
    pub fn terragrunt_unit(&self) -> Option<&kubetf_terragrunt::Unit> {
        Some(&self.terragrunt.as_ref()?.unit)
    }

    /// Lists the names of the dependencies whose outputs the plan may take from `mock_outputs`.
    pub fn mocked_dependencies(&self) -> Vec<&str> {
        self.terragrunt.as_deref().map(TerragruntSpec::mocked_dependencies).unwrap_or_default()
    }

    /// Returns the user's file or folder that a provider finds at a path from where Terraform runs.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let in_working_folder = join(&self.working_folder, path);
        let Some(overlay) = &self.inputs.overlay else { return in_working_folder };
        let module = &self.module_folder;
        let located = overlay.locate(module, &join(module, path), Path::exists);
        // A path may lead out of the working copy on purpose.
        let leaves_copy = !in_working_folder.starts_with(&overlay.working_copy.top);
        if leaves_copy && in_working_folder.exists() { in_working_folder } else { located }
    }

    /// Returns the folder from which kubetf finds the providers' kubeconfigs and certificates. Until
    /// Terragrunt has made its working copy, the unit's own files stand in for it.
    pub fn existing_working_folder(&self) -> &Path {
        if self.working_folder.is_dir() { &self.working_folder } else { self.folder() }
    }

    pub(crate) fn dependency_outputs(&self) -> impl Iterator<Item = &DependencyOutputs> {
        self.terragrunt.iter().flat_map(|terragrunt| terragrunt.outputs.values())
    }
}

/// Reads one of the user's saved files. One that cannot be read grants and selects nothing.
fn read_saved<T: store::Format + Default>(
    file: anyhow::Result<PathBuf>,
    view: &FileView<'_>,
    warnings: &mut Vec<String>,
) -> T {
    let Ok(file) = file else { return T::default() };
    let parsed = match view.read_text(&file, u64::MAX) {
        Ok(text) => store::parse(&file, &text),
        Err(FileError::Missing) => return T::default(),
        Err(why) => Err(anyhow!("{}: {why}", file.display())),
    };
    match parsed {
        Ok(saved) => saved,
        Err(error) => {
            warnings.push(format!("what you saved was ignored: {error}"));
            T::default()
        }
    }
}

/// Returns which files the unit in `folder` may read, and the saved folder that makes it trusted.
pub(crate) fn access(
    folder: &Path,
    repository_folder: &Path,
    settings: &Settings,
    view: &FileView<'_>,
    warnings: &mut Vec<String>,
) -> (Access, Option<PathBuf>) {
    let trusted: TrustedFolders = read_saved(TrustedFolders::file(), view, warnings);
    let trusted_by = trusted.covering(folder).map(Path::to_owned);
    if !settings.restricted && (settings.trusted || trusted_by.is_some()) {
        return (Access::Anywhere, trusted_by);
    }
    // A relative path in the environment leads into the folder, which may have a symlink there.
    let in_environment = [
        CliArgs::of_process(Path::new("")).variables,
        CliArgs::variables_of_apply_alone(Path::new("")),
    ];
    let mut named_files = Vec::new();
    for argument in settings.variables.iter().chain(in_environment.iter().flatten()) {
        if let VariableArgument::File(file) = argument
            && file.is_absolute()
        {
            named_files.push(real_path(file));
        }
    }
    (Access::Within { repository: real_path(repository_folder), named_files }, None)
}

/// Reads `kubetf.toml`, and the schemas that it names. Those are confined like any data file.
fn read_config(
    folder: &Path,
    repository: &Repository,
    view: &FileView<'_>,
    confined_view: &FileView<'_>,
    errors: &mut Vec<ConfigError>,
) -> (Option<Arc<Config>>, Vec<Arc<ApiResource>>) {
    let config = match repository.configs.nearest(folder, view) {
        Ok(Some(config)) => config,
        Ok(None) => return (None, Vec::new()),
        Err(error) => {
            errors.push(error);
            return (None, Vec::new());
        }
    };
    match repository.configs.api_resources(&config, confined_view) {
        Ok(resources) => (Some(config), resources),
        Err(error) => {
            errors.push(error);
            (Some(config), Vec::new())
        }
    }
}

/// Returns the workspace that `terraform workspace select` chose, if kubetf may read that.
fn selected_workspace(
    working_dir: &WorkingDir,
    location: &UnitLocation,
    access: &Access,
    view: &FileView<'_>,
) -> Option<String> {
    for file in working_dir.input_files() {
        view.watch(&file);
    }
    // A symlink in the repository could pass off any file as the name. A path outside it comes
    // from `TF_DATA_DIR`, which is the user's own choice.
    working_dir.selected_workspace(|file: &Path| {
        !join(&location.id.folder, file).starts_with(&location.repository_folder)
            || access.allows(&real_path(file))
    })
}

/// This looks for no program, so that a check gives the same result on a machine that has none.
fn is_opentofu(
    settings: &Settings,
    terragrunt: Option<&TerragruntSpec>,
    folder: &Path,
    view: &FileView<'_>,
) -> bool {
    view.watch(&folder.join(".terraform.lock.hcl"));
    let named =
        settings.terraform.as_deref().or(terragrunt.and_then(|spec| spec.unit.binary.as_deref()));
    match named.and_then(|name| Path::new(name).file_name()) {
        Some(name) => name.to_string_lossy().contains("tofu"),
        None => kubetf_terraform::uses_opentofu(folder),
    }
}
