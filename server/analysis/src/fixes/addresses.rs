//! `moved` and `removed` blocks, which carry a live object from one address to another.
//!
//! An `import` is never written without what stops the old address from being destroyed, since that
//! would delete the object.

mod modules;

use std::collections::BTreeSet;
use std::path::PathBuf;

use kubetf_hcl::ast::Block;
use kubetf_hcl::evaluation::{Module, MoveEndpoint};
use kubetf_hcl::files::is_override;
use kubetf_hcl::{Address, Evaluation, InstanceKey, Location, ModulePath, Span, write};

use super::edit_builder::EditBuilder;
use super::imports::{ImportReason, Imports};
use super::{arguments, syntax};
use crate::state_index::StateMatch;
use crate::{Action, Analysis, CheckedObject};

/// Carries over every instance of the object's block that needs it, and gives what is left to
/// import.
pub(super) fn adopt(
    draft: &mut EditBuilder<'_>,
    analysis: &Analysis,
    own: &CheckedObject,
) -> Option<Imports> {
    let mut imports = Imports::default();
    if let StateMatch::Renamed { module: Some(module), is_forgotten: false, .. } = &own.state_match
    {
        modules::carry_over(draft, analysis, module)?;
        return Some(imports);
    }
    let (mut moves, mut cause) = (Vec::new(), None);
    for object in objects_of_block(analysis, &own.instance().block) {
        let mut actions =
            object.findings.iter().flat_map(|finding| &finding.fixes).map(|remedy| &remedy.action);
        match actions
            .find(|action| matches!(action, Action::AddMovedOrImport { .. } | Action::AddImport))
        {
            Some(Action::AddMovedOrImport { from })
                if from.resource_type == object.address().resource_type =>
            {
                moves.push((from, object));
            }
            Some(Action::AddMovedOrImport { from }) => {
                forget(draft, from, Some(object))?;
                cause = Some(ImportReason::NewType);
            }
            Some(_) if matches!(object.state_match, StateMatch::Renamed { .. }) => {
                cause = Some(ImportReason::NewType)
            }
            Some(_) => cause = cause.or(Some(ImportReason::Unmanaged)),
            None => {}
        }
    }
    write_moves(draft, analysis, &moves)?;
    if let Some(cause) = cause {
        imports.add(analysis, own, own.desired.clone(), cause)?;
    }
    Some(imports)
}

/// Takes out a `moved` block across types and forgets its source. Gives what is left to import.
pub(super) fn replace_move(
    draft: &mut EditBuilder<'_>,
    analysis: &Analysis,
    header: Span,
    from: &Address,
    to: &Address,
) -> Option<Imports> {
    let files = draft.evaluation.modules.iter().flat_map(|module| &module.files);
    let moved =
        files.flat_map(|file| file.body.blocks_of("moved")).find(|block| block.header == header)?;
    let heir = analysis.objects.iter().find(|object| object.address().without_key() == *to)?;
    draft.remove(moved.span)?;
    forget(draft, from, Some(heir))?;
    let mut imports = Imports::default();
    imports.add(analysis, heir, heir.desired.clone(), ImportReason::NewType)?;
    Some(imports)
}

pub(crate) fn objects_of_block<'a>(
    analysis: &'a Analysis,
    block: &'a Block,
) -> impl Iterator<Item = &'a CheckedObject> + Clone {
    analysis.objects.iter().map(|object| &**object).filter(|object| object.header() == block.header)
}

