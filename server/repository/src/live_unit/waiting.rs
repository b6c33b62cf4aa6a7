//! Waits for what a unit's analysis has asked of the state, Helm and the clusters. A command blocks
//! its thread for that, and the language server awaits it.

use std::time::Instant;

use kubetf_analysis::ClusterBinding;
use kubetf_hcl::cancellation::Cancellation;
use kubetf_kubernetes::snapshot::ConnectionStatus;

use super::{LiveUnit, log};
use crate::repository::Repository;

/// Each round asks the cluster for what the one before revealed: kinds, then objects, then dry
/// runs. A Helm release first needs its chart, its stored revision and its render.
pub const MAX_SETTLE_ROUNDS: usize = 14;

impl LiveUnit {
    /// Evaluates with the state, and contacts no cluster.
    pub fn evaluate_with_state(&mut self, repository: &Repository) {
        _ = self.evaluate_if_needed(&Cancellation::default(), repository);
        self.wait_for_states();
        _ = self.evaluate_if_needed(&Cancellation::default(), repository);
    }

    /// Returns a task that blocks until the states of the unit's dependencies have been read.
    pub fn wait_for_dependencies(&self) -> impl FnOnce() + Send + use<> {
        let awaited: Vec<_> = self.awaited_outputs().cloned().collect();
        let runtime = self.connections.runtime().clone();
        move || awaited.iter().for_each(|outputs| outputs.wait(&runtime))
    }

    /// Ends once the state, Helm and the clusters have given what the last update has asked for. It
    /// is `None` if that update has seen all their answers.
    pub fn wait_for_answers(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        if !self.is_reading_state_or_charts() && self.connections.has_seen_all_answers(self.id()) {
            return None;
        }

        let (connections, id) = (self.connections.clone(), self.id().clone());
        let (state, helm) = (self.state.when_loaded(), self.chart_tasks.idle());
        Some(async move {
            if let Some(state) = state {
                _ = state.await;
            }
            helm.await;
            connections.wait_until_synced(&id).await;
        })
    }

    /// Analyses until the state and the clusters have nothing to add. They are read at the same
    /// time.
    pub fn settle(&mut self, repository: &Repository) {
        self.update(repository);
        self.update_switched_off(repository);
        for _ in 0..MAX_SETTLE_ROUNDS {
            let start = Instant::now();
            self.connections.runtime().block_on(self.connections.wait_until_synced(self.id()));
            let for_clusters = start.elapsed();
            self.wait_for_states();
            let for_state = start.elapsed() - for_clusters;
            self.connections.runtime().block_on(self.chart_tasks.idle());
            log::waited(
                self,
                [for_clusters, for_state, start.elapsed() - for_clusters - for_state],
            );

            let Some(before) = self.analysis().cloned() else { return };
            self.update(repository);
            self.update_switched_off(repository);
            // A busy cluster always has news, so this asks only whether any request is new.
            if !self.is_reading_state_or_charts()
                && let Some(after) = self.analysis()
                && after.requests == before.requests
                && !after.input.bindings.values().any(is_connecting)
            {
                return;
            }
        }
    }

    /// Blocks until the unit's state and those of its dependencies have been read.
    fn wait_for_states(&mut self) {
        self.state.wait();
        for outputs in self.awaited_outputs() {
            outputs.wait(self.connections.runtime());
        }
    }

    fn is_reading_state_or_charts(&self) -> bool {
        self.state.is_loading() || self.chart_tasks.is_busy()
    }
}

/// A connection can begin late, since the state may give the same server other credentials.
fn is_connecting(binding: &ClusterBinding) -> bool {
    let ClusterBinding::Bound { snapshot, .. } = binding else { return false };
    snapshot.connection == ConnectionStatus::Connecting
}
