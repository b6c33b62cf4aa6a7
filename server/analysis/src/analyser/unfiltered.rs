//! The findings before the user's choices hide any. A plan repeats the gravest of them whatever
//! those choices are.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Analyser, Analysis};
use crate::finding::Finding;
use crate::input::{AnalysisInput, Options};

impl Analysis {
    /// Analyses again with no severities and no ignore comments. Each instance has findings of its
    /// own.
    pub fn unfiltered_findings(&self) -> Vec<Finding> {
        let options = Arc::new(Options {
            severities: BTreeMap::new(),
            ..Options::clone(&self.input.options)
        });
        let mut analyser = Analyser::default();
        analyser.analyse(AnalysisInput { options, ..self.input.clone() });
        let mut findings: Vec<_> = analyser.report.unfiltered().cloned().collect();
        findings.sort_by(|a, b| (&a.address, &a.message).cmp(&(&b.address, &b.message)));
        findings.dedup_by(|a, b| a.address == b.address && a.message == b.message);
        findings
    }
}
