//! Tells a unit what the other units in its clusters do.

use std::sync::{Arc, LazyLock};

use kubetf_analysis::neighbours::{self, Neighbours, UnitDescription, UnitSummary};
use kubetf_analysis::{ClusterBinding, RequestsByConnection, kube_system};
use kubetf_hcl::same_arcs;
use kubetf_kubernetes::ClusterRequests;

use super::LiveUnit;
use crate::environments::evidence::has_supplied_location;
use crate::files::real_path;
use crate::repository::Repository;
use crate::threads;

/// One round links the units. Another follows where a CRD of one unit has named objects of another,
/// and the last finds nothing new.
pub const MAX_LINK_ROUNDS: usize = 3;

/// The UID of `kube-system` tells whether two connections lead to one cluster.
static IDENTITY_REQUEST: LazyLock<Arc<ClusterRequests>> = LazyLock::new(|| {
    Arc::new(ClusterRequests { objects: [kube_system()].into(), ..Default::default() })
});

#[derive(Default)]
pub(super) struct Neighbourhood {
    pub answers: Arc<Neighbours>,
    /// Other units are checked too, so it matters which cluster a connection leads to.
    identifies_clusters: bool,
    /// The summary of the last analysis, once it has been made.
    pub summary: Option<Arc<UnitSummary>>,
    /// The summaries that `answers` come from.
    linked: Arc<[Arc<UnitSummary>]>,
}

/// Gives each unit the answers of the others, and analyses again those whose answers have changed.
/// Returns whether any unit has a new analysis. Call it after the units have been updated.
pub fn update_neighbours<'a>(
    units: impl IntoIterator<Item = &'a mut LiveUnit>,
    repository: &Repository,
) -> bool {
    let mut units: Vec<_> = units.into_iter().filter(|unit| unit.analysis().is_some()).collect();
    if let [only] = &mut units[..] {
        only.neighbourhood.linked = Arc::default();
        return only.analyse_with_neighbours(Neighbours::default(), repository);
    }

    let mut has_new_analysis = false;
    for _ in 0..MAX_LINK_ROUNDS {
        units.retain(|unit| unit.analysis().is_some());
        for unit in &mut units {
            unit.expect_neighbours();
        }
        let summaries: Arc<[_]> =
            units.iter_mut().filter_map(|unit| unit.summary(repository)).collect();
        if units.iter().all(|unit| same_arcs(&unit.neighbourhood.linked, &summaries)) {
            break;
        }

        let answers = neighbours::link(&summaries.iter().map(Arc::as_ref).collect::<Vec<_>>());
        for (unit, answers) in units.iter_mut().zip(answers) {
            unit.neighbourhood.linked = summaries.clone();
            has_new_analysis |= unit.analyse_with_neighbours(answers, repository);
        }
    }
    has_new_analysis
}

impl LiveUnit {
    /// Makes the unit ask each of its clusters what tells it apart from others.
    pub fn expect_neighbours(&mut self) {
        if !self.neighbourhood.identifies_clusters {
            self.neighbourhood.identifies_clusters = true;
            self.send_requests();
        }
    }

    /// The next update analyses with these answers.
    pub fn set_neighbours(&mut self, answers: Arc<Neighbours>) {
        self.neighbourhood.answers = answers;
    }

    /// Returns what other units may want to know of the last analysis.
    pub fn summary(&mut self, repository: &Repository) -> Option<Arc<UnitSummary>> {
        if self.neighbourhood.summary.is_none() {
            let summary = UnitSummary::of(self.analysis()?, self.description(repository)?);
            self.neighbourhood.summary = Some(Arc::new(summary));
        }
        self.neighbourhood.summary.clone()
    }

    pub(super) fn add_identity_requests(&self, all: &mut RequestsByConnection) {
        let Some(analysis) = self.analysis() else { return };
        if !self.neighbourhood.identifies_clusters {
            return;
        }
        for binding in analysis.input.bindings.values() {
            let ClusterBinding::Bound { connection, .. } = binding else { continue };
            let parts = all.entry(connection.clone()).or_default();
            if !parts.iter().any(|part| Arc::ptr_eq(part, &IDENTITY_REQUEST)) {
                parts.push(IDENTITY_REQUEST.clone());
            }
        }
    }

    fn analyse_with_neighbours(&mut self, answers: Neighbours, repository: &Repository) -> bool {
        if *self.neighbourhood.answers == answers {
            return false;
        }
        self.set_neighbours(Arc::new(answers));
        threads::catch_panic(|| self.update(repository)).unwrap_or_else(|_| {
            // The caller's next update meets the same panic, and reports it.
            self.reset();
            true
        })
    }

    fn description(&self, repository: &Repository) -> Option<UnitDescription> {
        let spec = self.spec();
        let folder = spec.folder_title(spec.repository_folder());
        let name = match &spec.environment {
            Some(name) if spec.folder() == spec.repository_folder() => {
                format!("the environment {name}")
            }
            Some(name) => format!("{folder} ({name})"),
            None => folder,
        };

        Some(UnitDescription {
            name,
            folder: real_path(spec.folder()),
            state_name: self.state_name(),
            is_example: spec.is_example(),
            namings: self.connections.namings(&self.binding_request(repository)?),
        })
    }

    fn state_name(&self) -> Option<String> {
        let spec = self.spec();
        // A pipeline gives each environment a state of its own with `-backend-config`.
        if let Some(name) = &spec.environment
            && spec.configured_environments().contains(name)
            && has_supplied_location(self.evaluation()?)
        {
            return Some(format!("{name}/{}", spec.workspace));
        }
        spec.unknowns.state.is_none().then(|| spec.workspace.clone())
    }
}
