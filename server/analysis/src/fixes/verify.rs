//! Judges a fix by the current unit's analysis of its result.

use std::sync::Arc;

use kubetf_hcl::{Address, Data, Value};
use kubetf_kubernetes::{FieldPath, Step};
use kubetf_provider::convert::{child, children};
use kubetf_provider::planned_change::PlannedChange;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::fields::is_alike;
use super::operation::{Operation, Verb, path_of, tree, value_at};
use super::{Candidate, Fix, FixContext, harm, moves, safety};
use crate::state_index::StateMatch;
use crate::unit::AnalysedUnit;
use crate::{Action, Analysis, CheckedObject, Code, Finding, Severity};

impl FixContext<'_> {
    /// Whether the finding is gone, no error or warning has come, and no field has changed that did
    /// not want to.
    pub(super) fn succeeds(&self, candidate: &Candidate, after: &Analysis) -> bool {
        let operation = candidate.operation.as_ref();
        let was_hidden = |finding: &Finding| {
            operation.is_some_and(|operation| uncovers(operation, after, finding))
        };
        let left = alike(after, self.finding).filter(|finding| !was_hidden(finding));
        let is_cleared = left.count() < alike(self.analysis, self.finding).count();
        let known: FxHashSet<_> = all_findings(self.analysis).map(finding_key).collect();
        let mut grave =
            after.findings.iter().filter(|finding| finding.severity >= Severity::Warning);
        let Some(pairs) = pair_objects(self.analysis, after) else { return false };
        is_cleared
            && grave
                .all(|it| known.contains(&finding_key(it)) || self.foretells(it) || was_hidden(it))
            && keeps_every_object(self.repository.current(), candidate, after)
            && (candidate.imports.is_some()
                || pairs.iter().all(|(old, new)| self.is_wanted(operation, old, new)))
    }

    /// Whether a new finding is no fault of the fix, but what it says that it does, or what it
    /// brings to light.
    fn foretells(&self, finding: &Finding) -> bool {
        // Until an object is carried over, apply would delete it or fail, so how its fields differ
        // is not reported.
        let is_difference = matches!(
            finding.code,
            Code::Drift | Code::SsaConflict | Code::ImmutableField | Code::PerpetualDiff
        );
        match self.remedy.action {
            Action::ForceConflicts => finding.code == Code::Drift,
            Action::AddMovedOrImport { .. } | Action::ReplaceMove { .. } | Action::AddImport => {
                is_difference
            }
            _ => false,
        }
    }

    fn is_wanted(
        &self,
        operation: Option<&Operation>,
        old: &CheckedObject,
        new: &CheckedObject,
    ) -> bool {
        let is_own = self.object.is_some_and(|own| own.address() == old.address());
        if Arc::ptr_eq(&old.desired, &new.desired) {
            return !is_own || operation.is_none();
        }
        let Some(operation) = operation else {
            let is_same = changed_paths(&old.desired.written, &new.desired.written).is_empty();
            return is_same && !breaks_an_argument(old, new);
        };
        let (before, after) = (tree(old), tree(new));
        let mut wanted = proposed_operations(self.analysis, old, self.finding.code, operation);
        wanted.extend(is_own.then(|| operation.clone()));
        let is_done = |operation: &Operation| is_done(operation, &before, &after);
        (!is_own || is_done(operation))
            && changed_paths(&before, &after)
                .iter()
                .all(|path| wanted.iter().any(|it| it.covers(path) && is_done(it)))
    }

    /// Says in the title what the remedy could not know. `None` where it may replace an object of
    /// an unseen environment.
    pub(super) fn with_risks(
        &self,
        mut fix: Fix,
        candidate: &Candidate,
        after: &Analysis,
    ) -> Option<Fix> {
        let pairs = pair_objects(self.analysis, after)?;
        let is_block_wide = matches!(
            self.remedy.action,
            Action::ForceConflicts | Action::AddComputedField(_) | Action::IgnoreChanges(_)
        );
        let instances = pairs
            .iter()
            .filter(|(old, _)| self.object.is_some_and(|own| own.header() == old.header()))
            .count();
        if is_block_wide && instances > 1 {
            fix.title += &format!(" (for all {instances} instances)");
        }
        let evaluation = &self.analysis.input.evaluation;
        if safety::drops_an_input(evaluation, candidate) {
            let mut changed =
                pairs.iter().filter(|(old, new)| !Arc::ptr_eq(&old.desired, &new.desired));
            if changed.any(|(old, new)| harm::replaces_if_applied(old, new))
                && self.overwrites_a_varying_value(candidate)
            {
                return None;
            }
            fix.safe = false;
            fix.title += " (whatever the variables)";
        }
        if let (Some(object), Some(removal @ Operation { verb: Verb::Remove, .. })) =
            (self.object, &candidate.operation)
        {
            fix.safe = fix.safe && safety::is_always_dead(evaluation, object, removal);
        }
        fix.safe &= !candidate.reaches_unused_block;
        if let Some(risk) = pairs.iter().filter_map(|(old, new)| replacement(old, new)).min() {
            fix.safe = false;
            fix.title += if fix.title.contains("(replaces") { "" } else { risk };
        }
        Some(fix)
    }

    /// Whether the field has another value for other inputs of the root module.
    fn overwrites_a_varying_value(&self, candidate: &Candidate) -> bool {
        let (Some(object), Some(operation)) = (self.object, &candidate.operation) else {
            return true;
        };
        let general = self.repository.current().analysis_without_inputs();
        let Some(same) = general.objects.iter().find(|it| it.address() == object.address()) else {
            return true;
        };
        !value_at(&tree(same), &operation.path.0).is_some_and(Value::is_wholly_known)
    }
}

