//! The only way to read the root module, the state and the clusters. Each getter records what it
//! has read, so a result that was computed through a context is computed again when that changes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Address, ByAddress};
use kubetf_hcl::{Evaluation, ProviderAddress, Span};
use kubetf_kubernetes::snapshot::ListingRef;
use kubetf_kubernetes::snapshot::{DryRunResponse, Unobserved};
use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Live, ObjectRef};
use kubetf_provider::helm::{self, Release};
use smol_str::SmolStr;

use crate::base::Base;
use crate::cluster_id::ClusterId;
use crate::clusters::{self, Clusters};
use crate::dependency::{Dependencies, Recorder};
use crate::input::{Connection, Options};
use crate::installed::Revisions;
use crate::neighbours::{Neighbour, Question, Topic};
use crate::root_facts::{Definition, Import, RootFacts};
use crate::state_index::may_match;
use crate::state_index::{StateIndex, StateObject};

pub(crate) struct RootContext<'a> {
    facts: &'a RootFacts,
    recorder: Recorder,
    requested: RefCell<Vec<(Connection, ObjectRef)>>,
    listings: RefCell<Vec<(Connection, ListingRef)>>,
    questions: RefCell<Vec<Question>>,
}

pub struct KnownResource<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub plural: &'a str,
}

/// What was read through a context.
#[derive(Debug, Default)]
pub(crate) struct Reads {
    pub dependencies: Dependencies,
    /// The live objects that were read, which the clusters must be asked for.
    pub requested: Vec<(Connection, ObjectRef)>,
    pub listings: Vec<(Connection, ListingRef)>,
    /// What other units must be asked.
    pub questions: Box<[Question]>,
}

impl<'a> RootContext<'a> {
    pub fn new(facts: &'a RootFacts) -> RootContext<'a> {
        RootContext {
            facts,
            recorder: Recorder::default(),
            requested: RefCell::default(),
            listings: RefCell::default(),
            questions: RefCell::default(),
        }
    }

    pub fn finish(self) -> Reads {
        let mut requested = self.requested.into_inner();
        // Most objects request only themselves, and each keeps its reads.
        requested.shrink_to_fit();
        Reads {
            dependencies: self.recorder.finish(),
            requested,
            listings: self.listings.into_inner(),
            questions: self.questions.take().into(),
        }
    }

    /// An index that tracks its own reads takes this.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    pub fn options(&self) -> &'a Options {
        &self.facts.options
    }

