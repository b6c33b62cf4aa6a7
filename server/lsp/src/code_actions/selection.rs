//! Takes from the session what the user has selected, so that its actions can be worked out on
//! another thread.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use kubetf_analysis::Finding;
use kubetf_hcl::Location;
use kubetf_repository::{Fixer, LiveUnit};
use tower_lsp::lsp_types::{self as lsp, CodeActionParams, Command, Diagnostic, Position};

use super::{FIX_ALL, commands, is_requested};
use crate::diagnostics::{diagnostic, input_location};
use crate::session::Session;
use crate::snapshot::UnitSnapshot;
use crate::text::Text;

/// Each fix is verified by analysing its result, and a line in a `for_each` may hold a thousand
/// findings.
const MAX_FINDINGS: usize = 12;

pub(super) struct Selection {
    pub range: Range<usize>,
    /// The units that read the document, starting with the current one. There is at least one.
    pub units: Vec<UnitSelection>,
    /// What the current unit offers here that needs no edit.
    pub commands: Vec<Command>,
    /// The current unit's findings in the whole document that have a safe fix, if fix-all is wanted.
    pub safely_fixable: Vec<Finding>,
}

/// The selection as one unit sees it.
pub(super) struct UnitSelection {
    pub reader: UnitSnapshot,
    pub findings: Vec<SelectedFinding>,
}

pub(super) struct SelectedFinding {
    pub finding: Finding,
    pub range: Range<usize>,
    pub diagnostic: Diagnostic,
}

/// The whole lines that a selection touches.
struct Lines<'a> {
    path: &'a Path,
    range: Range<usize>,
}

impl Selection {
    pub fn of(session: &Session, params: &CodeActionParams) -> Option<Selection> {
        let document = session.documents.get(&params.text_document.uri)?;
        let text = &document.text;
        let readers = session.units_reading(document);
        let range = whole_lines(params.range, text);
        let lines = |path| Lines { path, range: range.clone() };

        let mut units = Vec::new();
        for &(unit, path) in &readers {
            let findings = fixable_findings(session, unit, &lines(path));
            units.push(UnitSelection { reader: UnitSnapshot::of(unit, path)?, findings });
        }

        let &(current, path) = readers.first()?;
        let is_on_header = lines(path).touch_a_header(current);
        let mut commands = commands::for_unit(current, &session.jobs, is_on_header);
        if is_on_header {
            commands.extend(commands::for_other_units(session, &document.uri, current.id()));
        }

        let mut safely_fixable = Vec::new();
        if is_requested(&FIX_ALL, params) {
            for (finding, location) in current.findings() {
                if location.file.path == path && finding.fixes.iter().any(|fix| fix.safe) {
                    safely_fixable.push(finding.clone());
                }
            }
        }
        let range = text.offset(params.range.start)..text.offset(params.range.end);
        Some(Selection { range, units, commands, safely_fixable })
    }
}

/// The most severe come first.
fn fixable_findings(session: &Session, unit: &LiveUnit, lines: &Lines<'_>) -> Vec<SelectedFinding> {
    let mut findings: Vec<_> = unit
        .findings()
        .filter(|(finding, _)| !finding.fixes.is_empty())
        .filter_map(|(finding, location)| {
            let mut places = [location].into_iter().chain(input_location(finding, unit));
            Some((finding, places.find(|place| lines.touch(place))?))
        })
        .collect();
    findings.dedup_by(|(a, _), (b, _)| Fixer::have_same_fixes(a, b));
    findings.sort_by_key(|(finding, _)| Reverse(finding.severity));
    findings
        .into_iter()
        .take(MAX_FINDINGS)
        .map(|(finding, location)| SelectedFinding {
            finding: finding.clone(),
            diagnostic: diagnostic(finding, &location, unit, &session.documents),
            range: location.range,
        })
        .collect()
}

impl Lines<'_> {
    fn touch(&self, location: &Location) -> bool {
        location.range.start <= self.range.end
            && self.range.start <= location.range.end
            && location.file.path == self.path
    }

    fn touch_a_header(&self, unit: &LiveUnit) -> bool {
        let Some(evaluation) = unit.evaluation() else { return false };
        if evaluation.overlay().is_some_and(|overlay| overlay.file == self.path) {
            return self.range.start == 0;
        }
        evaluation
            .resources
            .iter()
            .filter_map(|resource| evaluation.sources.locate(resource.block.header))
            .any(|header| self.touch(&header))
    }
}

fn whole_lines(lsp::Range { start, end }: lsp::Range, text: &Text) -> Range<usize> {
    // Helix's cursor at the end of a line is a selection that ends at the start of the next.
    let last_line =
        if end.character == 0 && end.line > start.line { end.line - 1 } else { end.line };
    text.offset(Position::new(start.line, 0))..text.offset(Position::new(last_line, u32::MAX))
}
