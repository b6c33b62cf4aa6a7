//! Turns a proposed fix into text edits.
//!
//! [`candidate`] writes each way to make the edit. A candidate becomes a fix only if a second
//! analysis bears it out, both in the current unit ([`verify`], [`risks`]) and in every other unit
//! that reads the edited text ([`other_units`]).

mod addresses;
mod arguments;
mod candidate;
mod compare;
pub(crate) mod configuration;
mod context;
mod culprits;
mod dependents;
pub(crate) mod edit_builder;
mod fields;
mod harm;
mod imports;
pub(crate) mod migration;
mod moves;
mod operation;
mod other_units;
pub mod rename;
mod risks;
mod safe_fixes;
mod safety;
mod statements;
mod syntax;
mod trial;
mod values;
mod verify;
mod yaml_editor;

#[cfg(test)]
pub(crate) mod tests;

pub use crate::text_edit::{EditSet, TextEdit};
use crate::unit::UnitLookup;
use crate::{Action, CheckedObject, Command, Finding, ProposedFix};
use candidate::Candidate;
use context::FixContext;
use edit_builder::EditBuilder;
pub(crate) use imports::is_importable;
use imports::{ImportReason, Imports};
use migration::Migration;
pub use safe_fixes::safe_fixes;
use trial::{Attempt, Trial};

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub title: String,
    /// A safe fix changes nothing that the user meant, so `check --fix` takes it.
    pub safe: bool,
    /// The edits of one file are in order, and none overlaps another.
    pub edits: Vec<TextEdit>,
    /// The command to run, for a fix that edits nothing.
    pub command: Option<Command>,
}

/// The fixes for a finding of the current unit, the best first.
pub fn resolve(units: &dyn UnitLookup, finding: &Finding) -> Vec<Fix> {
    finding.fixes.iter().filter_map(|proposed| resolve_one(units, finding, proposed).ok()).collect()
}

/// Why a proposed fix is not offered.
#[derive(Clone, Copy, Debug)]
enum Refusal {
    CannotBeWritten,
    /// The finding would remain, another would appear, or something else would change.
    FailsVerification,
    MayReplaceForOtherInputs,
    HarmsAnotherUnit,
}

/// Gives the last candidate's refusal if none of them serves.
fn resolve_one(
    units: &dyn UnitLookup,
    finding: &Finding,
    proposed: &ProposedFix,
) -> Result<Fix, Refusal> {
    if let Action::Run(command) = &proposed.action {
        return Ok(Fix {
            title: proposed.title.clone(),
            safe: proposed.safe,
            edits: Vec::new(),
            command: Some(command.clone()),
        });
    }

    let cx = FixContext::new(units, finding, proposed);
    let mut tried = Vec::new();
    let mut best = Err(Refusal::CannotBeWritten);
    for candidate in candidate::all(&cx) {
        if candidate.edits.is_empty() || tried.contains(&candidate.edits) {
            continue;
        }
        tried.push(candidate.edits.clone());
        match judge(cx, candidate) {
            Ok(Judged { fix, has_side_effects: false }) => return Ok(fix),
            // A later candidate may leave the other units alone.
            judged if best.is_err() => best = judged.map(|judged| judged.fix),
            _ => {}
        }
    }
    best
}

struct Judged {
    fix: Fix,
    /// The fix also changes the objects of another unit.
    has_side_effects: bool,
}

fn judge(cx: FixContext, candidate: Candidate) -> Result<Judged, Refusal> {
    let attempts = [&Attempt { cx, candidate }];
    let candidate = &attempts[0].candidate;
    let trial = Trial::run(cx.units, &attempts, &candidate.edits)?;
    let label = risks::assess(&cx, candidate, &trial.verified_pairs()?)
        .ok_or(Refusal::MayReplaceForOtherInputs)?;
    let impact = trial.impact_on_other_units()?;

    let fix = Fix {
        title: label.title + &impact.title_suffix(),
        safe: label.safe && !impact.has_side_effects,
        edits: candidate.edits.clone(),
        command: None,
    };
    Ok(Judged { fix, has_side_effects: impact.has_side_effects })
}

/// Makes one fix of migrations that no finding has proposed. Returns `None` if they would lose an
/// object in some unit.
pub(crate) fn resolve_migrations(
    units: &dyn UnitLookup,
    title: String,
    migrations: &[Migration<'_>],
) -> Option<Fix> {
    let current = units.current();
    let mut builder = EditBuilder::new(&current.analysis().input.evaluation);
    let mut imports = Imports::default();
    for migration in migrations {
        migration.write(&mut builder, &mut imports)?;
    }
    resolve_addresses(units, title, Candidate::for_addresses(units, builder, imports)?)
}

/// Makes one fix that imports the blocks of all these objects, which are unmanaged.
pub(crate) fn resolve_imports(
    units: &dyn UnitLookup,
    title: String,
    objects: &[&CheckedObject],
) -> Option<Fix> {
    let analysis = units.current().analysis();
    let mut imports = Imports::default();
    for object in objects {
        imports.add(analysis, object, object.desired.clone(), ImportReason::Unmanaged)?;
    }
    let builder = EditBuilder::new(&analysis.input.evaluation);
    resolve_addresses(units, title, Candidate::for_addresses(units, builder, imports)?)
}

fn resolve_addresses(units: &dyn UnitLookup, title: String, candidate: Candidate) -> Option<Fix> {
    let current = units.current();
    let after = current.analyse_with(&candidate.edits)?;
    let pairs = compare::pair_objects(current.analysis(), &after)?;
    if !verify::keeps_every_object(current, &candidate, &after, &pairs) {
        return None;
    }
    let impact = other_units::impact(units, &[&candidate], &candidate.edits, &after)?;
    let title = title + &impact.title_suffix();
    Some(Fix { title, safe: false, edits: candidate.edits, command: None })
}
