//! What the settings, `kubetf.toml`, the saved choices and trust come to for one root.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::host::{FileError, VariableArgument};
use kubetf_hcl::{Host, Inputs};
use kubetf_kubernetes::ApiResource;
use kubetf_terraform::{DEFAULT_WORKSPACE, Terraform, WorkingDir};

use crate::config::{Config, ConfigError, Environment, unknown_name};
use crate::discovery::{RootModule, Wrapper, is_module_file, is_variable_file, wrapper_of};
use crate::files::{Access, FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::saved::{SavedChoices, TrustedFolders};
use crate::settings::Settings;
use crate::store;

pub struct UnitSpec {
    pub access: Access,
    /// The saved folder that makes it trusted, unless a setting does.
    pub trusted_by: Option<PathBuf>,
    pub driver: Option<Wrapper>,
    pub config: Option<Arc<Config>>,
    pub kinds: Vec<Arc<ApiResource>>,
    pub environment: Option<String>,
    pub environment_context: Option<String>,
    pub saved_context: Option<String>,
    /// Terraform's workspace.
    pub workspace: String,
    /// Plan and apply take their variables from here, too.
    pub inputs: Inputs,
    /// Every variable file that was asked for, in order.
    pub variable_files: Vec<PathBuf>,
    /// The environment that was asked for, if it does not apply to this root.
    pub ignored_environment: Option<String>,
    /// Variable files that were asked for, and that this root lacks.
    pub missing_variables: Vec<PathBuf>,
    /// With any of these, the root's variables, cluster and state are not known.
    pub errors: Vec<ConfigError>,
    /// What was asked for and had to be passed over.
    pub warnings: Vec<String>,
    /// The real paths that all this depends on.
    pub seen: PathSet,
    /// It was asked for by name, though `exclude` covers it.
    is_exempt: bool,
}

impl UnitSpec {
    pub fn resolve(root: &RootModule, top: &Path, workspace: &Repository) -> UnitSpec {
        let (settings, view) =
            (&workspace.settings, FileView::new(&workspace.files, &Access::Anywhere));
        let (mut mistakes, mut remarks) = (Vec::new(), Vec::new());
        let trusted_by = saved::<TrustedFolders>(TrustedFolders::file(), &view, &mut remarks)
            .covering(&root.path)
            .map(Path::to_owned);
        let choices =
            saved::<SavedChoices>(SavedChoices::file(), &view, &mut remarks).of(&root.path);
        let access = access(top, settings, trusted_by.is_some());

        let confined = FileView::new(&workspace.files, &access);
        let config =
            workspace.config(&root.path, &view).map_err(|it| mistakes.push(it)).ok().flatten();
        let kinds = config
            .as_ref()
            .and_then(|it| workspace.kinds(it, &confined).map_err(|it| mistakes.push(it)).ok());
        let name =
            settings.environment.clone().or(choices.environment).filter(|_| mistakes.is_empty());
        let found = name.map(|name| {
            find_environment(&name, config.as_deref(), &root.path, &view).map(|it| (name, it))
        });
        let note = |mistake: ConfigError| match settings.environment {
            Some(_) => mistakes.push(mistake),
            None => remarks.push(format!("the saved choice was passed over: {}", mistake.message)),
        };
        let chosen = found.and_then(|found| found.map_err(note).ok());
        let (mut environment, chosen) = chosen.unzip();
        let Environment { var_files, workspace: mut named_workspace, mut context } =
            chosen.unwrap_or_default();
        let has_none = !var_files.is_empty()
            && var_files.iter().all(|it| view.stamp(&join(&root.path, it)).is_none());
        let applies = match &named_workspace {
            Some(name) if has_none => uses_workspace(&root.path, name, workspace),
            Some(name)
                if var_files.is_empty()
                    && name != DEFAULT_WORKSPACE
                    && has_one_local_state(&root.path) =>
            {
                uses_workspace(&root.path, name, workspace)
            }
            _ => !has_none,
        };
        let ignored_environment = if applies { None } else { environment.take() };
        if let Some(name) = &ignored_environment {
            remarks.push(format!(
                "the environment `{name}` does not apply to this root, which is checked as itself"
            ));
            (named_workspace, context) = (None, None);
        }

        let working_dir = WorkingDir::new(&root.path);
        working_dir.input_files().iter().for_each(|record| _ = view.stamp(record));
        // A link in the repository could pass off any file as the name. `TF_DATA_DIR` is the user's
        // own choice.
        let may_read = |file: &Path| {
            !join(&root.path, file).starts_with(top) || access.allows(&real_path(file))
        };
        let selected = named_workspace.or_else(|| working_dir.selected_workspace(may_read));
        let driver = wrapper_of(root, &view);
        let is_unknown = driver.is_some() || !mistakes.is_empty();
        let asked = var_files
            .into_iter()
            .map(VariableArgument::File)
            .chain(settings.variables.iter().cloned());
        let (arguments, missing_variables) = existing_variables(asked.clone(), &root.path, &view);
        let mut variable_files = Vec::new();
        for argument in asked {
            if let VariableArgument::File(file) = argument {
                variable_files.push(join(&root.path, file));
            }
        }
        let names_a_file =
            arguments.iter().any(|argument| matches!(argument, VariableArgument::File(_)));
        // A root that has none of the files needs none, or has its own. One that has some of them
        // lacks the rest.
        let lacks_variables = names_a_file && !missing_variables.is_empty();
        if !has_none || lacks_variables {
            let names = missing_variables.iter().map(|file| relative(&root.path, file));
            remarks.extend(names.map(|name| format!("the variable file {name} does not exist")));
        }
        let inputs = Inputs {
            workspace: selected.clone().filter(|_| !is_unknown),
            environment: environment_variables(),
            var_files_chosen: missing_variables.is_empty()
                && (names_a_file || environment.is_some()),
            arguments,
            external_variables: driver.is_some() || lacks_variables,
            home: std::env::home_dir(),
            data_dir: Some(working_dir.data_dir().into()),
        };
        let selected = selected.unwrap_or_else(|| "(unknown)".into());
        let is_exempt = config.as_ref().is_some_and(|config| config.excludes_folder(&root.path));
        let seen = confined.into_seen().into_iter().chain(view.into_seen()).collect();
        UnitSpec {
            access,
            trusted_by,
            driver,
            config,
            kinds: kinds.unwrap_or_default(),
            environment,
            environment_context: context,
            saved_context: choices.contexts.get(&selected).cloned(),
            workspace: selected,
            inputs,
            variable_files,
            ignored_environment,
            missing_variables,
            errors: mistakes,
            warnings: remarks,
            seen,
            is_exempt,
        }
    }

    pub fn is_trusted(&self) -> bool {
        self.access == Access::Anywhere
    }

    pub fn excludes(&self, file: &Path) -> bool {
        !self.is_exempt && self.config.as_ref().is_some_and(|config| config.excludes(file))
    }

    /// Those of `kubetf.toml`.
    pub fn environments(&self) -> Vec<String> {
        self.config.iter().flat_map(|config| config.environments.keys().cloned()).collect()
    }

    /// Finds the program, and runs nothing.
    pub fn terraform(&self, root: &Path, settings: &Settings) -> Result<Terraform, String> {
        Terraform::find(settings.terraform.as_deref(), root, &self.workspace)
    }
}

/// A file that cannot be read grants and chooses nothing.
fn saved<T: store::Format + Default>(
    file: Result<PathBuf>,
    view: &FileView<'_>,
    remarks: &mut Vec<String>,
) -> T {
    let Ok(file) = file else { return T::default() };
    let read = match view.read_text(&file, u64::MAX) {
        Err(FileError::Missing) => return T::default(),
        Err(why) => Err(format!("{}: {why}", file.display())),
        Ok(text) => store::parse(&file, &text).map_err(|error| error.to_string()),
    };
    read.map_err(|why| remarks.push(format!("what you saved was passed over: {why}")))
        .unwrap_or_default()
}

fn access(top: &Path, settings: &Settings, is_saved_as_trusted: bool) -> Access {
    if settings.trusted || is_saved_as_trusted {
        return Access::Anywhere;
    }
    let named = settings.variables.iter().filter_map(|argument| match argument {
        VariableArgument::File(file) if file.is_absolute() => Some(real_path(file)),
        _ => None,
    });
    Access::Within { workspace: real_path(top), named: named.collect() }
}

/// Whether a root is applied once for each workspace, though it has no variable files for them.
fn uses_workspace(root: &Path, name: &str, workspace: &Repository) -> bool {
    let view = FileView::new(&workspace.files, &Access::Anywhere);
    if root.join("terraform.tfstate.d").join(name).is_dir() {
        return true;
    }
    let names_it =
        |file: PathBuf| view.read_configuration(&file).is_ok_and(|text| names_the_workspace(&text));
    let (mut seen, mut pending) = (BTreeSet::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        if !seen.insert(real_path(&folder)) {
            continue;
        }
        let entries = view.list(&folder).unwrap_or_default();
        if entries
            .iter()
            .map(|entry| folder.join(&entry.name))
            .filter(|file| is_module_file(file))
            .any(names_it)
        {
            return true;
        }
        pending.extend(kubetf_hcl::called_folders(&folder, &view));
    }
    false
}

pub fn names_the_workspace(text: &str) -> bool {
    text.contains("terraform.workspace") || text.contains("tofu.workspace")
}

/// Whether a root has been applied in the default workspace, and has never had another.
fn has_one_local_state(root: &Path) -> bool {
    root.join("terraform.tfstate").metadata().is_ok_and(|file| file.len() > 0)
        && !root.join("terraform.tfstate.d").exists()
}

/// A variable file stands for an environment of its own.
fn find_environment(
    name: &str,
    config: Option<&Config>,
    root: &Path,
    view: &FileView<'_>,
) -> Result<Environment, ConfigError> {
    if let Some(environment) = config.and_then(|config| config.environments.get(name)) {
        return Ok(environment.clone());
    }
    if is_variable_file(Path::new(name)) && view.stamp(&root.join(name)).is_some() {
        return Ok(Environment { var_files: vec![name.into()], ..Environment::default() });
    }
    let Some(config) = config else {
        return Err(ConfigError::new(format!(
            "unknown environment `{}`: there is no kubetf.toml",
            name.escape_debug()
        )));
    };
    let message = unknown_name("environment", name, config.environments.keys().map(String::as_str));
    let first = config
        .source
        .text
        .find("environments")
        .map_or(0..0, |start| start..start + "environments".len());
    Err(config.mistake(first, message))
}

/// The arguments with their files made absolute, and the files that do not exist.
fn existing_variables(
    asked: impl Iterator<Item = VariableArgument>,
    root: &Path,
    view: &FileView<'_>,
) -> (Vec<VariableArgument>, Vec<PathBuf>) {
    let (mut arguments, mut missing) = (Vec::new(), Vec::new());
    for argument in asked {
        match &argument {
            VariableArgument::Value { .. } => arguments.push(argument),
            VariableArgument::File(file) => match join(root, file) {
                file if view.stamp(&file).is_some() => arguments.push(VariableArgument::File(file)),
                file => missing.push(file),
            },
        }
    }
    (arguments, missing)
}

fn environment_variables() -> Vec<(String, String)> {
    let all = std::env::vars_os();
    all.filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix("TF_VAR_")?.into(), value.into_string().ok()?))
    })
    .collect()
}
