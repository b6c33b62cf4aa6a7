//! Runs the checks over a root module, and remembers each object's result for as long as its inputs are the same.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use kubetf_hcl::{Instance, parallel};
use kubetf_kubernetes::snapshot::{Unobserved, Verdict};
use kubetf_kubernetes::{FieldPath, Kind, Live, Node, ObjectRef, Wants};
use kubetf_provider::Desired;
use kubetf_provider::desired::Prepared;
use rustc_hash::FxHashMap;

use crate::checks::{self, MergedNeeds, Share, Situation, Tally};
use crate::finding::{Finding, Skip};
use crate::kinds::{self, Resolution, Same};
use crate::ledger::{Held, Ledger, Standing};
use crate::object::Object;
use crate::report;
use crate::root::{Root, Surroundings};
use crate::world::{Options, World};

/// A few milliseconds of work.
const OBJECTS_WORTH_A_THREAD: usize = 50;

#[derive(Debug)]
pub struct Analysis {
    pub world: World,
    pub objects: Vec<Arc<Object>>,
    /// By file and position.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skip>,
    /// The instances that a schema was held against.
    pub checked: usize,
    /// By server.
    pub wants: BTreeMap<String, Wants>,
}

/// One for each root module.
#[derive(Clone, Debug, Default)]
pub struct Analyser {
    options: Arc<Options>,
    ledger: Option<Arc<Ledger>>,
    /// By the address of the instance in memory, which the entry keeps alive.
    memos: FxHashMap<usize, Arc<Memo>>,
    surroundings: Surroundings,
    needs: MergedNeeds,
    reads: checks::unawaited::Reads,
}

#[derive(Clone, Debug)]
struct Memo {
    desired: Arc<Desired>,
    /// The kinds that it defines, if it is a CRD.
    defines: Vec<Arc<Kind>>,
    /// It is of unknown kind, or a CRD that cannot be read.
    is_unreadable: bool,
    /// Its result stands for as long as the [`Surroundings`] do, whatever else is edited.
    is_settled: bool,
    share: Share,
    prepared: Option<(Option<Same<Kind>>, Arc<Prepared>)>,
    object: Option<(Situation, Arc<Object>)>,
    verdict: Option<(Same<Verdict>, Arc<checks::verdict::Answer>)>,
}

/// An instance during one analysis.
struct Entry<'a> {
    instance: &'a Arc<Instance>,
    /// `None` if it describes no object.
    memo: Option<Arc<Memo>>,
    has_crashed: bool,
}

impl Analyser {
    pub fn analyse(&mut self, world: World) -> Analysis {
        if self.options != world.options {
            self.options = world.options.clone();
            self.memos.clear();
        }
        self.ledger = world.state.as_ref().ok().map(|state| Ledger::new(self.ledger.take(), state, &world.evaluation));
        let mut tally = Tally::default();
        let mut entries = self.recall(&world);
        let root = survey(&world, self.ledger.as_ref(), &entries, &mut tally);
        let is_alike = std::mem::replace(&mut self.surroundings, root.surroundings()) == self.surroundings;
        let is_due = |entry: &Entry<'_>| entry.memo.as_ref().is_some_and(|memo| !(is_alike && memo.is_settled));
        work_on(&mut entries, is_due, |entry| {
            entry.memo.iter_mut().for_each(|memo| Arc::make_mut(memo).examine(&root))
        });

        let objects = gather(&entries, &mut self.needs, &mut tally);
        let checked = objects.iter().filter(|object| object.skip.is_none()).count();
        checks::across(&root, &objects, &mut tally);
        self.reads.check(&root, &objects, &mut tally);
        let findings = report::finish(&world, &objects, tally.findings);
        self.memos.extend(entries.into_iter().filter_map(|entry| Some((key(entry.instance), entry.memo?))));
        Analysis { world, objects, findings, skipped: tally.skipped, checked, wants: tally.wants }
    }

    /// Takes out the memo of each instance, and drops the rest.
    fn recall<'a>(&mut self, world: &'a World) -> Vec<Entry<'a>> {
        let entry = |instance| Entry { instance, memo: self.memos.remove(&key(instance)), has_crashed: false };
        let mut entries: Vec<_> = world.evaluation.instances.iter().map(entry).collect();
        self.memos.clear();
        let begin = |entry: &mut Entry<'_>| entry.memo = Memo::new(entry.instance, &world.options).map(Arc::new);
        work_on(&mut entries, |entry| entry.memo.is_none(), begin);
        entries
    }
}

fn gather(entries: &[Entry<'_>], merged: &mut MergedNeeds, tally: &mut Tally) -> Vec<Arc<Object>> {
    let (mut objects, mut needs) = (Vec::with_capacity(entries.len()), Vec::with_capacity(entries.len()));
    for entry in entries {
        if entry.has_crashed {
            tally.crashed(entry.instance);
        } else if let Some(Memo { object: Some((_, object)), share, .. }) = entry.memo.as_deref() {
            objects.push(object.clone());
            needs.extend(share.needs.clone());
            tally.add(share);
        }
    }
    tally.add_needs(merged.of(needs));
    objects
}

fn key(instance: &Arc<Instance>) -> usize {
    Arc::as_ptr(instance).addr()
}

/// A panic costs one object, visibly, and not the findings of all others.
fn work_on<'a>(entries: &mut [Entry<'a>], is_due: impl Fn(&Entry<'a>) -> bool, work: impl Fn(&mut Entry<'a>) + Sync) {
    let due: Vec<_> = entries.iter_mut().filter(|entry| is_due(entry)).collect();
    let is_much = due.len() > OBJECTS_WORTH_A_THREAD;
    parallel::for_each(due, is_much, |entry| {
        entry.has_crashed = catch_unwind(AssertUnwindSafe(|| work(entry))).is_err()
    });
}

