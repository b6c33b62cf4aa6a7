//! The open clusters, and which unit uses which. Units with the same server and credentials share
//! one connection.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kubetf_analysis::neighbours::ClusterNaming;
use kubetf_analysis::{
    Action, ClusterBinding, Command, Connection, ProposedFix, RequestsByConnection,
};
use kubetf_cluster::{Cluster, ClusterOptions, FetchMode, RequesterId, RestConfig};
use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_kubernetes::Snapshot;
use rustc_hash::FxHashMap;
use tokio::runtime::Handle;

use super::decision::{self, Decision, Selection};
use super::input::{BindingRequest, SelectionInput};
use super::kubeconfigs::{Kubeconfigs, UserEnvironment};
use super::naming;
use super::watcher::KubeconfigWatcher;
use crate::threads::lock;
use crate::unit_id::UnitId;

/// A connection waits this long after an edit to a provider's settings. A half-typed `host` must
/// not be sent a token, and a half-typed `command` must not be run.
const EDIT_DEBOUNCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Connections(Arc<Shared>);

struct Shared {
    options: ClusterOptions,
    environment: UserEnvironment,
    watcher: Option<KubeconfigWatcher>,
    /// This goes up whenever the kubeconfigs must be read again.
    kubeconfig_revision: Arc<AtomicU64>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    units: FxHashMap<UnitId, BoundUnit>,
    clusters: Vec<(RestConfig, Arc<Cluster>)>,
}

struct BoundUnit {
    /// The clusters keep this unit's requests apart from those of others by this.
    requester: RequesterId,
    input: SelectionInput,
    kubeconfig_revision: u64,
    decisions: Vec<Decision>,
    /// The user's contexts, if one of them may have to be offered.
    context_names: Vec<String>,
    clusters: BTreeMap<Connection, BoundCluster>,
}

#[derive(Clone)]
struct BoundCluster {
    cluster: Arc<Cluster>,
    /// The snapshot that the unit was last given.
    snapshot: Arc<Snapshot>,
}

impl Connections {
    /// `on_change` is called when a snapshot or a kubeconfig has changed.
    pub(crate) fn new(
        runtime: Handle,
        mode: FetchMode,
        cache_dir: Option<PathBuf>,
        on_change: Arc<dyn Fn() + Send + Sync>,
    ) -> Connections {
        let options =
            ClusterOptions { runtime, mode, cache_dir, start_delay: Duration::ZERO, on_change };
        let kubeconfig_revision = Arc::new(AtomicU64::new(0));
        let watcher = match mode {
            FetchMode::Watch => watch_kubeconfigs(&options, kubeconfig_revision.clone()),
            FetchMode::Once => None,
        };
        Connections(Arc::new(Shared {
            options,
            environment: UserEnvironment::of_process(),
            watcher,
            kubeconfig_revision,
            pool: Mutex::default(),
        }))
    }

    /// Returns the unit's bindings with their latest snapshots. Files are read only if the request
    /// or a kubeconfig has changed.
    pub fn bind(
        &self,
        id: &UnitId,
        request: &BindingRequest<'_>,
    ) -> BTreeMap<ProviderAddress, ClusterBinding> {
        let mut input = SelectionInput::new(request, &self.0.environment);
        let revision = self.0.kubeconfig_revision.load(Ordering::Relaxed);
        let mut pool = lock(&self.0.pool);

        let previous = pool.units.remove(id);
        if let Some(previous) = &previous {
            keep_hidden_providers(&mut input, &previous.input, request.evaluation);
        }
        let mut unit = match previous {
            Some(unit) if unit.input == input && unit.kubeconfig_revision == revision => unit,
            previous => self.rebind(&mut pool, input, revision, previous),
        };

        for bound in unit.clusters.values_mut() {
            bound.snapshot = bound.cluster.snapshot();
        }
        let bindings = unit
            .decisions
            .iter()
            .map(|decision| (decision.provider.clone(), unit.binding(decision)))
            .collect();

        pool.units.insert(id.clone(), unit);
        self.close_unused(&mut pool);
        bindings
    }

