//! Files as the user sees them: unsaved buffers over a cache of the disk.
//! Changes are named by real path, so that a file and the symlinks to it are one file.

mod disk;
mod view;
mod watcher;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kubetf_hcl::host::{FileError, FolderEntry};
use rustc_hash::{FxHashMap, FxHashSet};

use disk::{Content, Entry};
pub use disk::{FileStamp, real_path};
pub use view::{Access, FileView};
pub use watcher::FileWatcher;

/// Real paths.
pub type PathSet = FxHashSet<Arc<Path>>;

#[derive(Default)]
pub struct FileCache {
    buffers: FxHashMap<PathBuf, Buffer>,
    entries: Mutex<FxHashMap<PathBuf, Arc<Entry>>>,
    watcher: Option<FileWatcher>,
}

#[derive(Clone)]
struct Buffer {
    text: Arc<str>,
    /// It has never been saved. Once it has, it leaves the configuration when its file is renamed
    /// or deleted.
    is_new: bool,
}

impl FileCache {
    /// Files that tell `watcher` of every path before they look at it.
    pub fn watched(watcher: Option<FileWatcher>) -> FileCache {
        FileCache { watcher, ..FileCache::default() }
    }

    pub fn watcher(&self) -> Option<&FileWatcher> {
        self.watcher.as_ref()
    }

    /// The same buffers, for reading much that need be neither kept nor watched.
    pub fn scratch(&self) -> FileCache {
        FileCache { buffers: self.buffers.clone(), ..FileCache::default() }
    }

    /// Sets or removes the buffer of a real path, and adds what that changes to `changed`.
    pub fn set_buffer(&mut self, real: &Path, text: Option<Arc<str>>, changed: &mut PathSet) {
        changed.insert(real.into());
        match (self.buffers.get_mut(real), text) {
            (Some(buffer), Some(text)) => return buffer.text = text,
            (None, Some(text)) => {
                _ = self.buffers.insert(real.into(), Buffer { text, is_new: !real.exists() })
            }
            (_, None) => _ = self.buffers.remove(real),
        }
        if let Some(folder) = real.parent() {
            self.entries().retain(|_, entry| &*entry.real != folder);
            changed.insert(folder.into());
        }
    }

    /// Whether a real path is a buffer that has never been saved.
    pub fn is_new(&self, real: &Path) -> bool {
        self.buffers.get(real).is_some_and(|buffer| buffer.is_new)
    }

