//! Keeps a little of every object in a collection: names to complete, and warning events to show.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use kubetf_kubernetes::Json;
use kubetf_kubernetes::snapshot::{CollectionRef, WarningEvent};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::time::sleep;

use crate::cluster::FetchMode;
use crate::error::{Backoff, RequestError};
use crate::list_watch::{ListPage, ListWatch, Metadata, WatchStream};
use crate::session::{SessionHandle, Update};

/// Nobody reads more in a menu or a hover.
const MAX_ITEMS: usize = 1000;

#[derive(PartialEq)]
pub(crate) struct ObjectEvent {
    pub kind: SmolStr,
    pub name: SmolStr,
    pub event: WarningEvent,
}

/// Only metadata is fetched, so the data of Secrets stays on the server.
pub(crate) async fn names(link: SessionHandle, collection: CollectionRef, query: ListWatch) {
    let report = |names: &BTreeMap<SmolStr, ()>| {
        Update::Names(collection.clone(), names.keys().cloned().collect())
    };
    run(&link, &query.metadata_only(), |_| Some(()), report).await;
}

pub(crate) async fn warnings(link: SessionHandle, namespace: SmolStr) {
    let query =
        ListWatch::new("v1", "events", Some(&namespace)).with_field_selector("type", "Warning");
    let report = |all: &BTreeMap<SmolStr, Arc<ObjectEvent>>| {
        Update::Warnings(namespace.clone(), all.values().cloned().collect())
    };
    run(&link, &query, warning, report).await;
}

fn warning(event: &RawValue) -> Option<Arc<ObjectEvent>> {
    let event: Json = serde_json::from_str(event.get()).ok()?;
    let text = |path| event.at_dotted(path).and_then(Json::as_str);
    let time =
        ["series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp"]
            .into_iter()
            .find_map(text);
    Some(Arc::new(ObjectEvent {
        kind: text("involvedObject.kind")?.into(),
        name: text("involvedObject.name")?.into(),
        event: WarningEvent {
            reason: text("reason").unwrap_or_default().into(),
            message: text("message")?.into(),
            time: time?.into(),
        },
    }))
}

/// A collection that cannot be read is reported as empty: nothing is concluded from these.
async fn run<T: PartialEq>(
    link: &SessionHandle,
    query: &ListWatch,
    keep: fn(&RawValue) -> Option<T>,
    report: impl Fn(&BTreeMap<SmolStr, T>) -> Update,
) {
    let mut backoff = Backoff::default();
    let mut kept = BTreeMap::new();
    loop {
        let Err(failure) = follow(link, query, &mut kept, keep, &report).await;
        link.probe_after(&failure);
        link.send(report(&kept));
        if link.mode == FetchMode::Once {
            return;
        }
        sleep(backoff.next_delay(&failure)).await;
    }
}

async fn follow<T: PartialEq>(
    link: &SessionHandle,
    query: &ListWatch,
    kept: &mut BTreeMap<SmolStr, T>,
    keep: fn(&RawValue) -> Option<T>,
    report: &impl Fn(&BTreeMap<SmolStr, T>) -> Update,
) -> Result<Infallible, RequestError> {
    let version = {
        let bytes = query.list_page(&link.api, MAX_ITEMS, "").await?;
        let page: ListPage<&RawValue> = serde_json::from_slice(&bytes)?;
        *kept = page
            .items
            .into_iter()
            .flatten()
            .filter_map(|item| Some((Metadata::of(item).ok()?.name, keep(item)?)))
            .collect();
        page.metadata.resource_version
    };
    link.send(report(kept));
    if link.mode == FetchMode::Once {
        return std::future::pending().await;
    }
    let mut changes = WatchStream::since(version, &link.api, query);
    loop {
        let change = changes.next().await?;
        let name = change.metadata.name;
        match change.object.and_then(|object| keep(&object)) {
            Some(new) if kept.get(&name).map_or(kept.len() < MAX_ITEMS, |old| *old != new) => {
                drop(kept.insert(name, new))
            }
            None if kept.remove(&name).is_some() => {}
            _ => continue,
        }
        link.send(report(kept));
    }
}
