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

pub(crate) use report::ErrorList;

use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::{Json, JsonMap};
use crate::path::{FieldPath, Step};
use crate::schema::Schema;
use crate::{ownership, rules};

#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    /// For a missing field, where it would be.
    pub path: FieldPath,
    pub kind: FieldErrorKind,
    pub message: String,
    /// The message with no value quoted.
    pub masked_message: String,
    /// The fields whose values `message` and `hint` reveal.
    pub quoted_paths: Vec<FieldPath>,
    pub edit: Option<FieldEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldErrorKind {
    UnknownField,
    MissingField,
    WrongType,
    InvalidValue,
    /// Two items of a built-in keyed list have one key. Only a server-side apply refuses this.
    DuplicateKey,
    /// A rule was too costly to evaluate.
    Limit,
    /// The server refuses a change to the field.
    Immutable,
    /// A webhook, a policy or the server's own admission refuses the object.
    Admission,
    /// The server accepts the object, with a warning.
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FieldEdit {
    Rename(SmolStr),
    /// The key belongs at this path.
    Move(FieldPath),
    /// A value to write at the violation's path.
    Set(Json),
    WrapInList,
    Remove,
}

/// `old` is the live object. What the server has accepted there is not held against an update that
/// keeps it. Rules that compare with `old` are left to [`crate::immutable`].
pub fn validate(object: &Json, kind: &ApiResource, old: Option<&Json>) -> Vec<FieldError> {
    let mut found = run_stages(object, kind, old);
    if let Some(old) = old.filter(|_| !found.is_empty()) {
        let accepted = if kind.is_custom { Vec::new() } else { run_stages(old, kind, None) };
        let is_accepted = |violation: &FieldError| {
            violation.kind == FieldErrorKind::InvalidValue
                && accepted.iter().any(|it| it.message == violation.message)
        };
        found.retain(|it| {
            !is_accepted(it)
                && !is_set_by_another_manager(it, old)
                && !is_waived(it, kind, object, old)
        });
    }
    found
}

fn run_stages(object: &Json, kind: &ApiResource, old: Option<&Json>) -> Vec<FieldError> {
    let mut report = ErrorList::new(&kind.gvk);
    // A write to the object leaves a status subresource alone.
    let ignores_status =
        kind.has_status || !kind.is_custom && kind.schema.property("status").is_some();
    let object = if ignores_status {
        object.with_field(&[Step::Key("status".into())], None)
    } else {
        object.clone()
    };
    shape::check(&Field::root(&object), kind, &mut report);

    let mut object = with_errors_unknown(object, &report.items);
    if kind.is_custom {
        object = with_defaults(&object, &kind.schema);
    }
    let faulted = report.items.len();
    values::check(&Field::root(&object), kind, old, &mut report);

    let object = with_errors_unknown(object, &report.items[faulted..]);
    rules::check(&Field::root(&object), kind, &mut report);
    if kind.is_custom {
        cel::check(&object, kind, old, &mut report);
    }
    report.finish()
}

/// Makes each faulted field unknown, and for a misspelt key the field that was meant.
fn with_errors_unknown(object: Json, faults: &[FieldError]) -> Json {
    faults.iter().filter(|fault| fault.kind != FieldErrorKind::DuplicateKey).fold(
        object,
        |object, fault| {
            let meant = match (fault.kind, &fault.edit, fault.path.parent()) {
                (FieldErrorKind::UnknownField, Some(FieldEdit::Rename(name)), Some(parent)) => {
                    parent.key(name.clone())
                }
                (FieldErrorKind::UnknownField, Some(FieldEdit::Move(to)), _) => to.clone(),
                _ => fault.path.clone(),
            };
            // Parents that a moved key would bring are unknown too, or their other fields would be
            // missed.
            let written = (0..meant.0.len()).take_while(|&depth| {
                let parent = meant.0[..depth].iter().try_fold(&object, Json::child);
                parent.is_some_and(|parent| *parent != Json::Null)
            });
            object.with_field(&meant.0[..written.count()], Some(Json::Unknown))
        },
    )
}

/// As the server prepares a custom resource: undeclared keys and nulls go, and defaults come.
pub(crate) fn with_defaults(value: &Json, schema: &Schema) -> Json {
    match value {
        Json::List(items) => match schema.items() {
            Some(schema) => {
                Json::List(items.iter().map(|item| with_defaults(item, schema)).collect())
            }
            None => value.clone(),
        },
        Json::Map(map) if !schema.is_free_form() && schema.short_name() != "ObjectMeta" => {
            let defaults = schema.properties().filter_map(|(key, property)| {
                let default =
                    property.default.as_ref().filter(|_| !map.open && property.name.is_empty())?;
                Some((key.clone(), with_defaults(default, property)))
            });
            let written =
                map.entries().iter().filter_map(|(key, member)| match schema.member(key) {
                    Some(schema) if *member == Json::Null && !schema.nullable => None,
                    Some(schema) => Some((key.clone(), with_defaults(member, schema))),
                    None => schema.preserve_unknown_fields.then(|| (key.clone(), member.clone())),
                });
            Json::Map(defaults.chain(written).collect::<JsonMap>().with_open(map.open))
        }
        _ => value.clone(),
    }
}

/// The rules that the server applies to a new object and not to this update.
fn is_waived(violation: &FieldError, kind: &ApiResource, object: &Json, old: &Json) -> bool {
    let path = &violation.path;
    match (kind.gvk.group.as_str(), kind.gvk.kind.as_str()) {
        // A change of type clears the fields that the new type forbids, if the update leaves them
        // as they are.
        ("", "Service") => {
            violation.kind == FieldErrorKind::InvalidValue
                && violation.edit == Some(FieldEdit::Remove)
                && object.at(path) == old.at(path)
        }
        ("networking.k8s.io", "Ingress") => {
            violation.quoted_paths.contains(&FieldPath::from_dotted("spec.ingressClassName"))
                && path.0.len() > 2
        }
        _ => false,
    }
}

/// A required field that a controller or a person has set outlives an update that does not mention
/// it.
fn is_set_by_another_manager(violation: &FieldError, old: &Json) -> bool {
    const PROVIDERS: [&str; 4] = ["Terraform", "HashiCorp", "kubectl", "terraform-provider"];
    let is_provider = |name: &str| PROVIDERS.contains(&name) || name.starts_with(PROVIDERS[3]);
    violation.kind == FieldErrorKind::MissingField
        && old.at(&violation.path).is_some()
        && ownership::managers(old, &violation.path)
            .iter()
            .any(|manager| !is_provider(&manager.name))
}

/// A value of a custom resource, with its counterpart in the live object.
#[derive(Clone)]
pub(crate) struct Correlated<'a> {
    pub field: Field<'a>,
    pub schema: &'a Schema,
    pub old: Option<&'a Json>,
    /// It lies in a value that the update leaves as it is. The server then lets its faults stand
    /// ("ratcheting").
    in_unchanged: bool,
}

