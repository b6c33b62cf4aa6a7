//! The ways to mend a violation of a schema or a server rule.

use kubetf_kubernetes::{
    Hint, Kind, Node, Schema, Step, Type, Violation, ViolationKind, same_but_for_style,
};

use crate::object::Object;
use crate::remedy::{Action, Remedy};

pub(super) fn of(object: &Object, kind: &Kind, violation: &Violation) -> Vec<Remedy> {
    let path = &violation.path;
    let remove = || Remedy::risky(format!("Remove `{path}`"), Action::RemoveField(path.clone()));
    let hinted = violation.hint.clone().map(|hint| match hint {
        Hint::Rename(name) => {
            let safe =
                matches!(path.0.last(), Some(Step::Key(key)) if same_but_for_style(key, &name));
            Remedy {
                title: format!("Change to `{name}`"),
                safe,
                action: Action::RenameField(path.clone(), name),
            }
        }
        Hint::Move(to) => {
            Remedy::risky(format!("Move to `{to}`"), Action::MoveField { from: path.clone(), to })
        }
        Hint::Set(value) => set(object, kind, violation, value),
        Hint::WrapInList => Remedy::risky("Wrap in a list", Action::WrapInList(path.clone())),
        Hint::Remove => remove(),
    });
    let further = match violation.kind {
        ViolationKind::UnknownField => Some(remove()),
        ViolationKind::MissingField if hinted.is_none() => insert(object, kind, violation),
        _ => None,
    };
    hinted.into_iter().chain(further).collect()
}

fn set(object: &Object, kind: &Kind, violation: &Violation, value: Node) -> Remedy {
    let path = &violation.path;
    let Some(written) = object.prepared.object.at(path).filter(|written| **written != Node::Null)
    else {
        return Remedy::risky(
            format!("Add `{path}` as {}", value.brief()),
            Action::SetField(path.clone(), value),
        );
    };
    let is_enum = kind.schema.at(path).is_some_and(|schema| !schema.enumeration.is_empty());
    let safe = match (written.as_str(), value.as_str()) {
        (Some(written), Some(meant)) => is_enum && same_but_for_style(written, meant),
        (Some(written), None) => written == value.to_string(),
        // YAML has already made `true` of `on`, 1.1 of `1.10` and 8 of `010`: the text that was
        // meant is not certain.
        (None, _) => false,
    };
    Remedy {
        title: format!("Change to {}", value.brief()),
        safe,
        action: Action::SetField(path.clone(), value),
    }
}

/// Adds the field with its live value, or else with a placeholder.
fn insert(object: &Object, kind: &Kind, violation: &Violation) -> Option<Remedy> {
    let path = &violation.path;
    if object.prepared.object.at(path).is_some_and(|written| *written != Node::Null)
        || object.desired.is_sensitive(path)
    {
        return None;
    }
    let live = object
        .present()
        .and_then(|live| live.body.at(path))
        .filter(|live| live.entries().is_empty());
    let (title, value) = match live {
        Some(live) => (format!("Add `{path}` with the live value {}", live.brief()), live.clone()),
        None => (format!("Add `{path}` with a placeholder"), placeholder(kind.schema.at(path)?, 4)),
    };
    Some(Remedy::risky(title, Action::SetField(path.clone(), value)))
}

fn placeholder(schema: &Schema, depth: usize) -> Node {
    if let Some(first) = schema.enumeration.first() {
        return first.clone();
    }
    let below = |schema: Option<&Schema>| Some(placeholder(schema?, depth.checked_sub(1)?));
    match schema.ty {
        Type::String => "change-me".into(),
        Type::Quantity => "1Gi".into(),
        Type::Boolean => Node::Bool(false),
        Type::Integer | Type::Number | Type::IntOrString => {
            Node::Int(schema.range().0.map_or(1, |it| it.ceil() as i64))
        }
        Type::Array => Node::List(below(schema.items()).into_iter().collect()),
        Type::Object | Type::Any => Node::Map(
            schema
                .required
                .iter()
                .filter_map(|name| Some((name.clone(), below(schema.property(name))?)))
                .collect(),
        ),
    }
}
