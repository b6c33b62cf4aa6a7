//! The findings before the user's choices hide any. A plan repeats the most serious of them,
//! whatever those choices are.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_finding::Finding;

use super::{Analyser, Analysis};
use crate::input::{AnalysisInput, Options};

impl Analysis {
    /// Analyses again, with default severities and no ignore comments. The findings of several
    /// instances are not merged.
    pub fn unfiltered_findings(&self) -> Vec<Finding> {
        let options =
            Options { severities: BTreeMap::new(), ..Options::clone(&self.input.options) };
        let mut analyser = Analyser::default();
        analyser.analyse(AnalysisInput { options: Arc::new(options), ..self.input.clone() });

        let mut findings: Vec<_> = analyser.report.without_ignore_comments().cloned().collect();
        findings.sort_by(|a, b| (&a.address, &a.message).cmp(&(&b.address, &b.message)));
        findings.dedup_by(|a, b| a.address == b.address && a.message == b.message);
        findings
    }
}
