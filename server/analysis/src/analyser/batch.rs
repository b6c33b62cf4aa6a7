//! The instances of a few neighbouring blocks, with their objects and results. An edit elsewhere
//! costs a batch one look at its dependencies.

use std::sync::Arc;

use kubetf_hcl::{Address, ByAddress, Instance, cancellation, parallel, same_arcs};
use kubetf_provider::DesiredObject;
use kubetf_provider::helm::{Release, ReleaseInputs};
use rustc_hash::FxHashMap;

use super::Setup;
use super::checked_batch::CheckedBatch;
use super::entry::Entry;
use super::output::{Output, OutputBuilder};
use crate::check::{Check, CheckFn, CheckInputs};
use crate::context::RootContext;
use crate::dependency::Dependencies;
use crate::input::AnalysisInput;
use crate::object::Object;
use crate::root_facts::{Definition, RootFacts};

/// This many instances are a few milliseconds of work.
const MIN_INSTANCES_FOR_THREADS: usize = 100;

#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub instances: ByAddress<[Arc<Instance>]>,
    slots: Vec<Slot>,
    /// This is set if the batch holds the objects of this release's chart, and no instances.
    pub release: Option<Arc<Release>>,
    /// The releases among the batch's objects.
    pub desired_releases: Vec<Arc<DesiredObject>>,
    /// The kinds that the batch's CRDs define.
    pub definitions: Vec<Definition>,
    /// The first resource of unknown kind, or with a CRD that cannot be read.
    pub unreadable: Option<Address>,
    pub objects: ByAddress<[Arc<Object>]>,
    pub checked: Arc<CheckedBatch>,
    pub output: Arc<Output>,
    /// The output is out of date, whatever has changed.
    needs_checks: bool,
}

/// One instance, with an entry for each of its objects.
#[derive(Clone, Debug)]
struct Slot {
    instance: Arc<Instance>,
    /// This is `None` until the desired objects have been worked out.
    entries: Option<Vec<Entry>>,
    has_panicked: bool,
}

/// Gives the batches of this evaluation. An instance that has only moved to another batch keeps its
/// entries.
pub(super) fn reuse_batches(
    previous: Vec<Arc<Batch>>,
    input: &AnalysisInput,
    setup: Setup,
) -> Vec<Arc<Batch>> {
    let current = input.evaluation.instances.batches();
    let mut previous: FxHashMap<_, _> =
        previous.into_iter().map(|batch| (batch.instances.id(), batch)).collect();
    let kept: Vec<_> = current.iter().map(|instances| previous.remove(&instances.id())).collect();

    let mut spare_slots = FxHashMap::default();
    for batch in previous.into_values() {
        for slot in Arc::unwrap_or_clone(batch).slots {
            spare_slots.insert(Arc::as_ptr(&slot.instance), slot);
        }
    }
    let mut slots = Vec::new();
    for (instances, _) in current.iter().zip(&kept).filter(|(_, kept)| kept.is_none()) {
        for instance in instances {
            let spare = spare_slots.remove(&Arc::as_ptr(instance));
            slots.push(spare.unwrap_or_else(|| Slot::new(instance)));
        }
    }

    let new_slots = slots.iter_mut().filter(|slot| slot.entries.is_none());
    for_each_slot(new_slots, |slot| {
        let desired = (setup.desired_objects)(
            &slot.instance,
            input.options.provider_version,
            &input.options.helm,
        );
        slot.entries = Some(Entry::for_instance(desired));
    });

    let mut slots = slots.into_iter();
    let mut batches = Vec::new();
    for (instances, kept) in current.iter().zip(kept) {
        batches.push(kept.unwrap_or_else(|| {
            Arc::new(Batch::new(instances, slots.by_ref().take(instances.len()).collect()))
        }));
    }
    batches
}

pub(super) fn update_objects(
    mut batches: Vec<&mut Batch>,
    facts: &RootFacts,
    changed: &Dependencies,
) {
    for batch in &mut batches {
        batch.retry_after_panic();
    }
    for_each_entry(&mut batches, |entry| entry.update_object(facts, changed));
    for batch in batches {
        let objects: Vec<_> = batch.entries().filter_map(Entry::object).cloned().collect();
        if !same_arcs(&objects, &batch.objects) {
            batch.objects = ByAddress(objects.into());
        }
        batch.needs_checks = true;
    }
}

pub(super) fn update_checks(
    mut batches: Vec<&mut Batch>,
    inputs: &CheckInputs<'_>,
    checks: &'static [Check],
    changed: &Dependencies,
) {
    for_each_entry(&mut batches, |entry| entry.update_checks(inputs, checks, changed));
    let instances: usize = batches.iter().map(|batch| batch.slots.len()).sum();
    parallel::for_each(batches, instances > MIN_INSTANCES_FOR_THREADS, |batch| {
        let checked: Vec<_> = batch.entries().filter_map(Entry::checked_object).cloned().collect();
        if !same_arcs(&checked, &batch.checked.objects) {
            batch.checked = Arc::new(CheckedBatch::new(checked));
        }
        batch.output = Arc::new(batch.collect_output(inputs, checks));
        // The cause of a panic may have gone by the next analysis.
        batch.needs_checks = batch.slots.iter().any(|slot| slot.has_panicked);
    });
}

