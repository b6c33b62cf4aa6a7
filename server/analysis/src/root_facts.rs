//! What is known of the root module as a whole. Each fact is tracked by itself, so that an edit
//! makes only the results stale that have read a fact which it changed.

use std::path::PathBuf;
use std::sync::Arc;

use kubetf_chart::manifest::Role;
use kubetf_conversion::to_json;
use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Address, ByAddress, Evaluation, Span, Value};
use kubetf_kubernetes::{ApiResource, Gvk};
use kubetf_provider::State;
use kubetf_provider::helm::Release;
use smol_str::SmolStr;

use crate::base::Base;
use crate::clusters::Clusters;
use crate::dependency::{Dependencies, Recorder, Tracked, TrackedMap};
use crate::input::{AnalysisInput, Options, SchemaLibrary};
use crate::installed::Revisions;
use crate::neighbours::{Neighbour, Question};
use crate::state_index::StateIndex;

#[derive(Debug)]
pub(crate) struct RootFacts {
    /// This needs no tracking, since the analyser starts afresh when the options change.
    pub options: Arc<Options>,
    /// This needs no tracking, since it never changes for a unit.
    pub base: Option<Arc<Base>>,
    pub files: SpanFiles,
    /// This changes with every edit.
    pub evaluation: Tracked<ByAddress<Evaluation>>,
    /// The state, or why it is unknown.
    pub state: Tracked<Result<ByAddress<StateIndex>, String>>,
    pub clusters: Tracked<ByAddress<Clusters>>,
    pub providers: Tracked<Vec<ByAddress<Provider>>>,
    pub saved_api_resources: Tracked<Vec<ByAddress<ApiResource>>>,
    pub schema_library: Tracked<Option<ByAddress<dyn SchemaLibrary>>>,
    pub definitions: TrackedMap<Gvk, Definition>,
    /// The key is the name of the resource that is imported to.
    pub imports: TrackedMap<SmolStr, Vec<Import>>,
    pub has_syntax_errors: Tracked<bool>,
    pub opaque_installer: Tracked<Option<String>>,
    pub has_non_helm_installer: Tracked<bool>,
    pub downloaded_folders: Tracked<Vec<PathBuf>>,
    pub releases: TrackedMap<Address, ByAddress<Release>>,
    /// The namespaces that `create_namespace` creates.
    pub release_namespaces: TrackedMap<SmolStr, ()>,
    pub neighbours: TrackedMap<Question, Neighbour>,
    pub revisions: Revisions,
}

/// A kind that a CRD in the configuration defines.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Definition {
    pub api_resource: ByAddress<ApiResource>,
    /// The resource that holds the CRD.
    pub address: Address,
    /// This is set for a CRD of a chart.
    pub role: Option<Role>,
}

#[derive(Debug)]
pub(crate) struct Import {
    pub to: Address,
    pub id: Value,
}

/// It does not matter where the ID is written.
impl PartialEq for Import {
    fn eq(&self, other: &Import) -> bool {
        self.to == other.to
            && self.id.contains_sensitive() == other.id.contains_sensitive()
            && to_json(&self.id) == to_json(&other.id)
    }
}

/// Gives the file of a span. This needs no tracking, since a span never moves to another file.
#[derive(Debug)]
pub(crate) struct SpanFiles(Arc<Evaluation>);

impl SpanFiles {
    pub fn path_of(&self, span: Span) -> Option<PathBuf> {
        Some(self.0.sources.locate(span)?.file.path.clone())
    }
}

impl RootFacts {
    /// Collects the facts that do not depend on the desired objects. The state index and the
    /// clusters are taken from `previous` if their inputs are the same.
    pub fn new(input: &AnalysisInput, previous: Option<&RootFacts>) -> RootFacts {
        let evaluation = &input.evaluation;
        let (state, clusters) = state_and_clusters(input, previous);
        let providers = evaluation.providers.iter().cloned().map(ByAddress).collect();
        let saved = input.saved_api_resources.iter().cloned().map(ByAddress).collect();
        let mut imports = TrackedMap::<_, Vec<_>>::empty("imports");
        for import in &evaluation.imports {
            let same_name = imports.entry(import.to.name.clone()).or_default();
            same_name.push(Import { to: import.to.clone(), id: import.id.clone() });
        }
        let has_syntax_errors = evaluation.modules.iter().any(|module| module.has_syntax_errors);
        let revisions = previous.map(|facts| facts.revisions.clone()).unwrap_or_default();
        revisions.prune();
        let mut neighbours = TrackedMap::empty("neighbours");
        for (question, answer) in input.neighbours.iter() {
            neighbours.insert(question.clone(), answer.clone());
        }

        RootFacts {
            options: input.options.clone(),
            base: input.base.clone(),
            files: SpanFiles(evaluation.clone()),
            evaluation: Tracked::new("evaluation", ByAddress(evaluation.clone())),
            state: Tracked::new("state", state),
            clusters: Tracked::new("clusters", clusters),
            providers: Tracked::new("providers", providers),
            saved_api_resources: Tracked::new("saved API resources", saved),
            schema_library: Tracked::new("schema library", input.schema_library.clone()),
            definitions: TrackedMap::empty("definitions"),
            imports,
            has_syntax_errors: Tracked::new("syntax errors", has_syntax_errors),
            opaque_installer: Tracked::new("opaque installer", None),
            has_non_helm_installer: Tracked::new("unread installer", false),
            releases: TrackedMap::empty("releases"),
            release_namespaces: TrackedMap::empty("release namespaces"),
            neighbours,
            revisions,
            downloaded_folders: Tracked::new("downloaded folders", downloaded_folders(evaluation)),
        }
    }

