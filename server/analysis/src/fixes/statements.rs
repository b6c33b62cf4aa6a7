//! Writes `moved` and `removed` blocks, and finds the place for a new top-level block.

use std::fmt::Display;

use kubetf_hcl::files::is_override;
use kubetf_hcl::{Address, Evaluation, ModulePath, Span, write};

use super::configuration::{self, is_same_block};
use super::edit_builder::EditBuilder;

pub(super) fn add_moved(
    builder: &mut EditBuilder,
    neighbour: Option<Span>,
    from: impl Display,
    to: impl Display,
) -> Option<()> {
    let block = write::bracketed("moved {", [format!("from = {from}"), format!("to = {to}")], "}");
    add_block(builder, neighbour, &block)
}

/// Adds a `removed` block that keeps the objects.
pub(super) fn add_removed(
    builder: &mut EditBuilder,
    neighbour: Option<Span>,
    from: impl Display,
) -> Option<()> {
    let lifecycle = write::bracketed("\nlifecycle {", ["destroy = false".into()], "}");
    let block = write::bracketed("removed {", [format!("from = {from}"), lifecycle], "}");
    add_block(builder, neighbour, &block)
}

/// Adds a top-level block after `neighbour`. If there is none, or it is in a JSON or override file,
/// the block goes at the end of the root module's first ordinary file.
pub(super) fn add_block(
    builder: &mut EditBuilder,
    neighbour: Option<Span>,
    block: &str,
) -> Option<()> {
    let sources = builder.sources();
    let root = builder.evaluation.modules.first()?;
    let file_ends = root.files.iter().filter_map(|file| match file.body.blocks.last() {
        Some(last) => Some(last.span),
        None => sources.span_at(&file.source.path, file.source.text.len()),
    });

    let mut places = neighbour.into_iter().chain(file_ends);
    let place = places.find(|span| is_in_ordinary_file(builder, *span))?;
    builder.insert_after(place, block)
}

fn is_in_ordinary_file(builder: &EditBuilder, span: Span) -> bool {
    let Some(location) = builder.sources().locate(span) else { return false };
    builder.sources().generated(span).is_none()
        && builder.is_hcl(&location.file.path)
        && !is_override(&location.file.path)
}

/// The resource's block if that is in the root module, or else the root's `module` block that leads
/// to it.
pub(super) fn neighbour_in_root(evaluation: &Evaluation, address: &Address) -> Option<Span> {
    if !address.module.is_root() {
        return Some(configuration::block_at_depth(evaluation, address, 0)?.span);
    }
    let mut resources = evaluation.resources.iter();
    Some(resources.find(|resource| is_same_block(&resource.address, address))?.block.span)
}

/// The address as its own module spells it.
pub(super) fn module_relative(address: &Address) -> Address {
    Address { module: ModulePath::default(), ..address.clone() }
}
