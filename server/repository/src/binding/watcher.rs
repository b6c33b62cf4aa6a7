//! Notices when a kubeconfig that a decision rests on changes, appears or goes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::files::{FileWatcher, real_path};

/// Tools empty the file and then write it, so a change is reported only after this much quiet.
const DEBOUNCE: Duration = Duration::from_millis(150);

pub(super) struct KubeconfigWatcher(FileWatcher);

impl KubeconfigWatcher {
    /// Returns `None` if the system has no watches left. A refresh still reads the files again.
    pub fn new(
        runtime: Handle,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Option<KubeconfigWatcher> {
        let on_change = Arc::new(on_change);
        let event_count = Arc::new(AtomicU64::new(0));
        let watcher = FileWatcher::new(move || {
            let on_change = on_change.clone();
            let event_count = event_count.clone();
            let this_event = event_count.fetch_add(1, Ordering::Relaxed) + 1;
            runtime.spawn(async move {
                tokio::time::sleep(DEBOUNCE).await;
                if event_count.load(Ordering::Relaxed) == this_event {
                    on_change();
                }
            });
        });
        watcher.ok().map(KubeconfigWatcher)
    }

    /// Watches both ends of a symlink, since it may be pointed elsewhere or its target be written.
    pub fn watch(&self, file: &Path) {
        self.0.watch(&real_path(file));
        if let (Some(folder), Some(name)) = (file.parent(), file.file_name()) {
            self.0.watch(&real_path(folder).join(name));
        }
    }
}
