//! Finds the blocks of a module that may read a local, a variable or another block, so that each
//! of many fixes need not search the whole module.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::ast::Block;
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::{Evaluation, references};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

#[derive(Debug)]
pub(crate) struct Readers(FxHashMap<PathBuf, BlocksByName>);

/// The key is a reference's second name, as `db` is in `local.db.size`. It is `None` where that
/// name is computed.
type BlocksByName = FxHashMap<Option<SmolStr>, Vec<Arc<Block>>>;

impl Readers {
    pub fn new(evaluation: &Evaluation) -> Readers {
        let mut folders = FxHashMap::default();
        for module in evaluation.modules.iter() {
            folders.entry(module.folder.clone()).or_insert_with(|| blocks_by_name(module));
        }
        Readers(folders)
    }

    /// Lists at least the blocks with a reference that starts as `names` do.
    pub fn of(&self, folder: &Path, names: &[&str]) -> impl Iterator<Item = &Block> + use<'_> {
        let blocks = self.0.get(folder);
        let keys = [names.get(1).map(SmolStr::new), None];
        keys.into_iter().filter_map(move |key| blocks?.get(&key)).flatten().map(Arc::as_ref)
    }
}

fn blocks_by_name(module: &Module) -> BlocksByName {
    let mut blocks = BlocksByName::default();
    for block in module.files.iter().flat_map(|file| &file.body.blocks) {
        for reference in block.body.values().into_iter().flat_map(references::in_expr) {
            let readers = blocks.entry(reference.names().nth(1).map(SmolStr::new)).or_default();
            if !readers.last().is_some_and(|last| Arc::ptr_eq(last, block)) {
                readers.push(block.clone());
            }
        }
    }
    blocks
}
