//! The plain data that passes between the analysis and a cluster: what the analysis requests, and
//! what is known so far.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::catalog::Catalog;
use crate::identity::{Gvk, ObjectRef};
use crate::json::Json;

/// Everything that one analysis needs from a cluster. Each value replaces the one before, so an
/// object that is left out is no longer watched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterRequests {
    /// The kinds whose schemas are needed.
    pub kinds: BTreeSet<Gvk>,
    pub objects: BTreeSet<ObjectRef>,
    /// The listings that findings rest on, such as that of a namespace's Helm releases.
    pub listings: BTreeSet<ListingRef>,
    /// The collections whose names an editor offers in completion.
    pub names: BTreeSet<CollectionRef>,
    /// The objects whose warning events an editor shows.
    pub events: BTreeSet<ObjectRef>,
    pub dry_runs: Vec<Arc<DryRunRequest>>,
}

/// Names all objects of a kind, in one namespace or in the whole cluster.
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

/// Names the objects of a collection that a label selector matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ListingRef {
    pub collection: CollectionRef,
    pub selector: SmolStr,
}

/// The names of all the objects in a listing, or why they cannot be listed.
pub type Listing = Result<Arc<[SmolStr]>, SmolStr>;

/// What is known of a cluster so far. A part that has not changed keeps its `Arc` from one snapshot
/// to the next.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub connection: ConnectionStatus,
    /// This is `None` until the first connection. It is kept if the connection later fails.
    pub catalog: Option<Arc<Catalog>>,
    pub objects: FxHashMap<ObjectRef, Live>,
    pub listings: FxHashMap<ListingRef, Listing>,
    pub names: FxHashMap<CollectionRef, Arc<[SmolStr]>>,
    /// Each object's warning events, with the newest first.
    pub events: FxHashMap<ObjectRef, Arc<[WarningEvent]>>,
    /// The key is [`DryRunRequest::id`].
    pub dry_runs: FxHashMap<u64, Arc<DryRunResponse>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ConnectionStatus {
    #[default]
    Connecting,
    Connected,
    /// The connection failed. The text gives the cause in one line.
    Failed(String),
}

#[derive(Clone, Debug)]
pub enum Live {
    Present(Arc<LiveObject>),
    /// The API server said that the object does not exist.
    Absent,
    /// The object may or may not exist.
    Unobserved(Unobserved),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unobserved {
    /// The request has not been sent or answered yet.
    Pending,
    /// The cluster cannot be reached at all.
    Offline,
    /// Reading this object is forbidden or has failed. The text gives the cause in one line.
    Refused(SmolStr),
}

/// Present objects are compared by address, since comparing their bodies would cost as much as
/// checking them.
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
    /// The whole object, including `apiVersion`, `kind`, `status` and `metadata.managedFields`.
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
    /// A hash of the request and of the live object that it applies to, without its status.
    pub id: u64,
    pub target: ObjectRef,
    pub verb: RequestVerb,
    pub field_manager: SmolStr,
    pub body: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RequestVerb {
    /// A server-side apply. It is always forced, since a conflict would hide other errors and
    /// [`crate::ownership`] predicts conflicts anyway.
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
    /// The server would store this object.
    Accepted(Json),
    /// The server answered with this HTTP status code and `Status` object.
    Rejected(u16, Json),
    /// The request was not sent, or got no usable answer. The text gives the cause in one line.
    Failed(String),
}
