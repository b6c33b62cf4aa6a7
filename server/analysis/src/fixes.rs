//! Turns what a check proposes into text edits. A fix is offered only if a second analysis bears it
//! out, both in the current unit and in every other unit that reads the edited text.

pub(crate) mod addresses;
pub(crate) mod arguments;
mod dependents;
pub(crate) mod edit_builder;
mod fields;
mod harm;
pub(crate) mod imports;
mod moves;
mod operation;
mod other_units;
mod safety;
pub(crate) mod syntax;
mod verify;
mod yaml_editor;

#[cfg(test)]
pub(crate) mod tests;

use std::ops::Range;
use std::path::PathBuf;

use crate::unit::UnitLookup;
use crate::{Action, Analysis, CheckedObject, Code, Finding, ProposedFix, refactor};
use dependents::Coverage;
use edit_builder::EditBuilder;
use imports::Imports;
use operation::Operation;

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub title: String,
    /// It changes nothing that the user meant, so `check --fix` takes it.
    pub safe: bool,
    /// Those of one file are in order, and none overlaps another.
    pub edits: Vec<TextEdit>,
    /// What to run, for a fix that edits nothing.
    pub command: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub path: PathBuf,
    /// Bytes of the text that was analysed.
    pub range: Range<usize>,
    pub text: String,
}

/// One way to write a fix.
#[derive(Default)]
struct Candidate {
    edits: Vec<TextEdit>,
    /// Of the finding that it mends.
    code: Option<Code>,
    /// The change to a field that it makes, if that is what it does.
    operation: Option<Operation>,
    /// With an operation, the expressions and blocks whose values change.
    touched: Vec<(PathBuf, Range<usize>)>,
    /// A block that is switched off reads what it edits.
    reaches_unused_block: bool,
    /// Set if it changes the addresses at which a state holds objects.
    imports: Option<Imports>,
}

/// The fixes for a finding of the current unit, the best first.
pub fn resolve(repository: &dyn UnitLookup, finding: &Finding) -> Vec<Fix> {
    finding.fixes.iter().filter_map(|remedy| resolve_one(repository, finding, remedy)).collect()
}

/// `None` where the remedy cannot be written, would not help, or would do harm.
fn resolve_one(
    repository: &dyn UnitLookup,
    finding: &Finding,
    remedy: &ProposedFix,
) -> Option<Fix> {
    let proposed =
        Fix { title: remedy.title.clone(), safe: remedy.safe, edits: Vec::new(), command: None };
    if remedy.action.is_command() {
        return Some(Fix { command: Some(remedy.action.clone()), ..proposed });
    }
    let analysis = repository.current().analysis();
    let object =
        analysis.objects.iter().find(|object| Some(object.address()) == finding.address.as_ref());
    let attempt = FixContext {
        repository,
        analysis,
        finding,
        remedy,
        object: object.map(|object| &**object),
    };

    let mut tried = Vec::new();
    let mut with_side_effects = None;
    for candidate in attempt.candidates() {
        if candidate.edits.is_empty() || tried.contains(&candidate.edits) {
            continue;
        }
        tried.push(candidate.edits.clone());
        let Some(after) = repository.current().analyse_with(&candidate.edits) else { continue };
        if !attempt.succeeds(&candidate, &after) {
            continue;
        }
        let Some(mut fix) = attempt.with_risks(proposed.clone(), &candidate, &after) else {
            continue;
        };
        let Some(impact) = other_units::impact(repository, &candidate, &after) else { continue };
        fix.title += &impact.title_suffix();
        fix.edits = candidate.edits;
        if !impact.has_side_effects {
            return Some(fix);
        }
        with_side_effects.get_or_insert(Fix { safe: false, ..fix });
    }
    with_side_effects
}

/// Completes a refactoring that gives resources other addresses. `None` where it would lose an
/// object in some unit.
pub(crate) fn with_imports(
    repository: &dyn UnitLookup,
    title: String,
    draft: EditBuilder<'_>,
    imports: Imports,
) -> Option<Fix> {
    let edits = imports.write(repository, draft)?;
    let candidate = Candidate { edits, imports: Some(imports), ..Candidate::default() };
    let after = repository.current().analyse_with(&candidate.edits)?;
    if !verify::keeps_every_object(repository.current(), &candidate, &after) {
        return None;
    }
    let title = title + &other_units::impact(repository, &candidate, &after)?.title_suffix();
    Some(Fix { title, safe: false, edits: candidate.edits, command: None })
}

