//! Reads the entries of `metadata.managedFields`, and the field sets in them.

use std::fmt;

use smol_str::{SmolStr, format_smolstr};

use crate::json::Json;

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

/// A manager prints as `kubectl`, or as `kubectl (scale)` for a write through a subresource.
impl fmt::Display for FieldManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subresource {
            Some(subresource) => write!(f, "{} ({subresource})", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Returns each manager of the live object, with the fields that it owns.
///
/// Mirrors `DecodeManagedFields` in `k8s.io/apimachinery/pkg/util/managedfields/internal`.
pub(super) fn managed_fields(live: &Json) -> impl Iterator<Item = (FieldManager, FieldSet<'_>)> {
    let entries = live.at_dotted("metadata.managedFields").unwrap_or(&Json::Null);
    entries.items().iter().filter_map(parse_entry)
}

fn parse_entry(entry: &Json) -> Option<(FieldManager, FieldSet<'_>)> {
    let operation = match entry.get("operation")?.as_str()? {
        "Apply" => ManagerOperation::Apply,
        _ => ManagerOperation::Update,
    };
    let manager = FieldManager {
        name: entry.string_at("manager").unwrap_or_default(),
        operation,
        subresource: entry.string_at("subresource").filter(|name| !name.is_empty()),
        time: entry.string_at("time"),
    };
    Some((manager, FieldSet(entry.get("fieldsV1")?)))
}

/// A node of a `fieldsV1` tree, which holds what one manager owns at and below one field.
///
/// Its keys are read as by `DeserializePathElement` in
/// `sigs.k8s.io/structured-merge-diff/fieldpath`.
#[derive(Clone, Copy)]
pub(super) struct FieldSet<'a>(&'a Json);

impl<'a> FieldSet<'a> {
    /// Whether the set lists nothing below this field.
    pub fn is_leaf(self) -> bool {
        self.0.entries().is_empty()
    }

    /// Whether the field itself is in the set, and not only some fields below it.
    pub fn includes_self(self) -> bool {
        self.is_leaf() || self.0.get(".").is_some()
    }

    pub fn member(self, key: &str) -> Option<FieldSet<'a>> {
        self.0.get(&format_smolstr!("f:{key}")).map(FieldSet)
    }

    pub fn item(self, item: &Json) -> Option<FieldSet<'a>> {
        let (_, child) = self.0.entries().iter().find(|(element, _)| names_item(element, item))?;
        Some(FieldSet(child))
    }
}

/// An item is named by its keys, as in `k:{"name":"web"}`, or in a set by its value: `v:"web"`.
fn names_item(element: &str, item: &Json) -> bool {
    let Some((prefix, text)) = element.split_once(':') else { return false };
    let Ok(value) = serde_json::from_str::<Json>(text) else { return false };
    match prefix {
        "k" => value.entries().iter().all(|(key, expected)| has_key(item, key, expected)),
        "v" => value.equals(item),
        _ => false,
    }
}

/// The stored item omits a key that has its zero value.
fn has_key(item: &Json, key: &str, expected: &Json) -> bool {
    match item.get(key) {
        Some(actual) => actual.equals(expected),
        None => {
            matches!(expected, Json::Int(0) | Json::Bool(false)) || expected.as_str() == Some("")
        }
    }
}
