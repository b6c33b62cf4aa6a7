//! Keeps a small part of every object in a collection current: names for completion, and warning
//! events for hovers.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use kubetf_kubernetes::Json;
use kubetf_kubernetes::snapshot::{CollectionRef, WarningEvent};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::time::sleep;

use crate::backoff::Backoff;
use crate::error::RequestError;
use crate::list_watch::{ListPage, ListWatch, ObjectMeta, WatchEvent};
use crate::session_handle::{ObjectEvent, SessionHandle, Update};

/// Nobody reads more than this in a menu or a hover.
const MAX_ITEMS: usize = 1000;
/// Where an event may say when it last happened, the most precise field first.
const EVENT_TIME_FIELDS: [&str; 4] =
    ["series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp"];

/// Fetches only metadata, so that the data of Secrets stays on the server.
pub(crate) async fn reflect_names(
    session: SessionHandle,
    collection: CollectionRef,
    list_watch: ListWatch,
) {
    let reflector = MetadataReflector {
        session,
        store: Store::new(),
        transform: |_| Some(()),
        to_update: |store: &Store<()>| Update::Names {
            collection: collection.clone(),
            names: store.keys().cloned().collect(),
        },
    };
    reflector.run(list_watch.metadata_only()).await;
}

pub(crate) async fn reflect_warning_events(session: SessionHandle, namespace: SmolStr) {
    let events = ListWatch::new("v1", "events", Some(&namespace));
    let reflector = MetadataReflector {
        session,
        store: Store::new(),
        transform: parse_event,
        to_update: |store: &Store<Arc<ObjectEvent>>| Update::Events {
            namespace: namespace.clone(),
            events: store.values().cloned().collect(),
        },
    };
    reflector.run(events.with_field_selector("type", "Warning")).await;
}

/// What is kept of each object, by its name.
type Store<T> = BTreeMap<SmolStr, T>;

struct MetadataReflector<T, F> {
    session: SessionHandle,
    store: Store<T>,
    /// Gives what to keep of an object, or `None` to leave it out.
    transform: fn(&RawValue) -> Option<T>,
    to_update: F,
}

impl<T: PartialEq, F: Fn(&Store<T>) -> Update> MetadataReflector<T, F> {
    async fn run(mut self, list_watch: ListWatch) {
        let mut backoff = Backoff::default();
        loop {
            let Err(error) = self.list_and_watch(&list_watch).await;
            let plural = list_watch.plural();
            tracing::info!(plural, error = %error.for_log(), "cannot list or watch for the editor");
            self.session.probe_after(&error);
            // A collection that was never read shows as empty. No finding rests on it.
            self.send_store();

            if !self.session.is_watching() {
                return;
            }
            sleep(backoff.next_delay(&error)).await;
        }
    }

    async fn list_and_watch(&mut self, list_watch: &ListWatch) -> Result<Infallible, RequestError> {
        let resource_version = self.list(list_watch).await?;
        self.send_store();
        if !self.session.is_watching() {
            return std::future::pending().await;
        }

        let api = self.session.api.clone();
        let mut events = list_watch.watch(&api, resource_version);
        loop {
            if self.apply(events.next().await?) {
                self.send_store();
            }
        }
    }

    /// Reads only the first page, and returns the resource version to watch from.
    async fn list(&mut self, list_watch: &ListWatch) -> Result<String, RequestError> {
        let bytes = list_watch.list_page(&self.session.api, MAX_ITEMS, "").await?;
        let page: ListPage<&RawValue> = serde_json::from_slice(&bytes)?;
        self.store.clear();
        for object in page.items.unwrap_or_default() {
            if let Ok(metadata) = ObjectMeta::parse(object)
                && let Some(item) = (self.transform)(object)
            {
                self.store.insert(metadata.name, item);
            }
        }
        Ok(page.metadata.resource_version)
    }

    /// Returns whether the store has changed.
    fn apply(&mut self, event: WatchEvent) -> bool {
        let name = event.metadata.name;
        let Some(item) = event.object.as_deref().and_then(self.transform) else {
            return self.store.remove(&name).is_some();
        };
        let should_store = match self.store.get(&name) {
            Some(old) => *old != item,
            None => self.store.len() < MAX_ITEMS,
        };
        if should_store {
            self.store.insert(name, item);
        }
        should_store
    }

    fn send_store(&self) {
        self.session.send((self.to_update)(&self.store));
    }
}

fn parse_event(json: &RawValue) -> Option<Arc<ObjectEvent>> {
    let event: Json = serde_json::from_str(json.get()).ok()?;
    let time = EVENT_TIME_FIELDS.iter().find_map(|path| text_at(&event, path))?;
    Some(Arc::new(ObjectEvent {
        kind: text_at(&event, "involvedObject.kind")?.into(),
        name: text_at(&event, "involvedObject.name")?.into(),
        event: WarningEvent {
            reason: text_at(&event, "reason").unwrap_or_default().into(),
            message: text_at(&event, "message")?.into(),
            time: time.into(),
        },
    }))
}

fn text_at<'a>(object: &'a Json, path: &str) -> Option<&'a str> {
    object.at_dotted(path)?.as_str()
}
