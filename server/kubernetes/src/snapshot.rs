//! What analysis wants to know of a cluster, and what has been seen of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::catalog::Catalog;
use crate::identity::{Gvk, ObjectRef};
use crate::json::Json;

/// The whole set for one root module: what is no longer named is no longer watched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterRequests {
    /// Kinds whose schemas are needed.
    pub kinds: BTreeSet<Gvk>,
    pub objects: BTreeSet<ObjectRef>,
    /// Collections whose names an editor offers in completion.
    pub names: BTreeSet<CollectionRef>,
    /// Objects whose warning events an editor shows.
    pub events: BTreeSet<ObjectRef>,
    pub dry_runs: Vec<Arc<DryRunRequest>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CollectionRef {
    pub gvk: Gvk,
    pub namespace: Option<SmolStr>,
}

impl CollectionRef {
    pub fn namespaces() -> CollectionRef {
        CollectionRef { gvk: Gvk::new("v1", "Namespace"), namespace: None }
    }
}

/// What has been seen so far. A part that has not changed keeps its `Arc` from one snapshot to the
/// next.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub connection: ConnectionStatus,
    /// `None` until the cluster has been reached. It outlasts a later failure.
    pub catalog: Option<Arc<Catalog>>,
    pub objects: FxHashMap<ObjectRef, Live>,
    pub names: FxHashMap<CollectionRef, Arc<[SmolStr]>>,
    /// Newest first.
    pub events: FxHashMap<ObjectRef, Arc<[WarningEvent]>>,
    /// By [`DryRun::id`].
    pub dry_runs: FxHashMap<u64, Arc<DryRunResponse>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ConnectionStatus {
    #[default]
    Connecting,
    Connected,
    /// One line that names the cause.
    Failed(String),
}

#[derive(Clone, Debug)]
pub enum Live {
    Present(Arc<LiveObject>),
    /// The API server said so.
    Absent,
    Unobserved(Unobserved),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unobserved {
    /// Not asked for yet, or not answered yet.
    Pending,
    /// The cluster as a whole is not reached.
    Offline,
    /// Forbidden, or failed for this object alone: one line that names the cause.
    Refused(SmolStr),
}

/// A present object equals only itself: comparing bodies would cost as much as checking them.
impl PartialEq for Live {
    fn eq(&self, other: &Live) -> bool {
        match (self, other) {
            (Live::Present(a), Live::Present(b)) => Arc::ptr_eq(a, b),
            (Live::Absent, Live::Absent) => true,
            (Live::Unobserved(a), Live::Unobserved(b)) => a == b,
            _ => false,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct LiveObject {
    /// As the server gives it, with `apiVersion`, `kind`, `status` and `metadata.managedFields`.
    pub body: Json,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarningEvent {
    pub reason: SmolStr,
    pub message: String,
    pub time: SmolStr,
}

/// A request that the provider would send, to be made with `dryRun=All`.
#[derive(Debug, PartialEq)]
pub struct DryRunRequest {
    /// A hash of the request and of the live object that it would meet, less its status.
    pub id: u64,
    pub target: ObjectRef,
    pub verb: RequestVerb,
    pub field_manager: SmolStr,
    pub body: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RequestVerb {
    /// Server-side apply. Always forced, since a conflict hides other faults and is worked out
    /// locally.
    Apply,
    Create,
    /// A JSON merge patch.
    MergePatch,
}

#[derive(Debug, PartialEq)]
pub struct DryRunResponse {
    pub outcome: DryRunOutcome,
    pub warnings: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum DryRunOutcome {
    /// The object as it would be stored.
    Accepted(Json),
    /// The HTTP status code and the `Status` object.
    Rejected(u16, Json),
    /// No answer came: one line that names the cause.
    Failed(String),
}
