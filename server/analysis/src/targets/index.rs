//! A unit's targets, by name and by namespace. An edit that changes nothing that references can see
//! makes no check of references run again.

use std::sync::Arc;

use imbl::OrdMap;
use kubetf_kubernetes::references::{Selectable, Selector};
use smol_str::SmolStr;

use super::{Target, TargetRole};
use crate::dependency::{Dependencies, Recorder};
use crate::object_index::{Identity, MemoryAddress};

/// It is cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct TargetIndex(OrdMap<(Key, MemoryAddress), Arc<Target>>);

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
        let is_same: Vec<_> = removed.iter().zip(added).map(|(old, new)| old == new).collect();
        for (position, target) in removed.iter().enumerate() {
            for key in keys_of(target) {
                if is_same.get(position) != Some(&true) {
                    mark_changed(&key, changed);
                }
                self.0.remove(&(key, Arc::as_ptr(target).addr()));
            }
        }
        for (position, target) in added.iter().enumerate() {
            for key in keys_of(target) {
                if is_same.get(position) != Some(&true) {
                    mark_changed(&key, changed);
                }
                self.0.insert((key, Arc::as_ptr(target).addr()), Arc::clone(target));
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
            .range((Key::Name(first.clone()), usize::MIN)..)
            .take_while(move |((key, _), _)| {
                matches!(key, Key::Name(other) if other.first_sibling() == first)
            })
            .map(|(_, target)| target.as_ref())
    }

    /// The targets that a selector chooses among, whatever their labels.
    pub fn in_scope_of<'a>(&'a self, selector: &Selector, recorder: &Recorder) -> Vec<&'a Target> {
        let selects = selector.selects;
        let Some(namespaces) = &selector.namespaces else {
            recorder.record(KeyRange::AllLabels(selects));
            let from_first = self.0.range((Key::Labels(selects, None), usize::MIN)..);
            return from_first
                .take_while(
                    |((key, _), _)| matches!(key, Key::Labels(other, _) if *other == selects),
                )
                .map(|(_, target)| target.as_ref())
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
        let range = (key.clone(), usize::MIN)..=(key, usize::MAX);
        self.0.range(range).map(|(_, target)| target.as_ref())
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

fn mark_changed(key: &Key, changed: &mut Dependencies) {
    changed.insert(key);
    match key {
        Key::Name(identity) => changed.insert(KeyRange::NamesOfKind(identity.kind())),
        Key::Labels(selectable, _) => changed.insert(KeyRange::AllLabels(*selectable)),
        Key::UnnamedProducts => {}
    }
}
