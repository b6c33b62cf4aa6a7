//! Keeps of an analysis only what other units may ask about.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_chart::manifest;
use kubetf_hcl::{Address, ProviderAddress, Span};
use kubetf_kubernetes::snapshot::ConnectionStatus;
use kubetf_kubernetes::{Catalog, Gvk, Json, Live, ObjectRef};
use kubetf_provider::helm::{self, Release};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::sharing::{BoundCluster, ClusterKey, ClusterNaming};
use super::{Ownership, Question, Resource, Topic};
use crate::analyser::Analysis;
use crate::cluster_id;
use crate::context::RootContext;
use crate::input::ClusterBinding;
use crate::installed::installed_ref;
use crate::object::Object;
use crate::object_index::Identity;
use crate::report::start_of_root;
use crate::state_index::{OrphanReason, StateIndex, StateMatch, orphan_reason};
use crate::targets::{Target, TargetRole};

/// What an analysis does not know of its own unit.
#[derive(Clone, Debug, Default)]
pub struct UnitDescription {
    /// The name that the messages of other units use.
    pub name: String,
    /// The real path of the folder that the user knows the unit by.
    pub folder: PathBuf,
    /// This tells the unit's state from the others of its folder, if anything is known to.
    pub state_name: Option<String>,
    /// The unit is an example or a test, which is seldom applied together with others.
    pub is_example: bool,
    pub namings: BTreeMap<ProviderAddress, ClusterNaming>,
}

#[derive(Debug)]
pub struct UnitSummary {
    pub(super) name: Arc<str>,
    folder: PathBuf,
    state_name: Option<String>,
    /// A cluster that no other unit could be known to share is left out.
    pub(super) clusters: Vec<ClusterSummary>,
}

/// What a unit does in one cluster, and what it wants to know of it.
#[derive(Debug)]
pub(super) struct ClusterSummary {
    pub key: ClusterKey,
    providers: Vec<ProviderAddress>,
    pub questions: FxHashSet<Question>,
    /// A `Creator` here also serves the questions for a `Duplicate` and a `Manager`.
    pub resources: FxHashMap<Topic, Arc<Resource>>,
    /// The resources whose targets a selector can choose.
    pub labelled: Vec<Arc<Resource>>,
    /// The objects that would be duplicates of another unit's, each with its provider's position.
    pub created: Vec<(Identity, usize)>,
    pub is_state_known: bool,
    pub is_example: bool,
    pub in_state: FxHashMap<Identity, RecordedObject>,
    evidence: Evidence,
}

#[derive(Debug)]
pub(super) struct RecordedObject {
    pub uid: Option<SmolStr>,
    /// An `import` block explains why another state may have the object too.
    pub has_import: bool,
}

/// What the bound cluster has of the state's objects.
#[derive(Debug, Default)]
struct Evidence {
    has_same_uid: bool,
    has_other_uid: bool,
    has_absent: bool,
    may_have_some: bool,
}

impl UnitSummary {
    pub fn of(analysis: &Analysis, description: UnitDescription) -> UnitSummary {
        let cx = RootContext::new(&analysis.facts);
        let mut builder = Builder { clusters: clusters(&cx, &description), cx, analysis };
        if !builder.clusters.is_empty() {
            builder.add_all();
        }

        let mut clusters = builder.clusters;
        clusters.retain(|cluster| !cluster.is_applied_elsewhere());
        let UnitDescription { name, folder, state_name, .. } = description;
        UnitSummary { name: name.into(), folder, state_name, clusters }
    }

    /// Two environments that take turns with one state never have their objects at the same time.
    pub(super) fn may_have_same_state(&self, other: &UnitSummary) -> bool {
        let names = self.state_name.as_ref().zip(other.state_name.as_ref());
        self.folder == other.folder && names.is_none_or(|(ours, theirs)| ours == theirs)
    }
}

impl ClusterSummary {
    pub fn provider(&self, position: usize) -> &ProviderAddress {
        &self.providers[position]
    }

    /// Of several resources for one object, the one with the best right to it is kept.
    fn add(&mut self, topic: Topic, resource: Resource) {
        match self.resources.entry(topic) {
            Entry::Occupied(known) if known.get().ownership <= resource.ownership => {}
            entry => _ = entry.insert_entry(Arc::new(resource)),
        }
    }

    /// A unit that merely follows the current context may have been applied with another.
    fn is_applied_elsewhere(&self) -> bool {
        let Evidence { has_same_uid, has_other_uid, has_absent, may_have_some } = self.evidence;
        let is_missing = has_other_uid || has_absent && !may_have_some;
        self.key.named().is_none() && is_missing && !has_same_uid
    }
}

