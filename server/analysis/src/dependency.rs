//! How the analyser knows what to do again. Everything that can change between two analyses sits
//! behind a type that needs a [`Recorder`] to be read, and that reports its own changes. A result
//! is stale when something that was read for it has changed.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// A set of things that were read, or that have changed. It holds only their hashes, since a
/// collision costs no more than a needless second run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dependencies(FxHashSet<u64>);

impl Dependencies {
    pub fn insert(&mut self, dependency: impl Hash) {
        self.0.insert(FxBuildHasher.hash_one(dependency));
    }

    pub fn extend(&mut self, other: &Dependencies) {
        self.0.extend(&other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn intersects(&self, other: &Dependencies) -> bool {
        !self.0.is_disjoint(&other.0)
    }
}

/// Collects the dependencies of one result while it is computed.
#[derive(Debug, Default)]
pub(crate) struct Recorder(RefCell<Dependencies>);

impl Recorder {
    pub fn record(&self, dependency: impl Hash) {
        self.0.borrow_mut().insert(dependency);
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn finish(self) -> Dependencies {
        self.0.into_inner()
    }
}

/// A value that cannot be read without recording it as a dependency.
#[derive(Debug)]
pub(crate) struct Tracked<T> {
    name: &'static str,
    value: T,
}

impl<T: PartialEq> Tracked<T> {
    pub fn new(name: &'static str, value: T) -> Tracked<T> {
        Tracked { name, value }
    }

    pub fn set(&mut self, value: T) {
        self.value = value;
    }

    pub fn read(&self, recorder: &Recorder) -> &T {
        recorder.record(self.name);
        &self.value
    }

    pub fn compare(&self, before: &Tracked<T>, changed: &mut Dependencies) {
        if self.value != before.value {
            changed.insert(self.name);
        }
    }
}

/// A map in which each key is a dependency of its own, whether or not it has a value.
#[derive(Debug)]
pub(crate) struct TrackedMap<K, V> {
    name: &'static str,
    entries: FxHashMap<K, V>,
}

impl<K: Eq + Hash, V: PartialEq> TrackedMap<K, V> {
    pub fn empty(name: &'static str) -> TrackedMap<K, V> {
        TrackedMap { name, entries: FxHashMap::default() }
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.entries.insert(key, value);
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        self.entries.entry(key)
    }

    pub fn read(&self, key: &K, recorder: &Recorder) -> Option<&V> {
        recorder.record((self.name, key));
        self.entries.get(key)
    }

    /// The values are in no particular order.
    pub fn read_all<'a>(
        &'a self,
        recorder: &Recorder,
    ) -> impl Iterator<Item = &'a V> + use<'a, K, V> {
        recorder.record(self.name);
        self.entries.values()
    }

    pub fn compare(&self, before: &TrackedMap<K, V>, changed: &mut Dependencies) {
        for key in self.entries.keys().chain(before.entries.keys()) {
            if self.entries.get(key) != before.entries.get(key) {
                changed.insert((self.name, key));
                changed.insert(self.name);
            }
        }
    }
}
