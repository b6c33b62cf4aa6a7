//! Offers the rewrites that no finding asks for: to another resource type, from pasted YAML, and
//! the import of many objects at once.

mod pasted;

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::Block;
use kubetf_hcl::evaluation::Module;
use serde::{Deserialize, Serialize};

use crate::fixes::migration::{self, Planner};
use crate::fixes::{self, Fix, configuration};
use crate::unit::UnitLookup;
use crate::{Analysis, CheckedObject};

/// Editors ask for refactorings whenever the cursor moves. So one that covers more blocks or objects
/// than this is worked out only when the user takes it.
const MAX_SIZE_AT_ONCE: usize = 100;

pub enum Refactoring {
    Ready(Fix),
    /// [`work_out`] gives the edits.
    Deferred {
        title: String,
        bulk: Bulk,
    },
}

/// A refactoring of many blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Bulk {
    /// Migrates a module's deprecated resources to their successors.
    MigrateDeprecated,
    /// Migrates a module's `kubectl_manifest` resources.
    MigrateKubectl,
    ImportUnmanaged,
}

/// The refactorings for a cursor or a selection, which is given as bytes of a file of the current
/// unit.
pub fn available_at(units: &dyn UnitLookup, file: &Path, range: Range<usize>) -> Vec<Refactoring> {
    let evaluation = &units.current().analysis().input.evaluation;
    let Some(module) = configuration::module_of_file(evaluation, file) else { return Vec::new() };
    let cursor = evaluation.sources.span_at(file, range.start);
    let around = |cursor| configuration::blocks(module).find(|block| block.span.contains(cursor));
    let Some((cursor, block)) = cursor.zip(cursor.and_then(around)) else {
        return Vec::from_iter(
            pasted::convert(evaluation, module, file, range).map(Refactoring::Ready),
        );
    };

    let mut offered = Vec::from_iter(migrate_one(units, module, block).map(Refactoring::Ready));
    if cursor.start > block.header.end + " {".len() as u32 {
        return offered;
    }
    for (bulk, size) in bulks_on_header(units.current().analysis(), module, block) {
        if size > MAX_SIZE_AT_ONCE {
            offered.push(Refactoring::Deferred { title: bulk.title(size), bulk });
        } else {
            offered.extend(work_out(units, file, bulk).map(Refactoring::Ready));
        }
    }
    offered
}

/// `file` is any file of the module that the refactoring was offered in.
pub fn work_out(units: &dyn UnitLookup, file: &Path, bulk: Bulk) -> Option<Fix> {
    let analysis = units.current().analysis();
    if bulk == Bulk::ImportUnmanaged {
        let unmanaged = importable_objects(analysis);
        return fixes::resolve_imports(units, bulk.title(unmanaged.len()), &unmanaged);
    }

    let module = configuration::module_of_file(&analysis.input.evaluation, file)?;
    let planner = Planner::new(analysis, module);
    let all: Vec<_> = migrated_by(bulk, module)
        .filter_map(|block| planner.plan(block, migration::successor(block)?))
        .collect();
    if all.len() < 2 {
        return None;
    }
    fixes::resolve_migrations(units, bulk.title(all.len()), &all)
}

impl Bulk {
    fn migrating(block: &Block) -> Option<Bulk> {
        migration::successor(block)?;
        let is_kubectl = migration::changes_provider(block);
        Some(if is_kubectl { Bulk::MigrateKubectl } else { Bulk::MigrateDeprecated })
    }

    fn title(self, size: usize) -> String {
        let what = match self {
            Bulk::MigrateDeprecated => "deprecated resources to their successors",
            Bulk::MigrateKubectl => "kubectl_manifest resources to kubernetes_manifest",
            Bulk::ImportUnmanaged => {
                return format!("Import all {size} unmanaged objects of this root module");
            }
        };
        format!("Migrate {size} {what} in this module, keeping the live objects")
    }
}

/// Lists what can be done for this block together with others, each with its size.
fn bulks_on_header(analysis: &Analysis, module: &Module, block: &Block) -> Vec<(Bulk, usize)> {
    let mut bulks = Vec::new();
    if let Some(bulk) = Bulk::migrating(block) {
        bulks.push((bulk, migrated_by(bulk, module).count()));
    }
    let unmanaged = importable_objects(analysis);
    let in_block = unmanaged.iter().filter(|object| object.header() == block.header).count();
    if 0 < in_block && in_block < unmanaged.len() {
        bulks.push((Bulk::ImportUnmanaged, unmanaged.len()));
    }
    bulks
}

fn migrated_by(bulk: Bulk, module: &Module) -> impl Iterator<Item = &Block> {
    configuration::blocks(module).filter(move |block| Bulk::migrating(block) == Some(bulk))
}

fn importable_objects(analysis: &Analysis) -> Vec<&CheckedObject> {
    let objects = analysis.objects.iter().map(AsRef::<CheckedObject>::as_ref);
    objects
        .filter(|object| fixes::is_importable(object) && object.desired.survives_import())
        .collect()
}

fn migrate_one(units: &dyn UnitLookup, module: &Module, block: &Block) -> Option<Fix> {
    let successor = migration::successor(block)?;
    let migration = Planner::new(units.current().analysis(), module).plan(block, successor)?;
    let title = format!("Migrate to {successor}, keeping the live object");
    fixes::resolve_migrations(units, title, &[migration])
}
