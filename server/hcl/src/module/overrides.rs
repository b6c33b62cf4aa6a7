//! Merges the blocks that declare one symbol in several files.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use super::json::{self, IsBlock};
use crate::ast::Block;
use crate::files::is_override;
use crate::symbol::Symbol;

pub(crate) struct MergedBlock {
    pub block: Arc<Block>,
    /// The declarations in the order in which Terraform reads them. There is at least one.
    pub parts: Vec<FileBlock>,
}

#[derive(Clone)]
pub(crate) struct FileBlock {
    pub file: Arc<Path>,
    pub block: Arc<Block>,
}

impl MergedBlock {
    /// Returns `None` if there are no parts.
    pub fn of(
        symbol: &Symbol,
        mut parts: Vec<FileBlock>,
        is_block: IsBlock<'_>,
    ) -> Option<MergedBlock> {
        parts.sort_by(|a, b| load_order(&a.file).cmp(&load_order(&b.file)));
        if let Symbol::Local(_) = symbol {
            return Some(MergedBlock { block: parts.last()?.block.clone(), parts });
        }

        let (first, later) = parts.split_first()?;
        let mut block = json::to_native(&first.file, &first.block, is_block);
        for part in later {
            // Terraform refuses a second declaration outside an override file, and says so itself.
            if is_override(&part.file) {
                block = merge(&block, &json::to_native(&part.file, &part.block, is_block));
            }
        }
        Some(MergedBlock { block, parts })
    }
}

/// Under an overlay, the files of one module are in several folders.
fn load_order(file: &Path) -> (bool, Option<&OsStr>) {
    (is_override(file), file.file_name())
}

/// Applies an override. An argument replaces the one of the same name, and a nested block replaces
/// all blocks of its type, except that `lifecycle` is merged in turn.
fn merge(base: &Block, change: &Block) -> Arc<Block> {
    let mut merged = base.clone();
    let body = &mut merged.body;
    body.has_syntax_errors |= change.body.has_syntax_errors;

    body.attributes.retain(|attribute| change.body.attribute(&attribute.name.text).is_none());
    body.attributes.extend(change.body.attributes.iter().cloned());

    body.blocks.retain(|block| {
        change.body.blocks.iter().all(|other| other.generated_type() != block.generated_type())
    });
    for block in &change.body.blocks {
        body.blocks.push(match base.body.block("lifecycle") {
            Some(lifecycle) if block.kind.text == "lifecycle" => merge(lifecycle, block),
            _ => block.clone(),
        });
    }
    Arc::new(merged)
}
