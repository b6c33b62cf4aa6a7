//! Judges a fix in the other units that read the edited text. They are analysed without their
//! clusters.

use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::evaluation::MoveEndpoint;
use kubetf_hcl::{Address, Evaluation, Instance, ResourceMode, Value, references};
use kubetf_kubernetes::FieldPath;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{Candidate, FieldChange};
use super::compare::{self, ObjectPair, all_findings, field_names};
use super::dependents::{self, Coverage};
use super::imports::Imports;
use super::operation::{ArgumentEdit, Operation};
use super::values::{changed_paths, is_unchanged, value_at};
use super::{harm, moves, syntax};
use crate::state_index::StateMatch;
use crate::text_edit::TextEdit;
use crate::unit::{AnalysedUnit, Existence, UnitLookup};
use crate::{Analysis, CheckedObject, Code, Severity};

/// A title names this many units, and gives only the number of any further ones.
const MAX_NAMED_UNITS: usize = 5;

/// What a harmless fix does to the other units.
#[derive(Default)]
pub(super) struct Impact {
    /// The names of the units whose plan it changes.
    changed: Vec<String>,
    /// Whether it does more in one of them than resolve the same finding.
    pub has_side_effects: bool,
}

impl Impact {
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

/// Returns `None` if in some unit the fix would replace or delete something or break the plan, or
/// if kubetf cannot tell. `current_after` is the current unit's analysis after the fix.
pub(super) fn impact(
    units: &dyn UnitLookup,
    candidates: &[&Candidate],
    edits: &[TextEdit],
    current_after: &Analysis,
) -> Option<Impact> {
    let imports = candidates.iter().find_map(|candidate| candidate.imports());
    let field_changes: Vec<_> =
        candidates.iter().filter_map(|candidate| candidate.field_change()).collect();

    let mut impact = Impact::default();
    for unit in reached_by(units, edits)? {
        // A future workspace has no objects, so only an import can go wrong there.
        let is_future = unit.existence() == Existence::Future;
        if is_future && imports.is_none() {
            continue;
        }
        let comparison = UnitComparison {
            unit: &*unit,
            before: unit.analysis(),
            after: &unit.analyse_with(edits)?,
            imports,
            field_changes: &field_changes,
            current_after,
        };
        match comparison.effect() {
            UnitEffect::Harm => return None,
            UnitEffect::Nothing => {}
            _ if is_future => {}
            UnitEffect::FixesSameFinding => impact.changed.push(unit.name()),
            UnitEffect::Changes => {
                impact.changed.push(unit.name());
                impact.has_side_effects = true;
            }
        }
    }
    Some(impact)
}

/// Lists the other units that read an edited file, or gives `None` if kubetf cannot look at them all.
pub(super) fn reached_by<'a>(
    units: &'a dyn UnitLookup,
    edits: &[TextEdit],
) -> Option<Vec<Box<dyn AnalysedUnit + 'a>>> {
    let mut files: Vec<&Path> = edits.iter().map(|edit| edit.path.as_path()).collect();
    files.dedup();
    units.others_reading(&files)
}

/// The variants go from the mildest to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UnitEffect {
    Nothing,
    /// The unit has the same finding, and resolving it changes nothing that works today.
    FixesSameFinding,
    Changes,
    /// The fix does harm, or kubetf cannot tell that it does none.
    Harm,
}

/// One other unit before and after a fix.
struct UnitComparison<'a> {
    unit: &'a dyn AnalysedUnit,
    before: &'a Analysis,
    after: &'a Analysis,
    imports: Option<&'a Imports>,
    field_changes: &'a [&'a FieldChange],
    current_after: &'a Analysis,
}

