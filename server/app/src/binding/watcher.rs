//! Notices when a kubeconfig that a decision rests on changes, appears or goes.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use rustc_hash::FxHashSet;
use tokio::runtime::Handle;

/// Tools empty the file and then write it.
const WRITING_TIME: Duration = Duration::from_millis(150);

pub(super) struct KubeconfigWatcher {
    watcher: Mutex<RecommendedWatcher>,
    files: Arc<Mutex<FxHashSet<PathBuf>>>,
}

impl KubeconfigWatcher {
    /// `None` if the system has no watches left. A refresh still reads the files again.
    pub fn new(runtime: Handle, on_change: impl Fn() + Send + Sync + 'static) -> Option<KubeconfigWatcher> {
        let files = Arc::<Mutex<FxHashSet<PathBuf>>>::default();
        let (watched, on_change, events) = (files.clone(), Arc::new(on_change), Arc::new(AtomicU64::new(0)));
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| concerns(&event, &watched.lock().unwrap_or_else(PoisonError::into_inner))) {
                let (on_change, events) = (on_change.clone(), events.clone());
                let count = events.fetch_add(1, Ordering::Relaxed) + 1;
                runtime.spawn(async move {
                    tokio::time::sleep(WRITING_TIME).await;
                    if events.load(Ordering::Relaxed) == count {
                        on_change();
                    }
                });
            }
        });
        Some(KubeconfigWatcher { watcher: Mutex::new(watcher.ok()?), files })
    }

    /// Folders are watched, since a file may be replaced or not be there yet.
    pub fn watch(&self, file: &Path) {
        for file in [Some(file.to_owned()), file.canonicalize().ok()].into_iter().flatten() {
            let Some((folder, real)) =
                file.ancestors().skip(1).find_map(|folder| Some((folder, folder.canonicalize().ok()?)))
            else {
                continue;
            };
            let name = real.join(file.strip_prefix(folder).unwrap_or(&file));
            self.files.lock().unwrap_or_else(PoisonError::into_inner).insert(name);
            let _ =
                self.watcher.lock().unwrap_or_else(PoisonError::into_inner).watch(&real, RecursiveMode::NonRecursive);
        }
    }
}

fn concerns(event: &Event, files: &FxHashSet<PathBuf>) -> bool {
    let is_watched = |path: &PathBuf| files.iter().any(|file| file.starts_with(path));
    event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(is_watched))
}
