//! Restates an action on a field in terms of the resource's arguments, and tells whether an edit
//! has carried it out.

use kubetf_hcl::{Data, Span, Value};
use kubetf_kubernetes::{FieldEdit, FieldPath, Json, JsonMap, Step};

use super::compare::is_about;
use super::values::{is_loosely_equal, is_unchanged, value_at};
use crate::object::Object;
use crate::{Action, Analysis, CheckedObject, Code, Finding};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Operation {
    /// A path in the object's argument tree.
    pub path: FieldPath,
    pub edit: ArgumentEdit,
}

/// What happens to an argument. A [`FieldEdit`] has the API's names and values, and this has those
/// that the resource's block uses.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum ArgumentEdit {
    Set(Json),
    Remove,
    /// A move to a path with the same parent is a rename.
    Move(FieldPath),
    WrapInList,
    /// Moves a Secret's `stringData` to this path, and encodes its values.
    Encode(FieldPath),
}

impl Operation {
    /// Returns `None` for an action that edits no field, and for one that would write or copy a
    /// sensitive value.
    pub fn of(object: &Object, finding: &Finding, action: &Action) -> Option<Operation> {
        let (path, edit) = match action {
            Action::EditField(path, edit) => restate_field_edit(object, path, edit)?,
            Action::EncodeStringData => {
                let from = argument_path(object, &FieldPath::from_dotted("stringData"))?;
                let to = argument_path(object, &FieldPath::from_dotted("data"))?;
                (from, ArgumentEdit::Encode(to))
            }
            Action::RenameAt(span, name) => {
                let mut from = path_at(object, *span)?;
                // A block's header is one item of a list, but its name is that of the whole list.
                from.0.pop_if(|step| matches!(step, Step::Index(_)));
                let to = from.parent()?.key(name.clone());
                (from, ArgumentEdit::Move(to))
            }
            Action::RemoveAt(span) => (path_at(object, *span)?, ArgumentEdit::Remove),
            Action::SetAt(span, value) => {
                if finding.path.as_ref().is_some_and(|path| object.desired.is_sensitive(path)) {
                    return None;
                }
                (path_at(object, *span)?, ArgumentEdit::Set(value.clone()))
            }
            Action::InsertAt(span, name, value) => {
                (path_at(object, *span)?.key(name.clone()), ArgumentEdit::Set(value.clone()))
            }
            Action::InsertBlockAt(span, name) => {
                let one_empty_block = Json::List([Json::Map(JsonMap::default())].into());
                (path_at(object, *span)?.key(name.clone()), ArgumentEdit::Set(one_empty_block))
            }

            Action::Wrap(..)
            | Action::ForceConflicts
            | Action::AddComputedField(_)
            | Action::IgnoreChanges(_)
            | Action::StopIgnoring(_)
            | Action::AddWaitField(_)
            | Action::AddMovedOrImport { .. }
            | Action::ReplaceMove { .. }
            | Action::AddImport
            | Action::AddRemoved(_)
            | Action::Migrate(_)
            | Action::Run(_) => return None,
        };

        if matches!(edit, ArgumentEdit::Set(_))
            && value_at(&object.desired.argument_tree(), &path.0)
                .is_some_and(Value::contains_sensitive)
        {
            return None;
        }
        Some(Operation { path, edit })
    }

    /// Whether the operation may change what stands at `path`.
    pub fn covers(&self, path: &FieldPath) -> bool {
        let destination = match &self.edit {
            ArgumentEdit::Move(to) | ArgumentEdit::Encode(to) => Some(to),
            ArgumentEdit::Set(_) | ArgumentEdit::Remove | ArgumentEdit::WrapInList => None,
        };
        self.path.overlaps(path) || destination.is_some_and(|to| to.overlaps(path))
    }

    /// The operations that the object's own findings of this code propose.
    pub fn proposed_for(analysis: &Analysis, object: &CheckedObject, code: Code) -> Vec<Operation> {
        let mut operations = Vec::new();
        for finding in object.findings.iter().chain(analysis.findings_at(object.address())) {
            if finding.code == code && is_about(finding, object) {
                let actions = finding.fixes.iter().map(|proposed| &proposed.action);
                operations
                    .extend(actions.filter_map(|action| Operation::of(object, finding, action)));
            }
        }
        operations
    }

    /// Whether two operations do the same, each to its own field.
    pub fn agrees_with(&self, other: &Operation) -> bool {
        match (&self.edit, &other.edit) {
            (ArgumentEdit::Move(ours), ArgumentEdit::Move(theirs)) => {
                ours.0.last() == theirs.0.last()
            }
            (ArgumentEdit::Encode(_), ArgumentEdit::Encode(_)) => true,
            (ours, theirs) => ours == theirs,
        }
    }

