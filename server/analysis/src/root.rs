//! What one analysis knows of the root module as a whole.

use std::sync::{Arc, OnceLock};

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Address, InstanceKey, ProviderAddress};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Catalog, Gvk, Kind, Live, ObjectRef, Snapshot};
use rustc_hash::FxHashMap;

use crate::kinds::Same;
use crate::ledger::{Held, Ledger};
use crate::world::{Binding, World};

/// Resource types that put objects into a cluster which kubetf cannot read from the configuration.
const SUPPLIERS: [&str; 10] = [
    "helm_release",
    "aws_eks_addon",
    "azurerm_kubernetes_cluster_extension",
    "carvel_kapp",
    "flux_bootstrap_git",
    "k8s_manifest",
    "kustomization_resource",
    "null_resource",
    "rancher2_app_v2",
    "rancher2_namespace",
];

pub(crate) struct Root<'a> {
    pub world: &'a World,
    /// `None` where the state is unknown.
    pub ledger: Option<&'a Arc<Ledger>>,
    /// The kinds that CRDs in the configuration define, and the resource that holds each.
    pub definitions: FxHashMap<Gvk, (Arc<Kind>, Address)>,
    /// A resource of unknown kind, or a CRD that cannot be read.
    pub unreadable: Option<Address>,
    /// The servers that hold none of the state's objects.
    pub wrong_servers: Vec<&'a str>,
    pub supplier: OnceLock<Option<String>>,
}

/// All of a [`Root`] that bears on an object whose kind is known and whose standing is settled.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Surroundings {
    ledger: Option<Same<Ledger>>,
    clusters: Vec<(ProviderAddress, String, Same<Snapshot>)>,
    wrong_servers: Vec<String>,
    providers: Vec<Same<Provider>>,
    definitions: FxHashMap<Gvk, (Same<Kind>, Address)>,
    saved_kinds: Vec<Same<Kind>>,
}

/// Where a provider configuration's objects live.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    /// `None` unless it is bound, and to the right cluster.
    pub cluster: Option<(&'a str, &'a Snapshot)>,
}

impl<'a> Site<'a> {
    pub fn catalog(&self) -> Option<&'a Arc<Catalog>> {
        self.cluster?.1.catalog.as_ref()
    }

    pub fn live(&self, object: &ObjectRef) -> Live {
        match self.cluster {
            Some((_, snapshot)) => {
                snapshot.objects.get(object).cloned().unwrap_or(Live::Unobserved(Unobserved::Pending))
            }
            None => Live::Unobserved(Unobserved::Offline),
        }
    }
}

/// What tells two clusters apart: the server, or without one the provider's alias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ClusterId<'a> {
    Server(&'a str),
    Provider(&'a kubetf_hcl::ModulePath, Option<&'a str>),
}

impl<'a> Root<'a> {
    pub fn surroundings(&self) -> Surroundings {
        let clusters = self.world.bindings.iter().filter_map(|(provider, binding)| {
            let Binding::Bound { server, snapshot, .. } = binding else { return None };
            Some((provider.clone(), server.clone(), Same(snapshot.clone())))
        });
        let definitions = self.definitions.iter();
        Surroundings {
            ledger: self.ledger.cloned().map(Same),
            clusters: clusters.collect(),
            wrong_servers: self.wrong_servers.iter().map(ToString::to_string).collect(),
            providers: self.world.evaluation.providers.iter().cloned().map(Same).collect(),
            definitions: definitions.map(|(gvk, (kind, by))| (gvk.clone(), (Same(kind.clone()), by.clone()))).collect(),
            saved_kinds: self.world.saved_kinds.iter().cloned().map(Same).collect(),
        }
    }

    pub fn server(&self, provider: &ProviderAddress) -> Option<&'a str> {
        match self.world.bindings.get(provider)? {
            Binding::Bound { server, .. } => Some(server),
            _ => None,
        }
    }

    pub fn site(&self, provider: &ProviderAddress) -> Site<'a> {
        let cluster = match self.world.bindings.get(provider) {
            Some(Binding::Bound { server, snapshot, .. }) if !self.wrong_servers.contains(&server.as_str()) => {
                Some((server.as_str(), snapshot.as_ref()))
            }
            _ => None,
        };
        Site { cluster }
    }

    pub fn cluster_id(&self, provider: &'a ProviderAddress) -> ClusterId<'a> {
        self.server(provider)
            .map_or(ClusterId::Provider(&provider.module, provider.alias.as_deref()), ClusterId::Server)
    }

    pub fn provider(&self, address: &ProviderAddress) -> Option<&'a Arc<Provider>> {
        self.world.evaluation.providers.iter().find(|provider| provider.address == *address)
    }

    /// The provider configuration that made an object in the state: the innermost that could have.
    pub fn maker(&self, held: &Held) -> Option<&'a ProviderAddress> {
        let makers = self.world.bindings.keys();
        let makers = makers.filter(|provider| kubetf_provider::may_have_made(provider, &held.address, &held.recorded));
        makers.max_by_key(|provider| provider.module.0.len())
    }

    /// Something that this apply may run and kubetf cannot read, which may bring any CRD, namespace or object.
    pub fn hidden_supplier(&self) -> Option<&str> {
        self.supplier.get_or_init(|| self.find_supplier()).as_deref()
    }

    fn find_supplier(&self) -> Option<String> {
        let evaluation = &self.world.evaluation;
        let is_applied = |block: &Address| {
            let held = self.world.state.iter().flat_map(|state| state.instances.keys());
            held.into_iter().any(|address| Address { key: InstanceKey::None, ..address.clone() } == *block)
        };
        let may_supply =
            |block: &&Address| SUPPLIERS.contains(&block.resource_type.as_str()) || self.runs_commands(block);
        let resource = evaluation.other_resources.iter().filter(may_supply).find(|block| !is_applied(block));
        let module = || evaluation.calls.iter().find(|call| call.folder.is_err());
        let damaged = || evaluation.modules.iter().any(|module| module.damaged);
        let resource = resource.or(self.unreadable.as_ref()).map(|address| format!("`{address}`"));
        resource
            .or_else(|| module().map(|call| format!("the module `{}`, which cannot be read", call.name)))
            .or_else(|| damaged().then(|| "a block that does not parse".to_owned()))
    }

    fn runs_commands(&self, resource: &Address) -> bool {
        let modules = self.world.evaluation.modules.iter().filter(|module| module.path == resource.module);
        let mut blocks = modules.flat_map(|module| &module.files).flat_map(|file| file.body.blocks_of("resource"));
        blocks.any(|block| {
            block.labels.iter().map(|label| &label.text).eq([&resource.resource_type, &resource.name])
                && block.body.blocks_of("provisioner").next().is_some()
        })
    }
}
