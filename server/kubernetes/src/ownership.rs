//! Finds who owns a field of a live object, as `metadata.managedFields` records it.

mod conflicts;
mod managed_fields;

pub use conflicts::{Conflict, conflicts};
pub use managed_fields::{FieldManager, ManagerOperation};

use self::managed_fields::{FieldSet, managed_fields};
use crate::json::Json;
use crate::path::{FieldPath, Step};

/// Returns the managers of the field at `path` or of anything below it, the most recent first.
pub fn managers(live: &Json, path: &FieldPath) -> Vec<FieldManager> {
    let candidates: Vec<_> = managed_fields(live)
        .filter_map(|(manager, set)| Some((manager, owned_depth(set, live, path)?)))
        .collect();

    // A set that ends above the field owns it only if the value there is atomic. In that case no
    // other set goes deeper.
    let max_depth = candidates.iter().map(|(_, depth)| *depth).max();
    let mut managers: Vec<_> = candidates
        .into_iter()
        .filter(|(_, depth)| Some(*depth) == max_depth)
        .map(|(manager, _)| manager)
        .collect();
    managers.sort_by(|a, b| b.time.cmp(&a.time));
    managers
}

/// Whether the field is part of an atomic value, which an apply replaces whole.
pub fn is_in_atomic_value(live: &Json, path: &FieldPath) -> bool {
    let depths = managed_fields(live).filter_map(|(_, set)| owned_depth(set, live, path));
    depths.max().is_some_and(|depth| depth < path.0.len())
}

/// Returns how many steps of `path` are in the set, if the set reaches the field or ends at a value
/// that contains it.
fn owned_depth(mut set: FieldSet<'_>, live: &Json, path: &FieldPath) -> Option<usize> {
    let mut value = Some(live);
    for (depth, step) in path.0.iter().enumerate() {
        if set.is_leaf() {
            let contains_field = depth > 0 && live.at(path).is_some();
            return if contains_field { Some(depth) } else { None };
        }
        value = value.and_then(|value| value.child(step));
        set = match step {
            Step::Key(key) => set.member(key)?,
            Step::Index(_) => set.item(value?)?,
        };
    }
    Some(path.0.len())
}
