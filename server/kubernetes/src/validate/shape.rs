//! The first stage of validation: keys that the schema lacks, and values of the wrong type.

use crate::api_resource::ApiResource;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::{FieldEdit, FieldErrorKind};
use crate::json::Json;
use crate::message::subject;
use crate::path::FieldPath;
use crate::schema::{Schema, SchemaType};
use crate::spelling::{eq_ignoring_style, nearest};

/// How many levels below a misplaced key its proper place is looked for.
const MAX_SEARCH_DEPTH: usize = 4;

/// Mirrors `TypedValue.Validate` in `sigs.k8s.io/structured-merge-diff/typed`.
pub(super) fn check(root: &Field<'_>, resource: &ApiResource, errors: &mut ErrorList<'_>) {
    ShapeChecker { root: root.value, resource, errors }.visit(root, &resource.schema);
}

struct ShapeChecker<'a, 'e> {
    root: &'a Json,
    resource: &'a ApiResource,
    errors: &'a mut ErrorList<'e>,
}

impl ShapeChecker<'_, '_> {
    fn visit(&mut self, field: &Field<'_>, schema: &Schema) {
        if !has_type(field.value, schema.ty) {
            self.report_wrong_type(field, schema);
            return;
        }

        let declares_keys = !schema.preserve_unknown_fields
            && (schema.ty == SchemaType::Object || schema.has_properties());
        for (key, member) in field.entries() {
            if let Some(member_schema) = schema.member(key) {
                self.visit(&member, member_schema);
            } else if declares_keys && !member.is_null() {
                self.report_unknown_key(field, schema, key);
            }
        }
        if let Some(item_schema) = schema.items() {
            for item in field.items() {
                self.visit(&item, item_schema);
            }
        }
    }

    fn report_wrong_type(&mut self, field: &Field<'_>, schema: &Schema) {
        // A message quotes a scalar, but only names a collection.
        let actual = match field.value {
            Json::Map(_) => ", not an object",
            Json::List(_) => ", not a list",
            _ => "",
        };
        let must = format!("be {}{actual}", schema.ty.describe());
        let error = self.errors.push_quoting(FieldErrorKind::WrongType, field, must);
        error.edit = conversion(field.value, schema);
    }

    fn report_unknown_key(&mut self, parent: &Field<'_>, schema: &Schema, key: &str) {
        let parent_path = parent.path();
        let owner = match schema.short_name() {
            _ if parent_path.0.is_empty() => self.resource.gvk.kind.to_string(),
            "" => subject(&parent_path),
            name => name.to_owned(),
        };

        let edit = self.correct_key(parent, schema, key);
        let advice = match &edit {
            Some(FieldEdit::Move(destination)) => format!("; it belongs at `{destination}`"),
            Some(FieldEdit::Rename(name)) => format!("; did you mean `{name}`?"),
            _ => String::new(),
        };
        let message = format!("`{}` is not a field of {owner}{advice}", key.escape_debug());
        self.errors.push(FieldErrorKind::UnknownField, parent_path.key(key), message).edit = edit;
    }

    /// Guesses whether an unknown key is misspelt or misplaced. A spelling that differs only in
    /// style or by a plural `s` is the likeliest, then another place, then any other spelling.
    fn correct_key(&self, parent: &Field<'_>, schema: &Schema, key: &str) -> Option<FieldEdit> {
        let unused_names = schema
            .property_names()
            .filter(|name| matches!(parent.value.get(name), None | Some(Json::Null)));
        let spelling = nearest(key, unused_names);
        let is_obvious = spelling.is_some_and(|name| {
            eq_ignoring_style(key, name) || name.strip_suffix('s') == Some(key)
        });

        if !is_obvious
            && let Some(new_parent) = self.find_parent(parent.path(), key, parent.key(key).value)
        {
            return Some(FieldEdit::Move(new_parent.key(key)));
        }
        spelling.map(|name| FieldEdit::Rename(name.into()))
    }

