//! What the API server would refuse or drop in an object.
//!
//! It goes in stages: keys and types, then what the schema asks of values, then rules across
//! fields. A field that one stage faults is unknown to the next, so that one cause gives one
//! violation.

pub(crate) mod cel;
pub(crate) mod formats;
mod report;
mod shape;
mod values;

use smol_str::SmolStr;

pub(crate) use report::Report;

use crate::field::Field;
use crate::kind::Kind;
use crate::node::{Map, Node};
use crate::path::{FieldPath, Step};
use crate::schema::Schema;
use crate::{ownership, rules};

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// For a missing field, where it would be.
    pub path: FieldPath,
    pub kind: ViolationKind,
    pub message: String,
    /// The message with no value quoted.
    pub masked: String,
    /// The fields whose values `message` and `hint` reveal.
    pub quotes: Vec<FieldPath>,
    pub hint: Option<Hint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    UnknownField,
    MissingField,
    WrongType,
    InvalidValue,
    /// Two items of a built-in keyed list have one key. Only a server-side apply refuses this.
    DuplicateKey,
    /// A rule was too costly to evaluate.
    Limit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hint {
    Rename(SmolStr),
    /// The key belongs at this path.
    Move(FieldPath),
    /// A value to write at the violation's path.
    Set(Node),
    WrapInList,
    Remove,
}

/// `old` is the live object. What the server has accepted there is not held against an update that
/// keeps it. Rules that compare with `old` are left to [`crate::immutable`].
pub fn validate(object: &Node, kind: &Kind, old: Option<&Node>) -> Vec<Violation> {
    let mut found = violations(object, kind, old);
    if let Some(old) = old.filter(|_| !found.is_empty()) {
        let accepted = if kind.is_custom { Vec::new() } else { violations(old, kind, None) };
        let is_accepted = |violation: &Violation| {
            violation.kind == ViolationKind::InvalidValue
                && accepted.iter().any(|it| it.message == violation.message)
        };
        found.retain(|it| {
            !is_accepted(it)
                && !is_supplied_by_another(it, old)
                && !is_waived(it, kind, object, old)
        });
    }
    found
}

fn violations(object: &Node, kind: &Kind, old: Option<&Node>) -> Vec<Violation> {
    let mut report = Report::new(&kind.gvk);
    // A write to the object leaves a status subresource alone.
    let ignores_status =
        kind.has_status || !kind.is_custom && kind.schema.property("status").is_some();
    let object = if ignores_status {
        object.with(&[Step::Key("status".into())], None)
    } else {
        object.clone()
    };
    shape::check(&Field::root(&object), kind, &mut report);

    let mut object = blur(object, &report.found);
    if kind.is_custom {
        object = with_defaults(&object, &kind.schema);
    }
    let faulted = report.found.len();
    values::check(&Field::root(&object), kind, old, &mut report);

    let object = blur(object, &report.found[faulted..]);
    rules::check(&Field::root(&object), kind, &mut report);
    if kind.is_custom {
        cel::check(&object, kind, old, &mut report);
    }
    report.finish()
}

/// Makes each faulted field unknown, and for a misspelt key the field that was meant.
fn blur(object: Node, faults: &[Violation]) -> Node {
    faults.iter().filter(|fault| fault.kind != ViolationKind::DuplicateKey).fold(
        object,
        |object, fault| {
            let meant = match (fault.kind, &fault.hint, fault.path.parent()) {
                (ViolationKind::UnknownField, Some(Hint::Rename(name)), Some(parent)) => {
                    parent.key(name.clone())
                }
                (ViolationKind::UnknownField, Some(Hint::Move(to)), _) => to.clone(),
                _ => fault.path.clone(),
            };
            // Parents that a moved key would bring are unknown too, or their other fields would be
            // missed.
            let written = (0..meant.0.len()).take_while(|&depth| {
                let parent = meant.0[..depth].iter().try_fold(&object, Node::step);
                parent.is_some_and(|parent| *parent != Node::Null)
            });
            object.with(&meant.0[..written.count()], Some(Node::Unknown))
        },
    )
}

