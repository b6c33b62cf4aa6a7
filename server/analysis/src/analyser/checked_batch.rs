//! A batch's checked objects, with the files that they are written in. A question about one file
//! then visits only a few batches.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kubetf_hcl::{ByAddress, Sources, Span};
use rustc_hash::FxHashSet;

use crate::checked_object::CheckedObject;

#[derive(Debug, Default)]
pub(super) struct CheckedBatch {
    pub objects: ByAddress<[Arc<CheckedObject>]>,
    /// The files of the blocks, and of the locals, variables and YAML that the blocks use.
    paths: OnceLock<FxHashSet<PathBuf>>,
}

impl CheckedBatch {
    pub fn new(objects: Vec<Arc<CheckedObject>>) -> CheckedBatch {
        CheckedBatch { objects: ByAddress(objects.into()), paths: OnceLock::new() }
    }

    pub fn includes(&self, path: &Path, sources: &Sources) -> bool {
        self.paths.get_or_init(|| self.find_paths(sources)).contains(path)
    }

    fn find_paths(&self, sources: &Sources) -> FxHashSet<PathBuf> {
        let anchors: FxHashSet<_> =
            self.objects.iter().flat_map(|object| object.anchors()).collect();
        anchors
            .into_iter()
            .filter_map(|&anchor| sources.locate(Span { anchor, start: 0, end: 0 }))
            .map(|location| location.file.path.clone())
            .collect()
    }
}
