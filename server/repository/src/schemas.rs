//! Finds the schemas of custom kinds that neither a unit nor its cluster has: in the repository's
//! CRDs, or else in the CRD catalogue.

mod catalog;
mod crds;
mod download;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use kubetf_analysis::SchemaLibrary;
use kubetf_kubernetes::{ApiResource, Gvk};

pub use self::catalog::CrdCatalog;
use self::crds::RepositoryCrds;
pub use self::download::SchemaFetch;
use crate::files::{FileCache, FileStamp, FileWatcher, PathSet, Revision};
use crate::threads::lock;

/// Has one library for each repository, by its top folder.
#[derive(Default)]
pub struct SchemaLibraries(Mutex<BTreeMap<PathBuf, Arc<Library>>>);

#[derive(Debug)]
pub(crate) struct Library {
    top: PathBuf,
    revision: Option<Arc<Revision>>,
    watcher: Option<Arc<FileWatcher>>,
    /// The repository is searched only once a schema is missing.
    crds: OnceLock<RepositoryCrds>,
    /// Earlier searches found CRDs in these files. One may be empty or missing for only a moment.
    former_crd_files: PathSet,
    answers: Mutex<BTreeMap<Gvk, Answer>>,
}

#[derive(Debug)]
struct Answer {
    schema: Option<Arc<ApiResource>>,
    /// The catalogue's file, as it was when it was looked for.
    catalog_file: Option<(PathBuf, Option<FileStamp>)>,
}

impl SchemaLibraries {
    pub(crate) fn of(&self, top: &Path, files: &FileCache) -> Arc<Library> {
        let new = || Library {
            top: top.into(),
            revision: files.revision.clone(),
            watcher: files.watcher().cloned(),
            crds: OnceLock::new(),
            former_crd_files: PathSet::default(),
            answers: Mutex::default(),
        };
        lock(&self.0).entry(top.into()).or_insert_with(|| Arc::new(new())).clone()
    }

    /// Lists the kinds that have been asked for in vain.
    pub fn missing(&self) -> BTreeSet<Gvk> {
        let mut missing = BTreeSet::new();
        for library in lock(&self.0).values() {
            let answers = lock(&library.answers);
            let unanswered = answers.iter().filter(|(_, answer)| answer.schema.is_none());
            missing.extend(unanswered.map(|(gvk, _)| gvk.clone()));
        }
        missing
    }

    /// Empties the libraries whose files have changed on disk, and returns whether there was one.
    /// The repository is not searched again, so a new CRD is found only among the `candidates`.
    pub fn revalidate(&self, candidates: &PathSet) -> bool {
        let mut has_changed = false;
        for library in lock(&self.0).values_mut() {
            library.watch_crd_files();
            if !library.is_current(candidates) {
                *library = Arc::new(library.emptied());
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

impl Library {
    fn crds(&self) -> &RepositoryCrds {
        self.crds.get_or_init(|| {
            RepositoryCrds::search(&self.top, self.revision.clone(), self.watcher.as_deref())
        })
    }

    fn look_up(&self, gvk: &Gvk) -> Answer {
        if let Some(schema) = self.crds().find(gvk) {
            return Answer { schema: Some(schema), catalog_file: None };
        }
        let file = CrdCatalog::chosen().ok().and_then(|catalog| catalog.file_of(gvk));
        Answer {
            catalog_file: file.clone().map(|file| (file.clone(), FileStamp::of(&file))),
            schema: file.and_then(|file| catalog::read(&file, gvk).ok()).map(Arc::new),
        }
    }

    fn emptied(&self) -> Library {
        Library {
            top: self.top.clone(),
            revision: self.revision.clone(),
            watcher: self.watcher.clone(),
            crds: OnceLock::new(),
            former_crd_files: self.crd_files().map(Arc::from).collect(),
            answers: Mutex::default(),
        }
    }

    /// Lists the files that hold CRDs, or once did.
    fn crd_files(&self) -> impl Iterator<Item = &Path> {
        let current = self.crds.get().into_iter().flat_map(RepositoryCrds::paths);
        current.chain(self.former_crd_files.iter().map(Arc::as_ref))
    }

    /// A folder that is removed loses its watch, so this is done after every change.
    fn watch_crd_files(&self) {
        let Some(watcher) = &self.watcher else { return };
        for path in self.crd_files() {
            watcher.watch(path);
        }
    }

    fn is_current(&self, candidates: &PathSet) -> bool {
        let candidates = candidates.union(&self.former_crd_files).map(Arc::as_ref);
        let answers = lock(&self.answers);
        let mut files = answers.values().filter_map(|answer| answer.catalog_file.as_ref());
        files.all(|(file, stamp)| FileStamp::of(file) == *stamp)
            && self.crds.get().is_none_or(|crds| crds.is_current(candidates))
    }
}

impl SchemaLibrary for Library {
    /// The lock is held throughout, so that units that start together read a schema once.
    fn find(&self, gvk: &Gvk) -> Option<Arc<ApiResource>> {
        let mut answers = lock(&self.answers);
        answers.entry(gvk.clone()).or_insert_with(|| self.look_up(gvk)).schema.clone()
    }

    fn kinds(&self) -> Vec<Gvk> {
        let mut kinds = self.crds().kinds();
        let answers = lock(&self.answers);
        let answered = answers.iter().filter(|(_, answer)| answer.schema.is_some());
        kinds.extend(answered.map(|(gvk, _)| gvk.clone()));
        kinds.into_iter().collect()
    }
}
