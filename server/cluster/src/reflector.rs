//! Keeps the requested objects of one scope current, like client-go's `Reflector`. Of the other
//! objects in the scope, it keeps only the names.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use http::StatusCode;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, Live, LiveObject, ObjectRef};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::api_client::get_request;
use crate::backoff::Backoff;
use crate::error::RequestError;
use crate::list_watch::{
    ListPage, ListWatch, MAX_LIST_RESTARTS, ObjectMeta, WatchEvent, with_type,
};
use crate::paths::object_path;
use crate::scope::{MAX_LISTED_PER_REQUESTED, MAX_SEPARATE_REQUESTS, Scope};
use crate::session_handle::{SessionHandle, Update};
use crate::task::sleep_until_some;
use crate::transport::{JSON, TIMEOUT, read_body};

const MAX_PAGE_SIZE: usize = 1000;

pub(crate) type RequestedObjects = Arc<BTreeSet<ObjectRef>>;

/// An object's namespace and name.
type ObjectKey = (Option<SmolStr>, SmolStr);

pub(crate) struct Reflector {
    session: SessionHandle,
    scope: Scope,
    list_watch: ListWatch,
    requested: RequestedObjects,
    requested_updates: watch::Receiver<RequestedObjects>,
    /// The requested objects that have been read.
    store: FxHashMap<ObjectRef, Live>,
    /// Every object in the scope. A requested object that is not among them is absent.
    existing: FxHashSet<ObjectKey>,
}

