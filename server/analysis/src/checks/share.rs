//! A finished [`Tally`], in the form in which it is kept: an edit elsewhere takes it over without
//! looking inside.

use std::path::PathBuf;
use std::sync::Arc;

use kubetf_hcl::{Address, ByAddress};
use kubetf_kubernetes::ClusterRequests;
use kubetf_provider::refresh::PlanAction;

use super::cluster::BlindSpot;
use super::obstacle::Obstacle;
use super::{Tally, cluster, planned};
use crate::finding::{Finding, Skip};
use crate::input::Connection;
use crate::object::Object;
use crate::report;
use crate::root::Root;
use crate::topics::Topics;

#[derive(Debug, Default)]
pub(crate) struct Share {
    /// By the file that each is shown in.
    pub findings: Vec<(PathBuf, ByAddress<[Finding]>)>,
    pub skipped: ByAddress<[Skip]>,
    pub gaps: Vec<String>,
    pub checked: usize,
    pub deleted: Vec<Address>,
    pub obstacles: Vec<Obstacle>,
    pub wants: Vec<(Connection, Arc<ClusterRequests>)>,
    pub blind_spots: Vec<BlindSpot>,
    /// The addresses in the state that hold its objects, and have left the configuration.
    pub renamed_from: Vec<Address>,
    /// The resources whose server-made values in the state no longer hold, or will not after apply.
    pub outdated: Vec<(Address, PlanAction)>,
    pub topics: Topics,
}

impl Share {
    pub fn of(mut tally: Tally, objects: &[Arc<Object>], root: &Root<'_>) -> Share {
        tally.gaps.dedup();
        Share {
            findings: report::by_file(tally.findings, objects, root, &mut tally.topics),
            skipped: ByAddress(tally.skipped.into()),
            gaps: tally.gaps,
            checked: objects.iter().filter(|object| object.schema_skip.is_none()).count(),
            deleted: tally.deleted,
            obstacles: tally.obstacles,
            wants: tally
                .wants
                .into_iter()
                .map(|(connection, wants)| (connection, Arc::new(wants)))
                .collect(),
            blind_spots: cluster::blind_spots(root, objects),
            renamed_from: objects.iter().filter_map(|object| object.renamed_from.clone()).collect(),
            outdated: objects
                .iter()
                .filter(|it| planned::is_outdated(it))
                .map(|it| (it.address().clone(), it.change))
                .collect(),
            topics: tally.topics,
        }
    }
}
