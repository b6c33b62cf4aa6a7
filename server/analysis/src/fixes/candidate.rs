//! Writes the candidates for a proposed fix: each way to make it in the text, not yet verified.

use std::ops::Range;
use std::path::PathBuf;

use super::context::FixContext;
use super::dependents::{self, Coverage};
use super::edit_builder::EditBuilder;
use super::imports::Imports;
use super::operation::Operation;
use super::{addresses, arguments, fields, migration, safety, syntax};
use crate::text_edit::TextEdit;
use crate::unit::UnitLookup;
use crate::{Action, Code};

/// Until an object is carried over, apply would delete it or fail, so the checks do not say how its
/// fields differ. These findings can therefore appear once it is.
const FIELD_DIFF_CODES: &[Code] =
    &[Code::Drift, Code::SsaConflict, Code::ImmutableField, Code::PerpetualDiff];

pub(super) struct Candidate {
    pub edits: Vec<TextEdit>,
    pub change: Change,
    /// A new finding with one of these codes does not count against the fix. It is what the fix
    /// says that it does, or what the fix brings to light.
    pub expected_codes: &'static [Code],
}

pub(super) enum Change {
    Field(FieldChange),
    /// The fix edits the resource's own arguments, and leaves the object as it is.
    Arguments {
        /// The title must say so if the block has several instances.
        applies_to_all_instances: bool,
    },
    /// The fix changes the addresses at which a state holds objects.
    Addresses(Imports),
}

pub(super) struct FieldChange {
    /// The code of the finding that the change resolves.
    pub code: Code,
    pub operation: Operation,
    /// The expressions and blocks whose values change.
    pub touched: Vec<(PathBuf, Range<usize>)>,
    /// Whether a block that has no instances today reads the edited text.
    pub reaches_unused_block: bool,
}

impl Candidate {
    /// Completes the edits in `builder` with the `import` blocks.
    pub fn for_addresses(
        units: &dyn UnitLookup,
        builder: EditBuilder<'_>,
        imports: Imports,
    ) -> Option<Candidate> {
        let edits = imports.write(units, builder)?;
        Some(Candidate { edits, change: Change::Addresses(imports), expected_codes: &[] })
    }

    fn for_arguments(
        builder: EditBuilder<'_>,
        applies_to_all_instances: bool,
    ) -> Option<Candidate> {
        let change = Change::Arguments { applies_to_all_instances };
        Some(Candidate { edits: builder.edits()?, change, expected_codes: &[] })
    }

    fn expecting(self, expected_codes: &'static [Code]) -> Candidate {
        Candidate { expected_codes, ..self }
    }

    pub fn field_change(&self) -> Option<&FieldChange> {
        match &self.change {
            Change::Field(change) => Some(change),
            Change::Arguments { .. } | Change::Addresses(_) => None,
        }
    }

    pub fn imports(&self) -> Option<&Imports> {
        match &self.change {
            Change::Addresses(imports) => Some(imports),
            Change::Field(_) | Change::Arguments { .. } => None,
        }
    }
}

/// The candidates for the proposed fix, the best first.
pub(super) fn all(cx: &FixContext) -> Vec<Candidate> {
    try_all(cx).unwrap_or_default()
}

fn try_all(cx: &FixContext) -> Option<Vec<Candidate>> {
    let mut builder = EditBuilder::new(cx.evaluation());
    let only = match &cx.proposed.action {
        Action::EditField(..)
        | Action::EncodeStringData
        | Action::RenameAt(..)
        | Action::RemoveAt(_)
        | Action::SetAt(..)
        | Action::InsertAt(..)
        | Action::InsertBlockAt(..) => return field_candidates(cx),

        Action::Wrap(span, before, after) => {
            let expression = syntax::expression(builder.sources(), *span)?;
            builder.surround(expression.span, before, after)?;
            Candidate::for_arguments(builder, false)?
        }
        Action::ForceConflicts => {
            arguments::force_conflicts(&mut builder, cx.object?)?;
            Candidate::for_arguments(builder, true)?.expecting(&[Code::Drift])
        }
        Action::AddComputedField(path) => {
            arguments::add_computed_field(&mut builder, cx.object?, path)?;
            Candidate::for_arguments(builder, true)?
        }
        Action::IgnoreChanges(path) => {
            arguments::ignore_changes(&mut builder, cx.object?, path)?;
            Candidate::for_arguments(builder, true)?
        }
        Action::StopIgnoring(positions) => {
            arguments::stop_ignoring(&mut builder, cx.object?, positions)?;
            Candidate::for_arguments(builder, true)?
        }
        Action::AddWaitField(path) => {
            arguments::wait_for_field(&mut builder, cx.object?, path)?;
            Candidate::for_arguments(builder, false)?
        }

        Action::AddMovedOrImport { .. } | Action::AddImport => {
            let imports = addresses::adopt(&mut builder, cx.analysis, cx.object?)?;
            Candidate::for_addresses(cx.units, builder, imports)?.expecting(FIELD_DIFF_CODES)
        }
        Action::ReplaceMove { header, from } => {
            let to = cx.finding.address.as_ref()?;
            let imports = addresses::replace_move(&mut builder, cx.analysis, *header, from, to)?;
            Candidate::for_addresses(cx.units, builder, imports)?.expecting(FIELD_DIFF_CODES)
        }
        Action::AddRemoved(address) => {
            addresses::forget(&mut builder, address, None)?;
            Candidate::for_addresses(cx.units, builder, Imports::default())?
        }
        Action::Migrate(successor) => {
            let imports = migration::migrate_one(&mut builder, cx.analysis, cx.object?, successor)?;
            Candidate::for_addresses(cx.units, builder, imports)?
        }

        // A command edits nothing.
        Action::Run(_) => return None,
    };
    Some(vec![only])
}

fn field_candidates(cx: &FixContext) -> Option<Vec<Candidate>> {
    let evaluation = cx.evaluation();
    let object = cx.object?;
    let proposed = Operation::of(object, cx.finding, &cx.proposed.action)?;

    let mut candidates = Vec::new();
    for (builder, operation) in fields::write(evaluation, object, proposed, is_unit_specific(cx)) {
        let coverage = dependents::coverage(cx.analysis, builder.touched(), &operation.edit);
        if coverage == Coverage::Unanalysed {
            continue;
        }
        let Some(edits) = builder.edits() else { continue };
        let touched = builder.touched().iter().filter_map(|span| evaluation.sources.locate(*span));
        let change = Change::Field(FieldChange {
            code: cx.finding.code,
            operation,
            touched: touched.map(|location| (location.file.path.clone(), location.range)).collect(),
            reaches_unused_block: coverage == Coverage::UnusedBlock,
        });
        candidates.push(Candidate { edits, change, expected_codes: &[] });
    }

    // A candidate that keeps the variables in play is better than one that writes over them.
    candidates.sort_by_cached_key(|candidate| {
        candidate.field_change().is_some_and(|change| {
            safety::drops_an_input(evaluation, &change.operation, &candidate.edits)
        })
    });
    Some(candidates)
}

/// A value from the cluster or the state is right for one unit only. Text that is invalid is
/// invalid in all of them.
fn is_unit_specific(cx: &FixContext) -> bool {
    let is_invalid_text = matches!(
        cx.finding.code,
        Code::UnknownField
            | Code::UnknownValue
            | Code::MissingField
            | Code::WrongType
            | Code::InvalidValue
            | Code::WaitField
    );
    !is_invalid_text && !cx.proposed.safe
}
