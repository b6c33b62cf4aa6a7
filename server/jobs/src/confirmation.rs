//! What the user is asked before a job writes anything.

use std::collections::BTreeSet;
use std::path::PathBuf;

use kubetf_terraform::{PlanSummary, PlanWarningKind};

use super::preconditions::Preconditions;
use super::preface::Preface;

/// A dialog with more lines of one kind pushes its buttons off the screen.
const LONGEST_LIST: usize = 12;

pub struct Confirmation {
    pub question: String,
    /// Each is one line. The gravest come first.
    pub details: Vec<String>,
    /// The plan to read.
    pub document: Option<PathBuf>,
}

impl Confirmation {
    pub fn new(question: String) -> Confirmation {
        Confirmation { question, details: Vec::new(), document: None }
    }

    pub(super) fn of_plan(
        title: &str,
        summary: &PlanSummary,
        preface: &Preface,
        document: Option<PathBuf>,
    ) -> Confirmation {
        let mut details = Vec::new();
        for warnings in summary.warnings.chunk_by(|a, b| a.kind == b.kind) {
            details.extend(shortened(warnings.iter().map(ToString::to_string).collect()));
        }
        details.extend(shortened(summary.deletions.clone()));
        details.extend(shortened(summary.invocations.clone()));
        for (label, text) in preface.facts.iter().filter(|(label, _)| *label != "Program") {
            details.push(format!("{label}: {text}"));
        }
        Confirmation { question: format!("{title}?"), details, document }
    }
}

/// The title of the code action. It is all that an editor with no prompt shows, so it names each
/// kind of warning.
pub(super) fn title(
    id: &str,
    summary: &PlanSummary,
    terms: &Preconditions,
    preface: &Preface,
) -> String {
    let adjective = if summary.destroys_anything() { "DESTRUCTIVE " } else { "" };
    let mut title = format!(
        "Apply {adjective}plan {id} ({summary}){} to {}",
        tags(summary),
        terms.destination()
    );
    if !preface.chosen_files.is_empty() {
        title += &format!(", with {}", preface.chosen_files.join(" and "));
    }
    title
}

/// Such as ` [data-loss, targeted]`, or nothing.
pub fn tags(summary: &PlanSummary) -> String {
    let mut kinds: BTreeSet<_> = summary.warnings.iter().map(|warning| warning.kind).collect();
    kinds.remove(&PlanWarningKind::Other);
    if kinds.is_empty() {
        return String::new();
    }
    format!(" [{}]", kinds.into_iter().map(PlanWarningKind::name).collect::<Vec<_>>().join(", "))
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > LONGEST_LIST {
        let rest = lines.split_off(LONGEST_LIST - 1);
        lines.push(format!("… and {} more, which the plan lists", rest.len()));
    }
    lines
}
