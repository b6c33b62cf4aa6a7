//! Tells whether a candidate does its job in the current unit, from the analysis of its result.

use std::sync::Arc;

use kubetf_conversion::{child, children};
use rustc_hash::FxHashSet;

use super::candidate::{Candidate, Change};
use super::compare::{self, FindingKey, ObjectPair, all_findings, borrowed_id};
use super::context::FixContext;
use super::moves;
use super::operation::{ArgumentEdit, Operation, path_at};
use super::values::{changed_paths, is_unchanged};
use super::{dependents, harm};
use crate::unit::AnalysedUnit;
use crate::{Analysis, CheckedObject, Code, Finding};

/// Whether the finding is gone, no error or warning has come, and nothing else has changed.
pub(super) fn succeeds(
    cx: &FixContext,
    candidate: &Candidate,
    after: &Analysis,
    pairs: &[ObjectPair],
) -> bool {
    (cannot_be_seen_to_go(cx) || clears_the_finding(cx, candidate, after))
        && !pairs.iter().any(|(old, new)| harm::may_harm_release(old, new))
        && dependents::inputs_stay_in_sight(cx.evaluation(), &after.input.evaluation)
        && !adds_a_finding(cx, candidate, after)
        && keeps_every_object(cx.units.current(), candidate, after, pairs)
        && pairs.iter().all(|(old, new)| changes_only_what_it_should(cx, candidate, old, new))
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
fn cannot_be_seen_to_go(cx: &FixContext) -> bool {
    let is_of_values = cx.finding.path.is_none()
        && matches!(cx.finding.code, Code::DataLoss | Code::PendingDestroy | Code::Release);
    compare::is_on_rendered_object(cx.finding)
        || is_of_values && cx.object.is_some_and(|object| object.is_release())
}

/// Several findings can share a code, an object and a path, so this counts them.
fn clears_the_finding(cx: &FixContext, candidate: &Candidate, after: &Analysis) -> bool {
    let count_before = all_findings(cx.analysis).filter(|other| is_like(other, cx.finding)).count();
    let count_after = all_findings(after)
        .filter(|other| is_like(other, cx.finding) && !is_uncovered(candidate, after, other))
        .count();
    count_after < count_before
}

fn is_like(a: &Finding, b: &Finding) -> bool {
    a.code == b.code
        && a.address == b.address
        && a.object_index == b.object_index
        && a.path == b.path
}

fn adds_a_finding(cx: &FixContext, candidate: &Candidate, after: &Analysis) -> bool {
    let known: FxHashSet<_> = all_findings(cx.analysis).map(FindingKey::of).collect();
    compare::errors_and_warnings(after).any(|finding| {
        !known.contains(&FindingKey::of(finding))
            && !candidate.expected_codes.contains(&finding.code)
            && !is_uncovered(candidate, after, finding)
    })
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

fn changes_only_what_it_should(
    cx: &FixContext,
    candidate: &Candidate,
    old: &CheckedObject,
    new: &CheckedObject,
) -> bool {
    match &candidate.change {
        Change::Field(change) => changes_only_proposed_fields(cx, &change.operation, old, new),
        Change::Arguments { .. } => {
            // A setting that does not parse sets nothing until it is mended.
            let had_invalid_values =
                old.desired.release_config().is_some_and(|config| config.values.is_invalid);
            Arc::ptr_eq(&old.desired, &new.desired)
                || (had_invalid_values || is_unchanged(&old.desired.written, &new.desired.written))
                    && !breaks_an_argument(old, new)
        }
        Change::Addresses(_) => true,
    }
}

/// The finding's own field must change. Any other may change only if a finding of its own proposes
/// the same.
fn changes_only_proposed_fields(
    cx: &FixContext,
    operation: &Operation,
    old: &CheckedObject,
    new: &CheckedObject,
) -> bool {
    let is_own_object = cx.object.is_some_and(|own| borrowed_id(own) == borrowed_id(old));
    if Arc::ptr_eq(&old.desired, &new.desired) {
        return !is_own_object;
    }

    let before = old.desired.argument_tree();
    let after = new.desired.argument_tree();
    let mut proposed = operation.also_proposed_for(cx.analysis, old, cx.finding.code);
    if is_own_object {
        if !operation.is_done(&before, &after) {
            return false;
        }
        proposed.push(operation.clone());
    }
    changed_paths(&before, &after).iter().all(|path| {
        proposed
            .iter()
            .any(|operation| operation.covers(path) && operation.is_done(&before, &after))
    })
}

/// An expression that fails evaluates to unknown, as `concat` does around a list that turns out to
/// be null.
fn breaks_an_argument(old: &CheckedObject, new: &CheckedObject) -> bool {
    children(&old.instance().body).any(|(name, before)| {
        before.is_wholly_known()
            && child(&new.instance().body, &name).is_some_and(|after| !after.is_wholly_known())
    })
}
