//! What a dry run adds.

use kubetf_kubernetes::snapshot::{Outcome, Verdict};
use kubetf_provider::{Family, manifest};

use crate::finding::Finding;
use crate::object::Object;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub findings: Vec<Finding>,
    /// Why the dry run told nothing.
    pub skip: Option<String>,
}

pub(crate) fn read(object: &Object, verdict: &Verdict) -> Answer {
    let mut answer = Answer::default();
    match (&verdict.outcome, &object.kind) {
        (Outcome::Accepted(stored), Some(kind)) if object.desired.family == Family::Manifest => {
            let faults = manifest::inconsistencies(&object.desired, &object.prepared, kind, stored);
            let is_new = |finding: &Finding| {
                let mut earlier = object.findings.iter().filter(|other| other.code == finding.code);
                !earlier.any(|other| other.path.as_ref().zip(finding.path.as_ref()).is_some_and(|(a, b)| a.overlaps(b)))
            };
            answer.findings.extend(faults.iter().map(|fault| super::faults::finding(object, fault)).filter(is_new));
        }
        (Outcome::Failed(why), _) => answer.skip = Some(why.clone()),
        _ => {}
    }
    answer
}