/// Groups the provider configurations by cluster.
fn clusters(cx: &RootContext<'_>, description: &UnitDescription) -> Vec<ClusterSummary> {
    let mut clusters: Vec<ClusterSummary> = Vec::new();
    for (provider, binding) in &cx.clusters().bindings {
        let mut bound = None;
        if let ClusterBinding::Bound { name, connection, .. } = binding {
            // The state says that this is the wrong cluster.
            let Some(snapshot) = cx.clusters().snapshot(provider) else { continue };
            bound = (snapshot.connection == ConnectionStatus::Connected).then(|| BoundCluster {
                server: connection.server.clone(),
                name: name.clone(),
                uid: cluster_id::uid(snapshot).map(String::from),
            });
        }
        let naming = description.namings.get(provider).cloned().unwrap_or_default();
        let key = ClusterKey { naming, bound };
        if key.bound.is_none() && key.named().is_none() {
            continue;
        }

        match clusters.iter_mut().find(|cluster| cluster.key.is_same(&key)) {
            Some(cluster) => cluster.providers.push(provider.clone()),
            None => clusters.push(ClusterSummary {
                key,
                providers: vec![provider.clone()],
                questions: FxHashSet::default(),
                resources: FxHashMap::default(),
                labelled: Vec::new(),
                created: Vec::new(),
                is_state_known: cx.state().is_ok(),
                is_example: description.is_example,
                in_state: FxHashMap::default(),
                evidence: Evidence::default(),
            }),
        }
    }
    clusters
}

struct Builder<'a> {
    cx: RootContext<'a>,
    analysis: &'a Analysis,
    clusters: Vec<ClusterSummary>,
}

