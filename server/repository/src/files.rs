//! Files as the user sees them: unsaved buffers over a cache of the disk.
//!
//! Changes are named by real path, so that a file and the symlinks to it are one file.

mod disk;
mod names;
mod revision;
#[cfg(test)]
mod tests;
mod view;
mod watcher;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use kubetf_hcl::files::strip_bom;
use kubetf_hcl::host::{FileError, FolderEntry};
use kubetf_terragrunt::ParseCache;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::disk::read_bytes;
use self::disk::{CachedPath, Content};
pub use self::disk::{FileStamp, real_path};
pub use self::names::{is_module_file, is_terragrunt_file, is_variable_file};
pub use self::revision::Revision;
pub use self::view::{Access, FileView};
pub use self::watcher::FileWatcher;
use crate::charts::ArchiveCache;
use crate::threads::lock;

/// A set of real paths.
pub type PathSet = FxHashSet<Arc<Path>>;

/// A clone has buffers of its own, and shares what is known of the disk.
#[derive(Clone, Default)]
pub struct FileCache {
    buffers: FxHashMap<PathBuf, Buffer>,
    entries: Arc<Mutex<FxHashMap<PathBuf, Arc<CachedPath>>>>,
    watcher: Option<Arc<FileWatcher>>,
    /// With this, the files are those of a Git revision.
    pub(crate) revision: Option<Arc<Revision>>,
    pub(crate) archives: Arc<ArchiveCache>,
    pub(crate) terragrunt_files: Arc<ParseCache>,
}

#[derive(Clone)]
struct Buffer {
    text: Arc<str>,
    /// The buffer has never been saved. One that has been saved leaves the configuration when its
    /// file is renamed or deleted.
    is_new: bool,
}

impl FileCache {
    /// Makes a cache that has `watcher` watch every path before it is read.
    pub fn watched(watcher: Option<FileWatcher>) -> FileCache {
        FileCache { watcher: watcher.map(Arc::new), ..FileCache::default() }
    }

    pub fn of_revision(revision: Option<Arc<Revision>>) -> FileCache {
        FileCache { revision, ..FileCache::default() }
    }

    /// Reads a real path from the disk or the revision, and keeps nothing.
    pub(crate) fn read_once(&self, real: &Path, limit: u64) -> Result<Arc<[u8]>, FileError> {
        disk::read_in(self.revision.as_deref(), real, limit).map(Content::into_bytes)
    }

    pub fn watcher(&self) -> Option<&Arc<FileWatcher>> {
        self.watcher.as_ref()
    }

    /// Makes an empty cache with the same buffers, for reading many files that need be neither
    /// kept nor watched.
    pub fn scratch(&self) -> FileCache {
        FileCache {
            buffers: self.buffers.clone(),
            revision: self.revision.clone(),
            archives: self.archives.clone(),
            terragrunt_files: self.terragrunt_files.clone(),
            ..FileCache::default()
        }
    }

    /// Sets the buffer of a real path, and adds the paths that this affects to `changed`.
    pub fn set_buffer(&mut self, real: &Path, text: Arc<str>, changed: &mut PathSet) {
        changed.insert(real.into());
        if let Some(buffer) = self.buffers.get_mut(real) {
            buffer.text = text;
            return;
        }
        self.buffers.insert(real.into(), Buffer { text, is_new: !real.exists() });
        self.forget_folder_of(real, changed);
    }

    /// Removes the buffer of a real path, and adds the paths that this affects to `changed`.
    pub fn remove_buffer(&mut self, real: &Path, changed: &mut PathSet) {
        changed.insert(real.into());
        self.buffers.remove(real);
        self.forget_folder_of(real, changed);
    }

    pub(crate) fn has_buffer(&self, real: &Path) -> bool {
        self.buffers.contains_key(real)
    }

    /// Whether a real path is a buffer that has never been saved.
    pub fn is_new(&self, real: &Path) -> bool {
        self.buffers.get(real).is_some_and(|buffer| buffer.is_new)
    }

