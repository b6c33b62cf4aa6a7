//! A unit's targets, by name and by namespace. An edit that changes nothing that references can see
//! makes no check of references run again.

use std::hash::BuildHasher;
use std::sync::Arc;

use imbl::OrdMap;
use kubetf_kubernetes::references::{Selectable, Selector};
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use super::{Target, TargetRole};
use crate::dependency::{Dependencies, Recorder};
use crate::object_index::Identity;

/// It is cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct TargetIndex(OrdMap<(Key, AddressHash), Vec<Arc<Target>>>);

/// A whole namespace may share a key, so its targets are grouped by their resource's address.
type AddressHash = u64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Name(Identity),
    UnnamedProducts,
    /// The targets that a selector chooses among, in a namespace or in an unknown one.
    Labels(Selectable, Option<SmolStr>),
}

/// The parts of the index that span several keys.
#[derive(Hash)]
enum KeyRange<'a> {
    NamesOfKind(&'a str),
    AllLabels(Selectable),
}

impl TargetIndex {
    /// An object that is edited has its targets at the same positions in both lists.
    pub fn replace(
        &mut self,
        removed: &[&Arc<Target>],
        added: &[&Arc<Target>],
        changed: &mut Dependencies,
    ) {
        for position in 0..removed.len().max(added.len()) {
            let (old, new) = (removed.get(position), added.get(position));
            if old == new {
                continue;
            }
            if let Some(old) = old {
                self.remove(old, changed);
            }
            if let Some(new) = new {
                self.insert(new, changed);
            }
        }
    }

    fn insert(&mut self, target: &Arc<Target>, changed: &mut Dependencies) {
        for key in keys_of(target) {
            mark_changed(&key, changed);
            self.0.entry((key, address_hash(target))).or_default().push(target.clone());
        }
    }

    fn remove(&mut self, target: &Arc<Target>, changed: &mut Dependencies) {
        for key in keys_of(target) {
            mark_changed(&key, changed);
            let key = (key, address_hash(target));
            let Some(group) = self.0.get_mut(&key) else { continue };
            if let Some(position) = group.iter().position(|other| other == target) {
                group.remove(position);
            }
            if group.is_empty() {
                self.0.remove(&key);
            }
        }
    }

    pub fn named<'a>(
        &'a self,
        identity: Identity,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Target> + use<'a> {
        self.at(Key::Name(identity), recorder)
    }

    pub fn unnamed_products<'a>(
        &'a self,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Target> + use<'a> {
        self.at(Key::UnnamedProducts, recorder)
    }

    /// The targets of the same kind in the same namespace.
    pub fn siblings<'a>(
        &'a self,
        identity: &Identity,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Target> + use<'a> {
        recorder.record(KeyRange::NamesOfKind(identity.kind()));
        let first = identity.first_sibling();
        self.0
            .range((Key::Name(first.clone()), AddressHash::MIN)..)
            .take_while(move |((key, _), _)| {
                matches!(key, Key::Name(other) if other.first_sibling() == first)
            })
            .flat_map(|(_, group)| group.iter().map(Arc::as_ref))
    }

    /// The targets that a selector chooses among, whatever their labels.
    pub fn in_scope_of<'a>(&'a self, selector: &Selector, recorder: &Recorder) -> Vec<&'a Target> {
        let selects = selector.selects;
        let Some(namespaces) = &selector.namespaces else {
            recorder.record(KeyRange::AllLabels(selects));
            let from_first = self.0.range((Key::Labels(selects, None), AddressHash::MIN)..);
            return from_first
                .take_while(
                    |((key, _), _)| matches!(key, Key::Labels(other, _) if *other == selects),
                )
                .flat_map(|(_, group)| group.iter().map(Arc::as_ref))
                .collect();
        };
        let namespaces = namespaces.iter().cloned().map(Some).chain([None]);
        namespaces
            .flat_map(|namespace| self.at(Key::Labels(selects, namespace), recorder))
            .collect()
    }

    fn at<'a>(
        &'a self,
        key: Key,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a Target> + use<'a> {
        recorder.record(&key);
        let range = (key.clone(), AddressHash::MIN)..=(key, AddressHash::MAX);
        self.0.range(range).flat_map(|(_, group)| group.iter().map(Arc::as_ref))
    }
}

fn keys_of(target: &Target) -> impl Iterator<Item = Key> {
    let name = match &target.object_ref {
        Some(object_ref) => Some(Key::Name(Identity::of(object_ref))),
        None => (target.role == TargetRole::Product).then_some(Key::UnnamedProducts),
    };
    let labels = target.selectable().map(|kind| Key::Labels(kind, target.namespace.clone()));
    name.into_iter().chain(labels)
}

fn address_hash(target: &Target) -> AddressHash {
    FxBuildHasher.hash_one(&target.address)
}

fn mark_changed(key: &Key, changed: &mut Dependencies) {
    changed.insert(key);
    match key {
        Key::Name(identity) => changed.insert(KeyRange::NamesOfKind(identity.kind())),
        Key::Labels(selectable, _) => changed.insert(KeyRange::AllLabels(*selectable)),
        Key::UnnamedProducts => {}
    }
}
