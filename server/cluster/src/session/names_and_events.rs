//! Runs the reflectors for the names and the warning events that an editor requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubetf_kubernetes::snapshot::{CollectionRef, WarningEvent};
use kubetf_kubernetes::{Catalog, ClusterRequests, ObjectRef};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::served::list_watch_for;
use crate::metadata_reflector::{reflect_names, reflect_warning_events};
use crate::paths::is_valid_path_segment;
use crate::publisher::{ChangeLevel, Publisher};
use crate::session_handle::{ObjectEvent, SessionHandle};
use crate::task::Task;

/// Each namespace costs a list and a watch.
const MAX_EVENT_NAMESPACES: usize = 10;

pub(super) struct NamesAndEvents {
    session: SessionHandle,
    names: BTreeMap<CollectionRef, NamesReflector>,
    events_by_namespace: BTreeMap<SmolStr, EventsReflector>,
}

struct NamesReflector {
    has_synced: bool,
    _task: Task,
}

struct EventsReflector {
    /// This is `None` until the first list has been answered.
    events: Option<Vec<Arc<ObjectEvent>>>,
    _task: Task,
}

impl NamesAndEvents {
    pub fn new(session: SessionHandle) -> NamesAndEvents {
        NamesAndEvents { session, names: BTreeMap::new(), events_by_namespace: BTreeMap::new() }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        requests: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        publisher.draft.names.retain(|collection, _| requests.names.contains(collection));
        self.reconcile_names(catalog, &requests.names);
        self.reconcile_events(&requests.events);
        self.publish_events(&requests.events, publisher);
    }

    fn reconcile_names(&mut self, catalog: &Catalog, collections: &BTreeSet<CollectionRef>) {
        self.names.retain(|collection, _| {
            collections.contains(collection)
                && catalog.discovered_resource(&collection.gvk).is_some()
        });
        for collection in collections {
            let CollectionRef { gvk, namespace } = collection;
            if !self.names.contains_key(collection)
                && let Some(list_watch) = list_watch_for(catalog, gvk, namespace.as_deref())
            {
                let work = reflect_names(self.session.clone(), collection.clone(), list_watch);
                let reflector = NamesReflector { has_synced: false, _task: Task::spawn(work) };
                self.names.insert(collection.clone(), reflector);
            }
        }
    }

    fn reconcile_events(&mut self, objects: &BTreeSet<ObjectRef>) {
        let mut namespaces: BTreeSet<_> = objects.iter().map(event_namespace).collect();
        namespaces.retain(|namespace| is_valid_path_segment(namespace));
        let namespaces: Vec<_> = namespaces.into_iter().take(MAX_EVENT_NAMESPACES).collect();

        self.events_by_namespace.retain(|namespace, _| namespaces.contains(&namespace.as_str()));
        for namespace in namespaces {
            if !self.events_by_namespace.contains_key(namespace) {
                let work = reflect_warning_events(self.session.clone(), namespace.into());
                let reflector = EventsReflector { events: None, _task: Task::spawn(work) };
                self.events_by_namespace.insert(namespace.into(), reflector);
            }
        }
    }

    pub fn on_names(
        &mut self,
        collection: CollectionRef,
        names: Arc<[SmolStr]>,
        publisher: &mut Publisher,
    ) {
        let Some(reflector) = self.names.get_mut(&collection) else { return };
        reflector.has_synced = true;
        if publisher.draft.names.get(&collection) != Some(&names) {
            publisher.draft.names.insert(collection, names);
            publisher.mark_changed(ChangeLevel::Minor);
        }
    }

    pub fn on_events(
        &mut self,
        namespace: &str,
        events: Vec<Arc<ObjectEvent>>,
        requests: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        let Some(reflector) = self.events_by_namespace.get_mut(namespace) else { return };
        reflector.events = Some(events);
        self.publish_events(&requests.events, publisher);
    }

    /// Gives each object its events, newest first. An unchanged list keeps its `Arc`.
    fn publish_events(&self, objects: &BTreeSet<ObjectRef>, publisher: &mut Publisher) {
        let mut by_object: FxHashMap<_, Vec<&WarningEvent>> = FxHashMap::default();
        for (namespace, reflector) in &self.events_by_namespace {
            for involved in reflector.events.as_deref().unwrap_or_default() {
                let key = (namespace.as_str(), &involved.kind, &involved.name);
                by_object.entry(key).or_default().push(&involved.event);
            }
        }

        let mut previous = std::mem::take(&mut publisher.draft.events);
        for object in objects {
            let key = (event_namespace(object), &object.gvk.kind, &object.name);
            let mut latest = by_object.get(&key).cloned().unwrap_or_default();
            latest.sort_by(|a, b| b.time.cmp(&a.time));

            let mut events = previous.remove(object).unwrap_or_default();
            if !events.iter().eq(latest.iter().copied()) {
                events = latest.into_iter().cloned().collect();
                publisher.mark_changed(ChangeLevel::Minor);
            }
            if !events.is_empty() {
                publisher.draft.events.insert(object.clone(), events);
            }
        }
    }

    pub fn is_synced(&self) -> bool {
        self.names.values().all(|reflector| reflector.has_synced)
            && self.events_by_namespace.values().all(|reflector| reflector.events.is_some())
    }
}

/// The events of a cluster-scoped object are kept in `default`.
fn event_namespace(object: &ObjectRef) -> &str {
    object.namespace.as_deref().unwrap_or("default")
}
