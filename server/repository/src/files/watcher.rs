//! Says when a path that was read may have changed. Most editors report no change made outside
//! them.
//!
//! Folders are watched, not files: a file may not exist yet, and programs save by replacing it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use notify::event::ModifyKind;
use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct FileWatcher {
    system: Mutex<RecommendedWatcher>,
    interests: Arc<Mutex<Interests>>,
}

#[derive(Default)]
struct Interests {
    folders: FxHashMap<PathBuf, Interest>,
    workspaces: FxHashSet<PathBuf>,
    failure: Option<String>,
}

#[derive(Default)]
struct Interest {
    names: FxHashSet<OsString>,
    /// Any name that comes or goes matters.
    is_listed: bool,
}

impl FileWatcher {
    pub fn new(on_change: impl Fn() + Send + 'static) -> notify::Result<FileWatcher> {
        let interests = Arc::<Mutex<Interests>>::default();
        let shared = interests.clone();
        let handler = move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| lock(&shared).note(&event)) {
                on_change();
            }
        };
        // By default a read is an event too, and each would lead to another read.
        let system = RecommendedWatcher::new(
            handler,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        Ok(FileWatcher { system: Mutex::new(system), interests })
    }

    /// Below this real path, a folder that is renamed above a watched file is noticed too.
    pub fn add_workspace(&self, workspace: &Path) {
        lock(&self.interests).workspaces.insert(workspace.into());
    }

    pub fn is_in_workspace(&self, real: &Path) -> bool {
        lock(&self.interests).workspaces.iter().any(|top| real.starts_with(top))
    }

    /// Why some folder is not watched, such as the system's limit on watches.
    pub fn failure(&self) -> Option<String> {
        lock(&self.interests).failure.clone()
    }

    pub fn watch(&self, real: &Path) {
        for path in real.ancestors() {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return };
            let exists = self.add(folder, |interest| _ = interest.names.insert(name.into()));
            if exists && !folder.parent().is_some_and(|above| self.is_in_workspace(above)) {
                return;
            }
        }
    }

    pub fn watch_names_in(&self, real_folder: &Path) {
        self.add(real_folder, |interest| interest.is_listed = true);
    }

    fn add(&self, folder: &Path, extend: impl FnOnce(&mut Interest)) -> bool {
        // The lock is not held over `watch`, which waits for the thread that takes it for each
        // event.
        let is_watched = lock(&self.interests).folders.contains_key(folder);
        if !is_watched {
            if !folder.is_dir() {
                return false;
            }
            if let Err(error) = lock(&self.system).watch(folder, RecursiveMode::NonRecursive)
                && folder.is_dir()
            {
                lock(&self.interests).failure = Some(error.to_string());
            }
        }
        extend(lock(&self.interests).folders.entry(folder.into()).or_default());
        true
    }
}

impl Interests {
    /// Whether the event matters. A folder that went away is forgotten, to be watched anew should
    /// it return.
    fn note(&mut self, event: &Event) -> bool {
        let removes =
            matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let mut matters = event.need_rescan();
        for path in &event.paths {
            if removes && self.folders.contains_key(path) {
                self.folders.retain(|folder, _| !folder.starts_with(path));
                matters = true;
            } else if let Some(interest) = path.parent().and_then(|folder| self.folders.get(folder))
            {
                matters |= interest.is_listed && (removes || event.kind.is_create());
                matters |= path.file_name().is_some_and(|name| interest.names.contains(name));
            }
        }
        matters
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