impl UnitComparison<'_> {
    fn effect(&self) -> UnitEffect {
        let Some(pairs) = compare::pair_objects(self.before, self.after) else {
            return UnitEffect::Harm;
        };
        if compare::adds_evaluation_errors(self.before, self.after)
            || self.adds_a_finding()
            || !dependents::changes_only_analysed_inputs(self.before, self.after)
        {
            return UnitEffect::Harm;
        }
        match self.imports {
            Some(imports) => self.effect_on_addresses(imports, &pairs),
            None => self.effect_on_values(&pairs),
        }
    }

    /// A finding that the current unit has too after the fix was only uncovered by it.
    fn adds_a_finding(&self) -> bool {
        let new = compare::new_errors_and_warnings(self.before, self.after);
        if new.is_empty() {
            return false;
        }
        let uncovered: FxHashSet<_> = all_findings(self.current_after)
            .filter(|finding| finding.path.is_some() && finding.code != Code::DataLoss)
            .map(|finding| (finding.code, field_names(finding)))
            .collect();
        new.iter().any(|finding| !uncovered.contains(&(finding.code, field_names(finding))))
    }

    /// The effect of new `moved`, `removed` and `import` blocks.
    fn effect_on_addresses(&self, imports: &Imports, pairs: &[ObjectPair]) -> UnitEffect {
        // A future workspace's variables are unknown, and a move that it rejects has nothing there
        // to harm.
        let are_moves_accepted = self.unit.existence() == Existence::Future
            || moves::are_accepted(&self.before.input.evaluation, &self.after.input.evaluation);
        if !are_moves_accepted || !imports.are_right_in(self.unit, false, self.after, pairs) {
            return UnitEffect::Harm;
        }
        let replaces_an_object = pairs.iter().any(|(old, new)| {
            harm::state_holds_another_object(new) && !harm::state_holds_another_object(old)
        });
        if replaces_an_object {
            return UnitEffect::Harm;
        }

        let is_retyped = pairs.iter().any(|(old, new)| old.address() != new.address());
        if is_retyped || self.new_blocks_may_change_state() {
            UnitEffect::Changes
        } else {
            UnitEffect::Nothing
        }
    }

    fn new_blocks_may_change_state(&self) -> bool {
        let before = &self.before.input.evaluation;
        let after = &self.after.input.evaluation;
        let imported = added_import_targets(before, after);
        let sources = added_move_and_removal_sources(before, after);

        let Ok(state) = &self.before.input.state else {
            return !imported.is_empty() || !sources.is_empty();
        };
        imported.into_iter().any(|to| !state.instances.contains_key(to))
            || sources
                .into_iter()
                .any(|from| state.instances.keys().any(|address| moves::covers(from, address)))
    }

    fn effect_on_values(&self, pairs: &[ObjectPair]) -> UnitEffect {
        let Some(changed) = self.changed_instances() else { return UnitEffect::Harm };
        if self.field_changes.iter().any(|change| self.may_have_unseen_effect(change))
            || fires_a_trigger(&self.after.input.evaluation, &changed)
        {
            return UnitEffect::Harm;
        }

        let mut worst = UnitEffect::Nothing;
        for (old, new) in pairs.iter().filter(|(old, _)| changed.contains(old.address())) {
            worst = worst.max(self.effect_on_object(old, new));
            if worst == UnitEffect::Harm {
                break;
            }
        }
        worst
    }

    /// Returns `None` if anything but Kubernetes resources changes. kubetf cannot tell what a
    /// change does to another provider's resource, or to the choice of a cluster.
    fn changed_instances(&self) -> Option<FxHashSet<&Address>> {
        let before = &self.before.input.evaluation;
        let after = &self.after.input.evaluation;
        if !has_same_providers(before, after) || before.instances.len() != after.instances.len() {
            return None;
        }

        let new_instances: FxHashMap<_, _> =
            after.instances.iter().map(|instance| (&instance.address, instance)).collect();
        let mut changed = FxHashSet::default();
        for old in before.instances.iter() {
            let new = new_instances.get(&old.address)?;
            if Arc::ptr_eq(old, new) || !self.differs(old, new) {
                continue;
            }
            if !is_analysed(&old.address) {
                return None;
            }
            changed.insert(&old.address);
        }
        Some(changed)
    }

    fn differs(&self, old: &Instance, new: &Instance) -> bool {
        // A fix that changes no field may edit `lifecycle`, which is not in the instance's body.
        let is_block_edited = self.field_changes.is_empty() && !Arc::ptr_eq(&old.block, &new.block);
        is_block_edited || !is_unchanged(&old.body, &new.body)
    }

    /// Comparing values misses a change to a value that is unknown, and to a module that is not
    /// downloaded.
    fn may_have_unseen_effect(&self, change: &FieldChange) -> bool {
        // An unlisted unit has a made-up name, so whatever is looked up by that name is unknown.
        if self.unit.existence() != Existence::Known {
            return false;
        }

        let evaluation = &self.before.input.evaluation;
        let mut touched = Vec::new();
        for (file, range) in &change.touched {
            if let Some(file) = self.unit.path_of(file)
                && evaluation.sources.file(&file).is_some()
            {
                touched.extend(syntax::span_of(&evaluation.sources, &file, range.clone()));
            }
        }
        dependents::coverage(self.before, &touched, &change.operation.edit) == Coverage::Unanalysed
    }

    fn effect_on_object(&self, old: &CheckedObject, new: &CheckedObject) -> UnitEffect {
        if harm::loses_a_target((self.before, old), (self.after, new)) {
            return UnitEffect::Harm;
        }
        let before = old.desired.argument_tree();
        let after = new.desired.argument_tree();
        let paths = changed_paths(&before, &after);
        let resolved_code = self.resolved_code(old, &paths, &after);

        if old.state_match != StateMatch::NotInState {
            let changes_unknown_value = resolved_code.is_none()
                && paths
                    .iter()
                    .any(|path| is_unknown_at(&before, path) || is_unknown_at(&after, path));
            let old_is_rejected =
                resolved_code.is_some_and(|code| code.default_severity() == Severity::Error);
            if changes_unknown_value || harm::may_destroy(old, new, old_is_rejected) {
                return UnitEffect::Harm;
            }
        }
        if resolved_code.is_some() { UnitEffect::FixesSameFinding } else { UnitEffect::Changes }
    }

    /// The code of the fixed finding, if the object's own findings of that code propose every one
    /// of these changes.
    fn resolved_code(
        &self,
        object: &CheckedObject,
        changed: &[FieldPath],
        after: &Value,
    ) -> Option<Code> {
        let code = self.field_changes.first()?.code;
        let mut proposed = Operation::proposed_for(self.before, object, code);
        proposed.retain(|operation| {
            self.field_changes.iter().any(|change| change.operation.agrees_with(operation))
        });
        let before = object.desired.argument_tree();
        let is_all_proposed = changed.iter().all(|path| {
            proposed
                .iter()
                .any(|operation| operation.covers(path) && operation.is_done(&before, after))
        });
        if !is_all_proposed || proposed.iter().any(|operation| revives_a_field(object, operation)) {
            return None;
        }
        Some(code)
    }
}

