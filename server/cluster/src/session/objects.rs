//! Runs a feed for each scope that the wanted objects fall into.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Catalog, Live, Lookup, ObjectRef, Wants};
use rustc_hash::FxHashSet;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{Link, can_exist, collection};
use crate::cluster::Mode;
use crate::feed::{Feed, Wanted};
use crate::publisher::Publisher;
use crate::scope::{self, Scope};
use crate::task::Task;

/// While a name is typed, each keystroke drops one object and wants another.
const TYPING_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Objects {
    link: Link,
    feeds: BTreeMap<Scope, (watch::Sender<Wanted>, Task)>,
    sizes: BTreeMap<Scope, usize>,
    /// The wanted objects that this session has had an answer about.
    answered: FxHashSet<ObjectRef>,
    wanted: usize,
}

impl Objects {
    pub fn new(link: Link) -> Objects {
        Objects {
            link,
            feeds: BTreeMap::new(),
            sizes: BTreeMap::new(),
            answered: FxHashSet::default(),
            wanted: 0,
        }
    }

    pub fn reconcile(&mut self, catalog: &Catalog, wants: &Wants, publisher: &mut Publisher) {
        self.wanted = wants.objects.len();
        self.answered.retain(|object| wants.objects.contains(object));
        publisher.draft.objects.retain(|object, _| wants.objects.contains(object));

        let (possible, impossible): (Vec<_>, Vec<_>) =
            wants.objects.iter().partition(|object| can_exist(catalog, object));
        for object in impossible {
            self.answered.insert(object.clone());
            publisher.observe(object.clone(), without_asking(catalog, object));
        }
        let scopes = scope::assign(possible, &self.sizes);
        let running = self.feeds.len();
        self.feeds.retain(|scope, _| scopes.contains_key(scope));
        let is_typing = self.link.mode == Mode::Watch && self.feeds.len() < running;
        for (scope, objects) in scopes {
            match self.feeds.get(&scope) {
                Some((wanted, _)) if **wanted.borrow() == objects => {}
                Some((wanted, _)) => drop(wanted.send_replace(Arc::new(objects))),
                None => self.start(catalog, scope, Arc::new(objects), is_typing),
            }
        }
    }

    fn start(&mut self, catalog: &Catalog, scope: Scope, objects: Wanted, is_typing: bool) {
        let Some(query) = collection(catalog, &scope.gvk, scope.namespace.as_deref()) else {
            return;
        };
        let (sender, receiver) = watch::channel(objects);
        let feed = Feed::new(self.link.clone(), scope.clone(), query, receiver);
        let task = Task::spawn(async move {
            if is_typing {
                sleep(TYPING_PAUSE).await;
            }
            feed.run().await;
        });
        self.feeds.insert(scope, (sender, task));
    }

    pub fn narrow(&mut self, scope: Scope, size: usize) {
        self.feeds.remove(&scope);
        self.sizes.insert(scope, size);
    }

    /// Says whether an object that was absent has appeared.
    pub fn take(
        &mut self,
        objects: Vec<(ObjectRef, Live)>,
        wants: &Wants,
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
            publisher.observe(object, live);
        }
        has_appeared
    }

    pub fn is_settled(&self) -> bool {
        self.answered.len() == self.wanted
    }
}

/// An object may live on under another version of its API, or behind an API that is down.
fn without_asking(catalog: &Catalog, object: &ObjectRef) -> Live {
    let refused = |why| Live::Unobserved(Unobserved::Refused(why));
    match (catalog.resource(&object.gvk), catalog.lookup(&object.gvk)) {
        (Some(resource), _) if resource.namespaced != object.namespace.is_some() => refused(
            if resource.namespaced { "it has no namespace" } else { "its kind has no namespaces" }
                .into(),
        ),
        (None, Lookup::Unavailable(why)) => refused(why),
        (None, Lookup::UnservedVersion { .. }) => {
            refused("this version of its API is not served".into())
        }
        _ => Live::Absent,
    }
}
