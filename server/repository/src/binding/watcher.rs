//! Notices when a kubeconfig that a decision rests on changes, appears or goes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::files::{FileWatcher, real_path};

/// Tools empty the file and then write it.
const WRITING_TIME: Duration = Duration::from_millis(150);

pub(super) struct KubeconfigWatcher(FileWatcher);

impl KubeconfigWatcher {
    /// `None` if the system has no watches left. A refresh still reads the files again.
    pub fn new(
        runtime: Handle,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Option<KubeconfigWatcher> {
        let (on_change, events) = (Arc::new(on_change), Arc::new(AtomicU64::new(0)));
        let once_written = move || {
            let (on_change, events) = (on_change.clone(), events.clone());
            let count = events.fetch_add(1, Ordering::Relaxed) + 1;
            runtime.spawn(async move {
                tokio::time::sleep(WRITING_TIME).await;
                if events.load(Ordering::Relaxed) == count {
                    on_change();
                }
            });
        };
        FileWatcher::new(once_written).ok().map(KubeconfigWatcher)
    }

    /// A symlink may be pointed elsewhere, or its target written.
    pub fn watch(&self, file: &Path) {
        self.0.watch(&real_path(file));
        if let (Some(folder), Some(name)) = (file.parent(), file.file_name()) {
            self.0.watch(&real_path(folder).join(name));
        }
    }
}
