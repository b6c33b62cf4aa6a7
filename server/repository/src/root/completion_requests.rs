//! What recent completions have asked of the clusters. It outlasts an analysis, since a half-typed
//! object wants nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use kubetf_analysis::{Connection, RequestsByConnection};
use kubetf_kubernetes::ClusterRequests;

/// Each may hold a watch open.
const REMEMBERED: usize = 24;

#[derive(Default)]
pub struct CompletionRequests(VecDeque<(Connection, Arc<ClusterRequests>)>);

impl CompletionRequests {
    /// Gives whether it is new.
    pub fn note(&mut self, connection: Connection, wants: ClusterRequests) -> bool {
        let (asked, count) = ((connection, Arc::new(wants)), self.0.len());
        self.0.retain(|earlier| *earlier != asked);
        let is_new = self.0.len() == count;
        self.0.push_front(asked);
        self.0.truncate(REMEMBERED);
        is_new
    }

    pub fn added_to(&self, mut all: RequestsByConnection) -> RequestsByConnection {
        for (connection, asked) in &self.0 {
            all.entry(connection.clone()).or_default().push(asked.clone());
        }
        all
    }
}