/// As the server prepares a custom resource: undeclared keys and nulls go, and defaults come.
pub(crate) fn with_defaults(value: &Node, schema: &Schema) -> Node {
    match value {
        Node::List(items) => match schema.items() {
            Some(schema) => {
                Node::List(items.iter().map(|item| with_defaults(item, schema)).collect())
            }
            None => value.clone(),
        },
        Node::Map(map) if !schema.is_free_form() && schema.short_name() != "ObjectMeta" => {
            let defaults = schema.properties().filter_map(|(key, property)| {
                let default =
                    property.default.as_ref().filter(|_| !map.open && property.name.is_empty())?;
                Some((key.clone(), with_defaults(default, property)))
            });
            let written =
                map.entries().iter().filter_map(|(key, member)| match schema.member(key) {
                    Some(schema) if *member == Node::Null && !schema.nullable => None,
                    Some(schema) => Some((key.clone(), with_defaults(member, schema))),
                    None => schema.preserve_unknown.then(|| (key.clone(), member.clone())),
                });
            Node::Map(defaults.chain(written).collect::<Map>().with_open(map.open))
        }
        _ => value.clone(),
    }
}

/// The rules that the server applies to a new object and not to this update.
fn is_waived(violation: &Violation, kind: &Kind, object: &Node, old: &Node) -> bool {
    let path = &violation.path;
    match (kind.gvk.group.as_str(), kind.gvk.kind.as_str()) {
        // A change of type clears the fields that the new type forbids, if the update leaves them
        // as they are.
        ("", "Service") => {
            violation.kind == ViolationKind::InvalidValue
                && violation.hint == Some(Hint::Remove)
                && object.at(path) == old.at(path)
        }
        ("networking.k8s.io", "Ingress") => {
            violation.quotes.contains(&FieldPath::dotted("spec.ingressClassName"))
                && path.0.len() > 2
        }
        _ => false,
    }
}

/// A required field that a controller or a person has set outlives an update that does not mention
/// it.
fn is_supplied_by_another(violation: &Violation, old: &Node) -> bool {
    const PROVIDERS: [&str; 4] = ["Terraform", "HashiCorp", "kubectl", "terraform-provider"];
    let is_provider = |name: &str| PROVIDERS.contains(&name) || name.starts_with(PROVIDERS[3]);
    violation.kind == ViolationKind::MissingField
        && old.at(&violation.path).is_some()
        && ownership::managers(old, &violation.path)
            .iter()
            .any(|manager| !is_provider(&manager.name))
}

/// A value of a custom resource, with its counterpart in the live object.
#[derive(Clone)]
pub(crate) struct Pair<'a> {
    pub field: Field<'a>,
    pub schema: &'a Schema,
    pub old: Option<&'a Node>,
    /// It lies in a value that the update leaves as it is. The server then lets its faults stand
    /// ("ratcheting").
    in_unchanged: bool,
}

impl<'a> Pair<'a> {
    pub fn root(field: &Field<'a>, schema: &'a Schema, old: Option<&'a Node>) -> Pair<'a> {
        Pair { field: field.clone(), schema, old, in_unchanged: false }
    }

    pub fn is_unchanged(&self) -> bool {
        self.in_unchanged || self.old.is_some_and(|old| old.equals(self.field.node))
    }

    /// The members and items that have a schema. Only the items of a keyed list have counterparts.
    pub fn children(&self) -> impl Iterator<Item = Pair<'a>> {
        let members = self.field.entries().filter_map(|(key, field)| {
            let old = self.old.and_then(|old| old.get(key));
            Some(Pair {
                field,
                schema: self.schema.member(key)?,
                old,
                in_unchanged: self.in_unchanged,
            })
        });
        let in_unchanged = !self.field.node.items().is_empty() && self.is_unchanged();
        let items = self.field.items().filter_map(move |field| {
            let olds = self
                .old
                .filter(|_| self.schema.list_type == crate::ListType::Map)
                .map_or(&[][..], Node::items);
            let old = olds.iter().find(|old| self.schema.same_entry(field.node, old));
            Some(Pair { field, schema: self.schema.items()?, old, in_unchanged })
        });
        members.chain(items)
    }
}
