//! The channel through which background tasks report to their session.

use std::sync::Arc;

use kubetf_kubernetes::snapshot::{
    CollectionRef, DryRunResponse, Listing, ListingRef, WarningEvent,
};
use kubetf_kubernetes::{Live, ObjectRef};
use smol_str::SmolStr;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::api_client::ApiClient;
use crate::error::RequestError;
use crate::options::FetchMode;
use crate::schema_cache::SchemaCache;
use crate::scope::Scope;

/// What a background task needs of its session.
#[derive(Clone)]
pub(crate) struct SessionHandle {
    pub api: Arc<ApiClient>,
    pub mode: FetchMode,
    updates: UnboundedSender<Update>,
}

pub(crate) enum Update {
    Objects(Vec<(ObjectRef, Live)>),
    /// The scope holds too many objects to be worth a list.
    ScopeTooWide {
        scope: Scope,
        size: usize,
    },
    Listing(ListingRef, Listing),
    Names {
        collection: CollectionRef,
        names: Arc<[SmolStr]>,
    },
    Events {
        namespace: SmolStr,
        events: Vec<Arc<ObjectEvent>>,
    },
    DryRun {
        id: u64,
        response: DryRunResponse,
    },
    Schemas(Result<Box<SchemaCache>, RequestError>),
    /// A CRD or an APIService may have changed.
    DefinitionsChanged,
    CrdWatchStarted,
    CrdWatchStopped,
    /// A request failed in a way that may mean that the cluster is lost.
    ProbeNeeded,
    Probed(Result<(), RequestError>),
}

/// A warning event, with the kind and name of its `involvedObject`.
#[derive(PartialEq)]
pub(crate) struct ObjectEvent {
    pub kind: SmolStr,
    pub name: SmolStr,
    pub event: WarningEvent,
}

impl SessionHandle {
    pub fn new(api: Arc<ApiClient>, mode: FetchMode) -> (SessionHandle, UnboundedReceiver<Update>) {
        let (updates, receiver) = mpsc::unbounded_channel();
        (SessionHandle { api, mode, updates }, receiver)
    }

    pub fn is_watching(&self) -> bool {
        self.mode == FetchMode::Watch
    }

    pub fn send(&self, update: Update) {
        let _ = self.updates.send(update);
    }

    /// Has the session find out whether an error is the sign of something larger: a kind that is no
    /// longer served, or a lost cluster.
    pub fn probe_after(&self, error: &RequestError) {
        match error {
            RequestError::Status { code: 404, .. } => self.send(Update::DefinitionsChanged),
            RequestError::Status { code: ..500, .. } | RequestError::Malformed => {}
            _ => self.send(Update::ProbeNeeded),
        }
    }
}
