//! What a root module holds that bears on some of its objects only: CRDs, imports, and what kubetf
//! cannot read.

use kubetf_hcl::evaluation::OtherResource;
use kubetf_hcl::{Address, ByAddress};
use kubetf_kubernetes::{ApiResource, Gvk, Json};
use kubetf_provider::convert::to_json;
use rustc_hash::FxHashMap;

use crate::input::AnalysisInput;
use crate::topics::{Topic, Topics};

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

#[derive(Debug, Default)]
pub(crate) struct Outline {
    /// The kinds that CRDs in the configuration define, and the resource that holds each.
    pub definitions: FxHashMap<Gvk, Definition>,
    /// A syntax error or an unreadable file may hide blocks.
    pub is_damaged: bool,
    pub(super) supplier: Option<String>,
    /// Each with whether its ID is sensitive, and that ID.
    imported: Vec<(Address, bool, Json)>,
}

type Definition = (ByAddress<ApiResource>, Address);

impl Outline {
    /// `unreadable` is a resource of unknown kind, or a CRD that cannot be read.
    pub fn of<'a>(
        world: &AnalysisInput,
        definitions: impl Iterator<Item = &'a Definition>,
        unreadable: Option<&Address>,
    ) -> Outline {
        let evaluation = &world.evaluation;
        let is_damaged = evaluation.modules.iter().any(|module| module.has_syntax_errors);
        let resource = pending_supplier(world).or(unreadable).map(|address| format!("`{address}`"));
        let module = || evaluation.calls.iter().find(|call| call.folder.is_err());
        Outline {
            definitions: definitions
                .map(|definition| (definition.0.gvk.clone(), definition.clone()))
                .collect(),
            is_damaged,
            supplier: resource
                .or_else(|| {
                    module().map(|call| format!("the module `{}`, which cannot be read", call.name))
                })
                .or_else(|| is_damaged.then(|| "a block that does not parse".to_owned())),
            imported: evaluation
                .imports
                .iter()
                .map(|it| (it.to.clone(), it.id.contains_sensitive(), to_json(&it.id)))
                .collect(),
        }
    }

    pub fn changes_since(&self, before: &Outline) -> Topics {
        let mut changed = Topics::default();
        changed.note(Topic::Anything);
        let kinds = self.definitions.keys().chain(before.definitions.keys());
        for gvk in kinds.filter(|gvk| self.definitions.get(gvk) != before.definitions.get(gvk)) {
            changed.note(Topic::Definition(gvk));
        }
        if self.supplier != before.supplier {
            changed.note(Topic::Supplier);
        }
        if (self.is_damaged, &self.imported) != (before.is_damaged, &before.imported) {
            changed.note(Topic::Imports);
        }
        changed
    }
}

/// One that is not applied yet.
fn pending_supplier(world: &AnalysisInput) -> Option<&Address> {
    let is_applied = |block: &Address| {
        let mut from_block = world.state.iter().flat_map(|state| state.instances.range(block..));
        from_block.next().is_some_and(|(first, _)| first.without_key() == *block)
    };
    let may_supply = |it: &&OtherResource| {
        it.has_provisioner || SUPPLIERS.contains(&it.address.resource_type.as_str())
    };
    world
        .evaluation
        .other_resources
        .iter()
        .filter(may_supply)
        .map(|it| &it.address)
        .find(|block| !is_applied(block))
}