    /// Adds the facts that the objects give. `unreadable` is a resource of unknown kind, or a CRD
    /// that cannot be read.
    pub fn add_objects<'a>(
        &mut self,
        input: &AnalysisInput,
        definitions: impl Iterator<Item = &'a Definition>,
        unreadable: Option<&Address>,
        releases: impl Iterator<Item = &'a Arc<Release>>,
    ) {
        for definition in definitions {
            self.definitions.insert(definition.api_resource.gvk.clone(), definition.clone());
        }
        let mut installer = opaque_installer(input, unreadable);
        self.has_non_helm_installer.set(installer.is_some());

        for release in releases {
            let address = &release.instance().address;
            self.releases.insert(address.clone(), ByAddress(release.clone()));
            if release.flag("create_namespace") != Some(false)
                && let Some(namespace) =
                    release.name.as_ref().and_then(|name| name.namespace.clone())
            {
                self.release_namespaces.insert(namespace, ());
            }
            if installer.is_none() && release.may_bring_more() {
                installer = Some(format!("`{address}`"));
            }
        }
        self.opaque_installer.set(installer);
    }

    pub fn has_other_clusters(&self, before: &RootFacts) -> bool {
        let unused = Recorder::default();
        self.clusters.read(&unused) != before.clusters.read(&unused)
    }

    pub fn changes_since(&self, before: &RootFacts) -> Dependencies {
        // The pattern names every field, so a new fact does not compile until it is compared.
        let RootFacts {
            options: _,
            base: _,
            files: _,
            evaluation,
            state,
            clusters,
            providers,
            saved_api_resources,
            schema_library,
            definitions,
            imports,
            has_syntax_errors,
            opaque_installer,
            has_non_helm_installer,
            downloaded_folders,
            releases,
            release_namespaces,
            neighbours,
            revisions: _,
        } = self;
        let mut changed = Dependencies::default();
        evaluation.compare(&before.evaluation, &mut changed);
        state.compare(&before.state, &mut changed);
        clusters.compare(&before.clusters, &mut changed);
        providers.compare(&before.providers, &mut changed);
        saved_api_resources.compare(&before.saved_api_resources, &mut changed);
        schema_library.compare(&before.schema_library, &mut changed);
        definitions.compare(&before.definitions, &mut changed);
        imports.compare(&before.imports, &mut changed);
        has_syntax_errors.compare(&before.has_syntax_errors, &mut changed);
        opaque_installer.compare(&before.opaque_installer, &mut changed);
        has_non_helm_installer.compare(&before.has_non_helm_installer, &mut changed);
        releases.compare(&before.releases, &mut changed);
        release_namespaces.compare(&before.release_namespaces, &mut changed);
        neighbours.compare(&before.neighbours, &mut changed);
        downloaded_folders.compare(&before.downloaded_folders, &mut changed);
        changed
    }
}

/// Both take a pass over the whole state to build, which an edit must not repeat.
fn state_and_clusters(
    input: &AnalysisInput,
    previous: Option<&RootFacts>,
) -> (Result<ByAddress<StateIndex>, String>, ByAddress<Clusters>) {
    let unused = Recorder::default();
    let previous_state = previous.and_then(|facts| facts.state.read(&unused).as_ref().ok());
    let state = input.state.clone().map(|state| {
        let previous = previous_state.map(|index| &index.0);
        ByAddress(StateIndex::reuse_or_build(previous, &state, &input.evaluation))
    });

    if let Some(clusters) = previous.map(|facts| facts.clusters.read(&unused))
        && clusters.bindings == input.bindings
        && previous_state == state.as_ref().ok()
    {
        return (state, clusters.clone());
    }
    let clusters = Clusters::new(input, state.as_deref().ok());
    (state, ByAddress(Arc::new(clusters)))
}

fn downloaded_folders(evaluation: &Evaluation) -> Vec<PathBuf> {
    let remote = evaluation.modules.iter().filter(|module| module.is_remote);
    let mut folders: Vec<_> = remote.map(|module| &module.folder).collect();
    folders.dedup();
    folders.into_iter().cloned().collect()
}

fn opaque_installer(input: &AnalysisInput, unreadable: Option<&Address>) -> Option<String> {
    if let Some(address) = unapplied_installer(input).or(unreadable) {
        return Some(format!("`{address}`"));
    }
    if let Some(call) = input.evaluation.calls.iter().find(|call| call.folder.is_err()) {
        return Some(format!("the module `{}`, which cannot be read", call.name));
    }
    let has_syntax_errors = input.evaluation.modules.iter().any(|module| module.has_syntax_errors);
    has_syntax_errors.then(|| "a block that does not parse".to_owned())
}

/// What an installer has created already can be seen in the cluster.
fn unapplied_installer(input: &AnalysisInput) -> Option<&Address> {
    for resource in &input.evaluation.other_resources {
        let block = &resource.address;
        let may_install =
            resource.has_provisioner || kubetf_provider::is_opaque_installer(&block.resource_type);
        if may_install && !input.state.as_ref().is_ok_and(|state| has_instance_of(state, block)) {
            return Some(block);
        }
    }
    None
}

fn has_instance_of(state: &State, block: &Address) -> bool {
    let first = state.instances.range(block..).next();
    first.is_some_and(|(address, _)| address.without_key() == *block)
}
