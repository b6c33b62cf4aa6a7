//! The ways to mend a violation of a schema or a server rule.

use kubetf_kubernetes::{
    ApiResource, FieldEdit, FieldError, FieldErrorKind, Json, Schema, SchemaType, Step,
    eq_ignoring_style,
};

use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};

pub(super) fn of(object: &Object, kind: &ApiResource, violation: &FieldError) -> Vec<ProposedFix> {
    let path = &violation.path;
    let remove = || ProposedFix::new(format!("Remove `{path}`"), Action::RemoveField(path.clone()));
    let hinted = violation.edit.clone().map(|hint| match hint {
        FieldEdit::Rename(name) => {
            let safe =
                matches!(path.0.last(), Some(Step::Key(key)) if eq_ignoring_style(key, &name));
            ProposedFix {
                title: format!("Change to `{name}`"),
                safe,
                action: Action::RenameField(path.clone(), name),
            }
        }
        FieldEdit::Move(to) => ProposedFix::new(
            format!("Move to `{to}`"),
            Action::MoveField { from: path.clone(), to },
        ),
        FieldEdit::Set(value) => set(object, kind, violation, value),
        FieldEdit::WrapInList => {
            ProposedFix::new("Wrap in a list", Action::WrapInList(path.clone()))
        }
        FieldEdit::Remove => remove(),
    });
    let further = match violation.kind {
        FieldErrorKind::UnknownField => Some(remove()),
        FieldErrorKind::MissingField if hinted.is_none() => insert(object, kind, violation),
        _ => None,
    };
    hinted.into_iter().chain(further).collect()
}

fn set(object: &Object, kind: &ApiResource, violation: &FieldError, value: Json) -> ProposedFix {
    let path = &violation.path;
    let Some(written) = object.prepared.object.at(path).filter(|written| **written != Json::Null)
    else {
        return ProposedFix::new(
            format!("Add `{path}` as {}", value.to_short_string()),
            Action::SetField(path.clone(), value),
        );
    };
    let is_enum = kind.schema.at(path).is_some_and(|schema| !schema.enum_values.is_empty());
    let safe = match (written.as_str(), value.as_str()) {
        (Some(written), Some(meant)) => is_enum && eq_ignoring_style(written, meant),
        (Some(written), None) => written == value.to_string(),
        // YAML has already made `true` of `on`, 1.1 of `1.10` and 8 of `010`: the text that was
        // meant is not certain.
        (None, _) => false,
    };
    ProposedFix {
        title: format!("Change to {}", value.to_short_string()),
        safe,
        action: Action::SetField(path.clone(), value),
    }
}

/// Adds the field with its live value, or else with a placeholder.
fn insert(object: &Object, kind: &ApiResource, violation: &FieldError) -> Option<ProposedFix> {
    let path = &violation.path;
    if object.prepared.object.at(path).is_some_and(|written| *written != Json::Null)
        || object.desired.is_sensitive(path)
    {
        return None;
    }
    let live = object
        .live_object()
        .and_then(|live| live.body.at(path))
        .filter(|live| live.entries().is_empty());
    let (title, value) = match live {
        Some(live) => {
            (format!("Add `{path}` with the live value {}", live.to_short_string()), live.clone())
        }
        None => (format!("Add `{path}` with a placeholder"), placeholder(kind.schema.at(path)?, 4)),
    };
    Some(ProposedFix::new(title, Action::SetField(path.clone(), value)))
}

fn placeholder(schema: &Schema, depth: usize) -> Json {
    if let Some(first) = schema.enum_values.first() {
        return first.clone();
    }
    let below = |schema: Option<&Schema>| Some(placeholder(schema?, depth.checked_sub(1)?));
    match schema.ty {
        SchemaType::String => "change-me".into(),
        SchemaType::Quantity => "1Gi".into(),
        SchemaType::Boolean => Json::Bool(false),
        SchemaType::Integer | SchemaType::Number | SchemaType::IntOrString => {
            Json::Int(schema.range().0.map_or(1, |it| it.ceil() as i64))
        }
        SchemaType::Array => Json::List(below(schema.items()).into_iter().collect()),
        SchemaType::Object | SchemaType::Any => Json::Map(
            schema
                .required
                .iter()
                .filter_map(|name| Some((name.clone(), below(schema.property(name))?)))
                .collect(),
        ),
    }
}
