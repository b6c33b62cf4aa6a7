//! Runs a feed for each scope that the wanted objects fall into.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Catalog, ClusterRequests, KindLookup, Live, ObjectRef};
use rustc_hash::FxHashSet;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{SessionHandle, can_exist, list_watch_for};
use crate::cluster::FetchMode;
use crate::publisher::Publisher;
use crate::reflector::{Reflector, RequestedObjects};
use crate::scope::{self, Scope};
use crate::task::Task;

/// While a name is typed, each keystroke drops one object and wants another.
const DEBOUNCE: Duration = Duration::from_millis(200);

pub(super) struct Objects {
    session: SessionHandle,
    reflectors: BTreeMap<Scope, (watch::Sender<RequestedObjects>, Task)>,
    sizes: BTreeMap<Scope, usize>,
    /// The wanted objects that this session has had an answer about.
    answered: FxHashSet<ObjectRef>,
    requested_count: usize,
}

impl Objects {
    pub fn new(link: SessionHandle) -> Objects {
        Objects {
            session: link,
            reflectors: BTreeMap::new(),
            sizes: BTreeMap::new(),
            answered: FxHashSet::default(),
            requested_count: 0,
        }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        wants: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        self.requested_count = wants.objects.len();
        self.answered.retain(|object| wants.objects.contains(object));
        publisher.draft.objects.retain(|object, _| wants.objects.contains(object));

        let (possible, impossible): (Vec<_>, Vec<_>) =
            wants.objects.iter().partition(|object| can_exist(catalog, object));
        for object in impossible {
            self.answered.insert(object.clone());
            publisher.set_object(object.clone(), live_from_catalog(catalog, object));
        }
        let scopes = scope::assign(possible, &self.sizes);
        let running = self.reflectors.len();
        self.reflectors.retain(|scope, _| scopes.contains_key(scope));
        let is_typing = self.session.mode == FetchMode::Watch && self.reflectors.len() < running;
        for (scope, objects) in scopes {
            match self.reflectors.get(&scope) {
                Some((wanted, _)) if **wanted.borrow() == objects => {}
                Some((wanted, _)) => drop(wanted.send_replace(Arc::new(objects))),
                None => self.start(catalog, scope, Arc::new(objects), is_typing),
            }
        }
    }

    fn start(
        &mut self,
        catalog: &Catalog,
        scope: Scope,
        objects: RequestedObjects,
        is_typing: bool,
    ) {
        let Some(query) = list_watch_for(catalog, &scope.gvk, scope.namespace.as_deref()) else {
            return;
        };
        let (sender, receiver) = watch::channel(objects);
        let feed = Reflector::new(self.session.clone(), scope.clone(), query, receiver);
        let task = Task::spawn(async move {
            if is_typing {
                sleep(DEBOUNCE).await;
            }
            feed.run().await;
        });
        self.reflectors.insert(scope, (sender, task));
    }

    pub fn narrow(&mut self, scope: Scope, size: usize) {
        self.reflectors.remove(&scope);
        self.sizes.insert(scope, size);
    }

    /// Says whether an object that was absent has appeared.
    pub fn on_objects(
        &mut self,
        objects: Vec<(ObjectRef, Live)>,
        wants: &ClusterRequests,
        publisher: &mut Publisher,
    ) -> bool {
        let mut has_appeared = false;
        for (object, live) in
            objects.into_iter().filter(|(object, _)| wants.objects.contains(object))
        {
            has_appeared |= matches!(
                (publisher.draft.objects.get(&object), &live),
                (Some(Live::Absent), Live::Present(_))
            );
            self.answered.insert(object.clone());
            publisher.set_object(object, live);
        }
        has_appeared
    }

    pub fn is_synced(&self) -> bool {
        self.answered.len() == self.requested_count
    }
}

/// An object may live on under another version of its API, or behind an API that is down.
fn live_from_catalog(catalog: &Catalog, object: &ObjectRef) -> Live {
    let refused = |why| Live::Unobserved(Unobserved::Refused(why));
    match (catalog.discovered_resource(&object.gvk), catalog.lookup(&object.gvk)) {
        (Some(resource), _) if resource.namespaced != object.namespace.is_some() => refused(
            if resource.namespaced { "it has no namespace" } else { "its kind has no namespaces" }
                .into(),
        ),
        (None, KindLookup::Unavailable(why)) => refused(why),
        (None, KindLookup::UnservedVersion { .. }) => {
            refused("this version of its API is not served".into())
        }
        _ => Live::Absent,
    }
}
