//! Keeps the wanted objects of one scope current. Of the other objects in it, only the names are
//! kept.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, JsonMap, Live, LiveObject, ObjectRef};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::api_client::{self, JSON, TIMEOUT};
use crate::cluster::FetchMode;
use crate::error::{Backoff, RequestError};
use crate::list_watch::{ListPage, ListWatch, Metadata, WatchEvent, WatchStream};
use crate::scope::{MAX_LISTED_PER_REQUESTED, MAX_SEPARATE_REQUESTS, Scope};
use crate::session::{SessionHandle, Update};
use crate::task::sleep_until_some;

const MAX_PAGE_SIZE: usize = 1000;

pub(crate) type RequestedObjects = Arc<BTreeSet<ObjectRef>>;

pub(crate) struct Reflector {
    session: SessionHandle,
    scope: Scope,
    list_watch: ListWatch,
    requested: RequestedObjects,
    requested_updates: watch::Receiver<RequestedObjects>,
    store: FxHashMap<ObjectRef, Live>,
    /// Every namespace and name in the scope. A wanted object that is not among them is absent.
    existing: FxHashSet<(Option<SmolStr>, SmolStr)>,
}

enum Stop {
    /// With the number of objects in the scope.
    TooWide(usize),
    Relist,
    /// What was read stands, but its watch is forbidden or has expired.
    Unwatchable(RequestError),
    Failed(RequestError),
}

impl<E: Into<RequestError>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Failed(error.into())
    }
}

impl Reflector {
    pub fn new(
        link: SessionHandle,
        scope: Scope,
        collection: ListWatch,
        next_wanted: watch::Receiver<RequestedObjects>,
    ) -> Reflector {
        let query = scope
            .name
            .iter()
            .fold(collection, |query, name| query.with_field_selector("metadata.name", name));
        let (wanted, held, existing) = Default::default();
        Reflector {
            session: link,
            scope,
            list_watch: query,
            requested: wanted,
            requested_updates: next_wanted,
            store: held,
            existing,
        }
    }

    pub async fn run(mut self) {
        let mut backoff = Backoff::default();
        loop {
            self.requested = self.requested_updates.borrow_and_update().clone();
            let Err(stop) = self.list_and_watch().await;
            let failure = match stop {
                Stop::TooWide(size) => return self.session.send(Update::TooWide(self.scope, size)),
                Stop::Relist => continue,
                Stop::Unwatchable(failure) => failure,
                Stop::Failed(failure) => {
                    self.session.probe_after(&failure);
                    let refused = Live::Unobserved(Unobserved::Refused(failure.to_string().into()));
                    self.session.send(Update::Objects(
                        self.requested.iter().map(|o| (o.clone(), refused.clone())).collect(),
                    ));
                    failure
                }
            };
            let retry = (self.session.mode == FetchMode::Watch)
                .then(|| Instant::now() + backoff.next_delay(&failure));
            tokio::select! {
                () = sleep_until_some(retry) => {}
                Ok(()) = self.requested_updates.changed() => {}
            }
        }
    }

