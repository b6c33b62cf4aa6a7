//! Runs a reflector for each scope that the requested objects fall into.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Catalog, ClusterRequests, KindLookup, Live, ObjectRef};
use rustc_hash::FxHashSet;
use tokio::sync::watch;
use tokio::time::sleep;

use super::served::{list_watch_for, plural_for};
use crate::publisher::Publisher;
use crate::reflector::{Reflector, RequestedObjects};
use crate::scope::{self, Scope};
use crate::session_handle::SessionHandle;
use crate::task::Task;

/// While a name is typed, each keystroke drops one object and requests another.
const DEBOUNCE: Duration = Duration::from_millis(200);

pub(super) struct Objects {
    session: SessionHandle,
    reflectors: BTreeMap<Scope, RunningReflector>,
    /// The number of objects in each scope that was found too wide.
    scope_sizes: BTreeMap<Scope, usize>,
    /// The requested objects about which this session has had an answer.
    answered: FxHashSet<ObjectRef>,
    requested_count: usize,
}

struct RunningReflector {
    requested: watch::Sender<RequestedObjects>,
    _task: Task,
}

impl Objects {
    pub fn new(session: SessionHandle) -> Objects {
        Objects {
            session,
            reflectors: BTreeMap::new(),
            scope_sizes: BTreeMap::new(),
            answered: FxHashSet::default(),
            requested_count: 0,
        }
    }

    pub fn reconcile(
        &mut self,
        catalog: &Catalog,
        requests: &ClusterRequests,
        publisher: &mut Publisher,
    ) {
        self.requested_count = requests.objects.len();
        self.answered.retain(|object| requests.objects.contains(object));
        publisher.draft.objects.retain(|object, _| requests.objects.contains(object));

        let mut to_fetch = Vec::new();
        for object in &requests.objects {
            if plural_for(catalog, object).is_some() {
                to_fetch.push(object);
            } else {
                self.answered.insert(object.clone());
                publisher.set_object(object.clone(), live_from_catalog(catalog, object));
            }
        }

        let scopes = scope::assign(to_fetch, &self.scope_sizes);
        let count_before = self.reflectors.len();
        self.reflectors.retain(|scope, _| scopes.contains_key(scope));
        let is_typing = self.session.is_watching() && self.reflectors.len() < count_before;
        for (scope, objects) in scopes {
            let Some(reflector) = self.reflectors.get(&scope) else {
                self.start(catalog, scope, Arc::new(objects), is_typing);
                continue;
            };
            if **reflector.requested.borrow() != objects {
                reflector.requested.send_replace(Arc::new(objects));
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
        let Some(list_watch) = list_watch_for(catalog, &scope.gvk, scope.namespace.as_deref())
        else {
            return;
        };
        let (requested, receiver) = watch::channel(objects);
        let reflector = Reflector::new(self.session.clone(), scope.clone(), list_watch, receiver);
        let task = Task::spawn(async move {
            if is_typing {
                sleep(DEBOUNCE).await;
            }
            reflector.run().await;
        });
        self.reflectors.insert(scope, RunningReflector { requested, _task: task });
    }

    pub fn on_scope_too_wide(&mut self, scope: Scope, size: usize) {
        self.reflectors.remove(&scope);
        self.scope_sizes.insert(scope, size);
    }

    /// Returns whether an object that was absent has appeared.
    pub fn on_objects(
        &mut self,
        objects: Vec<(ObjectRef, Live)>,
        requests: &ClusterRequests,
        publisher: &mut Publisher,
    ) -> bool {
        let mut any_appeared = false;
        for (object, live) in objects {
            if !requests.objects.contains(&object) {
                continue;
            }
            let was_absent = matches!(publisher.draft.objects.get(&object), Some(Live::Absent));
            any_appeared |= was_absent && matches!(live, Live::Present(_));
            self.answered.insert(object.clone());
            publisher.set_object(object, live);
        }
        any_appeared
    }

    pub fn is_synced(&self) -> bool {
        self.answered.len() == self.requested_count
    }
}

/// Says what is known of an object that cannot be fetched. It is not always absent: it may live on
/// under another version of its API, or behind an API that is down.
fn live_from_catalog(catalog: &Catalog, object: &ObjectRef) -> Live {
    let reason = match catalog.discovered_resource(&object.gvk) {
        Some(resource) if resource.namespaced == object.namespace.is_some() => return Live::Absent,
        Some(resource) if resource.namespaced => "it has no namespace".into(),
        Some(_) => "its kind has no namespaces".into(),
        None => match catalog.lookup(&object.gvk) {
            KindLookup::Unavailable(reason) => reason,
            KindLookup::UnservedVersion { .. } => "this version of its API is not served".into(),
            _ => return Live::Absent,
        },
    };
    Live::Unobserved(Unobserved::Refused(reason))
}