    /// Whether the argument tree `after` is what the operation makes of `before`. An edit that
    /// only makes the field unknown does not count.
    pub fn is_done(&self, before: &Value, after: &Value) -> bool {
        let path = &self.path.0;
        let is_below_unknown = (0..path.len())
            .any(|depth| value_at(after, &path[..depth]).is_some_and(Value::is_unknown));
        if is_below_unknown {
            return false;
        }

        let old = value_at(before, path);
        let new = value_at(after, path);
        match &self.edit {
            ArgumentEdit::Set(value) => new.is_some_and(|new| is_loosely_equal(new, value)),
            ArgumentEdit::Remove => is_removed(before, after, path),
            ArgumentEdit::Move(to) => {
                // Renamed blocks may have joined others of the new name.
                let has_joined_others = value_at(before, &to.0).is_some();
                new.is_none() && (has_joined_others || is_kept(old, value_at(after, &to.0)))
            }
            ArgumentEdit::WrapInList => is_kept(old, new.and_then(|list| list.as_items()?.first())),
            ArgumentEdit::Encode(to) => new.is_none() && value_at(after, &to.0).is_some(),
        }
    }
}

fn is_kept(old: Option<&Value>, new: Option<&Value>) -> bool {
    old.zip(new).is_some_and(|(old, new)| is_unchanged(old, new))
}

fn is_removed(before: &Value, after: &Value, path: &[Step]) -> bool {
    let Some((Step::Index(index), list)) = path.split_last() else {
        return value_at(after, path)
            .is_none_or(|value| value.is_null() || value.as_items().is_some_and(<[_]>::is_empty));
    };

    // Removing an item shifts the later ones, and nothing else may happen to the list.
    let old_items = value_at(before, list).and_then(Value::as_items).unwrap_or_default();
    let new_items = value_at(after, list).and_then(Value::as_items).unwrap_or_default();
    let kept = old_items.iter().enumerate().filter(|(position, _)| position != index);
    old_items.len() == new_items.len() + 1
        && kept.zip(new_items).all(|((_, old), new)| is_unchanged(old, new))
}

fn restate_field_edit(
    object: &Object,
    path: &FieldPath,
    field_edit: &FieldEdit,
) -> Option<(FieldPath, ArgumentEdit)> {
    let desired = &object.desired;
    if let Some(config) = desired.release_config() {
        let (path, edit) = config.restate_edit(&object.instance().body, path, field_edit)?;
        let edit = match edit {
            FieldEdit::Set(value) => ArgumentEdit::Set(value),
            FieldEdit::Remove => ArgumentEdit::Remove,
            FieldEdit::Rename(name) => ArgumentEdit::Move(path.parent()?.key(name)),
            FieldEdit::Move(to) => ArgumentEdit::Move(to),
            FieldEdit::WrapInList => ArgumentEdit::WrapInList,
        };
        return Some((path, edit));
    }
    let edit = match field_edit {
        FieldEdit::Set(value) => {
            if desired.is_sensitive(path) {
                return None;
            }
            let (path, value) = desired.to_argument(path, Some(value))?;
            return Some((path, ArgumentEdit::Set(value?)));
        }
        FieldEdit::Remove => ArgumentEdit::Remove,
        FieldEdit::Rename(name) => {
            ArgumentEdit::Move(argument_path(object, &path.parent()?.key(name.clone()))?)
        }
        FieldEdit::Move(to) => {
            if desired.is_sensitive(path) || desired.is_sensitive(to) {
                return None;
            }
            ArgumentEdit::Move(argument_path(object, to)?)
        }
        FieldEdit::WrapInList => ArgumentEdit::WrapInList,
    };
    Some((argument_path(object, path)?, edit))
}

/// Where the resource's arguments have a field of the API.
pub(super) fn argument_path(object: &Object, path: &FieldPath) -> Option<FieldPath> {
    let (path, _) = object.desired.to_argument(path, None)?;
    Some(path)
}

/// The path, in the argument tree, of the key, block or item that is written at `span`.
pub(super) fn path_at(object: &Object, span: Span) -> Option<FieldPath> {
    let root = FieldPath::default();
    if span == object.header() {
        return Some(root);
    }
    find_span(&object.desired.argument_tree(), span, &root)
}

fn find_span(value: &Value, span: Span, path: &FieldPath) -> Option<FieldPath> {
    match &value.data {
        Data::Object(object) => {
            for entry in object.entries() {
                let path = path.key(entry.key.clone());
                if let Some(inner) = find_span(&entry.value, span, &path) {
                    return Some(inner);
                }
                if entry.key_span == span || entry.value_span == span {
                    return Some(path);
                }
            }
        }
        Data::List(list) => {
            for (index, item) in list.items.iter().enumerate() {
                let path = path.index(index);
                if item.origin == span {
                    return Some(path);
                }
                if let Some(inner) = find_span(item, span, &path) {
                    return Some(inner);
                }
            }
        }
        _ => {}
    }
    None
}
