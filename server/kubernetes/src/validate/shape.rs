//! Keys that the schema lacks, and values of the wrong type.

use super::report::subject;
use super::{Hint, Report, ViolationKind};
use crate::field::Field;
use crate::kind::Kind;
use crate::nearest::{nearest, same_but_for_style};
use crate::node::Node;
use crate::path::{FieldPath, Step};
use crate::schema::{Schema, Type};

pub(super) fn check(root: &Field<'_>, kind: &Kind, report: &mut Report<'_>) {
    Shape { root: root.node, kind, report }.visit(root, &kind.schema);
}

struct Shape<'a, 'r> {
    root: &'a Node,
    kind: &'a Kind,
    report: &'a mut Report<'r>,
}

impl Shape<'_, '_> {
    fn visit(&mut self, field: &Field<'_>, schema: &Schema) {
        if !fits(field.node, schema.ty) {
            return self.wrong_type(field, schema);
        }
        let declares_keys =
            !schema.preserve_unknown && (schema.ty == Type::Object || schema.has_properties());
        for (key, member) in field.entries() {
            match schema.member(key) {
                Some(schema) => self.visit(&member, schema),
                None if declares_keys && *member.node != Node::Null => {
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
        let violation = self.report.about(
            ViolationKind::WrongType,
            field,
            format_args!("be {}", schema.ty.describe()),
        );
        if let Some(found) =
            field
                .node
                .as_map()
                .map(|_| "an object")
                .or(matches!(field.node, Node::List(_)).then_some("a list"))
        {
            violation.message += &format!(", not {found}");
            violation.masked.clone_from(&violation.message);
        }
        violation.hint = match (schema.ty, field.node) {
            (Type::Array, value) => {
                schema.items().is_none_or(|items| fits(value, items.ty)).then_some(Hint::WrapInList)
            }
            (Type::String, Node::Int(_) | Node::Float(_) | Node::Bool(_)) => {
                Some(Hint::Set(field.node.to_string().as_str().into()))
            }
            (_, Node::String(text)) => {
                let is_scalar =
                    |value: &Node| matches!(value, Node::Int(_) | Node::Float(_) | Node::Bool(_));
                serde_json::from_str(text)
                    .ok()
                    .filter(|value| is_scalar(value) && fits(value, schema.ty))
                    .map(Hint::Set)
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
        let is_free = |name: &&str| parent.node.get(name).is_none_or(|value| *value == Node::Null);
        let spelling = nearest(key, schema.property_names().filter(is_free));
        let home = match spelling {
            Some(name) if same_but_for_style(key, name) || name.strip_suffix('s') == Some(key) => {
                None
            }
            _ => self.home(&at, key, parent.key(key).node),
        };
        let (advice, hint) = match (home, spelling) {
            (Some(home), _) => (format!("; it belongs at `{home}`"), Some(Hint::Move(home))),
            (_, Some(name)) => {
                (format!("; did you mean `{name}`?"), Some(Hint::Rename(name.into())))
            }
            _ => (String::new(), None),
        };
        let message = format!("`{}` is not a field of {owner}{advice}", key.escape_debug());
        self.report.plain(ViolationKind::UnknownField, at.key(key), message).hint = hint;
    }

    /// The nearest place, a few levels down or any number up, that takes this key and does not have
    /// it yet.
    fn home(&self, from: &FieldPath, key: &str, value: &Node) -> Option<FieldPath> {
        const DEEPEST: usize = 4;
        let takes_key = |parent: &FieldPath| {
            let property = self.kind.schema.at(parent).and_then(|schema| schema.property(key));
            property.is_some_and(|schema| fits(value, schema.ty))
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
            .map(Node::items)
        {
            Some([_]) => Some(path.key(name.clone()).with(Step::Index(0))),
            _ => (property.has_properties() && name != "status").then(|| path.key(name.clone())),
        };
        schema.properties().filter_map(below).collect()
    }
}

fn fits(value: &Node, ty: Type) -> bool {
    match (ty, value) {
        (Type::Any, _) | (_, Node::Null | Node::Unknown) => true,
        (Type::Object, Node::Map(_))
        | (Type::Array, Node::List(_))
        | (Type::Boolean, Node::Bool(_)) => true,
        (Type::String | Type::IntOrString | Type::Quantity, Node::String(_)) => true,
        (Type::Integer | Type::IntOrString, _) => {
            value.as_number().is_some_and(|number| number.fract() == 0.0)
        }
        (Type::Number | Type::Quantity, _) => value.as_number().is_some(),
        _ => false,
    }
}
