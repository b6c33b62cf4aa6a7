//! One instance's way to its object and its own findings. Each step is kept for as long as its
//! inputs are the same.

use std::sync::Arc;

use kubetf_hcl::evaluation::Import;
use kubetf_hcl::{ByAddress, Instance};
use kubetf_kubernetes::snapshot::{DryRunResponse, Unobserved};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Live, ObjectRef};
use kubetf_provider::desired::PreparedObject;
use kubetf_provider::{DesiredObject, Family};

use crate::checks::verdict::Answer;
use crate::checks::{self, Situation, Tally};
use crate::input::Options;
use crate::kinds::{self, Resolution};
use crate::object::Object;
use crate::root::Root;
use crate::state_index::{StateMatch, StateObject};
use crate::topics::Topic;

#[derive(Clone, Debug)]
pub(super) struct Entry {
    desired: Arc<DesiredObject>,
    /// The kinds that it defines, if it is a CRD.
    pub defines: Vec<Arc<ApiResource>>,
    /// It is of unknown kind, or a CRD that cannot be read.
    pub is_unreadable: bool,
    prepared: Option<(Option<ByAddress<ApiResource>>, Arc<PreparedObject>)>,
    object: Option<(Situation, Arc<Object>)>,
    verdict: Option<(ByAddress<DryRunResponse>, Arc<Answer>)>,
}

impl Entry {
    pub fn new(instance: &Arc<Instance>, options: &Options) -> Option<Entry> {
        let desired = kubetf_provider::desire(instance, options.provider_version)?;
        let defines = match is_crd(&desired) {
            true => ApiResource::from_crd(&kubetf_provider::convert::to_json(&desired.written)),
            false => Vec::new(),
        };
        let may_be_crd = desired
            .unparsable_yaml()
            .map_or(desired.gvk.is_err(), |text| text.contains("CustomResourceDefinition"));
        Some(Entry {
            is_unreadable: may_be_crd || (is_crd(&desired) && defines.is_empty()),
            desired: Arc::new(desired),
            defines,
            prepared: None,
            object: None,
            verdict: None,
        })
    }

    pub fn object(&self) -> Option<&Arc<Object>> {
        self.object.as_ref().map(|(_, object)| object)
    }

    pub fn examine(&mut self, root: &Root<'_>) {
        let site = root.site(&self.desired.instance.provider);
        let resolution = kinds::resolve(root, &site, &self.desired);
        let prepared = self.prepare(&resolution);
        let situation = self.situation(root, resolution, &prepared.object);
        let object = match self.object.take() {
            Some((before, object)) if before == situation => object,
            _ => {
                self.verdict = None;
                Arc::new(checks::examine(&self.desired, prepared, &situation, &root.world.options))
            }
        };
        let provider = situation.provider.as_ref().map(|provider| provider.0.clone());
        let verdict =
            object.dry_run.as_ref().and_then(|dry_run| site.snapshot?.dry_runs.get(&dry_run.id));
        self.verdict = verdict.map(|verdict| match self.verdict.take() {
            Some(known) if Arc::ptr_eq(&known.0.0, verdict) => known,
            _ => (
                ByAddress(verdict.clone()),
                Arc::new(checks::verdict::read(&object, verdict, provider.as_deref())),
            ),
        });
        self.object = Some((situation, object));
    }

    /// Adds its results, and what they depend on besides its instance and the root's surroundings.
    pub fn add_to(&self, tally: &mut Tally, root: &Root<'_>) {
        let Some((situation, object)) = &self.object else { return };
        tally.add(
            object,
            situation,
            self.verdict.as_ref().map(|(_, answer)| answer.as_ref()),
            root,
        );
        object.gvk().inspect(|gvk| tally.topics.note(Topic::Definition(gvk)));
        if object.api_resource.is_none() {
            tally.topics.note(Topic::Supplier);
        }
        if root.ledger.is_none() {
            tally.topics.note(Topic::Imports);
        }
        let is_arriving =
            situation.arrival.is_some() || !matches!(situation.standing, StateMatch::InState(_));
        if let Some(ledger) = root.ledger.as_ref().filter(|_| is_arriving) {
            let holder = object
                .object_ref
                .as_ref()
                .and_then(|target| ledger.holder(root, object.instance(), target));
            // An object with no known name may come from any module call that has left the
            // configuration.
            let may_have_moved = object.object_ref.is_none() && !object.address().module.is_root();
            tally.topics.note(if holder.is_some() || may_have_moved {
                Topic::Anything
            } else {
                Topic::Imports
            });
        }
    }

    fn prepare(&mut self, resolution: &Resolution) -> Arc<PreparedObject> {
        match &self.prepared {
            Some((kind, prepared)) if *kind == resolution.kind => prepared.clone(),
            _ => {
                let kind = resolution.kind.as_ref().map(|kind| kind.0.as_ref());
                let prepared = Arc::new(kubetf_provider::prepare(&self.desired, kind));
                self.prepared = Some((resolution.kind.clone(), prepared.clone()));
                prepared
            }
        }
    }

