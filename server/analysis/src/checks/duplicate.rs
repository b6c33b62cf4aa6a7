//! `duplicate-object`: two resources create one object.

use std::cell::RefCell;
use std::sync::Arc;

use kubetf_kubernetes::{ObjectRef, nearest};
use rustc_hash::FxHashMap;

use super::Tally;
use crate::finding::Code;
use crate::object::Object;
use crate::root::{ClusterId, Root};

/// The objects that the configuration creates.
pub(super) struct Created<'a> {
    named: FxHashMap<Identity<'a>, &'a Object>,
    /// Those whose name or namespace is unknown.
    unnamed: Vec<&'a Object>,
    /// One slip in a local can have every object miss the same name.
    suggested: RefCell<FxHashMap<ObjectRef, Option<&'a str>>>,
}

type Identity<'a> = (ClusterId<'a>, &'a str, &'a str, Option<&'a str>, &'a str);

fn identity<'a>(cluster: ClusterId<'a>, object: &'a ObjectRef) -> Identity<'a> {
    (cluster, &object.gvk.group, &object.gvk.kind, object.namespace.as_deref(), &object.name)
}

impl<'a> Created<'a> {
    /// A provider that is not bound may well be the same cluster.
    pub fn find(&self, root: &Root<'a>, cluster: ClusterId<'a>, object: &ObjectRef) -> Option<&'a Object> {
        let unbound = root.world.bindings.keys().filter(|provider| root.server(provider).is_none());
        let mut clusters = std::iter::once(cluster).chain(unbound.map(|provider| root.cluster_id(provider)));
        let named: &FxHashMap<Identity<'_>, &'a Object> = &self.named;
        clusters.find_map(|cluster| named.get(&identity(cluster, object)).copied())
    }

    pub fn may_hold(&self, object: &ObjectRef) -> bool {
        self.unnamed.iter().any(|other| {
            let name = other.prepared.object.dotted("metadata.name").and_then(|name| name.as_str());
            other.gvk().is_some_and(|gvk| gvk.is(&object.gvk.group, &object.gvk.kind))
                && name.is_none_or(|name| name == object.name)
                || other.desired.unparsed().is_some_and(|text| text.contains(object.gvk.kind.as_str()))
        })
    }

    /// The name that may have been meant, among those of its kind in its namespace.
    pub fn nearest(&self, missing: &ObjectRef) -> Option<&'a str> {
        let is_alike = |key: &&Identity<'a>| (key.2, key.3) == (&missing.gvk.kind, missing.namespace.as_deref());
        let search = || nearest(&missing.name, self.named.keys().filter(is_alike).map(|key| key.4));
        *self.suggested.borrow_mut().entry(missing.clone()).or_insert_with(search)
    }
}

pub(super) fn check<'a>(root: &Root<'a>, objects: &'a [Arc<Object>], tally: &mut Tally) -> Created<'a> {
    let mut created = Created {
        named: FxHashMap::with_capacity_and_hasher(objects.len(), Default::default()),
        unnamed: Vec::new(),
        suggested: RefCell::default(),
    };
    let mut clashes: FxHashMap<Identity<'a>, Vec<&'a Object>> = FxHashMap::default();
    for object in objects.iter().map(Arc::as_ref).filter(|object| object.is_whole()) {
        let Some(target) = object.target.as_ref().filter(|_| object.instance().certain) else {
            created.unnamed.push(object);
            continue;
        };
        let identity = identity(root.cluster_id(&object.instance().provider), target);
        if let Some(first) = created.named.get(&identity) {
            clashes.entry(identity).or_insert_with(|| vec![first]).push(object);
        } else {
            created.named.insert(identity, object);
        }
    }
    for mut clash in clashes.into_values() {
        clash.retain(|object| !object.address().resource_type.starts_with("kubernetes_default_service_account"));
        clash.sort_by_cached_key(|object| {
            let location =
                root.world.evaluation.sources.locate(object.instance().remote_call.unwrap_or(object.header()));
            (location.map(|at| (at.file.path.clone(), at.range.start)), object.address().clone())
        });
        let Some((first, later)) = clash.split_first() else { continue };
        for object in later {
            let message = format!(
                "`{}` also creates {}: one of the two would fail, or removing either would delete it",
                first.address(),
                object.label()
            );
            let mut finding = object.finding(Code::DuplicateObject, message);
            finding.related.push((first.header(), "the other resource".to_owned()));
            tally.findings.retain(|other| other.code != Code::UnmanagedObject || other.address != finding.address);
            tally.findings.push(finding);
        }
    }
    created
}
