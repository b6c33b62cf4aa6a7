//! The handle on one API server. None of its calls blocks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::{ClusterRequests, Snapshot};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::publisher::{Published, Publisher};
use crate::requests::MergedRequests;
use crate::rest_config::RestConfig;
use crate::supervisor;
use crate::task::Task;

/// Dropping it ends every request and watch.
pub struct Cluster {
    requests: watch::Sender<MergedRequests>,
    published: watch::Receiver<Published>,
    _supervisor: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchMode {
    /// Lists and gets, and gives up at a failure.
    Once,
    /// Keeps what is wanted current, and recovers from failures.
    Watch,
}

#[derive(Clone)]
pub struct ClusterOptions {
    pub runtime: Handle,
    pub mode: FetchMode,
    pub cache_dir: Option<PathBuf>,
    /// Nothing is sent or run until this has passed.
    pub start_delay: Duration,
    /// Called when a snapshot has news, at a pace that analysis can keep.
    pub on_change: Arc<dyn Fn() + Send + Sync>,
}

impl Cluster {
    pub fn open(endpoint: RestConfig, options: ClusterOptions) -> Cluster {
        kubetf_platform::raise_open_file_limit();
        let _entered = options.runtime.enter();
        let (demand, demanded) = watch::channel(MergedRequests::default());
        let (publisher, published) = Publisher::new(options.on_change.clone());
        let _supervisor =
            Task::spawn(supervisor::run(endpoint, options.clone(), demanded, publisher));
        Cluster { requests: demand, published, _supervisor }
    }

    /// Replaces all that a root module wants to know, given in parts. Each call also shows that the
    /// user is at work, so a server that has long been silent is asked whether it is still there.
    pub fn set_requests(&self, root: &Path, wants: &[Arc<ClusterRequests>]) {
        self.requests.send_modify(|demand| demand.set(root, wants));
    }

    pub fn remove_requests(&self, root: &Path) {
        self.requests.send_modify(|demand| demand.remove(root));
    }

    /// Signs in and reads everything again.
    pub fn refresh(&self) {
        self.requests.send_modify(MergedRequests::refresh);
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.published.borrow().snapshot.clone()
    }

    /// Waits until all that is wanted now has been answered or has failed.
    pub async fn wait_until_synced(&self) {
        let revision = self.requests.borrow().revision;
        let _ = self
            .published
            .clone()
            .wait_for(|published| published.synced_revision >= Some(revision))
            .await;
    }
}
