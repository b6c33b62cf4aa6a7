//! Analyses the current unit as it would be after one or more fixes.

use super::Refusal;
use super::candidate::Candidate;
use super::compare::{self, ObjectPair};
use super::context::FixContext;
use super::operation::Operation;
use super::other_units::{self, Impact};
use super::{culprits, verify};
use crate::Analysis;
use crate::text_edit::TextEdit;
use crate::unit::UnitLookup;

/// One way to make one proposed fix.
pub(super) struct Attempt<'a> {
    pub cx: FixContext<'a>,
    pub candidate: Candidate,
}

impl Attempt<'_> {
    pub fn operation(&self) -> Option<&Operation> {
        Some(&self.candidate.field_change()?.operation)
    }
}

/// Attempts that are made together. Their findings have one code, and their changes are of one kind.
pub(super) struct Trial<'a> {
    units: &'a dyn UnitLookup,
    attempts: &'a [&'a Attempt<'a>],
    edits: &'a [TextEdit],
    after: Analysis,
}

impl<'a> Trial<'a> {
    /// `edits` are those of all the attempts.
    pub fn run(
        units: &'a dyn UnitLookup,
        attempts: &'a [&'a Attempt<'a>],
        edits: &'a [TextEdit],
    ) -> Result<Trial<'a>, Refusal> {
        let after = units.current().analyse_with(edits).ok_or(Refusal::CannotBeWritten)?;
        Ok(Trial { units, attempts, edits, after })
    }

    /// Returns each object before and after, if every attempt does its job and nothing else changes.
    pub fn verified_pairs(&self) -> Result<Vec<ObjectPair<'_>>, Refusal> {
        let unit = self.units.current();
        compare::pair_objects(unit.analysis(), &self.after)
            .filter(|pairs| verify::succeeds(unit, self.attempts, &self.after, pairs))
            .ok_or(Refusal::FailsVerification)
    }

    /// Says for each attempt whether the result shows it as a cause of failure.
    pub fn culprits(&self) -> Vec<bool> {
        culprits::find(self.units, self.attempts, self.edits, &self.after)
    }

    pub fn impact_on_other_units(&self) -> Result<Impact, Refusal> {
        let candidates: Vec<_> = self.attempts.iter().map(|attempt| &attempt.candidate).collect();
        other_units::impact(self.units, &candidates, self.edits, &self.after)
            .ok_or(Refusal::HarmsAnotherUnit)
    }
}
