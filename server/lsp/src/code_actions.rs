//! Code actions: the fixes of findings, refactorings, and commands for editors that have no other
//! way to run one.
//!
//! Each action carries its edit or command, since Helix never runs a command that
//! `codeAction/resolve` adds.

mod commands;

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use kubetf_analysis::fixes::Fix;
use kubetf_analysis::{Code, Finding, ProposedFix};
use kubetf_hcl::{Address, Location};
use kubetf_repository::{Fixer, LazyUnit, LiveUnit, SafeFixer, edits};
use tower_lsp::lsp_types::{
    self as lsp, CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Position, Url,
};

use crate::diagnostics::{diagnostic, input_location};
use crate::session::Session;
use crate::text::Text;
use crate::workspace_edit;

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.kubetf");

pub const KINDS: [CodeActionKind; 3] =
    [CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR_REWRITE, FIX_ALL];

/// Each fix is verified by analysing its result, and a line in a `for_each` may hold a thousand
/// findings.
const MAX_FINDINGS: usize = 12;

pub fn available(session: &Session, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    let Some(document) = session.documents.get(&params.text_document.uri) else {
        return Vec::new();
    };
    session.unit_cache.rescan();

    let units = session.units_reading(document);
    let text = &document.text;
    let selections: Vec<_> = units
        .iter()
        .map(|&(unit, path)| UnitSelection {
            session,
            unit,
            path,
            range: text.offset(params.range.start)..text.offset(params.range.end),
            lines: whole_lines(params.range, text),
            is_shared: units.len() > 1,
        })
        .collect();
    let Some(first) = selections.first() else { return Vec::new() };

    let mut actions = Vec::new();
    if is_requested(&CodeActionKind::QUICKFIX, params) {
        let mut already_fixed = Vec::new();
        for selection in &selections {
            actions.extend(selection.quick_fixes(&mut already_fixed));
        }
        actions.extend(first.commands(&document.uri));
    }
    if is_requested(&CodeActionKind::REFACTOR_REWRITE, params) {
        actions.extend(first.refactorings());
    }
    if is_requested(&FIX_ALL, params) {
        actions.extend(first.fix_all());
    }
    without_duplicates(actions).into_iter().map(CodeActionOrCommand::CodeAction).collect()
}

/// The user's selection, as one unit sees it.
struct UnitSelection<'a> {
    session: &'a Session,
    unit: &'a LiveUnit,
    path: &'a Path,
    range: Range<usize>,
    /// The whole lines that the selection touches.
    lines: Range<usize>,
    /// Other units read the document too.
    is_shared: bool,
}

/// What makes a finding the same in every unit that reads its text.
#[derive(PartialEq)]
struct TextFinding<'a> {
    range: Range<usize>,
    code: Code,
    fixes: &'a [ProposedFix],
}

impl<'a> TextFinding<'a> {
    fn of(finding: &'a Finding, location: &Location) -> TextFinding<'a> {
        TextFinding { range: location.range.clone(), code: finding.code, fixes: &finding.fixes }
    }
}

impl<'a> UnitSelection<'a> {
    /// `already_fixed` has the findings for which an earlier unit has given fixes. Those fixes were
    /// judged in every unit, so working them out again for each would take quadratic time.
    fn quick_fixes(&self, already_fixed: &mut Vec<TextFinding<'a>>) -> Vec<CodeAction> {
        let mut findings: Vec<_> = self
            .unit
            .findings()
            .filter(|(finding, _)| !finding.fixes.is_empty())
            .filter_map(|(finding, location)| {
                let mut places = [location].into_iter().chain(input_location(finding, self.unit));
                Some((finding, places.find(|place| self.touches(place))?))
            })
            .filter(|(finding, location)| {
                !already_fixed.contains(&TextFinding::of(finding, location))
            })
            .collect();
        findings.dedup_by(|(a, _), (b, _)| Fixer::have_same_fixes(a, b));
        findings.sort_by_key(|(finding, _)| Reverse(finding.severity));
        findings.truncate(MAX_FINDINGS);

        let Some(fixer) = self.fixer() else { return Vec::new() };
        let mut actions = Vec::new();
        for (finding, location) in findings {
            let fixes = fixer.fixes(finding);
            if depends_only_on_text(finding) && fixes.len() == finding.fixes.len() {
                already_fixed.push(TextFinding::of(finding, &location));
            }

            let diagnostic = diagnostic(finding, &location, self.unit, &self.session.documents);
            for (rank, fix) in fixes.into_iter().enumerate() {
                let is_preferred = rank == 0 && fix.safe && fix.command.is_none();
                let address = finding.address.as_ref();
                let Some(mut action) = self.action(fix, CodeActionKind::QUICKFIX, address) else {
                    continue;
                };
                action.diagnostics = Some(vec![diagnostic.clone()]);
                if is_preferred {
                    action.is_preferred = Some(true);
                }
                actions.push(action);
            }
        }
        actions
    }

