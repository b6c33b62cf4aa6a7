//! Finds the folder that a `module` block calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::file_names::configuration_files;
use super::literals::string_literal;
use crate::address::ModulePath;
use crate::ast::Block;
use crate::files::{FileReader, is_json, is_override, join};
use crate::host::Host;
use crate::sources::Sources;
use crate::syntax;

/// Returns the folders that the `module` blocks of `folder` name by a relative path, whatever their
/// `count`. It evaluates only the sources that are no literals.
pub fn called_folders(folder: &Path, host: &dyn Host) -> Vec<PathBuf> {
    let Ok(entries) = host.list(folder) else { return Vec::new() };
    let mut calls = BTreeMap::new();
    for name in configuration_files(&entries) {
        let path = folder.join(name);
        let Ok(text) = host.read_configuration(&path) else { continue };
        for call in &module_blocks(&path, text) {
            if let Some(name) = call.labels.first()
                && call.body.attribute("source").is_some()
                && (is_override(&path) || !calls.contains_key(&name.text))
            {
                calls.insert(name.text.clone(), source_of(call));
            }
        }
    }

    let mut folders: Vec<_> =
        calls.values().flatten().filter_map(|source| relative_folder(folder, source)).collect();
    if calls.values().any(Option::is_none) {
        folders.extend(crate::eval::computed_folders(folder, host));
    }
    folders.sort();
    folders.dedup();
    folders
}

fn module_blocks(path: &Path, text: Arc<str>) -> Vec<Arc<Block>> {
    if !may_call_modules(&text) {
        Vec::new()
    } else if is_json(path) {
        Sources::default().parse(path, text).body.blocks_of("module").cloned().collect()
    } else {
        syntax::blocks_of(&text, "module")
    }
}

/// A quick test that saves parsing most files. It ignores `path.module` and `module.name`, which
/// are the usual mentions of the word outside a call.
fn may_call_modules(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "module").any(|at| {
        !text[..at].ends_with('.') && text[at + "module".len()..].starts_with([' ', '\t', '"', '/'])
    })
}

pub(crate) fn source_of(call: &Block) -> Option<SmolStr> {
    string_literal(&call.body.attribute("source")?.value)
}

pub(crate) fn has_computed_source(call: &Block) -> bool {
    let arguments = ["source", "version"].into_iter().filter_map(|name| call.body.attribute(name));
    arguments.map(|argument| &argument.value).any(|value| string_literal(value).is_none())
}

/// Returns the called folder if a call's source is a relative path.
pub(crate) fn relative_folder(caller: &Path, source: &str) -> Option<PathBuf> {
    let source = source.replace('\\', "/");
    let is_relative = source.starts_with("./") || source.starts_with("../");
    if is_relative { Some(join(caller, source)) } else { None }
}

/// The folders that `terraform init` has recorded in `modules.json`, by the dotted names of the
/// calls.
#[derive(PartialEq)]
pub(crate) struct InstalledModules(FxHashMap<String, PathBuf>);

impl InstalledModules {
    pub fn read(
        root: &Path,
        data_dir: Option<&Path>,
        files: &mut FileReader<'_>,
    ) -> InstalledModules {
        let data_dir = join(root, data_dir.unwrap_or(Path::new(".terraform")));
        let text = files.configuration(&data_dir.join("modules").join("modules.json"));
        let manifest: serde_json::Value =
            serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default();

        let mut folders = FxHashMap::default();
        if let Some(modules) = manifest["Modules"].as_array() {
            for module in modules {
                if let Some(key) = module["Key"].as_str()
                    && let Some(folder) = module["Dir"].as_str()
                {
                    folders.insert(key.to_owned(), join(root, folder));
                }
            }
        }
        InstalledModules(folders)
    }

    pub fn folder(&self, module: &ModulePath) -> Option<PathBuf> {
        let names: Vec<_> = module.0.iter().map(|step| step.name.as_str()).collect();
        self.0.get(&names.join(".")).cloned()
    }
}
