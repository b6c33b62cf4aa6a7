//! What recent completions have asked of the clusters.
//!
//! These requests outlast an analysis, since the analysis asks nothing for a half-typed object.

use std::collections::VecDeque;
use std::sync::Arc;

use kubetf_analysis::{Connection, RequestsByConnection};
use kubetf_kubernetes::ClusterRequests;

/// Each request may hold a watch open.
const MAX_REQUESTS: usize = 24;

/// The latest request comes first.
#[derive(Default)]
pub(super) struct CompletionRequests(VecDeque<(Connection, Arc<ClusterRequests>)>);

impl CompletionRequests {
    /// Returns whether the request is new.
    pub fn insert(&mut self, connection: Connection, requests: ClusterRequests) -> bool {
        let latest = (connection, Arc::new(requests));
        let count_before = self.0.len();
        self.0.retain(|earlier| *earlier != latest);
        let is_new = self.0.len() == count_before;

        self.0.push_front(latest);
        self.0.truncate(MAX_REQUESTS);
        is_new
    }

    pub fn add_to(&self, all: &mut RequestsByConnection) {
        for (connection, requests) in &self.0 {
            all.entry(connection.clone()).or_default().push(requests.clone());
        }
    }
}
