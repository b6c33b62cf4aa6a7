//! Runs the mirrors of names and events that an editor wants.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubetf_kubernetes::snapshot::{CollectionRef, WarningEvent};
use kubetf_kubernetes::{Catalog, ClusterRequests, ObjectRef};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{SessionHandle, list_watch_for};
use crate::list_watch::is_valid_path_segment;
use crate::metadata_reflector::{self, ObjectEvent};
use crate::publisher::{ChangeLevel, Publisher};
use crate::task::Task;

/// Each costs a list and a watch.
const MAX_EVENT_NAMESPACES: usize = 10;

pub(super) struct NamesAndEvents {
    session: SessionHandle,
    names: BTreeMap<CollectionRef, RunningReflector<()>>,
    /// By namespace.
    warnings: BTreeMap<SmolStr, RunningReflector<Vec<Arc<ObjectEvent>>>>,
}

struct RunningReflector<T> {
    latest: Option<T>,
    _task: Task,
}

impl<T> RunningReflector<T> {
    fn start(work: impl Future<Output = ()> + Send + 'static) -> RunningReflector<T> {
        RunningReflector { latest: None, _task: Task::spawn(work) }
    }
}

impl NamesAndEvents {
    pub fn new(link: SessionHandle) -> NamesAndEvents {
        NamesAndEvents { session: link, names: BTreeMap::new(), warnings: BTreeMap::new() }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        wants: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        self.names.retain(|names, _| {
            wants.names.contains(names) && catalog.discovered_resource(&names.gvk).is_some()
        });
        publisher.draft.names.retain(|names, _| wants.names.contains(names));
        for names in &wants.names {
            if let Some(query) = list_watch_for(catalog, &names.gvk, names.namespace.as_deref()) {
                let start = || {
                    RunningReflector::start(metadata_reflector::names(
                        self.session.clone(),
                        names.clone(),
                        query,
                    ))
                };
                self.names.entry(names.clone()).or_insert_with(start);
            }
        }

        let namespaces: BTreeSet<_> = wants
            .events
            .iter()
            .map(event_namespace)
            .filter(|name| is_valid_path_segment(name))
            .collect();
        let namespaces: BTreeSet<_> = namespaces.into_iter().take(MAX_EVENT_NAMESPACES).collect();
        self.warnings.retain(|namespace, _| namespaces.contains(namespace.as_str()));
        for namespace in namespaces {
            let start = || {
                RunningReflector::start(metadata_reflector::warnings(
                    self.session.clone(),
                    namespace.into(),
                ))
            };
            self.warnings.entry(namespace.into()).or_insert_with(start);
        }
        self.update_events(wants, publisher);
    }

    pub fn on_names(
        &mut self,
        collection: CollectionRef,
        names: Arc<[SmolStr]>,
        publisher: &mut Publisher,
    ) {
        let Some(mirror) = self.names.get_mut(&collection) else { return };
        mirror.latest = Some(());
        if publisher.draft.names.get(&collection) != Some(&names) {
            publisher.draft.names.insert(collection, names);
            publisher.mark_changed(ChangeLevel::Minor);
        }
    }

    pub fn on_warnings(
        &mut self,
        namespace: &str,
        warnings: Vec<Arc<ObjectEvent>>,
        wants: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        if let Some(mirror) = self.warnings.get_mut(namespace) {
            mirror.latest = Some(warnings);
            self.update_events(wants, publisher);
        }
    }

    fn update_events(&self, wants: &ClusterRequests, publisher: &mut Publisher) {
        let mut by_subject: FxHashMap<_, Vec<&WarningEvent>> = FxHashMap::default();
        for (namespace, mirror) in &self.warnings {
            for warning in mirror.latest.iter().flatten() {
                by_subject
                    .entry((namespace.as_str(), &warning.kind, &warning.name))
                    .or_default()
                    .push(&warning.event);
            }
        }
        let mut old = std::mem::take(&mut publisher.draft.events);
        for object in &wants.events {
            let subject = (event_namespace(object), &object.gvk.kind, &object.name);
            let mut events = by_subject.get(&subject).cloned().unwrap_or_default();
            events.sort_by(|a, b| b.time.cmp(&a.time));
            let mut current = old.remove(object).unwrap_or_default();
            if !current.iter().eq(events.iter().copied()) {
                current = events.into_iter().cloned().collect();
                publisher.mark_changed(ChangeLevel::Minor);
            }
            if !current.is_empty() {
                publisher.draft.events.insert(object.clone(), current);
            }
        }
    }

    pub fn is_synced(&self) -> bool {
        self.names.values().all(|mirror| mirror.latest.is_some())
            && self.warnings.values().all(|mirror| mirror.latest.is_some())
    }
}

/// The events of a cluster-scoped object are kept in `default`.
fn event_namespace(object: &ObjectRef) -> &str {
    object.namespace.as_deref().unwrap_or("default")
}
