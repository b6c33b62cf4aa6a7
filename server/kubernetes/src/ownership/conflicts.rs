//! The conflicts that a server-side apply would meet.
//!
//! The server merges the body into the live object and objects to each changed or added field that
//! another manager holds. It compares values as they are sent, before any defaulting or respelling:
//! `0.5` conflicts with `500m`.

use super::{FieldManager, ManagerOperation, item_set, managed_fields, member_set};
use crate::api_resource::ApiResource;
use crate::json::Json;
use crate::path::FieldPath;
use crate::schema::{ListType, Schema};

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// In the body. For an atomic list or map, the whole of it.
    pub path: FieldPath,
    /// The same field in the live object, whose lists may be in another order.
    pub live_path: FieldPath,
    pub manager: FieldManager,
    /// `None` where the manager holds a field that the server does not store.
    pub live: Option<Json>,
}

/// One for each field and other manager. Unknown values meet no conflict.
pub fn conflicts(live: &Json, body: &Json, manager: &str, kind: &ApiResource) -> Vec<Conflict> {
    let is_own = |other: &FieldManager| {
        other.name == manager
            && other.operation == ManagerOperation::Apply
            && other.subresource.is_none()
    };
    let mut rivals: Vec<_> =
        managed_fields(live).map(|(manager, set)| (manager, OwnedFields::Set(set))).collect();
    if rivals.is_empty() {
        let name = "before-first-apply".into();
        rivals.push((
            FieldManager {
                name,
                operation: ManagerOperation::Update,
                subresource: None,
                time: None,
            },
            OwnedFields::Everything,
        ));
    }
    let last_applied = last_applied(live).filter(|_| manager == "kubectl");
    let mut found = Vec::new();
    for (rival, held) in rivals.iter().filter(|(other, _)| !is_own(other)) {
        let root = Comparison {
            schema: &kind.schema,
            body,
            live: Some(live),
            last_applied: last_applied.as_ref(),
            held: *held,
            path: FieldPath::default(),
            live_path: FieldPath::default(),
        };
        root.compare(rival, &mut found);
    }
    found.retain(|conflict| is_tracked(&conflict.path, kind));
    found
}

/// The manager `kubectl` may take over what a client-side apply wrote and nobody has changed since.
fn last_applied(live: &Json) -> Option<Json> {
    let annotation = live
        .at_dotted("metadata.annotations")?
        .get("kubectl.kubernetes.io/last-applied-configuration")?;
    serde_json::from_str(annotation.as_str()?).ok()
}

fn is_tracked(path: &FieldPath, kind: &ApiResource) -> bool {
    let is_below = |field| path.starts_with(&FieldPath::from_dotted(field));
    !(is_below("metadata.creationTimestamp") || kind.has_status && is_below("status"))
}

#[derive(Clone, Copy)]
enum OwnedFields<'a> {
    Set(&'a Json),
    /// An object with no record of its managers is wholly another's.
    Everything,
}

impl<'a> OwnedFields<'a> {
    fn below(
        self,
        find: impl FnOnce(&'a Json) -> Option<&'a Json>,
        is_live: bool,
    ) -> Option<OwnedFields<'a>> {
        match self {
            OwnedFields::Set(set) => find(set).map(OwnedFields::Set),
            OwnedFields::Everything => is_live.then_some(self),
        }
    }

    /// Whether the field itself is held, and not only some below it.
    fn is_member(self) -> bool {
        match self {
            OwnedFields::Set(set) => set.entries().is_empty() || set.get(".").is_some(),
            OwnedFields::Everything => true,
        }
    }
}

/// One field of the body, with what stands for it elsewhere.
struct Comparison<'a> {
    schema: &'a Schema,
    body: &'a Json,
    live: Option<&'a Json>,
    last_applied: Option<&'a Json>,
    held: OwnedFields<'a>,
    path: FieldPath,
    live_path: FieldPath,
}

impl Comparison<'_> {
    fn compare(&self, rival: &FieldManager, found: &mut Vec<Conflict>) {
        let is_leaf = self.is_leaf();
        let changes = match self.live {
            None => *self.body != Json::Unknown,
            Some(live) => is_leaf && differs(self.body, live),
        };
        let is_taken_over =
            self.last_applied.zip(self.live).is_some_and(|(applied, live)| applied.equals(live));
        if changes && !is_taken_over && (is_leaf || self.held.is_member()) {
            let (path, live_path) = (self.path.clone(), self.live_path.clone());
            found.push(Conflict {
                path,
                live_path,
                manager: rival.clone(),
                live: self.live.cloned(),
            });
        }
        if !is_leaf {
            self.members().chain(self.items()).for_each(|place| place.compare(rival, found));
        }
    }

    fn is_leaf(&self) -> bool {
        // A null merges into a map or keyed list as an empty one would.
        let shape =
            if *self.body == Json::Null { self.live.unwrap_or(self.body) } else { self.body };
        match shape {
            Json::Map(_) => self.schema.atomic || self.schema.short_name() == "RawExtension",
            Json::List(_) => self.schema.list_type == ListType::Atomic,
            _ => true,
        }
    }

    fn members(&self) -> impl Iterator<Item = Comparison<'_>> {
        self.body.entries().iter().filter_map(|(key, body)| {
            let live = self.live.and_then(|live| live.get(key));
            Some(Comparison {
                held: self.held.below(|set| member_set(set, key), live.is_some())?,
                schema: self.schema.member(key).unwrap_or(Schema::any()),
                body,
                live,
                last_applied: self.last_applied.and_then(|applied| applied.get(key)),
                path: self.path.key(key.clone()),
                live_path: self.live_path.key(key.clone()),
            })
        })
    }

    fn items(&self) -> impl Iterator<Item = Comparison<'_>> {
        self.body.items().iter().enumerate().filter_map(|(index, body)| {
            let is_same = |other: &Json| self.schema.is_same_item(body, other);
            let (live_index, live) =
                self.live?.items().iter().enumerate().find(|(_, item)| is_same(item))?;
            Some(Comparison {
                held: self.held.below(|set| item_set(set, live), true)?,
                schema: self.schema.items().unwrap_or(Schema::any()),
                body,
                live: Some(live),
                last_applied: self
                    .last_applied
                    .and_then(|applied| applied.items().iter().find(|item| is_same(item))),
                path: self.path.index(index),
                live_path: self.live_path.index(live_index),
            })
        })
    }
}

/// Whether the two differ whatever the unknown parts of `body` turn out to be.
fn differs(body: &Json, live: &Json) -> bool {
    match (body, live) {
        (Json::Unknown, _) => false,
        (Json::List(a), Json::List(b)) => {
            a.len() != b.len() || a.iter().zip(b.iter()).any(|(a, b)| differs(a, b))
        }
        (Json::Map(a), Json::Map(b)) => {
            a.entries()
                .iter()
                .any(|(key, a)| b.get(key).map_or(*a != Json::Unknown, |b| differs(a, b)))
                || !a.open && b.entries().iter().any(|(key, _)| a.get(key).is_none())
        }
        _ => !body.equals(live),
    }
}
