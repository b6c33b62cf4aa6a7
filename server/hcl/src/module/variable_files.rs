//! Finds and parses the `.tfvars` files of a root module, whether or not Terraform would load them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{is_configuration_file, syntax_errors, unreadable_file_error};
use crate::ast::File;
use crate::evaluation::EvalError;
use crate::files::{FileReader, join};
use crate::host::{FileError, FolderEntry, Inputs, VariableArgument};
use crate::sharing::same_arcs;
use crate::sources::Sources;

/// How many folders below a root are searched for variable files, nearest first.
const MAX_SEARCHED_FOLDERS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct VariableFiles {
    /// The files that Terraform loads by itself, the lowest precedence first.
    pub automatic: Vec<PathBuf>,
    /// The files that Terraform would load only with a `-var-file` that was not given.
    pub unloaded: Vec<PathBuf>,
    /// Where Terraform runs these files are plain text, so they are no error.
    pub encrypted: Vec<PathBuf>,
    /// The root runs in HCP Terraform, whose workspace overrides the automatic files.
    pub are_overridden_remotely: bool,
    pub errors: Vec<EvalError>,
    parsed: Vec<Arc<File>>,
}

impl VariableFiles {
    pub fn find(
        root: &Path,
        inputs: &Inputs,
        files: &mut FileReader<'_>,
        sources: &mut Sources,
    ) -> VariableFiles {
        // A wrapper says which other files are loaded, so there is no choice to look for.
        let searched = if inputs.overlay.is_some() { 0 } else { MAX_SEARCHED_FOLDERS };
        let (mut automatic, mut unloaded): (Vec<_>, Vec<_>) = candidates(root, searched, files)
            .into_iter()
            .partition(|path| is_automatic(root, path));
        // `*.auto.tfvars` overrides `terraform.tfvars`.
        automatic.sort_by_key(|path| is_auto_file(path));
        let automatic: Vec<_> = automatic.iter().map(|path| files.locate(path)).collect();
        let mut loaded = automatic.clone();
        for argument in &inputs.arguments {
            if let VariableArgument::File(path) = argument {
                loaded.push(files.locate(&join(root, path)));
            }
        }
        unloaded.retain(|path| !loaded.contains(path) && inputs.overlay.is_none());

        let mut parsed = Vec::new();
        let mut errors = Vec::new();
        let mut encrypted = Vec::new();
        for path in &loaded {
            match files.configuration(path) {
                Ok(text) => parsed.push(sources.parse(path, text)),
                Err(FileError::Encrypted) => encrypted.push(path.clone()),
                Err(error) => errors.push(unreadable_file_error(path, &error, sources)),
            }
        }
        errors.extend(parsed.iter().flat_map(|file| syntax_errors(file)));

        // These are read only to learn which variables they set, so their errors do not count.
        if !inputs.var_files_chosen {
            for path in &unloaded {
                if let Ok(text) = files.configuration(path) {
                    parsed.push(sources.parse(path, text));
                }
            }
        }
        VariableFiles {
            automatic,
            unloaded,
            encrypted,
            are_overridden_remotely: false,
            errors,
            parsed,
        }
    }

    /// Returns `None` if the file was not read, or could not be.
    pub fn file(&self, path: &Path) -> Option<&Arc<File>> {
        self.parsed.iter().find(|file| file.source.path == path)
    }

    /// Always returns `None` once the user has chosen the variable files.
    pub fn unloaded_file_that_sets(&self, variable: &str) -> Option<&PathBuf> {
        self.unloaded.iter().find(|path| {
            self.file(path).is_some_and(|file| file.body.attribute(variable).is_some())
        })
    }

    pub fn is_identical(&self, other: &VariableFiles) -> bool {
        // The errors are reported again in every evaluation, whatever this returns.
        let VariableFiles {
            automatic,
            unloaded,
            encrypted,
            are_overridden_remotely,
            parsed,
            errors: _,
        } = self;
        *automatic == other.automatic
            && *unloaded == other.unloaded
            && *encrypted == other.encrypted
            && *are_overridden_remotely == other.are_overridden_remotely
            && same_arcs(parsed, &other.parsed)
    }
}

pub(crate) fn is_auto_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(".auto."))
}

fn is_automatic(root: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".json").unwrap_or(&name);
    path.parent() == Some(root) && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars"))
}

/// Finds the variable files in and below the root. It skips a folder that has Terraform files,
/// since that is another module with variable files of its own.
fn candidates(root: &Path, max_folders: usize, files: &mut FileReader<'_>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..=max_folders {
        let Some(folder) = folders.pop_front() else { break };
        let Ok(entries) = files.list(&folder) else { continue };
        if folder != root
            && entries.iter().any(|entry| !entry.is_folder && is_configuration_file(&entry.name))
        {
            continue;
        }
        for FolderEntry { name, is_folder } in entries.iter() {
            if *is_folder && !name.starts_with('.') && name != "node_modules" {
                folders.push_back(folder.join(name));
            } else if !is_folder && (name.ends_with(".tfvars") || name.ends_with(".tfvars.json")) {
                found.push(folder.join(name));
            }
        }
    }
    found
}
