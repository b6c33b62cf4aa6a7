//! Values that one evaluation shares with the next, so that comparing addresses tells what is
//! unchanged.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index};
use std::sync::Arc;

use imbl::shared_ptr::DefaultSharedPtr;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// A hash map whose clone is cheap, and shares the entries.
pub type PersistentMap<K, V> = imbl::GenericHashMap<K, V, FxBuildHasher, DefaultSharedPtr>;

/// A list that is stored in batches. A batch that an edit does not touch keeps its address, so
/// whatever was computed from it can be kept too.
#[derive(Debug)]
pub struct Batches<T>(Vec<ByAddress<[T]>>);

/// An `Arc` that is compared and hashed by its address.
#[derive(Debug)]
pub struct ByAddress<T: ?Sized>(pub Arc<T>);

impl<T> Batches<T> {
    pub fn push(&mut self, batch: &ByAddress<[T]>) {
        if !batch.is_empty() {
            self.0.push(batch.clone());
        }
    }

    /// Returns the batches, none of which is empty.
    pub fn batches(&self) -> &[ByAddress<[T]>] {
        &self.0
    }

    pub fn iter(&self) -> Items<'_, T> {
        self.into_iter()
    }

    pub fn first(&self) -> Option<&T> {
        self.iter().next()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|batch| batch.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the items of the batches that only `before` has, and of those that only this list
    /// has.
    pub fn unshared_items<'a>(&'a self, before: &'a Self) -> [Vec<&'a T>; 2] {
        let [old, new] = [before, self].map(|list| list.0.iter().map(|batch| &batch.0));
        diff_by_address(old, new)
            .map(|batches| batches.into_iter().flat_map(|batch| batch.iter()).collect())
    }
}

type Items<'a, T> = std::iter::Flatten<std::slice::Iter<'a, ByAddress<[T]>>>;

impl<'a, T> IntoIterator for &'a Batches<T> {
    type Item = &'a T;
    type IntoIter = Items<'a, T>;

    fn into_iter(self) -> Items<'a, T> {
        self.0.iter().flatten()
    }
}

impl<'a, T> FromIterator<&'a ByAddress<[T]>> for Batches<T> {
    fn from_iter<I: IntoIterator<Item = &'a ByAddress<[T]>>>(batches: I) -> Batches<T> {
        let mut all = Batches::default();
        for batch in batches {
            all.push(batch);
        }
        all
    }
}

impl<T> Batches<Arc<T>> {
    /// Returns the items that were removed since `before`, and those that were added. It does not
    /// look into the batches that both lists share.
    pub fn diff_since<'a>(&'a self, before: &'a Self) -> [Vec<&'a Arc<T>>; 2] {
        let [old, new] = self.unshared_items(before);
        diff_by_address(old, new)
    }
}

impl<T> Index<usize> for Batches<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        self.iter().nth(index).expect("the index is within the list")
    }
}

impl<T> Clone for Batches<T> {
    fn clone(&self) -> Batches<T> {
        Batches(self.0.clone())
    }
}

impl<T> Default for Batches<T> {
    fn default() -> Batches<T> {
        Batches(Vec::new())
    }
}

impl<T: ?Sized> ByAddress<T> {
    /// Returns a number that no other value has for as long as this one lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

/// Whether two lists hold the very same items.
pub fn same_arcs<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.iter().map(Arc::as_ptr).eq(b.iter().map(Arc::as_ptr))
}

/// Returns the items that only `before` holds, and those that only `after` holds, each in order.
pub(crate) fn diff_by_address<'a, T: ?Sized>(
    before: impl IntoIterator<Item = &'a Arc<T>>,
    after: impl IntoIterator<Item = &'a Arc<T>>,
) -> [Vec<&'a Arc<T>>; 2] {
    let address = |item: &Arc<T>| Arc::as_ptr(item).addr();
    let mut removed = Vec::from_iter(before);
    let mut unmatched: FxHashSet<_> = removed.iter().map(|item| address(item)).collect();
    let added = after.into_iter().filter(|item| !unmatched.remove(&address(item))).collect();
    removed.retain(|item| unmatched.remove(&address(item)));
    [removed, added]
}

impl<T: ?Sized> Deref for ByAddress<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> Clone for ByAddress<T> {
    fn clone(&self) -> ByAddress<T> {
        ByAddress(self.0.clone())
    }
}

impl<T: ?Sized> PartialEq for ByAddress<T> {
    fn eq(&self, other: &ByAddress<T>) -> bool {
        self.id() == other.id()
    }
}

impl<T: ?Sized> Eq for ByAddress<T> {}

impl<T: ?Sized> Hash for ByAddress<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl<T> Default for ByAddress<[T]> {
    fn default() -> ByAddress<[T]> {
        ByAddress(Arc::default())
    }
}

impl<T> FromIterator<T> for ByAddress<[T]> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> ByAddress<[T]> {
        ByAddress(items.into_iter().collect())
    }
}

impl<'a, T> IntoIterator for &'a ByAddress<[T]> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
