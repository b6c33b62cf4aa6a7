//! What one analysis knows of the root module as a whole.

mod outline;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{ByAddress, ProviderAddress};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{ApiResource, Catalog, Live, ObjectRef, Snapshot};

pub(crate) use self::outline::Outline;
use crate::clusters::ClusterId;
use crate::input::{AnalysisInput, ClusterBinding, Connection};
use crate::state_index::{StateIndex, StateObject};

pub(crate) struct Root<'a> {
    pub world: &'a AnalysisInput,
    /// `None` where the state is unknown.
    pub ledger: Option<Arc<StateIndex>>,
    pub outline: &'a Outline,
    /// Those that hold none of the state's objects.
    pub wrong_clusters: Vec<ClusterId<'a>>,
    /// The folders of remote modules.
    downloaded: Vec<&'a Path>,
}

/// What bears on every object.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Surroundings {
    ledger: Option<ByAddress<StateIndex>>,
    clusters: Vec<(ProviderAddress, Option<SeenCluster>)>,
    providers: Vec<ByAddress<Provider>>,
    saved_kinds: Vec<ByAddress<ApiResource>>,
    downloaded: Vec<PathBuf>,
}

type SeenCluster = (Connection, ByAddress<Snapshot>);

/// Where a provider configuration's objects live.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    /// `None` unless it is bound, and to the right cluster.
    pub snapshot: Option<&'a Snapshot>,
}

impl<'a> Site<'a> {
    pub fn catalog(&self) -> Option<&'a Arc<Catalog>> {
        self.snapshot?.catalog.as_ref()
    }

    pub fn live(&self, object: &ObjectRef) -> Live {
        match self.snapshot {
            Some(snapshot) => snapshot
                .objects
                .get(object)
                .cloned()
                .unwrap_or(Live::Unobserved(Unobserved::Pending)),
            None => Live::Unobserved(Unobserved::Offline),
        }
    }
}

impl<'a> Root<'a> {
    pub fn new(
        world: &'a AnalysisInput,
        ledger: Option<Arc<StateIndex>>,
        outline: &'a Outline,
    ) -> Root<'a> {
        let remote = world.evaluation.modules.iter().filter(|module| module.is_remote);
        let mut downloaded: Vec<_> = remote.map(|module| module.folder.as_path()).collect();
        downloaded.dedup();
        Root { world, ledger, outline, wrong_clusters: Vec::new(), downloaded }
    }

    pub fn surroundings(&self) -> Surroundings {
        let seen = |binding: &ClusterBinding| {
            binding.bound().map(|(to, snapshot)| (to.clone(), ByAddress(snapshot.clone())))
        };
        Surroundings {
            ledger: self.ledger.clone().map(ByAddress),
            clusters: self
                .world
                .bindings
                .iter()
                .map(|(provider, binding)| (provider.clone(), seen(binding)))
                .collect(),
            providers: self.world.evaluation.providers.iter().cloned().map(ByAddress).collect(),
            saved_kinds: self.world.saved_api_resources.iter().cloned().map(ByAddress).collect(),
            downloaded: self.downloaded.iter().map(PathBuf::from).collect(),
        }
    }

    pub fn is_downloaded(&self, file: &Path) -> bool {
        self.downloaded.iter().any(|folder| file.starts_with(folder))
    }

    pub fn site(&self, provider: &ProviderAddress) -> Site<'a> {
        let is_wrong =
            self.wrong_clusters.iter().any(|wrong| *wrong == self.world.cluster_id(provider));
        let bound =
            self.world.bindings.get(provider).and_then(ClusterBinding::bound).filter(|_| !is_wrong);
        Site { snapshot: bound.map(|(_, snapshot)| snapshot.as_ref()) }
    }

    pub fn provider(&self, address: &ProviderAddress) -> Option<&'a Arc<Provider>> {
        self.world.evaluation.providers.iter().find(|provider| provider.address == *address)
    }

    /// The provider configuration that made an object in the state: the innermost that could have.
    pub fn maker(&self, held: &StateObject) -> Option<&'a ProviderAddress> {
        let makers = self.world.bindings.keys();
        let makers = makers.filter(|provider| {
            kubetf_provider::may_have_made(provider, &held.address, &held.state)
        });
        makers.max_by_key(|provider| provider.module.0.len())
    }

    /// Something that this apply may run and kubetf cannot read, which may bring any CRD, namespace
    /// or object.
    pub fn hidden_supplier(&self) -> Option<&'a str> {
        self.outline.supplier.as_deref()
    }
}
