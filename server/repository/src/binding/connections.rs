//! The open clusters, and which root module uses which. Roots with one endpoint share one
//! connection.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kubetf_analysis::{Action, ClusterBinding, Connection, ProposedFix, RequestsByConnection};
use kubetf_cluster::{Cluster, ClusterOptions, FetchMode, RestConfig};
use kubetf_hcl::{Evaluation, ProviderAddress};
use kubetf_kubernetes::Snapshot;
use rustc_hash::FxHashMap;
use tokio::runtime::Handle;

use super::decision::{self, Decision, Selected};
use super::kubeconfigs::{Kubeconfigs, UserEnvironment};
use super::watcher::KubeconfigWatcher;
use super::{BindingRequest, SelectedCluster, SelectionInput};

/// A half-typed `host` must not be sent a token, nor a half-typed `command` be run.
const TYPING_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Connections(Arc<Shared>);

struct Shared {
    options: ClusterOptions,
    surroundings: UserEnvironment,
    watcher: Option<KubeconfigWatcher>,
    /// Goes up whenever the kubeconfigs must be read again.
    revision: Arc<AtomicU64>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    roots: FxHashMap<PathBuf, Root>,
    clusters: Vec<(RestConfig, Arc<Cluster>)>,
}

struct Root {
    question: SelectionInput,
    revision: u64,
    decisions: Vec<Decision>,
    /// The user's contexts, if one of them may have to be offered.
    contexts: Vec<SelectedCluster>,
    /// Each with the snapshot that the root was last given.
    clusters: BTreeMap<Connection, (Arc<Cluster>, Arc<Snapshot>)>,
}