    /// Says which cluster each of the unit's provider configurations names.
    pub(crate) fn namings(
        &self,
        request: &BindingRequest<'_>,
    ) -> BTreeMap<ProviderAddress, ClusterNaming> {
        naming::of_providers(request, &self.0.environment)
    }

    /// Replaces what the unit asks of each of its clusters.
    pub fn set_requests(&self, id: &UnitId, requests: &RequestsByConnection) {
        let pool = lock(&self.0.pool);
        let Some(unit) = pool.units.get(id) else { return };
        for (connection, bound) in &unit.clusters {
            let requests = requests.get(connection).map_or(&[][..], Vec::as_slice);
            bound.cluster.set_requests(unit.requester, requests);
        }
    }

    pub(crate) fn release(&self, id: &UnitId) {
        let mut pool = lock(&self.0.pool);
        if let Some(unit) = pool.units.remove(id) {
            for bound in unit.clusters.into_values() {
                bound.cluster.remove_requests(unit.requester);
            }
        }
        self.close_unused(&mut pool);
    }

    /// Waits until each request of the unit has been answered or has failed.
    pub async fn wait_until_synced(&self, id: &UnitId) {
        for bound in self.clusters_of(id) {
            bound.cluster.wait_until_synced().await;
        }
    }

    /// Whether the snapshots that the unit was last given are the newest, and answer all its
    /// requests.
    pub(crate) fn has_seen_all_answers(&self, id: &UnitId) -> bool {
        self.clusters_of(id).iter().all(|bound| {
            bound.cluster.is_synced() && Arc::ptr_eq(&bound.cluster.snapshot(), &bound.snapshot)
        })
    }

    pub fn runtime(&self) -> &Handle {
        &self.0.options.runtime
    }

    /// Makes the next `bind` read the kubeconfigs, even if no change to them has been reported.
    pub fn reread_kubeconfigs(&self) {
        self.0.kubeconfig_revision.fetch_add(1, Ordering::Relaxed);
    }

    /// Reads the kubeconfigs and the clusters again.
    pub fn refresh(&self) {
        self.reread_kubeconfigs();
        for (_, cluster) in &lock(&self.0.pool).clusters {
            cluster.refresh();
        }
    }

    #[cfg(test)]
    pub(crate) fn bound_units(&self) -> Vec<UnitId> {
        let mut ids: Vec<_> = lock(&self.0.pool).units.keys().cloned().collect();
        ids.sort();
        ids
    }

    fn clusters_of(&self, id: &UnitId) -> Vec<BoundCluster> {
        match lock(&self.0.pool).units.get(id) {
            Some(unit) => unit.clusters.values().cloned().collect(),
            None => Vec::new(),
        }
    }

    fn rebind(
        &self,
        pool: &mut Pool,
        input: SelectionInput,
        kubeconfig_revision: u64,
        previous: Option<BoundUnit>,
    ) -> BoundUnit {
        let mut kubeconfigs = Kubeconfigs::new(&self.0.environment, input.kubeconfig.as_deref())
            .watched_by(self.0.watcher.as_ref());
        let decisions = decision::decide(&input, &mut kubeconfigs);
        for decision in &decisions {
            tracing::debug!(provider = %decision.provider, why = decision.why, "cluster binding");
        }
        let context_names = if input.offline || decisions.is_empty() {
            Vec::new()
        } else {
            kubeconfigs.contexts().into_iter().map(|context| context.name).collect()
        };

        let start_delay = self.start_delay(&input, previous.as_ref());
        let options = ClusterOptions { start_delay, ..self.0.options.clone() };
        let mut clusters = BTreeMap::new();
        for decision in &decisions {
            let Selection::Bound(selected, config) = &decision.selection else { continue };
            clusters.entry(connection(&decisions, &selected.server, config)).or_insert_with(|| {
                BoundCluster { cluster: pool.open(config, &options), snapshot: Arc::default() }
            });
        }

        let requester = previous.as_ref().map_or_else(RequesterId::unique, |unit| unit.requester);
        if let Some(previous) = previous {
            for old in previous.clusters.into_values() {
                if !clusters.values().any(|new| Arc::ptr_eq(&new.cluster, &old.cluster)) {
                    old.cluster.remove_requests(requester);
                }
            }
        }
        BoundUnit { requester, input, kubeconfig_revision, decisions, context_names, clusters }
    }

