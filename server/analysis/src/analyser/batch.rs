//! The instances of a few neighbouring blocks, with their objects and all that was found in them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use kubetf_hcl::{Address, ByAddress, Instance, parallel, same_arcs};
use kubetf_kubernetes::ApiResource;
use rustc_hash::FxHashMap;

use super::entry::Entry;
use super::whereabouts::Whereabouts;
use crate::checks::unawaited::Reads;
use crate::checks::{self, Others, Share, Tally};
use crate::input::AnalysisInput;
use crate::object::Object;
use crate::root::Root;
use crate::topics::Topics;

/// A few milliseconds of work.
const OBJECTS_WORTH_A_THREAD: usize = 100;

#[derive(Clone, Debug)]
pub(super) struct Batch {
    instances: ByAddress<[Arc<Instance>]>,
    slots: Vec<Slot>,
    /// The kinds that its CRDs define, each with its resource.
    pub definitions: Vec<(ByAddress<ApiResource>, Address)>,
    /// A resource of unknown kind, or a CRD that cannot be read.
    pub unreadable: Option<Address>,
    pub whereabouts: Arc<Whereabouts>,
    /// `None` until it has been checked as things stand.
    pub share: Option<Arc<Share>>,
}

#[derive(Clone, Debug)]
struct Slot {
    instance: Arc<Instance>,
    /// `None` if the instance describes no object.
    entry: Option<Entry>,
    has_crashed: bool,
}

/// The batches of this evaluation. An instance that has only moved to another batch keeps its
/// entry.
pub(super) fn recall(earlier: Vec<Arc<Batch>>, world: &AnalysisInput) -> Vec<Arc<Batch>> {
    let mut earlier: FxHashMap<_, _> =
        earlier.into_iter().map(|batch| (batch.instances.id(), batch)).collect();
    let current = world.evaluation.instances.batches();
    let kept: Vec<_> = current.iter().map(|instances| earlier.remove(&instances.id())).collect();
    let spare = earlier.into_values().flat_map(|batch| Arc::unwrap_or_clone(batch).slots);
    let mut spare: FxHashMap<_, _> =
        spare.map(|slot| (Arc::as_ptr(&slot.instance), slot.entry)).collect();

    let new = current
        .iter()
        .zip(&kept)
        .filter(|(_, kept)| kept.is_none())
        .flat_map(|(instances, _)| instances);
    let slot = |instance: &Arc<Instance>| {
        let entry = spare.remove(&Arc::as_ptr(instance)).flatten();
        Slot { instance: instance.clone(), entry, has_crashed: false }
    };
    let mut slots: Vec<_> = new.map(slot).collect();
    let fresh = slots.iter_mut().filter(|slot| slot.entry.is_none());
    work_on(fresh, |slot| slot.entry = Entry::new(&slot.instance, &world.options));

    let mut slots = slots.into_iter();
    let batch = |(instances, kept): (&ByAddress<[_]>, Option<_>)| {
        kept.unwrap_or_else(|| {
            Arc::new(Batch::new(instances.clone(), slots.by_ref().take(instances.len()).collect()))
        })
    };
    current.iter().zip(kept).map(batch).collect()
}

/// Runs the checks of single objects, on those whose situation has changed.
pub(super) fn examine<'a>(batches: impl Iterator<Item = &'a mut Batch>, root: &Root<'_>) {
    let mut batches: Vec<_> = batches.collect();
    let slots =
        batches.iter_mut().flat_map(|batch| &mut batch.slots).filter(|slot| slot.entry.is_some());
    work_on(slots, |slot| slot.entry.iter_mut().for_each(|entry| entry.examine(root)));
    for batch in batches {
        let objects: Vec<_> = batch.entries().filter_map(Entry::object).cloned().collect();
        if !same_arcs(&objects, batch.objects()) {
            batch.whereabouts = Arc::new(Whereabouts::of(objects));
        }
        batch.share = None;
    }
}

/// A panic costs one object, visibly, and not the findings of all others.
fn work_on<'a>(slots: impl Iterator<Item = &'a mut Slot>, work: impl Fn(&mut Slot) + Sync) {
    let slots: Vec<_> = slots.collect();
    let is_much = slots.len() > OBJECTS_WORTH_A_THREAD;
    parallel::for_each(slots, is_much, |slot| {
        slot.has_crashed = catch_unwind(AssertUnwindSafe(|| work(slot))).is_err()
    });
}

impl Batch {
    fn new(instances: ByAddress<[Arc<Instance>]>, slots: Vec<Slot>) -> Batch {
        let entries =
            || slots.iter().filter_map(|slot| Some((slot.entry.as_ref()?, &slot.instance.address)));
        let defined = entries().flat_map(|(entry, by)| {
            entry.defines.iter().map(|it| (ByAddress(it.clone()), by.clone()))
        });
        Batch {
            definitions: defined.collect(),
            unreadable: entries()
                .find(|(entry, _)| entry.is_unreadable)
                .map(|(_, address)| address.clone()),
            instances,
            slots,
            whereabouts: Arc::default(),
            share: None,
        }
    }

    pub fn objects(&self) -> &ByAddress<[Arc<Object>]> {
        &self.whereabouts.objects
    }

    pub fn is_due(&self, changed: &Topics) -> bool {
        self.share.as_ref().is_none_or(|share| share.topics.meet(changed))
    }

    /// Adds up the results of its objects, and runs the checks that hold them against all others.
    pub fn tally(&mut self, others: &Others<'_>, reads: &Reads) {
        let mut tally = Tally::default();
        self.slots
            .iter()
            .filter(|slot| slot.has_crashed)
            .for_each(|slot| tally.crashed(&slot.instance));
        self.entries().for_each(|entry| entry.add_to(&mut tally, others.root));
        checks::across(self.objects(), others, reads, &mut tally);
        self.share = Some(Arc::new(Share::of(tally, self.objects(), others.root)));
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.slots.iter().filter(|slot| !slot.has_crashed).filter_map(|slot| slot.entry.as_ref())
    }
}
