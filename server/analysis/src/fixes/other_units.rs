//! Judges a fix in the other units that read the edited text. They are analysed without their
//! clusters.

use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::evaluation::{Move, MoveEndpoint};
use kubetf_hcl::{Address, Evaluation, Instance, ResourceMode, Span};
use kubetf_kubernetes::FieldPath;
use kubetf_provider::Family;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dependents::{self, Coverage};
use super::imports::Imports;
use super::operation::{Operation, Verb, tree, value_at};
use super::verify::{
    all_findings, changed_paths, field_names, finding_key, pair_objects, proposed_operations,
};
use super::{Candidate, harm, moves, syntax};
use crate::state_index::StateMatch;
use crate::unit::{AnalysedUnit, Existence, UnitLookup};
use crate::{Analysis, CheckedObject, Code, Severity};

/// A title gives the number of any further units.
const MAX_NAMED_UNITS: usize = 5;

/// What a fix does to the other units, where that is no harm.
#[derive(Default)]
pub(super) struct Impact {
    /// Those whose plan it changes.
    changed: Vec<String>,
    /// In one of them it does more than mend the same fault.
    pub has_side_effects: bool,
}

impl Impact {
    /// What to add to the fix's title.
    pub fn title_suffix(&self) -> String {
        let mut names = self.changed.clone();
        if names.len() > MAX_NAMED_UNITS + 1 {
            let more = names.split_off(MAX_NAMED_UNITS).len();
            names.push(format!("{more} more"));
        }
        match names.split_last() {
            None => String::new(),
            Some((only, [])) => format!(" (also changes {only})"),
            Some((last, others)) => format!(" (also changes {} and {last})", others.join(", ")),
        }
    }
}

/// `None` if in some unit the fix would replace or delete something or break the plan, or if kubetf
/// cannot tell. `result` is the current unit's analysis after the fix.
pub(super) fn impact(
    repository: &dyn UnitLookup,
    candidate: &Candidate,
    result: &Analysis,
) -> Option<Impact> {
    let mut files: Vec<&Path> = candidate.edits.iter().map(|edit| edit.path.as_path()).collect();
    files.dedup();
    let mut impact = Impact::default();
    for unit in repository.others_reading(&files)? {
        if unit.existence() == Existence::Future && candidate.imports.is_none() {
            continue;
        }
        let after = unit.analyse_with(&candidate.edits)?;
        let comparison = UnitComparison {
            unit: &*unit,
            before: unit.analysis(),
            after: &after,
            candidate,
            result,
        };
        let effect = comparison.effect()?;
        if effect != UnitEffect::Nothing && unit.existence() != Existence::Future {
            impact.changed.push(unit.name());
            impact.has_side_effects |= effect == UnitEffect::Changes;
        }
    }
    Some(impact)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UnitEffect {
    Nothing,
    /// The unit has the same fault, and mending it changes nothing that works today.
    FixesSameFinding,
    Changes,
}

/// One unit before and after a fix. Its methods give `None` for harm.
struct UnitComparison<'a> {
    unit: &'a dyn AnalysedUnit,
    before: &'a Analysis,
    after: &'a Analysis,
    candidate: &'a Candidate,
    result: &'a Analysis,
}