fn added_import_targets<'a>(before: &Evaluation, after: &'a Evaluation) -> Vec<&'a Address> {
    let known: FxHashSet<_> = before.imports.iter().map(|import| &import.to).collect();
    after.imports.iter().map(|import| &import.to).filter(|to| !known.contains(to)).collect()
}

/// The `from` of each new `moved` block, and of each `removed` block that now keeps its objects.
fn added_move_and_removal_sources<'a>(
    before: &Evaluation,
    after: &'a Evaluation,
) -> Vec<&'a MoveEndpoint> {
    let moved_before: FxHashSet<_> = before.moves.iter().map(|moved| &moved.from).collect();
    let forgotten_before: FxHashSet<_> = forgotten_endpoints(before).collect();
    let moved = after.moves.iter().map(|moved| &moved.from);
    moved
        .filter(|from| !moved_before.contains(from))
        .chain(forgotten_endpoints(after).filter(|from| !forgotten_before.contains(from)))
        .collect()
}

fn forgotten_endpoints(evaluation: &Evaluation) -> impl Iterator<Item = &MoveEndpoint> {
    evaluation.removals.iter().filter(|removal| !removal.destroy).map(|removal| &removal.from)
}

fn has_same_providers(before: &Evaluation, after: &Evaluation) -> bool {
    let mut pairs = before.providers.iter().zip(&after.providers);
    before.providers.len() == after.providers.len()
        && pairs.all(|(old, new)| is_unchanged(&old.body, &new.body))
}

fn is_analysed(address: &Address) -> bool {
    match address.mode {
        ResourceMode::Managed => kubetf_provider::handles(&address.resource_type),
        ResourceMode::Data => kubetf_provider::is_manifest_data_source(&address.resource_type),
    }
}

fn is_unknown_at(tree: &Value, path: &FieldPath) -> bool {
    value_at(tree, &path.0).is_some_and(|value| !value.is_wholly_known())
}

/// Apply succeeds without a misspelt field that it drops, so the right spelling changes a working
/// object.
fn revives_a_field(object: &CheckedObject, operation: &Operation) -> bool {
    matches!(operation.edit, ArgumentEdit::Move(_))
        && !object.desired.has_provider_schema()
        && object.desired.drops_unknown_field(&operation.path)
}

/// Whether a `replace_triggered_by` names one of the changed resources.
fn fires_a_trigger(evaluation: &Evaluation, changed: &FxHashSet<&Address>) -> bool {
    for instance in evaluation.instances.iter() {
        let lifecycles = instance.block.body.blocks_of("lifecycle");
        let triggers = lifecycles.filter_map(|block| block.body.attribute("replace_triggered_by"));
        for reference in triggers.flat_map(|argument| references::in_expr(&argument.value)) {
            let name = reference.names().nth(1);
            let names_a_changed_resource = changed.iter().any(|address| {
                address.module == instance.address.module
                    && address.resource_type == *reference.root
                    && Some(address.name.as_str()) == name
            });
            if names_a_changed_resource {
                return true;
            }
        }
    }
    false
}
