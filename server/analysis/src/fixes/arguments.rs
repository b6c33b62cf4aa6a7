//! Edits the arguments that say how the provider treats an object, and its `lifecycle`. These edits
//! stay in the resource's own block.

use kubetf_hcl::ast::{Block, ExprKind};
use kubetf_hcl::write::{self, Container};
use kubetf_kubernetes::{FieldPath, Step};
use kubetf_provider::DEFAULT_COMPUTED_FIELDS;

use super::configuration::has_first_label;
use super::edit_builder::EditBuilder;
use super::operation::argument_path;
use crate::object::Object;

pub(super) fn force_conflicts(builder: &mut EditBuilder, object: &Object) -> Option<()> {
    let block = &object.instance().block;
    match object.desired.force_conflicts_argument() {
        (Some(nested), name) => set_in_nested_block(builder, block, nested, name, "true"),
        (None, name) => set(builder, block, name, "true"),
    }
}

pub(super) fn add_computed_field(
    builder: &mut EditBuilder,
    object: &Object,
    path: &str,
) -> Option<()> {
    // Setting the argument replaces its default, so a new argument repeats that.
    let mut initial = DEFAULT_COMPUTED_FIELDS.map(write::quote).to_vec();
    let entry = write::quote(path);
    if !initial.contains(&entry) {
        initial.push(entry.clone());
    }
    extend_list(builder, &object.instance().block, "computed_fields", &entry, &initial.join(", "))
}

pub(super) fn ignore_changes(
    builder: &mut EditBuilder,
    object: &Object,
    path: &FieldPath,
) -> Option<()> {
    let block = &object.instance().block;
    if let Some(entry) = object.desired.ignore_fields_entry(path) {
        let entry = write::quote(&entry);
        return extend_list(builder, block, "ignore_fields", &entry, &entry);
    }

    if has_dynamic_block(block, "lifecycle") {
        return None;
    }
    let entry = traversal(object, &argument_path(object, path)?);
    match block.body.blocks_of("lifecycle").next() {
        Some(lifecycle) => extend_list(builder, lifecycle, "ignore_changes", &entry, &entry),
        None => {
            let list = format!("[{entry}]");
            set_in_nested_block(builder, block, "lifecycle", "ignore_changes", &list)
        }
    }
}

/// Removes entries of `ignore_changes`, and the `lifecycle` block if nothing else is in it.
pub(super) fn stop_ignoring(
    builder: &mut EditBuilder,
    object: &Object,
    positions: &[usize],
) -> Option<()> {
    let lifecycle = object.instance().block.body.block("lifecycle")?;
    let ExprKind::Tuple(entries) = &lifecycle.body.attribute("ignore_changes")?.value.kind else {
        return None;
    };
    if entries.len() != object.instance().lifecycle.ignore_changes.len() {
        return None;
    }
    let has_nothing_else = lifecycle.body.attributes.len() == 1 && lifecycle.body.blocks.is_empty();
    if has_nothing_else && positions.len() == entries.len() {
        return builder.remove(lifecycle.span);
    }
    positions.iter().try_for_each(|position| builder.remove(entries.get(*position)?.span))
}

/// Spells a path for `ignore_changes`: blocks and their arguments after a dot, and the keys of a
/// map in brackets.
fn traversal(object: &Object, path: &FieldPath) -> String {
    let mut text = String::new();
    let mut names = Vec::new();
    for step in &path.0 {
        text += &match step {
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) if names.is_empty() => key.to_string(),
            Step::Key(key) if object.desired.is_nested_block(&names) => format!(".{key}"),
            Step::Key(key) => format!("[{}]", write::quote(key)),
        };
        names.extend(step.as_key());
    }
    text
}

pub(super) fn wait_for_field(builder: &mut EditBuilder, object: &Object, path: &str) -> Option<()> {
    let block = &object.instance().block;
    if has_dynamic_block(block, "wait") {
        return None;
    }
    // The pattern `*` would also match a field that is not set yet.
    let entry = format!("{} = \".+\"", write::quote(path));
    let wait = block.body.blocks_of("wait").next();

    if let Some(fields) = wait.and_then(|wait| wait.body.attribute("fields")) {
        let map = &fields.value;
        return match map.kind {
            ExprKind::Object(_) => builder.append_item(map.span, Container::Object, &entry),
            _ => builder.surround(map.span, "merge(", &format!(", {{ {entry} }})")),
        };
    }

    // The provider takes only one form of waiting at a time.
    let waits_otherwise = block.body.attribute("wait_for").is_some()
        || wait
            .is_some_and(|wait| !wait.body.attributes.is_empty() || !wait.body.blocks.is_empty());
    if waits_otherwise {
        return None;
    }
    set_in_nested_block(builder, block, "wait", "fields", &write::bracketed("{", [entry], "}"))
}

fn set(builder: &mut EditBuilder, block: &Block, name: &str, code: &str) -> Option<()> {
    match block.body.attribute(name) {
        Some(argument) => builder.replace(argument.value.span, code),
        None => builder.add_to_block(block, &format!("{name} = {code}")),
    }
}

/// Sets an argument in the nested block of type `kind`, and adds that block if need be.
pub(super) fn set_in_nested_block(
    builder: &mut EditBuilder,
    block: &Block,
    kind: &str,
    name: &str,
    code: &str,
) -> Option<()> {
    if has_dynamic_block(block, kind) {
        return None;
    }
    match block.body.blocks_of(kind).next() {
        Some(nested) => set(builder, nested, name, code),
        None => {
            let nested = write::bracketed(&format!("{kind} {{"), [format!("{name} = {code}")], "}");
            builder.add_to_block(block, &nested)
        }
    }
}

/// Adds `entry` to a list argument. If the argument is not set, it gets `initial` as its entries.
fn extend_list(
    builder: &mut EditBuilder,
    block: &Block,
    name: &str,
    entry: &str,
    initial: &str,
) -> Option<()> {
    let Some(list) = block.body.attribute(name).map(|argument| &argument.value) else {
        return builder.add_to_block(block, &format!("{name} = [{initial}]"));
    };
    match list.kind {
        ExprKind::Tuple(_) => builder.append_item(list.span, Container::Tuple, entry),
        ExprKind::Null => builder.replace(list.span, &format!("[{initial}]")),
        // Terraform takes only a literal list there.
        _ if name == "ignore_changes" => None,
        _ => builder.surround(list.span, "concat(", &format!(", [{entry}])")),
    }
}

/// Whether `dynamic` may make a block of this type. A second one would then be rejected.
fn has_dynamic_block(block: &Block, kind: &str) -> bool {
    block.body.blocks_of("dynamic").any(|dynamic| has_first_label(dynamic, kind))
}
