//! Who owns a field of a live object, as `metadata.managedFields` records it.

mod conflicts;

use std::fmt;

use smol_str::SmolStr;

pub use conflicts::{Conflict, conflicts};

use crate::json::Json;
use crate::path::{FieldPath, Step};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldManager {
    pub name: SmolStr,
    pub operation: ManagerOperation,
    pub subresource: Option<SmolStr>,
    /// When it last changed any of its fields, in RFC 3339.
    pub time: Option<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManagerOperation {
    Apply,
    Update,
}

/// The managers of the field at `path` in `live`, or of anything below it, the latest first.
pub fn managers(live: &Json, path: &FieldPath) -> Vec<FieldManager> {
    let claims: Vec<_> = managed_fields(live)
        .filter_map(|(manager, set)| Some((manager, owned_depth(set, live, path)?)))
        .collect();
    // A set that ends above the field owns it only inside an atomic value, where no other set goes
    // deeper.
    let deepest = claims.iter().map(|(_, depth)| *depth).max();
    let mut found: Vec<_> = claims
        .into_iter()
        .filter(|(_, depth)| Some(*depth) == deepest)
        .map(|(manager, _)| manager)
        .collect();
    found.sort_by(|a, b| b.time.cmp(&a.time));
    found
}

/// How many steps of `path` the set follows, if it reaches the field or ends on a value that holds
/// it.
fn owned_depth(mut set: &Json, live: &Json, path: &FieldPath) -> Option<usize> {
    let mut value = Some(live);
    for (depth, step) in path.0.iter().enumerate() {
        if set.entries().is_empty() {
            return (depth > 0 && live.at(path).is_some()).then_some(depth);
        }
        value = value.and_then(|value| value.child(step));
        set = match step {
            Step::Key(key) => member_set(set, key)?,
            Step::Index(_) => item_set(set, value?)?,
        };
    }
    Some(path.0.len())
}

/// Each manager with its `fieldsV1`.
fn managed_fields(live: &Json) -> impl Iterator<Item = (FieldManager, &Json)> {
    live.at_dotted("metadata.managedFields").map_or(&[][..], Json::items).iter().filter_map(
        |entry| {
            let text = |key| entry.get(key).and_then(Json::as_str).map(SmolStr::from);
            let manager = FieldManager {
                name: text("manager").unwrap_or_default(),
                operation: if text("operation")? == "Apply" {
                    ManagerOperation::Apply
                } else {
                    ManagerOperation::Update
                },
                subresource: text("subresource").filter(|name| !name.is_empty()),
                time: text("time"),
            };
            Some((manager, entry.get("fieldsV1")?))
        },
    )
}

fn member_set<'a>(set: &'a Json, key: &str) -> Option<&'a Json> {
    set.get(&smol_str::format_smolstr!("f:{key}"))
}

/// An item is named by its keys (`k:{"name":"web"}`) or, in a set, by its value (`v:"web"`).
fn item_set<'a>(set: &'a Json, item: &Json) -> Option<&'a Json> {
    let has_key = |(key, value): &(SmolStr, Json)| match item.get(key) {
        Some(own) => own.equals(value),
        None => matches!(value, Json::Int(0) | Json::Bool(false)) || value.as_str() == Some(""),
    };
    let names_item = |name: &str| match name
        .split_once(':')
        .map(|(form, json)| (form, serde_json::from_str(json)))
    {
        Some(("k", Ok::<Json, _>(keys))) => keys.entries().iter().all(has_key),
        Some(("v", Ok(value))) => value.equals(item),
        _ => false,
    };
    set.entries().iter().find(|(name, _)| names_item(name)).map(|(_, below)| below)
}

/// Prints as `kubectl`, or as `kubectl (scale)` for a write through a subresource.
impl fmt::Display for FieldManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subresource {
            Some(subresource) => write!(f, "{} ({subresource})", self.name),
            None => f.write_str(&self.name),
        }
    }
}
