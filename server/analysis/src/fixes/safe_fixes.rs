//! Works out the safe fixes of many findings at once.
//!
//! An analysis for each fix would take quadratic time. So the fixes are tried together. A batch
//! that fails is tried again without its culprits, or is halved if none shows.

use std::collections::VecDeque;
use std::mem::discriminant;

use rustc_hash::FxHashSet;

use super::candidate::{self, Candidate};
use super::context::FixContext;
use super::trial::{Attempt, Trial};
use super::{risks, verify};
use crate::Finding;
use crate::text_edit::{EditSet, TextEdit};
use crate::unit::UnitLookup;

/// A finding that has no fix yet.
struct Pending<'a> {
    position: usize,
    cx: FixContext<'a>,
    /// The candidates that are still to be tried, the best first.
    candidates: VecDeque<Candidate>,
}

/// Returns the edits of each finding's best safe fix. A fix that touches an earlier one is left out,
/// and can be worked out again once that has been made.
pub fn safe_fixes(units: &dyn UnitLookup, findings: &[&Finding]) -> Vec<Option<Vec<TextEdit>>> {
    let mut pending = Vec::new();
    for (position, finding) in findings.iter().enumerate() {
        let Some(proposed) = finding.fixes.iter().find(|fix| fix.safe) else { continue };
        let cx = FixContext::new(units, finding, proposed);
        let candidates = candidate::all(&cx)
            .into_iter()
            .filter(|candidate| !candidate.edits.is_empty() && risks::looks_safe(&cx, candidate));
        pending.push(Pending { position, cx, candidates: candidates.collect() });
    }

    let mut fixes = vec![None; findings.len()];
    let mut accepted = EditSet::default();
    loop {
        for Pending { candidates, .. } in &mut pending {
            candidates.retain(|candidate| accepted.admits(&candidate.edits));
        }
        pending.retain(|it| fixes[it.position].is_none() && !it.candidates.is_empty());
        if pending.is_empty() {
            return fixes;
        }

        let (positions, attempts) = take_batch(&mut pending);
        let verdicts = judge(units, &Vec::from_iter(&attempts));
        for ((position, attempt), is_safe) in positions.into_iter().zip(attempts).zip(verdicts) {
            if is_safe {
                accepted.add(&attempt.candidate.edits);
                fixes[position] = Some(attempt.candidate.edits);
            }
        }
    }
}

/// Takes the best candidate of each finding that can share a trial with the first.
fn take_batch<'a>(pending: &mut [Pending<'a>]) -> (Vec<usize>, Vec<Attempt<'a>>) {
    let kind_of = |it: &Pending| (it.cx.finding.code, discriminant(&it.candidates[0].change));
    let kind = kind_of(&pending[0]);

    let mut edits = EditSet::default();
    let mut seen = FxHashSet::default();
    let (mut positions, mut attempts) = (Vec::new(), Vec::new());
    for next in pending {
        if kind_of(next) == kind
            && edits.admits(&next.candidates[0].edits)
            && seen.insert(verify::likeness(next.cx.finding))
            && let Some(candidate) = next.candidates.pop_front()
        {
            edits.add(&candidate.edits);
            positions.push(next.position);
            attempts.push(Attempt { cx: next.cx, candidate });
        }
    }
    (positions, attempts)
}

/// Tells for each attempt whether it is safe. Those that are have also been tried together.
fn judge(units: &dyn UnitLookup, attempts: &[&Attempt]) -> Vec<bool> {
    if attempts.is_empty() {
        return Vec::new();
    }
    let edits = all_edits(attempts);
    let trial = Trial::run(units, attempts, &edits).ok();
    let are_safe = trial.as_ref().is_some_and(is_safe);
    if are_safe || attempts.len() == 1 {
        return vec![are_safe; attempts.len()];
    }

    let culprits = trial.map(|trial| trial.culprits()).unwrap_or_default();
    if !culprits.contains(&true) {
        return judge_by_halves(units, attempts);
    }
    let others = attempts.iter().zip(&culprits).filter(|(_, is_culprit)| !**is_culprit);
    let mut verdicts = judge(units, &Vec::from_iter(others.map(|(it, _)| *it))).into_iter();
    culprits.iter().map(|is_culprit| !is_culprit && verdicts.next() == Some(true)).collect()
}

fn judge_by_halves(units: &dyn UnitLookup, attempts: &[&Attempt]) -> Vec<bool> {
    let (first, second) = attempts.split_at(attempts.len() / 2);
    let mut verdicts = [judge(units, first), judge(units, second)].concat();

    // Two fixes may each be safe alone, and clash when both are made.
    let (of_first, of_second) = verdicts.split_at(first.len());
    if of_first.contains(&true) && of_second.contains(&true) {
        let safe = attempts.iter().zip(&verdicts).filter(|(_, is_safe)| **is_safe);
        let safe: Vec<_> = safe.map(|(attempt, _)| *attempt).collect();
        let edits = all_edits(&safe);
        if !Trial::run(units, &safe, &edits).is_ok_and(|trial| is_safe(&trial)) {
            verdicts[first.len()..].fill(false);
        }
    }
    verdicts
}

fn all_edits(attempts: &[&Attempt]) -> Vec<TextEdit> {
    let mut edits = EditSet::default();
    for attempt in attempts {
        edits.add(&attempt.candidate.edits);
    }
    edits.into_edits()
}

fn is_safe(trial: &Trial) -> bool {
    trial.verified_pairs().is_ok_and(|pairs| !risks::may_replace_an_object(&pairs))
        && trial.impact_on_other_units().is_ok_and(|impact| !impact.has_side_effects)
}
