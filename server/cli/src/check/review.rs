//! Decides which findings and skips of a unit `check --base` reports.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_analysis::diff::{self, Diff, Hunk, Outcome};
use kubetf_analysis::{Code, Finding, Skip, SkipCause};
use kubetf_hcl::{Address, Location};
use kubetf_repository::LiveUnit;

use crate::finding_key::FindingKey;
use crate::run::{BaseUnit, Occurrence};

pub struct Review<'a> {
    unit: &'a LiveUnit,
    pub diff: Diff,
    /// The instances that the change reaches.
    changed: BTreeSet<Address>,
    /// The base's findings that have not been met again yet.
    known: BTreeMap<Occurrence, usize>,
    /// The number of findings that the base has too.
    pub not_new: usize,
}

impl<'a> Review<'a> {
    pub fn new(unit: &'a LiveUnit, base: &BaseUnit) -> Review<'a> {
        let diff = unit.analysis().map(|analysis| diff::against_base(analysis)).unwrap_or_default();
        let changed = diff.hunks.iter().filter_map(|hunk| hunk.address.clone()).collect();
        Review { unit, diff, changed, known: base.findings.clone(), not_new: 0 }
    }

    pub fn reports_finding(&mut self, finding: &Finding, location: &Location) -> bool {
        match finding.code {
            // Showing what changes is the job of the diff.
            Code::PendingChange => return false,
            // Every apply replaces such an object, as it does one that is named by `uuid()`.
            Code::PendingReplace | Code::DataLoss if !self.is_changed(finding.address.as_ref()) => {
                return false;
            }
            _ => {}
        }
        let occurrence = FindingKey::occurrence(finding, location, self.unit);
        let Some(count @ 1..) = self.known.get_mut(&occurrence) else { return true };
        *count -= 1;
        self.not_new += 1;
        false
    }

    /// A skip about what apply does to an object is reported only if the object has changed.
    pub fn reports_skip(&self, skip: &Skip) -> bool {
        let is_doubt = skip.risks_data || skip.cause == SkipCause::NotComparedInFull;
        !is_doubt || self.is_changed(skip.address.as_ref())
    }

    /// The skips for what the comparison could not tell.
    pub fn own_skips(&self) -> Vec<Skip> {
        let is_doubt = |hunk: &&Hunk| match hunk.outcome {
            Outcome::NotCompared => hunk.address.is_none(),
            outcome => outcome == Outcome::MayLoseData,
        };
        self.diff.hunks.iter().filter(is_doubt).map(skip_of).collect()
    }

    fn is_changed(&self, address: Option<&Address>) -> bool {
        let (Some(address), Some(analysis)) = (address, self.unit.analysis()) else { return true };
        self.changed.contains(address) || self.changed.contains(analysis.former_address(address))
    }
}

pub fn skip_of(hunk: &Hunk) -> Skip {
    Skip { risks_data: hunk.outcome == Outcome::MayLoseData, ..Skip::of_checks(&hunk.heading) }
}