/// One remedy of one finding.
struct FixContext<'a> {
    repository: &'a dyn UnitLookup,
    analysis: &'a Analysis,
    finding: &'a Finding,
    remedy: &'a ProposedFix,
    object: Option<&'a CheckedObject>,
}

impl<'a> FixContext<'a> {
    /// The best first.
    fn candidates(&self) -> Vec<Candidate> {
        if let Some(object) = self.object
            && let Some(operation) = Operation::of(object, self.finding, &self.remedy.action)
        {
            return self.candidates_for_field(object, operation);
        }
        self.candidate_for_block().into_iter().collect()
    }

    fn candidates_for_field(&self, object: &CheckedObject, operation: Operation) -> Vec<Candidate> {
        let evaluation = &self.analysis.input.evaluation;
        let mut candidates = Vec::new();
        for (draft, operation) in
            fields::drafts(evaluation, object, operation, self.is_unit_specific())
        {
            let extent = dependents::coverage(evaluation, draft.touched(), &operation.verb);
            let Some(edits) = draft.edits().filter(|_| extent != Coverage::Unanalysed) else {
                continue;
            };
            let touched =
                draft.touched().iter().filter_map(|span| evaluation.sources.locate(*span));
            candidates.push(Candidate {
                edits,
                code: Some(self.finding.code),
                operation: Some(operation),
                touched: touched.map(|at| (at.file.path.clone(), at.range)).collect(),
                reaches_unused_block: extent == Coverage::UnusedBlock,
                imports: None,
            });
        }
        candidates.sort_by_cached_key(|candidate| safety::drops_an_input(evaluation, candidate));
        candidates
    }

    /// A value from the cluster or the state is right for one unit. A mistake in the text is wrong
    /// for all of them.
    fn is_unit_specific(&self) -> bool {
        let is_mistake = matches!(
            self.finding.code,
            Code::UnknownField
                | Code::MissingField
                | Code::WrongType
                | Code::InvalidValue
                | Code::WaitField
        );
        !is_mistake && !self.remedy.safe
    }

    fn candidate_for_block(&self) -> Option<Candidate> {
        let mut draft = EditBuilder::new(&self.analysis.input.evaluation);
        let imports = match &self.remedy.action {
            Action::AddMovedOrImport { .. } | Action::AddImport => {
                addresses::adopt(&mut draft, self.analysis, self.object?)?
            }
            Action::ReplaceMove { header, from } => addresses::replace_move(
                &mut draft,
                self.analysis,
                *header,
                from,
                self.finding.address.as_ref()?,
            )?,
            Action::Migrate(successor) => {
                refactor::migrate_one(&mut draft, self.analysis, self.object?, successor)?
            }
            Action::AddRemoved(address) => {
                addresses::forget(&mut draft, address, None)?;
                Imports::default()
            }
            _ => {
                self.write_argument(&mut draft)?;
                return Some(Candidate { edits: draft.edits()?, ..Candidate::default() });
            }
        };
        let edits = imports.write(self.repository, draft)?;
        Some(Candidate { edits, imports: Some(imports), ..Candidate::default() })
    }

    fn write_argument(&self, draft: &mut EditBuilder<'a>) -> Option<()> {
        match &self.remedy.action {
            Action::ForceConflicts => arguments::force_conflicts(draft, self.object?),
            Action::AddComputedField(path) => {
                arguments::add_computed_field(draft, self.object?, path)
            }
            Action::IgnoreChanges(path) => arguments::ignore_changes(draft, self.object?, path),
            Action::WrapInJsonRoundTrip(span) => {
                let expression = syntax::expression(draft.sources(), *span)?.span;
                draft.surround(expression, "jsondecode(jsonencode(", "))")
            }
            Action::AddWaitField(path) => arguments::wait_for_field(draft, self.object?, path),
            _ => None,
        }
    }
}