fn survey<'a>(world: &'a World, ledger: Option<&'a Arc<Ledger>>, entries: &[Entry<'_>], tally: &mut Tally) -> Root<'a> {
    let memos = || entries.iter().filter_map(|entry| entry.memo.as_deref());
    let defined = memos().flat_map(|memo| memo.defines.iter().map(move |kind| (kind, &memo.desired.instance)));
    let definitions = defined.map(|(kind, by)| (kind.gvk.clone(), (kind.clone(), by.address.clone()))).collect();
    let unreadable = memos().find(|memo| memo.is_unreadable).map(|memo| memo.desired.instance.address.clone());
    let mut root =
        Root { world, ledger, definitions, unreadable, wrong_servers: Vec::new(), supplier: OnceLock::new() };
    root.wrong_servers = checks::wrong_cluster::check(&root, tally);
    root
}

fn is_crd(desired: &Desired) -> bool {
    desired.gvk.as_ref().is_ok_and(|gvk| gvk.is("apiextensions.k8s.io", "CustomResourceDefinition"))
}

impl Memo {
    fn new(instance: &Arc<Instance>, options: &Options) -> Option<Memo> {
        let desired = kubetf_provider::desire(instance, options.provider_version)?;
        let defines = match is_crd(&desired) {
            true => Kind::from_crd(&kubetf_provider::convert::to_node(&desired.written)),
            false => Vec::new(),
        };
        let may_be_crd =
            desired.unparsed().map_or(desired.gvk.is_err(), |text| text.contains("CustomResourceDefinition"));
        Some(Memo {
            is_unreadable: may_be_crd || (is_crd(&desired) && defines.is_empty()),
            is_settled: false,
            share: Share::default(),
            desired: Arc::new(desired),
            defines,
            prepared: None,
            object: None,
            verdict: None,
        })
    }

    fn examine(&mut self, root: &Root<'_>) {
        self.is_settled = false;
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
        let verdict = object.dry_run.as_ref().and_then(|dry_run| site.cluster?.1.verdicts.get(&dry_run.id));
        self.verdict = verdict.map(|verdict| match self.verdict.take() {
            Some(known) if Arc::ptr_eq(&known.0.0, verdict) => known,
            _ => (Same(verdict.clone()), Arc::new(checks::verdict::read(&object, verdict, provider.as_deref()))),
        });
        self.share = Share::of(&object, &situation, self.verdict.as_ref().map(|(_, answer)| answer.as_ref()), root);
        // Why a kind is missing, and how an address that the state lacks came about, depend on the other blocks.
        self.is_settled = situation.resolution.kind.is_some()
            && situation.arrival.is_none()
            && (root.ledger.is_none() || matches!(situation.standing, Standing::Held(_)));
        self.object = Some((situation, object));
    }

    fn prepare(&mut self, resolution: &Resolution) -> Arc<Prepared> {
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

    fn situation(&self, root: &Root<'_>, resolution: Resolution, object: &Node) -> Situation {
        let instance = &self.desired.instance;
        let site = root.site(&instance.provider);
        let mut target = target(&self.desired, &resolution, object);
        let standing = root.ledger.map_or(Standing::Unknown, |ledger| ledger.standing(root, instance, target.as_ref()));
        if let (Standing::Held(Same(held)), Some(target)) = (&standing, &mut target) {
            keep_ignored_identity(&self.desired, held, target);
        }
        let observed = target.as_ref().filter(|_| resolution.is_served && instance.certain);
        let former = match &standing {
            Standing::Held(Same(held)) if !target.as_ref().is_some_and(|target| held.is(target)) => {
                site.catalog().and_then(|catalog| held.in_cluster(catalog))
            }
            _ => None,
        };
        let arrival = match (&standing, &target, root.ledger) {
            (Standing::Held(Same(held)), Some(target), Some(ledger)) if !held.is(target) => {
                Some(ledger.arrival(root, instance, Some(target)))
            }
            _ => None,
        };
        Situation {
            arrival,
            live: observed.map_or(Live::Unobserved(Unobserved::Offline), |target| site.live(target)),
            former: former.map(|former| (site.live(&former), former)),
            provider: root.provider(&instance.provider).cloned().map(Same),
            resolution,
            target,
            standing,
        }
    }
}

/// Under `ignore_changes` a new name or namespace in the configuration still means the object in the state.
fn keep_ignored_identity(desired: &Desired, held: &Held, target: &mut ObjectRef) {
    let Some(applied) = held.object.as_ref().filter(|_| !desired.instance.lifecycle.ignore_changes.is_empty()) else {
        return;
    };
    let is_ignored = |path| kubetf_provider::ignores_changes(desired, &FieldPath::dotted(path));
    if is_ignored("metadata.name") {
        target.name = applied.name.clone();
    }
    if is_ignored("metadata.namespace") && target.namespace.is_some() && applied.namespace.is_some() {
        target.namespace = applied.namespace.clone();
    }
}

fn target(desired: &Desired, resolution: &Resolution, object: &Node) -> Option<ObjectRef> {
    let text = |path| object.dotted(path).and_then(Node::as_str).filter(|text| !text.is_empty());
    let namespace = if resolution.namespaced? { Some(text("metadata.namespace")?.into()) } else { None };
    Some(ObjectRef { gvk: desired.gvk.clone().ok()?, namespace, name: text("metadata.name")?.into() })
}
