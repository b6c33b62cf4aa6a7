//! Tells how much of each `resource` block an analysis has checked.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kubetf_finding::{Skip, SkipCause};
use kubetf_hcl::{Address, ResourceMode};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::Analysis;

/// Names a block in the text, whichever modules and units it is part of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId {
    pub folder: PathBuf,
    pub resource_type: SmolStr,
    pub name: SmolStr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Skipped,
    Partial,
    Full,
}

#[derive(Clone, Debug)]
pub struct BlockCoverage {
    pub level: Coverage,
    /// The first skip of any of the block's instances.
    pub skip: Option<Skip>,
}

/// Lists the blocks that have an instance.
pub fn of(analysis: &Analysis) -> BTreeMap<BlockId, BlockCoverage> {
    let evaluation = &analysis.input.evaluation;
    let mut instances = BTreeMap::<&Address, Option<&Skip>>::new();
    for instance in evaluation.instances.iter() {
        if instance.address.mode == ResourceMode::Managed {
            instances.insert(&instance.address, None);
        }
    }
    for skip in analysis.skipped.iter() {
        if let Some(address) = &skip.address {
            instances.entry(address).or_default().get_or_insert(skip);
        }
    }

    let folders: FxHashMap<_, _> =
        evaluation.modules.iter().map(|module| (&module.path, &module.folder)).collect();
    let mut blocks = BTreeMap::new();
    for (address, skip) in instances {
        let Some(folder) = folders.get(&address.module) else { continue };
        let id = BlockId {
            folder: PathBuf::clone(folder),
            resource_type: address.resource_type.clone(),
            name: address.name.clone(),
        };
        let level = skip.map_or(Coverage::Full, level_with);
        let block = blocks.entry(id).or_insert(BlockCoverage { level, skip: None });
        if block.level != level {
            block.level = Coverage::Partial;
        }
        if block.skip.is_none() {
            block.skip = skip.cloned();
        }
    }
    blocks
}

/// An object with no schema has its metadata checked, and a release with no chart its arguments.
fn level_with(skip: &Skip) -> Coverage {
    let is_partial =
        skip.is_partial || matches!(skip.cause, SkipCause::NoSchema | SkipCause::NoChart);
    if is_partial { Coverage::Partial } else { Coverage::Skipped }
}