/// Whether the files still parse, and the `moved` and `import` blocks that the fix adds do what
/// they are for.
pub(super) fn keeps_every_object(
    unit: &dyn AnalysedUnit,
    candidate: &Candidate,
    after: &Analysis,
) -> bool {
    let before = unit.analysis();
    if after.input.evaluation.errors.len() > before.input.evaluation.errors.len() {
        return false;
    }
    let Some(imports) = &candidate.imports else { return true };
    moves::are_accepted(&before.input.evaluation, &after.input.evaluation)
        && pair_objects(before, after)
            .is_some_and(|pairs| imports.are_right_in(unit, true, after, &pairs))
}

/// Each object before and after a fix, which may have changed its resource type. `None` if one
/// comes or goes.
pub(super) fn pair_objects<'a>(
    before: &'a Analysis,
    after: &'a Analysis,
) -> Option<Vec<(&'a CheckedObject, &'a CheckedObject)>> {
    let mut unmatched: FxHashMap<_, _> =
        after.objects.iter().map(|object| (object.address(), &**object)).collect();
    let same: Vec<_> = before.objects.iter().map(|old| unmatched.remove(old.address())).collect();
    // Resources of several types may share a name.
    let key = |object: &'a CheckedObject| {
        (without_type(object.address()), object.gvk().map(|gvk| &gvk.kind))
    };
    let mut retyped = FxHashMap::<_, Vec<&CheckedObject>>::default();
    for new in after.objects.iter().rev().filter(|new| unmatched.contains_key(new.address())) {
        retyped.entry(key(new)).or_default().push(new);
    }
    let mut pairs = Vec::new();
    for (old, same) in before.objects.iter().zip(same) {
        let new = same.or_else(|| retyped.get_mut(&key(old))?.pop())?;
        pairs.push((&**old, new));
    }
    (pairs.len() == after.objects.len()).then_some(pairs)
}

/// What the object's own findings of this code propose, where that is the same as `operation`.
pub(super) fn proposed_operations(
    analysis: &Analysis,
    object: &CheckedObject,
    code: Code,
    operation: &Operation,
) -> Vec<Operation> {
    let mut proposed = Vec::new();
    for finding in object.findings.iter().chain(&analysis.findings) {
        if finding.code == code && finding.address.as_ref() == Some(object.address()) {
            proposed.extend(
                finding.fixes.iter().filter_map(|it| Operation::of(object, finding, &it.action)),
            );
        }
    }
    proposed.retain(|other| other.agrees_with(operation));
    proposed
}

/// Nothing is checked inside a value whose key or shape is wrong, so mending that can show a second
/// fault there.
fn uncovers(operation: &Operation, after: &Analysis, finding: &Finding) -> bool {
    let mended = match &operation.verb {
        Verb::Move(to) => to,
        Verb::Wrap => &operation.path,
        _ => return false,
    };
    let place = || {
        let object = after
            .objects
            .iter()
            .find(|object| Some(object.address()) == finding.address.as_ref())?;
        path_of(&tree(object), finding.span, object.header())
            .filter(|path| path.starts_with(mended))
    };
    match finding.code {
        Code::MissingField | Code::InvalidValue | Code::PerpetualDiff => place().is_some(),
        // On the key itself these say that the fix guessed wrong.
        Code::UnknownField | Code::WrongType => place().is_some_and(|path| path != *mended),
        _ => false,
    }
}

/// An expression that fails is unknown here, as is `concat` around a list that turns out to be
/// null.
fn breaks_an_argument(old: &CheckedObject, new: &CheckedObject) -> bool {
    children(&old.instance().body).any(|(name, before)| {
        before.is_wholly_known()
            && child(&new.instance().body, &name).is_some_and(|after| !after.is_wholly_known())
    })
}

fn replacement(old: &CheckedObject, new: &CheckedObject) -> Option<&'static str> {
    let replaces = |object: &CheckedObject| {
        object.planned_change.as_ref().is_some_and(PlannedChange::replaces)
    };
    let is_other = old.address() == new.address()
        && old.object_ref.is_some()
        && old.object_ref != new.object_ref;
    match &new.state_match {
        _ if replaces(new) && !replaces(old) => Some(" (replaces the object)"),
        StateMatch::InState(held)
            if is_other && new.object_ref.as_ref().is_some_and(|target| !held.0.is(target)) =>
        {
            Some(" (replaces the object)")
        }
        StateMatch::Unknown if is_other && old.live_object().is_some() => {
            Some(" (replaces the object if it is applied)")
        }
        _ => None,
    }
}

