//! The first stage of validation: keys that the schema lacks, and values of the wrong type.

use super::misplaced::find_parent;
use crate::api_resource::ApiResource;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::{FieldEdit, FieldErrorKind};
use crate::json::Json;
use crate::message::subject;
use crate::schema::{Schema, SchemaType};
use crate::spelling::{eq_ignoring_style, nearest};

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
            && let Some(new_parent) = find_parent(self.root, &self.resource.schema, parent, key)
        {
            return Some(FieldEdit::Move(new_parent.key(key)));
        }
        spelling.map(|name| FieldEdit::Rename(name.into()))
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
pub(super) fn has_type(value: &Json, ty: SchemaType) -> bool {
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
