//! Keeps the wanted objects of one scope current. Of the other objects in it, only the names are
//! kept.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Live, LiveObject, Map, Node, ObjectRef};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::api::{self, JSON, PATIENCE};
use crate::cluster::Mode;
use crate::collection::{Change, Changes, Metadata, Page, Query};
use crate::failure::{Backoff, Failure};
use crate::scope::{FEW, MOST_LISTED_PER_WANTED, Scope};
use crate::session::{Link, Report};
use crate::task::until;

const LARGEST_PAGE: usize = 1000;

pub(crate) type Wanted = Arc<BTreeSet<ObjectRef>>;

pub(crate) struct Feed {
    link: Link,
    scope: Scope,
    query: Query,
    wanted: Wanted,
    next_wanted: watch::Receiver<Wanted>,
    held: FxHashMap<ObjectRef, Live>,
    /// Every namespace and name in the scope. A wanted object that is not among them is absent.
    existing: FxHashSet<(Option<SmolStr>, SmolStr)>,
}

enum Stop {
    /// With the number of objects in the scope.
    TooWide(usize),
    ListAgain,
    /// What was read stands, but its watch is forbidden or has expired.
    Unwatchable(Failure),
    Failed(Failure),
}

impl<E: Into<Failure>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Failed(error.into())
    }
}

impl Feed {
    pub fn new(
        link: Link,
        scope: Scope,
        collection: Query,
        next_wanted: watch::Receiver<Wanted>,
    ) -> Feed {
        let query =
            scope.name.iter().fold(collection, |query, name| query.having("metadata.name", name));
        let (wanted, held, existing) = Default::default();
        Feed { link, scope, query, wanted, next_wanted, held, existing }
    }

    pub async fn run(mut self) {
        let mut backoff = Backoff::default();
        loop {
            self.wanted = self.next_wanted.borrow_and_update().clone();
            let Err(stop) = self.follow().await;
            let failure = match stop {
                Stop::TooWide(size) => return self.link.report(Report::TooWide(self.scope, size)),
                Stop::ListAgain => continue,
                Stop::Unwatchable(failure) => failure,
                Stop::Failed(failure) => {
                    self.link.doubt(&failure);
                    let refused = Live::Unobserved(Unobserved::Refused(failure.to_string().into()));
                    self.link.report(Report::Objects(
                        self.wanted.iter().map(|o| (o.clone(), refused.clone())).collect(),
                    ));
                    failure
                }
            };
            let retry =
                (self.link.mode == Mode::Watch).then(|| Instant::now() + backoff.after(&failure));
            tokio::select! {
                () = until(retry) => {}
                Ok(()) = self.next_wanted.changed() => {}
            }
        }
    }

    async fn follow(&mut self) -> Result<Infallible, Stop> {
        let version = self.read().await?;
        self.report_all();
        let (api, query) = (self.link.api.clone(), self.query.clone());
        let mut changes = Changes::since(version, &api, &query);
        loop {
            tokio::select! {
                Ok(()) = self.next_wanted.changed() => self.catch_up().await?,
                change = changes.next(), if self.link.mode == Mode::Watch => match change {
                    Ok(change) => self.apply(change),
                    Err(failure) if failure.is_beyond_rights() || failure.has_code(410) => {
                        return Err(Stop::Unwatchable(failure));
                    }
                    Err(failure) => return Err(Stop::Failed(failure)),
                },
                else => std::future::pending().await,
            }
        }
    }

    /// Reads the whole scope, and gives the version to watch from.
    async fn read(&mut self) -> Result<String, Stop> {
        let is_by_name = self.scope.name.is_some();
        if is_by_name && self.link.mode == Mode::Once {
            self.get_each(self.wanted.iter().cloned().collect()).await?;
            return Ok(String::new());
        }
        match self.list().await {
            // The user may have the right to get what they cannot list.
            Err(Stop::Failed(failure)) if failure.is_beyond_rights() && is_by_name => {
                self.get_each(self.wanted.iter().cloned().collect()).await?;
                self.report_all();
                Err(Stop::Unwatchable(failure))
            }
            Err(Stop::Failed(failure)) if failure.is_beyond_rights() => {
                Err(Stop::TooWide(usize::MAX))
            }
            outcome => outcome,
        }
    }

    /// What is held is replaced only when the list is whole.
    async fn list(&mut self) -> Result<String, Stop> {
        let most = self.wanted.len() * MOST_LISTED_PER_WANTED;
        let (mut held, mut existing) = (FxHashMap::default(), FxHashSet::default());
        let (mut next, mut neighbour) = (String::new(), None);
        loop {
            let bytes = self.query.page(&self.link.api, most.min(LARGEST_PAGE), &next).await?;
            let Page::<&RawValue> { metadata: page, items } = serde_json::from_slice(&bytes)?;
            let items = items.unwrap_or_default();
            let size = existing.len() + items.len() + page.remaining_item_count.unwrap_or(1);
            if !page.next.is_empty() && size > most && self.scope.name.is_none() {
                return Err(Stop::TooWide(size));
            }
            for item in items {
                let object = self.identify(Metadata::of(item)?);
                existing.insert((object.namespace.clone(), object.name.clone()));
                if self.wanted.contains(&object) {
                    let live = self.parse(
                        item.get().as_bytes(),
                        self.held.get(&object).or(neighbour.as_ref()),
                    );
                    neighbour = Some(live.clone());
                    held.insert(object, live);
                }
            }
            if page.next.is_empty() {
                (self.held, self.existing) = (held, existing);
                return Ok(page.resource_version);
            }
            next = page.next;
        }
    }

