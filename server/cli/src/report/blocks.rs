//! Counts the `resource` blocks by how much of each was checked. A block that several units share
//! counts once, with its best result.

use std::collections::BTreeMap;

use kubetf_analysis::coverage::{BlockId, Coverage};
use kubetf_repository::CheckedBlock;

use super::Report;

#[derive(Default)]
pub(super) struct BlockCounts {
    pub checked: usize,
    pub partly_checked: usize,
    pub skipped: usize,
    /// These are among the others.
    pub switched_off: usize,
}

impl BlockCounts {
    pub fn of(report: &Report<'_>) -> BlockCounts {
        let mut blocks = BTreeMap::new();
        for unit in report.units {
            merge(&mut blocks, unit.blocks.clone());
        }

        let mut counts = BlockCounts::default();
        for block in blocks.values() {
            match block.coverage {
                Coverage::Full => counts.checked += 1,
                Coverage::Partial => counts.partly_checked += 1,
                Coverage::Skipped => counts.skipped += 1,
            }
            counts.switched_off += usize::from(!block.is_on);
        }
        counts
    }

    /// Gives `None` if there is no block.
    pub fn sentence(&self) -> Option<String> {
        let BlockCounts { checked, partly_checked, skipped, switched_off } = self;
        let off = match switched_off {
            0 => String::new(),
            count => format!(" ({count} switched off)"),
        };
        (checked + partly_checked + skipped > 0).then(|| {
            format!(
                "Blocks{off}: {checked} checked, {partly_checked} partly checked, {skipped} skipped."
            )
        })
    }
}

pub(super) fn merge(
    blocks: &mut BTreeMap<BlockId, CheckedBlock>,
    more: BTreeMap<BlockId, CheckedBlock>,
) {
    for (id, block) in more {
        let known = blocks.entry(id).or_insert(block);
        known.coverage = known.coverage.max(block.coverage);
        known.is_on |= block.is_on;
    }
}