/// Whether the result is what the operation meant, and not merely unknown.
fn is_done(operation: &Operation, before: &Value, after: &Value) -> bool {
    let (old, new) = (value_at(before, &operation.path.0), value_at(after, &operation.path.0));
    let mut above = (0..operation.path.0.len()).map(|length| &operation.path.0[..length]);
    let is_readable = !above.any(|path| value_at(after, path).is_some_and(Value::is_unknown));
    let is_same = |new: Option<&Value>| {
        old.zip(new).is_some_and(|(old, new)| changed_paths(old, new).is_empty())
    };
    is_readable
        && match &operation.verb {
            Verb::Set(value) => new.is_some_and(|new| is_alike(new, value)),
            Verb::Remove => removed_only(before, after, &operation.path),
            Verb::Move(to) => {
                new.is_none()
                    && (is_same(value_at(after, &to.0)) || value_at(before, &to.0).is_some())
            }
            Verb::Wrap => is_same(new.and_then(Value::as_items).and_then(<[_]>::first)),
            Verb::Encode(to) => new.is_none() && value_at(after, &to.0).is_some(),
        }
}

/// Removing an item shifts the later ones, which must be all that happens to its list.
fn removed_only(before: &Value, after: &Value, path: &FieldPath) -> bool {
    let Some((Step::Index(index), list)) = path.0.split_last() else {
        return value_at(after, &path.0)
            .is_none_or(|value| value.is_null() || value.as_items().is_some_and(<[_]>::is_empty));
    };
    let items = |tree| value_at(tree, list).and_then(Value::as_items).unwrap_or_default();
    let mut kept = items(before).iter().enumerate().filter(|(at, _)| at != index).zip(items(after));
    items(before).len() == items(after).len() + 1
        && kept.all(|((_, old), new)| changed_paths(old, new).is_empty())
}

/// The paths at which two values differ.
pub(super) fn changed_paths(old: &Value, new: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    collect_changes(old, new, &mut FieldPath::default(), &mut found);
    found
}

fn collect_changes(old: &Value, new: &Value, path: &mut FieldPath, found: &mut Vec<FieldPath>) {
    let steps: Vec<Step> = match (&old.data, &new.data) {
        (Data::Object(a), Data::Object(b)) if a.is_open == b.is_open => {
            let added = b.entries().iter().filter(|entry| a.entry(&entry.key).is_none());
            a.entries().iter().chain(added).map(|entry| Step::Key(entry.key.clone())).collect()
        }
        (Data::List(a), Data::List(b)) if a.items.len() == b.items.len() => {
            (0..a.items.len()).map(Step::Index).collect()
        }
        (Data::Unknown(a), Data::Unknown(b)) => {
            let is_same =
                a.partial.as_ref().map(|it| &it.text) == b.partial.as_ref().map(|it| &it.text);
            return found.extend((!is_same).then(|| path.clone()));
        }
        // A fix that prevents a replacement makes the object's `id` and `uid` known again to those
        // that read them.
        (Data::Unknown(_), _)
            if old.unknown_reason().is_some_and(|reason| reason.is_after_apply) =>
        {
            return;
        }
        _ => return found.extend((old.equals(new) != Some(true)).then(|| path.clone())),
    };
    for step in steps {
        let pair = child(old, &step).zip(child(new, &step));
        path.0.push(step);
        match pair {
            Some((old, new)) => collect_changes(old, new, path, found),
            None => found.push(path.clone()),
        }
        path.0.pop();
    }
}

/// What is reported, and what was merged into it or silenced.
pub(super) fn all_findings(analysis: &Analysis) -> impl Iterator<Item = &Finding> {
    analysis.findings.iter().chain(analysis.objects.iter().flat_map(|object| &object.findings))
}

fn alike<'a>(analysis: &'a Analysis, like: &'a Finding) -> impl Iterator<Item = &'a Finding> {
    all_findings(analysis)
        .filter(|it| (it.code, &it.address, &it.path) == (like.code, &like.address, &like.path))
}

/// Survives a change of the resource's type, and items that shift in their lists.
pub(super) fn finding_key(finding: &Finding) -> (Code, Option<Address>, Vec<&str>) {
    (finding.code, finding.address.as_ref().map(without_type), field_names(finding))
}

/// The path of the finding's field, without the indexes.
pub(super) fn field_names(finding: &Finding) -> Vec<&str> {
    finding.path.iter().flat_map(|path| &path.0).filter_map(Step::as_key).collect()
}

fn without_type(address: &Address) -> Address {
    Address { resource_type: SmolStr::default(), ..address.clone() }
}
