//! The fixes for an error of a schema or of a server rule.

use kubetf_finding::{Action, ProposedFix};
use kubetf_kubernetes::{
    ApiResource, FieldEdit, FieldError, FieldErrorKind, FieldPath, Json, Schema, SchemaType, Step,
    eq_ignoring_style,
};

use crate::object::Object;

/// A placeholder fills in required fields down to this depth.
const PLACEHOLDER_DEPTH: usize = 4;

pub(super) fn propose(object: &Object, kind: &ApiResource, error: &FieldError) -> Vec<ProposedFix> {
    let mut fixes = Vec::new();
    if let Some(edit) = &error.edit {
        fixes.push(edit_fix(object, kind, &error.path, edit));
    }
    match error.kind {
        FieldErrorKind::UnknownField => fixes.push(ProposedFix::remove_field(&error.path)),
        FieldErrorKind::MissingField if fixes.is_empty() => {
            fixes.extend(add_field_fix(object, kind, &error.path));
        }
        _ => {}
    }
    fixes
}

fn edit_fix(
    object: &Object,
    kind: &ApiResource,
    path: &FieldPath,
    edit: &FieldEdit,
) -> ProposedFix {
    let written = written_value(object, path);
    let title = match edit {
        FieldEdit::Rename(name) => format!("Change to `{name}`"),
        FieldEdit::Move(to) => format!("Move to `{to}`"),
        FieldEdit::Set(value) if written.is_none() => {
            format!("Add `{path}` as {}", value.to_short_string())
        }
        FieldEdit::Set(value) => format!("Change to {}", value.to_short_string()),
        FieldEdit::WrapInList => "Wrap in a list".to_owned(),
        FieldEdit::Remove => format!("Remove `{path}`"),
    };
    let fix = ProposedFix::new(title, Action::EditField(path.clone(), edit.clone()));
    if keeps_the_meaning(kind, path, written, edit) { fix.safe() } else { fix }
}

/// Whether the edit changes only how a key or a value is spelt.
fn keeps_the_meaning(
    kind: &ApiResource,
    path: &FieldPath,
    written: Option<&Json>,
    edit: &FieldEdit,
) -> bool {
    match edit {
        FieldEdit::Rename(name) => {
            path.0.last().and_then(Step::as_key).is_some_and(|key| eq_ignoring_style(key, name))
        }
        FieldEdit::Set(value) => {
            // YAML has already turned `on` into `true`, `1.10` into 1.1 and `010` into 8. So unless
            // a string is written, the text that was meant is not certain.
            let Some(written) = written.and_then(Json::as_str) else { return false };
            let Some(meant) = value.as_str() else { return written == value.to_string() };
            let is_enum = kind.schema.at(path).is_some_and(|schema| !schema.enum_values.is_empty());
            is_enum && eq_ignoring_style(written, meant)
        }
        FieldEdit::Move(_) | FieldEdit::WrapInList | FieldEdit::Remove => false,
    }
}

/// Adds the field with its live value, or else with a placeholder.
fn add_field_fix(object: &Object, kind: &ApiResource, path: &FieldPath) -> Option<ProposedFix> {
    if written_value(object, path).is_some() || object.desired.is_sensitive(path) {
        return None;
    }
    if let Some(live) = object.live_object().and_then(|live| live.body.at(path))
        && live.entries().is_empty()
    {
        let title = format!("Add `{path}` with the live value {}", live.to_short_string());
        return Some(ProposedFix::new(title, Action::set_field(path.clone(), live.clone())));
    }
    let value = placeholder(kind.schema.at(path)?, PLACEHOLDER_DEPTH);
    let title = format!("Add `{path}` with a placeholder");
    Some(ProposedFix::new(title, Action::set_field(path.clone(), value)))
}

fn written_value<'a>(object: &'a Object, path: &FieldPath) -> Option<&'a Json> {
    object.prepared.object.at(path).filter(|written| !written.is_null())
}

fn placeholder(schema: &Schema, depth: usize) -> Json {
    if let Some(first) = schema.enum_values.first() {
        return first.clone();
    }
    match schema.ty {
        SchemaType::String => "change-me".into(),
        SchemaType::Quantity => "1Gi".into(),
        SchemaType::Boolean => Json::Bool(false),
        SchemaType::Integer | SchemaType::Number | SchemaType::IntOrString => {
            let (minimum, _) = schema.range();
            Json::Int(minimum.map_or(1, |minimum| minimum.ceil() as i64))
        }
        SchemaType::Array => {
            Json::List(nested_placeholder(schema.items(), depth).into_iter().collect())
        }
        SchemaType::Object | SchemaType::Any => {
            let members = schema.required.iter().filter_map(|name| {
                Some((name.clone(), nested_placeholder(schema.property(name), depth)?))
            });
            Json::Map(members.collect())
        }
    }
}

fn nested_placeholder(schema: Option<&Schema>, depth: usize) -> Option<Json> {
    Some(placeholder(schema?, depth.checked_sub(1)?))
}