    pub fn base(&self) -> Option<&'a Base> {
        self.facts.base.as_deref()
    }

    /// A result that reads the whole evaluation is computed again after every edit. In a check of
    /// one object, read it only on a rare path.
    pub fn evaluation(&self) -> &'a Evaluation {
        self.facts.evaluation.read(&self.recorder)
    }

    pub fn path_of(&self, span: Span) -> Option<PathBuf> {
        self.facts.files.path_of(span)
    }

    /// Whether the file belongs to a downloaded module, which the user cannot edit.
    pub fn is_downloaded(&self, file: &Path) -> bool {
        let folders = self.facts.downloaded_folders.read(&self.recorder);
        folders.iter().any(|folder| file.starts_with(folder))
    }

    /// Whether a syntax error or an unreadable file may hide blocks.
    pub fn has_syntax_errors(&self) -> bool {
        *self.facts.has_syntax_errors.read(&self.recorder)
    }

    /// Names something that this apply may run and that kubetf cannot read, such as a provisioner
    /// or a chart that is not rendered. It may bring any CRD, namespace or object.
    pub fn opaque_installer(&self) -> Option<&'a str> {
        self.facts.opaque_installer.read(&self.recorder).as_deref()
    }

    /// Whether there is an opaque installer besides the Helm releases.
    pub fn has_non_helm_installer(&self) -> bool {
        *self.facts.has_non_helm_installer.read(&self.recorder)
    }

    /// The Helm release at this address.
    pub fn release(&self, address: &Address) -> Option<&'a ByAddress<Release>> {
        self.facts.releases.read(address, &self.recorder)
    }

    /// Whether the `create_namespace` of a Helm release creates this namespace, or may do so.
    pub fn is_created_for_a_release(&self, namespace: &SmolStr) -> bool {
        self.facts.release_namespaces.read(namespace, &self.recorder).is_some()
    }

    /// The decoded revisions need no tracking, since each is kept by its live object.
    pub fn revisions(&self) -> &'a Revisions {
        &self.facts.revisions
    }

    /// The `import` block for exactly this instance.
    pub fn import_to(&self, address: &Address) -> Option<&'a Import> {
        self.imports_by_name(address).iter().find(|import| import.to == *address)
    }

    /// An `import` block whose key is unknown may be for any instance of its resource.
    pub fn may_be_imported(&self, address: &Address) -> bool {
        self.imports_by_name(address).iter().any(|import| may_match(&import.to, address))
    }

    fn imports_by_name(&self, address: &Address) -> &'a [Import] {
        self.facts.imports.read(&address.name, &self.recorder).map_or(&[], Vec::as_slice)
    }

    /// The `provider` block, if one is written.
    pub fn provider(&self, address: &ProviderAddress) -> Option<&'a Arc<Provider>> {
        let providers = self.facts.providers.read(&self.recorder);
        providers.iter().find(|provider| provider.address == *address).map(|provider| &provider.0)
    }

    /// The configuration's own CRD for a kind.
    pub fn definition(&self, gvk: &Gvk) -> Option<&'a Definition> {
        self.facts.definitions.read(gvk, &self.recorder)
    }

    /// The resources that the provider's cluster serves, or else the built-in ones, and those of the
    /// configuration's own CRDs.
    pub fn known_resources(&self, provider: &ProviderAddress) -> Vec<KnownResource<'a>> {
        let catalog = self.catalog(provider).unwrap_or_else(|| Catalog::builtin());
        let served = catalog.discovered_resources().map(|it| (&it.gvk, &it.plural));
        let defined = self.facts.definitions.read_all(&self.recorder);
        let defined = defined.map(|it| (&it.api_resource.gvk, &it.api_resource.plural));
        served
            .chain(defined)
            .map(|(gvk, plural)| KnownResource { group: &gvk.group, kind: &gvk.kind, plural })
            .collect()
    }

    pub fn saved_api_resource(&self, gvk: &Gvk) -> Option<Arc<ApiResource>> {
        let saved = self.facts.saved_api_resources.read(&self.recorder);
        saved.iter().find(|saved| saved.gvk == *gvk).map(|saved| saved.0.clone())
    }

    /// The schema from a CRD elsewhere in the repository, or from the CRD catalogue.
    pub fn library_api_resource(&self, gvk: &Gvk) -> Option<Arc<ApiResource>> {
        self.facts.schema_library.read(&self.recorder).as_ref()?.find(gvk)
    }

    /// The state, or why it is unknown.
    pub fn state(&self) -> Result<&'a Arc<StateIndex>, &'a str> {
        match self.facts.state.read(&self.recorder) {
            Ok(index) => Ok(&index.0),
            Err(why) => Err(why),
        }
    }

    pub fn clusters(&self) -> &'a Clusters {
        self.facts.clusters.read(&self.recorder)
    }

    pub fn cluster_id<'p>(&self, provider: &'p ProviderAddress) -> ClusterId<'p>
    where
        'a: 'p,
    {
        self.clusters().id(provider)
    }

    /// The provider configuration that made an object in the state.
    pub fn provider_of(&self, object: &StateObject) -> Option<&'a ProviderAddress> {
        object.provider(&self.clusters().bindings)
    }

    /// The kinds that the provider's cluster serves, once it has answered.
    pub fn catalog(&self, provider: &ProviderAddress) -> Option<&'a Catalog> {
        self.clusters().snapshot(provider)?.catalog.as_deref()
    }

    /// The name under which an object in the state can be looked up, if it can.
    pub fn name_to_look_up(
        &self,
        provider: &ProviderAddress,
        object: &StateObject,
    ) -> Option<ObjectRef> {
        match self.catalog(provider) {
            Some(catalog) => object.in_cluster(catalog),
            // A base has its releases, though no cluster is bound.
            None => object.object_ref.clone().filter(|name| helm::is_release(&name.gvk)),
        }
    }

    /// Gives what has been seen of an object, and has the provider's cluster asked for it. The
    /// analysis runs again when the answer comes.
    pub fn live(&self, provider: &ProviderAddress, object: &ObjectRef) -> Live {
        if helm::is_release(&object.gvk) {
            return self.installed(provider, object).live();
        }
        let clusters = self.clusters();
        if let Some(connection) = clusters.connection(provider) {
            self.requested.borrow_mut().push((connection.clone(), object.clone()));
        }
        match clusters.snapshot(provider) {
            Some(snapshot) => clusters::observed(snapshot, object),
            None => Live::Unobserved(Unobserved::Offline),
        }
    }

    /// Gives the resource of another unit in the provider's cluster that answers the question. The
    /// analysis runs again when there is an answer.
    pub fn neighbour(&self, provider: &ProviderAddress, topic: Topic) -> Option<&'a Neighbour> {
        let question = Question { provider: provider.clone(), topic };
        let answer = self.facts.neighbours.read(&question, &self.recorder);
        // Every object asks for its duplicates, so a summary takes those questions for granted.
        if !matches!(question.topic, Topic::Duplicate(_)) {
            self.questions.borrow_mut().push(question);
        }
        answer
    }

    pub fn request_listing(&self, provider: &ProviderAddress, listing: &ListingRef) {
        if let Some(connection) = self.clusters().connection(provider) {
            self.listings.borrow_mut().push((connection.clone(), listing.clone()));
        }
    }

    pub fn dry_run_response(
        &self,
        provider: &ProviderAddress,
        request_id: u64,
    ) -> Option<&'a Arc<DryRunResponse>> {
        self.clusters().snapshot(provider)?.dry_runs.get(&request_id)
    }
}