    /// Finds the nearest map that could take the key, a few levels below `start` or any number
    /// above it.
    fn find_parent(&self, start: FieldPath, key: &str, value: &Json) -> Option<FieldPath> {
        let max_distance = MAX_SEARCH_DEPTH.max(start.0.len());
        let mut ancestor = start.parent();
        let mut descendants = vec![start];
        for distance in 1..=max_distance {
            if distance > MAX_SEARCH_DEPTH {
                descendants.clear();
            }
            descendants = descendants.iter().flat_map(|path| self.child_objects(path)).collect();
            let (written, unwritten): (Vec<_>, Vec<_>) = descendants
                .iter()
                .filter(|path| self.could_take(path, key, value))
                .partition(|path| self.root.at(path).is_some());

            if let Some(&path) = written.first() {
                return Some(path.clone());
            }
            if ancestor.as_ref().is_some_and(|path| self.could_take(path, key, value)) {
                return ancestor;
            }
            // A parent that is not written is a guess, unless it is adjacent and the only one.
            if distance == 1
                && let [only] = unwritten[..]
            {
                return Some(only.clone());
            }
            ancestor = ancestor.and_then(|path| path.parent());
        }
        None
    }

    /// Whether the map at `parent` declares the key with the value's type, and lacks it so far.
    fn could_take(&self, parent: &FieldPath, key: &str, value: &Json) -> bool {
        let property = self.resource.schema.at(parent).and_then(|schema| schema.property(key));
        property.is_some_and(|schema| has_type(value, schema.ty))
            && self.root.at(&parent.key(key)).is_none()
    }

    /// Returns the structs directly below `path`, and the item of each list there that has one.
    fn child_objects(&self, path: &FieldPath) -> Vec<FieldPath> {
        let Some(schema) = self.resource.schema.at(path) else { return Vec::new() };
        let Some(value) = self.root.at(path) else { return Vec::new() };

        let mut children = Vec::new();
        for (name, property) in schema.properties() {
            if value.get(name).is_some_and(|list| list.items().len() == 1) {
                children.push(path.key(name.clone()).index(0));
            } else if property.has_properties() && name != "status" {
                children.push(path.key(name.clone()));
            }
        }
        children
    }
}

/// Returns the edit that gives the value the schema's type, if there is an evident one.
fn conversion(value: &Json, schema: &Schema) -> Option<FieldEdit> {
    match (schema.ty, value) {
        (SchemaType::Array, _) if schema.items().is_none_or(|item| has_type(value, item.ty)) => {
            Some(FieldEdit::WrapInList)
        }
        (SchemaType::String, _) if is_number_or_bool(value) => {
            Some(FieldEdit::Set(value.to_string().as_str().into()))
        }
        (_, Json::String(text)) => serde_json::from_str(text)
            .ok()
            .filter(|parsed| is_number_or_bool(parsed) && has_type(parsed, schema.ty))
            .map(FieldEdit::Set),
        _ => None,
    }
}

fn is_number_or_bool(value: &Json) -> bool {
    matches!(value, Json::Int(_) | Json::Float(_) | Json::Bool(_))
}

/// Mirrors `typeValidator.Validate` in `k8s.io/kube-openapi/pkg/validation/validate`.
fn has_type(value: &Json, ty: SchemaType) -> bool {
    if matches!(value, Json::Null | Json::Unknown) {
        return true;
    }
    let is_string = matches!(value, Json::String(_));
    let is_whole_number = value.as_number().is_some_and(|number| number.fract() == 0.0);
    match ty {
        SchemaType::Any => true,
        SchemaType::Object => matches!(value, Json::Map(_)),
        SchemaType::Array => matches!(value, Json::List(_)),
        SchemaType::Boolean => matches!(value, Json::Bool(_)),
        SchemaType::String => is_string,
        SchemaType::Integer => is_whole_number,
        SchemaType::IntOrString => is_whole_number || is_string,
        SchemaType::Number => value.as_number().is_some(),
        SchemaType::Quantity => value.as_number().is_some() || is_string,
    }
}