impl Connections {
    /// `on_change` is called when a snapshot or a kubeconfig has changed.
    pub fn new(
        runtime: Handle,
        mode: FetchMode,
        cache_dir: Option<PathBuf>,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Connections {
        let options = ClusterOptions {
            runtime,
            mode,
            cache_dir,
            start_delay: Duration::ZERO,
            on_change: Arc::new(on_change),
        };
        let revision = Arc::new(AtomicU64::new(0));
        let (counter, on_change) = (revision.clone(), options.on_change.clone());
        let on_kubeconfig_change = move || {
            counter.fetch_add(1, Ordering::Relaxed);
            on_change();
        };
        let watcher = (mode == FetchMode::Watch)
            .then(|| KubeconfigWatcher::new(options.runtime.clone(), on_kubeconfig_change))
            .flatten();
        Connections(Arc::new(Shared {
            options,
            surroundings: UserEnvironment::of_process(),
            watcher,
            revision,
            open: Mutex::default(),
        }))
    }

    /// The bindings with their latest snapshots. Files are read only if the request or a kubeconfig
    /// has changed.
    pub fn bind(&self, request: &BindingRequest<'_>) -> BTreeMap<ProviderAddress, ClusterBinding> {
        let path = &request.evaluation.root;
        let mut question = SelectionInput::new(request, &self.0.surroundings);
        let revision = self.0.revision.load(Ordering::Relaxed);
        let mut open = self.open();
        let previous = open.roots.remove(path);
        if let Some(previous) = &previous {
            keep_hidden_blocks(&mut question, &previous.question, request.evaluation);
        }
        let mut root = match previous {
            Some(root) if root.question == question && root.revision == revision => root,
            previous => self.rebind(&mut open, question, revision, previous),
        };
        root.clusters.values_mut().for_each(|(cluster, snapshot)| *snapshot = cluster.snapshot());
        let bindings = root
            .decisions
            .iter()
            .map(|decision| (decision.provider.clone(), root.binding(decision)))
            .collect();
        open.roots.insert(path.clone(), root);
        self.close_unused(&mut open);
        bindings
    }

    /// Replaces what the root wants of each of its clusters.
    pub fn want(&self, root: &Path, wants: &RequestsByConnection) {
        for (connection, (cluster, _)) in
            self.open().roots.get(root).into_iter().flat_map(|root| &root.clusters)
        {
            cluster.set_requests(root, wants.get(connection).map_or(&[], Vec::as_slice));
        }
    }

    pub fn release(&self, root: &Path) {
        let mut open = self.open();
        for (cluster, _) in
            open.roots.remove(root).into_iter().flat_map(|root| root.clusters.into_values())
        {
            cluster.remove_requests(root);
        }
        self.close_unused(&mut open);
    }

    /// Waits until all that the root wants has been answered or has failed. True if there is news
    /// since it was bound.
    pub async fn settled(&self, root: &Path) -> bool {
        let clusters: Vec<_> = self
            .open()
            .roots
            .get(root)
            .into_iter()
            .flat_map(|root| root.clusters.values().cloned())
            .collect();
        for (cluster, _) in &clusters {
            cluster.wait_until_synced().await;
        }
        clusters.iter().any(|(cluster, given)| !Arc::ptr_eq(&cluster.snapshot(), given))
    }

    pub fn runtime(&self) -> &Handle {
        &self.0.options.runtime
    }

    /// Has the next `bind` read the kubeconfigs, without waiting for word that they have changed.
    pub fn reread_kubeconfigs(&self) {
        self.0.revision.fetch_add(1, Ordering::Relaxed);
    }

    /// Reads the kubeconfigs and the clusters again.
    pub fn refresh(&self) {
        self.reread_kubeconfigs();
        self.open().clusters.iter().for_each(|(_, cluster)| cluster.refresh());
    }

    fn rebind(
        &self,
        open: &mut Open,
        question: SelectionInput,
        revision: u64,
        previous: Option<Root>,
    ) -> Root {
        let watch = |file: &Path| self.0.watcher.iter().for_each(|watcher| watcher.watch(file));
        let mut kubeconfigs =
            Kubeconfigs::new(&self.0.surroundings, question.kubeconfig.as_deref(), &watch);
        let decisions = decision::decide(&question, &mut kubeconfigs);
        let contexts = if question.offline || decisions.is_empty() {
            Vec::new()
        } else {
            kubeconfigs.contexts()
        };
        let contexts = contexts
            .into_iter()
            .map(|context| SelectedCluster { name: context.name, server: context.server })
            .collect();

        let is_edited =
            previous.as_ref().is_some_and(|previous| previous.question.targets != question.targets);
        let may_be_half_typed = is_edited
            && question.trusted
            && question.targets.iter().any(|(_, it)| it.explicit_connection_argument().is_some());
        let delay = if may_be_half_typed && self.0.options.mode == FetchMode::Watch {
            TYPING_PAUSE
        } else {
            Duration::ZERO
        };
        let mut clusters = BTreeMap::new();
        for decision in &decisions {
            if let Selected::Bound(SelectedCluster { server, .. }, endpoint) = &decision.outcome {
                let connect = || {
                    (
                        open.cluster(
                            endpoint,
                            ClusterOptions { start_delay: delay, ..self.0.options.clone() },
                        ),
                        Arc::default(),
                    )
                };
                clusters.entry(connection(&decisions, server, endpoint)).or_insert_with(connect);
            }
        }
        for (old, _) in previous.into_iter().flat_map(|previous| previous.clusters.into_values()) {
            if !clusters.values().any(|(new, _)| Arc::ptr_eq(new, &old)) {
                old.remove_requests(&question.root);
            }
        }
        Root { question, revision, decisions, contexts, clusters }
    }

    /// `check` keeps them, since the next root is likely to use the same.
    fn close_unused(&self, open: &mut Open) {
        if self.0.options.mode == FetchMode::Watch {
            open.clusters.retain(|(_, cluster)| Arc::strong_count(cluster) > 1);
        }
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.0.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    fn cluster(&mut self, endpoint: &RestConfig, options: ClusterOptions) -> Arc<Cluster> {
        if let Some((_, cluster)) = self.clusters.iter().find(|(known, _)| known == endpoint) {
            return cluster.clone();
        }
        let cluster = Arc::new(Cluster::open(endpoint.clone(), options));
        self.clusters.push((endpoint.clone(), cluster.clone()));
        cluster
    }
}

impl Root {
    fn binding(&self, decision: &Decision) -> ClusterBinding {
        let select = |context: &SelectedCluster| {
            ProposedFix::new(
                format!("Check against context `{}`", context.name),
                Action::SelectContext(context.name.clone()),
            )
        };
        match &decision.outcome {
            Selected::Offline => ClusterBinding::Offline,
            Selected::Bound(SelectedCluster { name, server }, endpoint) => {
                let connection = connection(&self.decisions, server, endpoint);
                ClusterBinding::Bound {
                    name: name.clone(),
                    snapshot: self.clusters[&connection].1.clone(),
                    connection,
                    alternatives: self
                        .contexts
                        .iter()
                        .filter(|context| context.name != *name)
                        .map(select)
                        .collect(),
                }
            }
            Selected::Unbound { needs_trust } => {
                let trust =
                    needs_trust.then(|| ProposedFix::new("Trust this folder", Action::Trust));
                let remedies = trust.into_iter().chain(self.contexts.iter().map(select)).collect();
                ClusterBinding::Unbound { reason: decision.why.clone(), fixes: remedies }
            }
        }
    }
}

fn connection(decisions: &[Decision], server: &str, endpoint: &RestConfig) -> Connection {
    let at_server = decisions.iter().filter_map(|decision| match &decision.outcome {
        Selected::Bound(chosen, endpoint) if chosen.server == server => Some(endpoint),
        _ => None,
    });
    Connection {
        server: server.to_owned(),
        index: at_server.take_while(|other| *other != endpoint).count(),
    }
}

/// A syntax error may hide a `provider` block for a moment. Without it, `KUBE_*` variables could
/// lead to another cluster.
fn keep_hidden_blocks(
    question: &mut SelectionInput,
    previous: &SelectionInput,
    evaluation: &Evaluation,
) {
    for (provider, target) in &mut question.targets {
        let is_hidden = !evaluation.providers.iter().any(|block| block.address == *provider)
            && evaluation
                .modules
                .iter()
                .any(|module| module.path == provider.module && module.has_syntax_errors);
        if let Some((_, known)) =
            previous.targets.iter().find(|(known, _)| is_hidden && known == provider)
        {
            target.clone_from(known);
        }
    }
}