    fn start_delay(&self, input: &SelectionInput, previous: Option<&BoundUnit>) -> Duration {
        let is_edited =
            previous.is_some_and(|previous| previous.input.providers != input.providers);
        let has_own_settings = input
            .providers
            .iter()
            .any(|(_, config)| config.explicit_connection_argument().is_some());
        let may_be_half_typed = is_edited && input.trusted && has_own_settings;
        if may_be_half_typed && self.0.options.mode == FetchMode::Watch {
            EDIT_DEBOUNCE
        } else {
            Duration::ZERO
        }
    }

    /// A command keeps its clusters open, since its next unit is likely to use the same ones.
    fn close_unused(&self, pool: &mut Pool) {
        if self.0.options.mode == FetchMode::Watch {
            pool.clusters.retain(|(_, cluster)| Arc::strong_count(cluster) > 1);
        }
    }
}

impl Pool {
    fn open(&mut self, config: &RestConfig, options: &ClusterOptions) -> Arc<Cluster> {
        if let Some((_, cluster)) = self.clusters.iter().find(|(known, _)| known == config) {
            return cluster.clone();
        }
        let cluster = Arc::new(Cluster::open(config.clone(), options.clone()));
        self.clusters.push((config.clone(), cluster.clone()));
        cluster
    }
}

impl BoundUnit {
    fn binding(&self, decision: &Decision) -> ClusterBinding {
        match &decision.selection {
            Selection::Offline => ClusterBinding::Offline,
            Selection::Bound(selected, config) => {
                let connection = connection(&self.decisions, &selected.server, config);
                let others = self.context_names.iter().filter(|name| **name != selected.name);
                ClusterBinding::Bound {
                    name: selected.name.clone(),
                    snapshot: self.clusters[&connection].snapshot.clone(),
                    connection,
                    alternatives: others.map(|name| select_context(name)).collect(),
                }
            }
            Selection::Unbound { needs_trust } => {
                let mut fixes = Vec::new();
                if *needs_trust {
                    fixes.push(ProposedFix::new("Trust this folder", Action::Run(Command::Trust)));
                }
                fixes.extend(self.context_names.iter().map(|name| select_context(name)));
                ClusterBinding::Unbound { reason: decision.why.clone(), fixes }
            }
        }
    }
}

fn select_context(name: &str) -> ProposedFix {
    let action = Action::Run(Command::SelectContext(name.into()));
    ProposedFix::new(format!("Check against context `{name}`"), action)
}

fn watch_kubeconfigs(
    options: &ClusterOptions,
    revision: Arc<AtomicU64>,
) -> Option<KubeconfigWatcher> {
    let on_change = options.on_change.clone();
    KubeconfigWatcher::new(options.runtime.clone(), move || {
        revision.fetch_add(1, Ordering::Relaxed);
        on_change();
    })
}

/// Names a connection by its server. The index tells apart different credentials for that server.
fn connection(decisions: &[Decision], server: &str, config: &RestConfig) -> Connection {
    let at_server = decisions.iter().filter_map(|decision| match &decision.selection {
        Selection::Bound(selected, config) if selected.server == server => Some(config),
        _ => None,
    });
    let index = at_server.take_while(|other| *other != config).count();
    Connection { server: server.to_owned(), index }
}

/// Keeps the settings of a `provider` block that a syntax error hides for a moment. Without the
/// block, `KUBE_*` variables could lead to another cluster.
fn keep_hidden_providers(
    input: &mut SelectionInput,
    previous: &SelectionInput,
    evaluation: &Evaluation,
) {
    for (provider, config) in &mut input.providers {
        let has_block = evaluation.providers.iter().any(|block| block.address == *provider);
        let is_hidden = !has_block
            && evaluation
                .modules
                .iter()
                .any(|module| module.path == provider.module && module.has_syntax_errors);
        if is_hidden
            && let Some((_, known)) = previous.providers.iter().find(|(known, _)| known == provider)
        {
            config.clone_from(known);
        }
    }
}