/// Why one round of listing and watching has ended.
enum Stop {
    /// The scope holds too many objects to be worth a list.
    TooWide {
        size: usize,
    },
    /// So many more objects are requested that a list is cheaper than getting each.
    Relist,
    /// The store is still valid, but its watch is forbidden or has expired.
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
        session: SessionHandle,
        scope: Scope,
        mut list_watch: ListWatch,
        requested_updates: watch::Receiver<RequestedObjects>,
    ) -> Reflector {
        if let Some(name) = &scope.name {
            list_watch = list_watch.with_field_selector("metadata.name", name);
        }
        Reflector {
            session,
            scope,
            list_watch,
            requested: RequestedObjects::default(),
            requested_updates,
            store: FxHashMap::default(),
            existing: FxHashSet::default(),
        }
    }

    /// Returns only if the scope is too wide.
    pub async fn run(mut self) {
        let mut backoff = Backoff::default();
        loop {
            self.requested = self.requested_updates.borrow_and_update().clone();
            let Err(stop) = self.list_and_watch().await;

            let plural = self.list_watch.plural();
            let error = match stop {
                Stop::TooWide { size } => {
                    tracing::debug!(plural, "a list is too long or forbidden, so it is narrowed");
                    self.session.send(Update::ScopeTooWide { scope: self.scope, size });
                    return;
                }
                Stop::Relist => continue,
                Stop::Unwatchable(error) => {
                    tracing::info!(plural, error = %error.for_log(), "cannot watch objects");
                    error
                }
                Stop::Failed(error) => {
                    tracing::warn!(plural, error = %error.for_log(), "cannot read objects");
                    self.session.probe_after(&error);
                    self.send_all_as_refused(&error);
                    error
                }
            };

            let retry_at = backoff.retry_at(self.session.mode, &error);
            tokio::select! {
                () = sleep_until_some(retry_at) => {}
                Ok(()) = self.requested_updates.changed() => {}
            }
        }
    }

    async fn list_and_watch(&mut self) -> Result<Infallible, Stop> {
        let resource_version = self.fill_store().await?;
        self.send_all();

        let api = self.session.api.clone();
        let list_watch = self.list_watch.clone();
        let mut events = list_watch.watch(&api, resource_version);
        loop {
            tokio::select! {
                Ok(()) = self.requested_updates.changed() => self.update_requested().await?,
                event = events.next(), if self.session.is_watching() => match event {
                    Ok(event) => self.apply(event),
                    Err(error) if error.is_not_allowed() || error.has_status(StatusCode::GONE) => {
                        return Err(Stop::Unwatchable(error));
                    }
                    Err(error) => return Err(Stop::Failed(error)),
                },
                else => std::future::pending().await,
            }
        }
    }

    /// Reads the whole scope, and returns the resource version to watch from.
    async fn fill_store(&mut self) -> Result<String, Stop> {
        let is_one_object = self.scope.name.is_some();
        if is_one_object && !self.session.is_watching() {
            self.get_each(self.requested.iter().cloned().collect()).await?;
            return Ok(String::new());
        }

        match self.list().await {
            Err(Stop::Failed(error)) if error.is_not_allowed() => {
                if !is_one_object {
                    return Err(Stop::TooWide { size: usize::MAX });
                }
                // The user may be allowed to get what they cannot list.
                self.get_each(self.requested.iter().cloned().collect()).await?;
                self.send_all();
                Err(Stop::Unwatchable(error))
            }
            result => result,
        }
    }

    async fn list(&mut self) -> Result<String, Stop> {
        for _ in 0..MAX_LIST_RESTARTS {
            match self.list_pages().await {
                Err(Stop::Failed(error)) if error.is_expired() => {}
                result => return result,
            }
        }
        self.list_pages().await
    }

    /// Replaces the store only when the list is whole, so that an error never reads as a deletion.
    async fn list_pages(&mut self) -> Result<String, Stop> {
        let start = Instant::now();
        let max_size = self.requested.len() * MAX_LISTED_PER_REQUESTED;
        let page_size = max_size.min(MAX_PAGE_SIZE);
        let mut store = FxHashMap::default();
        let mut existing = FxHashSet::default();
        let mut continue_token = String::new();
        let mut previous = None;
        loop {
            let api = &self.session.api;
            let bytes = self.list_watch.list_page(api, page_size, &continue_token).await?;
            let ListPage::<&RawValue> { metadata, items } = serde_json::from_slice(&bytes)?;
            let items = items.unwrap_or_default();
            let is_last_page = metadata.continue_token.is_empty();

            let size = existing.len() + items.len() + metadata.remaining_item_count.unwrap_or(1);
            if !is_last_page && size > max_size && self.scope.name.is_none() {
                return Err(Stop::TooWide { size });
            }

            for item in items {
                let object = self.object_ref(ObjectMeta::parse(item)?);
                existing.insert(key_of(&object));
                if self.requested.contains(&object) {
                    let similar = self.store.get(&object).or(previous.as_ref());
                    let live = self.parse(item.get().as_bytes(), similar);
                    previous = Some(live.clone());
                    store.insert(object, live);
                }
            }

            if is_last_page {
                let plural = self.list_watch.plural();
                tracing::debug!(took = ?start.elapsed(), plural, count = existing.len(), "listed");
                self.store = store;
                self.existing = existing;
                return Ok(metadata.resource_version);
            }
            continue_token = metadata.continue_token;
        }
    }

    async fn get_each(&mut self, objects: Vec<ObjectRef>) -> Result<(), RequestError> {
        for object in objects {
            let request = get_request(&object_path(&object, self.list_watch.plural()), JSON)?;
            let (head, body) = self.session.api.send(&request, TIMEOUT).await?.into_parts();
            let bytes = read_body(body).await?;
            let live = match head.status {
                StatusCode::OK => self.parse(&bytes, self.store.get(&object)),
                StatusCode::NOT_FOUND if is_object_not_found(&bytes) => Live::Absent,
                status => return Err(RequestError::from_response(status, &bytes)),
            };
            self.store.insert(object, live);
        }
        Ok(())
    }

    /// Drops the objects that are no longer requested, and reads the new ones that exist.
    async fn update_requested(&mut self) -> Result<(), Stop> {
        self.requested = self.requested_updates.borrow_and_update().clone();
        self.store.retain(|object, _| self.requested.contains(object));

        let mut unread = Vec::new();
        for object in self.requested.iter() {
            if !self.store.contains_key(object) && self.existing.contains(&key_of(object)) {
                unread.push(object.clone());
            }
        }
        if unread.len() > MAX_SEPARATE_REQUESTS {
            return Err(Stop::Relist);
        }
        self.get_each(unread).await?;
        self.send_all();
        Ok(())
    }

    fn apply(&mut self, event: WatchEvent) {
        let object = self.object_ref(event.metadata);
        if event.object.is_some() {
            self.existing.insert(key_of(&object));
        } else {
            self.existing.remove(&key_of(&object));
        }
        if !self.requested.contains(&object) {
            return;
        }

        let live = match event.object {
            Some(json) => self.parse(json.get().as_bytes(), self.store.get(&object)),
            None => Live::Absent,
        };
        self.store.insert(object.clone(), live.clone());
        self.session.send(Update::Objects(vec![(object, live)]));
    }

    fn send_all(&self) {
        let objects = self.requested.iter().map(|object| {
            (object.clone(), self.store.get(object).cloned().unwrap_or(Live::Absent))
        });
        self.session.send(Update::Objects(objects.collect()));
    }

    fn send_all_as_refused(&self, error: &RequestError) {
        let refused = Live::Unobserved(Unobserved::Refused(error.to_string().into()));
        let objects = self.requested.iter().map(|object| (object.clone(), refused.clone()));
        self.session.send(Update::Objects(objects.collect()));
    }

    fn object_ref(&self, metadata: ObjectMeta) -> ObjectRef {
        ObjectRef {
            gvk: self.scope.gvk.clone(),
            namespace: metadata.namespace,
            name: metadata.name,
        }
    }

    /// The result shares memory with `similar` wherever the two are equal.
    fn parse(&self, json: &[u8], similar: Option<&Live>) -> Live {
        let Ok(Json::Map(fields)) = serde_json::from_slice(json) else {
            return Live::Unobserved(Unobserved::Refused("the live object cannot be read".into()));
        };
        let mut body = with_type(&Json::Map(fields), &self.scope.gvk);
        if let Some(Live::Present(similar)) = similar {
            body = body.sharing_with(&similar.body);
        }
        Live::Present(Arc::new(LiveObject { body }))
    }
}

fn key_of(object: &ObjectRef) -> ObjectKey {
    (object.namespace.clone(), object.name.clone())
}

/// A 404 that names no object is about the kind or the route, and does not prove an absence.
fn is_object_not_found(status: &[u8]) -> bool {
    serde_json::from_slice::<Json>(status)
        .is_ok_and(|status| status.at_dotted("details.name").is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_route_is_not_a_missing_object() {
        assert!(is_object_not_found(
            br#"{"reason":"NotFound","details":{"name":"web","kind":"deployments"}}"#
        ));
        assert!(!is_object_not_found(br#"{"reason":"NotFound","details":{}}"#));
        assert!(!is_object_not_found(b"404 page not found"));
    }
}
