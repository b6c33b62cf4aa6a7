//! Tells which fixes have made a trial of many fail, where the trial's result shows that.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_conversion::children;
use kubetf_hcl::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::{self, ObjectPair};
use super::operation::Operation;
use super::trial::Attempt;
use super::values::{changed_paths, entry_at, value_at};
use super::{other_units, verify};
use crate::text_edit::TextEdit;
use crate::unit::{Existence, UnitLookup};
use crate::{Analysis, Code};

/// Says for each attempt whether it is a cause of the failure. `edits` are those of all attempts,
/// and `after` is the current unit's analysis with them.
pub(super) fn find(
    units: &dyn UnitLookup,
    attempts: &[&Attempt],
    edits: &[TextEdit],
    after: &Analysis,
) -> Vec<bool> {
    let before = units.current().analysis();
    let code = attempts[0].cx.finding.code;
    let mut side_effects = SideEffects { units, code, ranges: FxHashMap::default() };
    side_effects.add(before, after);

    for unit in other_units::reached_by(units, edits).unwrap_or_default() {
        if unit.existence() != Existence::Future
            && let Some(after) = unit.analyse_with(edits)
        {
            side_effects.add(unit.analysis(), &after);
        }
    }

    let has_side_effect =
        |attempt: &&Attempt| attempt.candidate.edits.iter().any(|it| side_effects.come_from(it));
    let culprits: Vec<_> = attempts.iter().map(has_side_effect).collect();
    // One fix's side effect can make another seem to fail, so those fixes must go first.
    if culprits.contains(&true) {
        return culprits;
    }

    let failed = FxHashSet::from_iter(verify::failed_findings(attempts, before, after));
    attempts.iter().map(|attempt| failed.contains(&verify::likeness(attempt.cx.finding))).collect()
}

/// The keys and scalars that have changed in an object whose own findings propose no such change.
struct SideEffects<'a> {
    units: &'a dyn UnitLookup,
    code: Code,
    /// Where they are written, by the real path of the file.
    ranges: FxHashMap<PathBuf, Vec<Range<usize>>>,
}

impl SideEffects<'_> {
    fn add(&mut self, before: &Analysis, after: &Analysis) {
        for pair in compare::pair_objects(before, after).unwrap_or_default() {
            for span in self.unproposed_changes(before, pair) {
                let Some(location) = before.input.evaluation.sources.locate(span) else { continue };
                let file = self.units.real_path(&location.file.path);
                self.ranges.entry(file).or_default().push(location.range);
            }
        }
    }

    fn unproposed_changes(&self, analysis: &Analysis, (old, new): ObjectPair) -> Vec<Span> {
        if Arc::ptr_eq(&old.desired, &new.desired) {
            return Vec::new();
        }
        let (before, after) = (old.desired.argument_tree(), new.desired.argument_tree());
        let proposed = Operation::proposed_for(analysis, old, self.code);

        let mut spans = Vec::new();
        for path in changed_paths(&before, &after) {
            if proposed.iter().any(|operation| operation.covers(&path)) {
                continue;
            }
            spans.extend(entry_at(&before, &path.0).map(|entry| entry.key_span));
            // The text of a collection may also hold edits that do no harm.
            let scalar = value_at(&before, &path.0).filter(|it| children(it).next().is_none());
            spans.extend(scalar.map(|scalar| scalar.origin));
        }
        spans
    }

    fn come_from(&self, edit: &TextEdit) -> bool {
        let Some(ranges) = self.ranges.get(&self.units.real_path(&edit.path)) else { return false };
        ranges.iter().any(|range| range.start < edit.range.end && edit.range.start < range.end)
    }
}