    fn refactorings(&self) -> Vec<CodeAction> {
        let Some(fixer) = self.fixer() else { return Vec::new() };
        fixer
            .refactorings(self.path, self.range.clone())
            .into_iter()
            .filter_map(|fix| self.action(fix, CodeActionKind::REFACTOR_REWRITE, None))
            .collect()
    }

    fn fix_all(&self) -> Option<CodeAction> {
        let mut fixer =
            SafeFixer::new(self.unit, &self.session.repository, &self.session.unit_cache);
        let mut fixes = Vec::new();
        for (finding, location) in self.unit.findings() {
            if location.file.path == self.path {
                fixes.extend(fixer.fix(finding));
            }
        }

        let combined = edits::combine(fixes.iter().map(Vec::as_slice));
        if combined.fix_count == 0 {
            return None;
        }
        let title = "Apply kubetf's safe fixes".into();
        self.action(Fix { title, safe: true, edits: combined.edits, command: None }, FIX_ALL, None)
    }

    fn commands(&self, document: &Url) -> Vec<CodeAction> {
        let is_on_header = self.is_on_header();
        let mut commands = commands::for_unit(self.unit, &self.session.jobs, is_on_header);
        if is_on_header {
            commands.extend(commands::for_other_units(self.session, document, self.unit.id()));
        }
        commands
            .into_iter()
            .map(|command| CodeAction {
                title: command.title.clone(),
                kind: Some(CodeActionKind::QUICKFIX),
                command: Some(command),
                ..CodeAction::default()
            })
            .collect()
    }

    fn is_on_header(&self) -> bool {
        let Some(evaluation) = self.unit.evaluation() else { return false };
        if evaluation.overlay().is_some_and(|overlay| overlay.file == self.path) {
            return self.lines.start == 0;
        }
        evaluation
            .resources
            .iter()
            .filter_map(|resource| evaluation.sources.locate(resource.block.header))
            .any(|header| self.touches(&header))
    }

    fn touches(&self, location: &Location) -> bool {
        location.file.path == self.path
            && location.range.start <= self.lines.end
            && self.lines.start <= location.range.end
    }

    fn fixer(&self) -> Option<Fixer<'a>> {
        let unit = LazyUnit::of(self.unit)?;
        Some(Fixer::new(unit, &self.session.repository, &self.session.unit_cache))
    }

    /// `address` is that of the instance that the fix is for.
    fn action(
        &self,
        fix: Fix,
        kind: CodeActionKind,
        address: Option<&Address>,
    ) -> Option<CodeAction> {
        let command = match &fix.command {
            Some(command) => commands::for_fix(&fix.title, command, self.unit.id(), address),
            None => None,
        };
        let mut action = CodeAction { title: fix.title, command, ..CodeAction::default() };

        if !fix.edits.is_empty() {
            let sources = &self.unit.evaluation()?.sources;
            action.edit = Some(workspace_edit::from_edits(&fix.edits, sources, self.session)?);
            if self.is_shared && kind != FIX_ALL {
                let spec = self.unit.spec();
                action.title += &format!(" (for {})", spec.folder_title(spec.repository_folder()));
            }
        }
        Some(CodeAction { kind: Some(kind), ..action })
    }
}

/// Fix-all is offered only to a client that asks for it.
fn is_requested(kind: &CodeActionKind, params: &CodeActionParams) -> bool {
    let Some(only) = &params.context.only else { return *kind != FIX_ALL };
    only.iter().any(|requested| {
        requested.as_str().is_empty()
            || format!("{}.", kind.as_str()).starts_with(&format!("{}.", requested.as_str()))
    })
}

fn whole_lines(lsp::Range { start, end }: lsp::Range, text: &Text) -> Range<usize> {
    // Helix's cursor at the end of a line is a selection that ends at the start of the next.
    let last_line =
        if end.character == 0 && end.line > start.line { end.line - 1 } else { end.line };
    text.offset(Position::new(start.line, 0))..text.offset(Position::new(last_line, u32::MAX))
}

/// Whether the finding's fixes owe nothing to one unit's cluster or state.
fn depends_only_on_text(finding: &Finding) -> bool {
    let is_about_the_schema = matches!(
        finding.code,
        Code::Deprecated
            | Code::UnknownField
            | Code::MissingField
            | Code::WrongType
            | Code::InvalidValue
    );
    finding.fixes.iter().all(|fix| (is_about_the_schema || fix.safe) && !fix.action.is_command())
}

/// Keeps the first of the actions that do the same thing, whatever their titles.
fn without_duplicates(actions: Vec<CodeAction>) -> Vec<CodeAction> {
    let mut distinct = Vec::<CodeAction>::new();
    for action in actions {
        if !distinct.iter().any(|earlier| have_same_effect(earlier, &action)) {
            distinct.push(action);
        }
    }
    distinct
}

fn have_same_effect(a: &CodeAction, b: &CodeAction) -> bool {
    let [call_of_a, call_of_b] =
        [a, b].map(|action| action.command.as_ref().map(|call| (&call.command, &call.arguments)));
    a.edit == b.edit && call_of_a == call_of_b
}
