//! Keeps a little of every object in a collection: names to complete, and warning events to show.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use kubetf_kubernetes::Node;
use kubetf_kubernetes::snapshot::{Collection, Event};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::time::sleep;

use crate::cluster::Mode;
use crate::collection::{Changes, Metadata, Page, Query};
use crate::failure::{Backoff, Failure};
use crate::session::{Link, Report};

/// Nobody reads more in a menu or a hover.
const MOST_KEPT: usize = 1000;

#[derive(PartialEq)]
pub(crate) struct Warning {
    pub kind: SmolStr,
    pub name: SmolStr,
    pub event: Event,
}

/// Only metadata is fetched, so the data of Secrets stays on the server.
pub(crate) async fn names(link: Link, collection: Collection, query: Query) {
    let report = |names: &BTreeMap<SmolStr, ()>| {
        Report::Names(collection.clone(), names.keys().cloned().collect())
    };
    run(&link, &query.metadata_only(), |_| Some(()), report).await;
}

pub(crate) async fn warnings(link: Link, namespace: SmolStr) {
    let query = Query::new("v1", "events", Some(&namespace)).having("type", "Warning");
    let report = |all: &BTreeMap<SmolStr, Arc<Warning>>| {
        Report::Warnings(namespace.clone(), all.values().cloned().collect())
    };
    run(&link, &query, warning, report).await;
}

fn warning(event: &RawValue) -> Option<Arc<Warning>> {
    let event: Node = serde_json::from_str(event.get()).ok()?;
    let text = |path| event.dotted(path).and_then(Node::as_str);
    let time =
        ["series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp"]
            .into_iter()
            .find_map(text);
    Some(Arc::new(Warning {
        kind: text("involvedObject.kind")?.into(),
        name: text("involvedObject.name")?.into(),
        event: Event {
            reason: text("reason").unwrap_or_default().into(),
            message: text("message")?.into(),
            time: time?.into(),
        },
    }))
}

/// A collection that cannot be read is reported as empty: nothing is concluded from these.
async fn run<T: PartialEq>(
    link: &Link,
    query: &Query,
    keep: fn(&RawValue) -> Option<T>,
    report: impl Fn(&BTreeMap<SmolStr, T>) -> Report,
) {
    let mut backoff = Backoff::default();
    let mut kept = BTreeMap::new();
    loop {
        let Err(failure) = follow(link, query, &mut kept, keep, &report).await;
        link.doubt(&failure);
        link.report(report(&kept));
        if link.mode == Mode::Once {
            return;
        }
        sleep(backoff.after(&failure)).await;
    }
}

async fn follow<T: PartialEq>(
    link: &Link,
    query: &Query,
    kept: &mut BTreeMap<SmolStr, T>,
    keep: fn(&RawValue) -> Option<T>,
    report: &impl Fn(&BTreeMap<SmolStr, T>) -> Report,
) -> Result<Infallible, Failure> {
    let version = {
        let bytes = query.page(&link.api, MOST_KEPT, "").await?;
        let page: Page<&RawValue> = serde_json::from_slice(&bytes)?;
        *kept = page
            .items
            .into_iter()
            .flatten()
            .filter_map(|item| Some((Metadata::of(item).ok()?.name, keep(item)?)))
            .collect();
        page.metadata.resource_version
    };
    link.report(report(kept));
    if link.mode == Mode::Once {
        return std::future::pending().await;
    }
    let mut changes = Changes::since(version, &link.api, query);
    loop {
        let change = changes.next().await?;
        let name = change.metadata.name;
        match change.object.and_then(|object| keep(&object)) {
            Some(new) if kept.get(&name).map_or(kept.len() < MOST_KEPT, |old| *old != new) => {
                drop(kept.insert(name, new))
            }
            None if kept.remove(&name).is_some() => {}
            _ => continue,
        }
        link.report(report(kept));
    }
}
