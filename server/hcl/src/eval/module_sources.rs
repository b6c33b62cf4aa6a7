//! Evaluates a `module` block's `source`, which Terraform and OpenTofu let refer to locals and
//! variables.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::EvalCache;
use super::frame::Frame;
use super::run::{ModuleInstance, Run};
use super::standalone::NoResources;
use crate::ast::Block;
use crate::files::join;
use crate::host::{Host, Inputs};
use crate::module::calls::{relative_folder, source_of};
use crate::sources::Sources;
use crate::symbol::Symbol;
use crate::value::{Data, Value};

impl Run<'_> {
    /// Returns the called folder if the call's source is a relative path.
    pub fn local_folder(&mut self, caller: &ModuleInstance, call: &Block) -> Option<PathBuf> {
        let source =
            source_of(call).or_else(|| Some(self.source(caller, call)?.as_str()?.into()))?;
        relative_folder(&caller.declarations.folder, &source)
    }

    fn source(&mut self, caller: &ModuleInstance, call: &Block) -> Option<Value> {
        let source = &call.body.attribute("source")?.value;
        Some(Frame::new(self, caller.path.clone()).eval(source))
    }
}

/// Returns the folders that a module's computed sources may name.
pub(crate) fn computed_folders(folder: &Path, host: &dyn Host) -> Vec<PathBuf> {
    // An environment may give a variable another value than its default.
    let inputs = Inputs { external_variables: true, ..Inputs::default() };
    let (mut sources, cache) = (Sources::default(), EvalCache::default());
    let mut run = Run::new(folder, &inputs, host, &NoResources, &mut sources, &cache);
    let Ok(module) = run.module_instance(&Arc::default()) else { return Vec::new() };

    let mut folders = Vec::new();
    for (symbol, merged) in module.declarations.blocks.iter() {
        if !matches!(symbol, Symbol::ModuleCall(_)) {
            continue;
        }
        let Some(source) = run.source(&module, &merged.block) else { continue };
        match (&source.data, source.as_str()) {
            (_, Some(text)) => folders.extend(relative_folder(folder, text)),
            (Data::Unknown(_), _) => {
                folders.extend(folders_with_prefix(folder, source.known_prefix(), host));
            }
            _ => {}
        }
    }
    folders
}

/// Lists the folders that a source which starts with `prefix` may name. A bare `../` gives none, since
/// it would match other root modules.
fn folders_with_prefix(folder: &Path, prefix: &str, host: &dyn Host) -> Vec<PathBuf> {
    let Some((parent, start)) = prefix.rsplit_once('/') else { return Vec::new() };
    let Some(parent) = relative_folder(folder, parent).filter(|_| !parent.ends_with('.')) else {
        return Vec::new();
    };
    let entries = host.list(&parent).unwrap_or_default();
    let matching = entries.iter().filter(|entry| entry.is_folder && entry.name.starts_with(start));
    matching.map(|entry| join(&parent, &entry.name)).collect()
}