    /// The real paths of the buffers that differ from their files.
    pub fn unsaved(&self) -> impl Iterator<Item = &Path> {
        // Editors hide a byte order mark, and some send other line ends than they save.
        fn lines(text: &str) -> std::str::Lines<'_> {
            text.trim_start_matches('\u{feff}').lines()
        }
        self.buffers.iter().filter_map(|(path, buffer)| match disk::read(path, u64::MAX) {
            Ok(Content::Text(saved)) if lines(&saved).eq(lines(&buffer.text)) => None,
            _ => Some(path.as_path()),
        })
    }

    /// Compares everything cached with the disk, forgets what differs and adds it to `changed`.
    pub fn revalidate(&mut self, changed: &mut PathSet) {
        for (path, buffer) in &mut self.buffers {
            buffer.is_new = buffer.is_new && !path.exists();
        }
        self.entries().retain(|path, entry| {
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
        self.entries().retain(|_, entry| is_used(&entry.real));
    }

    fn entry(&self, path: &Path) -> Arc<Entry> {
        if let Some(entry) = self.entries().get(path) {
            return entry.clone();
        }
        let entry = Arc::new(Entry::new(path, |entry| self.watch(entry)));
        self.entries().entry(path.into()).or_insert(entry).clone()
    }

    fn watch(&self, entry: &Entry) {
        let Some(watcher) = &self.watcher else { return };
        watcher.watch(&entry.real);
        if entry.link != *entry.real {
            watcher.watch(&entry.link);
        }
        if entry.is_listed() {
            watcher.watch_names_in(&entry.real);
        }
    }

    fn content(&self, entry: &Entry, limit: u64) -> Result<Content, FileError> {
        match self.buffers.get(&*entry.real) {
            Some(buffer) if buffer.text.len() as u64 > limit => Err(disk::too_large(limit)),
            Some(buffer) => Ok(Content::Text(buffer.text.clone())),
            None => entry.content(limit),
        }
    }

    fn list(&self, entry: &Entry) -> Result<Arc<[FolderEntry]>, FileError> {
        entry.listing(|| {
            if let Some(watcher) = &self.watcher {
                watcher.watch_names_in(&entry.real);
            }
            let is_here = |path: &Path| path.parent() == Some(&entry.real);
            let new = self.buffers.iter().filter(|(path, buffer)| buffer.is_new && is_here(path));
            new.filter_map(|(path, _)| Some(path.file_name()?.to_str()?.to_owned())).collect()
        })
    }

    fn entries(&self) -> MutexGuard<'_, FxHashMap<PathBuf, Arc<Entry>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use kubetf_hcl::Host;

    use super::*;

    fn folder() -> (tempfile::TempDir, PathBuf) {
        let temporary = tempfile::tempdir().unwrap();
        let top = temporary.path().canonicalize().unwrap();
        fs::create_dir(top.join("work")).unwrap();
        (temporary, top.join("work"))
    }

    fn names(files: &FileCache, folder: &Path) -> Vec<String> {
        FileView::new(files, &Access::Anywhere)
            .list(folder)
            .unwrap()
            .iter()
            .map(|entry| entry.name.clone())
            .collect()
    }

    #[test]
    fn a_file_keeps_its_arc_until_it_changes() {
        let (_top, work) = folder();
        let (path, mut files, mut changed) =
            (work.join("main.tf"), FileCache::default(), PathSet::default());
        let read = |files: &FileCache| {
            FileView::new(files, &Access::Anywhere).read_configuration(&path).unwrap()
        };
        fs::write(&path, "a = 1").unwrap();
        let first = read(&files);
        files.revalidate(&mut changed);
        assert!(changed.is_empty() && Arc::ptr_eq(&first, &read(&files)));
        fs::write(&path, "a = 2").unwrap();
        files.revalidate(&mut changed);
        assert!(changed.contains(path.as_path()));
        assert_eq!(&*read(&files), "a = 2");
    }

    #[test]
    fn a_new_buffer_is_listed_but_not_one_whose_file_was_renamed() {
        let (_top, work) = folder();
        let (mut files, changed) = (FileCache::default(), &mut PathSet::default());
        fs::write(work.join("old.tf"), "\u{feff}a = 1\r\n").unwrap();
        files.set_buffer(&work.join("old.tf"), Some("a = 1\n".into()), changed);
        files.set_buffer(&work.join("draft.tf"), Some("".into()), changed);
        assert_eq!(names(&files, &work), ["draft.tf", "old.tf"]);
        assert_eq!(files.unsaved().collect::<Vec<_>>(), [work.join("draft.tf")]);
        fs::rename(work.join("old.tf"), work.join("new.tf")).unwrap();
        files.revalidate(changed);
        assert_eq!(names(&files, &work), ["draft.tf", "new.tf"]);
    }

    #[cfg(unix)]
    #[test]
    fn an_untrusted_folder_reads_no_data_outside_itself() {
        let (_top, work) = folder();
        let outside = work.with_file_name("key");
        fs::write(&outside, "private").unwrap();
        fs::write(work.join("own.yaml"), "own").unwrap();
        std::os::unix::fs::symlink(&outside, work.join("link.tfvars")).unwrap();
        std::os::unix::fs::symlink(work.parent().unwrap(), work.join("up")).unwrap();
        let (files, access) =
            (FileCache::default(), Access::Within { workspace: work.clone(), named: Vec::new() });
        let view = FileView::new(&files, &access);
        assert!(view.read_data(&work.join("own.yaml")).is_ok());
        for path in
            [outside.clone(), work.join("link.tfvars"), work.join("up/key"), work.join("../key")]
        {
            assert!(
                matches!(view.read_data(&path), Err(FileError::Other(why)) if why.contains("trust")),
                "{path:?}"
            );
            assert!(view.read_configuration(&path).is_err(), "{path:?}");
        }
        assert!(view.list_data(&work).is_ok() && view.list_data(&work.join("up")).is_err());
        assert!(FileView::new(&files, &Access::Anywhere).read_data(&outside).is_ok());
    }

    #[cfg(unix)]
    #[test]
    fn devices_and_huge_files_are_past_the_limit() {
        let (_top, work) = folder();
        fs::File::create(work.join("huge.tf")).unwrap().set_len(1 << 32).unwrap();
        let files = FileCache::default();
        for path in [Path::new("/dev/zero"), &work.join("huge.tf")] {
            assert!(matches!(
                FileView::new(&files, &Access::Anywhere).read_data(path),
                Err(FileError::ExceedsLimit(_))
            ));
        }
    }
}
