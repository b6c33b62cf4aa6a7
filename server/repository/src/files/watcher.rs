//! Reports when a path that was read may have changed. Most editors report no change that is made
//! outside them.
//!
//! It watches folders, not files: a file may not exist yet, and programs save by replacing it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use notify::event::ModifyKind;
use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::threads::lock;

#[derive(Debug)]
pub struct FileWatcher {
    system: Mutex<RecommendedWatcher>,
    watches: Arc<Mutex<Watches>>,
}

#[derive(Debug, Default)]
struct Watches {
    folders: FxHashMap<PathBuf, FolderWatch>,
    repositories: FxHashSet<PathBuf>,
    error: Option<String>,
}

#[derive(Debug, Default)]
struct FolderWatch {
    names: FxHashSet<OsString>,
    /// The folder has been listed, so any name that comes or goes matters.
    is_listed: bool,
}

impl FileWatcher {
    pub fn new(on_change: impl Fn() + Send + 'static) -> notify::Result<FileWatcher> {
        let watches = Arc::<Mutex<Watches>>::default();
        let shared = watches.clone();
        // By default a read is an event too, and each would lead to another read.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let system = RecommendedWatcher::new(
            move |event: notify::Result<Event>| {
                let Ok(event) = event else { return };
                let matters = lock(&shared).handle(&event);
                if matters {
                    on_change();
                }
            },
            config,
        )?;
        Ok(FileWatcher { system: Mutex::new(system), watches })
    }

    /// Below this real path, the watcher also notices when a folder above a watched file is
    /// renamed.
    pub fn add_repository(&self, real: &Path) {
        lock(&self.watches).repositories.insert(real.into());
    }

    pub fn is_in_repository(&self, real: &Path) -> bool {
        lock(&self.watches).repositories.iter().any(|repository| real.starts_with(repository))
    }

    /// Says why some folder is not watched, such as the system's limit on watches.
    pub fn error(&self) -> Option<String> {
        lock(&self.watches).error.clone()
    }

    pub fn watch(&self, real: &Path) {
        let mut was_missing = false;
        for path in real.ancestors() {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return };
            let exists = self.watch_folder(folder, |watch| {
                watch.names.insert(name.into());
            });
            // A folder that was made just before its parent was watched has raised no event.
            if was_missing && path.is_dir() {
                return self.watch(real);
            }
            was_missing = !exists;
            if exists && !folder.parent().is_some_and(|above| self.is_in_repository(above)) {
                return;
            }
        }
    }

    pub fn watch_names_in(&self, real_folder: &Path) {
        self.watch_folder(real_folder, |watch| watch.is_listed = true);
    }

    /// Returns whether the folder exists.
    fn watch_folder(&self, folder: &Path, extend: impl FnOnce(&mut FolderWatch)) -> bool {
        // `watches` must be unlocked during the system's `watch`. That call waits for the event
        // thread, which takes the lock for each event.
        let is_watched = lock(&self.watches).folders.contains_key(folder);
        if !is_watched {
            if !folder.is_dir() {
                return false;
            }
            let result = lock(&self.system).watch(folder, RecursiveMode::NonRecursive);
            if let Err(error) = result
                && folder.is_dir()
            {
                lock(&self.watches).error = Some(error.to_string());
            }
        }
        extend(lock(&self.watches).folders.entry(folder.into()).or_default());
        true
    }
}

impl Watches {
    /// Returns whether the event matters. A folder that went away is forgotten, so that it is
    /// watched anew if it returns.
    fn handle(&mut self, event: &Event) -> bool {
        let removes =
            matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let mut matters = event.need_rescan();
        for path in &event.paths {
            if removes && self.folders.contains_key(path) {
                self.folders.retain(|folder, _| !folder.starts_with(path));
                matters = true;
            } else if let Some(watch) = path.parent().and_then(|folder| self.folders.get(folder)) {
                matters |= watch.is_listed && (removes || event.kind.is_create());
                matters |= path.file_name().is_some_and(|name| watch.names.contains(name));
            }
        }
        matters
    }
}
