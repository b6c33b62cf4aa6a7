//! What one file declares, whatever the other files of its module do.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::json;
use super::statements::provider_name;
use crate::address::ResourceMode;
use crate::ast::{Block, ExprKind, File};
use crate::files::is_json;
use crate::sharing::ByAddress;
use crate::symbol::{ProviderName, Symbol};

/// An edit costs a look at each batch, and more at each block of its own batch.
const RESOURCE_BATCH_SIZE: u64 = 64;
const CALL_BATCH_SIZE: u64 = 32;

#[derive(Default)]
pub(super) struct FileDeclarations {
    pub blocks: FxHashMap<Symbol, Vec<Arc<Block>>>,
    pub resources: Vec<ByAddress<BlockBatch>>,
    pub calls: Vec<ByAddress<BlockBatch>>,
    /// Its providers and outputs, in order.
    pub providers_and_outputs: Vec<Symbol>,
    /// `moved`, `removed` and `import` blocks.
    pub statements: Vec<Arc<Block>>,
    /// `terraform` blocks.
    pub settings: Vec<Arc<Block>>,
}

/// Neighbouring resources or module calls of one file, which are listed and checked together.
#[derive(Debug)]
pub(crate) struct BlockBatch {
    pub file: Arc<Path>,
    pub symbols: Vec<Symbol>,
}

impl FileDeclarations {
    /// Keeps each batch of the file's `earlier` version that has the same names.
    pub fn of(file: &File, earlier: &FileDeclarations) -> FileDeclarations {
        let (mut contents, mut resources, mut calls) =
            (FileDeclarations::default(), Vec::new(), Vec::new());
        contents.blocks.reserve(file.body.blocks.len());
        let is_json = is_json(&file.source.path);
        let lowered = |block: &Arc<Block>| {
            if is_json { json::lower(block, &|_, _| false) } else { block.clone() }
        };
        for block in &file.body.blocks {
            match (block.kind.text.as_str(), symbol_of(block)) {
                ("terraform", _) => contents.settings.push(lowered(block)),
                ("moved" | "removed" | "import", _) => contents.statements.push(lowered(block)),
                ("locals", _) => {
                    let locals = block
                        .body
                        .attributes
                        .iter()
                        .map(|local| Symbol::Local(local.name.text.clone()));
                    contents.blocks.extend(locals.map(|local| (local, vec![block.clone()])));
                }
                (_, Some(symbol)) => {
                    let namesakes = contents.blocks.entry(symbol.clone()).or_default();
                    namesakes.push(block.clone());
                    match symbol {
                        _ if namesakes.len() > 1 => {}
                        Symbol::Resource(..) => resources.push((symbol, block.as_ref())),
                        Symbol::ModuleCall(_) => calls.push((symbol, block.as_ref())),
                        Symbol::Provider(_) | Symbol::Output(_) => {
                            contents.providers_and_outputs.push(symbol)
                        }
                        Symbol::Variable(_) | Symbol::Local(_) => {}
                    }
                }
                (_, None) => {}
            }
        }
        FileDeclarations {
            resources: batches(
                &file.source.path,
                &resources,
                RESOURCE_BATCH_SIZE,
                &earlier.resources,
            ),
            calls: batches(&file.source.path, &calls, CALL_BATCH_SIZE, &earlier.calls),
            ..contents
        }
    }
}

/// Names decide where a batch ends, so that a new block changes no batch but its own.
fn batches(
    path: &Path,
    blocks: &[(Symbol, &Block)],
    usual_size: u64,
    earlier: &[ByAddress<BlockBatch>],
) -> Vec<ByAddress<BlockBatch>> {
    let earlier: FxHashMap<_, _> = earlier.iter().map(|batch| (&batch.symbols[0], batch)).collect();
    let are_together = |(symbol, first): &(Symbol, &Block), (_, second): &(Symbol, &Block)| {
        !FxBuildHasher.hash_one(symbol).is_multiple_of(usual_size)
            && !may_have_many_instances(first)
            && !may_have_many_instances(second)
    };
    let batch = |members: &[(Symbol, &Block)]| {
        let symbols = members.iter().map(|(symbol, _)| symbol);
        match earlier.get(&members[0].0) {
            Some(&batch) if symbols.clone().eq(&batch.symbols) => batch.clone(),
            _ => ByAddress(Arc::new(BlockBatch {
                file: path.into(),
                symbols: symbols.cloned().collect(),
            })),
        }
    };
    blocks.chunk_by(are_together).map(batch).collect()
}

/// Most other uses of `count` only switch a block on or off.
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