impl Builder<'_> {
    fn add_all(&mut self) {
        for object in &self.analysis.objects {
            self.add_object(object);
            for target in &object.targets {
                self.add_target(target, self.header_of(object));
            }
        }
        for target in self.analysis.deleted_targets.iter() {
            self.add_target(target, self.place_of_orphan(&target.address));
        }
        for release in &self.analysis.releases {
            self.add_release(release);
        }
        if let Ok(state) = self.cx.state() {
            self.add_state(state);
            for deleted in &self.analysis.deleted {
                self.add_deletion(state, &deleted.address);
            }
        }
        for question in self.analysis.questions.iter() {
            if let Some(cluster) = self.cluster(&question.provider) {
                cluster.questions.insert(question.clone());
            }
        }
    }

    fn cluster(&mut self, provider: &ProviderAddress) -> Option<&mut ClusterSummary> {
        self.clusters.iter_mut().find(|cluster| cluster.providers.contains(provider))
    }

    fn add(&mut self, provider: &ProviderAddress, topic: Topic, resource: Resource) {
        if let Some(cluster) = self.cluster(provider) {
            cluster.add(topic, resource);
        }
    }

    fn resource(&self, address: &Address, span: Span) -> Resource {
        Resource {
            address: address.clone(),
            location: self.analysis.input.evaluation.sources.locate(span),
            ownership: Ownership::Shared,
            release: None,
            target: None,
            api_resource: None,
        }
    }

    fn header_of(&self, object: &Object) -> Span {
        let instance = match self.cx.release(object.address()) {
            Some(release) => release.instance(),
            None => object.instance(),
        };
        instance.editable_header()
    }

    fn resource_of(&self, object: &Object) -> Resource {
        self.resource(object.address(), self.header_of(object))
    }

    fn place_of_orphan(&self, address: &Address) -> Span {
        let evaluation = &self.analysis.input.evaluation;
        match orphan_reason(evaluation, address) {
            Some(OrphanReason::Key(span)) => span,
            _ => start_of_root(evaluation),
        }
    }

    fn add_target(&mut self, target: &Arc<Target>, span: Span) {
        let resource = |builder: &Builder<'_>| Resource {
            target: Some(target.clone()),
            ..builder.resource(&target.address, span)
        };
        let provider = &target.provider;
        if let Some(name) = &target.object_ref {
            if target.is_changed() {
                self.add(provider, Topic::change(name), resource(self));
            }
            // These are the targets that `add_object` has missed: products, and custom resources
            // with no schema.
            let topic = Topic::creator(name);
            let is_new =
                self.cluster(provider).is_some_and(|it| !it.resources.contains_key(&topic));
            if is_new && target.is_created() {
                self.add(provider, topic, resource(self));
            }
        }
        if target.selectable().is_some() && target.role == TargetRole::Whole {
            let resource = Arc::new(resource(self));
            if let Some(cluster) = self.cluster(provider) {
                cluster.labelled.push(resource);
            }
        }
    }

    fn add_object(&mut self, object: &Object) {
        let provider = &object.instance().provider;
        let Some(object_ref) = object.certain_ref().filter(|_| object.is_whole()) else { return };
        if object_ref.gvk.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            self.add_definitions(object);
        }
        if object.changed_identity().is_some()
            && let Some(former) = object.deleted_former_ref()
        {
            self.add(provider, Topic::Deleter(Identity::of(&former)), self.resource_of(object));
        }

        let ownership = ownership(object);
        let resource = Resource {
            ownership,
            release: object.desired.rendered().map(|own| Box::new(Identity::of(&own.release))),
            target: object.targets.first().filter(|_| !object.is_release()).cloned(),
            ..self.resource_of(object)
        };
        let Some(cluster) = self.cluster(provider) else { return };
        cluster.add(Topic::creator(object_ref), resource);
        if ownership != Ownership::Shared
            && let Some(position) = cluster.providers.iter().position(|other| other == provider)
        {
            cluster.created.push((Identity::of(object_ref), position));
        }
    }

    fn add_definitions(&mut self, crd: &Object) {
        let spec = crd.prepared.object.get("spec").unwrap_or(&Json::Null);
        let text = |path| spec.at_dotted(path).and_then(Json::as_str);
        let (Some(group), Some(kind)) = (text("group"), text("names.kind")) else { return };
        for version in spec.get("versions").map_or(&[][..], Json::items) {
            let Some(version) = version.get("name").and_then(Json::as_str) else { continue };
            let gvk = Gvk::new(&format!("{group}/{version}"), kind);
            if let Some(definition) = self.cx.definition(&gvk) {
                let api_resource = Some(definition.api_resource.clone());
                let resource = Resource { api_resource, ..self.resource_of(crd) };
                self.add(&crd.instance().provider, Topic::Definition(gvk), resource);
            }
        }
    }

    fn add_release(&mut self, release: &Release) {
        let instance = release.instance();
        let header = instance.editable_header();
        let mut topics = Vec::new();
        if release.flag("create_namespace") == Some(true)
            && instance.existence_known
            && let Some(namespace) = release.name.as_ref().and_then(|name| name.namespace.clone())
        {
            topics.push(Topic::creator(&ObjectRef::namespace(namespace)));
        }
        if release.may_bring_more() && !release.is_invalid() {
            topics.push(Topic::Installer);
        }
        if let Some(name) = &release.name {
            let catalog = self.cx.catalog(&instance.provider);
            for (old, is_certain) in release.dropped_objects() {
                if is_certain && !manifest::is_kept(&old.body) {
                    let dropped = installed_ref(catalog, name, old);
                    topics.extend(dropped.map(|dropped| Topic::Deleter(Identity::of(&dropped))));
                }
            }
        }
        for topic in topics {
            self.add(&instance.provider, topic, self.resource(&instance.address, header));
        }
    }

    fn add_state(&mut self, state: &StateIndex) {
        for object in state.objects.iter().filter(|object| object.is_whole()) {
            let Some(provider) = self.cx.provider_of(object) else { continue };
            let Some(object_ref) = object.in_cluster(self.catalog(provider)) else { continue };
            let live = self.cx.live(provider, &object_ref);
            let has_import = self.cx.may_be_imported(&object.address);

            let Some(cluster) = self.cluster(provider) else { continue };
            cluster.evidence.add(object.uid.as_deref(), &live);
            let recorded = RecordedObject { uid: object.uid.clone(), has_import };
            cluster.in_state.insert(Identity::of(&object_ref), recorded);
        }
    }

    fn add_deletion(&mut self, state: &StateIndex, address: &Address) {
        let span = self.place_of_orphan(address);
        for object in state.at(address).iter().filter(|object| object.is_whole()) {
            let Some(provider) = self.cx.provider_of(object) else { continue };
            let Some(object_ref) = object.in_cluster(self.catalog(provider)) else { continue };
            let mut deleted = vec![object_ref.clone()];
            if helm::is_release(&object_ref.gvk) {
                deleted.extend(self.cx.deleted_on_uninstall(provider, &object_ref));
            }
            for object_ref in deleted {
                let topic = Topic::Deleter(Identity::of(&object_ref));
                self.add(provider, topic, self.resource(address, span));
            }
        }
    }

    fn catalog(&self, provider: &ProviderAddress) -> &Catalog {
        self.cx.catalog(provider).unwrap_or_else(|| Catalog::builtin())
    }
}

impl Evidence {
    fn add(&mut self, recorded_uid: Option<&str>, live: &Live) {
        match (live, recorded_uid) {
            (Live::Present(live), Some(uid)) => {
                let is_same =
                    live.body.at_dotted("metadata.uid").and_then(Json::as_str) == Some(uid);
                self.has_same_uid |= is_same;
                self.has_other_uid |= !is_same;
            }
            (Live::Absent, _) => self.has_absent = true,
            (Live::Present(_) | Live::Unobserved(_), _) => self.may_have_some = true,
        }
    }
}

fn ownership(object: &Object) -> Ownership {
    if !object.creates_its_object() {
        return Ownership::Shared;
    }
    match object.match_by_identity.as_deref().unwrap_or(&object.state_match) {
        StateMatch::InState(_) | StateMatch::InRelease | StateMatch::ManagedElsewhere => {
            Ownership::Applied
        }
        StateMatch::Imported => Ownership::TakesOver,
        StateMatch::Unknown if object.import.has_block => Ownership::TakesOver,
        StateMatch::NotInState if object.desired.adopts_existing_object() => Ownership::TakesOver,
        StateMatch::Unknown | StateMatch::NotInState | StateMatch::Renamed { .. } => {
            Ownership::Creates
        }
    }
}
