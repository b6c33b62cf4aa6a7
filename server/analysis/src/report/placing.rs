//! Gives each finding the user's severity, and a place in one of the user's own files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Evaluation, Span};
use rustc_hash::FxHashMap;

use super::{PlacedFinding, PlacedFindings};
use crate::context::RootContext;
use crate::precedence::{Ranked, is_severe_enough};

/// Collects the findings of one batch by file. An `OsString` is a quicker key than a `PathBuf`.
#[derive(Default)]
pub(crate) struct Placer(FxHashMap<OsString, Vec<Arc<PlacedFinding>>>);

impl Placer {
    /// Adds the findings of one object. `remote_call` is the user's `module` block that leads to
    /// the object, if that is in a downloaded module.
    pub fn add(
        &mut self,
        cx: &RootContext<'_>,
        findings: &[Ranked<'_>],
        remote_call: Option<Span>,
    ) {
        self.add_through(cx, findings, remote_call, &Some);
    }

    /// Adds each finding as `adjust` gives it. One that it drops hides no other.
    pub fn add_through(
        &mut self,
        cx: &RootContext<'_>,
        findings: &[Ranked<'_>],
        remote_call: Option<Span>,
        adjust: &dyn Fn(Finding) -> Option<Finding>,
    ) {
        let mut by_position: Vec<Option<Arc<PlacedFinding>>> = Vec::new();
        for Ranked { finding, hidden_by } in findings {
            let Some(mut finding) = cx.options().graded(Finding::clone(finding)).and_then(adjust)
            else {
                by_position.push(None);
                continue;
            };
            let path = place(cx, &mut finding, remote_call);
            let hidden_by = hidden_by
                .iter()
                .filter_map(|position| by_position[*position].clone())
                .filter(|winner| is_severe_enough(&winner.finding, &finding))
                .collect();
            let placed = Arc::new(PlacedFinding { finding, hidden_by });
            // A finding with no place is not shown, but may still hide another.
            if let Some(path) = path {
                self.0.entry(path.into_os_string()).or_default().push(placed.clone());
            }
            by_position.push(Some(placed));
        }
    }

    pub fn finish(self) -> Vec<(PathBuf, PlacedFindings)> {
        self.0.into_iter().map(|(path, list)| (path.into(), list.into_iter().collect())).collect()
    }
}

/// Moves the finding out of a downloaded module, and gives its file. Gives `None` for a finding
/// that the user can do nothing about.
fn place(
    cx: &RootContext<'_>,
    finding: &mut Finding,
    remote_call: Option<Span>,
) -> Option<PathBuf> {
    let path = match cx.path_of(finding.span) {
        Some(path) if !cx.is_downloaded(&path) => return Some(path),
        elsewhere => elsewhere,
    };

    // The author of a downloaded module decides when to migrate it.
    if finding.code == Code::Deprecated {
        return None;
    }
    if path.is_some() {
        finding.related.push((finding.span, "in the downloaded module".to_owned()));
    }
    finding.span = match remote_call {
        Some(call) => call,
        None => nearest_own_span(cx.evaluation(), finding, path.as_deref()),
    };
    cx.path_of(finding.span)
}

/// The user's own `module` block that leads to the finding's instance or file.
fn nearest_own_span(evaluation: &Evaluation, finding: &Finding, file: Option<&Path>) -> Span {
    let mut instances = evaluation.instances.iter();
    if let Some(instance) = instances.find(|other| Some(&other.address) == finding.address.as_ref())
        && let Some(call) = instance.remote_call
    {
        return call;
    }
    let mut innermost_first = evaluation.calls.iter().rev();
    if let Some(file) = file
        && let Some(call) = innermost_first
            .find(|call| call.folder.as_ref().is_ok_and(|folder| file.starts_with(folder)))
    {
        return call.editable_header();
    }
    start_of_root(evaluation)
}

/// The place for a finding that has no text of its own, such as a deleted block.
pub(crate) fn start_of_root(evaluation: &Evaluation) -> Span {
    let start = evaluation.first_file().and_then(|file| evaluation.sources.span_at(&file.path, 0));
    start.unwrap_or(Span::NOWHERE)
}
