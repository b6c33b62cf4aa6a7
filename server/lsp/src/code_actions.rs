//! Code actions: the fixes of findings, refactorings, and commands for editors that have no other
//! way to run one.
//!
//! Each action carries its edit or command, since Helix never runs a command that
//! `codeAction/resolve` adds.

mod commands;
mod selection;

use std::ops::Range;

use kubetf_analysis::fixes::Fix;
use kubetf_analysis::refactor::Refactoring;
use kubetf_analysis::{Code, Finding, ProposedFix};
use kubetf_hcl::Address;
use kubetf_repository::edits;
use serde_json::json;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command, Url,
};

use self::selection::{SelectedFinding, Selection, UnitSelection};
use crate::command_names::{self as names, command};
use crate::snapshot::{Snapshot, UnitSnapshot};
use crate::worker::Worker;
use crate::workspace_edit;

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.kubetf");

pub const KINDS: [CodeActionKind; 3] =
    [CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR_REWRITE, FIX_ALL];

pub async fn available(
    worker: &Worker,
    params: CodeActionParams,
) -> Result<Vec<CodeActionOrCommand>> {
    let asked = params.clone();
    let actions = worker.on_snapshot(
        move |session| Selection::of(session, &asked),
        move |snapshot, selection| Actions { snapshot, selection: &selection }.requested(&params),
    );
    Ok(actions.await?.into_iter().flatten().map(CodeActionOrCommand::CodeAction).collect())
}

struct Actions<'a> {
    snapshot: &'a Snapshot,
    selection: &'a Selection,
}

/// What makes a finding the same in every unit that reads its text.
type TextFinding<'a> = (&'a Range<usize>, Code, &'a [ProposedFix]);

impl<'a> Actions<'a> {
    fn requested(&self, params: &CodeActionParams) -> Vec<CodeAction> {
        let current = &self.selection.units[0].reader;
        let mut actions = Vec::new();
        if is_requested(&CodeActionKind::QUICKFIX, params) {
            let mut already_fixed = Vec::new();
            for unit in &self.selection.units {
                actions.extend(self.quick_fixes(unit, &mut already_fixed));
            }
            let commands = self.selection.commands.iter().cloned();
            actions.extend(commands.map(|command| of_command(command, CodeActionKind::QUICKFIX)));
        }
        if is_requested(&CodeActionKind::REFACTOR_REWRITE, params) {
            actions.extend(self.refactorings(current, &params.text_document.uri));
        }
        if is_requested(&FIX_ALL, params) {
            actions.extend(self.fix_all(current));
        }
        without_duplicates(actions)
    }

    /// `already_fixed` has the findings for which an earlier unit has given fixes. Those fixes were
    /// judged in every unit, so working them out again for each would take quadratic time.
    fn quick_fixes(
        &self,
        UnitSelection { reader, findings }: &'a UnitSelection,
        already_fixed: &mut Vec<TextFinding<'a>>,
    ) -> Vec<CodeAction> {
        let fixer = self.snapshot.fixer(&reader.unit);
        let of_earlier_units = already_fixed.len();
        let mut actions = Vec::new();
        for SelectedFinding { finding, range, diagnostic } in findings {
            let in_text = (range, finding.code, &finding.fixes[..]);
            if already_fixed[..of_earlier_units].contains(&in_text) {
                continue;
            }
            let fixes = fixer.fixes(finding);
            if depends_only_on_text(finding) && fixes.len() == finding.fixes.len() {
                already_fixed.push(in_text);
            }

            for (rank, fix) in fixes.into_iter().enumerate() {
                let is_preferred = rank == 0 && fix.safe && fix.command.is_none();
                let address = finding.address.as_ref();
                let Some(mut action) = self.of_fix(reader, fix, CodeActionKind::QUICKFIX, address)
                else {
                    continue;
                };
                action.diagnostics = Some(vec![diagnostic.clone()]);
                action.is_preferred = is_preferred.then_some(true);
                actions.push(action);
            }
        }
        actions
    }

    fn refactorings(&self, reader: &UnitSnapshot, document: &Url) -> Vec<CodeAction> {
        let kind = CodeActionKind::REFACTOR_REWRITE;
        let fixer = self.snapshot.fixer(&reader.unit);
        let mut actions = Vec::new();
        for refactoring in fixer.refactorings(&reader.path, self.selection.range.clone()) {
            match refactoring {
                Refactoring::Ready(fix) => {
                    actions.extend(self.of_fix(reader, fix, kind.clone(), None))
                }
                Refactoring::Deferred { title, bulk } => {
                    let argument = json!({ "uri": document, "refactoring": bulk });
                    actions
                        .push(of_command(command(title, names::REFACTOR, argument), kind.clone()));
                }
            }
        }
        actions
    }

    fn fix_all(&self, reader: &UnitSnapshot) -> Option<CodeAction> {
        let findings: Vec<_> = self.selection.safely_fixable.iter().collect();
        let fixes = self.snapshot.fixer(&reader.unit).safe_fixes(&findings);
        let combined = edits::combine(fixes.iter().flatten().map(Vec::as_slice));
        if combined.fix_count == 0 {
            return None;
        }
        let title = "Apply kubetf's safe fixes".into();
        let fix = Fix { title, safe: true, edits: combined.edits, command: None };
        self.of_fix(reader, fix, FIX_ALL, None)
    }

    /// `address` is that of the instance that the fix is for.
    fn of_fix(
        &self,
        UnitSnapshot { unit, .. }: &UnitSnapshot,
        fix: Fix,
        kind: CodeActionKind,
        address: Option<&Address>,
    ) -> Option<CodeAction> {
        let spec = unit.spec();
        let command = match &fix.command {
            Some(command) => commands::for_fix(&fix.title, command, spec.id(), address),
            None => None,
        };
        let mut action = CodeAction { title: fix.title, command, ..CodeAction::default() };

        if !fix.edits.is_empty() {
            let sources = &unit.evaluation().sources;
            action.edit = Some(workspace_edit::from_edits(&fix.edits, sources, self.snapshot)?);
            if self.selection.units.len() > 1 && kind != FIX_ALL {
                action.title += &format!(" (for {})", spec.folder_title(spec.repository_folder()));
            }
        }
        Some(CodeAction { kind: Some(kind), ..action })
    }
}

fn of_command(command: Command, kind: CodeActionKind) -> CodeAction {
    let title = command.title.clone();
    CodeAction { title, kind: Some(kind), command: Some(command), ..CodeAction::default() }
}

/// Fix-all is offered only to a client that asks for it.
fn is_requested(kind: &CodeActionKind, params: &CodeActionParams) -> bool {
    let Some(only) = &params.context.only else { return *kind != FIX_ALL };
    only.iter().any(|requested| {
        requested.as_str().is_empty()
            || format!("{}.", kind.as_str()).starts_with(&format!("{}.", requested.as_str()))
    })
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