fn write_moves(
    draft: &mut EditBuilder<'_>,
    analysis: &Analysis,
    moves: &[(&Address, &CheckedObject)],
) -> Option<()> {
    let evaluation = draft.evaluation;
    // With no key on either side, `moved` speaks of the whole block, and Terraform refuses it while
    // that is there.
    let takes_block = |from: &Address, to: &Address| {
        to.key == InstanceKey::None
            && evaluation.resources.iter().any(|resource| resource.address == *from)
    };
    if moves
        .iter()
        .any(|(from, to)| removal_of(evaluation, from).is_some() || takes_block(from, to.address()))
    {
        return None;
    }
    let is_whole = is_whole_block(analysis, moves);
    for (from, object) in moves {
        let to = object.address();
        let (from, to) = match is_whole {
            true => (from.without_key(), to.without_key()),
            false => ((*from).clone(), to.clone()),
        };
        // A block in a module speaks for all its instances, which only a rename of the whole
        // resource may do.
        let is_alone = || {
            evaluation
                .modules
                .iter()
                .filter(|it| Some(&it.folder) == folder_of(evaluation, &to.module))
                .count()
                == 1
        };
        let is_beside = from.module == to.module
            && object.instance().remote_call.is_none()
            && (is_whole || is_alone());
        let spell = |address: &Address| {
            if is_beside { module_relative(address) } else { address.to_string() }
        };
        let neighbour = if is_beside {
            Some(object.instance().block.span)
        } else {
            anchor_in_root(evaluation, &to)
        };
        add_block(draft, neighbour, &moved_block(&spell(&from), &spell(&to)))?;
    }
    let crossings: BTreeSet<_> =
        moves.iter().map(|(from, object)| (&from.module, &object.address().module)).collect();
    for (from, to) in crossings.into_iter().filter(|(from, to)| from != to) {
        modules::move_other_resources(draft, analysis, from, to)?;
    }
    Some(())
}

/// Whether one `moved` block without keys does just these moves. Terraform skips it if the new
/// address holds anything.
fn is_whole_block(analysis: &Analysis, moves: &[(&Address, &CheckedObject)]) -> bool {
    let Ok(state) = &analysis.input.state else { return false };
    let held = |block: &Address| {
        state.instances.keys().filter(|it| it.with_key(block.key.clone()) == *block).count()
    };
    let sources: BTreeSet<_> =
        moves.iter().map(|(from, _)| module_relative(&from.without_key())).collect();
    sources.len() == 1
        && moves.iter().all(|(from, object)| {
            let leaving =
                moves.iter().filter(|(other, _)| other.without_key() == from.without_key()).count();
            from.key == object.address().key
                && !is_configured(&analysis.input.evaluation, from)
                && held(from) <= leaving
                && held(object.address()) == 0
        })
}

/// Drops `address` from the state and keeps its object. `heir` is the instance that takes it over.
pub(super) fn forget(
    draft: &mut EditBuilder<'_>,
    address: &Address,
    heir: Option<&CheckedObject>,
) -> Option<()> {
    let evaluation = draft.evaluation;
    let in_root = heir.and_then(|heir| anchor_in_root(evaluation, heir.address()));
    if let Some(removal) = removal_of(evaluation, address) {
        return arguments::set(draft, removal?, Some("lifecycle"), "destroy", "false");
    }
    if is_configured(evaluation, address) {
        // `removed` takes no keys and no block that is still there, so the instance first gets an
        // address of its own.
        let name = crate::convert::snake_case(&format!(
            "{}_{}{}_released",
            address.module, address.name, address.key
        ));
        let spare = format!("{}.{name}", address.resource_type);
        // With no key on either side, `moved` would speak of the whole block.
        let key = if address.key == InstanceKey::None { "[0]" } else { "" };
        add_block(draft, in_root, &moved_block(&address.to_string(), &format!("{spare}{key}")))?;
        return add_block(draft, in_root, &removed_block(&spare));
    }
    // Inside the module it also protects the objects of other roots that call it.
    let own_module = heir.filter(|heir| {
        heir.instance().remote_call.is_none()
            && call_names(&heir.address().module) == call_names(&address.module)
    });
    let block = Address {
        key: InstanceKey::None,
        module: without_keys(&address.module),
        ..address.clone()
    };
    match own_module {
        Some(heir) => add_block(
            draft,
            Some(heir.instance().block.span),
            &removed_block(&module_relative(&block)),
        ),
        None => add_block(draft, in_root, &removed_block(&block.to_string())),
    }
}

fn moved_block(from: &str, to: &str) -> String {
    write::bracketed("moved {", [format!("from = {from}"), format!("to = {to}")], "}")
}

pub(crate) fn removed_block(from: &str) -> String {
    let lifecycle = write::bracketed("\nlifecycle {", ["destroy = false".into()], "}");
    write::bracketed("removed {", [format!("from = {from}"), lifecycle], "}")
}

