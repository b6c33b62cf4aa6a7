//! How a block in an override file changes the block that it names.

use std::sync::Arc;

use crate::ast::Block;

/// Arguments replace their namesakes, and nested blocks all blocks of their type. `lifecycle` is merged in turn.
pub(super) fn merge(base: &Block, change: &Block) -> Arc<Block> {
    let mut merged = base.clone();
    let body = &mut merged.body;
    body.damaged |= change.body.damaged;
    body.attributes.retain(|attribute| change.body.attribute(&attribute.name.text).is_none());
    body.attributes.extend(change.body.attributes.iter().cloned());
    body.blocks.retain(|block| !change.body.blocks.iter().any(|other| block_type(other) == block_type(block)));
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
