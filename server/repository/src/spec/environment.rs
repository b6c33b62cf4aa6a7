//! Looks up an environment by its name, and decides whether it applies to a root module.
//!
//! One `kubetf.toml` serves a whole repository, in which some root modules are applied only once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_hcl::Host;
use kubetf_hcl::files::join;
use kubetf_terraform::DEFAULT_WORKSPACE;

use crate::config::{Config, ConfigError, Environment};
use crate::files::{FileView, is_module_file, is_variable_file, real_path};
use crate::repository::Repository;
use crate::unit_id::UnitId;
use crate::wording::unknown_name;

/// The default value stands for no environment.
#[derive(Default)]
pub(super) struct SelectedEnvironment {
    pub name: Option<String>,
    /// This is set in place of `name` if the environment does not apply to the root module.
    pub ignored_name: Option<String>,
    pub var_files: Vec<PathBuf>,
    /// The environment has variable files, and the root module has none of them.
    pub lacks_all_files: bool,
    pub workspace: Option<String>,
    pub context: Option<String>,
}

impl SelectedEnvironment {
    pub fn warning(&self) -> Option<String> {
        let name = self.ignored_name.as_ref()?;
        Some(format!(
            "the environment `{name}` does not apply to this root, which is checked as itself"
        ))
    }
}

pub(super) fn select(
    name: &str,
    root: &Path,
    config: Option<&Config>,
    repository: &Repository,
    view: &FileView<'_>,
) -> Result<SelectedEnvironment, ConfigError> {
    let id = UnitId { folder: root.into(), environment: Some(name.into()) };
    let listed = repository.listed_environments.get(&id);
    let Environment { var_files, workspace, context } = match listed {
        Some(listed) => listed.settings.clone(),
        None => find(name, root, config, view)?,
    };
    let lacks_all_files =
        !var_files.is_empty() && !var_files.iter().any(|file| view.exists(&join(root, file)));

    let applies = match &workspace {
        _ if listed.is_some() => true,
        Some(workspace)
            if lacks_all_files
                || (var_files.is_empty()
                    && workspace != DEFAULT_WORKSPACE
                    && has_only_default_state(root)) =>
        {
            uses_workspace(root, workspace, repository)
        }
        _ => !lacks_all_files,
    };

    let files = SelectedEnvironment { var_files, lacks_all_files, ..Default::default() };
    if applies {
        Ok(SelectedEnvironment { name: Some(name.into()), workspace, context, ..files })
    } else {
        Ok(SelectedEnvironment { ignored_name: Some(name.into()), ..files })
    }
}

/// Whether a Terraform file reads the name of the workspace.
pub(crate) fn refers_to_workspace(text: &str) -> bool {
    text.contains("terraform.workspace") || text.contains("tofu.workspace")
}

/// The name of a variable file is accepted as an environment that has only that file.
fn find(
    name: &str,
    root: &Path,
    config: Option<&Config>,
    view: &FileView<'_>,
) -> Result<Environment, ConfigError> {
    if let Some(environment) = config.and_then(|config| config.environments.get(name)) {
        return Ok(environment.clone());
    }
    if is_variable_file(Path::new(name)) && view.exists(&root.join(name)) {
        return Ok(Environment { var_files: vec![name.into()], ..Environment::default() });
    }

    let Some(config) = config else {
        let name = name.escape_debug();
        return Err(ConfigError::new(format!(
            "unknown environment `{name}`: there is no kubetf.toml"
        )));
    };
    let message = unknown_name("environment", name, config.environments.keys().map(String::as_str));
    let key = "environments";
    let range = config.source.text.find(key).map_or(0..0, |start| start..start + key.len());
    Err(config.error_at(range, message))
}

/// Whether a root module is applied once for each workspace, though it has no variable files for
/// them.
fn uses_workspace(root: &Path, workspace: &str, repository: &Repository) -> bool {
    if root.join("terraform.tfstate.d").join(workspace).is_dir() {
        return true;
    }

    // These files are not dependencies of the spec, or every keystroke would rebuild it.
    let view = FileView::unrestricted(&repository.files);
    let mut visited = BTreeSet::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        if !visited.insert(real_path(&folder)) {
            continue;
        }
        for entry in view.list(&folder).unwrap_or_default().iter() {
            let file = folder.join(&entry.name);
            if is_module_file(&file)
                && view.read_configuration(&file).is_ok_and(|text| refers_to_workspace(&text))
            {
                return true;
            }
        }
        pending.extend(kubetf_hcl::called_folders(&folder, &view));
    }
    false
}

/// Whether a root module has been applied in the default workspace, and has never had another.
fn has_only_default_state(root: &Path) -> bool {
    root.join("terraform.tfstate").metadata().is_ok_and(|file| file.len() > 0)
        && !root.join("terraform.tfstate.d").exists()
}
