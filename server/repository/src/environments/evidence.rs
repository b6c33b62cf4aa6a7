//! What a root module's files and local states show of its environments.

use std::path::Path;

use kubetf_hcl::{Evaluation, Host};
use kubetf_terraform::DEFAULT_WORKSPACE;

use crate::files::FileView;
use crate::spec::{self, UnitSpec};

/// This name stands for any workspace that kubetf does not know of. No real one can have a slash.
pub(crate) const OTHER_WORKSPACE: &str = "other/workspace";

/// Backends say where a state is with these arguments.
const STATE_LOCATION_ARGUMENTS: [&str; 8] = [
    "address",
    "key",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "workspace_dir",
    "workspaces",
];

/// A file with one of these names is meant for every environment.
const SHARED_NAMES: [&str; 9] =
    ["base", "common", "default", "defaults", "global", "globals", "secret", "secrets", "shared"];

/// Lists the workspaces of a local backend. Only Terraform can list those of a remote one.
pub(crate) fn local_workspaces(
    spec: &UnitSpec,
    evaluation: &Evaluation,
    view: &FileView<'_>,
) -> Vec<String> {
    let mut names = vec![DEFAULT_WORKSPACE.to_owned()];
    // The placeholder has two components, so the folder of workspaces is three levels up.
    if let Some(file) = spec.state_file(evaluation, OTHER_WORKSPACE)
        && let Some(folder) = file.ancestors().nth(3)
        && let Ok(entries) = view.list(folder)
    {
        let folders = entries.iter().filter(|entry| entry.is_folder);
        names.extend(folders.map(|entry| entry.name.clone()));
    }

    let has_default_state =
        spec.state_file(evaluation, DEFAULT_WORKSPACE).is_some_and(|file| view.exists(&file));
    names.retain(|name| name != DEFAULT_WORKSPACE || has_default_state);
    names
}

/// Whether the `backend` block leaves the state's location to `-backend-config`.
pub(crate) fn has_supplied_location(evaluation: &Evaluation) -> bool {
    evaluation.backend.as_ref().is_some_and(|backend| {
        STATE_LOCATION_ARGUMENTS.iter().all(|argument| backend.body.get(argument).is_none())
    })
}

pub(crate) fn refers_to_workspace(evaluation: &Evaluation) -> bool {
    evaluation
        .modules
        .iter()
        .filter(|module| !module.is_remote)
        .flat_map(|module| &module.files)
        .any(|file| spec::refers_to_workspace(&file.source.text))
}

/// Whether each variable has a default, or is set in a file that Terraform loads unasked.
pub(crate) fn needs_no_variables(evaluation: &Evaluation) -> bool {
    let Some(root) = evaluation.modules.first() else { return true };
    root.files.iter().flat_map(|file| file.body.blocks_of("variable")).all(|block| {
        block.body.attribute("default").is_some()
            || block.labels.iter().any(|name| is_set_in_loaded_file(evaluation, &name.text))
    })
}

fn is_set_in_loaded_file(evaluation: &Evaluation, variable: &str) -> bool {
    let Evaluation { sources, unloaded_var_files, .. } = evaluation;
    sources
        .paths()
        .filter(|path| !unloaded_var_files.iter().any(|unloaded| unloaded == path))
        .filter_map(|path| sources.file(path))
        .any(|file| file.body.attribute(variable).is_some())
}

pub(crate) fn has_shared_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    SHARED_NAMES.contains(&name.split('.').next().unwrap_or_default())
}

/// Returns `prod` for `env/prod.tfvars` and for `env/prod/terraform.tfvars`.
pub(crate) fn environment_name_in(file: &str) -> &str {
    let stem =
        file.trim_end_matches(".json").trim_end_matches(".tfvars").trim_end_matches("/terraform");
    stem.rsplit('/').next().unwrap_or(stem)
}

/// Finds the workspace that a variable file is named after.
pub(crate) fn workspace_of<'a>(file: &str, workspaces: &'a [String]) -> Option<&'a String> {
    let is_named_after = |workspace: &&String| {
        environment_name_in(file) == *workspace
            || file.split(['/', '.']).any(|word| word == *workspace)
    };
    workspaces.iter().filter(is_named_after).max_by_key(|workspace| workspace.len())
}
