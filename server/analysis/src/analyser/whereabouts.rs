//! The files that a batch's objects are written in, so that a question about one file passes over
//! no other objects.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kubetf_hcl::{ByAddress, Sources, Span};
use rustc_hash::FxHashSet;

use crate::object::Object;

#[derive(Debug, Default)]
pub(super) struct Whereabouts {
    pub objects: ByAddress<[Arc<Object>]>,
    /// That of their blocks, and those of the locals, variables and YAML that they take in.
    files: OnceLock<FxHashSet<PathBuf>>,
}

impl Whereabouts {
    pub fn of(objects: Vec<Arc<Object>>) -> Whereabouts {
        Whereabouts { objects: ByAddress(objects.into()), files: OnceLock::new() }
    }

    pub fn include(&self, path: &Path, sources: &Sources) -> bool {
        let files = self.files.get_or_init(|| {
            let anchors: FxHashSet<_> =
                self.objects.iter().flat_map(|object| object.anchors()).copied().collect();
            let places = anchors
                .into_iter()
                .filter_map(|anchor| sources.locate(Span { anchor, start: 0, end: 0 }));
            places.map(|at| at.file.path.clone()).collect()
        });
        files.contains(path)
    }
}
