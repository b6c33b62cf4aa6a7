//! Everything that the analysis of one root module depends on.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_kubernetes::{ApiResource, Snapshot};
use kubetf_provider::State;

use crate::finding::{Code, Finding, Severity};
use crate::proposed_fix::ProposedFix;

#[derive(Clone, Debug)]
pub struct AnalysisInput {
    pub evaluation: Arc<Evaluation>,
    /// The state, or why it is unknown.
    pub state: Result<Arc<State>, String>,
    /// One for each provider configuration that a Kubernetes resource uses.
    pub bindings: BTreeMap<ProviderAddress, ClusterBinding>,
    /// Saved schemas and CRD files, for the kinds of which no cluster tells.
    pub saved_api_resources: Vec<Arc<ApiResource>>,
    pub options: Arc<Options>,
}

#[derive(Clone, Debug)]
pub enum ClusterBinding {
    Bound {
        /// The context, or else the server, as messages name it.
        name: String,
        connection: Connection,
        snapshot: Arc<Snapshot>,
        /// Other contexts to choose, should this cluster be the wrong one.
        alternatives: Vec<ProposedFix>,
    },
    /// Gives one `cluster` finding, with these remedies.
    Unbound { reason: String, fixes: Vec<ProposedFix> },
    /// The user asked for no cluster.
    Offline,
}

impl ClusterBinding {
    pub(crate) fn bound(&self) -> Option<(&Connection, &Arc<Snapshot>)> {
        let ClusterBinding::Bound { connection, snapshot, .. } = self else { return None };
        Some((connection, snapshot))
    }
}

/// Providers share one where they reach a server in the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Connection {
    pub server: String,
    /// Among the root's connections to this server.
    pub index: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub dry_run: bool,
    /// Also wants what completion and hover show.
    pub is_editor: bool,
    /// The minor release of Kubernetes 1 to judge removed APIs by.
    pub kubernetes_minor: Option<u32>,
    /// The major and minor version of hashicorp/kubernetes in the lock file.
    pub provider_version: Option<(u32, u32)>,
    /// `None` switches a code off.
    pub severities: BTreeMap<Code, Option<Severity>>,
}

impl Options {
    /// With the severity that the user chose; `None` if they switched its code off.
    pub fn graded(&self, finding: Finding) -> Option<Finding> {
        let severity =
            self.severities.get(&finding.code).map_or(Some(finding.severity), |chosen| *chosen)?;
        Some(Finding { severity, ..finding })
    }
}
