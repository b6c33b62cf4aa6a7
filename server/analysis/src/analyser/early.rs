//! When an edit changes many objects, those of the open files can be analysed before the rest.

use std::path::Path;
use std::sync::Arc;

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Address, Batches, ByAddress, Evaluation, Instance, cancellation};
use rustc_hash::FxHashSet;

use super::batch::Batch;
use super::{Analyser, Analysis};
use crate::input::AnalysisInput;

/// Fewer instances than this hold up the open files for only a few milliseconds.
const MIN_DEFERRED_INSTANCES: usize = 100;

/// The full analysis repeats the work of the early one, so that must be the smaller part by far.
const MIN_DEFERRED_PER_ANALYSED: usize = 2;

type InstanceBatch = ByAddress<[Arc<Instance>]>;

impl Analyser {
    /// Analyses `input` with the instances outside the open files left as they were last time. The
    /// result is only fit to be shown in those files until [`Self::analyse`] has ended.
    ///
    /// Gives `None` if this would save little time, or if a new finding depends on more than its
    /// own object. Such a finding could be due to an instance that is out of date.
    pub fn analyse_early(
        &self,
        input: &AnalysisInput,
        is_open: &dyn Fn(&Path) -> bool,
    ) -> Option<Analysis> {
        if self.facts.as_ref()?.options != input.options {
            return None;
        }
        let instances = self.defer_closed_files(&input.evaluation, is_open)?;
        let mixed = input.clone().with_instances(instances);
        let mut copy = self.clone();
        let early = cancellation::catch_panic(|| copy.analyse(mixed))?;

        // An old instance that is checked again may have spans that no longer lead anywhere.
        let mut batches = copy.batches.iter().zip(input.evaluation.instances.batches());
        if batches.any(|(batch, new)| batch.instances != *new && has_finding_in(batch, is_open)) {
            return None;
        }
        let of_one_object = early.objects.iter().flat_map(|object| &object.findings);
        let old = self.report.without_ignore_comments();
        let certain: FxHashSet<_> = of_one_object.chain(old).map(key_of).collect();
        let is_certain = |finding| certain.contains(&key_of(finding));
        copy.report.without_ignore_comments().all(is_certain).then_some(early)
    }

    /// Gives the new instances of the open files and the old ones of the others, if that is worth it.
    fn defer_closed_files(
        &self,
        evaluation: &Evaluation,
        is_open: &dyn Fn(&Path) -> bool,
    ) -> Option<Batches<Arc<Instance>>> {
        let new_batches = evaluation.instances.batches();
        let pairs = || self.batches.iter().zip(new_batches);
        let changed: usize = pairs().map(|(old, new)| changed_count(old, new)).sum();
        if new_batches.len() != self.batches.len() || changed <= MIN_DEFERRED_INSTANCES {
            return None;
        }

        let mut instances = Batches::default();
        let mut analysed = 0;
        for (old, new) in pairs() {
            if old.instances == *new {
                instances.push(new);
            } else if may_define_kinds(old) {
                return None;
            } else if touches_open_file(old, evaluation, is_open) {
                instances.push(new);
                analysed += changed_count(old, new);
            } else if has_same_addresses(old, new) {
                instances.push(&old.instances);
            } else {
                return None;
            }
        }
        let min_deferred = MIN_DEFERRED_INSTANCES.max(analysed * MIN_DEFERRED_PER_ANALYSED);
        (analysed > 0 && changed - analysed >= min_deferred).then_some(instances)
    }
}

/// A change to a CRD or a release may give any object another schema, so then none can wait.
fn may_define_kinds(batch: &Batch) -> bool {
    !batch.definitions.is_empty()
        || batch.unreadable.is_some()
        || !batch.desired_releases.is_empty()
}

/// A block that can no longer be located has been edited, so it counts as open.
fn touches_open_file(
    batch: &Batch,
    evaluation: &Evaluation,
    is_open: &dyn Fn(&Path) -> bool,
) -> bool {
    let mut blocks = batch.instances.iter().map(|it| evaluation.sources.locate(it.block.header));
    has_finding_in(batch, is_open)
        || blocks.any(|block| block.is_none_or(|block| is_open(&block.file.path)))
}

fn has_finding_in(batch: &Batch, is_open: &dyn Fn(&Path) -> bool) -> bool {
    batch.output.placed.iter().any(|(path, _)| is_open(path))
}

fn has_same_addresses(old: &Batch, new: &InstanceBatch) -> bool {
    old.instances.iter().map(|it| &it.address).eq(new.iter().map(|it| &it.address))
}

fn changed_count(old: &Batch, new: &InstanceBatch) -> usize {
    if old.instances == *new {
        return 0;
    }
    let same = old.instances.iter().zip(new.iter()).filter(|(old, new)| Arc::ptr_eq(old, new));
    new.len() - same.count()
}

/// Leaves out the span, which changes when the finding's block is edited.
fn key_of(finding: &Finding) -> (Code, Option<&Address>, &str) {
    (finding.code, finding.address.as_ref(), &finding.message)
}
