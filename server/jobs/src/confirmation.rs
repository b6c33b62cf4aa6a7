//! What the user is asked before a job writes anything.

use std::collections::BTreeSet;
use std::path::PathBuf;

use kubetf_terraform::{PlanSummary, PlanWarningKind};

/// A dialog with more lines of one kind pushes its buttons off the screen.
const MAX_LIST_LINES: usize = 12;

pub struct Confirmation {
    pub question: String,
    /// Each detail is one line, and the most serious come first.
    pub details: Vec<String>,
    /// The plan to read.
    pub document: Option<PathBuf>,
}

impl Confirmation {
    pub fn new(question: String) -> Confirmation {
        Confirmation { question, details: Vec::new(), document: None }
    }
}

/// Returns a text such as ` [data-loss, targeted]`, or an empty one.
pub fn warning_tags(summary: &PlanSummary) -> String {
    let mut kinds: BTreeSet<_> = summary.warnings.iter().map(|warning| warning.kind).collect();
    kinds.remove(&PlanWarningKind::Other);
    if kinds.is_empty() {
        return String::new();
    }
    let names: Vec<_> = kinds.into_iter().map(PlanWarningKind::name).collect();
    format!(" [{}]", names.join(", "))
}

/// Cuts a list to the length that a dialog can show.
pub(crate) fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LIST_LINES {
        let rest = lines.split_off(MAX_LIST_LINES - 1);
        lines.push(format!("… and {} more, which the plan lists", rest.len()));
    }
    lines
}
