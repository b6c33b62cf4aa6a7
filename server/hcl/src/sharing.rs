//! Values that one evaluation shares with the next, so that what is unchanged can be told without
//! looking inside it.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index};
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// A list in parts. A part that an edit does not touch is the [`Same`] as before, and so is all
/// that is made of it.
#[derive(Debug)]
pub struct Batches<T>(Vec<ByAddress<[T]>>);

/// An `Arc` that equals only itself.
#[derive(Debug)]
pub struct ByAddress<T: ?Sized>(pub Arc<T>);

impl<T> Batches<T> {
    pub fn push(&mut self, batch: &ByAddress<[T]>) {
        self.0.extend((!batch.is_empty()).then(|| batch.clone()));
    }

    /// None is empty.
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
        batches.into_iter().for_each(|batch| all.push(batch));
        all
    }
}

impl<T> Batches<Arc<T>> {
    /// The items that only `before` holds, and those that only this does. It looks into no batch
    /// that both hold.
    pub fn diff_since<'a>(&'a self, before: &'a Self) -> [Vec<&'a Arc<T>>; 2] {
        let [gone, new] =
            diff_by_address(before.0.iter().map(|it| &it.0), self.0.iter().map(|it| &it.0));
        diff_by_address(
            gone.into_iter().flat_map(|it| it.iter()),
            new.into_iter().flat_map(|it| it.iter()),
        )
    }
}

impl<T> Index<usize> for Batches<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        self.iter().nth(index).expect("the index is within the list")
    }
}

impl<T> Default for Batches<T> {
    fn default() -> Batches<T> {
        Batches(Vec::new())
    }
}

impl<T: ?Sized> ByAddress<T> {
    /// No other has this number for as long as it lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

/// Whether two lists hold the very same items.
pub fn same_arcs<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.iter().map(Arc::as_ptr).eq(b.iter().map(Arc::as_ptr))
}

/// The items that only the first list holds, and those that only the second does.
pub fn diff_by_address<'a, T: ?Sized>(
    before: impl IntoIterator<Item = &'a Arc<T>>,
    after: impl IntoIterator<Item = &'a Arc<T>>,
) -> [Vec<&'a Arc<T>>; 2] {
    let mut gone: FxHashMap<_, _> =
        before.into_iter().map(|item| (Arc::as_ptr(item).addr(), item)).collect();
    let new =
        after.into_iter().filter(|item| gone.remove(&Arc::as_ptr(item).addr()).is_none()).collect();
    [gone.into_values().collect(), new]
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
