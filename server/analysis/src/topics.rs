//! What the checks of a batch have read beyond its own objects, and what an edit has changed.
//! A batch is checked again where the two meet.

use std::hash::BuildHasher;

use kubetf_kubernetes::Gvk;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::census::Identity;

#[derive(Hash)]
pub(crate) enum Topic<'a> {
    /// The resources that write this object.
    Object(&'a Identity),
    /// The names that the objects of a kind have.
    Names(&'a str),
    /// The objects whose names are unknown.
    Unnamed,
    /// The configuration's CRD for a kind.
    Definition(&'a Gvk),
    /// What may bring objects that kubetf cannot read.
    Supplier,
    /// The `import` blocks, and whether a syntax error may hide some.
    Imports,
    /// The expressions that read the `object` of the manifests with this name.
    Reads(&'a str),
    /// For what is too rare to tell apart. Every analysis counts it as changed.
    Anything,
}

/// Held as hashes, since to mistake one for another costs only a second look.
#[derive(Debug, Default)]
pub(crate) struct Topics(FxHashSet<u64>);

impl Topics {
    pub fn note(&mut self, topic: Topic<'_>) {
        self.0.insert(FxBuildHasher.hash_one(topic));
    }

    pub fn meet(&self, other: &Topics) -> bool {
        !self.0.is_disjoint(&other.0)
    }
}
