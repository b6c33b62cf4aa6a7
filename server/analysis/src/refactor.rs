//! Offers the rewrites that no finding asks for: to another resource type, from pasted YAML, and
//! the import of many objects at once.

mod pasted;

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::Block;
use kubetf_hcl::evaluation::Module;

use crate::CheckedObject;
use crate::fixes::migration::{self, Planner};
use crate::fixes::{self, Fix, configuration};
use crate::unit::UnitLookup;

/// The refactorings for a cursor or a selection, which is given as bytes of a file of the current
/// unit.
pub fn available_at(units: &dyn UnitLookup, file: &Path, range: Range<usize>) -> Vec<Fix> {
    let evaluation = &units.current().analysis().input.evaluation;
    let Some(module) = configuration::module_of_file(evaluation, file) else { return Vec::new() };

    if let Some(cursor) = evaluation.sources.span_at(file, range.start)
        && let Some(block) = configuration::blocks(module).find(|block| block.span.contains(cursor))
    {
        let is_on_header = cursor.start <= block.header.end + " {".len() as u32;
        let mut offered = migrations(units, module, block, is_on_header);
        if is_on_header {
            offered.extend(import_all(units, block));
        }
        return offered;
    }
    Vec::from_iter(pasted::convert(evaluation, module, file, range))
}

/// On the block of an unmanaged object, offers to import those of the other blocks too.
fn import_all(units: &dyn UnitLookup, block: &Block) -> Option<Fix> {
    let objects = units.current().analysis().objects.iter().map(AsRef::<CheckedObject>::as_ref);
    let unmanaged: Vec<_> = objects
        .filter(|object| fixes::is_importable(object) && object.desired.survives_import())
        .collect();
    let in_block = unmanaged.iter().filter(|object| object.header() == block.header).count();
    if in_block == 0 || in_block == unmanaged.len() {
        return None;
    }
    let title = format!("Import all {} unmanaged objects of this root module", unmanaged.len());
    fixes::resolve_imports(units, title, &unmanaged)
}

/// Offers to migrate the block. On its header it also offers to migrate all of the module's blocks
/// of the same provider, which takes longer to work out.
fn migrations(
    units: &dyn UnitLookup,
    module: &Module,
    block: &Block,
    is_on_header: bool,
) -> Vec<Fix> {
    let Some(successor) = migration::successor(block) else { return Vec::new() };
    let planner = Planner::new(units.current().analysis(), module);

    let mut offered = Vec::new();
    if let Some(single) = planner.plan(block, successor) {
        let title = format!("Migrate to {successor}, keeping the live object");
        offered.extend(fixes::resolve_migrations(units, title, &[single]));
    }
    if !is_on_header {
        return offered;
    }

    let changes_provider = migration::changes_provider(block);
    let all: Vec<_> = configuration::blocks(module)
        .filter(|other| migration::changes_provider(other) == changes_provider)
        .filter_map(|other| planner.plan(other, migration::successor(other)?))
        .collect();
    if all.len() > 1 {
        let what = if changes_provider {
            "kubectl_manifest resources to kubernetes_manifest"
        } else {
            "deprecated resources to their successors"
        };
        let title =
            format!("Migrate {} {what} in this module, keeping the live objects", all.len());
        offered.extend(fixes::resolve_migrations(units, title, &all));
    }
    offered
}