fn for_each_entry(batches: &mut [&mut Batch], work: impl Fn(&mut Entry) + Sync) {
    let slots = batches.iter_mut().flat_map(|batch| &mut batch.slots);
    for_each_slot(slots.filter(|slot| !slot.has_panicked), |slot| {
        for entry in slot.entries.iter_mut().flatten() {
            work(entry);
        }
    });
}

/// A panic costs the findings of one instance, and the user is told of it.
fn for_each_slot<'a>(slots: impl Iterator<Item = &'a mut Slot>, work: impl Fn(&mut Slot) + Sync) {
    let slots: Vec<_> = slots.collect();
    let is_worth_threads = slots.len() > MIN_INSTANCES_FOR_THREADS;
    parallel::for_each(slots, is_worth_threads, |slot| {
        cancellation::check();
        slot.has_panicked = cancellation::catch_panic(|| work(slot)).is_none();
    });
}

impl Slot {
    fn new(instance: &Arc<Instance>) -> Slot {
        Slot { instance: instance.clone(), entries: None, has_panicked: false }
    }

    fn of_object(desired: DesiredObject) -> Slot {
        let slot = Slot::new(&desired.instance);
        Slot { entries: Some(Entry::for_instance(vec![desired])), ..slot }
    }

    fn entries(&self) -> &[Entry] {
        match &self.entries {
            Some(entries) if !self.has_panicked => entries,
            _ => &[],
        }
    }
}

impl Batch {
    fn new(instances: &ByAddress<[Arc<Instance>]>, slots: Vec<Slot>) -> Batch {
        let mut definitions = Vec::new();
        let mut desired_releases = Vec::new();
        let mut unreadable = None;
        for slot in &slots {
            for entry in slot.entries() {
                definitions.extend_from_slice(&entry.definitions);
                if entry.desired.release_config().is_some() {
                    desired_releases.push(entry.desired.clone());
                }
                if entry.is_unreadable && unreadable.is_none() {
                    unreadable = Some(slot.instance.address.clone());
                }
            }
        }
        Batch {
            instances: instances.clone(),
            slots,
            release: None,
            desired_releases,
            definitions,
            unreadable,
            objects: ByAddress::default(),
            checked: Arc::default(),
            output: Arc::default(),
            needs_checks: true,
        }
    }

    /// Gives `previous` again if the inputs are the same. Otherwise each object that is the same
    /// keeps its results, so an edit to the values costs little more than placing the findings.
    pub fn of_release(inputs: ReleaseInputs, previous: Option<Arc<Batch>>) -> Arc<Batch> {
        let old_release = previous.as_ref().and_then(|batch| batch.release.as_ref());
        let is_same = old_release.is_some_and(|release| release.inputs == inputs);
        let mut old = match previous {
            Some(batch) if is_same => return batch,
            previous => previous.map(Arc::unwrap_or_clone),
        };

        let release = Arc::new(Release::new(inputs));
        let instance = release.instance();
        let mut old_slots =
            old.as_mut().map(|old| std::mem::take(&mut old.slots)).unwrap_or_default().into_iter();
        let mut slots = Vec::new();
        for (index, rendered) in (1..).zip(release.objects()) {
            let same = old_slots.next().filter(|slot| {
                slot.instance.provider == instance.provider
                    && slot.entries().first().and_then(|entry| entry.desired.rendered())
                        == Some(&rendered)
            });
            slots.push(
                same.unwrap_or_else(|| Slot::of_object(rendered.into_desired(instance, index))),
            );
        }

        let mut batch = Batch::new(&ByAddress::default(), slots);
        if let Some(old) = old {
            (batch.objects, batch.checked) = (old.objects, old.checked);
        }
        batch.release = Some(release);
        Arc::new(batch)
    }

    pub fn is_stale(&self, changed: &Dependencies) -> bool {
        self.needs_checks || self.output.dependencies.intersects(changed)
    }

    fn retry_after_panic(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| slot.has_panicked) {
            let Some(entries) = &mut slot.entries else { continue };
            for entry in entries {
                entry.forget_results();
            }
            slot.has_panicked = false;
        }
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.slots.iter().flat_map(Slot::entries)
    }

    fn collect_output(&self, inputs: &CheckInputs<'_>, checks: &[Check]) -> Output {
        let mut output = OutputBuilder::new(RootContext::new(inputs.facts()))
            .with_release(self.release.as_deref());
        for slot in self.slots.iter().filter(|slot| slot.has_panicked) {
            output.add_panic(&slot.instance);
        }
        for entry in self.entries() {
            entry.add_to(&mut output, checks);
        }

        for block in self.objects.chunk_by(|a, b| is_same_block(a, b)) {
            let cx = inputs.context();
            for check in checks {
                if let CheckFn::Block(run) = check.run {
                    run(&cx, block);
                }
            }
            output.add_unranked(&cx.finish(), block[0].instance().remote_call);
        }
        output.finish()
    }
}

fn is_same_block(first: &Object, second: &Object) -> bool {
    first.header() == second.header() && first.address().module == second.address().module
}