impl<'a> Correlated<'a> {
    pub fn root(field: &Field<'a>, schema: &'a Schema, old: Option<&'a Json>) -> Correlated<'a> {
        Correlated { field: field.clone(), schema, old, in_unchanged: false }
    }

    pub fn is_unchanged(&self) -> bool {
        self.in_unchanged || self.old.is_some_and(|old| old.equals(self.field.value))
    }

    /// The members and items that have a schema. Only the items of a keyed list have counterparts.
    pub fn children(&self) -> impl Iterator<Item = Correlated<'a>> {
        let members = self.field.entries().filter_map(|(key, field)| {
            let old = self.old.and_then(|old| old.get(key));
            Some(Correlated {
                field,
                schema: self.schema.member(key)?,
                old,
                in_unchanged: self.in_unchanged,
            })
        });
        let in_unchanged = !self.field.value.items().is_empty() && self.is_unchanged();
        let items = self.field.items().filter_map(move |field| {
            let olds = self
                .old
                .filter(|_| self.schema.list_type == crate::ListType::Map)
                .map_or(&[][..], Json::items);
            let old = olds.iter().find(|old| self.schema.is_same_item(field.value, old));
            Some(Correlated { field, schema: self.schema.items()?, old, in_unchanged })
        });
        members.chain(items)
    }
}
