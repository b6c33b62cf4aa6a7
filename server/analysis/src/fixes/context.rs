//! What writing and judging one proposed fix needs to know.

use kubetf_hcl::Evaluation;

use super::compare;
use crate::unit::UnitLookup;
use crate::{Analysis, CheckedObject, Finding, ProposedFix};

#[derive(Clone, Copy)]
pub(super) struct FixContext<'a> {
    pub units: &'a dyn UnitLookup,
    /// The current unit's analysis before the fix.
    pub analysis: &'a Analysis,
    pub finding: &'a Finding,
    pub proposed: &'a ProposedFix,
    /// The object that the finding is about, if the configuration has one.
    pub object: Option<&'a CheckedObject>,
}

impl<'a> FixContext<'a> {
    pub fn new(
        units: &'a dyn UnitLookup,
        finding: &'a Finding,
        proposed: &'a ProposedFix,
    ) -> FixContext<'a> {
        let analysis = units.current().analysis();
        let object = compare::object_of(analysis, finding);
        FixContext { units, analysis, finding, proposed, object }
    }

    pub fn evaluation(&self) -> &'a Evaluation {
        &self.analysis.input.evaluation
    }
}