    /// Lists the real paths of the buffers that differ from their files.
    pub fn unsaved(&self) -> impl Iterator<Item = &Path> {
        self.buffers
            .iter()
            .filter(|(path, buffer)| !is_saved(path, &buffer.text))
            .map(|(path, _)| path.as_path())
    }

    /// Whether a real path has a buffer that differs from its file.
    pub fn is_unsaved(&self, real: &Path) -> bool {
        self.buffers.get(real).is_some_and(|buffer| !is_saved(real, &buffer.text))
    }

    /// Compares every cached path with the disk. Those that differ are forgotten, and are added to
    /// `changed`.
    pub fn revalidate(&mut self, changed: &mut PathSet) {
        for (path, buffer) in &mut self.buffers {
            buffer.is_new = buffer.is_new && !path.exists();
        }
        lock(&self.entries).retain(|path, entry| {
            self.watch(entry);
            let is_current = entry.is_current(path);
            if !is_current {
                changed.insert(entry.real.clone());
            }
            is_current
        });
    }

    /// Forgets the files that nothing uses any more.
    pub fn retain(&mut self, is_used: impl Fn(&Path) -> bool) {
        lock(&self.entries).retain(|_, entry| is_used(&entry.real));
    }

    /// A folder's listing includes its new buffers, so it is stale once one comes or goes.
    fn forget_folder_of(&mut self, real: &Path, changed: &mut PathSet) {
        let Some(folder) = real.parent() else { return };
        lock(&self.entries).retain(|_, entry| &*entry.real != folder);
        changed.insert(folder.into());
    }

    fn entry(&self, path: &Path) -> Arc<CachedPath> {
        if let Some(entry) = lock(&self.entries).get(path) {
            return entry.clone();
        }
        let entry = Arc::new(match &self.revision {
            Some(revision) => CachedPath::in_revision(path, revision),
            None => CachedPath::new(path, |entry| self.watch(entry)),
        });
        lock(&self.entries).entry(path.into()).or_insert(entry).clone()
    }

    fn watch(&self, entry: &CachedPath) {
        let Some(watcher) = &self.watcher else { return };
        watcher.watch(&entry.real);
        if entry.link != *entry.real {
            watcher.watch(&entry.link);
        }
        if entry.is_listed() {
            watcher.watch_names_in(&entry.real);
        }
    }

    fn content(&self, entry: &CachedPath, limit: u64) -> Result<Content, FileError> {
        match self.buffers.get(&*entry.real) {
            Some(buffer) if buffer.text.len() as u64 > limit => Err(disk::too_large(limit)),
            Some(buffer) => Ok(Content::Text(buffer.text.clone())),
            None => entry.content(limit),
        }
    }

    fn list(&self, entry: &CachedPath) -> Result<Arc<[FolderEntry]>, FileError> {
        let on_disk = entry.listing(|| {
            if let Some(watcher) = &self.watcher {
                watcher.watch_names_in(&entry.real);
            }
        });
        let new_buffers = self.new_buffers_in(&entry.real);
        if new_buffers.is_empty() {
            return on_disk;
        }
        Ok(disk::with_files(on_disk.unwrap_or_default().to_vec(), new_buffers))
    }

    fn new_buffers_in(&self, folder: &Path) -> Vec<String> {
        self.buffers
            .iter()
            .filter(|(path, buffer)| buffer.is_new && path.parent() == Some(folder))
            .filter_map(|(path, _)| Some(path.file_name()?.to_str()?.to_owned()))
            .collect()
    }
}

/// Editors hide a byte order mark, and some send other line ends than they save.
fn is_saved(path: &Path, text: &str) -> bool {
    let Ok(Content::Text(saved)) = disk::read(path, u64::MAX) else { return false };
    strip_bom(&saved).lines().eq(strip_bom(text).lines())
}
