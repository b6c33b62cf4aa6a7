//! Predicts the conflicts of a server-side apply.
//!
//! The server merges the body into the live object, and reports each changed or added field that
//! another manager owns. It compares values as they are sent, before it applies defaults or
//! canonical spellings, so `0.5` conflicts with `500m`.

use super::managed_fields::{FieldManager, FieldSet, ManagerOperation, managed_fields};
use crate::api_resource::ApiResource;
use crate::json::Json;
use crate::path::FieldPath;
use crate::schema::{ListType, Schema};

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// The field in the body. An atomic list or map conflicts as a whole.
    pub path: FieldPath,
    /// The same field in the live object, whose lists may be in another order.
    pub live_path: FieldPath,
    pub manager: FieldManager,
    /// The live value. It is `None` if the manager owns a field that the server does not store.
    pub live: Option<Json>,
}

/// Returns a conflict for each field and each of its other owners, if `manager` applies `body`.
/// An unknown value gives none.
///
/// Mirrors `Updater.update` in `sigs.k8s.io/structured-merge-diff/merge`.
pub fn conflicts(live: &Json, body: &Json, manager: &str, resource: &ApiResource) -> Vec<Conflict> {
    let last_applied = if manager == "kubectl" { last_applied(live) } else { None };

    let mut found = Vec::new();
    for (owner, owned) in owners(live) {
        let is_applier = owner.name == manager
            && owner.operation == ManagerOperation::Apply
            && owner.subresource.is_none();
        if is_applier {
            continue;
        }
        let root = Comparison {
            schema: &resource.schema,
            body,
            live: Some(live),
            last_applied: last_applied.as_ref(),
            owned,
            path: FieldPath::default(),
            live_path: FieldPath::default(),
        };
        root.collect_conflicts(&owner, &mut found);
    }
    found.retain(|conflict| !is_ignored(&conflict.path, resource));
    found
}

/// If an object has no managers, the server makes one up that owns all of it.
///
/// Mirrors `skipNonAppliedManager.Apply` in `k8s.io/apimachinery/pkg/util/managedfields/internal`.
fn owners(live: &Json) -> Vec<(FieldManager, OwnedFields<'_>)> {
    let mut owners: Vec<_> =
        managed_fields(live).map(|(manager, set)| (manager, OwnedFields::Set(set))).collect();
    if owners.is_empty() {
        let manager = FieldManager {
            name: "before-first-apply".into(),
            operation: ManagerOperation::Update,
            subresource: None,
            time: None,
        };
        owners.push((manager, OwnedFields::Everything));
    }
    owners
}

/// The manager `kubectl` may take over what a client-side apply wrote and nobody has changed since.
///
/// Mirrors `lastAppliedManager.allowedConflictsFromLastApplied` in
/// `k8s.io/apimachinery/pkg/util/managedfields/internal`.
fn last_applied(live: &Json) -> Option<Json> {
    let annotations = live.at_dotted("metadata.annotations")?;
    let annotation = annotations.get("kubectl.kubernetes.io/last-applied-configuration")?;
    serde_json::from_str(annotation.as_str()?).ok()
}

/// Whether the server leaves this field out when it looks for conflicts.
fn is_ignored(path: &FieldPath, resource: &ApiResource) -> bool {
    path.starts_with(&FieldPath::from_dotted("metadata.creationTimestamp"))
        || (resource.has_status && path.starts_with(&FieldPath::from_dotted("status")))
}

/// What one manager owns at and below one field.
#[derive(Clone, Copy)]
enum OwnedFields<'a> {
    Set(FieldSet<'a>),
    /// Every field that the live object has.
    Everything,
}

impl<'a> OwnedFields<'a> {
    fn member(self, key: &str, live_member: Option<&Json>) -> Option<OwnedFields<'a>> {
        match self {
            OwnedFields::Set(set) => set.member(key).map(OwnedFields::Set),
            OwnedFields::Everything if live_member.is_some() => Some(self),
            OwnedFields::Everything => None,
        }
    }

    fn item(self, live_item: &Json) -> Option<OwnedFields<'a>> {
        match self {
            OwnedFields::Set(set) => set.item(live_item).map(OwnedFields::Set),
            OwnedFields::Everything => Some(self),
        }
    }

    fn includes_self(self) -> bool {
        match self {
            OwnedFields::Set(set) => set.includes_self(),
            OwnedFields::Everything => true,
        }
    }
}

