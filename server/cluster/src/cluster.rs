//! The handle on one API server. None of its calls blocks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::{Snapshot, Wants};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::demand::Demand;
use crate::endpoint::Endpoint;
use crate::publisher::{Published, Publisher};
use crate::supervisor;
use crate::task::Task;

/// Dropping it ends every request and watch.
pub struct Cluster {
    demand: watch::Sender<Demand>,
    published: watch::Receiver<Published>,
    _supervisor: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Lists and gets, and gives up at a failure.
    Once,
    /// Keeps what is wanted current, and recovers from failures.
    Watch,
}

#[derive(Clone)]
pub struct Options {
    pub runtime: Handle,
    pub mode: Mode,
    pub cache_dir: Option<PathBuf>,
    /// Nothing is sent or run until this has passed.
    pub delay: Duration,
    /// Called when a snapshot has news, at a pace that analysis can keep.
    pub on_change: Arc<dyn Fn() + Send + Sync>,
}

impl Cluster {
    pub fn open(endpoint: Endpoint, options: Options) -> Cluster {
        kubetf_platform::allow_many_sockets();
        let _entered = options.runtime.enter();
        let (demand, demanded) = watch::channel(Demand::default());
        let (publisher, published) = Publisher::new(options.on_change.clone());
        let _supervisor =
            Task::spawn(supervisor::run(endpoint, options.clone(), demanded, publisher));
        Cluster { demand, published, _supervisor }
    }

    /// Replaces all that a root module wants to know, given in parts. Each call also shows that the
    /// user is at work, so a server that has long been silent is asked whether it is still there.
    pub fn want(&self, root: &Path, wants: &[Arc<Wants>]) {
        self.demand.send_modify(|demand| demand.set(root, wants));
    }

    pub fn release(&self, root: &Path) {
        self.demand.send_modify(|demand| demand.remove(root));
    }

    /// Signs in and reads everything again.
    pub fn refresh(&self) {
        self.demand.send_modify(Demand::refresh);
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.published.borrow().snapshot.clone()
    }

    /// Waits until all that is wanted now has been answered or has failed.
    pub async fn settled(&self) {
        let revision = self.demand.borrow().revision;
        let _ =
            self.published.clone().wait_for(|published| published.settled >= Some(revision)).await;
    }
}