    async fn list_and_watch(&mut self) -> Result<Infallible, Stop> {
        let version = self.read().await?;
        self.report_all();
        let (api, query) = (self.session.api.clone(), self.list_watch.clone());
        let mut changes = WatchStream::since(version, &api, &query);
        loop {
            tokio::select! {
                Ok(()) = self.requested_updates.changed() => self.update_requested().await?,
                change = changes.next(), if self.session.mode == FetchMode::Watch => match change {
                    Ok(change) => self.apply(change),
                    Err(failure) if failure.is_not_allowed() || failure.has_code(410) => {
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
        if is_by_name && self.session.mode == FetchMode::Once {
            self.get_each(self.requested.iter().cloned().collect()).await?;
            return Ok(String::new());
        }
        match self.list().await {
            // The user may have the right to get what they cannot list.
            Err(Stop::Failed(failure)) if failure.is_not_allowed() && is_by_name => {
                self.get_each(self.requested.iter().cloned().collect()).await?;
                self.report_all();
                Err(Stop::Unwatchable(failure))
            }
            Err(Stop::Failed(failure)) if failure.is_not_allowed() => {
                Err(Stop::TooWide(usize::MAX))
            }
            outcome => outcome,
        }
    }

    /// What is held is replaced only when the list is whole.
    async fn list(&mut self) -> Result<String, Stop> {
        let most = self.requested.len() * MAX_LISTED_PER_REQUESTED;
        let (mut held, mut existing) = (FxHashMap::default(), FxHashSet::default());
        let (mut next, mut neighbour) = (String::new(), None);
        loop {
            let bytes = self
                .list_watch
                .list_page(&self.session.api, most.min(MAX_PAGE_SIZE), &next)
                .await?;
            let ListPage::<&RawValue> { metadata: page, items } = serde_json::from_slice(&bytes)?;
            let items = items.unwrap_or_default();
            let size = existing.len() + items.len() + page.remaining_item_count.unwrap_or(1);
            if !page.continue_token.is_empty() && size > most && self.scope.name.is_none() {
                return Err(Stop::TooWide(size));
            }
            for item in items {
                let object = self.object_ref(Metadata::of(item)?);
                existing.insert((object.namespace.clone(), object.name.clone()));
                if self.requested.contains(&object) {
                    let live = self.parse(
                        item.get().as_bytes(),
                        self.store.get(&object).or(neighbour.as_ref()),
                    );
                    neighbour = Some(live.clone());
                    held.insert(object, live);
                }
            }
            if page.continue_token.is_empty() {
                (self.store, self.existing) = (held, existing);
                return Ok(page.resource_version);
            }
            next = page.continue_token;
        }
    }

    async fn get_each(&mut self, objects: Vec<ObjectRef>) -> Result<(), RequestError> {
        for object in objects {
            let request = api_client::get_request(&self.list_watch.object_path(&object), JSON)?;
            let (head, body) = self.session.api.send(&request, TIMEOUT).await?.into_parts();
            let bytes = api_client::read_body(body).await?;
            let live = match head.status.as_u16() {
                200 => self.parse(&bytes, self.store.get(&object)),
                404 if is_object_not_found(&bytes) => Live::Absent,
                _ => return Err(api_client::status_error(head.status, &bytes)),
            };
            self.store.insert(object, live);
        }
        Ok(())
    }

    async fn update_requested(&mut self) -> Result<(), Stop> {
        self.requested = self.requested_updates.borrow_and_update().clone();
        self.store.retain(|object, _| self.requested.contains(object));
        let exists = |object: &ObjectRef| {
            self.existing.contains(&(object.namespace.clone(), object.name.clone()))
        };
        let unread = self
            .requested
            .iter()
            .filter(|object| !self.store.contains_key(object) && exists(object));
        let unread: Vec<_> = unread.cloned().collect();
        if unread.len() > MAX_SEPARATE_REQUESTS {
            return Err(Stop::Relist);
        }
        self.get_each(unread).await?;
        self.report_all();
        Ok(())
    }

    fn apply(&mut self, change: WatchEvent) {
        let object = self.object_ref(change.metadata);
        let key = (object.namespace.clone(), object.name.clone());
        match change.object {
            Some(_) => self.existing.insert(key),
            None => self.existing.remove(&key),
        };
        if self.requested.contains(&object) {
            let live = change.object.map_or(Live::Absent, |raw| {
                self.parse(raw.get().as_bytes(), self.store.get(&object))
            });
            self.store.insert(object.clone(), live.clone());
            self.session.send(Update::Objects(vec![(object, live)]));
        }
    }

    fn report_all(&self) {
        let live = |object| self.store.get(object).cloned().unwrap_or(Live::Absent);
        self.session.send(Update::Objects(
            self.requested.iter().map(|object| (object.clone(), live(object))).collect(),
        ));
    }

    fn object_ref(&self, metadata: Metadata) -> ObjectRef {
        ObjectRef {
            gvk: self.scope.gvk.clone(),
            namespace: metadata.namespace,
            name: metadata.name,
        }
    }

    fn parse(&self, json: &[u8], similar: Option<&Live>) -> Live {
        let Ok(Json::Map(members)) = serde_json::from_slice(json) else {
            return Live::Unobserved(Unobserved::Refused("the live object cannot be read".into()));
        };
        // The items of a built-in kind's list do not say what they are.
        let gvk = &self.scope.gvk;
        let identity = [("apiVersion", gvk.api_version()), ("kind", gvk.kind.clone())];
        let identity = identity.into_iter().map(|(key, text)| (key.into(), Json::String(text)));
        let body = Json::Map(identity.chain(members.entries().iter().cloned()).collect());
        let body = if let Some(Live::Present(similar)) = similar {
            share_equal_parts(&body, &similar.body)
        } else {
            body
        };
        Live::Present(Arc::new(LiveObject { body }))
    }
}

/// A 404 without a name is about the kind or the route, and says nothing of the object.
fn is_object_not_found(status: &[u8]) -> bool {
    serde_json::from_slice::<Json>(status)
        .is_ok_and(|status| status.at_dotted("details.name").is_some())
}

/// The same value, made of `similar`'s parts where they are equal. Objects from one template differ
/// in a few leaves.
fn share_equal_parts(node: &Json, similar: &Json) -> Json {
    let part = |node: &Json, similar: Option<&Json>| {
        similar.map_or_else(|| node.clone(), |similar| share_equal_parts(node, similar))
    };
    match node {
        _ if node == similar => similar.clone(),
        Json::Map(map) => Json::Map(
            map.entries()
                .iter()
                .map(|(key, member)| (key.clone(), part(member, similar.get(key))))
                .collect::<JsonMap>(),
        ),
        Json::List(items) => Json::List(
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
        let node = |text| serde_json::from_str::<Json>(text).unwrap();
        let first = node(r#"{"name":"a","containers":[{"image":"a","ports":[80,443]}]}"#);
        let second = node(r#"{"name":"b","containers":[{"image":"b","ports":[80,443]},{}]}"#);
        let shared = share_equal_parts(&second, &first);
        let ports = |node: &Json| {
            node.get("containers").unwrap().items()[0].get("ports").unwrap().items().as_ptr()
        };
        assert_eq!(shared, second);
        assert_eq!(ports(&shared), ports(&first));
    }

    #[test]
    fn a_missing_route_is_not_a_missing_object() {
        assert!(is_object_not_found(
            br#"{"reason":"NotFound","details":{"name":"web","kind":"deployments"}}"#
        ));
        assert!(!is_object_not_found(br#"{"reason":"NotFound","details":{}}"#));
        assert!(!is_object_not_found(b"404 page not found"));
    }
}
