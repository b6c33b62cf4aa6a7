//! An action on a field, restated in terms of what the resource's block says.

use kubetf_hcl::{Data, Span, Value};
use kubetf_kubernetes::{FieldEdit, FieldPath, Json, JsonMap, Step};
use kubetf_provider::convert::child;
use kubetf_provider::{Family, typed};

use crate::object::Object;
use crate::{Action, Finding};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Operation {
    /// In the object's [`tree`].
    pub path: FieldPath,
    pub verb: Verb,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Verb {
    Set(Json),
    Remove,
    /// To a path with the same parent, it is a rename.
    Move(FieldPath),
    Wrap,
    /// Moves a Secret's `stringData` to this path.
    Encode(FieldPath),
}

/// The resource's arguments and blocks, with `yaml_body` read as the object that it spells.
pub(super) fn tree(object: &Object) -> Value {
    let body = &object.instance().body;
    let Some(arguments) = body.as_object().filter(|_| object.desired.family == Family::Kubectl)
    else {
        return body.clone();
    };
    let entries = arguments.entries().iter().map(|entry| match entry.key.as_str() {
        "yaml_body" => entry.with_value(object.desired.written.clone()),
        _ => entry.clone(),
    });
    Value::object(entries.collect(), arguments.is_open, body.origin)
}

pub(super) fn value_at<'a>(tree: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(tree, child)
}

impl Operation {
    /// `None` for an action of another sort, and for one that would write or copy a sensitive
    /// value.
    pub fn of(object: &Object, finding: &Finding, action: &Action) -> Option<Operation> {
        let field = |path: &FieldPath| spell(object, path, None).map(|(path, _)| path);
        let at = |span: &Span| path_of(&tree(object), *span, object.header());
        let is_sensitive = |path: &FieldPath| object.desired.is_sensitive(path);
        let (path, verb) = match action {
            Action::EditField(path, FieldEdit::Set(value)) if !is_sensitive(path) => {
                let (path, value) = spell(object, path, Some(value))?;
                (path, Verb::Set(value?))
            }
            Action::EditField(path, FieldEdit::Remove) => (field(path)?, Verb::Remove),
            Action::EditField(path, FieldEdit::Rename(name)) => {
                (field(path)?, Verb::Move(field(&path.parent()?.key(name.clone()))?))
            }
            Action::EditField(from, FieldEdit::Move(to))
                if !is_sensitive(from) && !is_sensitive(to) =>
            {
                (field(from)?, Verb::Move(field(to)?))
            }
            Action::EditField(path, FieldEdit::WrapInList) => (field(path)?, Verb::Wrap),
            Action::EncodeStringData => (
                field(&FieldPath::from_dotted("stringData"))?,
                Verb::Encode(field(&FieldPath::from_dotted("data"))?),
            ),
            Action::RenameAt(span, name) => {
                let path = named(at(span)?);
                (path.clone(), Verb::Move(path.parent()?.key(name.clone())))
            }
            Action::RemoveAt(span) => (at(span)?, Verb::Remove),
            Action::SetAt(span, value) if !finding.path.as_ref().is_some_and(is_sensitive) => {
                (at(span)?, Verb::Set(value.clone()))
            }
            Action::InsertAt(span, name, value) => {
                (at(span)?.key(name.clone()), Verb::Set(value.clone()))
            }
            Action::InsertBlockAt(span, name) => (
                at(span)?.key(name.clone()),
                Verb::Set(Json::List([Json::Map(JsonMap::default())].into())),
            ),
            _ => return None,
        };
        let hides = matches!(verb, Verb::Set(_))
            && value_at(&tree(object), &path.0).is_some_and(Value::contains_sensitive);
        (!hides).then_some(Operation { path, verb })
    }

    /// Whether making it may change what stands at `path`.
    pub fn covers(&self, path: &FieldPath) -> bool {
        self.path.overlaps(path)
            || matches!(&self.verb, Verb::Move(to) | Verb::Encode(to) if to.overlaps(path))
    }

    /// Whether the two want the same, each for its own field.
    pub fn agrees_with(&self, other: &Operation) -> bool {
        match (&self.verb, &other.verb) {
            (Verb::Move(ours), Verb::Move(theirs)) => ours.0.last() == theirs.0.last(),
            (Verb::Encode(_), Verb::Encode(_)) => true,
            (ours, theirs) => ours == theirs,
        }
    }
}

/// A path and a value of the API, as the resource's family writes them.
pub(super) fn spell(
    object: &Object,
    path: &FieldPath,
    value: Option<&Json>,
) -> Option<(FieldPath, Option<Json>)> {
    let argument = match object.desired.family {
        Family::Manifest => "manifest",
        Family::Kubectl => "yaml_body",
        Family::Typed | Family::Partial => return typed::to_argument(&object.desired, path, value),
    };
    let steps = [Step::Key(argument.into())].into_iter().chain(path.0.iter().cloned());
    Some((FieldPath(steps.collect()), value.map(Json::without_nulls)))
}

/// The path of the key, block or item that is written at `span`.
pub(super) fn path_of(tree: &Value, span: Span, header: Span) -> Option<FieldPath> {
    fn search(value: &Value, span: Span, path: &FieldPath) -> Option<FieldPath> {
        match &value.data {
            Data::Object(object) => object.entries().iter().find_map(|entry| {
                let path = path.key(entry.key.clone());
                let is_here = entry.key_span == span || entry.value_span == span;
                search(&entry.value, span, &path).or(is_here.then_some(path))
            }),
            Data::List(list) => list.items.iter().enumerate().find_map(|(index, item)| {
                if item.origin == span {
                    Some(path.index(index))
                } else {
                    search(item, span, &path.index(index))
                }
            }),
            _ => None,
        }
    }
    if span == header {
        Some(FieldPath::default())
    } else {
        search(tree, span, &FieldPath::default())
    }
}

/// A block's header stands for one item of a list, but its name is the list's.
fn named(mut path: FieldPath) -> FieldPath {
    path.0.pop_if(|step| matches!(step, Step::Index(_)));
    path
}
