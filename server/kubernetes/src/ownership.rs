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
    let mut managers: Vec<_> = claims(live, path).into_iter().map(|claim| claim.manager).collect();
    managers.sort_by(|a, b| b.time.cmp(&a.time));
    managers
}

/// Returns the managers of the field itself. One that has only edited a part of a list's item does
/// not own that item.
pub fn direct_managers(live: &Json, path: &FieldPath) -> Vec<FieldManager> {
    let direct = claims(live, path).into_iter().filter(|claim| claim.set.includes_self());
    direct.map(|claim| claim.manager).collect()
}

/// Whether the field is part of an atomic value, which an apply replaces whole.
pub fn is_in_atomic_value(live: &Json, path: &FieldPath) -> bool {
    claims(live, path).first().is_some_and(|claim| claim.depth < path.0.len())
}

/// What one manager owns of a field.
struct Claim<'a> {
    manager: FieldManager,
    /// How many steps of the field's path lead to `set`.
    depth: usize,
    set: FieldSet<'a>,
}

fn claims<'a>(live: &'a Json, path: &FieldPath) -> Vec<Claim<'a>> {
    let mut claims = Vec::new();
    for (manager, set) in managed_fields(live) {
        if let Some((depth, set)) = descend(set, live, path) {
            claims.push(Claim { manager, depth, set });
        }
    }

    // A set that ends above the field owns it only if the value there is atomic. In that case no
    // other set goes deeper.
    let max_depth = claims.iter().map(|claim| claim.depth).max();
    claims.retain(|claim| Some(claim.depth) == max_depth);
    claims
}

/// Follows `path` in the set, and returns the number of steps with the set that they lead to. That
/// set is the field's own, or ends at a value that contains the field.
fn descend<'a>(
    mut set: FieldSet<'a>,
    live: &Json,
    path: &FieldPath,
) -> Option<(usize, FieldSet<'a>)> {
    let mut value = Some(live);
    for (depth, step) in path.0.iter().enumerate() {
        if set.is_leaf() {
            let contains_field = depth > 0 && live.at(path).is_some();
            return if contains_field { Some((depth, set)) } else { None };
        }
        value = value.and_then(|value| value.child(step));
        set = match step {
            Step::Key(key) => set.member(key)?,
            Step::Index(_) => set.item(value?)?,
        };
    }
    Some((path.0.len(), set))
}
