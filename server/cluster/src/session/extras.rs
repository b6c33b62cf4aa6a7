//! Runs the mirrors of names and events that an editor wants.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubetf_kubernetes::snapshot::{Collection, Event};
use kubetf_kubernetes::{Catalog, ObjectRef, Wants};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Link, collection};
use crate::collection::is_addressable;
use crate::mirror::{self, Warning};
use crate::publisher::{News, Publisher};
use crate::task::Task;

/// Each costs a list and a watch.
const MOST_NAMESPACES_WITH_EVENTS: usize = 10;

pub(super) struct Extras {
    link: Link,
    names: BTreeMap<Collection, Mirror<()>>,
    /// By namespace.
    warnings: BTreeMap<SmolStr, Mirror<Vec<Arc<Warning>>>>,
}

struct Mirror<T> {
    answer: Option<T>,
    _task: Task,
}

impl<T> Mirror<T> {
    fn start(work: impl Future<Output = ()> + Send + 'static) -> Mirror<T> {
        Mirror { answer: None, _task: Task::spawn(work) }
    }
}

impl Extras {
    pub fn new(link: Link) -> Extras {
        Extras { link, names: BTreeMap::new(), warnings: BTreeMap::new() }
    }

    pub fn reconcile(&mut self, catalog: &Catalog, wants: &Wants, publisher: &mut Publisher) {
        self.names.retain(|names, _| {
            wants.names.contains(names) && catalog.resource(&names.gvk).is_some()
        });
        publisher.draft.names.retain(|names, _| wants.names.contains(names));
        for names in &wants.names {
            if let Some(query) = collection(catalog, &names.gvk, names.namespace.as_deref()) {
                let start =
                    || Mirror::start(mirror::names(self.link.clone(), names.clone(), query));
                self.names.entry(names.clone()).or_insert_with(start);
            }
        }

        let namespaces: BTreeSet<_> =
            wants.events.iter().map(event_namespace).filter(|name| is_addressable(name)).collect();
        let namespaces: BTreeSet<_> =
            namespaces.into_iter().take(MOST_NAMESPACES_WITH_EVENTS).collect();
        self.warnings.retain(|namespace, _| namespaces.contains(namespace.as_str()));
        for namespace in namespaces {
            let start = || Mirror::start(mirror::warnings(self.link.clone(), namespace.into()));
            self.warnings.entry(namespace.into()).or_insert_with(start);
        }
        self.update_events(wants, publisher);
    }

    pub fn take_names(
        &mut self,
        collection: Collection,
        names: Arc<[SmolStr]>,
        publisher: &mut Publisher,
    ) {
        let Some(mirror) = self.names.get_mut(&collection) else { return };
        mirror.answer = Some(());
        if publisher.draft.names.get(&collection) != Some(&names) {
            publisher.draft.names.insert(collection, names);
            publisher.note(News::Minor);
        }
    }

    pub fn take_warnings(
        &mut self,
        namespace: &str,
        warnings: Vec<Arc<Warning>>,
        wants: &Wants,
        publisher: &mut Publisher,
    ) {
        if let Some(mirror) = self.warnings.get_mut(namespace) {
            mirror.answer = Some(warnings);
            self.update_events(wants, publisher);
        }
    }

    fn update_events(&self, wants: &Wants, publisher: &mut Publisher) {
        let mut by_subject: FxHashMap<_, Vec<&Event>> = FxHashMap::default();
        for (namespace, mirror) in &self.warnings {
            for warning in mirror.answer.iter().flatten() {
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
                publisher.note(News::Minor);
            }
            if !current.is_empty() {
                publisher.draft.events.insert(object.clone(), current);
            }
        }
    }

    pub fn is_settled(&self) -> bool {
        self.names.values().all(|mirror| mirror.answer.is_some())
            && self.warnings.values().all(|mirror| mirror.answer.is_some())
    }
}

/// The events of a cluster-scoped object are kept in `default`.
fn event_namespace(object: &ObjectRef) -> &str {
    object.namespace.as_deref().unwrap_or("default")
}