/// One field of the body, with the same field in each thing that it is compared with.
struct Comparison<'a> {
    schema: &'a Schema,
    body: &'a Json,
    live: Option<&'a Json>,
    last_applied: Option<&'a Json>,
    owned: OwnedFields<'a>,
    path: FieldPath,
    live_path: FieldPath,
}

impl Comparison<'_> {
    fn collect_conflicts(&self, owner: &FieldManager, found: &mut Vec<Conflict>) {
        let is_atomic = self.is_atomic();
        let is_changed = match self.live {
            None => *self.body != Json::Unknown,
            Some(live) => is_atomic && certainly_differs(self.body, live),
        };
        if is_changed && (is_atomic || self.owned.includes_self()) && !self.is_as_last_applied() {
            found.push(Conflict {
                path: self.path.clone(),
                live_path: self.live_path.clone(),
                manager: owner.clone(),
                live: self.live.cloned(),
            });
        }

        if !is_atomic {
            for child in self.owned_members().chain(self.owned_items()) {
                child.collect_conflicts(owner, found);
            }
        }
    }

    /// Whether the value is replaced as a whole, and not merged.
    fn is_atomic(&self) -> bool {
        // A null merges into a map or a keyed list as an empty one would.
        let value = match (self.body, self.live) {
            (Json::Null, Some(live)) => live,
            _ => self.body,
        };
        match value {
            Json::Map(_) => self.schema.atomic || self.schema.short_name() == "RawExtension",
            Json::List(_) => self.schema.list_type == ListType::Atomic,
            _ => true,
        }
    }

    fn is_as_last_applied(&self) -> bool {
        match (self.last_applied, self.live) {
            (Some(applied), Some(live)) => applied.equals(live),
            _ => false,
        }
    }

    fn owned_members(&self) -> impl Iterator<Item = Comparison<'_>> {
        self.body.entries().iter().filter_map(|(key, body)| {
            let live = self.live.and_then(|live| live.get(key));
            Some(Comparison {
                owned: self.owned.member(key, live)?,
                schema: self.schema.member(key).unwrap_or(Schema::any()),
                body,
                live,
                last_applied: self.last_applied.and_then(|applied| applied.get(key)),
                path: self.path.key(key.clone()),
                live_path: self.live_path.key(key.clone()),
            })
        })
    }

    fn owned_items(&self) -> impl Iterator<Item = Comparison<'_>> {
        self.body.items().iter().enumerate().filter_map(|(index, body)| {
            let (live_index, live) = self.find_item(self.live, body)?;
            Some(Comparison {
                owned: self.owned.item(live)?,
                schema: self.schema.items().unwrap_or(Schema::any()),
                body,
                live: Some(live),
                last_applied: self.find_item(self.last_applied, body).map(|(_, item)| item),
                path: self.path.index(index),
                live_path: self.live_path.index(live_index),
            })
        })
    }

    /// Finds an item of the body in another version of the list, and returns it with its index.
    fn find_item<'l>(&self, list: Option<&'l Json>, item: &Json) -> Option<(usize, &'l Json)> {
        list?.items().iter().enumerate().find(|(_, other)| self.schema.is_same_item(item, other))
    }
}

/// Whether the two differ, whatever the unknown parts of `body` turn out to be.
fn certainly_differs(body: &Json, live: &Json) -> bool {
    match (body, live) {
        (Json::Unknown, _) => false,
        (Json::List(body), Json::List(live)) => {
            body.len() != live.len()
                || body.iter().zip(live.iter()).any(|(body, live)| certainly_differs(body, live))
        }
        (Json::Map(body), Json::Map(live)) => {
            let changes_a_key = body.entries().iter().any(|(key, member)| match live.get(key) {
                Some(live_member) => certainly_differs(member, live_member),
                None => *member != Json::Unknown,
            });
            changes_a_key
                || (!body.open && live.entries().iter().any(|(key, _)| body.get(key).is_none()))
        }
        _ => !body.equals(live),
    }
}
