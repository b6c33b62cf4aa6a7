//! Tells whether fixes do their job in the current unit, from the analysis of their result.

use std::sync::Arc;

use kubetf_conversion::{child, children};
use kubetf_hcl::Address;
use kubetf_kubernetes::FieldPath;
use rustc_hash::FxHashMap;

use super::candidate::{Candidate, Change};
use super::compare::{self, ObjectPair, all_findings, borrowed_id};
use super::context::FixContext;
use super::moves;
use super::operation::{ArgumentEdit, Operation, path_at};
use super::trial::Attempt;
use super::values::{changed_paths, is_unchanged};
use super::{dependents, harm};
use crate::unit::AnalysedUnit;
use crate::{Analysis, CheckedObject, Code, Finding};

/// Whether the findings are gone, no error or warning has come, and nothing else has changed.
pub(super) fn succeeds(
    unit: &dyn AnalysedUnit,
    attempts: &[&Attempt],
    after: &Analysis,
    pairs: &[ObjectPair],
) -> bool {
    let before = unit.analysis();
    let attempts = Attempts::new(attempts);
    attempts.remaining_findings(before, after).is_empty()
        && !pairs.iter().any(|(old, new)| harm::may_harm_release(old, new))
        && dependents::changes_only_analysed_inputs(before, after)
        && attempts.unexplained_findings(before, after).is_empty()
        && attempts.all.iter().all(|it| keeps_every_object(unit, &it.candidate, after, pairs))
        && pairs.iter().all(|(old, new)| attempts.change_only_what_they_should(old, new))
}

/// Lists the attempts' findings that are still there, and those whose fix is the only one of an
/// object that has a new error or warning.
pub(super) fn failed_findings<'a>(
    attempts: &'a [&'a Attempt<'a>],
    before: &'a Analysis,
    after: &'a Analysis,
) -> Vec<Likeness<'a>> {
    let attempts = Attempts::new(attempts);
    let mut failed = attempts.remaining_findings(before, after);
    for finding in attempts.unexplained_findings(before, after) {
        if let Some(object) = compare::object_of(after, finding)
            && let [only] = attempts.for_object(object)
        {
            failed.push(likeness(only.cx.finding));
        }
    }
    failed
}

/// Whether the files still parse, and the `moved` and `import` blocks that the fix adds do what
/// they are for.
pub(super) fn keeps_every_object(
    unit: &dyn AnalysedUnit,
    candidate: &Candidate,
    after: &Analysis,
    pairs: &[ObjectPair],
) -> bool {
    let before = unit.analysis();
    if compare::adds_evaluation_errors(before, after) {
        return false;
    }
    let Some(imports) = candidate.imports() else { return true };
    moves::are_accepted(&before.input.evaluation, &after.input.evaluation)
        && imports.are_right_in(unit, true, after, pairs)
}

/// These findings of a release rest on a render, or on more than the one value that a fix edits.
fn needs_a_render_to_verify(cx: &FixContext) -> bool {
    let is_of_values = cx.finding.path.is_none()
        && matches!(cx.finding.code, Code::DataLoss | Code::PendingDestroy | Code::Release);
    compare::is_on_rendered_object(cx.finding)
        || is_of_values && cx.object.is_some_and(|object| object.is_release())
}

/// What the findings that one fix may be for have in common.
pub(super) type Likeness<'a> = (Code, Option<&'a Address>, usize, Option<&'a FieldPath>);

pub(super) fn likeness(finding: &Finding) -> Likeness<'_> {
    (finding.code, finding.address.as_ref(), finding.object_index, finding.path.as_ref())
}

/// The attempts of one trial. There is at least one, and no two are for findings that are alike.
struct Attempts<'a> {
    all: &'a [&'a Attempt<'a>],
    by_object: FxHashMap<(&'a Address, usize), Vec<&'a Attempt<'a>>>,
}

impl<'a> Attempts<'a> {
    fn new(all: &'a [&'a Attempt<'a>]) -> Attempts<'a> {
        let mut by_object = FxHashMap::<_, Vec<_>>::default();
        for &attempt in all {
            if let Some(object) = attempt.cx.object {
                by_object.entry(borrowed_id(object)).or_default().push(attempt);
            }
        }
        Attempts { all, by_object }
    }

    fn for_object(&self, object: &'a CheckedObject) -> &[&'a Attempt<'a>] {
        self.by_object.get(&borrowed_id(object)).map_or(&[], Vec::as_slice)
    }

    /// Several findings can be alike, so this counts them.
    fn remaining_findings(&self, before: &'a Analysis, after: &'a Analysis) -> Vec<Likeness<'a>> {
        let mut cleared = FxHashMap::<_, (&Candidate, isize)>::default();
        for attempt in self.all.iter().filter(|attempt| !needs_a_render_to_verify(&attempt.cx)) {
            cleared.insert(likeness(attempt.cx.finding), (&attempt.candidate, 0));
        }
        for finding in all_findings(before) {
            if let Some((_, count)) = cleared.get_mut(&likeness(finding)) {
                *count += 1;
            }
        }
        for finding in all_findings(after) {
            if let Some((candidate, count)) = cleared.get_mut(&likeness(finding))
                && !is_uncovered(candidate, after, finding)
            {
                *count -= 1;
            }
        }
        cleared.retain(|_, (_, count)| *count <= 0);
        cleared.into_keys().collect()
    }

