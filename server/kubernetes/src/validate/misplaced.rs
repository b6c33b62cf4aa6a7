//! Finds the place where an unknown key would be a known one.

use super::shape::has_type;
use crate::field::Field;
use crate::json::Json;
use crate::path::FieldPath;
use crate::schema::Schema;

/// How many levels below a misplaced key its proper place is looked for.
const MAX_SEARCH_DEPTH: usize = 4;

/// Finds the nearest map that could take the key, a few levels below `parent` or any number above
/// it.
pub(super) fn find_parent(
    root: &Json,
    root_schema: &Schema,
    parent: &Field<'_>,
    key: &str,
) -> Option<FieldPath> {
    let entry = Entry { key, value: parent.value.get(key)? };
    let place_at = |path: FieldPath| {
        Some(Place { schema: root_schema.at(&path)?, value: root.at(&path)?, path })
    };
    let start = place_at(parent.path())?;

    let mut descendants = start.children();
    for distance in 1..=MAX_SEARCH_DEPTH.max(start.path.0.len()) {
        if let Some(place) = descendants.iter().find(|place| place.could_take(entry)) {
            return Some(place.path.clone());
        }
        if let Some(depth) = start.path.0.len().checked_sub(distance)
            && let Some(ancestor) = place_at(start.path.prefix(depth))
            && ancestor.could_take(entry)
        {
            return Some(ancestor.path);
        }
        // A parent that is not written is a guess, unless it is adjacent and the only one.
        if distance == 1
            && let [only] = start.unwritten_children_that_take(entry)[..]
        {
            return Some(start.path.key(only));
        }

        if distance == MAX_SEARCH_DEPTH {
            descendants.clear();
        }
        descendants = descendants.iter().flat_map(Place::children).collect();
    }
    None
}

/// The misplaced key, with its value.
#[derive(Clone, Copy)]
struct Entry<'a> {
    key: &'a str,
    value: &'a Json,
}

impl Entry<'_> {
    fn fits(self, parent: &Schema) -> bool {
        parent.property(self.key).is_some_and(|schema| has_type(self.value, schema.ty))
    }
}

/// A field that is written.
struct Place<'a> {
    path: FieldPath,
    schema: &'a Schema,
    value: &'a Json,
}

impl<'a> Place<'a> {
    fn could_take(&self, entry: Entry<'_>) -> bool {
        entry.fits(self.schema) && self.value.get(entry.key).is_none()
    }

    /// Returns the structs directly below, and the item of each list there that has only one.
    fn children(&self) -> Vec<Place<'a>> {
        let mut children = Vec::new();
        for (name, value) in self.value.entries() {
            let Some(schema) = self.schema.property(name) else { continue };
            if let [item] = value.items() {
                let Some(schema) = schema.items() else { continue };
                let path = self.path.key(name.clone()).index(0);
                children.push(Place { path, schema, value: item });
            } else if schema.has_properties() && name != "status" {
                children.push(Place { path: self.path.key(name.clone()), schema, value });
            }
        }
        children
    }

    fn unwritten_children_that_take(&self, entry: Entry<'_>) -> Vec<&'a str> {
        let mut names = Vec::new();
        for (name, schema) in self.schema.properties() {
            if entry.fits(schema) && name != "status" && self.value.get(name).is_none() {
                names.push(name.as_str());
            }
        }
        names
    }
}
