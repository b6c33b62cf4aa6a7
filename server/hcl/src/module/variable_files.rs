//! The `.tfvars` files of a root module: those that Terraform would load, and those that it would
//! not.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{is_configuration_file, syntax_errors, unreadable_file_error};
use crate::ast::File;
use crate::evaluation::EvalError;
use crate::files::{FileReader, join};
use crate::host::{FolderEntry, Inputs, VariableArgument};
use crate::sharing::same_arcs;
use crate::sources::Sources;

/// How many folders below a root are searched for variable files, nearest first.
const MAX_SEARCHED_FOLDERS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct VariableFiles {
    /// Those that Terraform loads by itself, weakest first.
    pub automatic: Vec<PathBuf>,
    pub unloaded: Vec<PathBuf>,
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
        let (mut automatic, mut unloaded): (Vec<_>, Vec<_>) =
            candidates(root, files).into_iter().partition(|path| is_automatic(root, path));
        automatic.sort_by_key(|path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().contains(".auto."))
        });
        let named = inputs.arguments.iter().filter_map(|argument| match argument {
            VariableArgument::File(path) => Some(join(root, path)),
            VariableArgument::Value { .. } => None,
        });
        let loaded: Vec<_> = automatic.iter().cloned().chain(named).collect();
        unloaded.retain(|path| !loaded.contains(path));

        let (mut parsed, mut problems) = (Vec::new(), Vec::new());
        for path in &loaded {
            match files.configuration(path) {
                Ok(text) => parsed.push(sources.parse(path, text)),
                Err(why) => problems.push(unreadable_file_error(path, &why, sources)),
            }
        }
        problems.extend(parsed.iter().flat_map(|file| syntax_errors(file)));
        if !inputs.var_files_chosen {
            parsed.extend(
                unloaded
                    .iter()
                    .filter_map(|path| Some(sources.parse(path, files.configuration(path).ok()?))),
            );
        }
        VariableFiles { automatic, unloaded, errors: problems, parsed }
    }

    /// `None` if it cannot be read.
    pub fn file(&self, path: &Path) -> Option<&Arc<File>> {
        self.parsed.iter().find(|file| file.source.path == path)
    }

    pub fn is_same(&self, other: &VariableFiles) -> bool {
        self.automatic == other.automatic
            && self.unloaded == other.unloaded
            && same_arcs(&self.parsed, &other.parsed)
    }
}

fn is_automatic(root: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".json").unwrap_or(&name);
    path.parent() == Some(root) && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars"))
}

/// A folder with Terraform files of its own is another module, and its variable files are its own.
fn candidates(root: &Path, files: &mut FileReader<'_>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..=MAX_SEARCHED_FOLDERS {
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
