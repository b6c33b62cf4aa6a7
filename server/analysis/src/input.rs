//! Everything that the analysis of one unit depends on.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use kubetf_chart::requests::{ChartLookup, Render};
use kubetf_finding::{Code, Finding, ProposedFix, Severity};
use kubetf_hcl::{Address, Batches, ByAddress, Evaluation, Instance, ProviderAddress};
use kubetf_kubernetes::{ApiResource, Gvk, Snapshot};
use kubetf_provider::State;
use kubetf_provider::helm::HelmOptions;

use crate::base::Base;
use crate::neighbours::Neighbours;

#[derive(Clone, Debug)]
pub struct AnalysisInput {
    pub evaluation: Arc<Evaluation>,
    /// The state, or why it is unknown.
    pub state: Result<Arc<State>, String>,
    /// In a review, this is the unit before the change, and `state` comes from it.
    pub base: Option<Arc<Base>>,
    pub bindings: ClusterBindings,
    /// The kinds from saved schemas and CRD files, which serve where no cluster is bound.
    pub saved_api_resources: Vec<Arc<ApiResource>>,
    pub schema_library: Option<ByAddress<dyn SchemaLibrary>>,
    pub charts: Arc<Charts>,
    /// What the other units in the same clusters do.
    pub neighbours: Arc<Neighbours>,
    pub options: Arc<Options>,
}

impl AnalysisInput {
    /// Puts other instances in place of the evaluated ones.
    pub(crate) fn with_instances(self, instances: Batches<Arc<Instance>>) -> AnalysisInput {
        let evaluation = Evaluation { instances, ..Evaluation::clone(&self.evaluation) };
        AnalysisInput { evaluation: Arc::new(evaluation), ..self }
    }
}

/// The schemas of custom kinds that neither the unit nor its cluster has. There are too many to read
/// beforehand. Its answers never change: a new library takes its place.
pub trait SchemaLibrary: Debug + Send + Sync {
    fn find(&self, gvk: &Gvk) -> Option<Arc<ApiResource>>;

    /// Lists the kinds that are worth completing.
    fn kinds(&self) -> Vec<Gvk>;
}

/// What has been found and rendered for the Helm releases, by their addresses.
#[derive(Clone, Debug, Default)]
pub struct Charts {
    pub lookups: BTreeMap<Address, ChartLookup>,
    /// The last render of each release, which may be for older values.
    pub renders: BTreeMap<Address, Arc<Render>>,
    /// This is set where nothing will be rendered. It says why, and how to mend that.
    pub why_no_renders: Option<Arc<str>>,
}

/// There is one binding for each provider configuration that a Kubernetes resource uses.
pub type ClusterBindings = BTreeMap<ProviderAddress, ClusterBinding>;

/// The cluster that a provider configuration's objects are checked against.
#[derive(Clone, Debug)]
pub enum ClusterBinding {
    Bound {
        /// The context's name, or else the server, as messages give it.
        name: String,
        connection: Connection,
        snapshot: Arc<Snapshot>,
        /// These fixes choose another context, in case this cluster is the wrong one.
        alternatives: Vec<ProposedFix>,
    },
    /// No cluster could be chosen. That gives one `cluster` finding, with these fixes.
    Unbound { reason: String, fixes: Vec<ProposedFix> },
    /// The user asked for no cluster.
    Offline,
}

impl ClusterBinding {
    pub(crate) fn bound(&self) -> Option<(&Connection, &Snapshot)> {
        let ClusterBinding::Bound { connection, snapshot, .. } = self else { return None };
        Some((connection, snapshot))
    }
}

/// A snapshot equals only itself, since a comparison of its contents would cost too much.
impl PartialEq for ClusterBinding {
    fn eq(&self, other: &ClusterBinding) -> bool {
        use ClusterBinding::{Bound, Offline, Unbound};
        match (self, other) {
            (
                Bound { name, connection, snapshot, alternatives },
                Bound {
                    name: other_name,
                    connection: other_connection,
                    snapshot: other_snapshot,
                    alternatives: other_alternatives,
                },
            ) => {
                name == other_name
                    && connection == other_connection
                    && Arc::ptr_eq(snapshot, other_snapshot)
                    && alternatives == other_alternatives
            }
            (Unbound { reason, fixes }, Unbound { reason: other_reason, fixes: other_fixes }) => {
                reason == other_reason && fixes == other_fixes
            }
            (Offline, Offline) => true,
            (Bound { .. } | Unbound { .. } | Offline, _) => false,
        }
    }
}

/// Provider configurations share a connection where they reach a server in the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Connection {
    pub server: String,
    /// The position among the unit's connections to this server.
    pub index: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub dry_run: bool,
    /// An editor also requests what completion and hover show.
    pub is_editor: bool,
    /// The editor's own apply is running, so the state lags behind the cluster.
    pub is_applying: bool,
    /// The minor release of Kubernetes 1 to judge removed APIs by. With no cluster, it also decides
    /// which fields there are.
    pub kubernetes_minor: Option<u32>,
    /// The major and minor version of hashicorp/kubernetes, if that is known.
    pub provider_version: Option<(u32, u32)>,
    pub helm: HelmOptions,
    /// The user's own severities. `None` switches a code off.
    pub severities: BTreeMap<Code, Option<Severity>>,
}

impl Options {
    /// Gives the finding the severity that the user chose, or `None` if they switched its code off.
    pub fn graded(&self, mut finding: Finding) -> Option<Finding> {
        if self.is_applying {
            finding = during_apply(finding);
        }
        let mut codes = [finding.code].into_iter().chain(finding.code.broader());
        if let Some(chosen) = codes.find_map(|code| self.severities.get(&code)) {
            finding.severity = (*chosen)?;
        }
        Some(finding)
    }
}

/// While Terraform waits for an object, it exists and is not in the state, or the other way round.
/// A release is then pending.
fn during_apply(finding: Finding) -> Finding {
    let is_expected =
        matches!(finding.code, Code::UnmanagedObject | Code::MissingObject | Code::Release);
    let Some(address) = finding.address.as_ref().filter(|_| is_expected) else { return finding };
    let note =
        Finding::new(Code::PendingChange, finding.span, format!("`{address}` is being applied"));
    Finding { address: finding.address, object_index: finding.object_index, ..note }
}