    async fn get_each(&mut self, objects: Vec<ObjectRef>) -> Result<(), Failure> {
        for object in objects {
            let request = api::get_request(&self.query.path_of(&object), JSON)?;
            let (head, body) = self.link.api.send(&request, PATIENCE).await?.into_parts();
            let bytes = api::read(body).await?;
            let live = match head.status.as_u16() {
                200 => self.parse(&bytes, self.held.get(&object)),
                404 if names_what_is_missing(&bytes) => Live::Absent,
                _ => return Err(api::refusal(head.status, &bytes)),
            };
            self.held.insert(object, live);
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), Stop> {
        self.wanted = self.next_wanted.borrow_and_update().clone();
        self.held.retain(|object, _| self.wanted.contains(object));
        let exists = |object: &ObjectRef| {
            self.existing.contains(&(object.namespace.clone(), object.name.clone()))
        };
        let unread =
            self.wanted.iter().filter(|object| !self.held.contains_key(object) && exists(object));
        let unread: Vec<_> = unread.cloned().collect();
        if unread.len() > FEW {
            return Err(Stop::ListAgain);
        }
        self.get_each(unread).await?;
        self.report_all();
        Ok(())
    }

    fn apply(&mut self, change: Change) {
        let object = self.identify(change.metadata);
        let key = (object.namespace.clone(), object.name.clone());
        match change.object {
            Some(_) => self.existing.insert(key),
            None => self.existing.remove(&key),
        };
        if self.wanted.contains(&object) {
            let live = change.object.map_or(Live::Absent, |raw| {
                self.parse(raw.get().as_bytes(), self.held.get(&object))
            });
            self.held.insert(object.clone(), live.clone());
            self.link.report(Report::Objects(vec![(object, live)]));
        }
    }

    fn report_all(&self) {
        let live = |object| self.held.get(object).cloned().unwrap_or(Live::Absent);
        self.link.report(Report::Objects(
            self.wanted.iter().map(|object| (object.clone(), live(object))).collect(),
        ));
    }

    fn identify(&self, metadata: Metadata) -> ObjectRef {
        ObjectRef {
            gvk: self.scope.gvk.clone(),
            namespace: metadata.namespace,
            name: metadata.name,
        }
    }

    fn parse(&self, json: &[u8], similar: Option<&Live>) -> Live {
        let Ok(Node::Map(members)) = serde_json::from_slice(json) else {
            return Live::Unobserved(Unobserved::Refused("the live object cannot be read".into()));
        };
        // The items of a built-in kind's list do not say what they are.
        let gvk = &self.scope.gvk;
        let identity = [("apiVersion", gvk.api_version()), ("kind", gvk.kind.clone())];
        let identity = identity.into_iter().map(|(key, text)| (key.into(), Node::String(text)));
        let body = Node::Map(identity.chain(members.entries().iter().cloned()).collect());
        let body = if let Some(Live::Present(similar)) = similar {
            share(&body, &similar.body)
        } else {
            body
        };
        Live::Present(Arc::new(LiveObject { body }))
    }
}

/// A 404 without a name is about the kind or the route, and says nothing of the object.
fn names_what_is_missing(status: &[u8]) -> bool {
    serde_json::from_slice::<Node>(status)
        .is_ok_and(|status| status.dotted("details.name").is_some())
}

/// The same value, made of `similar`'s parts where they are equal. Objects from one template differ
/// in a few leaves.
fn share(node: &Node, similar: &Node) -> Node {
    let part = |node: &Node, similar: Option<&Node>| {
        similar.map_or_else(|| node.clone(), |similar| share(node, similar))
    };
    match node {
        _ if node == similar => similar.clone(),
        Node::Map(map) => Node::Map(
            map.entries()
                .iter()
                .map(|(key, member)| (key.clone(), part(member, similar.get(key))))
                .collect::<Map>(),
        ),
        Node::List(items) => Node::List(
            items
                .iter()
                .enumerate()
                .map(|(index, item)| part(item, similar.items().get(index)))
                .collect(),
        ),
        _ => node.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_parts_are_held_once() {
        let node = |text| serde_json::from_str::<Node>(text).unwrap();
        let first = node(r#"{"name":"a","containers":[{"image":"a","ports":[80,443]}]}"#);
        let second = node(r#"{"name":"b","containers":[{"image":"b","ports":[80,443]},{}]}"#);
        let shared = share(&second, &first);
        let ports = |node: &Node| {
            node.get("containers").unwrap().items()[0].get("ports").unwrap().items().as_ptr()
        };
        assert_eq!(shared, second);
        assert_eq!(ports(&shared), ports(&first));
    }

    #[test]
    fn a_missing_route_is_not_a_missing_object() {
        assert!(names_what_is_missing(
            br#"{"reason":"NotFound","details":{"name":"web","kind":"deployments"}}"#
        ));
        assert!(!names_what_is_missing(br#"{"reason":"NotFound","details":{}}"#));
        assert!(!names_what_is_missing(b"404 page not found"));
    }
}