pub(crate) fn is_imported(evaluation: &Evaluation, address: &Address) -> bool {
    evaluation.imports.iter().any(|import| crate::state_index::may_match(&import.to, address))
}

/// Adds a top-level block after `neighbour`, or else at the end of the root's first file.
pub(crate) fn add_block(
    draft: &mut EditBuilder<'_>,
    neighbour: Option<Span>,
    block: &str,
) -> Option<()> {
    let is_plain = |at: Location| draft.is_hcl(&at.file.path) && !is_override(&at.file.path);
    let root = draft.evaluation.modules.first()?;
    let ends = root.files.iter().filter_map(|file| match file.body.blocks.last() {
        Some(last) => Some(last.span),
        None => draft.sources().span_at(&file.source.path, file.source.text.len()),
    });
    let place = neighbour
        .into_iter()
        .chain(ends)
        .find(|span| draft.sources().locate(*span).is_some_and(is_plain))?;
    draft.hcl_editor_at(place).map(|(editor, range)| editor.insert_after(range, block))
}

/// The resource's block if that is in the root, or else the root's `module` block that leads to it.
pub(super) fn anchor_in_root(evaluation: &Evaluation, address: &Address) -> Option<Span> {
    let block = match address.module.0.first() {
        Some(step) => {
            &evaluation
                .calls
                .iter()
                .find(|call| call.caller.is_root() && call.name == step.name)?
                .block
        }
        None => {
            &evaluation
                .resources
                .iter()
                .find(|resource| is_same_block(&resource.address, address))?
                .block
        }
    };
    Some(block.span)
}

/// `Some` if a `removed` block names the address's resource, with that block if it can be told.
fn removal_of<'a>(evaluation: &'a Evaluation, address: &Address) -> Option<Option<&'a Block>> {
    let names_it = |from: &MoveEndpoint| matches!(from, MoveEndpoint::Resource(it) if is_same_block(it, address));
    evaluation.removals.iter().find(|removal| names_it(&removal.from))?;
    let is_written =
        |module: &&Module| call_names(&address.module).starts_with(&call_names(&module.path));
    let files = evaluation.modules.iter().filter(is_written).flat_map(|module| &module.files);
    let mut blocks = files.flat_map(|file| file.body.blocks_of("removed"));
    let ending = [address.resource_type.as_str(), address.name.as_str()];
    let is_it = |block: &Block| {
        Some(syntax::references(&block.body.attribute("from")?.value).first()?.ends_with(&ending))
    };
    Some(blocks.find(|block| is_it(block) == Some(true)).map(|block| &**block))
}

/// Whether the address's block is written, or may be in a module that has no instance to look into.
fn is_configured(evaluation: &Evaluation, address: &Address) -> bool {
    let wanted = call_names(&address.module);
    let is_unseen = evaluation.calls.iter().any(|call| {
        let called = [call_names(&call.caller), vec![call.name.as_str()]].concat();
        wanted.starts_with(&called)
            && !evaluation.modules.iter().any(|module| call_names(&module.path) == called)
    });
    is_unseen
        || evaluation.resources.iter().any(|resource| is_same_block(&resource.address, address))
}

fn is_same_block(a: &Address, b: &Address) -> bool {
    (a.mode, &a.resource_type, &a.name) == (b.mode, &b.resource_type, &b.name)
        && call_names(&a.module) == call_names(&b.module)
}

fn folder_of<'a>(evaluation: &'a Evaluation, path: &ModulePath) -> Option<&'a PathBuf> {
    evaluation.modules.iter().find(|module| module.path == *path).map(|module| &module.folder)
}

/// The address as its own module spells it.
fn module_relative(address: &Address) -> String {
    Address { module: ModulePath::default(), ..address.clone() }.to_string()
}

pub(crate) fn call_names(path: &ModulePath) -> Vec<&str> {
    path.0.iter().map(|step| step.name.as_str()).collect()
}

fn without_keys(path: &ModulePath) -> ModulePath {
    path.0
        .iter()
        .fold(ModulePath::default(), |path, step| path.child(step.name.clone(), InstanceKey::None))
}
