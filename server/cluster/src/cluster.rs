//! The public handle on one API server. None of its methods blocks.

use std::sync::Arc;

use kubetf_kubernetes::{ClusterRequests, Snapshot};
use tokio::sync::watch;

use crate::options::ClusterOptions;
use crate::publisher::{Published, Publisher};
use crate::requests::{MergedRequests, RequesterId};
use crate::rest_config::RestConfig;
use crate::supervisor;
use crate::task::Task;

/// Dropping a cluster ends all its requests and watches.
pub struct Cluster {
    requests: watch::Sender<MergedRequests>,
    published: watch::Receiver<Published>,
    _supervisor: Task,
}

impl Cluster {
    pub fn open(config: RestConfig, options: ClusterOptions) -> Cluster {
        kubetf_platform::raise_open_file_limit();
        let _entered = options.runtime.enter();
        let (requests, receiver) = watch::channel(MergedRequests::default());
        let (publisher, published) = Publisher::new(options.on_change.clone());
        let supervisor = Task::spawn(supervisor::run(config, options.clone(), receiver, publisher));
        Cluster { requests, published, _supervisor: supervisor }
    }

    /// Replaces all the requests of one requester.
    ///
    /// Each call also shows that the user is at work. If the server has been silent for a while,
    /// it is then asked whether it is still there.
    pub fn set_requests(&self, requester: RequesterId, batches: &[Arc<ClusterRequests>]) {
        self.requests.send_modify(|requests| requests.set(requester, batches));
    }

    pub fn remove_requests(&self, requester: RequesterId) {
        self.requests.send_modify(|requests| requests.remove(requester));
    }

    /// Gets new credentials and reads everything again.
    pub fn refresh(&self) {
        self.requests.send_modify(MergedRequests::refresh);
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.published.borrow().snapshot.clone()
    }

    /// Whether everything that is requested now has been answered or has failed.
    pub fn is_synced(&self) -> bool {
        let revision = self.requests.borrow().revision;
        self.published.borrow().synced_revision >= Some(revision)
    }

    /// Waits until everything that is requested now has been answered or has failed.
    pub async fn wait_until_synced(&self) {
        let revision = self.requests.borrow().revision;
        let mut published = self.published.clone();
        let _ = published.wait_for(|published| published.synced_revision >= Some(revision)).await;
    }
}
