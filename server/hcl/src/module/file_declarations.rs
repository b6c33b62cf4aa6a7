//! What one file declares, regardless of the other files of its module.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::json::{self, IsBlock};
use super::literals::provider_name;
use crate::address::ResourceMode;
use crate::ast::{Block, ExprKind, File};
use crate::sharing::ByAddress;
use crate::symbol::{ProviderName, Symbol};

/// The average size of a batch. After an edit every batch is looked at briefly, and the edited one
/// block by block, so batches should be neither tiny nor huge.
const RESOURCE_BATCH_SIZE: u64 = 64;
const CALL_BATCH_SIZE: u64 = 32;

#[derive(Default)]
pub(crate) struct FileDeclarations {
    pub blocks: FxHashMap<Symbol, Vec<Arc<Block>>>,
    pub resources: Vec<ByAddress<BlockBatch>>,
    pub calls: Vec<ByAddress<BlockBatch>>,
    pub providers_and_outputs: Vec<Symbol>,
    /// The `moved`, `removed` and `import` blocks.
    pub statements: Vec<Arc<Block>>,
    /// The `terraform` blocks.
    pub settings: Vec<Arc<Block>>,
    pub has_computed_source: bool,
}

/// Neighbouring resources or module calls of one file, which are listed and checked together.
#[derive(Debug)]
pub(crate) struct BlockBatch {
    pub file: Arc<Path>,
    pub symbols: Vec<Symbol>,
}

impl FileDeclarations {
    /// Reads a file. A batch of the `previous` version that has the same symbols keeps its `Arc`.
    pub fn of(file: &File, previous: &FileDeclarations) -> FileDeclarations {
        let path = &file.source.path;
        let mut declarations = FileDeclarations::default();
        declarations.blocks.reserve(file.body.blocks.len());
        let mut resources = Vec::new();
        let mut calls = Vec::new();

        for block in &file.body.blocks {
            let Some(symbol) = symbol_of(block) else {
                declarations.add_unnamed(path, block);
                continue;
            };
            let blocks = declarations.blocks.entry(symbol.clone()).or_default();
            blocks.push(block.clone());
            if blocks.len() > 1 {
                continue;
            }
            match symbol {
                Symbol::Resource(..) => resources.push((symbol, block.as_ref())),
                Symbol::ModuleCall(_) => calls.push((symbol, block.as_ref())),
                Symbol::Provider(_) | Symbol::Output(_) => {
                    declarations.providers_and_outputs.push(symbol);
                }
                Symbol::Variable(_) | Symbol::Local(_) => {}
            }
        }

        declarations.has_computed_source =
            calls.iter().any(|(_, call)| super::calls::has_computed_source(call));
        declarations.resources =
            batches(path, &resources, RESOURCE_BATCH_SIZE, &previous.resources);
        declarations.calls = batches(path, &calls, CALL_BATCH_SIZE, &previous.calls);
        declarations
    }

    /// Adds a block that has no name of its own.
    fn add_unnamed(&mut self, path: &Path, block: &Arc<Block>) {
        let has_no_schema: IsBlock<'_> = &|_, _| false;
        match block.kind.text.as_str() {
            "terraform" => self.settings.push(json::to_native(path, block, has_no_schema)),
            "moved" | "removed" | "import" => {
                self.statements.push(json::to_native(path, block, has_no_schema));
            }
            "locals" => {
                for local in &block.body.attributes {
                    self.blocks.insert(Symbol::Local(local.name.text.clone()), vec![block.clone()]);
                }
            }
            _ => {}
        }
    }
}

/// Cuts blocks into batches. The hash of a name decides whether a batch ends after it, so that a
/// new block changes no batch but its own.
fn batches(
    path: &Path,
    blocks: &[(Symbol, &Block)],
    average_size: u64,
    previous: &[ByAddress<BlockBatch>],
) -> Vec<ByAddress<BlockBatch>> {
    let previous: FxHashMap<_, _> =
        previous.iter().map(|batch| (&batch.symbols[0], batch)).collect();
    let chunks = blocks.chunk_by(|(symbol, block), (_, next)| {
        !FxBuildHasher.hash_one(symbol).is_multiple_of(average_size)
            && !may_have_many_instances(block)
            && !may_have_many_instances(next)
    });

    let mut batches = Vec::new();
    for chunk in chunks {
        let (first, _) = &chunk[0];
        let symbols = chunk.iter().map(|(symbol, _)| symbol);
        batches.push(match previous.get(first) {
            Some(&batch) if symbols.clone().eq(&batch.symbols) => batch.clone(),
            _ => {
                let symbols = symbols.cloned().collect();
                ByAddress(Arc::new(BlockBatch { file: path.into(), symbols }))
            }
        });
    }
    batches
}

/// Such a block gets a batch to itself. Most other uses of `count` only switch a block on or off.
fn may_have_many_instances(block: &Block) -> bool {
    let count = block.body.attribute("count").map(|count| &count.value.kind);
    block.body.attribute("for_each").is_some()
        || matches!(count, Some(ExprKind::Number(_) | ExprKind::Call(_)))
}

fn symbol_of(block: &Block) -> Option<Symbol> {
    Some(match (block.kind.text.as_str(), block.labels.as_slice()) {
        ("variable", [name]) => Symbol::Variable(name.text.clone()),
        ("output", [name]) => Symbol::Output(name.text.clone()),
        ("module", [name]) => Symbol::ModuleCall(name.text.clone()),
        ("resource", [kind, name]) => {
            Symbol::Resource(ResourceMode::Managed, kind.text.clone(), name.text.clone())
        }
        ("data", [kind, name]) => {
            Symbol::Resource(ResourceMode::Data, kind.text.clone(), name.text.clone())
        }
        ("provider", [name]) => {
            let alias = block.body.attribute("alias").and_then(|alias| provider_name(&alias.value));
            Symbol::Provider(ProviderName {
                name: name.text.clone(),
                alias: alias.map(|alias| alias.name),
            })
        }
        _ => return None,
    })
}
