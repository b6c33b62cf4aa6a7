//! Turns what a check proposes into text edits, and offers only those that a second analysis bears out.

pub(crate) mod addresses;
pub(crate) mod arguments;
pub(crate) mod draft;
mod fields;
mod inputs;
mod markup;
mod operation;
mod reach;
pub(crate) mod site;
mod verify;

#[cfg(test)]
pub(crate) mod tests;

use std::ops::Range;
use std::path::PathBuf;

use crate::{Action, Analysis, Finding, Object, Remedy, refactor};
use draft::Draft;
use operation::Operation;

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub title: String,
    /// It changes nothing that the user meant, so `check --fix` takes it.
    pub safe: bool,
    /// In order, and none overlaps another.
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

/// Analyses the root as it would be after some edits.
pub type Reanalyse<'a> = &'a mut dyn FnMut(&[Edit]) -> Option<Analysis>;

/// The fixes for a finding, the best first.
pub fn resolve(analysis: &Analysis, finding: &Finding, reanalyse: Reanalyse<'_>) -> Vec<Fix> {
    finding.remedies.iter().filter_map(|remedy| resolve_one(analysis, finding, remedy, reanalyse)).collect()
}

/// `None` where the remedy cannot be written, would not help, or would change something else too.
fn resolve_one(analysis: &Analysis, finding: &Finding, remedy: &Remedy, reanalyse: Reanalyse<'_>) -> Option<Fix> {
    let fix = Fix { title: remedy.title.clone(), safe: remedy.safe, edits: Vec::new(), command: None };
    if remedy.action.is_command() {
        return Some(Fix { command: Some(remedy.action.clone()), ..fix });
    }
    let object = analysis.objects.iter().find(|object| Some(object.address()) == finding.address.as_ref());
    let attempt = Attempt { analysis, finding, action: &remedy.action, object: object.map(|object| &**object) };
    let mut tried = Vec::new();
    for (draft, operation) in attempt.drafts() {
        let Some(edits) = draft.edits().filter(|edits| !edits.is_empty() && !tried.contains(edits)) else { continue };
        let after = reanalyse(&edits).filter(|after| attempt.succeeds(operation.as_ref(), after));
        if let Some(after) = after {
            return Some(attempt.with_risks(Fix { edits, ..fix }, operation.as_ref(), &after));
        }
        tried.push(edits);
    }
    None
}

/// One remedy of one finding.
struct Attempt<'a> {
    analysis: &'a Analysis,
    finding: &'a Finding,
    action: &'a Action,
    object: Option<&'a Object>,
}

impl<'a> Attempt<'a> {
    /// The ways to write it, the best first, each with the change to a field that it makes.
    fn drafts(&self) -> Vec<(Draft<'a>, Option<Operation>)> {
        let evaluation = &self.analysis.world.evaluation;
        if let Some(object) = self.object
            && let Some(operation) = Operation::of(object, self.finding, self.action)
        {
            let drafts = fields::drafts(evaluation, object, operation).into_iter();
            let contained = drafts.filter(|(draft, it)| !reach::escapes(evaluation, draft.touched(), &it.verb));
            return contained.map(|(draft, operation)| (draft, Some(operation))).collect();
        }
        let mut draft = Draft::new(evaluation);
        self.write(&mut draft).map(|()| (draft, None)).into_iter().collect()
    }

    fn write(&self, draft: &mut Draft<'a>) -> Option<()> {
        match self.action {
            Action::ForceConflicts => arguments::force_conflicts(draft, self.object?),
            Action::Compute(path) => arguments::compute(draft, self.object?, path),
            Action::Ignore(path) => arguments::ignore(draft, self.object?, path),
            Action::Untype(span) => {
                let expression = site::expression(draft.sources(), *span)?.span;
                draft.surround(expression, "jsondecode(jsonencode(", "))")
            }
            Action::AwaitField(path) => arguments::await_field(draft, self.object?, path),
            Action::CarryOver { .. } | Action::Import => addresses::adopt(draft, self.analysis, self.object?),
            Action::Forget(address) => addresses::forget(draft, address, None),
            Action::Migrate(successor) => refactor::migrate_one(draft, self.analysis, self.object?, successor),
            _ => None,
        }
    }
}
