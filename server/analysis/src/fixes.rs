//! Turns what a check proposes into text edits. A fix is offered only if a second analysis bears it
//! out, both in the current unit and in every other unit that reads the edited text.

pub(crate) mod addresses;
pub(crate) mod arguments;
pub(crate) mod draft;
mod fields;
mod harm;
pub(crate) mod imports;
mod markup;
mod moves;
mod operation;
mod other_units;
mod reach;
mod safety;
pub(crate) mod site;
mod verify;

#[cfg(test)]
pub(crate) mod tests;

use std::ops::Range;
use std::path::PathBuf;

use crate::unit::Repository;
use crate::{Action, Analysis, Code, Finding, Object, Remedy, refactor};
use draft::Draft;
use imports::Imports;
use operation::Operation;
use reach::Extent;

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub title: String,
    /// It changes nothing that the user meant, so `check --fix` takes it.
    pub safe: bool,
    /// Those of one file are in order, and none overlaps another.
    pub edits: Vec<Edit>,
    /// What to run, for a fix that edits nothing.
    pub command: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: PathBuf,
    /// Bytes of the text that was analysed.
    pub range: Range<usize>,
    pub text: String,
}

/// One way to write a fix.
#[derive(Default)]
struct Candidate {
    edits: Vec<Edit>,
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
pub fn resolve(repository: &dyn Repository, finding: &Finding) -> Vec<Fix> {
    finding.remedies.iter().filter_map(|remedy| resolve_one(repository, finding, remedy)).collect()
}

/// `None` where the remedy cannot be written, would not help, or would do harm.
fn resolve_one(repository: &dyn Repository, finding: &Finding, remedy: &Remedy) -> Option<Fix> {
    let proposed =
        Fix { title: remedy.title.clone(), safe: remedy.safe, edits: Vec::new(), command: None };
    if remedy.action.is_command() {
        return Some(Fix { command: Some(remedy.action.clone()), ..proposed });
    }
    let analysis = repository.current().analysis();
    let object =
        analysis.objects.iter().find(|object| Some(object.address()) == finding.address.as_ref());
    let attempt =
        Attempt { repository, analysis, finding, remedy, object: object.map(|object| &**object) };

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
        fix.title += &impact.remark();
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
    repository: &dyn Repository,
    title: String,
    draft: Draft<'_>,
    imports: Imports,
) -> Option<Fix> {
    let edits = imports.write(repository, draft)?;
    let candidate = Candidate { edits, imports: Some(imports), ..Candidate::default() };
    let after = repository.current().analyse_with(&candidate.edits)?;
    if !verify::keeps_every_object(repository.current(), &candidate, &after) {
        return None;
    }
    let title = title + &other_units::impact(repository, &candidate, &after)?.remark();
    Some(Fix { title, safe: false, edits: candidate.edits, command: None })
}

/// One remedy of one finding.
struct Attempt<'a> {
    repository: &'a dyn Repository,
    analysis: &'a Analysis,
    finding: &'a Finding,
    remedy: &'a Remedy,
    object: Option<&'a Object>,
}

impl<'a> Attempt<'a> {
    /// The best first.
    fn candidates(&self) -> Vec<Candidate> {
        if let Some(object) = self.object
            && let Some(operation) = Operation::of(object, self.finding, &self.remedy.action)
        {
            return self.candidates_for_field(object, operation);
        }
        self.candidate_for_block().into_iter().collect()
    }

    fn candidates_for_field(&self, object: &Object, operation: Operation) -> Vec<Candidate> {
        let evaluation = &self.analysis.world.evaluation;
        let mut candidates = Vec::new();
        for (draft, operation) in
            fields::drafts(evaluation, object, operation, self.is_about_this_unit_alone())
        {
            let extent = reach::extent(evaluation, draft.touched(), &operation.verb);
            let Some(edits) = draft.edits().filter(|_| extent != Extent::Unanalysed) else {
                continue;
            };
            let touched =
                draft.touched().iter().filter_map(|span| evaluation.sources.locate(*span));
            candidates.push(Candidate {
                edits,
                code: Some(self.finding.code),
                operation: Some(operation),
                touched: touched.map(|at| (at.file.path.clone(), at.range)).collect(),
                reaches_unused_block: extent == Extent::UnusedBlock,
                imports: None,
            });
        }
        candidates.sort_by_cached_key(|candidate| safety::drops_an_input(evaluation, candidate));
        candidates
    }

    /// A value from the cluster or the state is right for one unit. A mistake in the text is wrong
    /// for all of them.
    fn is_about_this_unit_alone(&self) -> bool {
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
        let mut draft = Draft::new(&self.analysis.world.evaluation);
        let imports = match &self.remedy.action {
            Action::CarryOver { .. } | Action::Import => {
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
            Action::Forget(address) => {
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

    fn write_argument(&self, draft: &mut Draft<'a>) -> Option<()> {
        match &self.remedy.action {
            Action::ForceConflicts => arguments::force_conflicts(draft, self.object?),
            Action::Compute(path) => arguments::compute(draft, self.object?, path),
            Action::Ignore(path) => arguments::ignore(draft, self.object?, path),
            Action::Untype(span) => {
                let expression = site::expression(draft.sources(), *span)?.span;
                draft.surround(expression, "jsondecode(jsonencode(", "))")
            }
            Action::AwaitField(path) => arguments::await_field(draft, self.object?, path),
            _ => None,
        }
    }
}
