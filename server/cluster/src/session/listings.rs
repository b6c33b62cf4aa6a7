//! Keeps the names in each requested listing current. Findings rest on them, so a listing is either
//! whole or an error.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_kubernetes::snapshot::{Listing, ListingRef};
use kubetf_kubernetes::{Catalog, ClusterRequests};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::time::sleep;

use super::served::list_watch_for;
use crate::backoff::Backoff;
use crate::error::RequestError;
use crate::list_watch::{ListPage, ListWatch, MAX_LIST_RESTARTS, ObjectMeta};
use crate::publisher::{ChangeLevel, Publisher};
use crate::session_handle::{SessionHandle, Update};
use crate::task::Task;

const PAGE_SIZE: usize = 500;
const MAX_NAMES: usize = 50_000;

pub(super) struct Listings {
    session: SessionHandle,
    running: BTreeMap<ListingRef, RunningListing>,
}

struct RunningListing {
    has_synced: bool,
    _task: Task,
}

impl Listings {
    pub fn new(session: SessionHandle) -> Listings {
        Listings { session, running: BTreeMap::new() }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        requests: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        publisher.draft.listings.retain(|listing, _| requests.listings.contains(listing));
        self.running.retain(|listing, _| requests.listings.contains(listing));
        for listing in
            requests.listings.iter().filter(|at| !self.running.contains_key(at)).collect::<Vec<_>>()
        {
            let collection = &listing.collection;
            match list_watch_for(catalog, &collection.gvk, collection.namespace.as_deref()) {
                Some(list_watch) => {
                    // With only metadata, the data of Secrets stays on the server.
                    let list_watch =
                        list_watch.with_label_selector(&listing.selector).metadata_only();
                    let task =
                        Task::spawn(reflect(self.session.clone(), listing.clone(), list_watch));
                    self.running
                        .insert(listing.clone(), RunningListing { has_synced: false, _task: task });
                }
                None => publish(
                    listing.clone(),
                    Err("its kind is not served, or its namespace is not valid".into()),
                    publisher,
                ),
            }
        }
    }

    pub fn on_listing(
        &mut self,
        listing_ref: ListingRef,
        listing: Listing,
        publisher: &mut Publisher,
    ) {
        if let Some(running) = self.running.get_mut(&listing_ref) {
            running.has_synced = true;
            publish(listing_ref, listing, publisher);
        }
    }

    pub fn is_synced(&self) -> bool {
        self.running.values().all(|running| running.has_synced)
    }
}

fn publish(listing_ref: ListingRef, listing: Listing, publisher: &mut Publisher) {
    if publisher.draft.listings.get(&listing_ref) != Some(&listing) {
        publisher.draft.listings.insert(listing_ref, listing);
        publisher.mark_changed(ChangeLevel::Major);
    }
}

async fn reflect(session: SessionHandle, listing_ref: ListingRef, list_watch: ListWatch) {
    let send = |listing: Listing| session.send(Update::Listing(listing_ref.clone(), listing));
    let mut backoff = Backoff::default();
    loop {
        let error = match list(&session, &list_watch).await {
            Ok(None) => return send(Err(format!("there are more than {MAX_NAMES}").into())),
            Ok(Some((names, resource_version))) => {
                send(Ok(names.iter().cloned().collect()));
                if !session.is_watching() {
                    return;
                }
                let error = watch(&session, &list_watch, names, resource_version, &send).await;
                session.probe_after(&error);
                error
            }
            Err(error) => {
                session.probe_after(&error);
                send(Err(error.to_string().into()));
                if !session.is_watching() {
                    return;
                }
                error
            }
        };
        tracing::info!(plural = list_watch.plural(), error = %error.for_log(), "cannot list or watch");
        sleep(backoff.next_delay(&error)).await;
    }
}

/// Returns the names and the resource version to watch from, or `None` if there are too many.
async fn list(
    session: &SessionHandle,
    list_watch: &ListWatch,
) -> Result<Option<(BTreeSet<SmolStr>, String)>, RequestError> {
    for _ in 0..MAX_LIST_RESTARTS {
        match list_pages(session, list_watch).await {
            Err(error) if error.is_expired() => {}
            result => return result,
        }
    }
    list_pages(session, list_watch).await
}

async fn list_pages(
    session: &SessionHandle,
    list_watch: &ListWatch,
) -> Result<Option<(BTreeSet<SmolStr>, String)>, RequestError> {
    let mut names = BTreeSet::new();
    let mut continue_token = String::new();
    for _ in 0..MAX_NAMES / PAGE_SIZE {
        let bytes = list_watch.list_page(&session.api, PAGE_SIZE, &continue_token).await?;
        let page: ListPage<&RawValue> = serde_json::from_slice(&bytes)?;
        for object in page.items.unwrap_or_default() {
            names.insert(ObjectMeta::parse(object)?.name);
        }
        continue_token = page.metadata.continue_token;
        if continue_token.is_empty() {
            return Ok(Some((names, page.metadata.resource_version)));
        }
    }
    Ok(None)
}

/// Runs until the watch fails.
async fn watch(
    session: &SessionHandle,
    list_watch: &ListWatch,
    mut names: BTreeSet<SmolStr>,
    resource_version: String,
    send: &(dyn Fn(Listing) + Sync),
) -> RequestError {
    let mut events = list_watch.watch(&session.api, resource_version);
    loop {
        let event = match events.next().await {
            Ok(event) => event,
            Err(error) => return error,
        };
        let has_changed = match event.object {
            Some(_) => names.insert(event.metadata.name),
            None => names.remove(&event.metadata.name),
        };
        if has_changed {
            send(Ok(names.iter().cloned().collect()));
        }
    }
}
