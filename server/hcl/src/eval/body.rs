//! A block's body as an object: arguments by name, and nested blocks, `dynamic` ones expanded, as a
//! list for each type.

use smol_str::SmolStr;

use super::collections::{elements, has_known_elements};
use super::expansion::iterator;
use super::frame::{Frame, RaisedError, unknown_from};
use crate::ast::Block;
use crate::limits::STEP;
use crate::module::statements::provider_name;
use crate::span::Span;
use crate::value::{Entry, ListKind, Value};

/// The nested blocks of one type.
struct BlockGroup {
    name: SmolStr,
    header: Span,
    items: Vec<Value>,
    is_open: bool,
}

impl Frame<'_, '_> {
    /// Leaves out the arguments and blocks that `meta` names.
    pub fn body(&mut self, block: &Block, meta: &[&str]) -> Value {
        self.nested(block.header, |frame| frame.body_object(block, block.header, meta))
    }

    fn body_object(&mut self, block: &Block, origin: Span, meta: &[&str]) -> Value {
        let mut entries = Vec::with_capacity(block.body.attributes.len() + block.body.blocks.len());
        for attribute in block
            .body
            .attributes
            .iter()
            .filter(|attribute| !meta.contains(&attribute.name.text.as_str()))
        {
            let (name, expr) = (&attribute.name, &attribute.value);
            entries.push(Entry {
                key: name.text.clone(),
                key_span: name.span,
                value_span: expr.span,
                value: self.eval(expr),
            });
        }
        let mut groups = Vec::new();
        for nested in
            block.body.blocks.iter().filter(|nested| !meta.contains(&nested.kind.text.as_str()))
        {
            match nested.labels.first() {
                Some(label) if nested.kind.text == "dynamic" => {
                    self.expand_dynamic(
                        nested,
                        find_or_add_group(&mut groups, &label.text, nested.header),
                    );
                }
                _ => find_or_add_group(&mut groups, &nested.kind.text, nested.header)
                    .items
                    .push(self.body(nested, &[])),
            }
        }
        entries.extend(
            groups.into_iter().filter(|group| group.is_open || !group.items.is_empty()).map(
                |group| {
                    let kind = if group.is_open { ListKind::OpenBlocks } else { ListKind::Blocks };
                    let value = Value::list(kind, group.items, group.header);
                    Entry {
                        key: group.name,
                        key_span: group.header,
                        value_span: group.header,
                        value,
                    }
                },
            ),
        );
        self.bounded(Value::object(entries, block.body.has_syntax_errors, origin))
    }

    fn expand_dynamic(&mut self, dynamic: &Block, group: &mut BlockGroup) {
        let (Some(for_each), Some(content)) =
            (dynamic.body.attribute("for_each"), dynamic.body.blocks_of("content").next())
        else {
            group.is_open = true;
            return;
        };
        let renamed =
            dynamic.body.attribute("iterator").and_then(|iterator| provider_name(&iterator.value));
        let name = renamed.map_or_else(|| group.name.clone(), |renamed| renamed.name);
        let faults = self.raised.len();
        let collection = self.collection(&for_each.value);
        let unknown = (!has_known_elements(&collection))
            .then(|| unknown_from(&collection, for_each.value.span));
        group.is_open |= unknown.is_some();
        // Terraform never reaches the content, whose values are then often stand-ins for what is
        // switched off.
        let unknown =
            unknown.filter(|_| !self.raised[faults..].iter().any(RaisedError::fails_in_terraform));
        for value in elements(&collection)
            .map(|element| iterator(element, for_each.name.span))
            .chain(unknown)
        {
            if self.charge_or_unknown(STEP, for_each.value.span).is_err() {
                group.is_open = true;
                return;
            }
            self.bindings.push((name.clone(), value));
            group.items.push(
                self.nested(dynamic.header, |frame| {
                    frame.body_object(content, dynamic.header, &[])
                }),
            );
            self.bindings.pop();
        }
    }
}

fn find_or_add_group<'g>(
    groups: &'g mut Vec<BlockGroup>,
    name: &SmolStr,
    header: Span,
) -> &'g mut BlockGroup {
    let index = groups.iter().position(|group| group.name == *name).unwrap_or(groups.len());
    if index == groups.len() {
        groups.push(BlockGroup { name: name.clone(), header, items: Vec::new(), is_open: false });
    }
    &mut groups[index]
}
