//! The settings with which a [`Cluster`](crate::Cluster) is opened.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

#[derive(Clone)]
pub struct ClusterOptions {
    pub runtime: Handle,
    pub mode: FetchMode,
    /// Where OpenAPI documents are kept between runs.
    pub cache_dir: Option<PathBuf>,
    /// No request is sent and no credential plugin is run until this time has passed.
    pub start_delay: Duration,
    /// Is called after a new snapshot is published. The calls are spaced out, so that the analysis
    /// can keep up.
    pub on_change: Arc<dyn Fn() + Send + Sync>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchMode {
    /// Lists and gets, and gives up at an error. The command line uses this.
    Once,
    /// Keeps what is requested current, and retries after errors. The language server uses this.
    Watch,
}