    fn unexplained_findings(&self, before: &'a Analysis, after: &'a Analysis) -> Vec<&'a Finding> {
        let mut new = compare::new_errors_and_warnings(before, after);
        new.retain(|finding| {
            let explains = |attempt: &Attempt| {
                attempt.candidate.expected_codes.contains(&finding.code)
                    || is_uncovered(&attempt.candidate, after, finding)
            };
            match compare::object_of(after, finding).map(|object| self.for_object(object)) {
                Some(own @ [_, ..]) => !own.iter().copied().any(explains),
                _ => !self.all.iter().copied().any(explains),
            }
        });
        new
    }

    fn change_only_what_they_should(&self, old: &CheckedObject, new: &CheckedObject) -> bool {
        match &self.all[0].candidate.change {
            Change::Field(change) => self.change_only_proposed_fields(change.code, old, new),
            Change::Arguments { .. } => changes_no_field(old, new),
            Change::Addresses(_) => true,
        }
    }

    /// Each finding's own field must change. Any other may change only if a finding of its own
    /// proposes the same.
    fn change_only_proposed_fields(
        &self,
        code: Code,
        old: &CheckedObject,
        new: &CheckedObject,
    ) -> bool {
        let own = self.for_object(old);
        if Arc::ptr_eq(&old.desired, &new.desired) {
            return own.is_empty();
        }

        let before = old.desired.argument_tree();
        let after = new.desired.argument_tree();
        let own: Vec<_> = own.iter().filter_map(|attempt| attempt.operation()).collect();
        if !own.iter().all(|operation| operation.is_done(&before, &after)) {
            return false;
        }
        changed_paths(&before, &after).iter().all(|path| {
            let is_explained_by = |proposed: &Operation| {
                let mut attempted = self.all.iter().filter_map(|attempt| attempt.operation());
                proposed.covers(path)
                    && proposed.is_done(&before, &after)
                    && attempted.any(|operation| operation.agrees_with(proposed))
            };
            own.iter().any(|operation| operation.covers(path))
                || Operation::proposed_for(self.all[0].cx.analysis, old, code)
                    .iter()
                    .any(is_explained_by)
        })
    }
}

/// Nothing is checked inside a value whose key or shape is wrong, so fixing that can uncover a
/// second finding there.
fn is_uncovered(candidate: &Candidate, after: &Analysis, finding: &Finding) -> bool {
    let Some(change) = candidate.field_change() else { return false };
    let fixed_path = match &change.operation.edit {
        ArgumentEdit::Move(to) => to,
        ArgumentEdit::WrapInList => &change.operation.path,
        ArgumentEdit::Set(_) | ArgumentEdit::Remove | ArgumentEdit::Encode(_) => return false,
    };
    let may_be_on_the_key = match finding.code {
        Code::MissingField | Code::InvalidValue | Code::PerpetualDiff => true,
        // On the key itself, these say that the fix guessed wrong.
        Code::UnknownField | Code::WrongType => false,
        _ => return false,
    };

    let Some(object) = compare::object_of(after, finding) else { return false };
    let Some(path) = path_at(object, finding.span) else { return false };
    path.starts_with(fixed_path) && (may_be_on_the_key || path != *fixed_path)
}

fn changes_no_field(old: &CheckedObject, new: &CheckedObject) -> bool {
    // A setting that does not parse sets nothing until it is mended.
    let had_invalid_values =
        old.desired.release_config().is_some_and(|config| config.values.is_invalid);
    Arc::ptr_eq(&old.desired, &new.desired)
        || (had_invalid_values || is_unchanged(&old.desired.written, &new.desired.written))
            && !breaks_an_argument(old, new)
}

/// An expression that fails evaluates to unknown, as `concat` does around a list that turns out to
/// be null.
fn breaks_an_argument(old: &CheckedObject, new: &CheckedObject) -> bool {
    children(&old.instance().body).any(|(name, before)| {
        before.is_wholly_known()
            && child(&new.instance().body, &name).is_some_and(|after| !after.is_wholly_known())
    })
}
