//! The one block that a name stands for, where several files declare it.

use std::path::Path;
use std::sync::Arc;

use super::json::{self, IsBlock};
use crate::ast::Block;
use crate::files::{is_json, is_override};
use crate::symbol::Symbol;

pub(super) struct MergedBlock {
    pub block: Arc<Block>,
    /// Each declaration with its file, in the order in which Terraform reads them. Never empty.
    pub parts: Vec<FileBlock>,
}

pub(super) type FileBlock = (Arc<Path>, Arc<Block>);

impl MergedBlock {
    pub fn of(
        symbol: &Symbol,
        mut parts: Vec<FileBlock>,
        is_block: IsBlock<'_>,
    ) -> Option<MergedBlock> {
        parts.sort_by(|(a, _), (b, _)| (is_override(a), a).cmp(&(is_override(b), b)));
        let lowered = |(file, block): &FileBlock| {
            if is_json(file) { json::lower(block, is_block) } else { block.clone() }
        };
        let (first, later) = parts.split_first()?;
        let block = match symbol {
            Symbol::Local(_) => later.last().unwrap_or(first).1.clone(),
            // Terraform refuses a second declaration outside an override file, and says so itself.
            _ => {
                let changes = later.iter().filter(|(file, _)| is_override(file));
                changes.fold(lowered(first), |base, change| merge(&base, &lowered(change)))
            }
        };
        Some(MergedBlock { block, parts })
    }
}

/// Arguments replace their namesakes, and nested blocks all blocks of their type. `lifecycle` is
/// merged in turn.
fn merge(base: &Block, change: &Block) -> Arc<Block> {
    let mut merged = base.clone();
    let body = &mut merged.body;
    body.has_syntax_errors |= change.body.has_syntax_errors;
    body.attributes.retain(|attribute| change.body.attribute(&attribute.name.text).is_none());
    body.attributes.extend(change.body.attributes.iter().cloned());
    body.blocks.retain(|block| {
        !change.body.blocks.iter().any(|other| block_type(other) == block_type(block))
    });
    for block in &change.body.blocks {
        body.blocks.push(match base.body.blocks_of("lifecycle").next() {
            Some(lifecycle) if block.kind.text == "lifecycle" => merge(lifecycle, block),
            _ => block.clone(),
        });
    }
    Arc::new(merged)
}

fn block_type(block: &Block) -> &str {
    match block.labels.first() {
        Some(label) if block.kind.text == "dynamic" => &label.text,
        _ => &block.kind.text,
    }
}
