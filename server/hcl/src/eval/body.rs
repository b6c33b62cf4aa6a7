//! Evaluates a block's body to an object. Arguments keep their names, and the nested blocks of each
//! type become one list, with `dynamic` blocks expanded.

use smol_str::SmolStr;

use super::collections::{elements, has_known_elements};
use super::frame::{Frame, unknown_from};
use crate::ast::{Attribute, Block};
use crate::limits::STEP;
use crate::module::literals::provider_name;
use crate::span::Span;
use crate::value::{Entry, ListKind, Value};

/// The nested blocks of one type.
struct BlockGroup {
    name: SmolStr,
    header: Span,
    items: Vec<Value>,
    /// A `dynamic` block may add an unknown number of items.
    is_open: bool,
}

impl BlockGroup {
    fn into_entry(self) -> Entry {
        let kind = if self.is_open { ListKind::Open } else { ListKind::Blocks };
        Entry::at(self.name, Value::list(kind, self.items, self.header), self.header)
    }
}

impl Frame<'_, '_> {
    /// Evaluates the body without the arguments and blocks that are named in `skipped`.
    pub fn body(&mut self, block: &Block, skipped: &[&str]) -> Value {
        self.nested(block.header, |frame| frame.body_object(block, block.header, skipped))
    }

    fn body_object(&mut self, block: &Block, origin: Span, skipped: &[&str]) -> Value {
        let body = &block.body;
        let mut entries = Vec::with_capacity(body.attributes.len() + body.blocks.len());
        for Attribute { name, value: expr } in &body.attributes {
            if skipped.contains(&name.text.as_str()) {
                continue;
            }
            entries.push(Entry {
                key: name.text.clone(),
                key_span: name.span,
                value_span: expr.span,
                value: self.eval(expr),
            });
        }

        let mut groups = Vec::new();
        for nested in &body.blocks {
            if skipped.contains(&nested.kind.text.as_str()) {
                continue;
            }
            let group = find_or_add_group(&mut groups, nested.generated_type(), nested.header);
            if nested.dynamic_label().is_some() {
                self.expand_dynamic(nested, group);
            } else {
                group.items.push(self.body(nested, &[]));
            }
        }
        groups.retain(|group| group.is_open || !group.items.is_empty());
        entries.extend(groups.into_iter().map(BlockGroup::into_entry));

        self.bounded(Value::object(entries, body.has_syntax_errors, origin))
    }

    fn expand_dynamic(&mut self, dynamic: &Block, group: &mut BlockGroup) {
        let body = &dynamic.body;
        let (Some(for_each), Some(content)) = (body.attribute("for_each"), body.block("content"))
        else {
            group.is_open = true;
            return;
        };
        let iterator = body.attribute("iterator").and_then(|name| provider_name(&name.value));
        let iterator_name = iterator.map_or_else(|| group.name.clone(), |iterator| iterator.name);

        let raised_before = self.raised.len();
        let collection = self.collection(&for_each.value);
        let mut unknown_element = None;
        if !has_known_elements(&collection) {
            group.is_open = true;
            // If `for_each` fails, Terraform never evaluates the content. Its values are then often
            // placeholders for a feature that is switched off, so they must not be checked.
            if !self.has_failed_since(raised_before) {
                unknown_element = Some(unknown_from(&collection, for_each.value.span));
            }
        } else if elements(&collection).next().is_none() && self.forces_block() {
            group.is_open = true;
            unknown_element = Some(Value::unknown("there is no element", for_each.value.span));
        }

        let known = elements(&collection).map(|element| element.into_iterator(for_each.name.span));
        for iterator in known.chain(unknown_element) {
            if self.charge_or_unknown(STEP, for_each.value.span).is_err() {
                group.is_open = true;
                return;
            }
            self.bindings.push((iterator_name.clone(), iterator));
            let item = self
                .nested(dynamic.header, |frame| frame.body_object(content, dynamic.header, &[]));
            group.items.push(item);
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
