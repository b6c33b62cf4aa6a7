//! Carries a live object from one address to another, with `moved`, `removed` and `import` blocks.
//!
//! An `import` is never written without the block that keeps the old address from being destroyed,
//! since that would delete the object.

mod instances;
mod modules;
mod removal;

use kubetf_hcl::{Address, Span};
use rustc_hash::FxHashSet;

use super::configuration;
use super::edit_builder::EditBuilder;
use super::imports::{ImportReason, Imports};
use crate::state_index::StateMatch;
use crate::{Action, Analysis, CheckedObject};
use instances::InstanceMove;
pub(super) use removal::forget;

/// Carries over every instance of the object's block that needs it, and returns what is left to
/// import.
pub(super) fn adopt(
    builder: &mut EditBuilder,
    analysis: &Analysis,
    own: &CheckedObject,
) -> Option<Imports> {
    let mut imports = Imports::default();
    if let StateMatch::Renamed { module: Some(module), is_forgotten: false, .. } = &own.state_match
    {
        modules::write_moves(builder, analysis, module)?;
        return Some(imports);
    }

    let mut moves = Vec::new();
    let mut reason = None;
    let mut handled = FxHashSet::default();
    for object in analysis.objects_of_block(own.instance().block.header) {
        let Some(adoption) = proposed_adoption(object) else { continue };
        // An instance moves once, however many objects it has.
        if !handled.insert(object.address()) {
            continue;
        }
        match adoption {
            Adoption::From(from) if from.resource_type == object.address().resource_type => {
                moves.push(InstanceMove { from, to: object.instance() });
            }
            Adoption::From(from) => {
                forget(builder, from, Some(object.instance()))?;
                reason = Some(ImportReason::NewType);
            }
            Adoption::Import if matches!(object.state_match, StateMatch::Renamed { .. }) => {
                reason = Some(ImportReason::NewType);
            }
            Adoption::Import => reason = reason.or(Some(ImportReason::Unmanaged)),
        }
    }

    instances::write_moves(builder, analysis, &moves)?;
    if let Some(reason) = reason {
        imports.add(analysis, own, own.desired.clone(), reason)?;
    }
    Some(imports)
}

/// How the checks propose to bring an object to its address.
enum Adoption<'a> {
    /// The state holds it at this other address.
    From(&'a Address),
    Import,
}

fn proposed_adoption(object: &CheckedObject) -> Option<Adoption<'_>> {
    for proposed in object.findings.iter().flat_map(|finding| &finding.fixes) {
        if let Action::AddMovedOrImport { from } = &proposed.action {
            return Some(Adoption::From(from));
        }
        if proposed.action == Action::AddImport {
            return Some(Adoption::Import);
        }
    }
    None
}

/// Takes out a `moved` block across types and forgets its source. Returns what is left to import.
pub(super) fn replace_move(
    builder: &mut EditBuilder,
    analysis: &Analysis,
    header: Span,
    from: &Address,
    to: &Address,
) -> Option<Imports> {
    let modules = builder.evaluation.modules.iter();
    let mut moved_blocks = modules.flat_map(|module| configuration::blocks_of(module, "moved"));
    let moved = moved_blocks.find(|block| block.header == header)?;
    let successor = analysis.objects.iter().find(|object| object.address().without_key() == *to)?;

    builder.remove(moved.span)?;
    forget(builder, from, Some(successor.instance()))?;
    let mut imports = Imports::default();
    imports.add(analysis, successor, successor.desired.clone(), ImportReason::NewType)?;
    Some(imports)
}