    fn situation(&self, root: &Root<'_>, resolution: Resolution, object: &Json) -> Situation {
        let instance = &self.desired.instance;
        let site = root.site(&instance.provider);
        let mut target = target(&self.desired, &resolution, object);
        let standing = match &root.ledger {
            Some(ledger) => match ledger.standing(root, instance, target.as_ref()) {
                StateMatch::NotInState if target.is_none() => {
                    ledger.standing_of_unnamed(root, &self.desired, object)
                }
                standing => standing,
            },
            None => StateMatch::Unknown,
        };
        if let StateMatch::InState(ByAddress(held)) = &standing {
            match &mut target {
                Some(target) => keep_ignored_identity(&self.desired, held, target),
                None => target = applied_target(&self.desired, held, object),
            }
        }
        let mut import = None;
        if matches!(standing, StateMatch::Imported | StateMatch::Unknown)
            && instance.existence_known
        {
            import =
                root.world.evaluation.imports.iter().find(|import| import.to == instance.address);
        }
        let observed = target.as_ref().filter(|_| resolution.is_served && instance.existence_known);
        let former = match &standing {
            StateMatch::InState(ByAddress(held))
                if !target.as_ref().is_some_and(|target| held.is(target)) =>
            {
                site.catalog().and_then(|catalog| held.in_cluster(catalog))
            }
            StateMatch::Imported | StateMatch::Unknown => {
                let imported = import.zip(observed);
                let imported = imported.and_then(|(it, target)| {
                    kubetf_provider::imported(&self.desired, &it.id, target)
                });
                imported.filter(|imported| Some(imported) != observed)
            }
            _ => None,
        };
        let arrival = match (&standing, &target, &root.ledger) {
            (StateMatch::InState(ByAddress(held)), Some(target), Some(ledger))
                if !held.is(target) =>
            {
                Some(ledger.arrival(root, instance, Some(target)))
            }
            _ => None,
        };
        // A `kubernetes_manifest` replaces nothing that it has just imported.
        let may_import = (import.is_some() || standing == StateMatch::Imported)
            && self.desired.family != Family::Manifest;
        let is_readable =
            |import: &Import| import.id.is_wholly_known() && !import.id.contains_sensitive();
        let imported = import.zip(observed).and_then(|(it, target)| {
            kubetf_provider::named_by_import(&self.desired, &it.id, target)
        });
        Situation {
            arrival,
            absent_import: imported.filter(|imported| site.live(imported) == Live::Absent),
            is_imported: import.is_some(),
            has_unknown_import: may_import
                && (target.is_none() || !import.is_some_and(is_readable)),
            live: observed
                .map_or(Live::Unobserved(Unobserved::Offline), |target| site.live(target)),
            former: former.map(|former| (site.live(&former), former)),
            provider: root.provider(&instance.provider).cloned().map(ByAddress),
            resolution,
            target,
            standing,
        }
    }
}

fn is_crd(desired: &DesiredObject) -> bool {
    desired.gvk.as_ref().is_ok_and(|gvk| gvk.is("apiextensions.k8s.io", "CustomResourceDefinition"))
}

/// Under `ignore_changes` a new name or namespace in the configuration still means the object in
/// the state.
fn keep_ignored_identity(desired: &DesiredObject, held: &StateObject, target: &mut ObjectRef) {
    let Some(applied) =
        held.object_ref.as_ref().filter(|_| !desired.instance.lifecycle.ignore_changes.is_empty())
    else {
        return;
    };
    let is_ignored =
        |path| kubetf_provider::ignores_changes(desired, &FieldPath::from_dotted(path));
    if is_ignored("metadata.name") {
        target.name = applied.name.clone();
    }
    if is_ignored("metadata.namespace") && target.namespace.is_some() && applied.namespace.is_some()
    {
        target.namespace = applied.namespace.clone();
    }
}

/// A generated name, or an unknown one under `ignore_changes`, means the object in the state too.
fn applied_target(desired: &DesiredObject, held: &StateObject, object: &Json) -> Option<ObjectRef> {
    let applied = held.object_ref.as_ref().filter(|_| desired.family == Family::Typed)?;
    let metadata = object.get("metadata")?.as_map().filter(|metadata| !metadata.open)?;
    let is_kept = |name: &str, before: Option<&str>| {
        metadata.get(name).is_none_or(|now| now.as_str() == before)
            || kubetf_provider::ignores_changes(
                desired,
                &FieldPath::from_dotted("metadata").key(name),
            )
    };
    let is_same =
        is_kept("name", Some(&applied.name)) && is_kept("namespace", applied.namespace.as_deref());
    (is_same && desired.gvk.as_ref() == Ok(&applied.gvk)).then(|| applied.clone())
}

fn target(desired: &DesiredObject, resolution: &Resolution, object: &Json) -> Option<ObjectRef> {
    let text = |path| object.at_dotted(path).and_then(Json::as_str).filter(|text| !text.is_empty());
    let namespace =
        if resolution.namespaced? { Some(text("metadata.namespace")?.into()) } else { None };
    Some(ObjectRef {
        gvk: desired.gvk.clone().ok()?,
        namespace,
        name: text("metadata.name")?.into(),
    })
}