impl UnitComparison<'_> {
    fn effect(&self) -> Option<UnitEffect> {
        let pairs = pair_objects(self.before, self.after)?;
        if self.has_new_fault() {
            return None;
        }
        match &self.candidate.imports {
            Some(imports) => self.effect_on_addresses(imports, &pairs),
            None => self.effect_on_values(&pairs),
        }
    }

    /// A fault that the fix uncovers in the current unit too was there before.
    fn has_new_fault(&self) -> bool {
        let known: FxHashSet<_> = all_findings(self.before).map(finding_key).collect();
        let mut uncovered = FxHashSet::default();
        for finding in
            all_findings(self.result).filter(|it| it.path.is_some() && it.code != Code::DataLoss)
        {
            uncovered.insert((finding.code, field_names(finding)));
        }
        let mut alarms =
            self.after.findings.iter().filter(|finding| finding.severity >= Severity::Warning);
        alarms.any(|it| {
            !known.contains(&finding_key(it)) && !uncovered.contains(&(it.code, field_names(it)))
        }) || self.after.input.evaluation.errors.len() > self.before.input.evaluation.errors.len()
    }

    /// For `moved`, `removed` and `import` blocks.
    fn effect_on_addresses(
        &self,
        imports: &Imports,
        pairs: &[(&CheckedObject, &CheckedObject)],
    ) -> Option<UnitEffect> {
        let (before, after) = (&self.before.input.evaluation, &self.after.input.evaluation);
        // A future workspace's variables are unknown, and a move that it refuses has nothing there
        // to harm.
        let are_moves_accepted =
            self.unit.existence() == Existence::Future || moves::are_accepted(before, after);
        if !are_moves_accepted || !imports.are_right_in(self.unit, false, self.after, pairs) {
            return None;
        }
        let is_replaced = |(old, new): &(&CheckedObject, &CheckedObject)| {
            harm::state_holds_another_object(new) && !harm::state_holds_another_object(old)
        };
        if pairs.iter().any(is_replaced) {
            return None;
        }
        let is_retyped = pairs.iter().any(|(old, new)| old.address() != new.address());
        let mut added_imports = moves::added(&before.imports, &after.imports, |import| &import.to);
        let added_moves = moves::added(&before.moves, &after.moves, |moved: &Move| &moved.from);
        let kept_before: Vec<_> =
            before.removals.iter().filter(|it| !it.destroy).map(|it| &it.from).collect();
        let added_removals =
            after.removals.iter().filter(|it| !it.destroy && !kept_before.contains(&&it.from));
        let mut sources =
            added_moves.map(|moved| &moved.from).chain(added_removals.map(|removal| &removal.from));
        let is_affected = match &self.before.input.state {
            Ok(state) => {
                added_imports.any(|import| !state.instances.contains_key(&import.to))
                    || sources.any(|from: &MoveEndpoint| {
                        state.instances.keys().any(|held| moves::covers(from, held))
                    })
            }
            Err(_) => added_imports.next().is_some() || sources.next().is_some(),
        };
        Some(if is_affected || is_retyped { UnitEffect::Changes } else { UnitEffect::Nothing })
    }

    fn effect_on_values(&self, pairs: &[(&CheckedObject, &CheckedObject)]) -> Option<UnitEffect> {
        let changed = self.changed_instances()?;
        if self.is_unseen_use_possible() || fires_a_trigger(&self.after.input.evaluation, &changed)
        {
            return None;
        }
        let mut effect = UnitEffect::Nothing;
        for (old, new) in pairs.iter().filter(|(old, _)| changed.contains(old.address())) {
            effect = effect.max(self.effect_on_object(old, new)?);
        }
        Some(effect)
    }

    /// kubetf cannot tell what a change does to another provider's resource, or to the choice of a
    /// cluster.
    fn changed_instances(&self) -> Option<FxHashSet<&Address>> {
        let (before, after) = (&self.before.input.evaluation, &self.after.input.evaluation);
        let same_providers = before.providers.len() == after.providers.len()
            && before
                .providers
                .iter()
                .zip(&after.providers)
                .all(|(old, new)| changed_paths(&old.body, &new.body).is_empty());
        if !same_providers || before.instances.len() != after.instances.len() {
            return None;
        }
        let by_address: FxHashMap<_, _> =
            after.instances.iter().map(|it| (&it.address, it)).collect();
        let mut changed = FxHashSet::default();
        for old in before.instances.iter() {
            let (address, new) = (&old.address, by_address.get(&old.address)?);
            if Arc::ptr_eq(old, new) || !self.differs(old, new) {
                continue;
            }
            let is_kubernetes = match address.mode {
                ResourceMode::Managed => kubetf_provider::handles(&address.resource_type),
                ResourceMode::Data => address.resource_type.starts_with("kubectl_"),
            };
            if !is_kubernetes {
                return None;
            }
            changed.insert(address);
        }
        Some(changed)
    }

    /// A fix with no operation edits the resource's own arguments or its `lifecycle`, which is not
    /// in its body.
    fn differs(&self, old: &Instance, new: &Instance) -> bool {
        let is_block_edited =
            self.candidate.operation.is_none() && !Arc::ptr_eq(&old.block, &new.block);
        is_block_edited || !changed_paths(&old.body, &new.body).is_empty()
    }

    /// Comparing values misses a change to one that is unknown, and to a module that is not
    /// downloaded.
    fn is_unseen_use_possible(&self) -> bool {
        let Some(operation) = &self.candidate.operation else { return false };
        let evaluation = &self.before.input.evaluation;
        let mut touched = Vec::new();
        for (file, range) in &self.candidate.touched {
            let Some(path) =
                self.unit.path_of(file).filter(|path| evaluation.sources.file(path).is_some())
            else {
                continue;
            };
            if let Some(start) = evaluation.sources.span_at(&path, range.start) {
                touched.push(Span { end: start.start + range.len() as u32, ..start });
            }
        }
        // An unlisted unit has a made-up name, which leaves unknown whatever is looked up by that
        // name.
        self.unit.existence() == Existence::Known
            && dependents::coverage(evaluation, &touched, &operation.verb) == Coverage::Unanalysed
    }

    fn effect_on_object(&self, old: &CheckedObject, new: &CheckedObject) -> Option<UnitEffect> {
        let (before, after) = (tree(old), tree(new));
        let paths = changed_paths(&before, &after);
        let shared_fault = self.candidate.operation.as_ref().and_then(|operation| {
            let proposed = proposed_operations(self.before, old, self.candidate.code?, operation);
            let is_all_proposed =
                paths.iter().all(|path| proposed.iter().any(|it| it.covers(path)));
            (is_all_proposed && !proposed.iter().any(|it| revives_a_field(old, it)))
                .then_some(self.candidate.code?)
        });
        if old.state_match != StateMatch::NotInState {
            let is_known = |path: &FieldPath| {
                [&before, &after]
                    .iter()
                    .all(|tree| value_at(tree, &path.0).is_none_or(|it| it.is_wholly_known()))
            };
            let is_refused =
                shared_fault.is_some_and(|code| code.default_severity() == Severity::Error);
            let is_uncertain = shared_fault.is_none() && !paths.iter().all(is_known);
            if is_uncertain || harm::may_destroy(old, new, is_refused) {
                return None;
            }
        }
        Some(if shared_fault.is_some() {
            UnitEffect::FixesSameFinding
        } else {
            UnitEffect::Changes
        })
    }
}

/// Apply succeeds without a misspelt field that it drops, so the right spelling changes a working
/// object.
fn revives_a_field(object: &CheckedObject, operation: &Operation) -> bool {
    let is_typed = matches!(object.desired.family, Family::Typed | Family::Partial);
    matches!(operation.verb, Verb::Move(_))
        && !is_typed
        && object.desired.drops_unknown_field(&operation.path)
}

/// Whether a `replace_triggered_by` names one of the changed resources.
fn fires_a_trigger(evaluation: &Evaluation, changed: &FxHashSet<&Address>) -> bool {
    for instance in evaluation.instances.iter() {
        let lifecycles = instance.block.body.blocks_of("lifecycle");
        for triggers in lifecycles.filter_map(|block| block.body.attribute("replace_triggered_by"))
        {
            let named = syntax::references(&triggers.value);
            let is_named = |address: &&Address| {
                address.module == instance.address.module
                    && named
                        .iter()
                        .any(|names| names.starts_with(&[&address.resource_type, &address.name]))
            };
            if changed.iter().any(is_named) {
                return true;
            }
        }
    }
    false
}
