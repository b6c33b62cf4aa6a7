//! Fixes that change how the provider treats an object: its own arguments and `lifecycle`. They
//! stay in its block.

use kubetf_hcl::ast::{Block, ExprKind};
use kubetf_hcl::write::{self, Container};
use kubetf_kubernetes::{FieldPath, Step};
use kubetf_provider::{Family, flat_path};

use super::edit_builder::EditBuilder;
use super::{operation, syntax};
use crate::object::Object;

pub(super) fn force_conflicts(draft: &mut EditBuilder<'_>, object: &Object) -> Option<()> {
    let block = &object.instance().block;
    match object.desired.family {
        Family::Manifest => set(draft, block, Some("field_manager"), "force_conflicts", "true"),
        Family::Kubectl => set(draft, block, None, "force_conflicts", "true"),
        Family::Typed | Family::Partial => set(draft, block, None, "force", "true"),
    }
}

pub(super) fn add_computed_field(
    draft: &mut EditBuilder<'_>,
    object: &Object,
    path: &str,
) -> Option<()> {
    // Setting the argument replaces its default, so a new one repeats that.
    let mut paths = vec!["metadata.annotations", "metadata.labels"];
    if !paths.contains(&path) {
        paths.push(path);
    }
    let paths: Vec<_> = paths.into_iter().map(write::quote).collect();
    extend_list(
        draft,
        &object.instance().block,
        "computed_fields",
        &write::quote(path),
        &paths.join(", "),
    )
}

pub(super) fn ignore_changes(
    draft: &mut EditBuilder<'_>,
    object: &Object,
    path: &FieldPath,
) -> Option<()> {
    let block = &object.instance().block;
    if object.desired.family == Family::Kubectl {
        let entry = write::quote(&flat_path(path));
        return extend_list(draft, block, "ignore_fields", &entry, &entry);
    }
    let entry = traversal(object, &operation::spell(object, path, None)?.0);
    match only_block(block, "lifecycle")? {
        Some(lifecycle) => extend_list(draft, lifecycle, "ignore_changes", &entry, &entry),
        None => set(draft, block, Some("lifecycle"), "ignore_changes", &format!("[{entry}]")),
    }
}

/// As `ignore_changes` spells a path: blocks and their arguments after a dot, and a map's keys in
/// brackets.
fn traversal(object: &Object, path: &FieldPath) -> String {
    let (mut text, mut names) = (String::new(), Vec::new());
    for step in &path.0 {
        let is_in_block = names.is_empty()
            || kubetf_provider::typed::is_block(&object.address().resource_type, &names);
        text += &match step {
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) if names.is_empty() => key.to_string(),
            Step::Key(key) if is_in_block => format!(".{key}"),
            Step::Key(key) => format!("[{}]", write::quote(key)),
        };
        names.extend(step.as_key());
    }
    text
}

pub(super) fn wait_for_field(
    draft: &mut EditBuilder<'_>,
    object: &Object,
    path: &str,
) -> Option<()> {
    let block = &object.instance().block;
    // `*` also matches a field that is not set yet.
    let entry = format!("{} = \".+\"", write::quote(path));
    let wait = only_block(block, "wait")?;
    let Some(fields) = wait.and_then(|wait| wait.body.attribute("fields")) else {
        // The provider takes one form of waiting at a time.
        let waits_otherwise = wait
            .is_some_and(|wait| !wait.body.attributes.is_empty() || !wait.body.blocks.is_empty());
        let is_free = !waits_otherwise && block.body.attribute("wait_for").is_none();
        return is_free.then(|| {
            set(draft, block, Some("wait"), "fields", &write::bracketed("{", [entry], "}"))
        })?;
    };
    if !matches!(fields.value.kind, ExprKind::Object(_)) {
        return draft.surround(fields.value.span, "merge(", &format!(", {{ {entry} }})"));
    }
    draft
        .hcl_editor_at(fields.value.span)
        .map(|(editor, range)| editor.append_item(range, Container::Object, &entry))
}

/// Sets an argument of `block`, or of the block `inside` it, which is added if need be.
pub(crate) fn set(
    draft: &mut EditBuilder<'_>,
    block: &Block,
    inside: Option<&str>,
    name: &str,
    code: &str,
) -> Option<()> {
    let argument = format!("{name} = {code}");
    let Some(kind) = inside else {
        return match block.body.attribute(name) {
            Some(attribute) => draft.replace(attribute.value.span, code),
            None => add_to_block(draft, block, &argument),
        };
    };
    match only_block(block, kind)? {
        Some(inner) => set(draft, inner, None, name, code),
        None => {
            add_to_block(draft, block, &write::bracketed(&format!("{kind} {{"), [argument], "}"))
        }
    }
}

/// An argument goes with the other arguments, and a block at the end.
pub(crate) fn add_to_block(draft: &mut EditBuilder<'_>, block: &Block, member: &str) -> Option<()> {
    let first_block = block.body.blocks.first().filter(|_| !write::is_block(member));
    let before_blocks = first_block
        .and_then(|first| block.body.attributes.iter().rfind(|it| it.name.span < first.span));
    match before_blocks {
        Some(last) => draft
            .hcl_editor_at(syntax::attribute_span(last))
            .map(|(editor, range)| editor.insert_after(range, member)),
        None => draft
            .hcl_editor_at(block.span)
            .map(|(editor, range)| editor.append_item(range, Container::Block, member)),
    }
}

/// Adds `entry` to a list argument, or adds the argument with `initial` as its entries.
fn extend_list(
    draft: &mut EditBuilder<'_>,
    block: &Block,
    name: &str,
    entry: &str,
    initial: &str,
) -> Option<()> {
    let Some(list) = block.body.attribute(name).map(|attribute| &attribute.value) else {
        return add_to_block(draft, block, &format!("{name} = [{initial}]"));
    };
    match list.kind {
        ExprKind::Tuple(_) => draft
            .hcl_editor_at(list.span)
            .map(|(editor, at)| editor.append_item(at, Container::Tuple, entry)),
        ExprKind::Null => draft.replace(list.span, &format!("[{initial}]")),
        _ if name == "ignore_changes" => None,
        _ => draft.surround(list.span, "concat(", &format!(", [{entry}])")),
    }
}

/// `None` where `dynamic` may make such a block, since a second one would be refused.
fn only_block<'b>(block: &'b Block, kind: &'b str) -> Option<Option<&'b Block>> {
    let is_dynamic = block
        .body
        .blocks_of("dynamic")
        .any(|it| it.labels.first().is_some_and(|label| label.text == kind));
    (!is_dynamic).then(|| block.body.blocks_of(kind).next().map(|inner| &**inner))
}
