//! Where the module that a `module` block calls is found.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::configuration_files;
use super::statements::string_literal;
use crate::address::ModulePath;
use crate::ast::Block;
use crate::files::{FileReader, is_json, is_override, join};
use crate::host::Host;
use crate::sources::Sources;
use crate::syntax;

/// The folders that the `module` blocks of `folder` name by a relative path, whatever their
/// `count`.
pub fn called_folders(folder: &Path, host: &dyn Host) -> Vec<PathBuf> {
    let Ok(entries) = host.list(folder) else { return Vec::new() };
    let mut calls = BTreeMap::new();
    for path in configuration_files(&entries).map(|name| folder.join(name)) {
        let Some(text) = host.read_configuration(&path).ok().filter(|text| may_call_modules(text))
        else {
            continue;
        };
        for call in &module_blocks(&path, text) {
            if let (Some(name), Some(_)) = (call.labels.first(), call.body.attribute("source"))
                && (is_override(&path) || !calls.contains_key(&name.text))
            {
                calls.insert(name.text.clone(), local_folder(folder, call));
            }
        }
    }
    let mut folders: Vec<_> = calls.into_values().flatten().collect();
    folders.sort();
    folders.dedup();
    folders
}

fn module_blocks(path: &Path, text: Arc<str>) -> Vec<Arc<Block>> {
    match is_json(path) {
        true => Sources::default().parse(path, text).body.blocks_of("module").cloned().collect(),
        false => syntax::blocks_of(&text, "module"),
    }
}

/// Spares parsing most files. `path.module` and `module.name` are the common mentions that are no
/// call.
fn may_call_modules(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "module").any(|at| {
        !text[..at].ends_with('.') && text[at + "module".len()..].starts_with([' ', '\t', '"', '/'])
    })
}

pub(crate) fn source_of(call: &Block) -> Option<SmolStr> {
    string_literal(&call.body.attribute("source")?.value)
}

/// `None` unless the source is a relative path.
pub(crate) fn local_folder(caller: &Path, call: &Block) -> Option<PathBuf> {
    let source = source_of(call)?.replace('\\', "/");
    (source.starts_with("./") || source.starts_with("../")).then(|| join(caller, source))
}

/// What `terraform init` has recorded of the modules of one root.
#[derive(PartialEq)]
pub(crate) struct InstalledModules(FxHashMap<String, PathBuf>);

impl InstalledModules {
    pub fn read(
        root: &Path,
        data_dir: Option<&Path>,
        files: &mut FileReader<'_>,
    ) -> InstalledModules {
        let path = join(root, data_dir.unwrap_or(Path::new(".terraform")))
            .join("modules")
            .join("modules.json");
        let manifest: Option<serde_json::Value> =
            files.configuration(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
        let modules =
            manifest.iter().filter_map(|manifest| manifest["Modules"].as_array()).flatten();
        let folder = |module: &serde_json::Value| {
            Some((module["Key"].as_str()?.to_owned(), join(root, module["Dir"].as_str()?)))
        };
        InstalledModules(modules.filter_map(folder).collect())
    }

    pub fn folder(&self, module: &ModulePath) -> Option<PathBuf> {
        let names: Vec<_> = module.0.iter().map(|step| step.name.as_str()).collect();
        self.0.get(&names.join(".")).cloned()
    }
}
