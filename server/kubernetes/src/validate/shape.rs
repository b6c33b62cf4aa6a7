//! Keys that the schema lacks, and values of the wrong type.

use super::report::subject;
use super::{ErrorList, FieldEdit, FieldErrorKind};
use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::Json;
use crate::path::{FieldPath, Step};
use crate::schema::{Schema, SchemaType};
use crate::spelling::{eq_ignoring_style, nearest};

pub(super) fn check(root: &Field<'_>, kind: &ApiResource, report: &mut ErrorList<'_>) {
    ShapeChecker { root: root.value, kind, report }.visit(root, &kind.schema);
}

struct ShapeChecker<'a, 'r> {
    root: &'a Json,
    kind: &'a ApiResource,
    report: &'a mut ErrorList<'r>,
}

impl ShapeChecker<'_, '_> {
    fn visit(&mut self, field: &Field<'_>, schema: &Schema) {
        if !has_type(field.value, schema.ty) {
            return self.wrong_type(field, schema);
        }
        let declares_keys = !schema.preserve_unknown_fields
            && (schema.ty == SchemaType::Object || schema.has_properties());
        for (key, member) in field.entries() {
            match schema.member(key) {
                Some(schema) => self.visit(&member, schema),
                None if declares_keys && *member.value != Json::Null => {
                    self.unknown_key(field, schema, key)
                }
                None => {}
            }
        }
        if let Some(schema) = schema.items() {
            field.items().for_each(|item| self.visit(&item, schema));
        }
    }

    fn wrong_type(&mut self, field: &Field<'_>, schema: &Schema) {
        let violation = self.report.push_quoting(
            FieldErrorKind::WrongType,
            field,
            format_args!("be {}", schema.ty.describe()),
        );
        if let Some(found) =
            field
                .value
                .as_map()
                .map(|_| "an object")
                .or(matches!(field.value, Json::List(_)).then_some("a list"))
        {
            violation.message += &format!(", not {found}");
            violation.masked_message.clone_from(&violation.message);
        }
        violation.edit = match (schema.ty, field.value) {
            (SchemaType::Array, value) => schema
                .items()
                .is_none_or(|items| has_type(value, items.ty))
                .then_some(FieldEdit::WrapInList),
            (SchemaType::String, Json::Int(_) | Json::Float(_) | Json::Bool(_)) => {
                Some(FieldEdit::Set(field.value.to_string().as_str().into()))
            }
            (_, Json::String(text)) => {
                let is_scalar =
                    |value: &Json| matches!(value, Json::Int(_) | Json::Float(_) | Json::Bool(_));
                serde_json::from_str(text)
                    .ok()
                    .filter(|value| is_scalar(value) && has_type(value, schema.ty))
                    .map(FieldEdit::Set)
            }
            _ => None,
        };
    }

    fn unknown_key(&mut self, parent: &Field<'_>, schema: &Schema, key: &str) {
        let at = parent.path();
        let owner = match (at.0.is_empty(), schema.short_name()) {
            (true, _) => self.kind.gvk.kind.to_string(),
            (_, "") => subject(&at),
            (_, name) => name.to_owned(),
        };
        let is_free = |name: &&str| parent.value.get(name).is_none_or(|value| *value == Json::Null);
        let spelling = nearest(key, schema.property_names().filter(is_free));
        let home = match spelling {
            Some(name) if eq_ignoring_style(key, name) || name.strip_suffix('s') == Some(key) => {
                None
            }
            _ => self.intended_path(&at, key, parent.key(key).value),
        };
        let (advice, hint) = match (home, spelling) {
            (Some(home), _) => (format!("; it belongs at `{home}`"), Some(FieldEdit::Move(home))),
            (_, Some(name)) => {
                (format!("; did you mean `{name}`?"), Some(FieldEdit::Rename(name.into())))
            }
            _ => (String::new(), None),
        };
        let message = format!("`{}` is not a field of {owner}{advice}", key.escape_debug());
        self.report.push(FieldErrorKind::UnknownField, at.key(key), message).edit = hint;
    }

    /// The nearest place, a few levels down or any number up, that takes this key and does not have
    /// it yet.
    fn intended_path(&self, from: &FieldPath, key: &str, value: &Json) -> Option<FieldPath> {
        const DEEPEST: usize = 4;
        let takes_key = |parent: &FieldPath| {
            let property = self.kind.schema.at(parent).and_then(|schema| schema.property(key));
            property.is_some_and(|schema| has_type(value, schema.ty))
                && self.root.at(&parent.key(key)).is_none()
        };
        let (mut above, mut below) = (from.parent(), vec![from.clone()]);
        for distance in 0..DEEPEST.max(from.0.len()) {
            below = below
                .iter()
                .filter(|_| distance < DEEPEST)
                .flat_map(|path| self.objects_below(path))
                .collect();
            // A parent that is written is likelier than one that is not, and an unwritten one is a
            // guess if far.
            let (written, unwritten): (Vec<_>, Vec<_>) = below
                .iter()
                .filter(|path| takes_key(path))
                .partition(|path| self.root.at(path).is_some());
            let guess = unwritten.first().filter(|_| unwritten.len() == 1 && distance == 0);
            let up = above.as_ref().filter(|path| takes_key(path));
            if let Some(parent) = written.first().copied().or(up).or(guess.copied()) {
                return Some(parent.key(key));
            }
            above = above.and_then(|path| path.parent());
        }
        None
    }

    /// The structs directly below `path`, and the item of each list there that has just one.
    fn objects_below(&self, path: &FieldPath) -> Vec<FieldPath> {
        let (Some(schema), Some(value)) = (self.kind.schema.at(path), self.root.at(path)) else {
            return Vec::new();
        };
        let below = |(name, property): (&smol_str::SmolStr, &Schema)| match value
            .get(name)
            .map(Json::items)
        {
            Some([_]) => Some(path.key(name.clone()).child(Step::Index(0))),
            _ => (property.has_properties() && name != "status").then(|| path.key(name.clone())),
        };
        schema.properties().filter_map(below).collect()
    }
}

fn has_type(value: &Json, ty: SchemaType) -> bool {
    match (ty, value) {
        (SchemaType::Any, _) | (_, Json::Null | Json::Unknown) => true,
        (SchemaType::Object, Json::Map(_))
        | (SchemaType::Array, Json::List(_))
        | (SchemaType::Boolean, Json::Bool(_)) => true,
        (SchemaType::String | SchemaType::IntOrString | SchemaType::Quantity, Json::String(_)) => {
            true
        }
        (SchemaType::Integer | SchemaType::IntOrString, _) => {
            value.as_number().is_some_and(|number| number.fract() == 0.0)
        }
        (SchemaType::Number | SchemaType::Quantity, _) => value.as_number().is_some(),
        _ => false,
    }
}
